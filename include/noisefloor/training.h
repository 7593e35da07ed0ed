#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <ATen/core/Tensor.h>

#include "noisefloor/accounting.h"

// DP-SGD on your own tensors. A wrong argument throws std::runtime_error, which names it.
namespace noisefloor {

/// One record in each row. x is floats, bytes (pixels, which are divided by 255) or other integers
/// (token ids). y is class numbers [n], or floats [n] or [n, outputs] for regression.
struct Examples {
  at::Tensor x;
  at::Tensor y;
};

struct TrainingData {
  /// ε protects each of these, provided that nothing was fitted to them, such as a mean or a scale.
  Examples train;
  /// To measure on; it is not protected, and may be left out.
  Examples test;
  /// These two must be public knowledge. `classes` is 0 for regression, and `vocabulary` is for
  /// token ids.
  std::int64_t classes = 0;
  std::int64_t vocabulary = 0;
};

struct TrainingOptions {
  std::string device = "auto";  ///< Or "cpu", "cuda" or "cuda:N".
  int threads = 0;              ///< 0 takes every core.
  /// Hears the steps taken and the steps planned, after each. False stops the run.
  std::function<bool(std::int64_t, std::int64_t)> on_step;
};

struct TrainedModel {
  /// Under the names of the matching nn.Sequential, on the CPU.
  std::map<std::string, at::Tensor> weights;
  /// The model's outputs, on the CPU, for rows like Examples::x.
  std::function<at::Tensor(const at::Tensor&)> predict;

  double epsilon = 0;  ///< An upper bound; infinite without noise.
  double delta = 0;
  std::vector<Steps> history;  ///< From which ε follows.
  /// On TrainingData::test; NaN where one does not apply.
  double test_accuracy = 0;
  double test_loss = 0;
  std::vector<std::string> warnings;
};

/// `settings` is an experiment's JSON without its "data". No workspace keeps the run, so no ledger
/// is charged. It restores LibTorch's allocator, number of threads, CUDA device and CUDA stream. On
/// a GPU it switches TF32 off for the whole process, and leaves it off.
TrainedModel train_privately(std::string_view settings, const TrainingData& data,
                             const TrainingOptions& options = {});

}  // namespace noisefloor
