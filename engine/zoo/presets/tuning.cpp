#include "engine/zoo/presets/tuning.h"

#include <map>

#include "engine/accounting/gdp.h"
#include "engine/base/text.h"

namespace noisefloor {
namespace {

double units_of(const DataSummary& data) {
  return static_cast<double>(std::max<std::int64_t>(data.train_records, 1));
}

/// A power of two near `share` of the records. Large batches reduce the effect of the noise, but
/// the size is limited to `most` and to the number of records.
std::int64_t batch_for(const DataSummary& data, double share, std::int64_t most) {
  const double wanted = std::max(units_of(data) * share, 64.0);
  const auto rounded = static_cast<std::int64_t>(std::exp2(std::round(std::log2(wanted))));
  return std::min({rounded, most, data.train_records});
}

/// `usual` epochs, or fewer if the run would then use more than `examples`.
double epochs_for(const DataSummary& data, double usual, double examples) {
  return std::clamp(std::round(examples / units_of(data)), std::min(usual, 5.0), usual);
}

/// SGD with a C so small that every record which is not yet well predicted has the same say,
/// whatever the inputs' scale. `noise` is how much noise the weights may gather; see RateRule.
Hyperparameters clipped_sgd(const DataSummary& data, double noise, double most_rate,
                            double epochs) {
  constexpr double max_grad_norm = 0.1;
  return {.rate = {noise / max_grad_norm, 1, 1, most_rate},
          .momentum = 0.9,
          .max_grad_norm = max_grad_norm,
          .batch_size = batch_for(data, 0.1, 4096),
          .epochs = epochs_for(data, epochs, 6e6),
          .ema_decay = 0.99,
          .plain_learning_rate = 0.02};
}

/// For a model that bears more noise when there is more to learn from: multiplies its rate by
/// (units · μ / 10,000)^power.
Hyperparameters growing(Hyperparameters tuning, double power) {
  tuning.rate.scale /= std::pow(1e4, power);
  tuning.rate.signal_power += power;
  return tuning;
}

/// Adam's rule, from the rate that is best for 10,000 units at μ = 1 (ε ≈ 4.4) over 400 steps.
RateRule adam_rate(double usual, double signal_power) {
  return {usual * 20 / std::pow(1e4, signal_power), signal_power, 0.5, 4 * usual};
}

/// C, and how much noise the weights may gather. See RateRule.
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

/// For a linear model or a small network on a table's standardised columns.
Hyperparameters standardised_table_tuning(const DataSummary& data) {
  // Each column adds about 1 to the square of a row's length.
  double columns = 0;
  for (const Json& column : data.encoding.contains("columns") ? data.encoding["columns"] : Json())
    columns += column["kind"] == "ignore" || column["kind"] == "identifier" ? 0 : 1;
  const double stretch = std::sqrt(std::max(columns, 4.0)) / ramps_length;
  Hyperparameters tuning = additive_tuning(data);
  tuning.max_grad_norm = round_up(tuning.max_grad_norm * stretch, 2);
  tuning.rate.scale /= stretch * stretch;
  tuning.rate.most /= stretch * stretch;
  tuning.plain_learning_rate = 0.02;
  return tuning;
}

Hyperparameters dense_tuning(const DataSummary& data, double noise) {
  if (data.input.is_tokens) {
    return {.optimizer = "adam",
            .rate = adam_rate(2.3 * noise, 0.1),
            .batch_size = batch_for(data, 0.08, 2048),
            .epochs = 30,
            .ema_decay = 0.99,
            .plain_learning_rate = 0.02};
  }
  Hyperparameters for_table = standardised_table_tuning(data);
  const bool is_table = data.kind == DataSummary::Kind::table;
  if (is_table && data.classes.size() <= 2) return for_table;
  Hyperparameters tuning = data.is_regression() ? clipped_sgd(data, 0.004, 4, 30)
                                                : clipped_sgd(data, noise, 1000 * noise, 30);
  if (is_table)
    std::tie(tuning.batch_size, tuning.epochs) = std::pair(for_table.batch_size, for_table.epochs);
  return tuning;
}

}  // namespace

double RateRule::at(double units, double mu, double steps) const {
  const double rate =
      scale * std::pow(units * mu, signal_power) / std::pow(std::max(steps, 1.0), steps_power);
  return round_up(std::min(rate, most), 2);
}

Hyperparameters additive_tuning(const DataSummary& data) {
  const auto [max_grad_norm, noise] = clip_and_noise(data);
  // With a momentum of 0.9, the greatest rates are well below where training diverges.
  Hyperparameters tuning{.rate = {noise / max_grad_norm, 1, 1, data.is_regression() ? 0.06 : 0.3},
                         .momentum = 0.9,
                         .max_grad_norm = max_grad_norm,
                         .batch_size = batch_for(data, 0.04, 2048),
                         .epochs = epochs_for(data, 20, 2e6),
                         .ema_decay = 0.98};
  // Without noise, stopping early is all that keeps the curves smooth.
  const double steps = tuning.epochs * units_of(data) / std::max<double>(tuning.batch_size, 1);
  tuning.plain_learning_rate = tuning.rate.at(units_of(data), gaussian_mu(10, 1e-5), steps);
  return tuning;
}

Hyperparameters linear_tuning(const DataSummary& data) { return dense_tuning(data, 0.035); }
Hyperparameters mlp_tuning(const DataSummary& data) { return dense_tuning(data, 0.018); }

Hyperparameters cnn_tuning(const DataSummary& data) {
  return growing(clipped_sgd(data, 0.0112, 12, data.train_records > 30'000 ? 40 : 30), 0.12);
}

Hyperparameters tanh_cnn_tuning(const DataSummary& data) {
  return clipped_sgd(data, 0.017, 12, data.train_records > 30'000 ? 40 : 30);
}

Hyperparameters scatter_tuning(const DataSummary& data) {
  Hyperparameters tuning = growing(clipped_sgd(data, 0.011, 20, 60), 0.1);
  tuning.plain_learning_rate = 0.002;
  return tuning;
}

Hyperparameters scatter_whitened_tuning(const DataSummary& data) {
  Hyperparameters tuning = clipped_sgd(data, 0.005, 12, 60);
  tuning.plain_learning_rate = 0.002;
  return tuning;
}

Hyperparameters resnet_tuning(const DataSummary& data) { return clipped_sgd(data, 0.0018, 2, 10); }

Hyperparameters wide_resnet_tuning(const DataSummary& data) {
  return clipped_sgd(data, 0.01, 4, 10);
}

Hyperparameters lstm_tuning(const DataSummary& data) {
  return {.optimizer = "adam",
          .rate = adam_rate(0.023, 0.1),
          .max_grad_norm = 3,
          .batch_size = batch_for(data, 0.07, 2048),
          .epochs = epochs_for(data, 20, 1e6),
          .ema_decay = 0.99,
          .plain_learning_rate = 0.003};
}

Hyperparameters transformer_tuning(const DataSummary& data) {
  Hyperparameters tuning = lstm_tuning(data);
  tuning.rate = adam_rate(0.011, 0.05);
  tuning.epochs = epochs_for(data, 10, 5e5);
  return tuning;
}

Hyperparameters synthesis_tuning(const DataSummary& data) {
  // A gradient's length grows with the number of columns, since each has all before it as inputs.
  const auto columns = static_cast<double>(data.input.shape.at(0));
  return {.optimizer = "adam",
          .rate = adam_rate(0.035, 0.5),
          .max_grad_norm = std::ceil(0.3 * columns),
          .batch_size = batch_for(data, 1.0 / 16, 8192),
          .epochs = epochs_for(data, 30, 3e6),
          .ema_decay = 0.99};
}

Hyperparameters own_model_tuning(const DataSummary& data) {
  return {.batch_size = batch_for(data, 0.02, 1024)};
}

Hyperparameters pretrained_tuning(const std::string& train, const DataSummary& data) {
  if (data.input.is_tokens) {
    struct Choice {
      double rate;
      double plain_divisor = 5;
      double max_grad_norm = 1;
    };
    static const std::map<std::string, Choice> choices{{"head", {0.03, 2}},
                                                       {"last_block", {0.005}},
                                                       {"bias", {0.01}},
                                                       {"lora", {0.005}},
                                                       {"all", {0.0025, 20, 3}}};
    const Choice& choice = choices.at(train);
    const bool is_head = train == "head";
    return {.optimizer = "adam",
            .rate = {choice.rate},
            .max_grad_norm = choice.max_grad_norm,
            .batch_size = batch_for(data, is_head ? 0.125 : 0.06, 4096),
            .epochs = is_head ? 40.0 : 3.0,
            .ema_decay = is_head ? 0.9 : 0,
            .plain_learning_rate = choice.rate / choice.plain_divisor,
            .head_rate = {choices.at("head").rate}};
  }
  const RateRule head_rate = adam_rate(0.0115, 0.05);
  if (train == "head") {
    return {.optimizer = "adam",
            .rate = head_rate,
            .batch_size = batch_for(data, 0.1, 4096),
            .epochs = 40,
            .ema_decay = 0.99,
            .plain_learning_rate = 0.005};
  }
  static const std::map<std::string, double> rates{
      {"last_block", 0.001}, {"bias", 0.001}, {"lora", 0.0045}, {"all", 0.00022}};
  return {.optimizer = "adam",
          .rate = adam_rate(rates.at(train), 0.25),
          .batch_size = batch_for(data, 0.05, 4096),
          .epochs = 35,
          .ema_decay = 0.99,
          .plain_learning_rate = rates.at(train) / 2,
          .head_share = 0.85,
          .head_rate = head_rate};
}

}  // namespace noisefloor
