#include "engine/store/snapshots.h"
#include "tests/ui/driver.h"
#include "ui/base/text.h"

namespace noisefloor::testing {
namespace {

class SteeringTest : public QObject {
  Q_OBJECT

  using State = ui::RunController::State;

  static constexpr const char* digits =
      R"({"data": {"builtin": "digits"}, "privacy": {"target_epsilon": 3}, "training": {"steps": 200, "seed": 1}})";

  static std::size_t stepsShown(const Driver& driver) { return driver.points("loss", 0).size(); }

  static void moveNoiseTo(const Driver& driver, int position) {
    driver.slider("privacy.noise_multiplier")->setSliderPosition(position);
  }

 private Q_SLOTS:
  void a_held_slider_forecasts_the_step_at_which_the_run_then_pauses() {
    Driver driver;
    QVERIFY(driver.open(digits));
    WAIT_FOR(driver.train().draft().plan());
    const Experiment before = driver.train().draft().experiment();
    driver.press("step");
    WAIT_FOR(stepsShown(driver) == 1 && driver.is(State::paused));
    QSlider* slider = driver.slider("privacy.noise_multiplier");
    slider->setSliderDown(true);
    moveNoiseTo(driver, slider->value() - 30);
    const double sigma = driver.text("privacy.noise_multiplier")->text().toDouble();
    driver.press("step");
    WAIT_FOR(stepsShown(driver) == 2);
    QVERIFY(driver.find<ui::ChartView>("loss")->content().marks.empty());
    slider->setSliderDown(false);
    WAIT_FOR(driver.train().tracker().isUpToDate());

    // The oracle tries one step at a time.
    const RunPlan plan = *driver.train().draft().plan();
    const auto costAt = [&](std::int64_t step) {
      return epsilon(
          {{plan.noise_multiplier, plan.sample_rate, 2}, {sigma, plan.sample_rate, step - 2}},
          1e-5);
    };
    std::int64_t last = 3;
    while (costAt(last + 1) <= 3) ++last;
    QCOMPARE(driver.train().tracker().ending()->step, last);
    VERIFY_CONTAINS(driver.label("ending"), "the budget is spent at step");
    VERIFY_NEAR(driver.train().tracker().ending()->epsilon, costAt(200), 0.02);

    driver.press("run");
    WAIT_FOR(driver.train().controller().isAtBudget());
    QCOMPARE(std::ssize(driver.points("loss", 0)), last);
    VERIFY_CONTAINS(driver.dangers(), QString("is spent at step %1").arg(last));
    QVERIFY(driver.click("Go on past it"));
    WAIT_FOR(driver.is(State::idle) && driver.train().tracker().isUpToDate());

    const RunResult& result = *driver.train().result();
    const StoredRun stored = Workspace(default_workspace()).run(result.id);
    QCOMPARE_GT(costAt(200), 3.5);
    for (const double reported :
         {result.epsilon, stored.entry.epsilon, stored.plan.epsilon(stored.charged),
          driver.train().tracker().spent()})
      VERIFY_NEAR(reported, costAt(200), 1e-6);
    QVERIFY(!result.is_certified && driver.train().draft().experiment() == before);
    WAIT_FOR(driver.text("privacy.target_epsilon")->text() == "3");
    QCOMPARE(driver.label("spent"), "ε " + ui::epsilonText(result.epsilon) + " of 3.00");

    QVERIFY(driver.click("Branch"));
    WAIT_FOR(driver.is(State::paused));
    VERIFY_CONTAINS(driver.dangers(), "past its budget");
    VERIFY_CONTAINS(driver.notices(), "The branch waits");
    QCOMPARE(driver.find<ui::ChartView>("epsilon")->content().level->value, 3);
  }

  void a_steered_bound_reaches_the_next_run_only_if_it_is_kept() {
    Driver driver;
    QVERIFY(driver.open(digits));
    const Experiment before = driver.train().draft().experiment();
    driver.press("step");
    WAIT_FOR(driver.is(State::paused));
    driver.type("privacy.max_grad_norm", "17");
    driver.press("run");
    WAIT_FOR(driver.is(State::idle));
    QVERIFY(driver.train().draft().experiment() == before);
    QCOMPARE_NE(driver.text("privacy.max_grad_norm")->text(), "17");
    QVERIFY(driver.click("Keep its C and rate"));
    Experiment kept = before;
    kept.privacy.max_grad_norm = 17;
    QVERIFY(driver.train().draft().experiment() == kept);
  }

  void more_noise_at_the_budget_goes_on_within_it() {
    Driver driver;
    QVERIFY(driver.open(digits));
    driver.press("step");
    WAIT_FOR(driver.is(State::paused));
    driver.type("privacy.noise_multiplier", "0.9");
    driver.press("run");
    WAIT_FOR(driver.train().controller().isAtBudget());
    driver.type("privacy.noise_multiplier", "500");
    QCOMPARE(driver.dangers(), "");
    driver.press("run");
    WAIT_FOR(driver.is(State::idle));
    QCOMPARE(driver.train().result()->status, RunResult::Status::finished);
    QCOMPARE_LE(epsilon(driver.train().result()->history, 1e-5), 3);
  }

