#include "engine/base/encoding.h"

#include <algorithm>

#include <iconv.h>

#include "engine/base/error.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"

namespace noisefloor {
namespace {

std::shared_ptr<void> open_converter(const std::string& name) {
  // After a slash, iconv takes options that would drop what it cannot convert.
  const bool is_name = !name.empty() && name.find('/') == std::string::npos;
  if (iconv_t opened = is_name ? iconv_open("UTF-8", name.c_str()) : nullptr;
      is_name && reinterpret_cast<std::intptr_t>(opened) != -1)
    return {opened, &iconv_close};
  std::vector<std::string> usual(usual_encodings.size());
  std::ranges::transform(usual_encodings, usual.begin(), &NamedEncoding::name);
  refuse_key(encoding_key, "{} is {}, which is no known encoding; the usual ones are {}",
             encoding_key, in_quotes(name), joined(usual));
}

}  // namespace

void check_encoding(const std::string& name) { open_converter(name); }

Decoder::Decoder(const std::string& encoding)
    : name_(encoding.empty() ? "utf-8" : lower_case(encoding)), can_be_set_(!encoding.empty()) {}

void Decoder::start(std::string& bytes) {
  using namespace std::string_view_literals;
  for (const auto& [mark, name] : {std::pair("\xEF\xBB\xBF"sv, "utf-8"),
                                   {"\xFF\xFE\0\0"sv, "utf-32le"},
                                   {"\xFF\xFE"sv, "utf-16le"},
                                   {"\xFE\xFF"sv, "utf-16be"}}) {
    if (!bytes.starts_with(mark)) continue;
    bytes.erase(0, mark.size());
    name_ = name;
    can_be_set_ = false;
    break;
  }
  if (name_ != "utf-8") converter_ = open_converter(name_);
}

void Decoder::decode(std::string& bytes, bool is_last, std::string& text) {
  if (!std::exchange(has_started_, true)) start(bytes);
  const std::size_t before = text.size();
  std::size_t left = bytes.size();
  if (converter_) {
    std::size_t capacity = 4 * left + 16;
    text.resize(before + capacity);
    char* from = bytes.data();
    char* to = &text[before];
    iconv(converter_.get(), &from, &left, &to, &capacity);
    // Some encodings hold a letter back until they see whether an accent follows.
    if (is_last) iconv(converter_.get(), nullptr, nullptr, &to, &capacity);
    text.resize(text.size() - capacity);
  } else {
    text.append(bytes, 0, utf8_prefix_length(bytes));
    left -= text.size() - before;
  }
  bytes.erase(0, bytes.size() - left);
  for (std::size_t kind = 0; kind < 2; ++kind) {
    for (std::size_t at = before; (at = text.find("\n\r"[kind], at)) != std::string::npos; ++at)
      ++line_ends_.at(kind);
  }
  // No character has more than four bytes, so the next block may complete a shorter rest.
  if (left == 0 || (left < 4 && !is_last)) return;
  const std::size_t line = std::ranges::max(line_ends_) + 1;
  if (!can_be_set_) refuse("line {} is not {} text; save the file as UTF-8", line, name_);
  refuse_key(encoding_key,
             "line {} is not {} text; set {} to the encoding that the file was saved in, such as "
             "windows-1252 for Western European languages, or save the file as UTF-8",
             line, name_, encoding_key);
}

std::string as_utf8(std::string bytes, const std::string& encoding) {
  std::string text;
  Decoder(encoding).decode(bytes, true, text);
  return text;
}

std::string name_as_utf8(const std::string& bytes, const std::string& encoding) try {
  return utf8_prefix_length(bytes) == bytes.size() ? bytes : as_utf8(bytes, encoding);
} catch (const InputError&) {
  refuse_key(encoding_key, "the name {} is not {} text; change it, or set {} to its encoding",
             in_quotes(bytes), encoding, encoding_key);
}

}  // namespace noisefloor
