#include <cstdio>

#include <ATen/TensorOperators.h>
#include <ATen/ops/randn.h>
#include <noisefloor/training.h>

// Learns, at ε = 2, whether a point's two coordinates have the same sign.
int main() {
  const auto points = [](int count) {
    const at::Tensor x = at::randn({count, 2});
    return noisefloor::Examples{x, (x.prod(1) > 0).to(at::kLong)};
  };
  const char* settings = R"({
    "model": {"layers": [{"type": "linear", "out_features": 32}, {"type": "relu"},
                         {"type": "linear", "out_features": 2}]},
    "optimizer": {"name": "adam", "learning_rate": 0.02},
    "privacy": {"target_epsilon": 2, "delta": 1e-5, "mode": "release"},
    "training": {"batch_size": 256, "epochs": 5}})";
  const noisefloor::TrainedModel model =
      noisefloor::train_privately(settings, {.train = points(10'000), .classes = 2});

  const auto [x, y] = points(1000);
  const auto accuracy = (model.predict(x).argmax(1) == y).to(at::kDouble).mean().item<double>();
  std::printf("%.1f%% right at ε = %.4f\n", 100 * accuracy, model.epsilon);
  return accuracy > 0.85 && model.epsilon <= 2 ? 0 : 1;
}
