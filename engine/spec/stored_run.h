#pragma once

#include "engine/spec/run_values.h"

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
  std::int64_t number = 0;  ///< Its place among the workspace's runs, from 1.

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

  std::int64_t steps = 0;  ///< The steps charged. After a crash, fewer may have been taken.
  double epsilon = 0;      ///< An upper bound; infinite without noise.
  bool steered = false;
  double accuracy = NAN;
  double rmse = NAN;
  double perplexity = NAN;
  double rare_outcome_auc = NAN;  ///< The AUC, if Evaluation::has_rare_outcome.
  double seconds = 0;

  bool is_certified = false;
  /// Whether it is from workspace format 1, whose ε covered one training row in the weights alone.
  bool has_narrow_guarantee = false;
  std::string replays;  ///< See RunOptions.
  /// For a branch: the run that it left, and the steps that the two share.
  std::string parent;
  std::int64_t shared_steps = 0;
  /// The first step that the budget did not limit, or 0. From then on its plan has no budget.
  std::int64_t passed_budget_at = 0;

  /// The user's name for it, or else one such as "Run 4 · cnn".
  std::string title() const;

  bool has_ended() const { return status != "running" && status != "interrupted"; }
  bool can_resume() const { return status == "interrupted" || status == "stopped"; }
};

struct StoredRun {
  RunEntry entry;
  fs::path folder;
  RunPlan plan;
  DataSummary data;  ///< With no remarks, columns or samples.
  ComputeConfig compute;
  std::string starting_weights;  ///< Their hash and their part_hashes, if the run has any.

  History charged;  ///< Every step that was taken, and perhaps a few more.
  std::optional<TrainerState> checkpoint;
  Evaluation evaluation;                   ///< The latest, in full.
  std::optional<Released<Scores>> scores;  ///< See RunResult.
  double threshold = NAN;  ///< See RunResult. The user may change it once the run has ended.

  /// At most about 2,000 steps, and each that was steered.
  std::vector<StepReport> steps;
  std::vector<Evaluation> evaluations;
  std::vector<TrainerState> snapshots;  ///< In order. The files of an old run are deleted.
};

}  // namespace noisefloor
