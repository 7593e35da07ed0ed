#include "engine/data/readers/header.h"

#include <cmath>
#include <set>

namespace noisefloor {
namespace {

using Row = std::vector<std::string>;

std::size_t filled(const Row& row) {
  return std::ranges::count_if(row, [](const std::string& cell) { return !cell.empty(); });
}

bool is_title(const Row& row, std::size_t width) {
  // A title may contain a comma or two, but a row with most of its cells is a damaged record.
  if (row.size() != width) return filled(row) == 1 || 2 * filled(row) <= width;
  return filled(row) == 1 && (width > 2 || !row[0].empty());
}

/// Whether the numbers in a row are years or column numbers: whole, and rising evenly.
bool has_numbered_names(const Row& row, DecimalMarks marks) {
  std::vector<double> numbers;
  for (const std::string& text : row) {
    if (const Cell cell = parse_cell(text, marks); cell.is_number()) numbers.push_back(cell.number);
  }
  if (numbers.size() < 2 || numbers[0] != std::floor(numbers[0])) return false;
  const double step = numbers[1] - numbers[0];
  const bool are_years = numbers[0] >= 1900 && numbers.back() <= 2100 && step >= 1;
  return (are_years || (numbers.size() > 2 && numbers[0] <= 1 && step == 1)) &&
         std::ranges::adjacent_find(numbers, [&](double a, double b) { return b - a != step; }) ==
             numbers.end();
}

/// Counts the columns for and against row `first` being a header. A header has words above numbers,
/// or words that the rows below never repeat.
struct Vote {
  Vote(const TextRows& rows, std::size_t first, std::size_t width, DecimalMarks marks) {
    const Row top = aligned_header(rows[first], width);
    const bool is_numbered = has_numbered_names(top, marks);
    for_header = is_numbered ? 1 : 0;
    for (std::size_t column = 0; column < width; ++column) {
      const Cell name = parse_cell(top[column], marks);
      if (name.is_missing() || (is_numbered && name.is_number())) continue;
      std::int64_t present = 0;
      std::int64_t values = 0;
      std::set<std::string> seen;
      for (std::size_t row = first + 1; row < rows.size(); ++row) {
        const Cell cell = column < rows[row].size() ? parse_cell(rows[row][column], marks) : Cell();
        present += cell.is_missing() ? 0 : 1;
        values += cell.is_missing() || cell.type == Cell::Type::word ? 0 : 1;
        seen.insert(cell.canonical());
      }
      if (2 * values > present) {
        ++(name.type == Cell::Type::word ? words_above_numbers : against);
      } else if (2 * std::ssize(seen) <= present) {
        ++(seen.contains(name.canonical()) ? against : for_header);
      }
    }
    for_header += 2 * words_above_numbers;
  }

  int words_above_numbers = 0;
  int for_header = 0;
  int against = 0;
};

}  // namespace

std::vector<std::string> aligned_header(std::vector<std::string> row, std::size_t width) {
  if (row.size() == width + 1 && row[0] == "#") row.erase(row.begin());
  if (row.size() + 1 == width) row.insert(row.begin(), "");
  row.resize(width);
  return row;
}

TableHeader find_header(const TextRows& rows, std::size_t width, DecimalMarks marks) {
  constexpr std::size_t most_titles = 30;
  TableHeader top;
  if (width == 1) return top;
  while (top.titles < std::min(most_titles, rows.size()) && is_title(rows[top.titles], width))
    ++top.titles;
  if (top.titles == rows.size()) return top;
  // Notes and group headings have gaps, and stand above a fuller row that is plainly a header.
  std::size_t fullest = filled(rows[top.titles]);
  for (std::size_t row = top.titles + 1; row < std::min(top.titles + 8, rows.size() / 2); ++row) {
    if (filled(rows[row]) <= fullest) continue;
    fullest = filled(rows[row]);
    if (const Vote vote(rows, row, width, marks); vote.against == 0 && vote.for_header > 1)
      return {row, true};
  }
  const Vote vote(rows, top.titles, width, marks);
  top.has_header = vote.for_header > vote.against;
  top.is_doubtful = vote.for_header > 0 && vote.against > 0;
  return top;
}

}  // namespace noisefloor
