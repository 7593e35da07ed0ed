#include <QScreen>

#include "tests/ui/driver.h"
#include "ui/learn/canvas.h"

namespace noisefloor::testing {
namespace {

using namespace classroom;
using State = ui::LessonCard::State;

class Learner : public Driver {
 public:
  Learner() {
    find<QTabBar>("pages")->setCurrentIndex(4);
    window.activateWindow();
    if (!QTest::qWaitForWindowActive(&window)) qFatal("The window did not become active.");
  }

  ui::LearnPage& page() { return window.learnPage(); }
  void view(View chosen) const {
    find<QListWidget>("learn.views")->setCurrentRow(static_cast<int>(chosen));
  }
  void key(Qt::Key pressed) { QTest::keyClick(window.windowHandle(), pressed); }
  double figure(const char* name) {
    return page().result() ? find_measure(measure(*page().result()), name).value : NAN;
  }
  QString lessonText() const { return find<QTextBrowser>("lesson.text")->toPlainText(); }
};

class LearnTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void every_lesson_shows_what_its_text_claims() {
    Learner user;
    const auto paths = builtin_lessons();
    QCOMPARE_GE(paths.size(), 7U);
    auto* lessons = user.find<QComboBox>("learn.lessons");
    Driver::choose(lessons, lessons->itemText(0));
    for (const fs::path& path : paths) {
      Findings findings;
      for (const LessonStep& step : read_lesson(path).steps) {
        QCOMPARE(user.label("lesson.title").toStdString(), step.title);
        QVERIFY(!step.claims.empty() && !step.result.empty());
        if (!step.choices.empty()) {
          QCOMPARE(std::ranges::count(step.choices, true, &LessonStep::Choice::is_right), 1);
          QCOMPARE(user.page().lesson().state(), State::asking);
          user.key(Qt::Key_1);
        }
        WAIT_FOR(user.page().lesson().state() == State::telling);
        findings.previous = std::exchange(findings.now, measure(*user.page().result()));
        for (const Claim& claim : step.claims)
          QVERIFY2(claim.holds(findings),
                   (step.title + ": " + claim.text() + ' ' + as_json(findings.now).dump()).c_str());
        VERIFY_CONTAINS(
            user.lessonText().simplified(),
            QString::fromStdString(fill_placeholders(step.result, findings)).simplified());
        QCOMPARE(user.label("lesson.remark"), "");
        user.key(Qt::Key_PageDown);
      }
    }
    QCOMPARE(user.page().lesson().state(), State::closed);
  }

  void a_result_that_waits_behind_a_question_leaves_no_ghost() {
    Learner user;
    auto* lessons = user.find<QComboBox>("learn.lessons");
    Driver::choose(lessons, lessons->itemText(4));
    WAIT_FOR(user.page().result().has_value());
    user.key(Qt::Key_F5);
    QTest::qWait(300);
    user.key(Qt::Key_PageDown);
    QCOMPARE(user.page().lesson().state(), State::asking);
    QTest::qWait(300);
    const auto pixels = [](const QPixmap& picture) {
      return picture.toImage().convertToFormat(QImage::Format_RGB32);
    };
    // What is on the screen equals a fresh painting.
    QTRY_COMPARE(pixels(user.window.screen()->grabWindow(user.window.winId())),
                 pixels(user.window.grab()));
    user.key(Qt::Key_Escape);
  }

