#include "engine/spec/progress.h"

#include "engine/base/text.h"

namespace noisefloor {

std::string SweepProgress::describe() const {
  return fmt::format(
      "trial {} of {} ({}){}", trial + 1, trials, point,
      std::isnan(seconds_left) ? "" : ", " + format_duration(seconds_left) + " left");
}

Scores as_scores(const Evaluation& evaluation) {
  const auto exact = [](const std::vector<double>& values) {
    std::vector<Score> scores(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) scores[i].value = values[i];
    return scores;
  };
  return {{evaluation.accuracy},
          {evaluation.loss},
          {evaluation.auc},
          {evaluation.rmse},
          {evaluation.perplexity},
          exact(evaluation.class_accuracy),
          exact(evaluation.group_accuracy),
          evaluation.confusion,
          {evaluation.guess_accuracy},
          {evaluation.guess_loss},
          {evaluation.guess_rmse},
          exact(evaluation.group_auc),
          exact(evaluation.group_rmse),
          evaluation.risks,
          evaluation.grid,
          evaluation.units,
          evaluation.threshold};
}

Evaluation as_evaluation(const Scores& scores, std::int64_t step) {
  const auto values = [](const std::vector<Score>& parts) {
    std::vector<double> all(parts.size());
    std::ranges::transform(parts, all.begin(), &Score::value);
    return all;
  };
  return {step,
          scores.loss.value,
          scores.accuracy.value,
          scores.auc.value,
          scores.rmse.value,
          scores.perplexity.value,
          values(scores.class_accuracy),
          values(scores.group_accuracy),
          scores.confusion,
          scores.guess_accuracy.value,
          scores.guess_loss.value,
          scores.guess_rmse.value,
          values(scores.group_auc),
          values(scores.group_rmse),
          scores.risks,
          scores.grid,
          scores.units,
          scores.threshold};
}

std::string_view status_name(RunResult::Status status) {
  constexpr std::array names{"finished", "budget_reached", "stopped", "failed"};
  return names.at(static_cast<std::size_t>(status));
}

bool is_last(const Progress& progress) {
  if (const auto* sweep = std::get_if<SweepProgress>(&progress))
    return sweep->state != SweepProgress::State::running;
  return std::holds_alternative<RunResult>(progress) || std::holds_alternative<Failure>(progress) ||
         std::holds_alternative<Abandoned>(progress);
}

}  // namespace noisefloor
