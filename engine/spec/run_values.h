#pragma once

#include "engine/compute/devices/device.h"
#include "engine/spec/data_summary.h"
#include "engine/spec/run_plan.h"

// The options that a run is given, and the measurements and results that it gives back.
namespace noisefloor {

struct RunOptions {
  std::string device = "auto";
  int threads = 0;  ///< 0 takes every core.
  /// Bytes for a step's working tensors; 0 takes half of the machine's.
  std::int64_t memory_limit = 0;
  fs::path workspace;  ///< Empty keeps nothing.
  double checkpoint_seconds = 3;
  /// Above 1, a RunThread starts this many processes on this machine. The device, the threads and
  /// the memory limit are then each one's.
  int workers = 1;
  /// Whether the run is trained in order to be exported, as by `train --out`.
  bool is_for_export = false;
  std::string replays;  ///< The run that this one trains again for its export, if any.
  /// Whether an Explore run keeps snapshots to branch from.
  bool keeps_snapshots = false;
  /// Whether an Explore run that reaches its budget waits to be stopped or told to pass it.
  bool pauses_at_budget = false;
};

/// What the user can change during a run. A schedule multiplies the value that is set here.
struct Steering {
  std::optional<double> noise_multiplier;
  std::optional<double> max_grad_norm;
  std::optional<double> learning_rate;
  /// Whether to measure StepReport::turn. That takes time, since it sums the unclipped gradients
  /// too.
  std::optional<bool> measure_clipping_angle;
  /// The least time between two steps, which slows a run down for someone who is watching.
  std::optional<double> seconds_per_step;
  bool passes_budget = false;  ///< Lets an Explore run go on to its last step, whatever its ε.
};

/// The measurements of one step. All but the settings are exact functions of training records,
/// outside the guarantee, so a Release run reports none of them. A figure that does not exist, such
/// as the loss of an empty batch, is NaN.
struct StepReport {
  std::int64_t step = 0;  ///< The steps taken, this one included.
  double seconds = 0;     ///< The run's working time so far.
  double noise_multiplier = 0;
  double max_grad_norm = 0;
  double learning_rate = 0;
  bool steered = false;  ///< Whether a person changed a setting before this step.
  Change change;         ///< What they changed.

  std::int64_t drawn = 0;    ///< The size of the sampled batch.
  std::int64_t dropped = 0;  ///< Examples whose gradient was not finite.
  double loss = NAN;
  double norm_low = NAN;  ///< The 10th, 50th and 90th percentiles of the gradient norms.
  double norm_median = NAN;
  double norm_high = NAN;
  double share_clipped = NAN;
  double signal = 0;  ///< The length of the clipped sum, and the expected length of the noise.
  double noise = 0;
  double turn = NAN;               ///< Degrees between the clipped sum and the unclipped one.
  std::vector<float> layer_norms;  ///< Root mean squares, for each of ModelSummary::groups.
};

/// The model on the held-out records.
struct Evaluation {
  std::int64_t step = 0;
  double loss = NAN;
  double accuracy = NAN;
  double auc = NAN;         ///< For two classes.
  double rmse = NAN;        ///< For regression, in the label's units.
  double perplexity = NAN;  ///< For next_token: e to the power of the loss.
  std::vector<double> class_accuracy;
  std::vector<double> group_accuracy;
  std::vector<std::vector<std::int64_t>> confusion;  ///< [true][predicted], for up to 100 classes.

  // See Scores for these.
  double guess_accuracy = NAN;
  double guess_loss = NAN;
  double guess_rmse = NAN;
  std::vector<double> group_auc;
  std::vector<double> group_rmse;
  RiskHistogram risks;
  PredictionGrid grid;
  double units = NAN;
  double threshold = NAN;

  /// If so, the AUC is the score to go by, since a guess has a high accuracy.
  bool has_rare_outcome() const {
    return std::isfinite(auc) && guess_accuracy > 1 - rare_outcome_share;
  }
};

Scores as_scores(const Evaluation& evaluation);
Evaluation as_evaluation(const Scores& scores, std::int64_t step);

/// What a checkpoint holds beside tensors. There is no key in it.
struct TrainerState {
  History history;
  std::int64_t updates = 0;     ///< The history's steps, less those that a crash lost.
  double noise_multiplier = 0;  ///< These three are before their schedules.
  double max_grad_norm = 0;
  double learning_rate = 0;
  std::int64_t chunk_size = 0;
};

struct RunResult {
  enum class Status { finished, budget_reached, stopped, failed };

  std::string id;
  fs::path folder;  ///< In the workspace; empty if nothing was kept.
  Status status = Status::finished;
  RunPlan plan;
  ComputeConfig compute;
  History history;
  std::int64_t lost_steps = 0;  ///< Steps of `history` that were charged, but lost in a crash.
  double epsilon = 0;           ///< An upper bound; infinite without noise.
  bool steered = false;
  bool is_certified = false;
  Evaluation evaluation;   ///< In a Release run on private records, the noisy scores.
  double threshold = NAN;  ///< For two classes: the probability from which a record is positive.
  std::optional<Released<Scores>> scores;  ///< Noisy ones, once a run on private records is over.
  double seconds = 0;
};

std::string_view status_name(RunResult::Status status);

}  // namespace noisefloor
