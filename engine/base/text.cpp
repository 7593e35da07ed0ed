#include "engine/base/text.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fast_float/fast_float.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/base/unicode.h"

namespace noisefloor {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

int decimals_for(double value, int digits) {
  return digits - 1 - static_cast<int>(std::floor(std::log10(value)));
}

}  // namespace

double round_up(double value, int digits) {
  if (!(value > 0) || !std::isfinite(value)) return value;
  // Formatting and parsing again gives the same double as typing these digits does.
  const double closest = *parse_number(fmt::format("{:.{}e}", value, digits - 1));
  if (closest >= value) return closest;
  const double next = closest + std::pow(10.0, -decimals_for(value, digits));
  return *parse_number(fmt::format("{:.{}e}", next, digits - 1));
}

double round_step(double rough) {
  const double power = std::pow(10.0, std::floor(std::log10(rough)));
  for (const double multiple : {1.0, 2.0, 5.0}) {
    if (multiple * power >= rough * 0.999) return multiple * power;
  }
  return 10 * power;
}

std::string format_epsilon(double epsilon) {
  if (!std::isfinite(epsilon)) return "∞";
  if (epsilon <= 0) return "0";
  const double shown = epsilon >= 100 && epsilon < 1e6 ? std::ceil(epsilon) : round_up(epsilon, 3);
  if (shown < 1e-4 || shown >= 1e6) return format_number(shown, 3);
  return fmt::format("{:.{}f}", shown, std::max(0, decimals_for(shown, 3)));
}

std::string format_number(double value, int digits) {
  std::string text = fmt::format("{:.{}g}", value, digits);
  const auto mark = text.find('e');
  if (mark == std::string::npos) return text;
  const int exponent = std::stoi(text.substr(mark + 1));
  if (exponent > 0 && exponent < 7) return fmt::format("{:.0f}", *parse_number(text));
  return fmt::format("{}e{}", text.substr(0, mark), exponent);
}

std::string format_count(std::int64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", format_count(count), noun, count == 1 ? "" : "s");
}

std::string format_duration(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::round(std::clamp(seconds, 0.0, 1e12)));
  if (whole < 3600) return fmt::format("{}:{:02}", whole / 60, whole % 60);
  return fmt::format("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

std::optional<double> parse_number(std::string_view text) {
  if (text.size() > 1 && text.front() == '+' && text[1] != '-') text.remove_prefix(1);
  double value = 0;
  const char* const begin = text.data();
  const auto [end, error] = fast_float::from_chars(begin, begin + text.size(), value);
  if (error == std::errc::invalid_argument || end != begin + text.size()) return std::nullopt;
  return value;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; };
  while (!text.empty() && (is_space(text.front()) || text.starts_with(no_break_space))) {
    text.remove_prefix(is_space(text.front()) ? 1 : 2);
  }
  while (!text.empty() && (is_space(text.back()) || text.ends_with(no_break_space))) {
    text.remove_suffix(is_space(text.back()) ? 1 : 2);
  }
  return text;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lower;
}

std::string printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const int length = utf8_length(text);
    const bool is_fit = length > 1 || (length == 1 && text[0] >= ' ' && text[0] != 0x7F);
    shown += is_fit ? text.substr(0, length) : "?";
    text.remove_prefix(std::max(length, 1));
  }
  return shown;
}

std::string_view cut_to(std::string_view text, std::size_t bytes) {
  while (bytes > 0 && bytes < text.size() && (text[bytes] & 0xC0) == 0x80) --bytes;
  return text.substr(0, bytes);
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t longest = 60;
  return fmt::format("\"{}{}\"", printable(cut_to(text, longest)),
                     text.size() > longest ? "…" : "");
}

std::string csv_cell(std::string_view text) {
  const bool is_formula = text.find_first_of("=+-@\t\r") == 0 && !parse_number(text);
  std::string cell = is_formula ? "\"'" : "\"";
  for (const char c : text) cell.append(c == '"' ? 2 : 1, c);
  return cell + '"';
}

std::string nearest(std::string_view word, const std::vector<std::string>& candidates) {
  const std::string typed = lower_case(word.substr(0, 100));
  const auto distance = [&](const std::string& candidate) -> std::size_t {
    // Someone who writes "epsilon" means "target_epsilon", however many letters are missing.
    const bool is_part = typed.size() > 2 && candidate.find(typed) != std::string::npos;
    return is_part ? 1 : edit_distance(typed, lower_case(candidate));
  };
  return candidates.empty() ? std::string() : std::ranges::min(candidates, {}, distance);
}

std::string joined(const std::vector<std::string>& words, std::string_view separator) {
  return fmt::format("{}", fmt::join(words, separator));
}

std::string shortened_list(std::vector<std::string> items, std::size_t most) {
  if (items.size() <= most) return joined(items);
  const std::size_t others = items.size() - most;
  items.resize(most);
  return fmt::format("{} and {} more", joined(items), others);
}

}  // namespace noisefloor
