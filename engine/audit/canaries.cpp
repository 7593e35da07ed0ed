#include "engine/audit/canaries.h"

#include "engine/accounting/risk.h"
#include "engine/audit/attack_setup.h"
#include "engine/base/text.h"
#include "engine/compute/gpu/driver.h"

namespace noisefloor::audit {
namespace {

/// A canary's gradient, in units of C. It is so large that the gradient of the record which the
/// canary copies is lost in rounding.
constexpr double canary_gradient_scale = 1e6;

/// The likelihood of a run without noise is taken at this σ.
constexpr double least_assumed_noise = 0.05;

/// The unit direction of a clipped canary's gradient. With per-layer clipping a canary has one
/// weight for each layer; otherwise it has one weight.
Tensor canary_direction(const RunPlan& plan) {
  const PrivacySpec& privacy = plan.experiment.privacy;
  const bool is_split = privacy.enabled && privacy.clipping == "per_layer";
  const Tensor bounds = is_split && !privacy.layer_bounds.empty()
                            ? at::tensor(privacy.layer_bounds, at::kDouble)
                            : at::ones({is_split ? std::ssize(plan.model.groups) : 1}, at::kDouble);
  return bounds / bounds.norm();
}

/// Adds a weight for each of `count` canaries. Record `first` + i has the gradient `size` on the
/// weight of the canary owners[i].
CanaryWeights canary_weights(std::int64_t count, const Tensor& owners, std::int64_t first,
                             double size, std::int64_t groups, at::Device device) {
  const Tensor weight_of = at::cat({at::zeros({first}, at::kLong), owners}).to(device);
  return {count, groups, [=](const Parameter& weights, Pass& pass) {
            const Tensor& records = pass.draw().records;
            const Tensor gradient = (records >= first).to(at::kFloat).mul_(size);
            pass.record_lookup(&weights, weight_of.index_select(0, records),
                               gradient.view({-1, 1}));
          }};
}

/// What a white-box attacker sees of the canaries' weights between two steps.
struct Snapshot {
  Snapshot(const Trainer& trainer, std::int64_t count) {
    const auto state = trainer.optimizer().state();
    const auto end_of = [&](const Tensor& all) { return all.slice(0, -count).to(at::kDouble); };
    values = end_of(trainer.model().values());
    if (state.contains("optimizer.velocity")) velocity = end_of(state.at("optimizer.velocity"));
    if (state.contains("optimizer.squares")) squares = end_of(state.at("optimizer.squares"));
  }