  void the_playground_trains_on_while_it_is_steered_and_drawn_on() {
    Learner user;
    WAIT_FOR(user.figure("steps") > 100);
    const double steps = user.figure("steps");
    user.slider("playground.noise_multiplier")->setValue(0);
    user.type("playground.batch_size", "400");
    auto* plane = static_cast<ui::Canvas*>(user.find<QWidget>("Private model"));
    QTest::mouseClick(plane, Qt::RightButton, {}, plane->toPixel({-0.5, 0.75}).toPoint());
    QTest::keyClick(plane, Qt::Key_Down);
    QTest::keyClick(plane, Qt::Key_Return);
    const auto& points = user.page().scene().points;
    QCOMPARE(points.size(), 2U);
    VERIFY_NEAR(points[0].y, 0.75, 0.01);
    VERIFY_NEAR(points[1].y, 0.7, 0.01);
    QVERIFY(points[0].label == 1 && points[1].label == 0);
    WAIT_FOR(user.figure("epsilon") > 100);
    QCOMPARE_GT(user.figure("steps"), steps);
    QCOMPARE(std::get<PlaygroundFrame>(*user.page().result()).points.size(), 802U);
    user.page().setFocus();
    user.key(Qt::Key_R);
    QVERIFY(user.page().scene() == Scene());
    WAIT_FOR(user.figure("epsilon") < 100);
  }

  void a_saved_page_shows_a_student_the_same() {
    Learner teacher;
    Driver::choose(teacher.find<QWidget>("playground.pattern")->findChild<QComboBox*>(), "spirals");
    WAIT_FOR(teacher.figure("steps") > 50 &&
             std::get<PlaygroundFrame>(*teacher.page().result()).points ==
                 all_points(teacher.page().scene()));
    const auto seen = std::get<PlaygroundFrame>(*teacher.page().result());
    const QString file = (teacher.scratch / "for students.md").c_str();
    QVERIFY(teacher.page().saveTo(file));
    Driver student;
    student.window.openPath(file);
    const ui::LearnPage& page = student.window.learnPage();
    WAIT_FOR(page.isVisible() && page.result() && !page.runner().isWorking());
    QCOMPARE(std::get<PlaygroundFrame>(*page.result()).with_privacy.log_odds,
             seen.with_privacy.log_odds);
  }

  void a_saved_step_keeps_its_words_while_they_are_true() {
    Learner teacher;
    const fs::path file = teacher.scratch / "step.md";
    QVERIFY(teacher.page().openLesson(builtin_lessons().at(3).c_str()));
    const LessonStep step = teacher.page().lesson().step();
    QVERIFY(teacher.page().saveTo(file.c_str()));
    QCOMPARE(read_lesson(file).title, step.title);
    QCOMPARE(read_lesson(file).steps.at(0).text, step.text);
    QCOMPARE(teacher.label("learn.news"), "Saved as step.md.");
    teacher.type("worlds.noise_multiplier", "3");
    QVERIFY(teacher.page().saveTo(file.c_str()));
    QCOMPARE(read_lesson(file).steps.at(0).text, "");
  }

  void keys_go_through_a_slow_step() {
    Learner user;
    user.view(View::step);
    user.page().setFocus();
    for (const char* headline :
         {"1. Sample", "2. Gradients", "3. Clip", "4. Sum", "5. Noise", "Two worlds"}) {
      WAIT_FOR(user.label("learn.headline").startsWith(headline) ||
               user.page().scene().view() == View::worlds);
      QCOMPARE(user.page().scene().view() == View::worlds, headline[0] == 'T');
      user.key(Qt::Key_Right);
    }
  }

  void dragging_the_threshold_moves_the_point_on_the_curve() {
    Learner user;
    user.view(View::worlds);
    WAIT_FOR(user.page().result());
    auto* chart = user.find<ui::ChartView>("worlds.outputs");
    const auto at = [&](double x) {
      return chart->content().toPixel({x, 0.2}, chart->plotArea()).toPoint();
    };
    QTest::mousePress(chart->viewport(), Qt::LeftButton, {}, at(1));
    QTest::mouseMove(chart->viewport(), at(-1));
    QTest::mouseRelease(chart->viewport(), Qt::LeftButton, {}, at(-1));
    const QPointF point = *user.find<ui::ChartView>("worlds.roc")->content().marker;
    VERIFY_NEAR(point.x(), 0.841, 0.01);
    VERIFY_NEAR(point.y(), 0.977, 0.005);
  }

