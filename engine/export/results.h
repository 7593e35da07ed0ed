#pragma once

#include "engine/export/effects.h"
#include "engine/spec/headline.h"
#include "engine/spec/stored_run.h"

namespace noisefloor {

/// What the Results page and `noisefloor-cli results` show of a run that has ended.
struct Results {
  std::string id;
  std::string title;
  Prepared data;
  /// A run that is certified has only its noisy scores here, so that a threshold which is chosen by
  /// them is covered by ε. Any other has the exact ones.
  Scores scores;
  bool is_noisy = false;
  double threshold =
      NAN;  ///< The model's. The scores are still at the one that the run ended with.
  std::vector<ColumnEffect> effects;
};

/// Refuses a run that has no model.
Results results_of(const StoredRun& run);

using CurvePoints = std::vector<std::array<double, 2>>;

/// The true-positive rate against the false-positive rate, in order of x.
CurvePoints roc_curve(const RiskHistogram& risks);
/// The precision against the recall, in order of x.
CurvePoints precision_curve(const RiskHistogram& risks);
/// The share that is positive against the mean predicted probability, for up to ten groups of
/// units.
CurvePoints calibration_curve(const RiskHistogram& risks);

/// What the threshold does, in a sentence.
std::string describe_threshold(const RiskHistogram& risks, double threshold, const Prepared& data);

/// For each group that has any score, its name and its scores in words.
std::vector<std::pair<std::string, std::string>> describe_groups(const Scores& scores,
                                                                 const Prepared& data);

}  // namespace noisefloor
