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
  struct Rates {
    double text;
    double pictures;
  };
  static const std::map<std::string, Rates> rates{{"head", {0.03, 0.01}},
                                                  {"last_block", {0.004, 0.001}},
                                                  {"bias", {0.01, 0.003}},
                                                  {"lora", {0.005, 0.003}},
                                                  {"all", {0.001, 0.0003}}};
  const Rates& both = rates.at(*model.train);
  const double rate = data.input.is_tokens ? both.text : both.pictures;
  const bool is_head = model.train == "head";
  return {.optimizer = "adam",
          .learning_rate = rate,
          .max_grad_norm = 1,
          .batch_size = batch_for(data, is_head ? 0.125 : 0.06, 4096),
          .epochs = is_head ? 40.0 : 3.0,
          .ema_decay = is_head ? 0.9 : 0,
          .plain_learning_rate = rate / (is_head ? 2 : 5)};
}

}  // namespace noisefloor::pretrained