  Tensor values;
  Tensor velocity;
  Tensor squares;
};

/// Inverts UpdateRule::update, to recover the noisy sum divided by the expected batch size.
Tensor noisy_gradient(const UpdateRule& rule, const Snapshot& before, const Snapshot& after) {
  Tensor move = after.velocity.defined()
                    ? (after.velocity - before.velocity * rule.momentum) / rule.velocity_gain
                    : (before.values * rule.shrinkage - after.values) / rule.rate;
  if (after.squares.defined() && rule.method != UpdateRule::Method::adam)
    move = move * ((after.squares * rule.square_correction).sqrt() + rule.eps);
  return move - before.values * rule.weight_decay;
}

/// log(1 − q + q·N(y; 1, σ²)/N(y; 0, σ²)), for a noisy sum y in units of C.
Tensor log_likelihood_ratio(const Tensor& y, double sigma, double sample_rate) {
  const double variance = std::pow(std::max(sigma, least_assumed_noise), 2);
  const Tensor if_sampled = (y - 0.5) / variance + std::log(sample_rate);
  return if_sampled.logaddexp(at::full({}, std::log1p(-sample_rate), y.options()))
      .nan_to_num_(0, 0, 0);
}

}  // namespace

const Setting& canaries_setting() {
  static const Setting setting{"canaries",
                               Setting::Kind::integer,
                               "The number of canaries, of which about half are trained on.",
                               10'000,
                               5'000,
                               200'000};
  return setting;
}

std::string CanaryAudit::headline() const {
  const std::string claim = std::isinf(epsilon) ? "no privacy" : "ε ≤ " + format_epsilon(epsilon);
  if (refutes_claim()) return fmt::format("The audit refutes the run's claim of {}.", claim);
  return fmt::format("The audit shows ε ≥ {:.2f} with 95% confidence; the run claims {}.",
                     std::floor(100 * guesses.epsilon) / 100, claim);
}

std::string CanaryAudit::verdict() const {
  std::string text = fmt::format("The attacker was right for {} of {} canaries",
                                 format_count(curve.right), format_count(curve.guesses));
  if (std::isinf(epsilon)) return text + ".";
  if (!curve.can_refute() && epsilon >= greatest_bound) {
    return text +
           ". So large an ε allows every guess to be right, so the audit cannot test the claim; "
           "audit at a smaller ε.";
  }
  text += fmt::format(", and the claim allows up to {}.", format_count(curve.allowed));
  if (!refutes_claim() && fault != "none") return text + " The planted fault was not caught.";
  if (!refutes_claim())
    return text + " The claim stands, though an audit can only refute one and never prove it.";
  return fmt::format(
      "{} Its surest guesses show ε ≥ {:.2f}. {}", text, std::floor(100 * guesses.epsilon) / 100,
      fault == "none" ? "Do not rely on the claim." : "The planted fault was caught.");
}

CanaryAudit audit_with_canaries(const Experiment& experiment, const RunData& data,
                                const CanaryOptions& wanted, const RunOptions& options,
                                const Monitor& monitor) {
  check_has_label(experiment);
  const std::int64_t count = checked(canaries_setting(), wanted.canaries);
  const std::string fault = checked(fault_setting(), wanted.fault);
  monitor("Calibrating the noise", 0);
  RunPlan plan = plan_run(experiment, data.summary);
  plan.records = data.train.units();
  // The canaries have no weights in a head that trains alone.
  plan.experiment.model.head_share.reset();
  const double stated_rate = plan.sample_rate;
  const Fault factors = plant_fault(fault, plan);
  const PrivacySpec& privacy = plan.experiment.privacy;
  const double stated_bound = *privacy.max_grad_norm / factors.max_grad_norm;
  const ComputeConfig compute = choose_compute(plan, options);
  const ComputeScope scope = selftest::use_tested_device(compute, monitor);

  // The canaries are sampled at the same rate as the records, and the expected batch size that
  // divides the sum does not change.
  const Tensor is_in = uniform_draws(plan.experiment, count) < 0.5;
  const Tensor owners = is_in.nonzero().flatten().repeat({factors.records_per_canary});
  const Tensor copies = at::arange(owners.size(0)).remainder(plan.records);
  const RunData with_canaries = with_records(data, at::cat({at::arange(plan.records), copies}));
  const at::Device device = device_named(compute.device);
  const Tensor direction = canary_direction(plan).to(device);
  const CanaryWeights canaries = canary_weights(count, owners, plan.records,
                                                canary_gradient_scale * std::max(stated_bound, 1.0),
                                                direction.size(0), device);

  Trainer trainer(plan, with_canaries, compute, monitor, canaries);

  History claimed;
  const Tensor scores = at::zeros({count}, direction.options());
  Snapshot before(trainer, count * canaries.groups);
  while (const auto report = trainer.step()) {
    Snapshot after(trainer, count * canaries.groups);
    const UpdateRule rule = trainer.optimizer().rule(report->step - 1, report->learning_rate);
    const Tensor gradient =
        direction.matmul(noisy_gradient(rule, before, after).view({canaries.groups, count}));
    const double sigma = report->noise_multiplier / factors.noise_multiplier;
    const double bound =
        privacy.enabled ? report->max_grad_norm / factors.max_grad_norm : stated_bound;
    const double gradient_sigma =
        privacy.clipping == "adaptive"
            ? gradient_noise_multiplier(sigma, count_noise(plan.experiment, sigma))
            : sigma;
    const auto batch_size = static_cast<double>(*plan.experiment.training.batch_size);
    scores.add_(log_likelihood_ratio(gradient * (batch_size / bound), gradient_sigma, stated_rate));
    append(claimed, {sigma, stated_rate, 1});
    before = std::move(after);
    monitor("Training with canaries",
            static_cast<double>(report->step) / static_cast<double>(plan.steps));
  }

  const PrivacyProfile profile = profile_of(claimed);
  CanaryAudit result{.epsilon = plan.epsilon(claimed),
                     .delta = plan.delta(),
                     .noise_multiplier = plan.noise_multiplier / factors.noise_multiplier,
                     .steps = total_steps(claimed),
                     .scores = {as_numbers(scores.cpu().masked_select(is_in)),
                                as_numbers(scores.cpu().masked_select(~is_in))},
                     .bound = bounding_roc(profile),
                     .fault = fault};
  result.guesses = best_guesses(result.scores.members, result.scores.others, result.delta);
  std::vector<Canary> in_order;
  for (const bool* coin = is_in.const_data_ptr<bool>(); const double score : as_numbers(scores))
    in_order.push_back({score, *coin++});
  result.curve = test_curve(in_order, profile.delta.empty() ? 1 : attack_advantage(profile));
  result.greatest_bound = greatest_bound(count, result.delta);
  return result;
}

}  // namespace noisefloor::audit
