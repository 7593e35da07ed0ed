#include "tests/support/made_up_people.h"
#include "tests/ui/driver.h"

namespace noisefloor::testing {
namespace {

class SynthesisPageTest : public QObject {
  Q_OBJECT

  static bool opens(Driver& driver, unsigned seed) {
    const fs::path table = driver.scratch.write("own.csv", patients(6000, seed));
    const Json experiment{{"data", {{"train", table.string()}, {"label", "outcome"}}},
                          {"model", {{"preset", "linear"}}}};
    return driver.open(experiment.dump()) && isPlanned(driver);
  }

  static bool isPlanned(Driver& driver) {
    return QTest::qWaitFor([&] { return driver.train().draft().plan().has_value(); }, patience);
  }

  static bool hasEnded(Driver& driver) {
    return driver.train().result() && driver.is(ui::RunController::State::idle);
  }

 private Q_SLOTS:
  void the_button_trains_a_synthesizer_that_can_be_compared() {
    Driver driver;
    QVERIFY(opens(driver, 1));
    const Experiment before = driver.train().draft().experiment();
    QVERIFY(driver.click("Synthesize"));
    WAIT_FOR(hasEnded(driver));
    const std::vector<QPointF>& loss = driver.points("loss", 0);
    QCOMPARE_LT(loss.back().y(), loss.front().y() - 0.2);

    driver.showPage(1);
    QVERIFY(driver.click("Compare with the real rows"));
    QVERIFY(driver.label("comparison.headline")
                .contains(QRegularExpression(R"(^Columns differ by \d\.\d%)")));
    driver.find<QComboBox>("comparison.column")->setCurrentIndex(2);
    for (const char* side : {"comparison.Real", "comparison.Synthetic"})
      QCOMPARE(driver.find<QTableWidget>(side)->findItems("Oslo", Qt::MatchExactly).size(), 1);
    // The outcome follows the dose, and not the age.
    const QList<double> values =
        driver.find<ui::ChartView>("associations.Synthetic")->content().heat->values;
    QVERIFY(values[3 * 4 + 1] > 60 && values[3 * 4L] < 20);

    driver.showPage(0);
    QVERIFY(driver.click("Predict a label instead"));
    QVERIFY(driver.train().draft().experiment() == before);
  }

  void a_stand_in_takes_its_share_and_a_release_run_reads_the_real_file() {
    Driver driver;
    QVERIFY(opens(driver, 2));
    const Experiment before = driver.train().draft().experiment();
    QTimer answer;
    answer.callOnTimeout([] {
      if (auto* dialog = qobject_cast<QInputDialog*>(QApplication::activeModalWidget())) {
        dialog->setIntValue(40);
        dialog->accept();
      }
    });
    answer.start(10);
    auto* box = driver.find<QCheckBox>("stand_in");
    box->click();
    QVERIFY(isPlanned(driver) && box->isChecked());
    QCOMPARE(driver.text("privacy.target_epsilon")->text(), "1.8");
    QCOMPARE(driver.train().draft().data()->name, "a stand-in for own.csv");
    const Experiment tuned = driver.train().draft().experiment();

    box->click();
    Experiment restored = before;
    restored.privacy.target_epsilon = 3;
    QVERIFY(driver.train().draft().experiment() == restored);
    box->click();
    QVERIFY(driver.train().draft().experiment() == tuned && isPlanned(driver));

    driver.train().draft().set("privacy.mode", "release");
    driver.press("run");
    WAIT_FOR(hasEnded(driver));
    QCOMPARE_LE(driver.train().result()->epsilon, 3);
    QCOMPARE_GT(driver.train().result()->epsilon, 2.96);
    QCOMPARE(Workspace(default_workspace()).run(driver.train().result()->id).data.name, "own.csv");
    QCOMPARE(driver.train().draft().data()->name, "a stand-in for own.csv");
  }

  void an_export_after_tuning_on_a_stand_in_covers_the_tuning() {
    Driver driver;
    QVERIFY(opens(driver, 3));
    QTimer answer;
    answer.callOnTimeout([] {
      QWidget* dialog = QApplication::activeModalWidget();
      if (auto* share = qobject_cast<QInputDialog*>(dialog)) share->accept();
      if (auto* question = qobject_cast<QMessageBox*>(dialog)) question->defaultButton()->click();
      if (dialog != nullptr && dialog->objectName() == "export")
        dialog->findChild<QPushButton*>("export.write")->click();
    });
    answer.start(10);
    driver.find<QCheckBox>("stand_in")->click();
    QVERIFY(isPlanned(driver));
    driver.press("run");
    WAIT_FOR(hasEnded(driver));

    const fs::path out = driver.scratch / "out";
    fs::create_directory(out);
    driver.pick({out});
    driver.find<QAction>("export model")->trigger();
    const Json privacy = parse_json(read_file(out / model_card_file))["privacy"];
    QVERIFY(privacy["certified"] == true && privacy["epsilon"] <= 3 && privacy["epsilon"] > 2.96);
    VERIFY_NEAR(privacy["inherited_epsilon"].get<double>(), 0.6, 0.01);
    VERIFY_CONTAINS(QString::fromStdString(read_file(out / "report.html")),
                    "covers the tuning too");
  }
};

NOISEFLOOR_SUITE(SynthesisPageTest);

}  // namespace
}  // namespace noisefloor::testing

#include "synthesis_page_test.moc"
