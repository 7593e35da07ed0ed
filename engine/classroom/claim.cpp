#include "engine/classroom/claim.h"

#include <fast_float/fast_float.h>

#include "engine/base/text.h"

namespace noisefloor::classroom {
namespace {

constexpr std::string_view name_letters = "abcdefghijklmnopqrstuvwxyz_.";

void check_name(std::string_view name, const std::vector<std::string>& names) {
  if (std::ranges::count(names, name) == 0)
    refuse("this step has no measure {}; the nearest is {}", in_quotes(name), nearest(name, names));
}

/// Replaces each {name} of three letters or more. Any other braces are left as they are.
std::string replace_names(std::string_view text,
                          const std::function<std::string(std::string_view)>& replace) {
  std::string result;
  for (std::size_t open = text.find('{'); open != std::string::npos; open = text.find('{')) {
    const std::size_t end = text.find_first_not_of(name_letters, open + 1);
    const bool is_name = end != std::string::npos && text[end] == '}' && end > open + 3;
    result += text.substr(0, is_name ? open : open + 1);
    if (is_name) result += replace(text.substr(open + 1, end - open - 1));
    text.remove_prefix((is_name ? end : open) + 1);
  }
  return result.append(text);
}

}  // namespace

Measure Findings::find(std::string_view name) const {
  constexpr std::string_view prefix = "previous.";
  return name.starts_with(prefix) ? find_measure(previous, name.substr(prefix.size()))
                                  : find_measure(now, name);
}

Claim::Claim(std::string_view text, const std::vector<std::string>& names) : text_(trimmed(text)) {
  const auto expect = [&](bool is_there) {
    if (!is_there) {
      refuse("{} is not a check such as private_accuracy > plain_accuracy - 0.1", in_quotes(text_));
    }
  };
  const auto take = [&](std::size_t length) {
    const std::string_view taken = text.substr(0, length);
    text = trimmed(text.substr(taken.size()));
    return taken;
  };
  text = text_;
  for (std::vector<Term>& side : sides_) {
    do {
      Term& term = side.emplace_back();
      if (text.starts_with('+') || text.starts_with('-')) term.factor = take(1) == "-" ? -1 : 1;
      double number = 0;
      const char* const first = std::to_address(text.begin());
      if (const auto read = fast_float::from_chars(first, first + text.size(), number);
          read.ec == std::errc()) {
        take(read.ptr - first);
        term.factor *= text.starts_with('%') && !take(1).empty() ? number / 100 : number;
      } else {
        term.name = take(text.find_first_not_of(name_letters));
        expect(!term.name.empty());
        check_name(term.name, names);
      }
    } while (text.starts_with('+') || text.starts_with('-'));
    if (relation_.empty()) relation_ = take(text.find_first_not_of("<>="));
  }
  expect(text.empty() &&
         std::ranges::count(std::array{"<", "<=", ">", ">=", "=", "=="}, relation_) > 0);
}

bool Claim::holds(const Findings& findings) const {
  std::array<double, 2> sums{};
  for (std::size_t i = 0; i < sums.size(); ++i) {
    for (const Term& term : sides_.at(i))
      sums.at(i) += term.factor * (term.name.empty() ? 1 : findings.find(term.name).value);
  }
  return (relation_.front() == '<' && sums[0] < sums[1]) ||
         (relation_.front() == '>' && sums[0] > sums[1]) ||
         (relation_.back() == '=' && sums[0] == sums[1]);
}

bool has_placeholder(std::string_view text) {
  return replace_names(text, [](std::string_view) { return ""; }) != text;
}

void check_placeholders(std::string_view text, const std::vector<std::string>& names) {
  replace_names(text, [&](std::string_view name) {
    check_name(name, names);
    return std::string();
  });
}

std::string fill_placeholders(std::string_view text, const Findings& findings) {
  return replace_names(text, [&](std::string_view name) { return findings.find(name).text; });
}

}  // namespace noisefloor::classroom
