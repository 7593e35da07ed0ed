#include "engine/base/unicode.h"

#include <array>
#include <cstdlib>
#include <cstring>
#include <memory>

#include <utf8proc.h>

#include "engine/base/error.h"
#include "engine/base/text.h"

namespace noisefloor {
namespace {

const utf8proc_uint8_t* units(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(std::to_address(text.begin()));
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const int length = static_cast<unsigned char>(text[0]) < 0x80 ? 1 : utf8_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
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

Encoding take_encoding(std::string& start) {
  for (const auto& [mark, encoding] : {std::pair("\xEF\xBB\xBF", Encoding::bytes),
                                       {"\xFF\xFE", Encoding::utf16_little},
                                       {"\xFE\xFF", Encoding::utf16_big}}) {
    if (!start.starts_with(mark)) continue;
    start.erase(0, std::string_view(mark).size());
    return encoding;
  }
  const auto is_zero = [&](int at) { return start[at] == 0; };
  if (start.size() < 4 || is_zero(0) == is_zero(1) || is_zero(0) != is_zero(2) ||
      is_zero(1) != is_zero(3)) {
    return Encoding::bytes;
  }
  return is_zero(0) ? Encoding::utf16_big : Encoding::utf16_little;
}

void move_utf16(std::string& bytes, Encoding encoding, std::string& text) {
  const auto unit = [&](std::size_t at) -> char32_t {
    const auto first = static_cast<unsigned char>(bytes[at]);
    const auto second = static_cast<unsigned char>(bytes[at + 1]);
    return encoding == Encoding::utf16_big ? first << 8 | second : second << 8 | first;
  };
  std::size_t at = 0;
  for (; at + 1 < bytes.size(); at += 2) {
    char32_t code = unit(at);
    if (code >> 10 == 0x36 && at + 3 >= bytes.size()) break;
    if (code >> 10 == 0x36 && unit(at + 2) >> 10 == 0x37) {
      at += 2;
      code = 0x10000 + ((code & 0x3FF) << 10) + (unit(at) & 0x3FF);
    }
    append_utf8(text, code);
  }
  bytes.erase(0, at);
}

void repair_lines(std::string& text) {
  if (is_ascii(text) || is_utf8(text)) return;
  constexpr std::u32string_view from_0x80 = U"€�‚ƒ„…†‡ˆ‰Š‹Œ�Ž��‘’“”•–—˜™š›œ�žŸ";
  std::string repaired;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view line = rest.substr(0, std::min(rest.find('\n'), rest.size()) + 1);
    rest.remove_prefix(line.size());
    if (is_utf8(line)) {
      repaired += line;
      continue;
    }
    for (const unsigned char byte : line)
      append_utf8(repaired, byte >= 0x80 && byte < 0xA0 ? from_0x80[byte - 0x80] : byte);
  }
  text = std::move(repaired);
}

std::string as_utf8(std::string bytes) {
  const Encoding encoding = take_encoding(bytes);
  if (encoding == Encoding::bytes) {
    repair_lines(bytes);
    return bytes;
  }
  std::string text;
  move_utf16(bytes, encoding, text);
  if (!bytes.empty()) refuse("it is UTF-16 text that ends in the middle of a character");
  return text;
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
