#pragma once

#include "engine/data/table/column_census.h"
#include "engine/data/table/row_encoder.h"

namespace noisefloor {

/// One row of each unit of a table or a folder of texts.
class TableCensus final : public Census {
 public:
  /// `given` has an entry for each column, with what the settings and the header say of it.
  TableCensus(DataSpec spec, Table::Layout layout, const std::vector<Column>& given,
              Tokenizer tokenizer, std::size_t rows);

  void add(const Table::Row& row);

  bool has_questions(const PreparationSettings& settings) const override;
  void describe(Queries& queries, const PreparationSettings& settings,
                DataSummary& prepared) const override;

 private:
  class Inquiry;

  /// Whether the settings name column `i`, which makes a key of JSON Lines public.
  bool is_named(std::size_t i) const;

  DataSpec spec_;
  Table::Layout layout_;
  Tokenizer tokenizer_;
  std::vector<ColumnCensus> columns_;
  std::optional<std::size_t> label_;  ///< If the settings name it.
  std::optional<std::size_t> group_;
  double units_ = 0;
  std::vector<double> key_weights_;  ///< For JSON Lines. Each unit's add up to 1 in L2.
};

}  // namespace noisefloor
