#pragma once

#include "engine/accounting/overhead.h"
#include "engine/spec/changes.h"
#include "engine/spec/experiment.h"
#include "engine/spec/released.h"

namespace noisefloor {

/// What a run's ε rests on. All of it follows from the settings and the noisy count.
struct Guarantee {
  /// Whether the run was meant for export before its first step, and ended as rule 8 requires.
  bool is_certified = false;
  bool is_public = false;
  bool is_narrow = false;  ///< See RunEntry::has_narrow_guarantee.
  bool is_seeded = false;
  bool is_steered = false;
  double epsilon = INFINITY;  ///< The whole cost, whether or not it is claimed.
  double delta = 0;
  PrivacySpec privacy;
  double noise_multiplier = 0;
  double sample_rate = 0;
  History steps;  ///< For a certified run, the whole of its plan.
  Overhead overhead;
  double scores_sigma = 0;
  double inherited_epsilon =
      0;  ///< That of the runs which made the starting weights or the stand-in.
  bool has_stand_in = false;
  double renyi_order = 0;  ///< For a steerable run.
  std::int64_t taken_steps = 0;
  std::int64_t lost_steps = 0;
  std::vector<Change> changes;

  bool claims_epsilon() const { return std::isfinite(epsilon) && (is_certified || is_public); }
};

/// The privacy that all runs on the data have spent together.
struct LedgerTotal {
  double epsilon = 0;
  double delta = 0;
  std::int64_t charged_runs = 0;
  std::string caveats;            ///< See Ledger.
  std::int64_t earlier_runs = 0;  ///< Of any kind, before this one.
  /// Whether the one earlier run made this run's stand-in, and showed nothing exact.
  bool covers_tuning = false;
};

/// Everything that an export or a report is made from. Beside the user's settings and the
/// accounting it holds only Released values, so no exact statistic can get into an export.
struct Publication {
  Released<Prepared> data;
  std::optional<Released<Scores>> scores;
  Guarantee guarantee;
  LedgerTotal ledger;

  std::string title;
  std::string data_name;
  std::string credit;
  std::int64_t created = 0;  ///< Seconds since 1970.
  /// The columns whose bounds or categories the user has typed, each with what was typed.
  std::vector<std::string> declared;

  std::string model_name;
  ModelSpec model;
  Json layers;
  /// For two classes, the probability from which a record is called positive; otherwise NaN.
  double threshold = NAN;
  /// For more, what the probabilities are multiplied by before the greatest is picked; or nothing.
  std::vector<double> class_weights;
  std::int64_t trainable = 0;
  std::int64_t rows = 0;      ///< Of a synthesizer's table; otherwise 0.
  std::int64_t padding = -1;  ///< The token that next_token never predicts.
  /// A pretrained model's source, name, revision, fingerprint and config, or null. The source may
  /// be a local path, so it is used to load the model and is never exported.
  Json base;
  Json imported;     ///< How the model of model.file was fitted to the records' layout, or null.
  fs::path weights;  ///< The run's weights file. The path is never exported.
};

inline bool synthesizes(const Publication& publication) {
  return publication.data->encoding.contains("bins");
}

/// Whether the export has score.py, which is for tables of numbers and categories.
inline bool has_scorer(const Publication& publication) {
  return publication.data->encoding.at("input") == "columns" && publication.imported.is_null();
}

}  // namespace noisefloor
