#include "engine/training/trainer.h"

#include "engine/compute/gpu/driver.h"

namespace noisefloor {
namespace {

/// While it lives, the model holds the averaged weights.
class Averaged {
 public:
  Averaged(const Model& model, const Optimizer& optimizer) : values_(model.values()) {
    if (!optimizer.average().defined()) return;
    latest_ = values_.clone();
    values_.copy_(optimizer.average());
  }
  ~Averaged() {
    if (latest_.defined()) values_.copy_(latest_);
  }
  Averaged(const Averaged&) = delete;
  Averaged& operator=(const Averaged&) = delete;

 private:
  Tensor values_;
  Tensor latest_;
};

}  // namespace

Trainer::Trainer(RunPlan plan, const RunData& data, const ComputeConfig& compute,
                 const Monitor& monitor, const CanaryWeights& canaries)
    : plan_(std::move(plan)),
      schedule_(plan_),
      budget_(plan_),
      task_(data, plan_),
      replica_(plan_, data, task_.training_loss(device_named(compute.device)), compute, monitor,
               canaries),
      mechanism_(plan_, data.train.units(), model().values().size(0)),
      optimizer_(plan_.experiment.optimizer, *plan_.experiment.training.ema_decay,
                 model().values()),
      first_chunk_size_(replica_.chunk_size()) {}

bool Trainer::take_step() {
  const StepReport settings = schedule_.next(steps_taken());

  // Account. This comes first, since only the budget has the key for the batch and the noise.
  const std::optional<StepKey> key =
      budget_.spend(mechanism_.event(settings.noise_multiplier),
                    [&] { return schedule_.upcoming(steps_taken()); });
  if (!key) return false;

  // Sample. Each unit joins with probability q, and an empty batch is a step like any other.
  const Tensor units = mechanism_.sample(*key);

  // Clip each unit's gradient to C, and sum them.
  const ClippedBatch batch = gradients().clipped_sum(
      {key->step, units, settings.max_grad_norm, measures_angle_,
       [&] { return mechanism_.draw_noise_ahead(*key); }, key->step < plan_.head_steps()});
  const Tensor cosine = measures_angle_ ? cosine_to_unclipped(batch) : Tensor();

  // Add noise and update the weights, in one fused kernel.
  const auto [signal, noise] = mechanism_.add_noise_and_update(
      *key, batch.sums, settings.max_grad_norm,
      next_rule(key->step, settings.learning_rate, batch.sums.size(1)));

  unread_.push_back({settings, batch.values, signal, cosine, noise});
  if (mechanism_.adapts_bound()) adapt_bound(*key, unread_.back());
  schedule_.end_step();
  return true;
}

UpdateRule Trainer::next_rule(std::int64_t step, double learning_rate, std::int64_t trained) {
  const std::int64_t update = optimizer_.count_update();
  const std::int64_t head_steps = plan_.head_steps();
  // Adam's and the average's warm-up begin again when the other layers join the head.
  if (step >= head_steps)
    return optimizer_.rule(head_steps > 0 ? step - head_steps : update, learning_rate);
  const Experiment& experiment = plan_.experiment;
  const double planned = *experiment.optimizer.learning_rate;
  const double factor = planned > 0 ? learning_rate / planned : 1;
  return optimizer_.rule(update, *experiment.model.head_rate * factor,
                         model().values().size(0) - trained);
}

void Trainer::adapt_bound(const StepKey& key, UnreadStep step) {
  const std::int64_t unclipped = describe_batch({step.batch.all.cpu()}, step.report);
  schedule_.apply({.max_grad_norm = mechanism_.next_bound(key, schedule_.base().max_grad_norm,
                                                          unclipped, step.report.drawn)});
}

std::vector<StepReport> Trainer::read_reports() {
  return read_back(std::exchange(unread_, {}), /*with_exact_values=*/!plan_.is_release());
}

std::optional<StepReport> Trainer::step() {
  if (!take_step()) return std::nullopt;
  return read_reports().back();
}

void Trainer::set_certificate(const std::optional<Certificate>& certificate) {
  plan_.certificate = certificate;
  budget_.set_limit(plan_);
}

void Trainer::steer(const Steering& steering) {
  if (steering.passes_budget && plan_.certificate)
    refuse("a run that is bound for export cannot pass its budget");
  schedule_.steer(steering, steps_taken());
  if (steering.passes_budget) {
    plan_.budget.reset();
    budget_.set_limit(plan_);
  }
  measures_angle_ =
      !plan_.is_release() && steering.measure_clipping_angle.value_or(measures_angle_);
}

Evaluation Trainer::evaluate() {
  Evaluation result = task_.exact_scores(outputs(replica_.test()), replica_.test());
  result.step = steps_taken();
  return result;
}

Released<Scores> Trainer::score(double sigma) {
  Queries queries = budget_.score_queries(sigma);
  Released<Scores> scores = task_.noisy_scores(outputs(replica_.test()), replica_.test(), queries);
  if (task_.corrects()) apply(scores->correction);
  return scores;
}

void Trainer::correct_exactly() {
  if (task_.corrects()) apply(task_.correct_exactly(outputs(replica_.test()), replica_.test()));
}

void Trainer::apply(const Correction& correction) {
  const Tensor& average = optimizer_.average();
  if (average.defined()) model().values().copy_(average);
  const NamedTensors last = model().weights();
  last.at("1.weight").mul_(correction.slope);
  const Tensor bias = last.at("1.bias").mul_(correction.slope);
  bias[bias.size(0) == 1 ? 0 : task_.positive_class()].add_(correction.shift);
  if (average.defined()) average.copy_(model().values());
}

Tensor Trainer::losses(Split split) {
  const Records& records = split == Split::train ? replica_.train() : replica_.test();
  return task_.losses(outputs(records), records.y);
}

Tensor Trainer::outputs(const Records& records) {
  const Averaged averaged(model(), optimizer_);
  return replica_.outputs(records, task_.condense());
}

NamedTensors Trainer::weights() {
  const Averaged averaged(model(), optimizer_);
  NamedTensors copies = model().weights();
  for (auto& [name, tensor] : copies)
    tensor = tensor.to(at::kCPU, at::kFloat, false, /*copy=*/true);
  return copies;
}

TrainerState Trainer::state() const {
  const Change& base = schedule_.base();
  return {history(),          optimizer_.updates(), base.noise_multiplier,
          base.max_grad_norm, base.learning_rate,   chunk_size()};
}

NamedTensors Trainer::tensors() const {
  NamedTensors all = model().weights();
  all.merge(optimizer_.state());
  // This marker keeps a checkpoint from loading as starting weights, which would evade the ledger.
  all["checkpoint"] = at::zeros({1});
  return all;
}

void Trainer::restore(const TrainerState& state, const NamedTensors& saved, bool keeps_chunk_size) {
  for (const auto& [name, tensor] : tensors()) {
    if (!saved.contains(name) || saved.at(name).sizes() != tensor.sizes())
      refuse("it is not a checkpoint of this run");
    tensor.copy_(saved.at(name));
  }
  skip_to(state.history);
  optimizer_.set_updates(state.updates);
  schedule_.restore({0, state.noise_multiplier, state.max_grad_norm, state.learning_rate},
                    steps_taken());
  if (keeps_chunk_size) replica_.set_chunk_size(state.chunk_size);
}

}  // namespace noisefloor
