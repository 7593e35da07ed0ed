#include "engine/zoo/pretrained/expected_time.h"

#include <chrono>

#include "engine/base/text.h"
#include "engine/compute/devices/device.h"
#include "engine/compute/kernels/simd_gemm.h"
#include "engine/nn/summarise.h"

namespace noisefloor::pretrained {
namespace {

/// Multiply-adds per second on one thread, from the fastest of a few tries.
double products_per_second() {
  constexpr std::int64_t side = 384;
  const std::vector<float> factor(side * side, 1);
  std::vector<float> result(side * side);
  std::chrono::duration<double> least(INFINITY);
  for (int trial = 0; trial < 8; ++trial) {
    const auto start = std::chrono::steady_clock::now();
    simd::gemm(side, side, side, simd::MatrixView{factor.data(), side, 1}, {factor.data(), 1, side},
               {result.data(), side});
    least =
        std::min<std::chrono::duration<double>>(least, std::chrono::steady_clock::now() - start);
  }
  return side * side * side / least.count();
}

/// Rounds to two digits, since the estimate is no better than that.
std::string rough(double seconds) {
  return format_duration(round_up(std::max(std::round(seconds), 1.0), 2));
}

}  // namespace

std::string ExpectedTime::describe() const {
  return fmt::format(
      "about {} on the CPU{}", rough(features + training),
      features > training ? fmt::format(", and {} for a later run", rough(training)) : "");
}

ExpectedTime expected_time(const RunPlan& plan, const DataSummary& data) {
  static const double speed = products_per_second();
  /// The share of a step that its products with weights take.
  constexpr double efficiency = 0.55;
  constexpr double seconds_per_noisy_value = 6e-9;
  const TrainingSpec& training = plan.experiment.training;
  const bool augments = training.flip || training.crop_padding > 0;
  const std::size_t frozen_layers = augments ? 0 : frozen_prefix(plan.model.layers);
  const auto longest = static_cast<double>(data.input.shape[0]);
  const double filled =
      data.input.is_tokens ? data.pretrained.value("mean_length", longest / 2) / longest : 1;

  double frozen = 0;
  double forward = 0;
  double backward = 0;
  for (const LayerSummary& layer : plan.model.layers) {
    const double share = layer.output.size() > 1 ? filled : 1;
    (std::stoul(layer.name) < frozen_layers ? frozen : forward) +=
        share * static_cast<double>(layer.forward_products);
    backward += share * static_cast<double>(layer.backward_products);
  }
  const double cores = std::min(max_threads, default_thread_count());
  const auto held_out = static_cast<double>(data.test_records);
  const auto steps = static_cast<double>(plan.steps - plan.head_steps());
  const double examples =
      steps * static_cast<double>(*training.batch_size * training.augmentation_multiplicity);
  const double evaluations = !plan.is_release() ? 3
                             : plan.overhead.has_noisy_scores
                                 ? 1
                                 : std::min(static_cast<double>(plan.steps) + 1, 21.0);
  const double head_inputs = plan.head_share() > 0 ? static_cast<double>(plan.records) : 0;
  const double throughput = speed * efficiency * cores;
  return {frozen * (static_cast<double>(plan.records) + held_out) / throughput,
          (examples * (forward + backward) + (head_inputs + evaluations * held_out) * forward) /
                  throughput +
              steps * static_cast<double>(plan.model.trainable) * seconds_per_noisy_value / cores};
}

}  // namespace noisefloor::pretrained
