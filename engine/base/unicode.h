#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace noisefloor {

bool is_ascii(std::string_view text);

/// The length of the well-formed UTF-8 character that starts `text`, or 0.
int utf8_length(std::string_view text);

/// The number of bytes at the start of `text` that are well-formed UTF-8.
std::size_t utf8_prefix_length(std::string_view text);

/// Appends the replacement character if `code` is not a valid code point.
void append_utf8(std::string& text, char32_t code);

/// Unicode's form NFC, in which an accented letter is written one way.
std::string composed(std::string_view text);

/// Unicode's form NFD, in which an accented letter is the letter and then the accent.
std::string decomposed(std::string_view text);

/// Unicode's NFKC_Casefold: equal for texts that differ only in case or in how a letter is made.
std::string folded(std::string_view text);

/// Calls `visit` with each run of letters and digits and each other visible character, folded,
/// until it returns false. A Chinese or Japanese character is a word of its own.
void for_each_word(std::string_view text, const std::function<bool(std::string_view)>& visit);

}  // namespace noisefloor
