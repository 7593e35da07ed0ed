#pragma once

#include "engine/spec/data_summary.h"

// What the window and the command line say of data.
namespace noisefloor {

/// A built-in set's name, or that of the file or the folder.
std::string data_name(const DataSpec& spec);

/// "32,561 to train on · 16,281 held out · 2 classes"
std::string count_line(const DataSummary& data);

/// A column's range or its categories, and its missing cells.
std::string column_values(const ColumnSummary& column);

/// The values that the noisy preparation `found` in a column, and its kind if that differs from the
/// exact one.
std::string noisy_values(const ColumnSummary& exact, const ColumnSummary& found);

/// A column as data.label takes it: its name, or its number if another has that name too.
Json column_reference(const DataSummary& data, std::size_t column);

/// The schema that the data was read by, as data.schema takes it; null if it is not a table.
Json schema_of(const DataSummary& data);

}  // namespace noisefloor
