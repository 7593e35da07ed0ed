#include "engine/nn/loss.h"

#include <map>

#include <ATen/ops/constant_pad_nd.h>
#include <c10/core/GradMode.h>

#include "engine/base/text.h"

namespace noisefloor {
namespace {

LossValues cross_entropy(const Tensor& outputs, const Tensor& labels) {
  const Tensor log_probabilities = outputs.log_softmax(1);
  const Tensor picked = log_probabilities.gather(1, labels.unsqueeze(1));
  // expm1 keeps the digits of p − 1 where the model is nearly sure.
  const Tensor is_label = labels.unsqueeze(1) == at::arange(outputs.size(1), labels.options());
  return {picked.neg().squeeze(1), at::where(is_label, picked.expm1(), log_probabilities.exp())};
}

LossValues mean_squared_error(const Tensor& outputs, const Tensor& labels) {
  const Tensor error = outputs - labels;
  return {error.square().mean(1), error * (2.0 / static_cast<double>(outputs.size(1)))};
}

/// The mean over a record's labels, each of which has its own log-odds.
LossValues binary_cross_entropy(const Tensor& outputs, const Tensor& labels) {
  const Tensor losses =
      outputs.clamp_min(0) - outputs * labels + outputs.abs().neg_().exp_().log1p_();
  return {losses.mean(1), (outputs.sigmoid() - labels) / static_cast<double>(outputs.size(1))};
}

/// The mean over a record's tokens that are predicted.
LossValues next_token_loss(const Tensor& outputs, const Tensor& tokens, std::int64_t padding) {
  const Tensor next = next_tokens(tokens, padding);
  const Tensor is_scored = (next >= 0).unsqueeze(2);
  const Tensor shares = is_scored / is_scored.sum(1, true).clamp_min(1);
  const Tensor places = next.clamp_min(0).unsqueeze(2);
  Tensor values = outputs.log_softmax(2);
  const Tensor picked = values.gather(2, places);
  values.exp_().scatter_(2, places, picked.expm1()).mul_(shares);
  return {(at::where(is_scored, picked, 0) * shares).flatten(1).sum(1).neg_(), values};
}

std::map<std::string, Loss>& registry() {
  static std::map<std::string, Loss> losses{{"cross_entropy", cross_entropy},
                                            {"mse", mean_squared_error}};
  return losses;
}

}  // namespace

Loss example_loss(std::function<Tensor(const Tensor&, const Tensor&)> function) {
  return [function = std::move(function)](const Tensor& outputs, const Tensor& labels) {
    const c10::AutoGradMode with_autograd(true);
    LossValues values{at::empty({outputs.size(0)}, outputs.options()), at::zeros_like(outputs)};
    for (std::int64_t i = 0; i < outputs.size(0); ++i) {
      const Tensor example = outputs[i].detach().requires_grad_();
      const Tensor loss = function(example, labels[i]).reshape({});
      if (loss.requires_grad()) loss.backward();
      values.losses[i].copy_(loss.detach());
      if (example.grad().defined()) values.gradient[i].copy_(example.grad());
    }
    return values;
  };
}

void register_loss(const std::string& name, Loss loss) {
  if (!registry().emplace(name, std::move(loss)).second)
    refuse("a loss named \"{}\" is registered already", name);
}

Tensor next_tokens(const Tensor& tokens, std::int64_t padding) {
  const Tensor next = at::constant_pad_nd(tokens.slice(1, 1), {0, 1}, -1);
  return at::where(next == padding, -1, next);
}

Loss find_loss(const std::string& name, const DataSummary& data, std::int64_t padding) {
  // A synthesizer's output is its loss.
  if (data.synthesizes()) {
    return [](const Tensor& outputs, const Tensor& /*labels*/) {
      return LossValues{outputs.squeeze(1), at::ones_like(outputs)};
    };
  }
  if (data.predicts_tokens() || data.has_many_labels()) {
    if (!name.empty() && name != "cross_entropy")
      refuse_key("model.loss",
                 "data.task is {}, which is trained with cross-entropy; leave model.loss out",
                 data.task());
    if (data.has_many_labels()) return binary_cross_entropy;
    return [padding](const Tensor& outputs, const Tensor& tokens) {
      return next_token_loss(outputs, tokens, padding);
    };
  }
  if (name == (data.is_regression() ? "cross_entropy" : "mse")) {
    refuse_key("model.loss", "model.loss is {}, but the labels are {}; see data.task", name,
               data.is_regression() ? "quantities" : "classes");
  }
  const auto found = registry().find(!name.empty()          ? name
                                     : data.is_regression() ? "mse"
                                                            : "cross_entropy");
  if (found != registry().end()) return found->second;
  std::vector<std::string> names;
  for (const auto& [known, loss] : registry()) names.push_back(known);
  refuse_key("model.loss", "there is no loss {}; there are {}", in_quotes(name), joined(names));
}

}  // namespace noisefloor
