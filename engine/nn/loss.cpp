#include "engine/nn/loss.h"

#include <map>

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

Loss find_loss(const std::string& name, const DataSummary& data) {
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
