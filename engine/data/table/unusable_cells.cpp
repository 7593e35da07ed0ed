#include "engine/data/table/unusable_cells.h"

namespace noisefloor {

UnusableCells::UnusableCells(const RowEncoder& encoder) {
  const std::vector<bool> is_input = encoder.layout().is_needed;
  for (std::size_t i = 0; i < is_input.size(); ++i) {
    if (!is_input[i]) continue;
    const Column& column = encoder.columns()[i];
    Input& input = inputs_.emplace_back(Input{i, in_quotes(column.name), &column});
    if (column.kind == Column::Kind::category && column.categories)
      input.categories.emplace(*column.categories);
  }
}

void UnusableCells::add(const Table& table, const Table::Row& row) {
  for (const Input& input : inputs_) {
    const Cell& cell = row[input.place];
    const bool is_unreadable =
        input.column->is_quantity() && !cell.is_missing() && !input.column->quantity(cell);
    if (is_unreadable && !input.column->words_are_missing) input.column->refuse_cell(cell);
    if (cell.is_missing() || is_unreadable) {
      if (empty_.count++ == 0)
        empty_.first = fmt::format("column {} of {}", input.name, table.where(row));
    } else if (input.categories && input.categories->find(cell, scratch_) < 0) {
      if (unknown_.count++ == 0)
        unknown_.first = fmt::format("{} in column {} of {}", in_quotes(cell.written()), input.name,
                                     table.where(row));
    }
  }
}

void UnusableCells::remark(std::vector<std::string>& remarks) const {
  if (unknown_.count > 0) {
    remarks.push_back(fmt::format("Not among the categories that the model names: {}, such as {}.",
                                  counted(unknown_.count, "cell"), unknown_.first));
  }
  if (empty_.count > 0) {
    remarks.push_back(fmt::format("Missing, and predicted without: {}, such as {}.",
                                  counted(empty_.count, "cell"), empty_.first));
  }
}

}  // namespace noisefloor
