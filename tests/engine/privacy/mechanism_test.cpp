#include "engine/privacy/mechanism.h"

#include "engine/training/optimizer.h"
#include "tests/engine/fixtures.h"
#include "tests/support/testing.h"

namespace noisefloor::testing {
namespace {

class MechanismTest : public QObject {
  Q_OBJECT

  /// For 400 records, in batches of 8.
  static RunPlan plan(const Json& settings) {
    return plan_run(experiment_on(one_linear_layer(), settings), random_data(400, {5}).summary);
  }

 private Q_SLOTS:
  void a_budget_gives_a_key_for_each_step_that_fits_and_records_it() {
    const RunPlan limited = plan({{"privacy.target_epsilon", 1.5}, {"training.steps", 5000}});
    Budget budget(limited);
    const auto upcoming = [&] { return limited.upcoming(budget.steps(), 1); };
    const std::int64_t foreseen = total_steps(budget.affordable(5000, upcoming()));
    QCOMPARE(budget.steps(), 0);
    std::int64_t keys = 0;
    while (const auto key = budget.spend({1, 0.02, 1}, upcoming)) QCOMPARE(key->step, keys++);
    QCOMPARE(budget.history(), (History{{1, 0.02, keys}}));
    QVERIFY(foreseen > 0.9 * keys && foreseen <= keys);
    QCOMPARE_LE(epsilon({{1, 0.02, keys}}, 1e-5), 1.5);
    QCOMPARE_GT(epsilon({{1, 0.02, keys + 1}}, 1e-5), 1.5);
    QVERIFY(budget.affordable(1, upcoming()).empty());

    Budget resumed(limited);
    resumed.restore(budget.history());
    QVERIFY(!resumed.spend({1, 0.02, 1}, upcoming));
  }

  void batches_are_drawn_at_the_rate_that_is_recorded() {
    constexpr int steps = 2000;
    const RunPlan planned = plan({{"training.steps", steps}});
    Budget budget(planned);
    SubsampledGaussian mechanism(planned, 400, 1);
    std::vector<double> sizes;
    while (const auto key = budget.spend(mechanism.event(1), {}))
      sizes.push_back(mechanism.sample(*key).numel());
    QCOMPARE(budget.history(), (History{{1, 0.02, steps}}));
    // Those of a binomial, within four standard errors.
    VERIFY_NEAR(at::tensor(sizes).mean().item<double>(), 400 * 0.02, 0.25);
    VERIFY_NEAR(at::tensor(sizes).var().item<double>(), 400 * 0.02 * 0.98, 1);
  }

  void the_noise_is_that_of_the_recorded_event() {
    constexpr int count = 200'000;
    const RunPlan planned = plan({{"optimizer.name", "sgd"}, {"optimizer.momentum", 0}});
    Budget budget(planned);
    SubsampledGaussian mechanism(planned, 400, count);
    const Tensor weights = at::zeros({count});
    Optimizer optimizer(planned.experiment.optimizer, 0, weights);
    const auto key = budget.spend(mechanism.event(3), {});
    mechanism.sample(*key);
    const Tensor sums = at::full({2, count}, 2.0F);
    mechanism.add_noise_and_update(*key, sums, /*max_grad_norm=*/0.5,
                                   optimizer.rule(optimizer.count_update(), 1));
    // The sum of 4, and noise of σ·C, over the expected batch size.
    VERIFY_NEAR(weights.mean().item<double>(), -4.0 / 8, 0.002);
    VERIFY_NEAR(weights.std().item<double>(), 3 * 0.5 / 8, 0.002);
    QVERIFY(!sums.any().item<bool>());
  }
};

NOISEFLOOR_SUITE(MechanismTest);

}  // namespace
}  // namespace noisefloor::testing

#include "mechanism_test.moc"
