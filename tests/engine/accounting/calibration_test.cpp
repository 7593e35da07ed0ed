#include "engine/accounting/budget_check.h"
#include "engine/accounting/risk.h"
#include "tests/support/testing.h"

namespace noisefloor {
namespace {

class CalibrationTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void noise_lands_just_under_the_target() {
    for (const Accountant accountant : {Accountant::prv, Accountant::rdp, Accountant::gdp}) {
      for (const double target : {0.01, 0.5, 3.0, 10.0, 1000.0}) {
        for (const auto& [rate, steps] : {std::pair(0.004, 5000), {0.3, 7}, {1.0, 1}}) {
          const double sigma =
              calibrate_noise({.sample_rate = rate, .steps = steps}, {target, 1e-5, accountant});
          const double spent = epsilon({{sigma, rate, steps}}, 1e-5, accountant);
          QCOMPARE_LE(spent, target);
          QCOMPARE_GE(spent, target * 0.999);
        }
      }
    }
  }

  void schedules_and_earlier_spending_count() {
    for (const std::string& type : schedule_types()) {
      Plan plan{.sample_rate = 0.02,
                .steps = 700,
                .noise_schedule = {type, 0.4, 4},
                .spent = {{1.5, 0.01, 300}}};
      plan.noise_multiplier = calibrate_noise(plan, {2});
      History taken = plan.spent;
      for (int step = 0; step < 700; ++step)
        append(taken,
               {plan.noise_multiplier * schedule_factor(plan.noise_schedule, step, 700), 0.02, 1});
      QVERIFY(taken == plan.history());
      QCOMPARE(taken.back().noise_multiplier,
               plan.noise_multiplier * (type == "constant" ? 1 : 0.4));
      QCOMPARE_LE(epsilon(taken, 1e-5), 2);
      QCOMPARE_GE(epsilon(taken, 1e-5), 1.998);
    }
    VERIFY_REFUSES(calibrate_noise({.sample_rate = 0.1, .steps = 1, .spent = {{1, 1, 1}}}, {2}),
                   "leaves nothing");
  }

  void schedules_have_their_shapes() {
    QCOMPARE(scheduled({8, 0.1, 10}, {"step", 0.25, 3}),
             (History{{8, 0.1, 4}, {4, 0.1, 3}, {2, 0.1, 3}}));
    QCOMPARE(schedule_factor({"exponential", 0.25}, 1, 3), 0.5);
    QCOMPARE(schedule_factor({"cosine", 0.2}, 1, 4), 0.8);
  }

  void whole_numbers_are_the_last_that_fit() {
    const Plan plan{.noise_multiplier = 1.2, .records = 50'000, .batch_size = 500, .epochs = 10};
    const auto is_edge = [](Plan found, std::int64_t Plan::* field, int next) {
      const bool fits = epsilon(found.history(), 1e-5) <= 2;
      found.*field += next;
      return fits && epsilon(found.history(), 1e-5) > 2 * (1 - 1e-4);
    };
    QVERIFY(
        is_edge({.noise_multiplier = 1.2, .sample_rate = 0.01, .steps = calibrate_steps(plan, {2})},
                &Plan::steps, 1));
    Plan solved = plan;
    solved.batch_size = calibrate_batch_size(plan, {2});
    QVERIFY(is_edge(solved, &Plan::batch_size, 1));
    solved = plan;
    solved.records = calibrate_records(plan, {2});
    QVERIFY(is_edge(solved, &Plan::records, -1));
    QCOMPARE(calibrate_steps({.noise_multiplier = 0.5, .sample_rate = 1}, {0.1}), 0);
  }

  void a_risk_can_be_the_target() {
    Plan plan{.sample_rate = 0.01, .steps = 2000};
    plan.noise_multiplier =
        calibrate_noise(plan, {.value = 0.1, .measure = Target::Measure::advantage});
    VERIFY_NEAR(attack_advantage(privacy_profile(plan.history())), 0.09995, 0.00005);
    plan.noise_multiplier =
        calibrate_noise(plan, {.value = 0.05, .measure = Target::Measure::true_positive_rate});
    VERIFY_NEAR(true_positive_rate(privacy_profile(plan.history()), 0.01), 0.049975, 0.000025);
    VERIFY_REFUSES(
        calibrate_noise(plan, {.value = 0.005, .measure = Target::Measure::true_positive_rate}),
        "blind guess");
    VERIFY_REFUSES(calibrate_noise(plan, {0}), "target ε");
  }

  void epochs_round_up_to_steps() {
    QCOMPARE(steps_for_epochs(20, 10'000, 512), 391);
    QCOMPARE(steps_for_epochs(1.1, 1000, 10), 110);
    QCOMPARE(steps_for_epochs(7, 1, 0.07), 100);
  }

  void a_budget_stops_at_the_last_step_that_fits_however_sigma_moves() {
    for (const double drift : {0.0, -0.004, 0.002}) {
      BudgetCheck budget({1.5});
      History taken;
      for (std::int64_t step = 0;; ++step) {
        const Phase rest{1.6 + drift * static_cast<double>(step - step % 10), 0.03, 5000 - step};
        const Phase next{rest.noise_multiplier, rest.sample_rate, 1};
        if (!budget.allows(taken, step, rest.noise_multiplier, [&] { return History{rest}; })) {
          QCOMPARE_GT(epsilon(concatenated(taken, {next}), 1e-5), 1.5);
          break;
        }
        append(taken, next);
        if (step == 400 && drift > 0) break;
      }
      QCOMPARE_LE(epsilon(taken, 1e-5), 1.5);
    }
  }
};

NOISEFLOOR_SUITE(CalibrationTest);

}  // namespace
}  // namespace noisefloor

#include "calibration_test.moc"
