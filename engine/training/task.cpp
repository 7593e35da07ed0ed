#include "engine/training/task.h"

#include "engine/zoo/defaults.h"

namespace noisefloor {
namespace {

constexpr std::int64_t max_confusion_classes = 100;
constexpr std::size_t exact_grid_size = 24;

/// The chance that a positive record outscores a negative one, with a tie counting half.
double area_under_roc(const std::vector<Outcome>& outcomes, std::int64_t positive_class) {
  std::map<double, std::array<double, 2>> at_score;
  for (const Outcome& row : outcomes)
    at_score[row.output][row.label == positive_class ? 1 : 0] += row.weight;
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

template <typename Value>
double mean_of(const std::vector<Outcome>& outcomes, const Value& value) {
  return means(outcomes, 1, [](const Outcome&) { return 0; }, value)[0];
}

/// The mean that the encoding takes off a single target.
std::optional<double> target_mean(const DataSummary& data) {
  const Json& encoding = data.encoding;
  if (!data.is_regression() || data.outputs != 1) return {};
  if (encoding.contains("target")) return encoding["target"].at("mean").at(0).get<double>();
  if (!encoding.contains("columns")) return {};
  return encoding["columns"].at(encoding.at("label").get<std::size_t>() - 1).value("mean", 0.0);
}

}  // namespace

Task::Task(const Dataset& data, const RunPlan& plan)
    : test_groups_(data.test_groups),
      class_weights_(class_weights(plan.experiment, data.summary)),
      padding_(data.summary.predicts_tokens() ? padding_token(plan, data.summary) : -1),
      has_many_labels_(data.summary.has_many_labels()),
      loss_(find_loss(plan.experiment.model.loss, data.summary, padding_)) {
  const DataSummary& summary = data.summary;
  const std::int64_t positive = summary.positive_class();
  const bool is_binary = summary.classes.size() == 2;
  scored_ = {
      .classes = std::ssize(summary.classes),
      .groups = std::ssize(summary.groups),
      .target_scale = summary.target_scale,
      .units = static_cast<double>(summary.test_records),
      .target_mean = target_mean(summary),
      .positive_class = positive,
      .positive_share = summary.class_shares.empty() ? NAN : summary.class_shares.at(positive),
      .corrects = is_additive(plan.layers) && is_built_in_loss(plan.experiment.model.loss) &&
                  (is_binary || summary.is_regression())};
  if (summary.predicts_tokens()) scored_.tokens = plan.model.output.back();
  if (!is_binary) return;
  const std::vector<double>& weights = class_weights_;
  threshold_ = weights.empty() ? 0.5 : weights[1 - positive] / (weights[0] + weights[1]);
  scored_.threshold = scored_.corrects && weights.empty() ? NAN : threshold_;
}

// Weights alone would inflate a rare class's probability by its weight. With their logarithms added
// to the outputs during training, the outputs without them stay calibrated (Menon et al. 2021).
Loss Task::training_loss(at::Device device) const {
  if (class_weights_.empty()) return loss_;
  const Tensor weights = at::tensor(class_weights_, at::kDouble).to(device, at::kFloat);
  return [loss = loss_, weights, offsets = weights.log()](const Tensor& outputs,
                                                          const Tensor& labels) {
    const std::int64_t spare = outputs.size(1) - offsets.size(0);
    const auto [losses, gradient] =
        loss(outputs + (spare > 0 ? at::constant_pad_nd(offsets, {0, spare}) : offsets), labels);
    const Tensor own = weights.index_select(0, labels);
    return LossValues{losses * own, gradient * own.unsqueeze(1)};
  };
}

Condense Task::condense() const {
  if (scored_.tokens == 0) return {};
  return [loss = loss_, padding = padding_](const Tensor& outputs, const Tensor& tokens) {
    const Tensor next = next_tokens(tokens, padding);
    const Tensor scored = (next >= 0).sum(1).to(at::kFloat);
    return at::stack(
        {loss(outputs, tokens).losses, (outputs.argmax(2) == next).sum(1) / scored.clamp_min(1),
         scored.clamp_max(1)},
        1);
  };
}

Tensor Task::losses(const Tensor& outputs, const Tensor& labels) const {
  return scored_.tokens > 0 ? outputs.select(1, 0) : loss_(outputs, labels).losses;
}

std::vector<Outcome> Task::label_outcomes(const Tensor& outputs, const Records& records) const {
  const Tensor weights = records.weights() / static_cast<double>(outputs.size(1));
  const Tensor odds = outputs.to(at::kCPU, at::kDouble).nan_to_num().contiguous();
  const Tensor labels = records.y.to(at::kCPU, at::kLong).contiguous();
  std::vector<Outcome> outcomes;
  for (const double output : elements<const double>(odds)) {
    const std::int64_t label = elements<const std::int64_t>(labels)[outcomes.size()];
    const double margin = label == 1 ? output : -output;
    outcomes.push_back(
        {.weight = elements<const double>(weights)[outcomes.size() / outputs.size(1)],
         .loss = std::max(-margin, 0.0) + std::log1p(std::exp(-std::abs(margin))),
         .label = label,
         .guess = logistic(output) >= threshold_ ? 1 : 0,
         .output = output});
  }
  return outcomes;
}

std::vector<Outcome> Task::outcomes_of(const Tensor& outputs, const Records& records) const {
  std::vector<Outcome> outcomes(records.size());
  if (outcomes.empty()) return outcomes;
  if (has_many_labels_) return label_outcomes(outputs, records);
  const auto fill = [&]<typename T>(T Outcome::* field, const Tensor& values) {
    const Tensor dense = values.to(at::kCPU, c10::CppTypeToScalarType<T>::value).contiguous();
    for (auto row = outcomes.begin(); const T value : elements<const T>(dense))
      (*row++).*field = value;
  };
  fill(&Outcome::loss, losses(outputs, records.y));
  if (scored_.tokens > 0) {
    fill(&Outcome::weight, records.weights() * outputs.select(1, 2).cpu());
    fill(&Outcome::share_right, outputs.select(1, 1));
    return outcomes;
  }
  fill(&Outcome::weight, records.weights());
  for (std::size_t i = 0; i < test_groups_.size(); ++i) outcomes[i].group = test_groups_[i];
  if (scored_.classes == 0) {
    fill(&Outcome::squared_error, (outputs - records.y).to(at::kDouble).square().mean(1));
    fill(&Outcome::squared_target, records.y.to(at::kDouble).square().mean(1));
    fill(&Outcome::output, outputs.select(1, 0));
    fill(&Outcome::target, records.y.select(1, 0));
    return outcomes;
  }
  fill(&Outcome::label, records.y);
  if (scored_.classes == 2) {
    const std::int64_t positive = scored_.positive_class;
    fill(&Outcome::output,
         (outputs.select(1, positive) - outputs.select(1, 1 - positive)).nan_to_num_());
    for (Outcome& row : outcomes)
      row.guess = logistic(row.output) >= threshold_ ? positive : 1 - positive;
  } else if (class_weights_.empty()) {
    fill(&Outcome::guess, outputs.argmax(1));
  } else {
    const Tensor offsets = at::tensor(class_weights_, at::kDouble).log();
    fill(&Outcome::guess, (outputs.slice(1, 0, scored_.classes).cpu() + offsets).argmax(1));
  }
  return outcomes;
}

Released<Scores> Task::noisy_scores(const Tensor& outputs, const Records& test, Queries& queries) {
  Released<Scores> scores = noisefloor::noisy_scores(outcomes_of(outputs, test), scored_, queries);
  threshold_ = scores->threshold;
  return scores;
}

Correction Task::correct_exactly(const Tensor& outputs, const Records& test) {
  if (test.size() == 0) return {};
  const std::vector<Outcome> outcomes = outcomes_of(outputs, test);
  if (scored_.classes == 0) {
    const double bias =
        mean_of(outcomes, [](const Outcome& row) { return row.target - row.output; });
    const double doubt =
        mean_of(outcomes, &Outcome::squared_error) / static_cast<double>(test.units());
    return {.shift = bias * bias > doubt ? bias - doubt / bias : 0};
  }
  const RiskHistogram risks = count_risks(outcomes, exact_risk_edges(), scored_.positive_class);
  const Correction correction = fit_correction(risks);
  if (std::isnan(scored_.threshold)) threshold_ = default_threshold(corrected(risks, correction));
  return correction;
}

Evaluation Task::exact_scores(const Tensor& outputs, const Records& test) const {
  if (test.size() == 0) return {};
  const std::vector<Outcome> outcomes = outcomes_of(outputs, test);
  Evaluation result{.loss = mean_of(outcomes, &Outcome::loss),
                    .units = static_cast<double>(test.units()),
                    .threshold = threshold_};
  if (scored_.tokens > 0) {
    result.accuracy = mean_of(outcomes, &Outcome::share_right);
    result.perplexity = std::exp(result.loss);
    result.guess_loss = std::log(static_cast<double>(scored_.tokens));
    return result;
  }
  if (scored_.classes > 0) {
    score_classes(outcomes, result);
    return result;
  }
  const Tensor targets = test.y.to(at::kCPU, at::kDouble);
  const Tensor weights = test.weights().unsqueeze(1) / result.units;
  const Tensor centred = targets - (targets * weights).sum(0);
  result.guess_loss = (centred.square() * weights).sum(0).mean().item<double>();
  score_regression(outcomes, result);
  return result;
}

void Task::score_regression(const std::vector<Outcome>& outcomes, Evaluation& result) const {
  const auto root = [&](double square) { return std::sqrt(square) * scored_.target_scale; };
  result.rmse = root(mean_of(outcomes, &Outcome::squared_error));
  result.guess_rmse = root(result.guess_loss);
  result.group_rmse = means(outcomes, scored_.groups, &Outcome::group, &Outcome::squared_error);
  std::ranges::transform(result.group_rmse, result.group_rmse.begin(), root);

  std::vector<double> targets(outcomes.size());
  std::ranges::transform(outcomes, targets.begin(), &Outcome::target);
  std::ranges::sort(targets);
  const double least = targets[targets.size() / 200];
  const double most = targets[targets.size() - 1 - targets.size() / 200];
  if (least < most)
    result.grid =
        as_grid(count_predictions(outcomes, least, most, exact_grid_size), least, most, scored_);
}

void Task::score_classes(const std::vector<Outcome>& outcomes, Evaluation& result) const {
  result.accuracy = mean_of(outcomes, &Outcome::is_right);
  result.class_accuracy = means(outcomes, scored_.classes, &Outcome::label, &Outcome::is_right);
  result.group_accuracy = means(outcomes, scored_.groups, &Outcome::group, &Outcome::is_right);
  std::vector<double> counts(scored_.classes);
  for (const Outcome& row : outcomes) counts[row.label] += row.weight;
  result.guess_accuracy = std::ranges::max(counts) / result.units;
  result.guess_loss = entropy_of(counts);
  if (scored_.classes == 2) {
    result.auc = area_under_roc(outcomes, scored_.positive_class);
    result.risks = count_risks(outcomes, exact_risk_edges(), scored_.positive_class);
    std::vector<std::vector<Outcome>> groups(scored_.groups);
    for (const Outcome& row : outcomes) {
      if (row.group >= 0) groups[row.group].push_back(row);
    }
    for (const auto& group : groups)
      result.group_auc.push_back(area_under_roc(group, scored_.positive_class));
  }
  // A model may have more outputs than there are classes.
  const std::int64_t width =
      std::max(scored_.classes, std::ranges::max(outcomes, {}, &Outcome::guess).guess + 1);
  if (width > max_confusion_classes) return;
  result.confusion.assign(scored_.classes, std::vector<std::int64_t>(width));
  for (const Outcome& row : outcomes) ++result.confusion[row.label][row.guess];
}

}  // namespace noisefloor
