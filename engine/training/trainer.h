#pragma once

#include "engine/gpu/driver.h"
#include "engine/privacy/noisy_scores.h"
#include "engine/random/sampler.h"
#include "engine/random/step_noise.h"
#include "engine/training/clipped_sum.h"
#include "engine/training/diagnostics.h"
#include "engine/training/optimizer.h"
#include "engine/training/step_gate.h"

namespace noisefloor {

/// A model under DP-SGD. Everything about it happens on the thread that makes it.
class Trainer {
 public:
  Trainer(RunPlan plan, const Dataset& data, const Arrangement& arrangement,
          const Monitor& monitor = unmonitored, const SpareWeights& spare = {});

  /// Takes the next step, and does not wait for a GPU to finish it. Takes none, and gives false, if
  /// the plan is done or the step would pass the budget.
  bool take_step();
  /// Waits for the steps that have been taken since the last call, and gives their reports.
  std::vector<StepReport> read_reports();
  /// The two together.
  std::optional<StepReport> step();

  /// From 1 to `most` next steps that may be taken, to be charged before they are; none if the run
  /// is over. They hold for as long as next_noise_multiplier is no less than theirs.
  History cleared_steps(std::int64_t most);
  double next_noise_multiplier();
  /// Before the first step: the ledger may have added an order to the plan's certificate.
  void keep_to(const std::optional<Certificate>& certificate);

  /// Takes effect at the next step. Refuses a value out of its range, and then changes nothing.
  void steer(const Steering& steering);

  /// For workers. `summing` takes the place of ClippedSum::compute, and leaves its result in
  /// clipped_sum().
  using Summing = std::function<BatchValues(const Draw&, double max_grad_norm, bool with_unclipped,
                                            const std::function<bool()>& meanwhile)>;
  void sum_with(Summing summing) { summing_ = std::move(summing); }
  ClippedSum& clipped_sum() { return sum_; }
  Draw draw(std::int64_t step, Tensor records) const {
    return {&key_, step, std::move(records), plan_.experiment.training.augmentation_multiplicity};
  }

  enum class Split { train, held_out };

  /// These use the averaged weights, where there is averaging.
  Evaluation evaluate();
  /// Draws the scores of the held-out units, which cost one Gaussian release at `sigma`.
  Released<Scores> score(double sigma);
  Tensor losses(Split split);
  /// For records as the model's first layer takes them, in a model without fixed features.
  Tensor outputs(const Records& records);
  NamedTensors weights();

  /// A checkpoint is these two.
  TrainerState state() const;
  NamedTensors tensors() const;
  void restore(const TrainerState& state, const NamedTensors& saved, bool keeps_chunk_size);
  /// Counts the steps of `charged` that are beyond the history as taken, with no update.
  void skip_to(const History& charged);

  /// An upper bound on ε so far; for a Release run, on that of its whole plan.
  double epsilon() const { return plan_.epsilon(history_); }
  const History& history() const { return history_; }
  std::int64_t steps_taken() const { return step_; }
  /// A Release run gives the size that it began with, since running out of memory depends on a
  /// batch.
  std::int64_t chunk_size() const {
    return plan_.is_release() ? first_chunk_size_ : sum_.chunk_size();
  }
  const RunPlan& plan() const { return plan_; }
  const Model& model() const { return model_; }
  const Optimizer& optimizer() const { return optimizer_; }

 private:
  /// Computes the output of costly fixed first layers once, if it fits in memory and no
  /// augmentation comes before them.
  void use_fixed_features(const Dataset& data, const Arrangement& arrangement,
                          const Monitor& monitor);
  std::vector<Outcome> outcomes();
  StepReport settings_of_next_step();
  bool may_take(double sigma);
  /// The next step at `sigma`, which a person may have set against the plan, and those after it.
  History upcoming(double sigma) const;
  void apply(const Change& change);
  /// Adaptive clipping's next C depends on this step's count, so that one waits for the device.
  void adapt_bound(const UnreadStep& step, double noise);

  RunPlan plan_;
  DataSummary data_;
  Key key_;
  at::Device device_;
  Determinism determinism_;
  Lanes lanes_;
  Model model_;
  Records train_;
  Records test_;
  Loss loss_;
  ClippedSum sum_;
  Summing summing_ = std::bind_front(&ClippedSum::compute, &sum_);
  Optimizer optimizer_;
  Sampler sampler_;
  StepNoise noise_;
  StepGate gate_;
  std::vector<std::int64_t> test_groups_;
  std::int64_t first_chunk_size_ = 0;

  History history_;
  std::int64_t step_ = 0;
  std::int64_t updates_ = 0;
  std::size_t next_change_ = 0;
  double noise_multiplier_;
  double max_grad_norm_;
  double learning_rate_;
  bool measures_turn_ = false;
  std::optional<Change> steered_;  ///< Since the last step.
  std::vector<UnreadStep> unread_;
};

}  // namespace noisefloor
