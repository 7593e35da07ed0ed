#include <set>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/data/readers/header.h"
#include "engine/data/readers/readers.h"

namespace noisefloor {
namespace {

constexpr std::size_t most_compared_sheets = 30;
constexpr std::size_t compared_rows = 400;

struct Candidate {
  std::size_t sheet;
  std::size_t rows = 0;  ///< Those of its first rows that have two cells or more.
  bool has_columns = false;
};

Candidate look_at(const Sheets& sheets, std::size_t sheet, const Wanted& wanted) {
  const auto source = sheets.open(sheet);
  const TextRows rows = sample_rows(*source, compared_rows, 0).rows;
  Candidate candidate{sheet};
  for (const auto& row : rows)
    candidate.rows +=
        std::ssize(row) - std::ranges::count(row, "") > 1 || source->width == 1 ? 1 : 0;
  std::vector<std::string> names = source->names;
  if (names.empty() && !rows.empty()) {
    if (const TableHeader top = find_header(rows, source->width, {}); top.titles < rows.size())
      names = rows[top.titles];
  }
  std::set<std::string> found;
  for (const std::string& name : names) found.insert(folded(name));
  candidate.has_columns = std::ranges::all_of(
      wanted.names, [&](const std::string& name) { return found.contains(folded(trimmed(name))); });
  return candidate;
}

std::size_t sheet_with_data(const Sheets& sheets, const Wanted& wanted, const Monitor& monitor) {
  std::vector<Candidate> candidates;
  std::exception_ptr failure;
  for (std::size_t i = 0; i < sheets.all.size() && i < most_compared_sheets; ++i) {
    if (sheets.all[i].is_hidden) continue;
    monitor("Looking for the data", 0);
    try {
      candidates.push_back(look_at(sheets, i, wanted));
    } catch (const InputError&) {
      if (!failure) failure = std::current_exception();
    }
    if (!failure && candidates.back().has_columns && candidates.back().rows == compared_rows) break;
  }
  const auto fits = [](const Candidate& one) { return one.has_columns && one.rows > 0; };
  const bool is_named = !wanted.names.empty() && std::ranges::any_of(candidates, fits);
  // The sheet that could not be read may be the one with the data.
  if (failure && !is_named) std::rethrow_exception(failure);
  if (is_named) std::erase_if(candidates, std::not_fn(fits));
  if (candidates.empty())
    refuse_key("data.sheet", "all its sheets are hidden; name one in data.sheet");
  const Candidate longest = std::ranges::max(candidates, {}, &Candidate::rows);
  const Candidate first = *std::ranges::find_if(
      candidates, [&](const Candidate& one) { return 4 * one.rows >= longest.rows; });
  // A question lies between the two answers, so that no single record can turn one into the other.
  if (2 * first.rows < longest.rows) {
    refuse_key("data.sheet", "the data could be in the {} {} or in {}; name one in data.sheet",
               sheets.noun, in_quotes(sheets.all[first.sheet].name),
               in_quotes(sheets.all[longest.sheet].name));
  }
  return first.sheet;
}

std::size_t sheet_named(const Sheets& sheets, const std::string& choice) {
  std::vector<std::string> names;
  for (const Sheets::Sheet& sheet : sheets.all) {
    if (folded(trimmed(sheet.name)) == folded(trimmed(choice))) return names.size();
    names.push_back(sheet.name);
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (choice == std::to_string(i + 1)) return i;
  }
  refuse_key("data.sheet", "it has no {} {}; the nearest is {}", sheets.noun, in_quotes(choice),
             in_quotes(nearest(choice, names)));
}

}  // namespace

std::unique_ptr<RowSource> open_sheet(const Sheets& sheets, const std::string& choice,
                                      const Wanted& wanted, const Monitor& monitor) {
  if (sheets.all.empty()) refuse("it has no {}s", sheets.noun);
  const bool is_guessed = choice.empty() && sheets.all.size() > 1;
  const std::size_t sheet = is_guessed       ? sheet_with_data(sheets, wanted, monitor)
                            : choice.empty() ? 0
                                             : sheet_named(sheets, choice);
  auto source = sheets.open(sheet);
  if (source->width == 0) refuse_key("data.sheet", "its sheet is empty");
  if (is_guessed) {
    source->note(fmt::format("Of the {} {}s, {} is read; data.sheet chooses another.",
                             sheets.all.size(), sheets.noun, in_quotes(sheets.all[sheet].name)));
  }
  return source;
}

}  // namespace noisefloor
