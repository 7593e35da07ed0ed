#include "tests/ui/driver.h"
#include "tests/ui/layout_faults.h"
#include "ui/learn/canvas.h"

namespace noisefloor::testing {
namespace {

class PresentTest : public QObject {
  Q_OBJECT

  using State = ui::RunController::State;
  using Step = ui::LessonCard::State;

  static void present(Driver& driver, bool isOn) {
    driver.find<QAction>("present")->setChecked(isOn);
    // The test's screen has another size than the one that is being checked.
    driver.window.setWindowState(Qt::WindowNoState);
  }

  /// Looks at what the window shows at both sizes and in both themes, and adds to `faults_`.
  /// NOISEFLOOR_TEST_PICTURES names a folder to keep a picture of each look in.
  void look(Driver& driver, const QString& name) {
    const bool isPresenting = driver.find<QAction>("present")->isChecked();
    for (const QSize size : {QSize(1024, 768), QSize(1440, 900)}) {
      for (int settling = 0; settling < 3; ++settling) {
        driver.window.resize(size);
        QTest::qWait(30);
      }
      const QString where =
          QString("%1%2-%3").arg(name, isPresenting ? "-present" : "").arg(size.width());
      if (driver.window.size() != size) faults_ << where + ": the window cannot be so small";
      for (const ui::Theme theme : {ui::Theme::dark, ui::Theme::light}) {
        ui::applyTheme(theme);
        QCoreApplication::processEvents();
        for (const QString& fault : layoutFaultsOf(driver.window)) faults_ << where + ": " + fault;
      }
      if (const QString folder = qEnvironmentVariable("NOISEFLOOR_TEST_PICTURES");
          !folder.isEmpty())
        driver.window.grab().save(folder + '/' + where + ".png");
    }
  }

  void lookInEveryMode(Driver& driver, const QString& name) {
    look(driver, name);
    present(driver, true);
    look(driver, name);
    driver.find<QAction>("controls")->setChecked(true);
    look(driver, name + "-controls");
    driver.find<QAction>("controls")->setChecked(false);
    present(driver, false);
  }

  QStringList faults_;

 private Q_SLOTS:
  void cleanup() {
    faults_.removeDuplicates();
    for (const QString& fault : faults_) qWarning().noquote() << fault;
    QCOMPARE(std::exchange(faults_, {}).size(), 0);
  }

  void cut_off_text_is_noticed() {
    QWidget window;
    (new ui::Label("A label that is too long"))->setParent(&window);
    window.findChild<QLabel*>()->setFixedWidth(30);
    (new ui::ChartView({.title = QString("A long title ").repeated(5)}, &window))->resize(200, 200);
    window.resize(300, 300);
    window.show();
    const QString found = layoutFaultsOf(window).join('\n');
    for (const char* fault : {"A label that is too long", "A long title A long", "the empty"})
      VERIFY_CONTAINS(found, fault);
  }

  void every_page_is_whole() {
    Driver driver;
    WAIT_FOR(driver.train().tracker().ending());
    lookInEveryMode(driver, "start");
    driver.showPage(3);
    lookInEveryMode(driver, "compare-empty");
    driver.showPage(0);
    QVERIFY(driver.open(R"({"data": {"builtin": "breast-cancer"}, "training": {"seed": 1}})"));
    driver.press("step");
    WAIT_FOR(driver.is(State::paused));
    driver.type("privacy.noise_multiplier", "1.5");
    driver.press("run");
    WAIT_FOR(driver.train().controller().isAtBudget() && driver.train().tracker().isUpToDate());
    lookInEveryMode(driver, "budget");
    driver.press("run");
    WAIT_FOR(driver.is(State::idle));
    driver.showPage(1);
    lookInEveryMode(driver, "results");
    driver.showPage(2);
    WAIT_FOR(driver.window.planPage().isSettled());
    lookInEveryMode(driver, "plan");
    driver.showPage(3);
    driver.press("run");
    WAIT_FOR(driver.label("sweep.state").startsWith("Finished"));
    lookInEveryMode(driver, "compare");

    QVERIFY(driver.open(
        R"({"data": {"builtin": "fashion-mnist-10k"}, "model": {"preset": "linear"}, "training": {"steps": 10, "seed": 1}})"));
    driver.window.run();
    WAIT_FOR(driver.is(State::idle));
    driver.showPage(1);
    lookInEveryMode(driver, "classes");
  }

