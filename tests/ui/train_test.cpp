#include "engine/spec/experiment_file.h"
#include "tests/ui/driver.h"
#include "ui/base/text.h"

namespace noisefloor::testing {
namespace {

using State = ui::RunController::State;

constexpr const char* endless =
    R"({"data": {"builtin": "digits"}, "privacy": {"noise_multiplier": 20}, "training": {"steps": 5000000, "seed": 1}})";

class TrainTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void the_charts_show_what_the_engine_did() {
    Driver driver;
    std::vector<StepReport> reports;
    connect(&driver.train().controller(), &ui::RunController::progressed, this,
            [&](const Progress& progress) {
              if (const auto* report = std::get_if<StepReport>(&progress))
                reports.push_back(*report);
            });
    WAIT_FOR(driver.train().draft().plan());
    const RunPlan plan = *driver.train().draft().plan();
    const Experiment before = driver.train().draft().experiment();
    driver.press("run");
    WAIT_FOR(reports.size() >= 10);
    // Less noise than planned, so the run must pause at its budget.
    QTest::keyClick(driver.slider("privacy.noise_multiplier"), Qt::Key_PageDown);
    const double sigma = driver.text("privacy.noise_multiplier")->text().toDouble();
    QCOMPARE_LT(sigma, plan.noise_multiplier * 0.7);
    WAIT_FOR(driver.train().controller().isAtBudget());
    QVERIFY(driver.click("Stop here"));
    WAIT_FOR(driver.is(State::idle) && driver.train().tracker().isUpToDate());

    const RunResult& result = *driver.train().result();
    QCOMPARE(result.status, RunResult::Status::budget_reached);
    QCOMPARE(result.history.size(), 2U);
    QCOMPARE(result.history.front().noise_multiplier, plan.noise_multiplier);
    QCOMPARE_LE(epsilon(result.history, 1e-5), 3);
    QCOMPARE_GT(epsilon(concatenated(result.history, {{sigma, plan.sample_rate, 1}}), 1e-5), 3);
    for (const Accountant accountant : {Accountant::prv, Accountant::rdp, Accountant::gdp}) {
      const auto& curve = driver.points("epsilon", static_cast<std::size_t>(accountant));
      QCOMPARE(curve.back(), QPointF(static_cast<double>(reports.size()),
                                     epsilon(result.history, 1e-5, accountant)));
      for (const QPointF point : curve) {
        const double truth =
            epsilon(slice(result.history, 0, std::llround(point.x())), 1e-5, accountant);
        QVERIFY(point.y() >= truth * (1 - 1e-4) && point.y() <= truth * 1.01);
      }
    }
    QCOMPARE(driver.points("loss", 0).size(), reports.size());
    for (std::size_t i = 0; i < reports.size(); ++i) {
      QCOMPARE(driver.points("loss", 0)[i], QPointF(static_cast<double>(i + 1), reports[i].loss));
      QCOMPARE(driver.points("norms", 1)[i].y(), reports[i].norm_median);
    }
    QCOMPARE(driver.points("quality", 0).back().y(), 100 * result.evaluation.accuracy);
    QCOMPARE_GT(result.evaluation.accuracy, 0.3);
    QCOMPARE(driver.find<ui::ChartView>("loss")->content().marks.value(0).first,
             result.history.front().steps + 1.0);
    QCOMPARE(driver.label("spent"), "ε " + ui::epsilonText(result.epsilon) + " of 3.00");
    VERIFY_CONTAINS(driver.notices(), "fixed in advance");

    QVERIFY(driver.train().draft().experiment() == before);

    driver.find<QAction>("class report")->trigger();
    const auto* table = driver.train().findChild<QTableWidget*>();
    QCOMPARE(table->verticalHeaderItem(1)->text(), "Trouser");
    QCOMPARE(table->item(1, 2)->text().toInt(), result.evaluation.confusion[1][1]);

    Driver::choose(driver.find<QComboBox>("data.source"), "digits");
    QVERIFY(driver.points("loss", 0).empty() && driver.notices().isEmpty());
  }

