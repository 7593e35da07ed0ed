#include <random>

#include "tests/ui/driver.h"

namespace noisefloor::testing {
namespace {

using State = ui::RunController::State;

class WindowTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void the_hint_stays_until_it_is_dismissed() {
    for (const bool isNew : {true, false}) {
      Driver driver;
      driver.window.showFirstRunHint();
      auto* hint = driver.window.findChild<QWidget*>("hint");
      QCOMPARE(hint != nullptr, isNew);
      if (hint != nullptr) hint->findChild<QPushButton*>()->click();
    }
  }

  void examples_and_recent_files_open() {
    Driver driver;
    QVERIFY(driver.window.openPath(
        driver.scratch.write("R&D.json", R"({"data": {"builtin": "earnings"}})").c_str()));
    driver.find<QMenu>("examples")->actions().front()->trigger();
    QCOMPARE(driver.train().draft().experiment().data.builtin, "breast-cancer");
    auto* recent = driver.find<QMenu>("recent");
    Q_EMIT recent->aboutToShow();
    VERIFY_CONTAINS(recent->actions().front()->text(), "R&&D.json");
    recent->actions().front()->trigger();
    QCOMPARE(driver.train().draft().experiment().data.builtin, "earnings");
  }

  void help_opens_at_the_page_and_follows_links() {
    Driver driver;
    driver.find<QTabBar>("pages")->setCurrentIndex(2);
    driver.find<QAction>("help")->trigger();
    auto* manual = driver.find<QTextBrowser>("manual");
    const auto topLine = [&] { return manual->cursorForPosition({20, 8}).block().text(); };
    QTRY_COMPARE(topLine(), "Plan");
    Q_EMIT manual->anchorClicked(QUrl("guarantee.md#release-runs"));
    QTRY_COMPARE(topLine(), "Release runs");
    driver.answer(QMessageBox::Ok);
    driver.find<QAction>("about")->trigger();
    VERIFY_CONTAINS(driver.asked, QString("Qt %1, LibTorch 2.").arg(qVersion()));
  }

  void run_pause_stop_and_close_go_in_any_order() {
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
    std::int64_t steps = 0;
    for (int life = 0; life < 6; ++life) {
      Driver driver;
      connect(&driver.train().controller(), &ui::RunController::progressed, this,
              [&](const Progress& progress) {
                steps += std::holds_alternative<StepReport>(progress) ? 1 : 0;
              });
      QVERIFY(driver.open(
          R"({"data": {"builtin": "breast-cancer"}, "privacy": {"noise_multiplier": 3}, "training": {"steps": 3000}})"));
      for (int press = 0; press < 60; ++press) {
        driver.press(std::array{"run", "run", "pause", "step", "stop"}.at(random() % 5));
        QTest::qWait(static_cast<int>(random() % 3 == 0 ? random() % 80 : 0));
      }
      driver.press("run");
      driver.answer(QMessageBox::Yes);
      driver.window.close();
      WAIT_FOR(!driver.window.isVisible() && driver.is(State::idle));
      QCOMPARE(driver.label("failure"), "");
    }
    // Every step that was shown is in the workspace, and every run ended well.
    for (const RunEntry& run : Workspace(default_workspace()).runs()) {
      QVERIFY2(run.has_ended(), run.status.c_str());
      steps -= run.steps;
    }
    QCOMPARE(steps, 0);
  }
};

NOISEFLOOR_SUITE(WindowTest);

}  // namespace
}  // namespace noisefloor::testing

#include "window_test.moc"
