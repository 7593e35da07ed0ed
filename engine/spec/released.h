#pragma once

#include <cstdint>
#include <utility>

#include "engine/base/json.h"
#include "engine/spec/risk_histogram.h"

// What may leave in an export. Nothing converts to a Released value, so a figure that was computed
// from records without noise cannot be put into one by accident: that does not compile.
namespace noisefloor {

template <typename T>
class Released {
 public:
  const T& operator*() const { return value_; }
  const T* operator->() const { return &value_; }

  /// What `change` makes of the value. It may read nothing else of the records.
  template <typename Change>
  Released post_processed(const Change& change) const {
    return Released(change(value_));
  }

  /// For public records, and for a run without noise, which claims no ε.
  static Released unprotected(T value) { return Released(std::move(value)); }
  /// For a value that was released earlier, and has been read back from the workspace.
  static Released stored(T value) { return Released(std::move(value)); }

 private:
  friend class Queries;
  explicit Released(T value) : value_(std::move(value)) {}

  T value_;
};

/// What the preparation says of the data.
struct Prepared {
  Json encoding;
  std::vector<std::string> classes;  ///< Empty for regression.
  std::vector<std::string> groups;
  std::int64_t outputs = 0;
  bool takes_tokens = false;
  std::string unit;
  std::int64_t records = 0;  ///< The units that are trained on.
  std::int64_t unprotected_records = 0;
  std::int64_t positive_class = 1;  ///< See DataSummary.
};

/// A figure on the held-out units. The noise moves it by less than `margin` 19 times in 20. It is
/// NaN if it does not apply, and NaN with a margin if it is withheld as too noisy.
struct Score {
  double value = NAN;
  double margin = 0;
};

/// The held-out units of a regression, by their true and their predicted value. Both axes run from
/// `least` to `most`, in the label's units, and the outermost cells take what lies beyond.
struct PredictionGrid {
  double least = 0;
  double most = 0;
  std::vector<std::vector<double>> counts;  ///< [true][predicted]
};

struct Scores {
  Score accuracy;
  Score loss;
  Score auc;
  Score rmse;
  Score perplexity;  ///< For next_token.
  std::vector<Score> class_accuracy;
  std::vector<Score> group_accuracy;
  std::vector<std::vector<std::int64_t>> confusion;  ///< [true][predicted]; it may be empty.

  /// What always answering the commonest class, the classes' shares, or the mean would score.
  Score guess_accuracy;
  Score guess_loss;
  Score guess_rmse;
  std::vector<Score> group_auc;
  std::vector<Score> group_rmse;
  RiskHistogram risks;  ///< For two classes.
  PredictionGrid grid;  ///< For regression with one target.
  double units = NAN;
  double threshold = NAN;  ///< For two classes: the one that the accuracies are measured at.
  Correction correction;   ///< What the scores were used to change in the model that they describe.
};

}  // namespace noisefloor
