#include "engine/classroom/slow_step.h"

#include "engine/classroom/plane_data.h"
#include "engine/compute/random/poisson_sampler.h"
#include "engine/privacy/noisy_update.h"
#include "engine/training/clipped_sum.h"

namespace noisefloor::classroom {
namespace {

constexpr float learning_rate = 0.5;
constexpr double no_bound = 1e9;

Vector as_vector(const Tensor& pair) {
  const auto values = elements<const float>(pair);
  return {values[0], values[1]};
}

}  // namespace

SlowStep slow_step(const Scene& scene) {
  SlowStep result{.points = two_clouds(scene["seed"]),
                  .max_grad_norm = scene["max_grad_norm"],
                  .noise_multiplier = scene["noise_multiplier"],
                  .expected = scene["batch_size"]};
  const ComputeConfig compute = plane_compute();
  const ComputeScope scope(compute);
  Records records = plane_data(result.points, 1).train;
  records.y = (2 * records.y - 1).to(at::kFloat).unsqueeze(1);
  const Key key = Key::from_seed(scene["seed"]);
  const Model model(parse_json(R"([{"type": "linear", "out_features": 1, "bias": false}])"), {{2}},
                    key, at::kCPU);
  const Loss loss = find_loss("mse", {});
  const Shards shards(compute);
  ClippedSum sum(model, records, loss, shards, {}, compute);
  const auto expected = static_cast<float>(result.expected);
  const PoissonSampler sampler(slow_step_points, static_cast<double>(expected) / slow_step_points);
  StepNoise noise(false);

  const auto sum_of = [&](const Tensor& batch, double bound) {
    sum.sums().zero_();
    sum.compute({&key, 0, batch}, bound);
    return as_vector(sum.sums());
  };
  const std::int64_t shown = scene["step"].get<std::int64_t>() - 1;
  for (std::int64_t step = 0; step <= shown; ++step) {
    const Tensor batch = at::tensor(sampler.batch(key, step), at::kLong);
    for (std::int64_t i = 0; step == shown && i < batch.size(0); ++i) {
      const Tensor one = batch.narrow(0, i, 1);
      result.batch.push_back({static_cast<std::size_t>(one.item<std::int64_t>()),
                              sum_of(one, no_bound), sum_of(one, result.max_grad_norm)});
    }
    result.weights = as_vector(model.values());
    result.sum = sum_of(batch, result.max_grad_norm);
    noise.begin(key, step);
    // With momentum 0, the velocity is left holding the step's noisy gradient.
    const Tensor gradient = at::zeros({2});
    noisy_update(sum.sums(), noise,
                 {.method = UpdateRule::Method::sgd_momentum,
                  .deviation = static_cast<float>(result.noise_multiplier * result.max_grad_norm),
                  .scale = 1 / expected,
                  .rate = learning_rate,
                  .values = model.values().data_ptr<float>(),
                  .velocity = gradient.data_ptr<float>()});
    result.noisy_sum = as_vector(gradient * expected);
  }
  result.next_weights = as_vector(model.values());
  for (std::int64_t step = shown; step < shown + 200; ++step)
    result.batch_sizes.push_back(std::ssize(sampler.batch(key, step)));
  return result;
}

}  // namespace noisefloor::classroom
