#pragma once

#include "engine/spec/data_summary.h"
#include "engine/spec/experiment.h"

// The default settings of each model. tests/bench/presets.py checks them against a sweep. The rate
// and C may follow anything that the preparation has released. The batch size and the epochs may
// follow only the number of records.
namespace noisefloor {

/// A learning rate that follows the budget and the run's length:
///   scale · (units · μ)^signal_power / steps^steps_power,  up to `most`,
/// where μ is the budget in Gaussian DP. Under SGD, the noise that gathers in the weights grows as
/// rate · C · steps / (units · μ), so powers of 1 hold it constant (as in Panda et al. 2022). Adam
/// divides each step by the noise, so there it grows as rate · √steps.
struct RateRule {
  double scale = 0.5;
  double signal_power = 0;
  double steps_power = 0;
  double most = INFINITY;

  double at(double units, double mu, double steps) const;
};

struct Hyperparameters {
  std::string optimizer = "sgd";
  RateRule rate;
  double momentum = 0;
  double max_grad_norm = 1;
  std::int64_t batch_size = 256;
  double epochs = 20;
  double ema_decay = 0;
  /// Gradients that are not clipped are far longer, so the plain baseline has a rate of its own.
  double plain_learning_rate = 0.05;
  double head_share = 0;  ///< See ModelSpec. While the head trains alone, it has `head_rate`.
  RateRule head_rate;
};

Hyperparameters additive_tuning(const DataSummary& data);
Hyperparameters linear_tuning(const DataSummary& data);
Hyperparameters mlp_tuning(const DataSummary& data);
Hyperparameters cnn_tuning(const DataSummary& data);
Hyperparameters tanh_cnn_tuning(const DataSummary& data);
Hyperparameters scatter_tuning(const DataSummary& data);
Hyperparameters scatter_whitened_tuning(const DataSummary& data);
Hyperparameters resnet_tuning(const DataSummary& data);
Hyperparameters wide_resnet_tuning(const DataSummary& data);
Hyperparameters lstm_tuning(const DataSummary& data);
Hyperparameters transformer_tuning(const DataSummary& data);

Hyperparameters synthesis_tuning(const DataSummary& data);

/// For a user's own layers or imported model, of which nothing is known.
Hyperparameters own_model_tuning(const DataSummary& data);
/// `train` is a choice of model.train.
Hyperparameters pretrained_tuning(const std::string& train, const DataSummary& data);

}  // namespace noisefloor
