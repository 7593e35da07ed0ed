#include "tests/ui/driver.h"

namespace noisefloor::testing {
namespace {

using Q = ui::PlanQuestion;

class PlanTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void any_quantity_can_be_the_unknown() {
    Driver driver;
    const ui::PlanPage& page = driver.window.planPage();
    driver.find<QTabBar>("pages")->setCurrentIndex(2);
    WAIT_FOR(page.isSettled());
    QCOMPARE(driver.label("plan.headline"), "ε = 2.39 at δ = 1e-5");
    VERIFY_CONTAINS(driver.label("plan.meaning"),
                    "accuses 1 in 100 non-members finds at most 4.1 in 100 members");
    for (double target = 2;
         const char* unknown : {"records", "batch size", "epochs", "noise σ", "δ"}) {
      Driver::choose(driver.find<QWidget>("plan.unknown")->findChild<QComboBox*>(), unknown);
      driver.type("plan.target_epsilon", QString::number(target += 0.25));
      QCOMPARE(driver.label("plan.headline"), "…");
      WAIT_FOR(page.isSettled());
      // The plan is read back from the fields, as a person would copy it down.
      const auto field = [&](const char* key) { return driver.text(key)->text().toDouble(); };
      const double records = field("plan.records");
      const double batch = field("plan.batch_size");
      const History history{{field("plan.noise_multiplier"), batch / records,
                             steps_for_epochs(field("plan.epochs"), records, batch)}};
      const double spent = epsilon(history, field("plan.delta"));
      QVERIFY2(spent <= target && spent > target * 0.995, unknown);
      QCOMPARE(driver.points("overSteps", 0).back(),
               QPointF(static_cast<double>(history[0].steps), spent));
    }
  }

  void a_person_with_several_rows_gets_the_true_cost() {
    Driver driver;
    driver.find<QTabBar>("pages")->setCurrentIndex(2);
    for (const auto& [key, value] : {std::pair("plan.records", "100000"),
                                     {"plan.batch_size", "1000"},
                                     {"plan.epochs", "10"},
                                     {"plan.noise_multiplier", "1"},
                                     {"plan.rows_per_person", "4"}})
      driver.type(key, value);
    WAIT_FOR(driver.window.planPage().isSettled());
    VERIFY_CONTAINS(driver.label("plan.meaning"), "A person with 4 rows has ε = 8.9");
  }

  void the_charts_end_on_the_last_position_of_a_drag() {
    Driver driver;
    driver.find<QTabBar>("pages")->setCurrentIndex(2);
    for (int i = 0; i < 30; ++i) {
      QTest::keyClick(driver.slider("plan.noise_multiplier"), Qt::Key_Right);
      QTest::qWait(2);
    }
    WAIT_FOR(driver.window.planPage().isSettled());
    const double sigma = driver.text("plan.noise_multiplier")->text().toDouble();
    QCOMPARE_GT(sigma, 4);
    const History history{{sigma, 256.0 / 60'000, 14'063}};
    QCOMPARE(driver.points("overSteps", 1).back().y(), epsilon(history, 1e-5, Accountant::rdp));
    QCOMPARE(driver.find<ui::ChartView>("overNoise")->content().marker->x(), sigma);
    const QPointF onProfile = driver.points("profile", 0).at(50);
    VERIFY_NEAR(onProfile.y() / prv_delta(history, onProfile.x()), 1, 0.01);
    VERIFY_NEAR(driver.points("attack", 0).back().y(), 1, 1e-9);
    const ui::HeatMap& map = *driver.find<ui::ChartView>("map")->content().heat;
    const double batch = std::round(map.ys[3]);
    VERIFY_NEAR(
        map.values[3 * map.xs.size() + 2] /
            epsilon({{map.xs[2], batch / 60'000, steps_for_epochs(60, 60'000, batch)}}, 1e-5),
        1.005, 0.005);
  }

  void it_warns_refuses_and_sends() {
    Driver driver;
    const ui::PlanPage& page = driver.window.planPage();
    driver.find<QTabBar>("pages")->setCurrentIndex(2);
    driver.type("plan.records", "100");
    WAIT_FOR(page.isSettled());
    VERIFY_CONTAINS(driver.label("plan.meaning"),
                    "batch size must be between 1 and the 100 records");
    QVERIFY(!driver.find<QPushButton>("plan.send")->isEnabled());
    driver.type("plan.records", "10000");
    driver.type("plan.delta", "1e-4");
    WAIT_FOR(page.isSettled());
    VERIFY_CONTAINS(driver.label("plan.warning"), "not below 1/N");

    QTest::mouseClick(driver.find<QPushButton>("plan.send"), Qt::LeftButton);
    QVERIFY(driver.train().isVisible());
    WAIT_FOR(driver.train().draft().plan());
    const RunPlan& plan = *driver.train().draft().plan();
    QCOMPARE(plan.budget->value, page.result()->solved.values[Q::epsilon]);
    QCOMPARE(plan.steps, 2344);
    QCOMPARE(plan.delta(), 1e-4);
    VERIFY_NEAR(plan.noise_multiplier, 1.1, 0.003);
  }
};

NOISEFLOOR_SUITE(PlanTest);

}  // namespace
}  // namespace noisefloor::testing

#include "plan_test.moc"
