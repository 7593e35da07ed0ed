#include <random>

#include <QSignalSpy>

#include "tests/ui/driver.h"

namespace noisefloor::testing {
namespace {

using State = ui::RunController::State;

class WindowTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void notices_have_levels_and_name_settings_as_the_window_does() {
    ui::Notices notices(2);
    QSignalSpy wanted(&notices, &ui::Notices::wantsSetting);
    using enum ui::Message::Level;
    notices.resize(700, 100);
    notices.set("a", {{hint, "One."}, {hint, "Two."}});
    notices.add(
        "b", {danger, R"(/x/data.test: column "data.label" is odd; set data.decimal to "comma")"});
    QCOMPARE(notices.text(danger),
             R"(/x/data.test: column "data.label" is odd; set “Decimal mark” to "comma")");
    QCoreApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
    QCOMPARE(notices.layout()->count(), 2);
    const QWidget* first = notices.layout()->itemAt(0)->widget();
    QCOMPARE(first->accessibleName(), "Danger");
    first->findChild<QPushButton*>()->click();
    QCOMPARE(wanted.value(0).value(0).value<std::string>(), "data.decimal");
  }

  void a_new_experiment_is_shown_from_any_page() {
    Driver driver;
    const auto actions = driver.window.findChildren<QAction*>();
    const auto action = std::ranges::find(actions, QString("&New experiment"), &QAction::text);
    QVERIFY(action != actions.end());
    for (int page = 1; page < 5; ++page) {
      driver.showPage(page);
      (*action)->trigger();
      QVERIFY(driver.train().isVisible());
    }
  }

  void run_acts_on_the_page_that_is_shown() {
    Driver driver;
    QVERIFY(driver.open(
        R"({"data": {"builtin": "digits"}, "privacy": {"target_epsilon": 2}, "training": {"epochs": 2}})"));
    WAIT_FOR(driver.train().draft().plan());
    const RunPlan plan = *driver.train().draft().plan();
    driver.showPage(4);
    WAIT_FOR(driver.window.learnPage().runner().isWorking());
    driver.press("pause");
    QVERIFY(!driver.window.learnPage().runner().isWorking());
    driver.press("run");
    QVERIFY(driver.window.learnPage().runner().isWorking() && driver.is(State::idle));

    driver.showPage(3);
    driver.press("run");
    WAIT_FOR(!driver.window.comparePage().outcome().points.empty());
    QVERIFY(driver.is(State::idle));
    WAIT_FOR(!driver.window.comparePage().isSweeping());
    WAIT_FOR(!driver.window.comparePage().findChild<QProgressBar*>()->isVisible());

    driver.showPage(2);
    QVERIFY(driver.click("Take the open experiment"));
    WAIT_FOR(driver.window.planPage().isSettled());
    VERIFY_NEAR(driver.text("plan.noise_multiplier")->text().toDouble() / plan.noise_multiplier, 1,
                0.01);
    driver.type("plan.target_epsilon", "5");
    WAIT_FOR(driver.window.planPage().isSettled());
    driver.press("run");
    WAIT_FOR(driver.train().result());
    VERIFY_NEAR(driver.train().result()->epsilon, 5, 0.05);
    QVERIFY(driver.click("See the results") && !driver.train().isVisible());
    const Workspace workspace(default_workspace());
    for (const RunEntry& run : workspace.runs()) workspace.remove(run.id);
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
    QTest::keyClicks(driver.find<QLineEdit>("manual.search"), "PARQUET parts\r");
    const auto* found = driver.find<QListWidget>("manual.pages");
    QCOMPARE(found->item(0)->text(), "Data › Tables");
    QTRY_COMPARE(topLine(), "Tables");
    QCOMPARE(manual->extraSelections().value(0).cursor.selectedText(), "Parquet");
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
      QCOMPARE(driver.dangers(), "");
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
