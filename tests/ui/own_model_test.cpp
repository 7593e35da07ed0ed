#include "tests/ui/driver.h"

namespace noisefloor::testing {
namespace {

class OwnModelTest : public QObject {
  Q_OBJECT

  Scratch files_;

 private Q_SLOTS:
  void initTestCase() {
    const QString python = qEnvironmentVariable("NOISEFLOOR_PYTHON");
    if (python.isEmpty()) QSKIP("`./dev test` sets NOISEFLOOR_PYTHON, which has PyTorch.");
    QCOMPARE(QProcess::execute(python, {"-B", NOISEFLOOR_SOURCE "/tests/ui/write_models.py",
                                        (files_ / "").c_str()}),
             0);
  }

  void a_dropped_model_is_offered_group_norm_and_trains() {
    Driver driver;
    driver.drop(files_ / "pictures.pt2");
    WAIT_FOR(driver.label("model.problem").contains(R"(In module "1" (BatchNorm2d))"));
    QVERIFY(driver.click("Use GroupNorm"));
    WAIT_FOR(driver.label("model.facts").startsWith("5,354 parameters to train"));
    auto* models = driver.find<QComboBox>("model.preset");
    QCOMPARE(models->currentText(), "pictures.pt2");
    QVERIFY(!driver.click("Use GroupNorm") && !driver.click("Edit…"));
    driver.type("training.epochs", "2");
    driver.press("run");
    WAIT_FOR(driver.is(ui::RunController::State::idle) && !driver.points("quality", 0).empty());
    const RunEntry run = Workspace(default_workspace()).runs().at(0);
    QCOMPARE(run.model, "pictures");
    QCOMPARE_GT(run.accuracy, 0.6);

    Driver::choose(models, "linear");
    WAIT_FOR(driver.label("model.facts").contains("layers"));
    QVERIFY(!driver.find<ui::SettingField>("model.batch_norm")->isVisible());
  }

  void a_language_model_keeps_its_place_for_new_data_and_plots_perplexity() {
    Driver driver;
    driver.drop(files_ / "words.pt2");
    WAIT_FOR(driver.train().draft().problem().has_value());
    driver.drop(files_ / "tokens.npz");
    auto* use = driver.find<QPushButton>("import.use");
    WAIT_FOR(use->isVisible() && use->isEnabled());
    QTest::mouseClick(use, Qt::LeftButton);
    WAIT_FOR(driver.train().draft().plan().has_value());
    driver.press("run");
    WAIT_FOR(driver.is(ui::RunController::State::idle) && !driver.points("quality", 0).empty());
    QCOMPARE(driver.find<ui::ChartView>("quality")->content().title, "Perplexity");
    QCOMPARE_GT(driver.points("quality", 0).front().y(), 5);
    QCOMPARE_LT(driver.points("quality", 0).back().y(), 1.5);
  }
};

NOISEFLOOR_SUITE(OwnModelTest);

}  // namespace
}  // namespace noisefloor::testing

#include "own_model_test.moc"
