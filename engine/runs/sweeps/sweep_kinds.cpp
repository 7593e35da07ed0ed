#include "engine/runs/sweeps/sweep_kinds.h"

#include "engine/accounting/gdp.h"
#include "engine/base/text.h"
#include "engine/training/planning.h"
#include "engine/zoo/defaults.h"

namespace noisefloor {
namespace {

Sweep begin_sweep(const char* kind, Experiment experiment, const DataSummary& data,
                  bool fills_defaults = true) {
  if (data.synthesizes())
    refuse_key("data.task",
               "a sweep compares runs on held-out records, and synthesis holds none out");
  if (data.test_records == 0)
    refuse_key(
        "data.public",
        R"(a sweep compares runs on held-out records, and this data has none; set data.public (Public, under Review… in the window) to "nothing")");
  PrivacySpec& privacy = experiment.privacy;
  if (!privacy.enabled) experiment.optimizer.learning_rate.reset();
  if (privacy.noise_multiplier == 0) privacy.noise_multiplier.reset();
  privacy.enabled = true;
  privacy.mode = "explore";
  privacy.steerable = false;
  experiment.training.changes = nullptr;
  if (!data.pretrained.is_null()) experiment.model.pretrained = data.pretrained.at("source");
  Sweep sweep{.experiment =
                  fills_defaults ? with_size_independent_defaults(experiment, data) : experiment};
  sweep.fingerprint = data.identity.fingerprint;
  const std::string model = model_name(with_defaults(experiment, data));
  sweep.title = fmt::format("{}: {} on {}", kind, model.empty() ? "own layers" : model, data.name);
  return sweep;
}

Sweep checked_sweep(Sweep sweep, const DataSummary& data) {
  if (sweep.repeats < 1 || sweep.repeats > max_sweep_trials || sweep.trials() > max_sweep_trials)
    refuse("a sweep has 1 to {} trials", format_count(max_sweep_trials));
  for (const Json& point : sweep.points) {
    const Experiment experiment = with_point(sweep.experiment, point);
    check_experiment(experiment);
    if (experiment.training.batch_size > data.train_records) {
      refuse_key("training.batch_size", "a batch of {} is more than the {} training records",
                 format_count(*experiment.training.batch_size), format_count(data.train_records));
    }
  }
  forecast(sweep.trial_experiment(0), data);
  return sweep;
}

double planned_epsilon(const RunPlan& plan) {
  if (const auto& target = plan.experiment.privacy.target_epsilon) return *target;
  return rounded_setting(plan.epsilon(plan.upcoming(0, plan.noise_multiplier)));
}

/// The experiment with its defaults, and with a value for each of ε and σ, and of epochs and steps.
Experiment with_every_value(const RunPlan& plan) {
  Experiment complete = plan.experiment;
  complete.privacy.target_epsilon = planned_epsilon(plan);
  complete.privacy.noise_multiplier = plan.noise_multiplier;
  // Epochs and steps together give the number of records, so the one that follows is kept coarse.
  const auto coarse = [](double value) {
    return std::exp2(std::round(std::log2(std::max(value, 1.0))));
  };
  const auto steps = static_cast<double>(plan.steps);
  TrainingSpec& training = complete.training;
  if (!training.epochs) training.epochs = coarse(steps * plan.sample_rate);
  if (!training.steps) training.steps = std::llround(coarse(steps));
  return complete;
}

/// Adds `point` at several learning rates, from `least` to `most`, about a factor of `step` apart.
void add_rates(Sweep& sweep, Json point, double least, double most, double step) {
  constexpr double most_gaps = 5;
  const double gaps =
      std::clamp(std::round(std::log(most / least) / std::log(step)), 1.0, most_gaps);
  for (int i = 0; i <= static_cast<int>(gaps); ++i) {
    point[rate_key] = std::min(rounded_setting(least * std::pow(most / least, i / gaps)),
                               experiment_setting(rate_key).most);
    sweep.points.push_back(point);
  }
}

}  // namespace

Sweep grid_sweep(const Experiment& experiment, const DataSummary& data,
                 const std::vector<SweepAxis>& axes, std::int64_t repeats, bool is_adaptive) {
  if (axes.empty()) refuse("a sweep needs at least one setting to vary");
  // The defaults of one model or optimizer do not suit another.
  const bool varies_defaults = std::ranges::any_of(axes, [](const SweepAxis& axis) {
    return axis.key == "model.preset" || axis.key == "model.train" || axis.key == "optimizer.name";
  });
  Sweep sweep = begin_sweep(is_adaptive ? "Search" : "Grid", experiment, data, !varies_defaults);
  sweep.points = {Json::object()};
  sweep.repeats = repeats;
  sweep.is_adaptive = is_adaptive;
  for (auto [key, values] : axes) {
    if (sweep.points[0].contains(key)) refuse_key(key, "a sweep can vary {} only once", key);
    if (values.empty()) {
      const PreparedPlan expected = forecast(sweep.experiment, data);
      values = axis_around(key, with_every_value(expected.plan), expected.data).values;
    }
    if (values.empty()) refuse_key(key, "{} has no value to start from; give some", key);
    for (Json& value : values) value = checked(experiment_setting(key), value);
    if (values[0].is_number())
      std::ranges::sort(values, {}, [](const Json& one) { return one.get<double>(); });
    if (std::ssize(values) * std::ssize(sweep.points) > max_sweep_trials)
      refuse("a sweep has 1 to {} trials", format_count(max_sweep_trials));
    for (Json& point : std::exchange(sweep.points, {})) {
      for (const Json& value : values) {
        point[key] = value;
        if (std::ranges::count(sweep.points, point) == 0) sweep.points.push_back(point);
      }
    }
  }
  if (const Json& first = sweep.points[0]; first.contains("model.preset"))
    sweep.title = fmt::format("{}: presets on {}", is_adaptive ? "Search" : "Grid", data.name);
  return checked_sweep(std::move(sweep), data);
}

Sweep trade_off_sweep(const Experiment& experiment, const DataSummary& data,
                      std::optional<std::int64_t> repeats) {
  Sweep sweep = begin_sweep("Trade-off", experiment, data);
  sweep.picks_rates = true;
  sweep.repeats = repeats.value_or(3);
  sweep.repeats_only_short_runs = !repeats;
  const PreparedPlan expected = forecast(sweep.experiment, data);
  const auto rate_of = [&](const Json& point) {
    const Experiment chosen = with_defaults(with_point(sweep.experiment, point), expected.data);
    return std::max(*chosen.optimizer.learning_rate, 1e-9);
  };
  // A preset's default rate follows ε by itself. Any other rate was chosen for one ε, and the best
  // rate grows with the budget, so each budget tries three around a guess.
  const bool follows_epsilon = !sweep.experiment.optimizer.learning_rate;
  const double own = rate_of(Json::object());
  const double own_mu = gaussian_mu(std::clamp(planned_epsilon(expected.plan), 0.1, 20.0), 1e-5);
  const bool is_sgd = expected.plan.experiment.optimizer.name == "sgd";
  const auto guess_at = [&](double epsilon) {
    if (follows_epsilon) return rate_of({{epsilon_key, epsilon}});
    return own * std::pow(gaussian_mu(epsilon, 1e-5) / own_mu, is_sgd ? 0.75 : 0.4);
  };
  // The extremes come first, so that the curve takes its shape early.
  for (const double epsilon : {8.0, 0.25, 2.0, 0.5, 4.0, 1.0}) {
    const Json point{{epsilon_key, epsilon}};
    if (follows_epsilon) {
      sweep.points.push_back(point);
    } else {
      add_rates(sweep, point, guess_at(epsilon) / 3, guess_at(epsilon) * 3, 3);
    }
  }
  // The plain rates reach up to one that takes steps as long as the clipped ones.
  const double least_noise = guess_at(8);
  const double plain = rate_of({{"baseline", "plain"}});
  const double alike =
      least_noise * (is_sgd ? std::min(*expected.plan.experiment.privacy.max_grad_norm, 1.0) : 1);
  const double top = follows_epsilon ? 9 * plain : std::max(9 * plain, 3 * alike);
  add_rates(sweep, {{"baseline", "plain"}}, std::min(plain / 3, follows_epsilon ? plain : alike),
            top, 3);
  add_rates(sweep, {{"baseline", "clipping"}}, least_noise, least_noise * 9, 3);
  return checked_sweep(std::move(sweep), data);
}

Sweep suggestion_sweep(const Experiment& experiment, const DataSummary& data) {
  Sweep sweep = begin_sweep("Suggestion", experiment, data);
  sweep.is_adaptive = true;
  PrivacySpec& privacy = sweep.experiment.privacy;
  // σ depends on the batch size, so the search holds ε fixed and calibrates σ for each point.
  const RunPlan plan = forecast(sweep.experiment, data).plan;
  privacy.target_epsilon = planned_epsilon(plan);
  privacy.noise_multiplier.reset();
  const OptimizerSpec& optimizer = plan.experiment.optimizer;
  // The learning rates are chosen for this model and this optimizer, so both are fixed.
  // The head's default rate follows the noisy count, so it must not pass for one that was typed.
  const ModelSpec given = std::exchange(sweep.experiment.model, plan.experiment.model);
  sweep.experiment.model.head_rate = given.head_rate;
  sweep.experiment.optimizer.name = optimizer.name;

  for (const double batch : {1.0, 0.5, 2.0}) {
    for (const double bound : {1.0, 0.1, 10.0}) {
      for (const double rate_factor : {1.0, 0.5, 2.0}) {
        // Under SGD a clipped step's length is proportional to rate × C, and a larger batch means
        // fewer steps, which must be longer.
        const double rate =
            *optimizer.learning_rate * rate_factor * (optimizer.name == "sgd" ? batch / bound : 1);
        const auto size = std::clamp<std::int64_t>(
            std::llround(batch * static_cast<double>(*plan.experiment.training.batch_size)), 1,
            std::bit_floor(static_cast<std::uint64_t>(data.train_records)));
        Json point{{bound_key, rounded_setting(*plan.experiment.privacy.max_grad_norm * bound)},
                   {rate_key, rounded_setting(rate)},
                   {"training.batch_size", size}};
        if (std::ranges::count(sweep.points, point) == 0) sweep.points.push_back(std::move(point));
      }
    }
  }
  return checked_sweep(std::move(sweep), data);
}

}  // namespace noisefloor
