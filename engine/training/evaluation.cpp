#include "engine/training/evaluation.h"

#include <algorithm>
#include <map>

#include "engine/training/length_groups.h"

namespace noisefloor {
namespace {

constexpr std::int64_t max_confusion_classes = 100;

/// The chance that a positive record outscores a negative one, with a tie counting half.
double area_under_roc(std::span<const float> scores, std::span<const std::int64_t> labels) {
  std::map<float, std::array<double, 2>> at_score;
  for (std::size_t i = 0; i < scores.size(); ++i) ++at_score[scores[i]][labels[i]];
  std::array<double, 2> below{};
  double wins = 0;
  for (const auto& [score, counts] : at_score) {
    wins += counts[1] * (below[0] + counts[0] / 2);
    below = {below[0] + counts[0], below[1] + counts[1]};
  }
  return wins / (below[0] * below[1]);
}

void measure_classes(const Tensor& outputs, const Tensor& labels, std::int64_t classes,
                     Evaluation& result) {
  const Tensor guesses = outputs.argmax(1);
  const auto guess = elements<const std::int64_t>(guesses);
  const auto truth = elements<const std::int64_t>(labels);
  if (outputs.size(1) <= max_confusion_classes)
    result.confusion.assign(classes, std::vector<std::int64_t>(outputs.size(1)));
  std::vector<double> totals(classes);
  result.class_accuracy.assign(classes, 0);
  for (std::size_t i = 0; i < truth.size(); ++i) {
    ++totals[truth[i]];
    if (guess[i] == truth[i]) ++result.class_accuracy[truth[i]];
    if (!result.confusion.empty()) ++result.confusion[truth[i]][guess[i]];
  }
  for (std::int64_t i = 0; i < classes; ++i) result.class_accuracy[i] /= totals[i];
  result.accuracy = guesses.eq(labels).to(at::kDouble).mean().item<double>();
  if (classes != 2) return;
  const Tensor scores = (outputs.select(1, 1) - outputs.select(1, 0)).nan_to_num_();
  result.auc = area_under_roc(elements<const float>(scores), truth);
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

Evaluation measure(const Tensor& outputs, const Tensor& labels, const Loss& loss,
                   const DataSummary& data, std::span<const std::int64_t> groups) {
  Evaluation result;
  result.loss = loss(outputs, labels).losses.to(at::kDouble).mean().item<double>();
  if (data.is_regression()) {
    result.rmse = (outputs - labels).to(at::kDouble).square().mean().sqrt().item<double>() *
                  data.target_scale;
  } else {
    measure_classes(outputs.cpu(), labels.cpu(), data.outputs, result);
    if (groups.empty()) return result;
    const Tensor places = at::tensor(at::IntArrayRef(groups.data(), groups.size()));
    const Tensor shares =
        places.bincount(outputs.argmax(1).eq(labels).cpu().to(at::kDouble)) / places.bincount();
    result.group_accuracy.assign(elements<double>(shares).begin(), elements<double>(shares).end());
  }
  return result;
}

}  // namespace noisefloor
