#pragma once

#include <optional>

#include "engine/spec/released.h"

// What a model's scores say, for the window, the command line and the report alike.
namespace noisefloor {

/// The score that suits a task, beside what a guess would score.
struct Headline {
  std::string name;  ///< "accuracy", "AUC" for a rare outcome, "RMSE" or "perplexity".
  Score score;
  Score guess;

  bool is_share() const { return name == "accuracy"; }
};

Headline headline_of(const Scores& scores);

/// Such as "84.7% ± 0.2"; nothing for a score that does not apply.
std::string score_text(const Score& score, bool is_share);

/// Such as "0.83 ± 0.04; a guess scores 0.5"; nothing if the score does not apply.
std::string beside_guess(const Headline& figure);

/// The accuracy, the AUC, the RMSE and the loss, as far as they apply, with the headline first.
std::vector<Headline> all_scores(const Scores& scores);

/// Why a model of a rare outcome may have less accuracy than a guess; nothing for other models.
std::string accuracy_caveat(const Scores& scores);

/// Whether the model beats a guess by more than noise and chance explain. Nothing if the scores are
/// missing, or too noisy to tell.
std::optional<bool> beats_a_guess(const Scores& scores);

/// What is wrong with the model and what to try, in a sentence or two; nothing if all is well.
std::string weakness_of(const Scores& scores, const Prepared& data);

/// The scores of two classes, with the accuracies and the confusion matrix at another threshold.
/// The groups' accuracies cannot be moved, and are left out.
Scores at_threshold(Scores scores, double threshold, std::int64_t positive_class);

/// Sets only the classes' accuracies and the confusion matrix, from the histogram.
void describe_classes(Scores& scores, std::int64_t positive_class);

/// Noise stays within this many of its standard deviations 19 times in 20.
inline constexpr double deviations_of_margin = 1.96;
/// An accuracy whose margin is wider is withheld.
inline constexpr double widest_margin = 0.05;

Score withheld_if_noisy(const Score& score, double widest = widest_margin);

/// yes / (yes + no), where each has noise of this deviation.
Score share_of(double yes, double no, double noise);

}  // namespace noisefloor
