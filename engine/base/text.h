#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace noisefloor {

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};
/// A hash map with text keys, in which a string_view is looked up without a copy.
template <typename Value>
using TextMap = std::unordered_map<std::string, Value, TextHash, std::equal_to<>>;

/// `value` rounded up to `digits` significant digits. An ε that is shown is never below the truth.
double round_up(double value, int digits);

/// The least of 1, 2 and 5 times a power of ten that is at least `rough`.
double round_step(double rough);

/// An ε for display: three significant digits or the whole number, rounded up; "∞" for no privacy.
std::string format_epsilon(double epsilon);

/// Up to `digits` significant digits, with a short exponent where one is needed ("1e-5").
std::string format_number(double value, int digits = 4);

/// A count with thousands separators.
std::string format_count(std::int64_t count);

/// "1 row" or "1,200 rows".
std::string counted(std::int64_t count, std::string_view noun);

/// "0:07" or "1:02:03".
std::string format_duration(double seconds);

/// The whole of `text` as a number, if it is one. "nan" and "inf" are numbers here.
std::optional<double> parse_number(std::string_view text);

std::string_view trimmed(std::string_view text);
std::string lower_case(std::string_view text);

/// A user's text in quotation marks, cut short, with no control character or broken UTF-8.
std::string in_quotes(std::string_view text);

/// `text` with a question mark for each control character and each byte of broken UTF-8.
std::string printable(std::string_view text);

/// The start of `text`, at most `bytes` long, cut between characters.
std::string_view cut_to(std::string_view text, std::size_t bytes);

/// A cell of a CSV file, which no spreadsheet takes for a formula.
std::string csv_cell(std::string_view text);

/// The candidate that is fewest edits from `word`.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

std::string joined(const std::vector<std::string>& words, std::string_view separator = ", ");

/// The first `most` items with commas between them, and then how many more there are.
std::string shortened_list(std::vector<std::string> items, std::size_t most);

}  // namespace noisefloor
