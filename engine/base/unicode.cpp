#include "engine/base/unicode.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>

#include <utf8proc.h>

#include "engine/base/text.h"

namespace noisefloor {
namespace {

const utf8proc_uint8_t* units(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(std::to_address(text.begin()));
}

std::string mapped(std::string_view text, int options) {
  utf8proc_uint8_t* result = nullptr;
  const auto length =
      utf8proc_map(units(text), std::ssize(text), &result, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(result, &std::free);
  return length < 0 ? std::string(text) : std::string(result, result + length);
}

}  // namespace

void append_utf8(std::string& text, char32_t code) {
  const auto point = static_cast<utf8proc_int32_t>(code);
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto length =
      utf8proc_encode_char(utf8proc_codepoint_valid(point) ? point : 0xFFFD, bytes.data());
  text.append(bytes.begin(), bytes.begin() + length);
}

bool is_ascii(std::string_view text) {
  std::uint64_t bits = 0;
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    bits |= word;
  }
  for (const unsigned char byte : text) bits |= byte;
  return (bits & 0x8080808080808080) == 0;
}

int utf8_length(std::string_view text) {
  utf8proc_int32_t code = 0;
  return static_cast<int>(
      std::max<std::ptrdiff_t>(0, utf8proc_iterate(units(text), std::ssize(text), &code)));
}

std::size_t utf8_prefix_length(std::string_view text) {
  std::size_t at = is_ascii(text) ? text.size() : 0;
  for (int length = 1; at < text.size() && length > 0; at += length)
    length = static_cast<unsigned char>(text[at]) < 0x80 ? 1 : utf8_length(text.substr(at));
  return at;
}

std::string composed(std::string_view text) {
  return is_ascii(text) ? std::string(text) : mapped(text, UTF8PROC_STABLE | UTF8PROC_COMPOSE);
}

std::string decomposed(std::string_view text) {
  return is_ascii(text) ? std::string(text) : mapped(text, UTF8PROC_STABLE | UTF8PROC_DECOMPOSE);
}

std::string folded(std::string_view text) {
  if (is_ascii(text)) return lower_case(text);
  return mapped(text, UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD |
                          UTF8PROC_IGNORE);
}

void for_each_word(std::string_view text, const std::function<bool(std::string_view)>& visit) {
  const std::string whole = folded(text);
  const std::string_view all = whole;
  std::size_t start = 0;
  for (std::size_t at = 0; at < all.size();) {
    utf8proc_int32_t code = 0;
    const std::string_view rest = all.substr(at);
    const auto length =
        std::max<std::ptrdiff_t>(1, utf8proc_iterate(units(rest), std::ssize(rest), &code));
    const char kind = code < 0 ? 'C' : utf8proc_category_string(code)[0];
    const bool stands_alone = code >= 0x2E80 && code < 0xA000;
    if (stands_alone || (kind != 'L' && kind != 'M' && kind != 'N')) {
      if (at > start && !visit(all.substr(start, at - start))) return;
      if (kind != 'Z' && kind != 'C' && !visit(all.substr(at, length))) return;
      start = at + length;
    }
    at += length;
  }
  if (start < all.size()) visit(all.substr(start));
}

}  // namespace noisefloor