  void a_run_that_waits_at_its_budget_can_branch() {
    Driver driver;
    QVERIFY(driver.open(digits));
    driver.press("step");
    WAIT_FOR(driver.is(State::paused));
    driver.type("privacy.noise_multiplier", "0.9");
    driver.press("run");
    WAIT_FOR(driver.train().controller().isAtBudget());
    driver.find<QSlider>("go back")->setValue(0);
    QVERIFY(driver.click("Branch"));
    WAIT_FOR(driver.is(State::paused));
    QVERIFY(driver.click("Go on"));
    WAIT_FOR(driver.is(State::idle));
    QCOMPARE(driver.train().result()->status, RunResult::Status::finished);
  }

  void a_pace_stretches_the_run_and_can_be_lifted() {
    Driver driver;
    QVERIFY(driver.open(digits));
    driver.press("run");
    WAIT_FOR(driver.train().result());
    const double loss = driver.train().result()->evaluation.loss;
    auto* pace = driver.find<QComboBox>("pace");
    pace->setCurrentText("10 minutes");
    driver.press("run");
    WAIT_FOR(driver.is(State::running) && stepsShown(driver) == 1);
    pace->setCurrentText("Full speed");
    WAIT_FOR(driver.is(State::idle));
    QCOMPARE(driver.train().result()->evaluation.loss, loss);
  }

  void a_branch_is_the_run_that_planned_the_same_change() {
    Driver driver;
    QVERIFY(driver.open(digits));
    driver.press("run");
    WAIT_FOR(driver.is(State::idle));
    const RunResult first = *driver.train().result();
    const std::vector<QPointF> firstLoss = driver.points("loss", 0);
    driver.find<QSlider>("go back")->setValue(5);
    QCOMPARE(driver.find<ui::ChartView>("loss")->content().guide->first, 50);
    QVERIFY(driver.click("Branch"));
    WAIT_FOR(driver.is(State::paused));
    QCOMPARE(stepsShown(driver), 50U);
    driver.type("privacy.noise_multiplier", "9");
    QVERIFY(driver.click("Go on"));
    WAIT_FOR(driver.is(State::idle));

    const RunResult branch = *driver.train().result();
    QVERIFY(branch.id != first.id && !branch.is_certified);
    const double rate = first.plan.sample_rate;
    VERIFY_NEAR(branch.epsilon,
                epsilon({{first.plan.noise_multiplier, rate, 50}, {9, rate, 150}}, 1e-5), 1e-9);
    QCOMPARE(driver.points("loss", 0)[50], firstLoss[50]);
    QCOMPARE_NE(driver.points("loss", 0)[51], firstLoss[51]);
    WAIT_FOR(driver.find<ui::ChartView>("quality")->content().series.size() == 2);
    QCOMPARE(driver.points("quality", 1).back().y(), 100 * first.evaluation.accuracy);
    const Workspace workspace(default_workspace());
    VERIFY_CONTAINS(workspace.run(branch.id).entry.title().c_str(), "branch at step 50");

    driver.train().open(as_steered(workspace.run(branch.id)));
    driver.press("run");
    WAIT_FOR(driver.is(State::idle));
    QCOMPARE(read_file(driver.train().result()->folder / weights_file),
             read_file(branch.folder / weights_file));
    WAIT_FOR(driver.find<ui::ChartView>("quality")->content().series.size() == 1);
  }

  void a_release_run_neither_branches_nor_passes_its_budget() {
    Driver driver;
    QVERIFY(driver.open(
        R"({"data": {"builtin": "digits"}, "privacy": {"mode": "release", "steerable": true}, "training": {"steps": 200}})"));
    driver.press("step");
    WAIT_FOR(driver.is(State::paused));
    driver.type("privacy.noise_multiplier", "1");
    driver.train().controller().steer({.passes_budget = true});
    driver.press("step");
    WAIT_FOR(driver.dangers().contains("cannot pass its budget"));
    driver.type("privacy.noise_multiplier", "1.1");
    driver.press("run");
    WAIT_FOR(driver.is(State::idle));
    const RunResult& result = *driver.train().result();
    QCOMPARE(result.status, RunResult::Status::budget_reached);
    const Workspace workspace(default_workspace());
    QVERIFY(snapshot_steps(workspace, result.id).empty());
    VERIFY_REFUSES(store_branch(workspace, result.id, 0), "only an Explore run can branch");
  }
};

NOISEFLOOR_SUITE(SteeringTest);

}  // namespace
}  // namespace noisefloor::testing

#include "steering_test.moc"
