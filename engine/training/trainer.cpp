#include "engine/training/trainer.h"

#include <algorithm>
#include <utility>

#include "engine/pretrained/base_model.h"
#include "engine/training/device.h"
#include "engine/training/evaluation.h"
#include "engine/training/fixed_features.h"
#include "engine/training/noisy_update.h"
#include "engine/training/settings.h"

namespace noisefloor {
namespace {

Model starting_model(const RunPlan& plan, const Dataset& data, const Key& key, at::Device device,
                     const SpareWeights& spare) {
  Signal input = data.summary.input;
  input.vocabulary = data.greatest_token + 1;
  Model model(plan.layers, input, key, device, spare,
              data.base ? pretrained::supply_of(*data.base, plan.layers) : Supply());
  if (const fs::path& path = plan.experiment.model.weights; !path.empty()) {
    const NamedTensors weights = read_safetensors(path);
    in_file(path, [&] { model.load(weights); });
  }
  return model;
}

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

Trainer::Trainer(RunPlan plan, const Dataset& data, const Arrangement& arrangement,
                 const Monitor& monitor, const SpareWeights& spare)
    : plan_(std::move(plan)),
      data_(data.summary),
      key_(Key::from(plan_.experiment.training.seed)),
      device_(device_named(arrangement.device)),
      determinism_(arrangement.is_repeatable && !device_.is_cpu()),
      lanes_(arrangement),
      model_(starting_model(plan_, data, key_, device_, spare)),
      train_(data.train.to(device_)),
      test_(data.test.to(device_)),
      loss_(find_loss(plan_.experiment.model.loss, data_)),
      sum_(model_, train_, loss_, lanes_, plan_.experiment, arrangement),
      optimizer_(plan_.experiment.optimizer, *plan_.experiment.training.ema_decay, model_.values()),
      sampler_(key_, train_.units(), plan_.sample_rate, device_),
      noise_(key_, plan_.certificate.has_value(), model_.values().size(0), Lanes::block_size),
      gate_(plan_),
      test_groups_(data.test_groups),
      noise_multiplier_(plan_.noise_multiplier),
      max_grad_norm_(*plan_.experiment.privacy.max_grad_norm),
      learning_rate_(*plan_.experiment.optimizer.learning_rate) {
  use_fixed_features(data, arrangement, monitor);
  first_chunk_size_ = sum_.chunk_size();
}

void Trainer::use_fixed_features(const Dataset& data, const Arrangement& arrangement,
                                 const Monitor& monitor) {
  const TrainingSpec& training = plan_.experiment.training;
  const auto count = static_cast<std::ptrdiff_t>(model_.fixed_layers());
  if (count == 0 || training.flip || training.crop_padding > 0) return;
  const LayerSummary& last = outer_layer(plan_.model, count - 1);
  const Json layers(plan_.layers.begin(), plan_.layers.begin() + count);
  FixedFeatures& features = *data.features;
  const std::string inputs = encoded_hash({{data.train.x}, {data.test.x}});
  const bool is_kept = features.layers == layers && features.inputs == inputs &&
                       features.train.device() == train_.x.device();
  const std::int64_t bytes = feature_bytes(data, last.output, plan_.certificate.has_value());
  const bool fits =
      device_.is_cpu()
          ? bytes <= arrangement.memory_limit
          : is_kept || 2 * bytes <= gpu::driver()->describe(device_.index()).free_bytes;
  if (!fits) return;

  const Sequence front = model_.split_off_fixed();
  if (!is_kept) {
    features = {};
    features =
        compute_features(front, last.output, train_, test_, lanes_, sum_.chunk_size(), monitor);
    features.layers = layers;
    features.inputs = inputs;
  }
  if (features.tokens.defined()) {
    model_.prepend(token_lookup(features.tokens));
  } else {
    train_.lengths = test_.lengths = Tensor();
  }
  train_.x = features.train;
  test_.x = features.test;
  // A record now takes far less room in a step, so a chunk can hold more of them.
  const std::int64_t remaining =
      plan_.model.values_per_example - last.values_so_far + element_count(last.output);
  sum_.set_chunk_size(fitting_chunk_size(plan_, arrangement, remaining));
}

bool Trainer::take_step() {
  UnreadStep taken{settings_of_next_step()};
  StepReport& report = taken.report;
  const double sigma = report.noise_multiplier;
  if (!may_take(sigma)) return false;

  // Sample. An empty batch is a step like any other.
  const Experiment& experiment = plan_.experiment;
  const Draw batch = draw(step_, sampler_.batch(step_));

  // Clip and sum.
  noise_.begin(step_);
  const auto draw_noise = [&] { return sigma > 0 && noise_.draw_ahead(); };
  taken.batch = summing_(batch, report.max_grad_norm, measures_turn_, draw_noise);
  if (measures_turn_) taken.cosine = sum_.cosine_to_unclipped();

  // Account, before anything noisy leaves the step.
  append(history_, {sigma, plan_.sample_rate, 1});

  // Noise, scale and update. With adaptive clipping, the sum and a count share the step's σ.
  double sum_sigma = sigma;
  if (experiment.privacy.enabled && experiment.privacy.clipping == "adaptive") {
    const double noise = count_noise(experiment, sigma);
    sum_sigma = gradient_noise_multiplier(sigma, noise);
    adapt_bound(taken, noise);
  }
  UpdateRule rule = optimizer_.rule(updates_++, report.learning_rate);
  rule.deviation = sigma > 0 ? static_cast<float>(sum_sigma * report.max_grad_norm) : 0;
  rule.scale = 1 / static_cast<float>(*experiment.training.batch_size);
  taken.signal = add_noise_and_update(sum_.sums(), noise_, rule);
  taken.noise = rule.deviation * std::sqrt(static_cast<double>(model_.values().size(0)));

  report.step = ++step_;
  report.steered = steered_.has_value();
  report.change = std::exchange(steered_, {}).value_or(Change());
  unread_.push_back(std::move(taken));
  return true;
}

std::vector<StepReport> Trainer::read_reports() {
  return read_back(std::exchange(unread_, {}), /*with_exact_values=*/!plan_.is_release());
}

std::optional<StepReport> Trainer::step() {
  if (!take_step()) return std::nullopt;
  return read_reports().back();
}

bool Trainer::may_take(double sigma) {
  return gate_.allows(history_, step_, sigma, [&] { return upcoming(sigma); });
}

double Trainer::next_noise_multiplier() { return settings_of_next_step().noise_multiplier; }

History Trainer::cleared_steps(std::int64_t most) {
  const double sigma = next_noise_multiplier();
  return may_take(sigma) ? gate_.cleared(history_, step_, most, upcoming(sigma)) : History();
}

History Trainer::upcoming(double sigma) const {
  return concatenated({{sigma, plan_.sample_rate, 1}},
                      plan_.upcoming(step_ + 1, noise_multiplier_));
}

void Trainer::keep_to(const std::optional<Certificate>& certificate) {
  plan_.certificate = certificate;
  gate_ = StepGate(plan_);
}

void Trainer::apply(const Change& change) {
  if (!std::isnan(change.noise_multiplier) && plan_.noise_multiplier > 0)
    noise_multiplier_ = change.noise_multiplier;
  if (!std::isnan(change.max_grad_norm)) max_grad_norm_ = change.max_grad_norm;
  if (!std::isnan(change.learning_rate)) learning_rate_ = change.learning_rate;
}

StepReport Trainer::settings_of_next_step() {
  const auto& changes = plan_.changes;
  for (; next_change_ < changes.size() && changes[next_change_].step <= step_ + 1; ++next_change_)
    apply(changes[next_change_]);
  // What a person has just turned overrides what is planned for the same step.
  if (steered_) apply(*steered_);
  const Experiment& experiment = plan_.experiment;
  const auto factor = [&](const Schedule& schedule) {
    return schedule_factor(schedule, step_, plan_.steps);
  };
  return {.noise_multiplier = std::min(
              noise_multiplier_ * factor(experiment.privacy.noise_schedule), max_noise_multiplier),
          .max_grad_norm = experiment.privacy.enabled
                               ? max_grad_norm_ * factor(experiment.privacy.clip_schedule)
                               : INFINITY,
          .learning_rate = learning_rate_ * factor(experiment.optimizer.schedule)};
}

void Trainer::adapt_bound(const UnreadStep& step, double noise) {
  StepReport report = step.report;
  const std::int64_t uncut = describe_batch({step.batch.all.cpu()}, report);
  float normal = 0;
  fill_noise({&key_, Purpose::clip_count, static_cast<std::uint32_t>(step_)},
             plan_.certificate.has_value(), 0, {&normal, 1});
  const double count = static_cast<double>(uncut) - static_cast<double>(report.drawn) / 2;
  max_grad_norm_ = adapted_bound(max_grad_norm_, count + noise * normal,
                                 static_cast<double>(*plan_.experiment.training.batch_size),
                                 plan_.experiment.privacy);
}

void Trainer::steer(const Steering& steering) {
  const PrivacySpec& privacy = plan_.experiment.privacy;
  Change change = steered_.value_or(Change());
  bool is_new = false;
  const auto take = [&](const char* key, const std::optional<double>& wanted, double current,
                        double& field) {
    if (!wanted ||
        checked(experiment_setting(key), *wanted) == (std::isnan(field) ? current : field))
      return;
    field = *wanted;
    is_new = true;
  };
  if (privacy.enabled)
    take("privacy.noise_multiplier", steering.noise_multiplier, noise_multiplier_,
         change.noise_multiplier);
  take("privacy.max_grad_norm", steering.max_grad_norm, max_grad_norm_, change.max_grad_norm);
  take("optimizer.learning_rate", steering.learning_rate, learning_rate_, change.learning_rate);
  if (is_new && plan_.certificate && !privacy.steerable)
    refuse(
        "the schedule of a run that is bound for export is fixed, unless it is a steerable Release "
        "run");
  if (!std::isnan(change.noise_multiplier) &&
      (change.noise_multiplier == 0 || plan_.noise_multiplier == 0))
    refuse("σ cannot go to 0, or from it, during a run");
  if (privacy.clipping == "adaptive" && !std::isnan(change.noise_multiplier)) {
    for (const Phase& phase : plan_.upcoming(step_, change.noise_multiplier))
      count_noise(plan_.experiment, phase.noise_multiplier);
  }
  if (is_new) steered_ = change;
  measures_turn_ = !plan_.is_release() && steering.measure_turn.value_or(measures_turn_);
}

std::vector<Outcome> Trainer::outcomes() {
  if (test_.size() == 0) return {};
  return outcomes_of(outputs(test_), test_, loss_, data_, test_groups_);
}

Evaluation Trainer::evaluate() {
  Evaluation result = test_.size() > 0 ? measure(outcomes(), data_) : Evaluation();
  result.step = step_;
  return result;
}

Released<Scores> Trainer::score(double sigma) {
  Queries queries(key_, Purpose::scores, sigma);
  return noisy_scores(outcomes(),
                      {std::ssize(data_.classes), std::ssize(data_.groups), data_.target_scale,
                       static_cast<double>(data_.test_records)},
                      queries);
}

Tensor Trainer::losses(Split split) {
  const Records& records = split == Split::train ? train_ : test_;
  return loss_(outputs(records), records.y).losses;
}

Tensor Trainer::outputs(const Records& records) {
  const Averaged averaged(model_, optimizer_);
  return predict(model_.layers(), records, lanes_, sum_.chunk_size());
}

NamedTensors Trainer::weights() {
  const Averaged averaged(model_, optimizer_);
  NamedTensors copies = model_.weights();
  for (auto& [name, tensor] : copies)
    tensor = tensor.to(at::kCPU, at::kFloat, false, /*copy=*/true);
  return copies;
}

TrainerState Trainer::state() const {
  return {history_, updates_, noise_multiplier_, max_grad_norm_, learning_rate_, chunk_size()};
}

NamedTensors Trainer::tensors() const {
  NamedTensors all = model_.weights();
  all.merge(optimizer_.state());
  // No model has this, so a checkpoint cannot pass for starting weights, unknown to the ledger.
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
  updates_ = state.updates;
  apply({0, state.noise_multiplier, state.max_grad_norm, state.learning_rate});
  next_change_ =
      std::ranges::upper_bound(plan_.changes, step_, {}, &Change::step) - plan_.changes.begin();
  if (keeps_chunk_size) sum_.set_chunk_size(state.chunk_size);
}

void Trainer::skip_to(const History& charged) {
  history_ = charged;
  step_ = total_steps(charged);
}

}  // namespace noisefloor
