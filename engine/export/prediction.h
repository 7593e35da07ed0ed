#pragma once

#include "engine/spec/progress.h"

namespace noisefloor {

struct Predictions {
  /// A row for each record: its place in the file, any identifier, the prediction, and each class's
  /// probability. No cell starts like a formula.
  std::string csv;
  std::int64_t rows = 0;
  /// Over the rows of a table that have a label; NaN if none has.
  double accuracy = NAN;
  double rmse = NAN;
  std::string guarantee;  ///< What the model's own card says of its privacy, in a sentence.
  std::vector<std::string> remarks;
};

/// The settings that say how a file of records is read for a prediction.
inline constexpr std::array prediction_settings{
    "data.sheet",        "data.encoding",       "data.header",
    "data.decimal",      "data.date_order",     "data.last_year",
    "data.damaged_rows", "data.repeated_names", "data.bit_depth"};

/// Applies the model in `folder`, an export or a workspace's run, to the records at `source.train`,
/// encoded as its training records were. `source` may also give the prediction_settings.
Predictions predict_file(const fs::path& folder, const DataSpec& source, const RunOptions& options,
                         const Monitor& monitor = unmonitored);

/// A line or two for the user, once the rows are in `file`.
std::string describe_predictions(const Predictions& result, const fs::path& file);

/// The files that predict_file may read.
std::vector<fs::path> prediction_inputs(const fs::path& folder, const fs::path& source);

}  // namespace noisefloor
