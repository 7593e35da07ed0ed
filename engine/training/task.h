#pragma once

#include "engine/data/records/dataset.h"
#include "engine/nn/loss.h"
#include "engine/privacy/statistics/noisy_scores.h"
#include "engine/spec/run_values.h"
#include "engine/training/inference.h"

namespace noisefloor {

/// The task of one data set: its loss, and how a model is scored on the held-out records. In every
/// score, a person's rows weigh 1 together. Each of many labels is scored as a row with two
/// classes.
class Task {
 public:
  Task(const Dataset& data, const RunPlan& plan);

  /// What the `outputs` of the functions below must have gone through. For next_token it keeps only
  /// each record's loss, its share of right tokens and whether it has any; otherwise it is empty.
  Condense condense() const;

  /// Each record's loss as it is reported, with no class weights.
  Tensor losses(const Tensor& outputs, const Tensor& labels) const;
  /// The loss that is trained on, for outputs on `device`.
  Loss training_loss(at::Device device) const;

  /// The exact scores of a model's `outputs` for the held-out records. The confusion matrix counts
  /// rows.
  Evaluation exact_scores(const Tensor& outputs, const Records& test) const;

  /// The same through noise, for an export. It takes over the threshold that they choose.
  Released<Scores> noisy_scores(const Tensor& outputs, const Records& test, Queries& queries);

  /// Whether the held-out scores are used to correct the model and to choose its threshold. They
  /// are for the additive model, with two classes or one target and the usual loss.
  bool corrects() const { return scored_.corrects; }
  /// Does that from the exact scores, where the held-out records need no protection.
  Correction correct_exactly(const Tensor& outputs, const Records& test);

  /// For two classes, the probability from which a record is called positive; otherwise NaN.
  double threshold() const { return threshold_; }
  std::int64_t positive_class() const { return scored_.positive_class; }

 private:
  std::vector<Outcome> outcomes_of(const Tensor& outputs, const Records& records) const;
  std::vector<Outcome> label_outcomes(const Tensor& outputs, const Records& records) const;
  void score_regression(const std::vector<Outcome>& outcomes, Evaluation& result) const;
  void score_classes(const std::vector<Outcome>& outcomes, Evaluation& result) const;

  ScoredTask scored_;
  std::vector<std::int64_t> test_groups_;
  std::vector<double> class_weights_;
  std::int64_t padding_;
  bool has_many_labels_;
  Loss loss_;
  double threshold_ = NAN;
};

}  // namespace noisefloor
