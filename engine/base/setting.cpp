#include "engine/base/setting.h"

#include <algorithm>
#include <cmath>
#include <sstream>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace noisefloor {
namespace {

[[noreturn]] void refuse_value(const Setting& setting, std::string_view expected,
                               const Json& value) {
  refuse_key(setting.key, "{} must be {}, but is {}", setting.key, expected, describe(value));
}

Json checked_number(const Setting& setting, const Json& value, bool whole) {
  const double number = value.is_number() ? value.get<double>() : std::nan("");
  if (!(number >= setting.least && number <= setting.most) ||
      (whole && number != std::floor(number))) {
    refuse_value(setting,
                 fmt::format("a {}number from {} to {}", whole ? "whole " : "",
                             format_number(setting.least, 7), format_number(setting.most, 7)),
                 value);
  }
  return whole ? Json(value.get<std::int64_t>()) : Json(number);
}

Json checked_list(const Setting& setting, const Json& value, bool whole) {
  if (!value.is_array()) refuse_value(setting, "a list of numbers", value);
  Json list = Json::array();
  for (const Json& item : value) list.push_back(checked_number(setting, item, whole));
  return list;
}

Json checked_choice(const Setting& setting, const Json& value) {
  std::string word = value.is_string() ? lower_case(value.get<std::string>()) : "";
  if (std::ranges::count(setting.choices, word) == 0) {
    refuse_value(setting, "one of " + joined(setting.choices), value);
  }
  return word;
}

Json checked_words(const Setting& setting, const Json& value) {
  Json list = Json::array();
  if (value.is_string()) {
    std::istringstream text(value.get<std::string>());
    for (std::string word; std::getline(text, word, ',');) list.push_back(trimmed(word));
  } else if (value.is_array()) {
    list = value;
  }
  if (list.empty()) refuse_value(setting, "a list of some of " + joined(setting.choices), value);
  for (Json& word : list) word = checked_choice(setting, word);
  return list;
}

}  // namespace

Json checked(const Setting& setting, const Json& value) {
  using enum Setting::Kind;
  switch (setting.kind) {
    case number:
    case integer:
      return checked_number(setting, value, setting.kind == integer);
    case numbers:
      return checked_list(setting, value, false);
    case sizes:
      if (value.is_string() && !setting.choices.empty()) return checked_choice(setting, value);
      return value.is_array() ? checked_list(setting, value, true)
                              : checked_number(setting, value, true);
    case choice:
      return checked_choice(setting, value);
    case words:
      return checked_words(setting, value);
    case flag:
      if (!value.is_boolean()) refuse_value(setting, "true or false", value);
      break;
    case text:
      if (!value.is_string() && !value.is_number_integer()) refuse_value(setting, "text", value);
      break;
    case column:
      if (!value.is_string() && !value.is_number_integer() && value != false)
        refuse_value(setting, "a column's name or number, or false", value);
      break;
    case path:
      if (!value.is_string()) refuse_value(setting, "a path, in quotation marks", value);
      break;
    case objects:
      if (!value.is_array()) refuse_value(setting, "a list of objects", value);
      break;
    case layers:
      if (!value.is_array()) refuse_value(setting, "a list of layers", value);
      break;
  }
  return value;
}

}  // namespace noisefloor
