#include "engine/data/text/word_piece.h"

#include <algorithm>
#include <array>

#include <utf8proc.h>

#include "engine/base/unicode.h"

namespace noisefloor {
namespace {

constexpr std::size_t longest_word = 100;

utf8proc_category_t category(char32_t code) {
  return utf8proc_category(static_cast<utf8proc_int32_t>(code));
}

bool is_space(char32_t code) {
  const utf8proc_category_t kind = category(code);
  return code == '\t' || code == '\n' || code == '\r' ||
         (kind >= UTF8PROC_CATEGORY_ZS && kind <= UTF8PROC_CATEGORY_ZP);
}

bool is_invisible(char32_t code) {
  const utf8proc_category_t kind = category(code);
  return code == 0xFFFD || kind == UTF8PROC_CATEGORY_CC || kind == UTF8PROC_CATEGORY_CF ||
         kind == UTF8PROC_CATEGORY_CO;
}

/// ASCII's symbols, such as $ and ^, count too.
bool is_punctuation(char32_t code) {
  const utf8proc_category_t kind = category(code);
  return kind >= UTF8PROC_CATEGORY_PC &&
         kind <= (code < 128 ? UTF8PROC_CATEGORY_SO : UTF8PROC_CATEGORY_PO);
}

bool is_ideograph(char32_t code) {
  // Extension E starts at 2B820, but the tokenizers library starts it at 2B920.
  constexpr std::array<std::array<char32_t, 2>, 7> blocks{{{0x3400, 0x4DBF},
                                                           {0x4E00, 0x9FFF},
                                                           {0xF900, 0xFAFF},
                                                           {0x20000, 0x2A6DF},
                                                           {0x2A700, 0x2B81F},
                                                           {0x2B920, 0x2CEAF},
                                                           {0x2F800, 0x2FA1F}}};
  return std::ranges::any_of(
      blocks, [&](const auto& block) { return code >= block[0] && code <= block[1]; });
}

/// A byte that is not UTF-8 is passed over.
std::u32string decoded(std::string_view text) {
  std::u32string codes;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const auto length =
        utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(std::to_address(text.begin())),
                         std::ssize(text), &code);
    if (length > 0) codes += static_cast<char32_t>(code);
    text.remove_prefix(std::max<std::ptrdiff_t>(length, 1));
  }
  return codes;
}

}  // namespace

std::u32string WordPiece::normalised(std::string_view text) const {
  std::string clean;
  for (const char32_t code : decoded(text)) {
    const bool stands_alone = splits_ideographs_ && is_ideograph(code);
    if (stands_alone || is_space(code)) clean += ' ';
    if (!is_space(code) && !is_invisible(code)) append_utf8(clean, code);
    if (stands_alone) clean += ' ';
  }
  const bool strips = strips_accents_.value_or(lowers_case_);
  std::u32string codes;
  for (const char32_t code : decoded(strips ? decomposed(clean) : clean)) {
    if (strips && category(code) == UTF8PROC_CATEGORY_MN) continue;
    codes += lowers_case_
                 ? static_cast<char32_t>(utf8proc_tolower(static_cast<utf8proc_int32_t>(code)))
                 : code;
    // İ is the only letter whose lower case has two code points.
    if (lowers_case_ && code == 0x130) codes += char32_t{0x307};
  }
  return codes;
}

void WordPiece::add_word(std::u32string_view word, Ids& ids) const {
  const std::size_t before = ids.size();
  // Greedy longest match. If any part of the word matches no piece, the whole word is [UNK].
  for (std::size_t done = 0; done < word.size();) {
    std::string piece = done > 0 ? "##" : "";
    std::size_t end = done;
    std::int32_t id = 0;
    for (std::size_t i = done; i < word.size() && word.size() <= longest_word; ++i) {
      append_utf8(piece, word[i]);
      if (const auto found = ids_.find(piece); found != ids_.end())
        std::tie(end, id) = std::pair(i + 1, found->second);
    }
    if (end == done) {
      ids.resize(before);
      return ids.push_back(ids_.at(special_tokens_[0]));
    }
    ids.push_back(id);
    done = end;
  }
}

WordPiece::Ids WordPiece::tokenize(std::string_view text) const {
  Ids ids;
  const auto add_plain = [&](std::string_view plain) {
    const std::u32string codes = normalised(plain);
    const std::u32string_view all = codes;
    std::size_t start = 0;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (all[i] != ' ' && !is_punctuation(all[i])) continue;
      add_word(all.substr(start, i - start), ids);
      if (all[i] != ' ') add_word(all.substr(i, 1), ids);
      start = i + 1;
    }
    add_word(all.substr(start), ids);
  };
  std::size_t start = 0;
  for (std::size_t i = 0; i < text.size();) {
    const auto special = std::ranges::find_if(
        special_tokens_, [&](const std::string& one) { return text.substr(i).starts_with(one); });
    if (special == special_tokens_.end()) {
      ++i;
      continue;
    }
    add_plain(text.substr(start, i - start));
    ids.push_back(ids_.at(*special));
    start = i += special->size();
  }
  add_plain(text.substr(start));
  return ids;
}

void WordPiece::encode(std::string_view first, std::optional<std::string_view> second,
                       std::span<std::int32_t> ids) const {
  std::array texts{tokenize(first), second ? tokenize(*second) : Ids()};
  const std::size_t most = ids.size() - (second ? 3 : 2);
  const std::size_t longer = texts[0].size() > texts[1].size() ? 0 : 1;
  Ids& shorter = texts.at(1 - longer);
  shorter.resize(std::min(shorter.size(), most / 2));
  texts.at(longer).resize(std::min(texts.at(longer).size(), most - shorter.size()));

  auto place = ids.begin();
  *place++ = ids_.at(special_tokens_[1]);
  for (std::size_t text = 0; text < (second ? 2U : 1U); ++text) {
    texts.at(text).push_back(ids_.at(special_tokens_[2]));
    for (const std::int32_t id : texts.at(text))
      *place++ = id + static_cast<std::int32_t>(text * size_);
  }
  std::fill(place, ids.end(), -1);
}

}  // namespace noisefloor
