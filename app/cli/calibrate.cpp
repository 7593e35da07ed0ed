#include <memory>

#include "app/cli/plan_flags.h"
#include "engine/base/text.h"
#include "engine/spec/settings.h"

namespace noisefloor::cli {
namespace {

using Unknown = PlanFlags::Unknown;

struct CalibrateFlags {
  PlanFlags plan;
  std::optional<double> epsilon;
  std::optional<double> advantage;
  std::optional<double> true_positive_rate;
  std::optional<std::string> spent;
};

Target target_of(const CalibrateFlags& flags) {
  Target target{.delta = flags.plan.delta, .false_positive_rate = flags.plan.false_positive_rate};
  if (!flags.plan.accountant.empty()) target.accountant = parse_accountant(flags.plan.accountant);
  if (flags.epsilon) {
    target.value = *flags.epsilon;
  } else if (flags.advantage) {
    target.value = *flags.advantage;
    target.measure = Target::Measure::advantage;
  } else if (flags.true_positive_rate) {
    target.value = *flags.true_positive_rate;
    target.measure = Target::Measure::true_positive_rate;
  } else {
    refuse("--target-epsilon, --target-advantage or --target-true-positive-rate is needed");
  }
  return target;
}

/// The one of σ, the length and the batch size that the flags leave out.
Unknown unknown_of(const PlanFlags& flags) {
  if (!flags.noise_multiplier) return Unknown::noise;
  if (!flags.steps && !flags.epochs) return Unknown::steps;
  if (!flags.sample_rate && !flags.batch_size) return Unknown::batch_size;
  refuse(
      "there is nothing to solve for; leave out --noise-multiplier, or --steps, or --batch-size");
}

/// Solves for the unknown, stores it in `plan`, and returns a line that reports it.
std::string solve(Plan& plan, Unknown unknown, const Target& target) {
  if (unknown == Unknown::noise) {
    plan.noise_multiplier = calibrate_noise(plan, target);
    return fmt::format("noise multiplier σ = {}",
                       format_number(round_up(plan.noise_multiplier, 5), 5));
  }
  if (unknown == Unknown::steps) {
    plan.steps = calibrate_steps(plan, target);
    return fmt::format("steps = {}", plan.steps);
  }
  plan.batch_size = calibrate_batch_size(plan, target);
  return fmt::format("batch size = {}", plan.batch_size);
}

Output calibrate_command(const CalibrateFlags& flags) {
  const Target target = target_of(flags);
  check_delta(target.delta);
  const Unknown unknown = unknown_of(flags.plan);
  Plan plan = flags.plan.plan(unknown);
  if (flags.spent) plan.spent = parse_history(*flags.spent);

  const Stopwatch stopwatch;
  const std::string answer = solve(plan, unknown, target);
  const History history = plan.history();
  const double spent = epsilon(history, target.delta, target.accountant);
  Output output{{{"noise_multiplier", plan.noise_multiplier},
                 {"sample_rate", plan.rate()},
                 {"steps", plan.step_count()},
                 {"batch_size", plan.records > 0 ? Json(plan.batch_size) : Json()},
                 {"epsilon", spent},
                 {"delta", target.delta},
                 {"accountant", accountant_name(target.accountant)},
                 {"is_upper_bound", target.accountant != Accountant::gdp},
                 {"history", format_history(history)},
                 {"compute_seconds", stopwatch.seconds()}},
                answer + "\n" + epsilon_line(spent, target.delta, target.accountant)};

  const double reached = flags.epsilon ? spent : cost(history, target);
  if (!flags.epsilon) {
    output.json[flags.advantage ? "advantage" : "true_positive_rate"] = reached;
    output.text += fmt::format("\n{} = {}", flags.advantage ? "advantage" : "true-positive rate",
                               format_number(round_up(reached, 4)));
  }
  if (unknown == Unknown::steps && plan.steps == 0) {
    warn(output, "Even one step would cost more than the target.");
  } else if (reached < 0.99 * target.value) {
    warn(output,
         fmt::format(
             "This spends only {} of {}: the next value passes the target, or is out of range.",
             format_number(reached), format_number(target.value)));
  }
  flags.plan.warn_of_pitfalls(output, target.accountant);
  return output;
}

}  // namespace

Command add_calibrate(CLI::App& program) {
  auto flags = std::make_shared<CalibrateFlags>();
  CLI::App* app = program.add_subcommand(
      "calibrate", "Solve for the noise, the steps or the batch size, whichever is left out");
  auto* epsilon = app->add_option("--target-epsilon", flags->epsilon,
                                  experiment_setting("privacy.target_epsilon").help);
  auto* advantage =
      app->add_option(
             "--target-advantage", flags->advantage,
             "The most that an attacker's true-positive rate may exceed its false-positive rate.")
          ->excludes(epsilon);
  app->add_option(
         "--target-true-positive-rate", flags->true_positive_rate,
         "The greatest share of members that an attacker may find at --false-positive-rate.")
      ->excludes(epsilon, advantage);
  flags->plan.add_to(*app);
  app->add_option("--spent", flags->spent,
                  "Steps already taken on the same records, as \"σ q steps;σ q steps\".");
  return {app, [flags] { return calibrate_command(*flags); }};
}

}  // namespace noisefloor::cli
