#include <random>

#include "engine/privacy/statistics/noisy_scores.h"
#include "engine/spec/headline.h"
#include "tests/support/testing.h"

namespace noisefloor::testing {
namespace {

/// Records whose true log-odds are Gaussian about −2.7, and a model that distorts those.
std::vector<Outcome> outcomes(int count, double slope, double shift, unsigned seed) {
  std::mt19937 random(seed);
  std::vector<Outcome> rows(count);
  for (Outcome& row : rows) {
    const double log_odds = std::normal_distribution(-2.7, 1.2)(random);
    row.label = std::bernoulli_distribution(logistic(log_odds))(random) ? 1 : 0;
    row.output = slope * log_odds + shift;
    row.guess = row.output > 0 ? 1 : 0;
    row.loss = std::log1p(std::exp(row.label == 1 ? -row.output : row.output));
  }
  return rows;
}

class ScoresTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void a_thresholds_confusion_matrix_is_a_count() {
    const std::vector<Outcome> rows = outcomes(3000, 1, 0, 1);
    const RiskHistogram risks = count_risks(rows, exact_risk_edges(), 1);
    for (const double threshold : {0.003, 0.05, 0.125, 0.5}) {
      std::array<double, 2> flagged{};
      for (const Outcome& row : rows)
        flagged.at(row.label) += logistic(row.output) >= threshold ? 1 : 0;
      const Confusion counts = confusion_at(risks, threshold);
      QCOMPARE(counts.false_positives, flagged[0]);
      QCOMPARE(counts.true_positives, flagged[1]);
    }
  }

  void the_correction_undoes_a_known_distortion_and_leaves_a_good_model_alone() {
    // The model says twice the true log-odds, less 1.
    const Correction found =
        fit_correction(count_risks(outcomes(40'000, 2, -1, 1), exact_risk_edges(), 1));
    VERIFY_NEAR(found.slope, 0.5, 0.04);
    VERIFY_NEAR(found.shift, 0.5, 0.15);
    double moved = 0;
    for (unsigned seed = 0; seed < 20; ++seed) {
      const Correction none =
          fit_correction(count_risks(outcomes(400, 1, 0, seed), exact_risk_edges(), 1));
      moved += std::abs(logit(none.of_probability(0.15)) - logit(0.15)) / 20;
    }
    // A free fit to 400 records would move it by about 0.14.
    QCOMPARE_LT(moved, 0.08);
  }

  void the_bins_keep_a_width_however_few_the_records() {
    for (int seed = 0; seed < 100; ++seed) {
      Queries queries(Key::from_seed(seed), Purpose::scores, 10);
      const RiskHistogram risks = noisy_scores(outcomes(30, 1 + seed % 2 * 40, 60, seed),
                                               {.classes = 2, .units = seed % 5 * 1.0}, queries)
                                      ->risks;
      QVERIFY(std::ranges::adjacent_find(risks.edges, std::greater_equal()) == risks.edges.end());
      for (const double mean : risks.means) QVERIFY(mean > 0 && mean < 1);
    }
  }

  void noisy_scores_stay_within_their_margins() {
    std::array<int, 4> misses{};
    constexpr int runs = 200;
    for (int seed = 0; seed < runs; ++seed) {
      std::vector<Outcome> rows = outcomes(seed % 2 == 0 ? 1500 : 8000, 1.3, seed % 3 - 1, seed);
      const auto count = static_cast<double>(rows.size());
      Queries queries(Key::from_seed(seed), Purpose::scores, 1.7);
      const Scores scores = *noisy_scores(
          rows,
          {.classes = 2, .units = count, .positive_share = 0.1, .threshold = NAN, .corrects = true},
          queries);
      QCOMPARE_LT(queries.left(), 1e-9);
      std::ranges::sort(rows, {}, &Outcome::output);
      std::array<double, 4> exact{};
      auto& [accuracy, loss, auc, negatives] = exact;
      for (const Outcome& row : rows) {
        const double risk = scores.correction.of_probability(logistic(row.output));
        accuracy += (risk >= scores.threshold) == (row.label == 1) ? 1 / count : 0;
        loss += std::min(-std::log(row.label == 1 ? risk : 1 - risk), 5.0) / count;
        auc += row.label == 1 ? negatives : 0;
        negatives += row.label == 0 ? 1 : 0;
      }
      auc /= negatives * (count - negatives);
      negatives /= count;
      for (std::size_t i = 0;
           const Score& score : {scores.accuracy, scores.loss, scores.auc, scores.guess_accuracy}) {
        misses.at(i) += std::abs(score.value - exact.at(i)) <= score.margin ? 0 : 1;
        ++i;
      }
    }
    // One in twenty is expected.
    QCOMPARE_LE(std::ranges::max(misses), runs / 10);
    QCOMPARE_GE(misses[0], 2);
  }

  void a_guess_is_told_from_a_model() {
    const Prepared data{.classes = {"no", "yes"}};
    const auto scored = [](const std::vector<Outcome>& rows) {
      Queries queries(Key::from_seed(3), Purpose::scores, 1.7);
      return *noisy_scores(rows, {.classes = 2, .units = 5000, .positive_share = 0.1}, queries);
    };
    const Scores good = scored(outcomes(5000, 1, 0, 1));
    QCOMPARE(headline_of(good).name, "AUC");
    QCOMPARE(beats_a_guess(good), true);
    QCOMPARE(weakness_of(at_threshold(good, 0.15, 1), data), "");
    VERIFY_CONTAINS(weakness_of(at_threshold(good, 0.9, 1), data).c_str(),
                    R"(of the class "yes". Lower the threshold)");
    VERIFY_CONTAINS(weakness_of(scored(outcomes(5000, 1, -4, 1)), data).c_str(),
                    "worse than always answering the base rate");
    std::vector<Outcome> shuffled = outcomes(5000, 1, 0, 1);
    for (std::size_t i = 0; i < 2500; ++i) std::swap(shuffled[i].label, shuffled[i + 2500].label);
    VERIFY_CONTAINS(weakness_of(scored(shuffled), data).c_str(), "no better than a guess");
  }
};

NOISEFLOOR_SUITE(ScoresTest);

}  // namespace
}  // namespace noisefloor::testing

#include "scores_test.moc"
