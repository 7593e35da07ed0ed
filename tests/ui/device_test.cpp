#include "engine/runs/workers/process_group.h"
#include "tests/support/stand_in_gpu.h"
#include "tests/ui/driver.h"

namespace noisefloor::testing {
namespace {

class DeviceTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void a_run_takes_the_gpu_that_was_picked_and_charts_every_step() {
    const StandInGpu& gpu = StandInGpu::install();
    Driver driver;
    std::vector<std::int64_t> steps;
    connect(&driver.train().controller(), &ui::RunController::progressed, this,
            [&](const Progress& progress) {
              if (const auto* report = std::get_if<StepReport>(&progress))
                steps.push_back(report->step);
            });
    auto* picker = driver.find<QComboBox>("device");
    WAIT_FOR(picker->currentText() == "Auto: Stand-in");
    QCOMPARE(picker->itemText(1), "GPU 0: Stand-in");
    picker->showPopup();
    WAIT_FOR(picker->itemText(1) == "GPU 0: Stand-in, 1.5 GB free");
    picker->hidePopup();
    Driver::choose(picker, "GPU 1: Stand-in, 2.0 GB free");
    QVERIFY(driver.open(R"({"data": {"builtin": "breast-cancer"}, "training": {"steps": 90}})"));
    WAIT_FOR(driver.train().draft().plan());
    driver.press("run");
    WAIT_FOR(driver.train().result() && driver.is(ui::RunController::State::idle));
    QCOMPARE(driver.train().result()->compute.device, "cuda:1");
    QCOMPARE_GT(driver.train().result()->evaluation.accuracy, 0.85);
    QCOMPARE(steps.size(), 90U);
    QVERIFY(std::ranges::is_sorted(steps));
    QCOMPARE_GE(gpu.replays, 89);
  }

  void several_workers_are_stepped_steered_and_plotted() {
    using State = ui::RunController::State;
    if (const std::string lack = workers::why_no_mpi(); !lack.empty()) QSKIP(lack.c_str());
    Driver driver;
    std::vector<StepReport> steps;
    connect(&driver.train().controller(), &ui::RunController::progressed, this,
            [&](const Progress& progress) {
              if (const auto* report = std::get_if<StepReport>(&progress)) steps.push_back(*report);
            });
    Driver::choose(driver.find<QComboBox>("device"), "CPU, 2 workers");
    QVERIFY(driver.open(
        R"({"data": {"builtin": "breast-cancer"}, "privacy": {"noise_multiplier": 2}, "training": {"steps": 90}})"));
    WAIT_FOR(driver.train().draft().plan());
    driver.press("step");
    WAIT_FOR(steps.size() == 1 && driver.is(State::paused));
    driver.type("privacy.noise_multiplier", "3");
    driver.press("step");
    WAIT_FOR(steps.size() == 2);
    QCOMPARE(steps[1].noise_multiplier, 3);
    driver.press("stop");
    WAIT_FOR(driver.is(State::idle));
    QCOMPARE(driver.train().result()->status, RunResult::Status::stopped);

    driver.train().controller().resumeStored(
        driver.train().result()->id,
        {.device = "cpu", .workspace = default_workspace(), .workers = 2});
    WAIT_FOR(driver.is(State::idle));
    const RunResult& result = *driver.train().result();
    QCOMPARE(result.compute.workers, 2);
    QCOMPARE(result.epsilon,
             epsilon({{2, result.plan.sample_rate, 1}, {3, result.plan.sample_rate, 89}},
                     result.plan.delta(), Accountant::prv));
    QCOMPARE_GT(result.evaluation.accuracy, 0.85);
    QCOMPARE(driver.points("loss", 0).size(), 90U);
  }

  void the_self_test_lists_its_failures_first() {
    StandInGpu::install().weak_noise_on = 0;
    const Driver driver;
    driver.find<QAction>("selftest")->trigger();
    VERIFY_CONTAINS(driver.label("selftest.verdict"), "checks failed on cuda:0");
    QVERIFY(driver.find<QLabel>("selftest.verdict")->isVisible());
    const auto* table =
        driver.find<QLabel>("selftest.verdict")->parent()->findChild<QTableWidget*>();
    QCOMPARE(table->item(0, 0)->text(), "noise");
    QCOMPARE(table->item(0, 1)->text(), "Failed");
    QCOMPARE(table->item(table->rowCount() - 1, 1)->text(), "Passed");
  }
};

NOISEFLOOR_SUITE(DeviceTest);

}  // namespace
}  // namespace noisefloor::testing

#include "device_test.moc"
