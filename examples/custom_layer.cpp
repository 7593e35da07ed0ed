// Two layers and a loss of one's own, trained privately. docs/extending.md walks through it.

#include <cstdio>

#include "engine/data/load.h"
#include "engine/nn/layers/fallback.h"
#include "engine/nn/loss.h"
#include "engine/runs/loop/run_experiment.h"

namespace {

using namespace noisefloor;

/// y = x · weight, with its own per-example rule. This is the fast way.
class Scale final : public Layer {
 public:
  explicit Scale(LayerBuilder& builder)
      : Layer(builder),
        weight_(builder.parameter("weight", builder.expect_axes(1, 1, "a vector"),
                                  Start::constant(1))) {}

  Tensor forward(const Tensor& x, Pass& pass) const override {
    pass.save(*this, {x});
    return x * weight_->value;
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    pass.record(weight_, grad_output * pass.take(*this)[0]);
    return grad_output * weight_->value;
  }

 private:
  const Parameter* weight_;
};

/// y = x + sin²(a·x), with a forward pass only. The fallback finds its gradients.
class Snake final : public FallbackLayer {
 public:
  explicit Snake(LayerBuilder& builder) : FallbackLayer(builder) {
    declare(builder, "frequency", {1}, Start::constant(0.5));
  }

  Tensor apply(const Tensor& x, const std::vector<Tensor>& parameters) const override {
    return x + (parameters[0] * x).sin().square();
  }
};

Tensor focal_loss(const Tensor& outputs, const Tensor& label) {
  const Tensor log_chance = outputs.log_softmax(0).index_select(0, label.view(1));
  return -(1 - log_chance.exp()).square() * log_chance;
}

RunResult train() {
  register_layer({"scale", "Multiplies each feature by a weight.", {}, maker<Scale>(), true});
  register_layer({"snake", "A periodic activation.", {}, maker<Snake>(), true});
  register_loss("focal", example_loss(focal_loss));

  Experiment experiment;
  experiment.data.builtin = "breast-cancer";
  experiment.model.layers = parse_json(
      R"([{"type": "scale"}, {"type": "snake"}, {"type": "linear", "out_features": 2}])");
  experiment.model.loss = "focal";
  experiment.privacy.target_epsilon = 4;
  experiment.training.seed = 1;
  return run_experiment(experiment, load_dataset(experiment.data), {});
}

}  // namespace

int main() {
  try {
    const RunResult result = train();
    for (const std::string& notice : result.plan.notices) std::puts(notice.c_str());
    std::printf("accuracy %.3f at ε = %.4f\n", result.evaluation.accuracy, result.epsilon);
    return result.evaluation.accuracy > 0.85 ? 0 : 1;
  } catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
  }
}
