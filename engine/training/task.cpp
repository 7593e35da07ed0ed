#include "engine/training/task.h"

namespace noisefloor {
namespace {

constexpr std::int64_t max_confusion_classes = 100;

/// The chance that a positive record outscores a negative one, with a tie counting half.
double area_under_roc(const std::vector<Outcome>& outcomes) {
  std::map<double, std::array<double, 2>> at_score;
  for (const Outcome& row : outcomes) at_score[row.log_odds][row.label] += row.weight;
  std::array<double, 2> below{};
  double wins = 0;
  for (const auto& [score, counts] : at_score) {
    wins += counts[1] * (below[0] + counts[0] / 2);
    below = {below[0] + counts[0], below[1] + counts[1]};
  }
  return wins / (below[0] * below[1]);
}

/// The mean of `value` in each of `count` parts. A row whose part is −1 is in none.
template <typename Part, typename Value>
std::vector<double> means(const std::vector<Outcome>& outcomes, std::size_t count,
                          const Part& part_of, const Value& value) {
  std::vector<double> sums(count);
  std::vector<double> weights(count);
  for (const Outcome& row : outcomes) {
    const std::int64_t part = std::invoke(part_of, row);
    if (part < 0) continue;
    sums[part] += row.weight * std::invoke(value, row);
    weights[part] += row.weight;
  }
  std::ranges::transform(sums, weights, sums.begin(), std::divides());
  return sums;
}

}  // namespace

std::vector<Outcome> Task::outcomes_of(const Tensor& outputs, const Records& records) const {
  std::vector<Outcome> outcomes(records.size());
  if (outcomes.empty()) return outcomes;
  const auto fill = [&]<typename T>(T Outcome::* field, const Tensor& values) {
    const Tensor dense = values.to(at::kCPU, c10::CppTypeToScalarType<T>::value).contiguous();
    for (auto row = outcomes.begin(); const T value : elements<const T>(dense))
      (*row++).*field = value;
  };
  fill(&Outcome::weight, records.weights());
  fill(&Outcome::loss, loss_(outputs, records.y).losses);
  if (data_.is_regression()) {
    fill(&Outcome::squared_error, (outputs - records.y).to(at::kDouble).square().mean(1));
    return outcomes;
  }
  fill(&Outcome::label, records.y);
  fill(&Outcome::guess, outputs.argmax(1));
  if (data_.outputs == 2)
    fill(&Outcome::log_odds, (outputs.select(1, 1) - outputs.select(1, 0)).nan_to_num_());
  for (std::size_t i = 0; i < test_groups_.size(); ++i) outcomes[i].group = test_groups_[i];
  return outcomes;
}

Released<Scores> Task::noisy_scores(const Tensor& outputs, const Records& test,
                                    Queries& queries) const {
  return noisefloor::noisy_scores(outcomes_of(outputs, test),
                                  {std::ssize(data_.classes), std::ssize(data_.groups),
                                   data_.target_scale, static_cast<double>(data_.test_records)},
                                  queries);
}

Evaluation Task::exact_scores(const Tensor& outputs, const Records& test) const {
  if (test.size() == 0) return {};
  const std::vector<Outcome> outcomes = outcomes_of(outputs, test);
  const auto all = [](const Outcome&) { return 0; };
  Evaluation result{.loss = means(outcomes, 1, all, &Outcome::loss)[0]};
  if (data_.is_regression()) {
    result.rmse =
        std::sqrt(means(outcomes, 1, all, &Outcome::squared_error)[0]) * data_.target_scale;
    return result;
  }
  result.accuracy = means(outcomes, 1, all, &Outcome::is_right)[0];
  result.class_accuracy = means(outcomes, data_.outputs, &Outcome::label, &Outcome::is_right);
  result.group_accuracy = means(outcomes, data_.groups.size(), &Outcome::group, &Outcome::is_right);
  if (data_.outputs == 2) result.auc = area_under_roc(outcomes);
  // A model may have more outputs than there are classes.
  const std::int64_t width =
      std::max(data_.outputs, std::ranges::max(outcomes, {}, &Outcome::guess).guess + 1);
  if (width > max_confusion_classes) return result;
  result.confusion.assign(data_.outputs, std::vector<std::int64_t>(width));
  for (const Outcome& row : outcomes) ++result.confusion[row.label][row.guess];
  return result;
}

}  // namespace noisefloor
