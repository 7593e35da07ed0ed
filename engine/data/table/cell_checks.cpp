#include "engine/data/table/cell_checks.h"

namespace noisefloor {
namespace {

bool starts_as_totals(const Table::Row& row) {
  constexpr std::array words{"total",   "total:", "totals", "grand total", "sum",
                             "average", "gesamt", "summe",  "totale",      "totaal",
                             "razem",   "итого",  "合計",   "合计",        "합계"};
  const auto first = std::ranges::find_if_not(row.cells, &Cell::is_missing);
  return first != row.cells.end() && first->type == Cell::Type::word && first->text.size() < 12 &&
         std::ranges::count(words, first->canonical()) > 0;
}

}  // namespace

CellChecks::CellChecks(std::vector<Column> columns, bool is_public, bool are_texts)
    : columns_(std::move(columns)),
      is_public_(is_public),
      are_texts_(are_texts),
      currencies_(columns_.size()) {
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (columns_[i].is_quantity()) quantities_.push_back(i);
  }
}

void CellChecks::add(const Table::Row& row, bool is_in_test_file,
                     const std::function<std::string()>& where) {
  for (const std::size_t i : quantities_) {
    const Cell& cell = row[i];
    const bool is_plain =
        cell.is_number() && cell.currency == 0 && columns_[i].kind == Column::Kind::number;
    if (!is_plain && !cell.is_missing()) check_quantity(i, cell, where);
  }
  if (is_in_test_file || are_texts_) return;
  last_row_ = starts_as_totals(row) ? where() : "";
  totals_ += last_row_.empty() ? 0 : 1;
}

void CellChecks::check_quantity(std::size_t place, const Cell& cell,
                                const std::function<std::string()>& where) {
  const Column& column = columns_[place];
  const auto located = [&] {
    return fmt::format("{} in column {} of {}", in_quotes(cell.written()), in_quotes(column.name),
                       where());
  };
  const bool is_date = column.kind == Column::Kind::date && cell.type == Cell::Type::date;
  if (!column.quantity(cell)) {
    // One private record must not stop a run, so a word in a column of numbers counts as missing.
    if (is_date || is_public_) column.refuse_cell(cell);
    if (unreadable_++ == 0) first_unreadable_ = located();
  } else if (is_date) {
    if (cell.date.has_short_year && !column.last_year && cell.date.year > this_year_ &&
        future_date_.empty())
      future_date_ = fmt::format("{} could be in {} or in {}", located(), cell.date.year - 100,
                                 cell.date.year);
  } else if (currencies_[place] == 0) {
    currencies_[place] = cell.currency;
  } else if (cell.currency != 0 && cell.currency != currencies_[place] && other_currency_.empty()) {
    other_currency_ = located();
  }
}

void CellChecks::report(DataSummary& summary) const {
  if (unreadable_ > 0) {
    summary.remarks.push_back(
        {fmt::format("Taken as missing, for being no number or date: {}, such as {}.",
                     counted(unreadable_, "cell"), first_unreadable_),
         true});
  }
  if (!other_currency_.empty()) {
    summary.remarks.push_back(
        {fmt::format("{} is in another currency than the rows before it, and is not converted.",
                     other_currency_),
         true});
  }
  if (!summary.question && !future_date_.empty()) {
    summary.question = {
        fmt::format(
            "{}; set data.last_year to the latest year that these dates can have, such as {}",
            future_date_, this_year_),
        true, "data.last_year"};
  }
  if (!summary.question && totals_ == 1 && !last_row_.empty()) {
    summary.question = {fmt::format("{} looks like a row of totals, and would be trained on as a "
                                    "record; delete it, or move it up if it is one",
                                    last_row_),
                        true, "data.train"};
  }
}

}  // namespace noisefloor
