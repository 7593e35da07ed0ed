#include "engine/zoo/presets/table_tuning.h"

#include "engine/accounting/gdp.h"
#include "engine/base/text.h"

namespace noisefloor {
namespace {

/// The most that one step may have with a momentum of 0.9, well below where it diverges.
constexpr double greatest_class_rate = 0.3;
constexpr double greatest_regression_rate = 0.06;

/// C, and how much noise the weights may gather. See additive_tuning.
struct ClipAndNoise {
  double max_grad_norm;
  double noise;
};

ClipAndNoise clip_and_noise(const DataSummary& data) {
  if (data.is_regression()) return {3, 0.015};
  // With many classes, most of what is learnt comes from records whose gradients are short.
  if (data.classes.size() > 2) return {1, 0.045};
  // A record that is predicted wrongly has a gradient of about 1.5 times its features' length. Most
  // records of a rare class are, so a smaller C would cut exactly those, and understate every risk.
  // A rare class also says less, and so bears less noise.
  const double rare = data.class_shares.empty() ? 0.25 : std::ranges::min(data.class_shares);
  return {std::max(std::round(15 * ramps_length * (1 - rare)) / 10, 3.0),
          0.018 * std::clamp(4 * rare, 0.4, 1.0)};
}

}  // namespace

Hyperparameters additive_tuning(const DataSummary& data, double epsilon) {
  const auto units = static_cast<double>(std::max<std::int64_t>(data.train_records, 1));
  Hyperparameters tuning{.momentum = 0.9,
                         .batch_size = batch_for(data, 0.04, 2048),
                         .epochs = std::clamp(std::round(2e6 / units), 5.0, 20.0),
                         .ema_decay = 0.98};

  const auto [max_grad_norm, noise] = clip_and_noise(data);
  tuning.max_grad_norm = max_grad_norm;

  // The noise in the weights grows as rate · C · steps / (units · μ), where μ is the budget in
  // Gaussian DP. The rate holds that constant.
  const double steps = tuning.epochs * units / std::max<double>(tuning.batch_size, 1);
  const auto rate_at = [&](double budget) {
    const double rate = noise * units * gaussian_mu(budget, 1e-5) / (tuning.max_grad_norm * steps);
    const double most = data.is_regression() ? greatest_regression_rate : greatest_class_rate;
    return round_up(std::min(rate, most), 2);
  };
  tuning.learning_rate = rate_at(std::min(epsilon, 100.0));
  // Without noise, stopping early is all that keeps the curves smooth.
  tuning.plain_learning_rate = rate_at(10);
  return tuning;
}

Hyperparameters standardised_table_tuning(const DataSummary& data, double epsilon) {
  // Each column adds about 1 to the square of a row's length.
  double columns = 0;
  for (const Json& column : data.encoding.contains("columns") ? data.encoding["columns"] : Json())
    columns += column["kind"] == "ignore" || column["kind"] == "identifier" ? 0 : 1;
  const double stretch = std::sqrt(std::max(columns, 4.0)) / ramps_length;
  Hyperparameters tuning = additive_tuning(data, epsilon);
  tuning.max_grad_norm = round_up(tuning.max_grad_norm * stretch, 2);
  tuning.learning_rate = round_up(tuning.learning_rate / (stretch * stretch), 2);
  tuning.plain_learning_rate = 0.02;
  return tuning;
}

}  // namespace noisefloor
