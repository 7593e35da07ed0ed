#pragma once

#include <cmath>
#include <memory>
#include <optional>
#include <variant>

#include "engine/training/run_plan.h"

// The values that go down to a run and come up from it.
namespace noisefloor {

namespace workers {
class Team;
}

struct RunOptions {
  std::string device = "auto";
  int threads = 0;  ///< 0 takes every core.
  /// Bytes for a step's working tensors; 0 takes half of the machine's.
  std::int64_t memory_limit = 0;
  fs::path workspace;  ///< Empty keeps nothing.
  double checkpoint_seconds = 3;
  /// Above 1, a Worker starts this many processes on this machine. The device, the threads and the
  /// memory limit are then each one's.
  int workers = 1;
  /// Whether the run is trained in order to be exported, as by `train --out`.
  bool is_for_export = false;
  std::string replays;  ///< The run that this one trains again for its export, if any.
  /// For a process that leads others.
  std::shared_ptr<workers::Team> team;
};

/// What a person can turn while a run goes on. A schedule multiplies the value that is set here.
struct Steering {
  std::optional<double> noise_multiplier;
  std::optional<double> max_grad_norm;
  std::optional<double> learning_rate;
  /// Whether to sum the unclipped gradients too, which takes time.
  std::optional<bool> measure_turn;
};

/// One step. All but the settings is an exact function of training records, outside the guarantee,
/// and a Release run reports none of it. A figure that the step has none of, such as the loss of an
/// empty batch, is NaN.
struct StepReport {
  std::int64_t step = 0;  ///< The steps taken, this one included.
  double seconds = 0;     ///< The run's working time so far.
  double noise_multiplier = 0;
  double max_grad_norm = 0;
  double learning_rate = 0;
  bool steered = false;  ///< Whether a person changed a setting before this step.
  Change change;         ///< What they changed.

  std::int64_t drawn = 0;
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
  double auc = NAN;   ///< For two classes.
  double rmse = NAN;  ///< For regression, in the label's units.
  std::vector<double> class_accuracy;
  std::vector<double> group_accuracy;
  std::vector<std::vector<std::int64_t>> confusion;  ///< [true][predicted], for up to 100 classes.
};

Scores as_scores(const Evaluation& evaluation);
Evaluation as_evaluation(const Scores& scores, std::int64_t step);

/// Where and how a run computes. A seeded run repeats bit for bit under the same arrangement.
struct Arrangement {
  std::string device;
  int threads = 1;
  int lanes = 1;  ///< Threads that each take their own share of a batch.
  std::int64_t chunk_size = 1;
  bool pads_chunks = false;
  bool is_repeatable = false;
  std::int64_t memory_limit = 0;
  int workers = 1;  ///< Processes that share each batch. The rest is about the first of them.
};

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
  Arrangement arrangement;
  History history;
  std::int64_t lost_steps = 0;  ///< Those of the history that were charged, and lost in a crash.
  double epsilon = 0;           ///< An upper bound; infinite without noise.
  bool steered = false;
  bool is_certified = false;
  Evaluation evaluation;  ///< In a Release run on private records, the noisy scores.
  std::optional<Released<Scores>> scores;  ///< Noisy ones, once a run on private records is over.
  double seconds = 0;
};

std::string_view status_name(RunResult::Status status);

struct Activity {
  std::string text;
  double fraction = 0;
};
struct DataReady {
  std::shared_ptr<const DataSummary> summary;
};
struct StoredRun;
struct Started {
  std::string id;
  RunPlan plan;
  Arrangement arrangement;
  std::shared_ptr<const StoredRun> earlier;  ///< What a run that is resumed has done so far.
  std::shared_ptr<const DataSummary> data;   ///< As a new run has prepared it.
};
struct SweepProgress {
  enum class State { running, finished, stopped };

  std::string id;
  State state = State::running;
  std::int64_t trial = 0;  ///< From 0.
  std::int64_t trials = 0;
  std::string point;
  double fraction = 0;
  double seconds_left = NAN;
  std::string problem;  ///< Why a point was left out, if one was.

  /// "trial 3 of 8 (ε 2), 0:41 left"
  std::string describe() const;
};
struct Paused {};
struct Notice {
  std::string text;
};
struct Failure {
  std::string message;
  std::string key;
  bool is_bad_input = false;
  std::shared_ptr<const DataSummary> survey;  ///< The columns of a table that was refused.
};
/// A job was stopped before it had anything to report.
struct Abandoned {};

/// A run ends with exactly one RunResult, Failure or Abandoned, and a sweep with a SweepProgress
/// that is not running in place of the first.
using Progress = std::variant<Activity, DataReady, Started, StepReport, Evaluation, Paused, Notice,
                              RunResult, SweepProgress, Failure, Abandoned>;

bool is_last(const Progress& progress);

/// The exception that is being handled, in words for a user.
Failure current_failure();

}  // namespace noisefloor
