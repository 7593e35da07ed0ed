#include "tests/support/made_up_admissions.h"
#include "tests/ui/driver.h"

namespace noisefloor::testing {
namespace {

class ResultsPageTest : public QObject {
  Q_OBJECT

  static bool trains(Driver& driver, const char* label, const char* schema, const char* mode) {
    const fs::path table = driver.scratch.write("own.csv", admissions(12'000));
    const Json experiment{{"data",
                           {{"train", table.string()},
                            {"label", label},
                            {"group", "ward"},
                            {"schema", parse_json(schema)}}},
                          {"privacy", {{"mode", mode}}}};
    if (!driver.open(experiment.dump()) ||
        !QTest::qWaitFor([&] { return driver.train().draft().plan().has_value(); }, patience))
      return false;
    driver.press("run");
    return QTest::qWaitFor(
        [&] { return driver.train().result() && driver.is(ui::RunController::State::idle); },
        patience);
  }

 private Q_SLOTS:
  void a_release_run_ends_on_its_results_and_its_threshold_is_saved() {
    Driver driver;
    QVERIFY(trains(driver, "readmitted", without_bill, "release"));
    QCOMPARE(driver.find<QTabBar>("pages")->currentIndex(), 1);
    QVERIFY(driver.label("results.headline").contains(QRegularExpression("^AUC 0\\.[789]\\d* ± ")));
    QCOMPARE(driver.label("results.guess"), "A guess scores 0.5");
    VERIFY_CONTAINS(driver.label("results.source"), "have noise");
    for (const char* chart : {"roc", "precision", "calibration"})
      QCOMPARE_GE(driver.points(chart, 0).size(), 4U);

    const auto* matrix = driver.find<QTableWidget>("threshold.matrix");
    const auto found = [&] { return matrix->item(0, 0)->text().remove(',').toInt(); };
    const int before = found();
    auto* slider = driver.find<QSlider>("threshold");
    QTest::keyClick(slider, Qt::Key_Home);
    for (int i = 0; i < 19; ++i) QTest::keyClick(slider, Qt::Key_Right);
    VERIFY_CONTAINS(driver.label("threshold.meaning"), "probability of 2%");
    QCOMPARE_GT(found(), before + 30);
    VERIFY_CONTAINS(driver.label("results.caveat"), "Go by the AUC");
    const fs::path card = driver.train().result()->folder / model_card_file;
    WAIT_FOR(parse_json(read_file(card))["decision"]["threshold"] == 0.02);
    Q_EMIT driver.find<ui::ChartView>("calibration")->levelDragged(0.251);
    WAIT_FOR(parse_json(read_file(card))["decision"]["threshold"] == 0.25);

    auto* columns = driver.find<QTableWidget>("importance");
    const auto select = [&](const char* name) {
      columns->setCurrentItem(columns->findItems(name, Qt::MatchExactly).at(0));
    };
    select("sodium");
    const std::vector<QPointF>& curve = driver.points("effect", 0);
    QCOMPARE_GT(std::min(curve.front().y(), curve.back().y()), curve[curve.size() / 2].y() + 0.8);
    select("ward");
    const auto* wards = driver.find<QTableWidget>("effect.categories");
    QVERIFY(wards->isVisible() && wards->item(0, 0)->text() == "b");
  }

  void a_release_run_of_many_classes_shows_their_accuracies() {
    Driver driver;
    QVERIFY(trains(driver, "ward", without_bill, "release"));
    QVERIFY(!driver.find<ui::ChartView>("predicted")->isVisible());
    const auto* classes = driver.find<QTableWidget>("results.classes");
    QVERIFY(classes->isVisible() && classes->rowCount() == 4);
    VERIFY_CONTAINS(classes->item(0, 1)->text(), "% ± ");
  }

  void an_explore_run_of_a_regression_has_exact_results() {
    Driver driver;
    QVERIFY(trains(driver, "bill", without_outcome, "explore"));
    QCOMPARE(driver.find<QTabBar>("pages")->currentIndex(), 0);
    driver.find<QTabBar>("pages")->setCurrentIndex(1);
    QVERIFY(driver.label("results.headline").contains(QRegularExpression("^RMSE \\d+$")));
    QVERIFY(!driver.find<QSlider>("threshold")->isVisible());
    QCOMPARE(driver.find<ui::ChartView>("predicted")->content().heat->xs.size(), 24);
    QCOMPARE(driver.find<QTableWidget>("results.scores")
                 ->findItems("RMSE, ", Qt::MatchStartsWith)
                 .size(),
             4);
  }
};

NOISEFLOOR_SUITE(ResultsPageTest);

}  // namespace
}  // namespace noisefloor::testing

#include "results_page_test.moc"
