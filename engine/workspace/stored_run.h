#pragma once

#include "engine/training/progress.h"

// What a workspace keeps of a run.
namespace noisefloor {

/// A line of the runs table.
struct RunEntry {
  std::string id;
  std::string name;          ///< The user's; empty until they give one.
  std::int64_t created = 0;  ///< Seconds since 1970.
  /// "running", "interrupted", or how it ended: "finished", "budget_reached", "stopped" or
  /// "failed".
  std::string status;
  bool is_pinned = false;
  std::string sweep;
  std::int64_t trial = 0;

  std::string mode;  ///< "explore", "release", or for a baseline "plain" or "clipping".
  std::string data;
  std::string fingerprint;
  std::string model;
  double noise_multiplier = 0;
  double max_grad_norm = 0;
  double learning_rate = 0;
  std::int64_t batch_size = 0;
  std::int64_t planned_steps = 0;
  double delta = 0;

  std::int64_t steps =
      0;               ///< Those that are charged, which a crash may have kept from being taken.
  double epsilon = 0;  ///< An upper bound; infinite without noise.
  bool steered = false;
  double accuracy = NAN;
  double rmse = NAN;
  double seconds = 0;

  bool is_certified = false;
  /// Whether it is from workspace format 1, whose ε covered one training row in the weights alone.
  bool has_narrow_guarantee = false;
  std::string replays;  ///< See RunOptions.

  bool has_ended() const { return status != "running" && status != "interrupted"; }
  bool can_resume() const { return status == "interrupted" || status == "stopped"; }
};

struct StoredRun {
  RunEntry entry;
  fs::path folder;
  RunPlan plan;
  DataSummary data;  ///< With no remarks, columns or samples.
  Arrangement arrangement;
  std::string starting_weights;  ///< Their hash, if the run has any.

  History charged;  ///< Every step that was taken, and perhaps a few more.
  std::optional<TrainerState> checkpoint;
  Evaluation evaluation;                   ///< The latest, in full.
  std::optional<Released<Scores>> scores;  ///< See RunResult.

  /// At most about 2,000 steps, and each that was steered.
  std::vector<StepReport> steps;
  std::vector<Evaluation> evaluations;

  /// The experiment as it was given, with the changes that a person made as a part of its schedule.
  Experiment as_steered() const;
  /// What to read in order to go on: the experiment's data, with its pretrained model at the
  /// revision that it had.
  DataSpec pinned_data() const;
  /// For a run that has ended.
  RunResult result() const;
};

/// The parts of a run as the workspace writes them: what is fixed at its start, and what moves.
Json fixed_part(const StoredRun& run);
Json moving_part(const StoredRun& run);
void read_parts(const Json& fixed, const Json& moving, StoredRun& run);

/// Prepared data, as the workspace and other workers get it.
Json data_to_json(const DataSummary& data);
DataSummary data_from_json(const Json& json);

/// The fields of an entry from `mode` on.
Json summary_to_json(const RunEntry& entry);
void read_summary(const Json& summary, RunEntry& entry);

Json metrics_to_json(const StepReport& report);
Json metrics_to_json(const Evaluation& evaluation);
void read_metrics(const Json& json, StoredRun& run);

}  // namespace noisefloor
