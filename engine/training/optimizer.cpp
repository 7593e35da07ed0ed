#include "engine/training/optimizer.h"

#include <algorithm>

namespace noisefloor {

Optimizer::Optimizer(OptimizerSpec spec, double ema_decay, Tensor values)
    : spec_(std::move(spec)), ema_decay_(ema_decay), values_(std::move(values)) {
  if (spec_.name->starts_with("adam") || *spec_.momentum > 0) velocity_ = at::zeros_like(values_);
  if (spec_.name != "sgd") squares_ = at::zeros_like(values_);
  if (ema_decay_ > 0) average_ = values_.clone();
}

std::map<std::string, Tensor> Optimizer::state() const {
  std::map<std::string, Tensor> tensors{{"optimizer.velocity", velocity_},
                                        {"optimizer.squares", squares_},
                                        {"optimizer.average", average_}};
  std::erase_if(tensors, [](const auto& entry) { return !entry.second.defined(); });
  return tensors;
}

UpdateRule Optimizer::rule(std::int64_t step, double learning_rate, std::int64_t first) const {
  using enum UpdateRule::Method;
  const auto count = static_cast<double>(step + 1);
  const bool is_adam = spec_.name->starts_with("adam");
  const bool decouples = spec_.name == "adamw";
  const double momentum = is_adam ? spec_.betas[0] : *spec_.momentum;
  const double square_decay = is_adam ? spec_.betas[1] : spec_.alpha;
  const auto correction = [&](double decay) {
    return is_adam ? 1 / (1 - std::pow(decay, count)) : 1;
  };
  const auto single = [](double value) { return static_cast<float>(value); };
  const auto address = [&](const Tensor& t) {
    return t.defined() ? t.data_ptr<float>() + first : nullptr;
  };
  return {.method = is_adam               ? adam
                    : spec_.name == "sgd" ? (momentum > 0 ? sgd_momentum : sgd)
                                          : (momentum > 0 ? rmsprop_momentum : rmsprop),
          .rate = single(learning_rate * correction(momentum)),
          .weight_decay = single(decouples ? 0 : *spec_.weight_decay),
          .shrinkage = single(decouples ? 1 - learning_rate * *spec_.weight_decay : 1),
          .momentum = single(momentum),
          .velocity_gain = single(is_adam ? 1 - momentum : 1),
          .square_decay = single(square_decay),
          .square_gain = single(1 - square_decay),
          .square_correction = single(correction(square_decay)),
          .eps = single(spec_.eps),
          // The decay warms up, so that the starting weights do not linger in the average.
          .average_gain = single(1 - std::min(ema_decay_, (count - 1) / (count + 8))),
          .values = address(values_),
          .velocity = address(velocity_),
          .squares = address(squares_),
          .average = address(average_)};
}

}  // namespace noisefloor
