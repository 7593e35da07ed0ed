#pragma once

#include "engine/data/records/dataset.h"
#include "engine/nn/loss.h"
#include "engine/privacy/statistics/noisy_scores.h"
#include "engine/spec/run_values.h"

namespace noisefloor {

/// Classification or regression on one data set: its loss, and how a model is scored on the
/// held-out records. In every score, a person's rows weigh 1 together.
class Task {
 public:
  /// `loss` is model.loss.
  Task(const Dataset& data, const std::string& loss)
      : data_(data.summary), test_groups_(data.test_groups), loss_(find_loss(loss, data_)) {}

  const Loss& loss() const { return loss_; }

  /// The exact scores of a model's `outputs` for the held-out records. The confusion matrix counts
  /// rows.
  Evaluation exact_scores(const Tensor& outputs, const Records& test) const;

  /// The same scores with noise, for an export.
  Released<Scores> noisy_scores(const Tensor& outputs, const Records& test, Queries& queries) const;

 private:
  std::vector<Outcome> outcomes_of(const Tensor& outputs, const Records& records) const;

  DataSummary data_;
  std::vector<std::int64_t> test_groups_;
  Loss loss_;
};

}  // namespace noisefloor
