#include "engine/data/table/table_contributions.h"

#include "engine/data/table/table_profile.h"

namespace noisefloor {

TableContributions::TableContributions(DataSpec spec, Table::Layout layout,
                                       const std::vector<Column>& given, Tokenizer tokenizer,
                                       std::size_t rows)
    : spec(std::move(spec)),
      layout(std::move(layout)),
      tokenizer(std::move(tokenizer)),
      key_weights(given.size()) {
  const auto place = [&](const char* key, const Json& column) {
    return column.is_null() ? std::nullopt
                            : std::optional(find_column(key, column, this->layout.names));
  };
  label = place("data.label", this->spec.label);
  group = place("data.group", this->spec.group);
  for (std::size_t i = 0; i < given.size(); ++i) {
    const bool is_input = i != label && i != group && given[i].kind != Column::Kind::category;
    columns.push_back({given[i], is_input ? std::optional(rows) : std::nullopt});
  }
}

void TableContributions::add(const Table::Row& row) {
  ++units;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const Column& given = columns[i].given;
    // The ramps of a declared number or category need its cells too.
    const bool has_ramps = given.is_quantity() || given.kind == Column::Kind::category;
    if (i == label || i == group || !given.is_declared() || !label ||
        (has_ramps && spec.holds_out()))
      columns[i].add(row[i]);
  }
  if (layout.is_keyed) add_key_weights(row, key_weights);
}

void add_key_weights(const Table::Row& row, std::vector<double>& weights) {
  int keys = std::min<int>(TableContributions::most_keys,
                           std::ranges::count_if(row.cells, std::not_fn(&Cell::is_missing)));
  const double weight = 1 / std::sqrt(keys);
  for (std::size_t i = 0; keys > 0; ++i) {
    if (row[i].is_missing()) continue;
    weights[i] += weight;
    --keys;
  }
}

}  // namespace noisefloor