  void every_view_of_the_learn_page_is_whole() {
    Driver driver;
    QVERIFY(driver.open(
        R"({"data": {"builtin": "digits"}, "model": {"preset": "mlp"}, "training": {"steps": 20, "seed": 1}})"));
    driver.showPage(4);
    ui::LearnPage& page = driver.window.learnPage();
    for (const int view : {0, 1, 2, 3, 5}) {
      driver.find<QListWidget>("learn.views")->setCurrentRow(view);
      if (view > 2) {
        look(driver, QString("learn%1-empty").arg(view));
        driver.press("run");
      }
      WAIT_FOR(page.result() && (view == 0 || !page.runner().isWorking()));
      if (view == 0) driver.press("pause");
      lookInEveryMode(driver, QString("learn%1").arg(view));
    }
  }

  void a_lesson_opens_on_its_question_and_is_whole() {
    Driver driver;
    ui::LearnPage& page = driver.window.learnPage();
    present(driver, true);
    for (const int number : {0, 1, 3, 11}) {
      QVERIFY(page.openLesson(classroom::builtin_lessons().at(number).c_str()));
      for (int step = 1; step <= 2; ++step) {
        const QString name = QString("lesson%1.%2").arg(number + 1).arg(step);
        if (page.lesson().state() == Step::asking) {
          QVERIFY(step > 1 || !page.result());
          look(driver, name + "-question");
          page.lesson().choose(0);
        }
        WAIT_FOR(page.lesson().state() == Step::telling);
        look(driver, name);
        if (step == 1) page.lesson().next();
      }
    }
  }

  void a_live_run_is_steered_from_the_strip() {
    Driver driver;
    const QFont usual = driver.find<QLabel>("spent")->font();
    QVERIFY(driver.open(
        R"({"data": {"builtin": "digits"}, "privacy": {"noise_multiplier": 20}, "training": {"steps": 5000000}})"));
    present(driver, true);
    driver.window.resize(1440, 900);
    WAIT_FOR(driver.find<QLabel>("spent")->font().pointSizeF() > 1.3 * usual.pointSizeF());
    driver.press("run");
    WAIT_FOR(!driver.points("loss", 0).empty());
    QSlider* noise = driver.slider("privacy.noise_multiplier");
    QVERIFY(!noise->isVisible() && !driver.window.menuBar()->isVisible());
    QVERIFY(driver.click("Controls") && noise->isVisible());
    QVERIFY(driver.find<QWidget>("control strip")->isAncestorOf(noise));
    QTest::keyClick(noise, Qt::Key_PageDown);
    WAIT_FOR(!driver.find<ui::ChartView>("loss")->content().marks.empty());
    QVERIFY(driver.click("Leave"));
    QVERIFY(noise->isVisible() && driver.train().isAncestorOf(noise));
    VERIFY_NEAR(driver.find<QLabel>("spent")->font().pointSizeF(), usual.pointSizeF(), 1e-6);
    driver.press("stop");
    WAIT_FOR(driver.is(State::idle));
  }

  void the_text_size_is_remembered() {
    const double usual = QApplication::font().pointSizeF();
    Driver().find<QMenu>("text size")->actions().at(3)->trigger();
    ui::setTextScale(1);
    const Driver driver;
    QTRY_COMPARE(driver.text("privacy.delta")->font().pointSizeF(), 1.3 * usual);
    driver.find<QMenu>("text size")->actions().at(1)->trigger();
    QTRY_COMPARE(driver.text("privacy.delta")->font().pointSizeF(), usual);
  }

  void the_playground_is_saved_and_copied_at_any_size() {
    Driver driver;
    driver.showPage(4);
    WAIT_FOR(driver.window.learnPage().result());
    ui::Canvas* canvas = nullptr;
    for (QWidget* widget : driver.window.findChildren<QWidget*>()) {
      if (auto* one = dynamic_cast<ui::Canvas*>(widget); one != nullptr && one->isVisible())
        canvas = one;
    }
    const QSize before = canvas->size();
    for (const char* name : {"p.png", "p.svg", "p.pdf"})
      ui::savePicture(canvas->picture(), {{900, 1000}, 3}, (driver.scratch / name).c_str());
    const QImage image((driver.scratch / "p.png").c_str());
    QCOMPARE(image.size(), QSize(900, 1000));
    QCOMPARE_NE(image.pixel(100, 900), image.pixel(2, 2));
    VERIFY_CONTAINS(read_file(driver.scratch / "p.svg").c_str(), "Private model</text>");
    QVERIFY(read_file(driver.scratch / "p.pdf").find("/MediaBox [0 0 675") != std::string::npos);
    QCOMPARE(canvas->size(), before);
    canvas->findChild<QAction*>("copy picture")->trigger();
    QCOMPARE(QApplication::clipboard()->image().size(), 2 * before);
  }
};

NOISEFLOOR_SUITE(PresentTest);

}  // namespace
}  // namespace noisefloor::testing

#include "present_test.moc"
