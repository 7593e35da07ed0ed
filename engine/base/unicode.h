#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace noisefloor {

bool is_ascii(std::string_view text);

/// A code that is no character becomes the replacement character.
void append_utf8(std::string& text, char32_t code);

enum class Encoding { bytes, utf16_little, utf16_big };

/// Tells a file's encoding from its start, and takes a byte-order mark off that.
Encoding take_encoding(std::string& start);

/// Moves the whole characters of `bytes` to the end of `text`, as UTF-8.
void move_utf16(std::string& bytes, Encoding encoding, std::string& text);

/// Reads each line that is not UTF-8 as Windows-1252, so that no line decides for another.
void repair_lines(std::string& text);

/// UTF-8 without a byte-order mark, from that, from UTF-16 or from Windows-1252.
std::string as_utf8(std::string bytes);

/// Unicode's form NFC, in which an accented letter is written one way.
std::string composed(std::string_view text);

/// NFD, in which it is the letter and then the accent.
std::string decomposed(std::string_view text);

/// Unicode's NFKC_Casefold: equal for texts that differ only in case or in how a letter is made.
std::string folded(std::string_view text);

/// Calls `visit` with each run of letters and digits and each other visible character, folded,
/// until it returns false. A Chinese or Japanese character is a word of its own.
void for_each_word(std::string_view text, const std::function<bool(std::string_view)>& visit);

}  // namespace noisefloor
