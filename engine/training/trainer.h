#pragma once

#include "engine/privacy/mechanism.h"
#include "engine/training/diagnostics.h"
#include "engine/training/optimizer.h"
#include "engine/training/replica.h"
#include "engine/training/step_schedule.h"
#include "engine/training/task.h"

namespace noisefloor {

/// Trains a model with DP-SGD: take_step runs the stages of one step. Use it only on the thread
/// that makes it.
class Trainer {
 public:
  Trainer(RunPlan plan, const RunData& data, const ComputeConfig& compute,
          const Monitor& monitor = unmonitored, const CanaryWeights& canaries = {});

  /// Takes the next step, and does not wait for a GPU to finish it. Takes none, and gives false, if
  /// the plan is done or the step would pass the budget.
  bool take_step();
  /// Waits for the steps that have been taken since the last call, and gives their reports.
  std::vector<StepReport> read_reports();
  /// take_step and then read_reports.
  std::optional<StepReport> step();

  /// From 1 to `most` next steps that fit the budget, so that they can be charged on disk before
  /// they are taken; none if the run is over. They still fit if σ is raised.
  History affordable_steps(std::int64_t most) {
    return budget_.affordable(most, schedule_.upcoming(steps_taken()));
  }
  double next_noise_multiplier() { return schedule_.next(steps_taken()).noise_multiplier; }
  /// Call it before the first step, since the ledger may add an order to the plan's certificate.
  void set_certificate(const std::optional<Certificate>& certificate);

  /// Takes effect at the next step. Refuses a value out of its range, and then changes nothing.
  void steer(const Steering& steering);

  /// From now on the clipped sums come from `source`, as when several workers share each batch.
  void use_gradients(std::unique_ptr<GradientSource> source) {
    other_gradients_ = std::move(source);
  }

  enum class Split { train, held_out };

  // These five use the averaged weights, where there is averaging.
  Evaluation evaluate();
  /// Draws the scores of the held-out units, which cost one Gaussian release at `sigma`.
  /// They correct an additive model and choose its threshold, so no step may follow.
  Released<Scores> score(double sigma);
  Tensor losses(Split split);
  Tensor outputs(const Records& records);
  NamedTensors weights();

  /// Does what `score` does to the model, where the held-out records need no protection.
  void correct_exactly();
  const Task& task() const { return task_; }

  /// A checkpoint holds state() and tensors().
  TrainerState state() const;
  NamedTensors tensors() const;
  void restore(const TrainerState& state, const NamedTensors& saved, bool keeps_chunk_size);
  /// Counts the steps of `charged` that are beyond the history as taken, with no update.
  void skip_to(const History& charged) { budget_.restore(charged); }

  /// An upper bound on ε so far; for a Release run, on that of its whole plan.
  double epsilon() const { return plan_.epsilon(history()); }
  const History& history() const { return budget_.history(); }
  std::int64_t steps_taken() const { return budget_.steps(); }
  /// A Release run reports its first chunk size, since a later one depends on the batches.
  std::int64_t chunk_size() const {
    return plan_.is_release() ? first_chunk_size_ : replica_.chunk_size();
  }
  const RunPlan& plan() const { return plan_; }
  Replica& replica() { return replica_; }
  const Model& model() const { return replica_.model(); }
  const Optimizer& optimizer() const { return optimizer_; }

 private:
  GradientSource& gradients() { return other_gradients_ ? *other_gradients_ : replica_; }
  /// The rule for the last `trained` of the model's values. Each call counts as one update.
  UpdateRule next_rule(std::int64_t step, double learning_rate, std::int64_t trained);
  /// Adaptive clipping's next C depends on this step's norms, so it waits for the device.
  void adapt_bound(const StepKey& key, UnreadStep step);
  void apply(const Correction& correction);

  RunPlan plan_;
  StepSchedule schedule_;
  Budget budget_;
  Task task_;
  Replica replica_;
  std::unique_ptr<GradientSource> other_gradients_;
  SubsampledGaussian mechanism_;
  Optimizer optimizer_;

  std::int64_t first_chunk_size_;
  bool measures_angle_ = false;
  std::vector<UnreadStep> unread_;
};

}  // namespace noisefloor
