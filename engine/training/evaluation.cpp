#include "engine/training/evaluation.h"

#include <algorithm>
#include <map>

#include "engine/training/length_groups.h"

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

void predict_by_length(const Sequence& layers, const Records& records, const Lanes& lanes,
                       std::int64_t chunk_size, const std::function<void(double)>& progress,
                       const std::function<void(const Tensor&, const Tensor&)>& take) {
  const Tensor numbers = at::arange(records.size(), records.x.options().dtype(at::kLong));
  within_memory(chunk_size, [&] {
    const std::vector<LengthGroup> groups = length_groups(records, numbers, chunk_size);
    const std::int64_t stretch = progress ? 8 * lanes.count() : std::ssize(groups);
    for (std::int64_t done = 0; done < std::ssize(groups); done += stretch) {
      // In twentieths, since the number of groups tells of the texts' lengths.
      const std::int64_t twentieths = 20 * done / std::ssize(groups);
      if (progress) progress(static_cast<double>(twentieths) / 20);
      lanes.for_chunks(std::min(stretch, std::ssize(groups) - done), 1,
                       [&](int /*lane*/, std::int64_t number, std::int64_t /*end*/) {
                         const auto& [places, length] = groups[done + number];
                         Pass pass;
                         take(places, layers.forward(records.rows(places, length).x, pass));
                       });
    }
  });
}

Tensor predict(const Sequence& layers, const Records& records, const Lanes& lanes,
               std::int64_t chunk_size, const std::function<void(double)>& progress) {
  const auto forward = [&](std::int64_t begin, std::int64_t end) {
    Pass pass;
    return layers.forward(
        records.rows(at::arange(begin, end, records.x.options().dtype(at::kLong))).x, pass);
  };
  const Tensor first = forward(0, 1);
  Shape shape = first.sizes().vec();
  shape[0] = records.size();
  Tensor outputs = at::empty(shape, first.options());
  if (records.lengths.defined()) {
    predict_by_length(
        layers, records, lanes, chunk_size, progress,
        [&](const Tensor& numbers, const Tensor& part) { outputs.index_copy_(0, numbers, part); });
    return outputs;
  }
  const std::int64_t stretch =
      progress ? std::min<std::int64_t>(1024, 8 * lanes.count() * chunk_size) : records.size();
  for (std::int64_t done = 0; done < records.size(); done += stretch) {
    if (progress) progress(static_cast<double>(done) / static_cast<double>(records.size()));
    const auto fill = [&](int /*lane*/, std::int64_t begin, std::int64_t end) {
      outputs.slice(0, done + begin, done + end).copy_(forward(done + begin, done + end));
    };
    within_memory(chunk_size, [&] {
      lanes.for_chunks(std::min(stretch, records.size() - done), chunk_size, fill);
    });
  }
  return outputs;
}

std::vector<Outcome> outcomes_of(const Tensor& outputs, const Records& records, const Loss& loss,
                                 const DataSummary& data, std::span<const std::int64_t> groups) {
  std::vector<Outcome> outcomes(records.size());
  const auto fill = [&]<typename T>(T Outcome::* field, const Tensor& values) {
    const Tensor dense = values.to(at::kCPU, c10::CppTypeToScalarType<T>::value).contiguous();
    for (auto row = outcomes.begin(); const T value : elements<const T>(dense))
      (*row++).*field = value;
  };
  fill(&Outcome::weight, records.weights());
  fill(&Outcome::loss, loss(outputs, records.y).losses);
  if (data.is_regression()) {
    fill(&Outcome::squared_error, (outputs - records.y).to(at::kDouble).square().mean(1));
    return outcomes;
  }
  fill(&Outcome::label, records.y);
  fill(&Outcome::guess, outputs.argmax(1));
  if (data.outputs == 2)
    fill(&Outcome::log_odds, (outputs.select(1, 1) - outputs.select(1, 0)).nan_to_num_());
  for (std::size_t i = 0; i < groups.size(); ++i) outcomes[i].group = groups[i];
  return outcomes;
}

Evaluation measure(const std::vector<Outcome>& outcomes, const DataSummary& data) {
  const auto all = [](const Outcome&) { return 0; };
  Evaluation result{.loss = means(outcomes, 1, all, &Outcome::loss)[0]};
  if (data.is_regression()) {
    result.rmse =
        std::sqrt(means(outcomes, 1, all, &Outcome::squared_error)[0]) * data.target_scale;
    return result;
  }
  result.accuracy = means(outcomes, 1, all, &Outcome::is_right)[0];
  result.class_accuracy = means(outcomes, data.outputs, &Outcome::label, &Outcome::is_right);
  result.group_accuracy = means(outcomes, data.groups.size(), &Outcome::group, &Outcome::is_right);
  if (data.outputs == 2) result.auc = area_under_roc(outcomes);
  // A model may have more outputs than there are classes.
  const std::int64_t width =
      std::max(data.outputs, std::ranges::max(outcomes, {}, &Outcome::guess).guess + 1);
  if (width > max_confusion_classes) return result;
  result.confusion.assign(data.outputs, std::vector<std::int64_t>(width));
  for (const Outcome& row : outcomes) ++result.confusion[row.label][row.guess];
  return result;
}

}  // namespace noisefloor