  void attacks_are_on_the_train_pages_experiment() {
    Learner user;
    QVERIFY(user.open(
        R"({"data": {"builtin": "breast-cancer"}, "privacy": {"target_epsilon": 1.5}, "training": {"seed": 1}})"));
    user.view(View::audit);
    VERIFY_CONTAINS(user.label("learn.subject"), "breast-cancer");
    auto* start = user.find<QAction>("learn.act");
    start->trigger();
    QCOMPARE(start->text(), "Stop");
    WAIT_FOR(user.label("learn.headline").endsWith("claims ε ≤ 1.50"));
    QCOMPARE(user.points("audit.roc", 1).size(), 3);
    QVERIFY(!user.points("audit.guesses", 0).empty());
    user.type("audit.target_epsilon", "2");
    QVERIFY(!user.page().result() && user.points("audit.roc", 0).empty());
    user.view(View::reconstruction);
    start->trigger();
    WAIT_FOR(user.label("learn.detail").contains("needs grey or colour pictures"));
    QCOMPARE(start->text(), "Start");
    QCOMPARE(user.train().runs().rowCount(), 0);
  }

  void a_teachers_lesson_is_text_and_owns_up_to_a_false_claim() {
    Learner user;
    const std::string lesson =
        "## <i>Mine</i>\n<b>Why?</b>\n- [x] <u>Yes</u>\n```settings\nview = "
        "worlds\n```\n```check\nepsilon < 1\n```\n";
    user.window.openPath(user.scratch.write("mine.md", lesson).c_str());
    QCOMPARE(user.label("lesson.title"), "<i>Mine</i>");
    QCOMPARE(user.lessonText(), "<b>Why?</b>");
    QVERIFY(!user.page().result());
    user.key(Qt::Key_Space);
    WAIT_FOR(user.label("lesson.remark").contains("epsilon < 1"));

    user.key(Qt::Key_R);
    user.type("worlds.noise_multiplier", "9");
    VERIFY_CONTAINS(user.label("lesson.remark"), "controls have been moved");
    user.answer(QMessageBox::Ok);
    user.window.openPath(user.scratch.write("bad.md", "```settings\nsteps = many\n```").c_str());
    VERIFY_CONTAINS(user.asked, "bad.md: line 2");
    QCOMPARE(user.page().scene()["noise_multiplier"], 9);
  }

  void presenting_enlarges_the_page_and_escape_undoes_it() {
    Learner user;
    const auto sizes = [&] {
      return std::tuple(user.find<QLabel>("learn.headline")->font().pointSizeF(),
                        user.find<QWidget>("worlds.roc")->font().pointSizeF(),
                        user.text("playground.max_grad_norm")->maximumWidth());
    };
    const auto usual = sizes();
    user.find<QTabBar>("pages")->setCurrentIndex(4);
    user.key(Qt::Key_F5);
    user.key(Qt::Key_F6);
    QVERIFY(user.window.isFullScreen() && user.page().isVisible() &&
            !user.window.menuBar()->isVisible());
    user.window.resize(1440, 900);
    QTRY_COMPARE_GT(std::get<0>(sizes()), 1.25 * std::get<0>(usual));
    QTRY_COMPARE_GT(std::get<1>(sizes()), 1.25 * std::get<1>(usual));
    user.text("playground.max_grad_norm")->setFocus();
    user.type("playground.max_grad_norm", "2");
    QCOMPARE(user.window.focusWidget(), &user.page());
    user.key(Qt::Key_Escape);
    QVERIFY(!user.window.isFullScreen() && user.window.menuBar()->isVisible());
    VERIFY_NEAR(std::get<0>(sizes()), std::get<0>(usual), 1e-6);
    QCOMPARE(std::get<2>(sizes()), std::get<2>(usual));
  }
};

NOISEFLOOR_SUITE(LearnTest);

}  // namespace
}  // namespace noisefloor::testing

#include "learn_test.moc"
