#include "app/cli/plan_flags.h"

#include "engine/base/text.h"
#include "engine/spec/settings.h"

namespace noisefloor::cli {

std::vector<CLI::Option*> PlanFlags::add_to(CLI::App& app) {
  const auto help = [](const char* key) { return experiment_setting(key).help; };
  auto* noise =
      app.add_option("-n,--noise-multiplier", noise_multiplier, help("privacy.noise_multiplier"));
  auto* rate =
      app.add_option("-r,--sample-rate", sample_rate, "The chance that a record joins a batch.");
  app.add_option("--dataset-size", dataset_size, "The number of records.");
  auto* batch =
      app.add_option("--batch-size", batch_size, help("training.batch_size"))->excludes(rate);
  auto* count = app.add_option("--steps", steps, help("training.steps"));
  auto* passes = app.add_option("-e,--epochs", epochs, help("training.epochs"))->excludes(count);
  auto* schedule =
      app.add_option("--noise-schedule", noise_schedule.type, help("privacy.noise_schedule.type"))
          ->check(CLI::IsMember(schedule_types()));
  app.add_option("--final-ratio", noise_schedule.final_ratio,
                 help("privacy.noise_schedule.final_ratio"))
      ->needs(schedule)
      ->capture_default_str();
  app.add_option("--stages", noise_schedule.stages, help("privacy.noise_schedule.stages"))
      ->needs(schedule)
      ->capture_default_str();
  app.add_option("-d,--delta", delta, help("privacy.delta"))->capture_default_str();
  app.add_option("--accountant", accountant,
                 "prv (the default) and rdp give upper bounds; gdp is an estimate.")
      ->transform(CLI::IsMember({"prv", "rdp", "gdp"}, CLI::ignore_case));
  app.add_option("--false-positive-rate", false_positive_rate,
                 "The share of non-members that an attacker accuses.")
      ->capture_default_str();
  return {noise, rate, batch, count, passes, schedule};
}

Plan PlanFlags::plan(Unknown unknown) const {
  if (unknown != Unknown::noise && !noise_multiplier) refuse("--noise-multiplier is needed");
  if (unknown != Unknown::steps && !steps && !epochs) refuse("--steps or --epochs is needed");
  if (dataset_size && *dataset_size < 1)
    refuse("--dataset-size must be at least 1, but is {}", *dataset_size);
  if (unknown == Unknown::batch_size ? !dataset_size
                                     : !sample_rate && !(dataset_size && batch_size)) {
    refuse("--sample-rate is needed, or --dataset-size with --batch-size");
  }
  if (sample_rate && !(*sample_rate > 0 && *sample_rate <= 1)) {
    refuse("--sample-rate must be above 0 and at most 1, but is {}", *sample_rate);
  }
  return {.noise_multiplier = noise_multiplier.value_or(1),
          .sample_rate = sample_rate.value_or(0),
          .records = sample_rate ? 0 : *dataset_size,
          .batch_size = batch_size.value_or(1),
          .steps = steps.value_or(0),
          .epochs = epochs,
          .noise_schedule = noise_schedule};
}

void PlanFlags::warn_of_pitfalls(Output& output, Accountant used) const {
  if (dataset_size) warn(output, delta_warning(delta, *dataset_size));
  if (used == Accountant::gdp) {
    warn(output,
         "GDP's ε is a central-limit estimate that can be far too low; it is not a guarantee.");
  }
}

std::string epsilon_line(double epsilon, double delta, Accountant accountant) {
  if (std::isinf(epsilon)) return "ε = ∞: no privacy";
  constexpr std::array kinds{"PRV, an upper bound", "RDP, an upper bound",
                             "GDP, an estimate and not a bound"};
  return fmt::format("ε = {} at δ = {} ({})", format_epsilon(epsilon), format_number(delta),
                     kinds.at(static_cast<std::size_t>(accountant)));
}

}  // namespace noisefloor::cli
