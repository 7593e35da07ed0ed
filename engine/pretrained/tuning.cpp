#include "engine/pretrained/tuning.h"

#include <algorithm>
#include <map>

namespace noisefloor::pretrained {

ModelSpec with_defaults(ModelSpec model, const DataSummary& data) {
  const bool is_text = data.input.is_tokens;
  if (!model.train) model.train = is_text ? "lora" : "head";
  if (model.train == "lora" && model.lora_targets.empty())
    model.lora_targets = is_text ? std::vector<std::string>{"query", "value"}
                                 : std::vector<std::string>{"layer3", "layer4"};
  if (!is_text && !model.image_size) {
    // A ResNet halves a picture five times, so a small one must be enlarged to leave it anything.
    const std::int64_t side = std::max(data.input.shape.at(1), data.input.shape.at(2));
    model.image_size = std::clamp<std::int64_t>((3 * side + 31) / 32 * 32, 64, 224);
  }
  return model;
}

Tuning tuning(const ModelSpec& model, const DataSummary& data) {
  struct Choice {
    double rate;
    double epochs;
    double ema_decay = 0;
    double max_grad_norm = 1;
  };
  // For text, and for pictures.
  static const std::map<std::string, std::array<Choice, 2>> choices{
      {"head", {{{0.03, 40, 0.9}, {0.01, 40, 0.9}}}},
      {"last_block", {{{0.005, 3}, {0.002, 6, 0.9}}}},
      {"bias", {{{0.01, 3}, {0.003, 3}}}},
      {"lora", {{{0.005, 3}, {0.003, 3}}}},
      {"all", {{{0.0025, 3, 0, 3}, {0.0003, 3}}}}};
  const Choice& choice = choices.at(*model.train).at(data.input.is_tokens ? 0 : 1);
  const bool is_head = model.train == "head";
  return {.optimizer = "adam",
          .learning_rate = choice.rate,
          .max_grad_norm = choice.max_grad_norm,
          .batch_size = batch_for(data, is_head ? 0.125 : 0.06, 4096),
          .epochs = choice.epochs,
          .ema_decay = choice.ema_decay,
          .plain_learning_rate = choice.rate / (is_head                ? 2
                                                : model.train == "all" ? 20
                                                                       : 5)};
}

}  // namespace noisefloor::pretrained
