#include "engine/spec/progress.h"

#include "engine/base/text.h"

namespace noisefloor {

std::string SweepProgress::describe() const {
  return fmt::format(
      "trial {} of {} ({}){}", trial + 1, trials, point,
      std::isnan(seconds_left) ? "" : ", " + format_duration(seconds_left) + " left");
}

Scores as_scores(const Evaluation& evaluation) {
  Scores scores{{evaluation.accuracy}, {evaluation.loss}, {evaluation.auc}, {evaluation.rmse}};
  for (const double share : evaluation.class_accuracy) scores.class_accuracy.push_back({share});
  for (const double share : evaluation.group_accuracy) scores.group_accuracy.push_back({share});
  scores.confusion = evaluation.confusion;
  return scores;
}

Evaluation as_evaluation(const Scores& scores, std::int64_t step) {
  Evaluation evaluation{step, scores.loss.value, scores.accuracy.value, scores.auc.value,
                        scores.rmse.value};
  for (const Score& score : scores.class_accuracy) evaluation.class_accuracy.push_back(score.value);
  for (const Score& score : scores.group_accuracy) evaluation.group_accuracy.push_back(score.value);
  evaluation.confusion = scores.confusion;
  return evaluation;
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
