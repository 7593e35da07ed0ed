#include "engine/models/presets.h"

#include <algorithm>
#include <cmath>

#include "engine/base/text.h"
#include "engine/models/architectures.h"

namespace noisefloor {
namespace {

Tuning dense_tuning(const DataSummary& data) {
  if (data.input.is_tokens) {
    return {.optimizer = "adam",
            .learning_rate = 0.05,
            .batch_size = batch_for(data, 0.08, 2048),
            .epochs = 30,
            .ema_decay = 0.9,
            .plain_learning_rate = 0.02};
  }
  return {.learning_rate = data.is_regression() ? 0.2 : 1.0,
          .momentum = 0.9,
          .max_grad_norm = 0.1,
          .batch_size = batch_for(data, 0.04, 2048),
          .ema_decay = 0.9,
          .plain_learning_rate = 0.02};
}

Tuning cnn_tuning(const DataSummary& data) {
  const bool is_large = data.train_records > 30'000;
  return {.learning_rate = is_large ? 4.0 : 3.0,
          .momentum = 0.9,
          .max_grad_norm = 0.1,
          .batch_size = batch_for(data, 0.04, 2048),
          .epochs = is_large ? 40.0 : 20.0,
          .ema_decay = 0.97};
}

Tuning scatter_tuning(const DataSummary& data) {
  // Tramèr and Boneh's rate, which grows with the batch.
  const std::int64_t batch_size = batch_for(data, 0.125, 8192);
  return {.learning_rate = static_cast<double>(batch_size) / 512,
          .momentum = 0.9,
          .max_grad_norm = 0.1,
          .batch_size = batch_size,
          .epochs = data.train_records > 30'000 ? 40.0 : 25.0,
          .ema_decay = 0.95,
          .plain_learning_rate = 0.002};
}

Tuning resnet_tuning(const DataSummary& data) {
  return {.learning_rate = 0.5,
          .max_grad_norm = 1,
          .batch_size = batch_for(data, 0.04, 4096),
          .epochs = 5,
          .ema_decay = 0.9};
}

Tuning wide_resnet_tuning(const DataSummary& data) {
  return {.learning_rate = 1,
          .max_grad_norm = 1,
          .batch_size = batch_for(data, 0.03, 4096),
          .epochs = 5,
          .ema_decay = 0.9};
}

Tuning sequence_tuning(const DataSummary& data) {
  return {.optimizer = "adam",
          .learning_rate = 0.01,
          .max_grad_norm = 1,
          .batch_size = batch_for(data, 0.04, 1024),
          .epochs = 10,
          .ema_decay = 0.9,
          .plain_learning_rate = 0.003};
}

Tuning transformer_tuning(const DataSummary& data) {
  Tuning tuning = sequence_tuning(data);
  tuning.epochs = 5;
  return tuning;
}

}  // namespace

std::int64_t batch_for(const DataSummary& data, double share, std::int64_t most) {
  const double wanted = std::max(static_cast<double>(data.train_records) * share, 64.0);
  const auto rounded = static_cast<std::int64_t>(std::exp2(std::round(std::log2(wanted))));
  return std::min({rounded, most, data.train_records});
}

const std::vector<Preset>& presets() {
  static const std::vector<Preset> all{
      {"linear", "One linear layer: logistic or linear regression.", linear_model, dense_tuning},
      {"mlp", "One hidden layer of 128 tanh units.", mlp_model, dense_tuning},
      {"cnn", "Two tanh convolutions and a small head, for images.", cnn_model, cnn_tuning},
      {"scatter-linear",
       "Fixed wavelet features and one linear layer; the most accurate on small images.",
       scatter_linear_model, scatter_tuning},
      {"resnet18", "ResNet-18 with GroupNorm in place of BatchNorm.", resnet18_model,
       resnet_tuning},
      {"wide-resnet", "A wide ResNet 16-4 with GroupNorm and weight standardisation.",
       wide_resnet_model, wide_resnet_tuning},
      {"lstm", "An LSTM over bytes, tokens or the rows of a sequence.", lstm_model,
       sequence_tuning},
      {"transformer", "Two attention blocks over bytes, tokens or the rows of a sequence.",
       transformer_model, transformer_tuning},
  };
  return all;
}

const Preset& find_preset(const std::string& name) {
  const auto found = std::ranges::find(presets(), name, &Preset::name);
  if (found == presets().end())
    refuse_key("model.preset", "there is no preset {}", in_quotes(name));
  return *found;
}

const Preset& preset_for(const DataSummary& data) {
  return find_preset(data.input.is_tokens                    ? "lstm"
                     : data.kind == DataSummary::Kind::image ? "cnn"
                                                             : "linear");
}

Tuning general_tuning(const DataSummary& data) {
  return {.batch_size = batch_for(data, 0.02, 1024)};
}

}  // namespace noisefloor