  void steps_take_the_settings_as_they_stand() {
    Driver driver;
    StepReport last;
    connect(&driver.train().controller(), &ui::RunController::progressed, this,
            [&](const Progress& progress) {
              if (const auto* report = std::get_if<StepReport>(&progress)) last = *report;
            });
    QVERIFY(driver.open(endless));
    driver.press("step");
    WAIT_FOR(last.step == 1 && driver.is(State::paused));
    QVERIFY(!driver.text("training.batch_size")->isEnabled());
    driver.type("optimizer.learning_rate", "0,25");
    driver.type("privacy.noise_multiplier", "7");
    driver.type("privacy.noise_multiplier", "0");
    VERIFY_CONTAINS(driver.problem("privacy.noise_multiplier"), "cannot go to 0");

    auto* norms = driver.find<ui::ChartView>("norms");
    norms->refresh();
    const QPoint line =
        norms->content().toPixel({2e6, last.max_grad_norm}, norms->plotArea()).toPoint();
    const QPoint goal = norms->content().toPixel({2e6, 1}, norms->plotArea()).toPoint();
    QTest::mousePress(norms->viewport(), Qt::LeftButton, {}, line);
    QTest::mouseMove(norms->viewport(), goal);
    QTest::mouseRelease(norms->viewport(), Qt::LeftButton, {}, goal);
    driver.train().showDiagnostic(ui::TrainCharts::Diagnostic::turn);
    driver.press("step");
    WAIT_FOR(last.step == 2);
    VERIFY_NEAR(last.max_grad_norm, 1, 0.03);
    QCOMPARE(last.max_grad_norm, driver.text("privacy.max_grad_norm")->text().toDouble());
    QCOMPARE(last.learning_rate, 0.25);
    QCOMPARE(last.noise_multiplier, 7.0);
    QCOMPARE(driver.points("turn", 0), (std::vector{QPointF(2, last.turn)}));
    QCOMPARE(driver.points("layers", 0).back().y(), last.layer_norms[0]);

    driver.press("run");
    WAIT_FOR(last.step > 50);
    driver.press("pause");
    WAIT_FOR(driver.points("quality", 0).back().x() == static_cast<double>(last.step) &&
             driver.train().tracker().isUpToDate());
    const std::int64_t pausedAt = last.step;
    driver.press("stop");
    WAIT_FOR(driver.is(State::idle));
    QCOMPARE(total_steps(driver.train().result()->history), pausedAt);
    QVERIFY(fs::exists(driver.train().result()->folder / "model.safetensors"));
  }

