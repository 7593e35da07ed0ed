#include <numeric>
#include <random>

#include "engine/accounting/normal.h"
#include "engine/audit/canaries.h"
#include "engine/audit/membership.h"
#include "engine/audit/reconstruction.h"
#include "engine/data/images/image_file.h"
#include "engine/data/load.h"
#include "tests/engine/fixtures.h"
#include "tests/support/stand_in_gpu.h"
#include "tests/support/testing.h"

namespace noisefloor::testing {
namespace {

using namespace audit;

double mean(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

Experiment fashion(const char* preset) {
  Experiment experiment = default_experiment();
  experiment.model.preset = preset;
  experiment.training.seed = 1;
  return experiment;
}

class AuditTest : public QObject {
  Q_OBJECT

  CanaryAudit audited(const Json& settings, const CanaryOptions& wanted = {},
                      const char* device = "cpu") const {
    const Json layers = with_head(R"({"type":"linear","out_features":4}, {"type":"tanh"})");
    return audit_with_canaries(experiment_on(layers, settings), data_, wanted, {.device = device});
  }

  static Json at_epsilon_2() {
    return {{"privacy.noise_multiplier", nullptr},
            {"privacy.target_epsilon", 2},
            {"training.steps", 100}};
  }

  Dataset data_ = random_data(80, {6});

 private Q_SLOTS:
  void the_bound_has_the_papers_values_and_a_closed_form() {
    VERIFY_NEAR(refuted_epsilon(100, {100, 75}, 0, 0.05), 0.702, 1e-3);
    VERIFY_NEAR(refuted_epsilon(100, {100, 75}, 1e-4, 0.05), 0.699, 1e-3);
    VERIFY_NEAR(refuted_epsilon(1000, {100, 75}, 1e-4, 0.05), 0.673, 1e-3);
    // With δ = 0, 500 right guesses in a row have the chance p⁵⁰⁰.
    const double p = std::pow(0.05, 1.0 / 500);
    VERIFY_NEAR(refuted_epsilon(500, {500, 500}, 0, 0.05), std::log(p / (1 - p)), 2e-4);
    QCOMPARE(refuted_epsilon(100, {100, 50}, 0, 0.05), 0);
  }

  void the_bound_seldom_passes_the_epsilon_of_randomised_response() {
    std::mt19937 random(1);
    std::bernoulli_distribution is_truthful(1 / (1 + std::exp(-1.0)));
    std::uniform_real_distribution<> jitter;
    int too_high = 0;
    double total = 0;
    constexpr int trials = 200;
    for (int trial = 0; trial < trials; ++trial) {
      std::array<std::vector<double>, 2> scores;
      for (int canary = 0; canary < 1000; ++canary) {
        const bool is_in = random() % 2 == 1;
        scores.at(is_in).push_back((is_truthful(random) == is_in ? 2 : 0) + jitter(random));
      }
      const double bound = best_guesses(scores[1], scores[0], 0).epsilon;
      too_high += bound > 1 ? 1 : 0;
      total += bound;
    }
    QCOMPARE_LE(too_high, trials / 20);
    QCOMPARE_GT(total / trials, 0.75);
    QCOMPARE(best_guesses(std::vector(500, 1.0), std::vector(500, 1.0), 0).epsilon, 0);
  }

  void the_area_under_a_curve_counts_pairs() {
    std::mt19937 random(2);
    audit::Scores scores;
    for (int i = 0; i < 70; ++i)
      (i < 30 ? scores.members : scores.others)
          .push_back(static_cast<double>(random() % (i < 30 ? 9 : 6)));
    double wins = 0;
    for (const double member : scores.members) {
      for (const double other : scores.others)
        wins += member > other ? 1 : member == other ? 0.5 : 0;
    }
    VERIFY_NEAR(area_under(measured_roc(scores)), wins / (30 * 40), 1e-12);
    VERIFY_NEAR(advantage(measured_roc({{3, 2, 0}, {1, 0, 0, 2}})), 2.0 / 3 - 0.25, 1e-12);
  }

  void canaries_meet_the_gaussian_mechanism_data() {
    QTest::addColumn<QString>("settings");
    QTest::newRow("sgd") << R"({"optimizer.momentum": 0, "optimizer.weight_decay": 0.1})";
    QTest::newRow("momentum") << R"({"optimizer.momentum": 0.9, "privacy.max_grad_norm": 30})";
    QTest::newRow("adam") << R"({"optimizer.name": "adam", "optimizer.weight_decay": 0.1})";
    QTest::newRow("adamw") << R"({"optimizer.name": "adamw", "training.ema_decay": 0.5})";
    QTest::newRow("rmsprop") << R"({"optimizer.name": "rmsprop", "optimizer.momentum": 0})";
    QTest::newRow("rmsprop with momentum")
        << R"({"optimizer.name": "rmsprop", "optimizer.momentum": 0.5})";
    QTest::newRow("per layer")
        << R"({"privacy.clipping": "per_layer", "privacy.layer_bounds": [1, 3]})";
    QTest::newRow("automatic") << R"({"privacy.clipping": "automatic"})";
    QTest::newRow("a schedule of C") << R"({"privacy.clip_schedule.type": "cosine"})";
    QTest::newRow("copies") << R"({"training.augmentation_multiplicity": 3})";
  }

  // Nine full batches at σ = 2 have μ = 1.5, and a log likelihood ratio of N(±μ²/2, μ²).
  void canaries_meet_the_gaussian_mechanism() {
    QFETCH(const QString, settings);
    Json all = parse_json(settings.toStdString());
    all.update(
        {{"privacy.noise_multiplier", 2}, {"training.batch_size", 80}, {"training.steps", 9}});
    const CanaryAudit found = audited(all);
    VERIFY_NEAR(mean(found.scores.members), 1.125, 0.07);
    VERIFY_NEAR(mean(found.scores.others), -1.125, 0.07);
    VERIFY_NEAR(area_under(measured_roc(found.scores)), 1 - normal_tail(1.5 / std::sqrt(2)), 0.012);
    QVERIFY(!found.refutes_claim());
  }

  void a_sound_run_is_not_refuted_and_its_curve_meets_the_bound() {
    for (const char* clipping : {"flat", "adaptive"}) {
      Json settings = at_epsilon_2();
      settings["privacy.clipping"] = clipping;
      const CanaryAudit found = audited(settings);
      VERIFY_NEAR(found.epsilon, 2, 0.01);
      QCOMPARE_GT(found.guesses.epsilon, 0.4);
      QCOMPARE_LT(found.guesses.epsilon, 2);
      VERIFY_NEAR(area_under(measured_roc(found.scores)), area_under(found.bound), 0.025);
    }
  }

  void the_curve_test_has_its_risk_and_its_power_on_randomised_response() {
    std::mt19937 random(3);
    const auto tested = [&](double truthful, double advantage) {
      std::vector<Canary> canaries(2000);
      for (Canary& canary : canaries) {
        canary.is_trained_on = random() % 2 == 1;
        const bool says_in = std::bernoulli_distribution(truthful)(random) == canary.is_trained_on;
        canary.score = says_in ? 8 : 7;
      }
      return test_curve(canaries, advantage);
    };
    int below_a_tenth = 0;
    for (int trial = 0; trial < 300; ++trial) {
      below_a_tenth += tested(0.7, 0.4).p_value <= 0.1 ? 1 : 0;
      QVERIFY(tested(0.8, 0.4).refutes_curve());
    }
    QCOMPARE_LE(below_a_tenth, 40);
    QCOMPARE_GE(below_a_tenth, 5);
    // By exact arithmetic, Binomial(2000, 0.7) passes 1,462 with a chance of 0.00104, and 1,463
    // with one of 0.00088.
    QCOMPARE(tested(0.7, 0.4).allowed, 1463);
    QVERIFY(!tested(1, 1).can_refute());
  }

  void subtle_faults_are_caught_and_sound_runs_are_not_data() {
    QTest::addColumn<QString>("fault");
    QTest::addColumn<double>("epsilon");
    for (const char* fault : {"none", "less_noise", "doubled_rate", "counted_twice"}) {
      for (const double epsilon : {4.0, 12.0})
        QTest::addRow("%s at %g", fault, epsilon) << fault << epsilon;
    }
  }

  void subtle_faults_are_caught_and_sound_runs_are_not() {
    QFETCH(const QString, fault);
    QFETCH(const double, epsilon);
    for (int seed = 1; seed <= 5; ++seed) {
      Json settings = at_epsilon_2();
      settings.update({{"privacy.target_epsilon", epsilon}, {"training.seed", seed}});
      const CanaryAudit found = audited(settings, {.fault = fault.toStdString()});
      VERIFY_NEAR(found.epsilon, epsilon, 0.01 * epsilon);
      QCOMPARE(found.refutes_claim(), fault != "none");
      // A sound run's attack reaches the curve, or the test would have little power.
      if (fault == "none") VERIFY_NEAR(found.curve.right, found.curve.expected, 200);
    }
  }

  void planted_faults_are_caught() {
    for (const char* fault : {"weak_noise", "no_clipping"}) {
      const CanaryAudit found = audited(at_epsilon_2(), {.fault = fault});
      VERIFY_NEAR(found.epsilon, 2, 0.01);
      QCOMPARE_GT(found.guesses.epsilon, 5);
      VERIFY_CONTAINS(found.verdict().c_str(), "caught");
    }
    const Json capped{{"privacy.target_epsilon", 3}, {"training.steps", 100}};
    QCOMPARE(audited(capped, {.fault = "weak_noise"}).steps, audited(capped).steps);
    VERIFY_CONTAINS(
        audited({{"privacy.noise_multiplier", 0.1}, {"training.batch_size", 80}}).verdict().c_str(),
        "cannot test the claim");
    VERIFY_REFUSES(audited({{"privacy.noise_multiplier", 0}}, {.fault = "weak_noise"}),
                   "claims nothing");
    VERIFY_REFUSES(audited({{"training.batch_size", 60}}, {.fault = "doubled_rate"}),
                   "cannot be doubled");
    VERIFY_REFUSES(audited(at_epsilon_2(), {.canaries = 100}), "from 5000");
  }

  void a_run_without_noise_is_shown_to_leak() {
    for (const Json& settings : {Json{{"privacy.noise_multiplier", 0}, {"training.steps", 100}},
                                 Json{{"privacy.enabled", false}, {"training.steps", 100}}}) {
      const CanaryAudit found = audited(settings);
      QVERIFY(std::isinf(found.epsilon));
      QCOMPARE_GT(found.guesses.epsilon, 6);
    }
  }

  void a_gpu_gives_the_same_scores() {
    const StandInGpu& gpu = StandInGpu::install();
    const Json settings{{"training.steps", 6}};
    const auto there = audited(settings, {}, "cuda").scores.members;
    QCOMPARE_GT(gpu.replays, 0);
    QCOMPARE_LT(distance(at::tensor(there), at::tensor(audited(settings).scores.members)), 1e-4);
  }

  void a_model_that_learns_by_heart_gives_its_members_away() {
    // Labels that mean nothing can be learned only by heart.
    Dataset data = random_data(600, {200});
    data.test.x = normal({600, 200}, 77);
    const Json settings{{"privacy.noise_multiplier", nullptr},
                        {"privacy.target_epsilon", 0.5},
                        {"training.batch_size", 1000},
                        {"training.steps", 200}};
    const Experiment experiment = experiment_on(one_linear_layer(), settings);
    const Membership found = infer_membership(experiment, data, 150, {.device = "cpu"});
    QCOMPARE(found.plain.losses.members.size(), 150U);
    QCOMPARE_GT(area_under(found.plain.roc), 0.8);
    VERIFY_NEAR(area_under(found.with_privacy.roc), 0.53, 0.08);
    VERIFY_NEAR(mean(found.plain.losses.others), found.plain.evaluation.loss, 1e-4);
    data.test = data.test.rows(at::arange(0));
    VERIFY_REFUSES(infer_membership(experiment, data, {}, {}), "held-out");
  }

  void a_gradient_gives_its_picture_away_until_it_is_noised() {
    const Dataset data = load_dataset(default_experiment().data);
    int frames = 0;
    const Reconstruction found =
        reconstruct(fashion("cnn"), data, 2, unmonitored, [&](const auto&) { ++frames; });
    QCOMPARE_GT(frames, 50);
    const auto as_tensor = [&](std::size_t i) { return at::tensor(found.pictures[i].pixels); };
    const Tensor record = data.train.x[1].flatten();
    QVERIFY(as_tensor(0).equal(record));
    const auto correlation = [&](std::size_t i) {
      return at::stack({as_tensor(i), record}).to(at::kDouble).corrcoef()[0][1].item<double>();
    };
    for (const std::size_t i : {1, 2, 5})
      VERIFY_NEAR(found.pictures[i].correlation, correlation(i), 0.01);
    QCOMPARE_GT(correlation(1), 0.85);
    QCOMPARE_GT(correlation(2), 0.85);
    QCOMPARE_LT(std::abs(correlation(5)), 0.2);
    const Image strip = decode_image(as_png(found));
    QVERIFY(at::tensor(strip.pixels).view({28, 6, 28}).select(1, 5).flatten().equal(as_tensor(5)));

    VERIFY_REFUSES(reconstruct(fashion("cnn"), data, 99'999), "there is no record 99,999");
    VERIFY_REFUSES(reconstruct(fashion("scatter-linear"), data, 1), "scattering");
    VERIFY_REFUSES(reconstruct(experiment_on(one_linear_layer()), data_, 1), "pictures");
  }
};

NOISEFLOOR_SUITE(AuditTest);

}  // namespace
}  // namespace noisefloor::testing

#include "audit_test.moc"
