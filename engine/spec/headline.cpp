#include "engine/spec/headline.h"

#include <algorithm>

#include <fmt/format.h>

#include "engine/base/text.h"

namespace noisefloor {
namespace {

/// Chance alone stays below this many standard errors 19 times in 20.
constexpr double standard_errors = 1.64;

bool is_regression(const Scores& scores) {
  return !std::isnan(scores.rmse.value) || scores.rmse.margin > 0;
}

bool predicts_tokens(const Scores& scores) {
  return !std::isnan(scores.perplexity.value) || scores.perplexity.margin > 0;
}

std::optional<bool> accuracy_beats_a_guess(const Scores& scores) {
  const double guess = scores.guess_accuracy.value;
  const double lead = scores.accuracy.value - guess;
  if (std::isnan(lead)) return {};
  return lead > std::hypot(standard_errors * std::sqrt(guess * (1 - guess) / scores.units),
                           std::hypot(scores.accuracy.margin, scores.guess_accuracy.margin));
}

}  // namespace

Score withheld_if_noisy(const Score& score, double widest) {
  if (!(score.margin <= widest)) return {NAN, std::isfinite(score.margin) ? score.margin : 1};
  return {std::round(score.value * 1e6) / 1e6, score.margin};
}

Score share_of(double yes, double no, double noise) {
  if (yes + no < 2 * noise) return {NAN, 1};
  const double share = std::clamp(yes / (yes + no), 0.0, 1.0);
  return {share,
          noise > 0 ? deviations_of_margin * noise * std::hypot(share, 1 - share) / (yes + no) : 0};
}

std::string score_text(const Score& score, bool is_share) {
  if (std::isnan(score.value)) return score.margin > 0 ? "withheld, as too noisy to mean much" : "";
  std::string value =
      is_share ? fmt::format("{:.1f}%", 100 * score.value) : format_number(score.value, 3);
  if (score.margin == 0) return value;
  return value + " ± " +
         format_number(round_up(score.margin * (is_share ? 100 : 1), is_share ? 2 : 1));
}

Headline headline_of(const Scores& scores) {
  if (is_regression(scores)) return {"RMSE", scores.rmse, scores.guess_rmse};
  if (predicts_tokens(scores))
    return {"perplexity", scores.perplexity, {std::exp(scores.guess_loss.value)}};
  if (!scores.risks.empty() && scores.guess_accuracy.value > 1 - rare_outcome_share)
    return {"AUC", scores.auc, {0.5}};
  return {"accuracy", scores.accuracy, scores.guess_accuracy};
}

std::string beside_guess(const Headline& figure) {
  std::string text = score_text(figure.score, figure.is_share());
  if (text.empty() || std::isnan(figure.guess.value)) return text;
  return fmt::format("{}; a guess scores {}", text,
                     score_text({figure.guess.value}, figure.is_share()));
}

std::vector<Headline> all_scores(const Scores& scores) {
  std::vector<Headline> all{headline_of(scores)};
  for (const Headline& other : {Headline{"accuracy", scores.accuracy, scores.guess_accuracy},
                                {"AUC", scores.auc, {0.5}},
                                {"loss", scores.loss, scores.guess_loss}}) {
    if (other.name != all[0].name) all.push_back(other);
  }
  std::erase_if(all, [](const Headline& one) { return score_text(one.score, false).empty(); });
  return all;
}

std::string accuracy_caveat(const Scores& scores) {
  return headline_of(scores).name == "AUC" && scores.accuracy.value < scores.guess_accuracy.value
             ? "The guess has the higher accuracy only because it never flags the rare outcome. Go "
               "by the AUC."
             : "";
}

std::optional<bool> beats_a_guess(const Scores& scores) {
  if (is_regression(scores)) {
    const double lead = 0.99 * scores.guess_rmse.value - scores.rmse.value;
    if (std::isnan(lead)) return {};
    return lead > std::hypot(scores.rmse.margin, scores.guess_rmse.margin);
  }
  if (predicts_tokens(scores)) {
    const double lead = 0.99 * scores.guess_loss.value - scores.loss.value;
    return std::isnan(lead) ? std::nullopt : std::optional(lead > scores.loss.margin);
  }
  if (scores.risks.empty() || std::isnan(scores.auc.value)) {
    const std::optional<bool> by_accuracy = accuracy_beats_a_guess(scores);
    // A good model of a rare outcome may well have no more accuracy than a guess.
    return by_accuracy == false && headline_of(scores).name == "AUC" ? std::nullopt : by_accuracy;
  }
  // The standard error of the AUC of a random ranking (Mann and Whitney 1947).
  const Confusion counts = confusion_at(scores.risks, 0);
  const double error = std::sqrt((1 / counts.positives + 1 / counts.negatives) / 12);
  return scores.auc.value - 0.5 > std::hypot(standard_errors * error, scores.auc.margin);
}

std::string weakness_of(const Scores& scores, const Prepared& data) {
  const std::optional<bool> is_better = beats_a_guess(scores);
  if (is_better == false) {
    return "The model is no better than a guess, as far as the held-out records show. Check that "
           "the label is the right one; then try a larger ε, more records, or fewer and more "
           "telling inputs.";
  }
  if (!is_better && headline_of(scores).score.margin > 0) {
    return "The scores are too noisy to tell whether the model is better than a guess. Try a "
           "larger ε, or more records.";
  }
  if (scores.risks.empty()) return {};
  if (scores.loss.value - scores.loss.margin >
      1.02 * scores.guess_loss.value + scores.guess_loss.margin) {
    return "The model ranks records better than a guess, but its probabilities are worse than "
           "always answering the base rate. Try a larger C with a lower learning rate, or for a "
           "table the additive model.";
  }
  if (const double found = confusion_at(scores.risks, scores.threshold).recall(); found < 0.1) {
    return fmt::format(
        "At its threshold of {}%, the model finds only {:.0f}% of the class {}. Lower the "
        "threshold to find more.",
        format_number(100 * scores.threshold, 3), 100 * found,
        in_quotes(data.classes.at(data.positive_class)));
  }
  return {};
}

void describe_classes(Scores& scores, std::int64_t positive_class) {
  const Confusion counts = confusion_at(scores.risks, scores.threshold);
  const double missed = counts.positives - counts.true_positives;
  const double cleared = counts.negatives - counts.false_positives;
  // Each side of the threshold is taken to have half of the bins.
  const double noise =
      scores.risks.noise * std::sqrt(static_cast<double>(scores.risks.means.size()) / 2);
  scores.class_accuracy = {withheld_if_noisy(share_of(cleared, counts.false_positives, noise)),
                           withheld_if_noisy(share_of(counts.true_positives, missed, noise))};
  scores.confusion = {{std::llround(cleared), std::llround(counts.false_positives)},
                      {std::llround(missed), std::llround(counts.true_positives)}};
  if (positive_class == 1) return;
  std::ranges::reverse(scores.class_accuracy);
  std::ranges::reverse(scores.confusion);
  for (auto& row : scores.confusion) std::ranges::reverse(row);
}

Scores at_threshold(Scores scores, double threshold, std::int64_t positive_class) {
  if (scores.risks.empty() || std::isnan(threshold) || threshold == scores.threshold) return scores;
  scores.threshold = threshold;
  describe_classes(scores, positive_class);
  const Confusion counts = confusion_at(scores.risks, threshold);
  const double units = counts.positives + counts.negatives;
  const double noise =
      scores.risks.noise * std::sqrt(static_cast<double>(scores.risks.means.size()));
  scores.accuracy = withheld_if_noisy(
      share_of(counts.accuracy() * units, (1 - counts.accuracy()) * units, noise));
  scores.group_accuracy.clear();
  return scores;
}

}  // namespace noisefloor