  void the_curve_stays_live_and_valid_when_sigma_changes_at_every_step() {
    ui::EpsilonTracker tracker;
    RunPlan plan{.sample_rate = 0.01, .steps = 10'000, .noise_multiplier = 2};
    plan.experiment.privacy.delta = 1e-5;
    tracker.begin(plan);
    History history;
    for (int step = 1; step <= 10'000; ++step) {
      history.push_back({2 - step * 1e-4, 0.01, 1});
      tracker.record(
          {.step = step, .noise_multiplier = history.back().noise_multiplier, .steered = true});
      if (step % 5000 != 0) continue;
      WAIT_FOR((tracker.poll(), tracker.isUpToDate()));
      QCOMPARE(tracker.curve().back().x, static_cast<double>(step));
      VERIFY_NEAR(tracker.spent() / prv_epsilon_lower(history, 1e-5), 1.02, 0.02);
    }
  }

  void budget_and_noise_follow_each_other() {
    Driver driver;
    const auto cost = [&](const QString& sigma) {
      return epsilon({{sigma.toDouble(), 0.1024, 293}}, 1e-5);
    };
    driver.type("privacy.target_epsilon", "1");
    WAIT_FOR(driver.train().draft().plan());
    VERIFY_NEAR(cost(driver.text("privacy.noise_multiplier")->text()), 0.999, 0.001);
    driver.type("privacy.noise_multiplier", "2");
    QCOMPARE(driver.text("privacy.target_epsilon")->text(), "");
    WAIT_FOR(driver.train().draft().plan());
    QCOMPARE(driver.text("privacy.target_epsilon")->text().toDouble(), round_up(cost("2"), 3));
  }

  void faults_are_explained_and_the_window_lives_on() {
    Driver driver;
    driver.type("privacy.delta", "2");
    VERIFY_CONTAINS(driver.problem("privacy.delta"), "must be a number from");
    driver.press("run");
    QVERIFY(driver.is(State::idle));
    driver.type("privacy.delta", "1e-6");
    driver.type("training.batch_size", "20,000");
    WAIT_FOR(driver.problem("training.batch_size").contains("only 10,000 training records"));

    driver.answer(QMessageBox::Ok);
    QVERIFY(!driver.open(R"({"data": {"bultin": "digits"}})"));
    VERIFY_CONTAINS(driver.asked, R"("builtin")");
    QCOMPARE(driver.train().draft().experiment().privacy.delta, 1e-6);

    for (
        const auto& [experiment, message] :
        {std::pair(R"({"data": {"train": "<b>absent.csv"}})",
                   "<b>absent.csv: there is no such file"),
         {R"({"data": {"builtin": "digits"}, "model": {"layers": [{"type": "linear", "out_features": 1e6}, {"type": "linear", "out_features": 1e6}]}})",
          "out of memory"}}) {
      QVERIFY(driver.open(experiment));
      driver.press("run");
      WAIT_FOR(driver.is(State::idle));
      VERIFY_CONTAINS(driver.dangers(), message);
      for (const QLabel* label : driver.find<ui::Notices>("notices")->findChildren<QLabel*>())
        QCOMPARE(label->textFormat(), Qt::PlainText);
    }
    QVERIFY(driver.open(R"({"data": {"builtin": "breast-cancer"}})"));
    driver.press("run");
    WAIT_FOR(driver.train().result());
    QCOMPARE(driver.dangers(), "");
  }

  void a_baseline_is_one_click_and_stays_on_the_chart() {
    Driver driver;
    QVERIFY(driver.open(
        R"({"data": {"builtin": "breast-cancer"}, "privacy": {"target_epsilon": 2}, "optimizer": {"learning_rate": 0.7}})"));
    const Experiment before = driver.train().draft().experiment();
    for (const char* action : {"run clipping", "run plain"}) {
      driver.find<QAction>(action)->trigger();
      WAIT_FOR(driver.is(State::idle));
      QCOMPARE(driver.label("spent"), "No privacy");
    }
    const double plain = driver.train().result()->evaluation.accuracy;
    driver.find<QRadioButton>("kind.0")->click();
    QVERIFY(driver.train().draft().experiment() == before);
    driver.press("run");
    WAIT_FOR(driver.is(State::idle));
    WAIT_FOR(driver.find<ui::ChartView>("quality")->content().series.size() == 3);
    QCOMPARE(driver.points("quality", 1).back().y(), 100 * plain);
  }

  void what_is_saved_is_what_runs() {
    Driver driver;
    Driver::choose(driver.find<QComboBox>("data.source"), "digits");
    WAIT_FOR(driver.train().draft().plan());
    QTest::keyClicks(driver.text("training.seed"), "42");
    QVERIFY(driver.window.document().saveTo((driver.scratch / "saved.json").c_str()));
    Experiment saved = read_experiment(driver.scratch / "saved.json");
    QCOMPARE(saved.training.seed, 42);
    // This rate follows ε, so it is left for each run to find.
    QVERIFY(!saved.optimizer.learning_rate);
    saved.optimizer.learning_rate = driver.train().draft().complete().optimizer.learning_rate;
    driver.press("run");
    WAIT_FOR(driver.train().result());
    QVERIFY(driver.train().result()->plan.experiment == saved);
  }

  void closing_during_a_run_asks_and_the_layout_is_remembered() {
    QList<int> split;
    {
      Driver driver;
      driver.window.resize(1000, 650);
      driver.train().setSizes({380, 620});
      QVERIFY(driver.open(endless));
      driver.press("run");
      WAIT_FOR(driver.is(State::running));
      driver.answer(QMessageBox::Cancel);
      QVERIFY(!driver.window.close() && driver.is(State::running));
      split = driver.train().sizes();
      driver.answer(QMessageBox::Yes);
      driver.window.close();
      WAIT_FOR(!driver.window.isVisible());
      QCOMPARE(driver.train().result()->status, RunResult::Status::stopped);
    }
    Driver again;
    QCOMPARE(again.window.height(), 650);
    // The test's screen is narrower than the window was.
    again.window.resize(1000, 650);
    QTRY_COMPARE(again.train().sizes().front(), split.front());
    QSettings().clear();
  }

  void every_control_has_a_name_and_the_window_fits() {
    Driver driver;
    WAIT_FOR(driver.train().draft().plan());
    QVERIFY(QSize(1280, 720).expandedTo(driver.window.minimumSizeHint()) == QSize(1280, 720));
    for (QWidget* widget : driver.window.findChildren<QWidget*>()) {
      const bool isControl = widget->inherits("QLineEdit") || widget->inherits("QSlider") ||
                             widget->inherits("QComboBox") || widget->inherits("QChartView");
      if (isControl)
        QVERIFY2(!widget->accessibleName().isEmpty(), qPrintable(widget->parent()->objectName()));
    }
  }
};

NOISEFLOOR_SUITE(TrainTest);

}  // namespace
}  // namespace noisefloor::testing

#include "train_test.moc"
