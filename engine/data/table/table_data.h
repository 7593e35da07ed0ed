#pragma once

#include "engine/data/dataset.h"
#include "engine/data/table/row_encoder.h"

namespace noisefloor {

/// A data set from a table, and from a second one for testing if `spec` names it.
Dataset load_table_data(const DataSpec& spec, const Monitor& monitor,
                        const Tokenizer& tokenizer = {});

/// Room for `rows` encoded rows, which encode_row fills.
Tensor room_for_rows(const RowEncoder& encoder, std::int64_t rows);
void encode_row(const RowEncoder& encoder, const Table::Row& row, const Tensor& room,
                std::int64_t place);

}  // namespace noisefloor
