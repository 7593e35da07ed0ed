#include "tests/support/tiny_models.h"
#include "tests/ui/driver.h"

namespace noisefloor::testing {
namespace {

class PretrainedTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void a_model_is_named_downloaded_and_tuned() {
    Driver driver;
    driver.scratch.write("reviews.tsv", reviews(400));
    QVERIFY(
        driver.open(R"({"data": {"train": "reviews.tsv"}, "privacy": {"target_epsilon": 50}})"));
    WAIT_FOR(driver.label("model.facts").contains("layers"));
    auto* models = driver.find<QComboBox>("model.preset");
    QVERIFY(models->findText("all-MiniLM-L6-v2") > 0 && models->findText("resnet18.a1_in1k") < 0);

    const WebServer hub = hub_with(tiny_encoder(), tiny_encoder());
    QTimer::singleShot(0, [] {
      auto* dialog = qobject_cast<QInputDialog*>(QApplication::activeModalWidget());
      dialog->setTextValue("maker/tiny");
      dialog->accept();
    });
    Driver::choose(models, "Pretrained, by name…");
    auto* download = driver.find<QPushButton>("model.download");
    WAIT_FOR(download->isVisible());
    QCOMPARE(hub.requests.load(), 0);
    download->click();
    WAIT_FOR(driver.label("model.facts").startsWith("1,058 of "));
    VERIFY_CONTAINS(driver.label("model.facts"), "Takes about 0:0");
    QCOMPARE(models->currentText(), "tiny");

    driver.type("model.lora_rank", "2");
    driver.type("model.lora_targets", "value");
    WAIT_FOR(driver.label("model.facts").startsWith("162 of "));
    Driver::choose(driver.find<ui::SettingField>("model.train")->findChild<QComboBox*>(), "head");
    WAIT_FOR(driver.label("model.facts").startsWith("34 of "));
    QVERIFY(!driver.text("model.lora_rank")->isVisible());
    driver.press("run");
    WAIT_FOR(driver.is(ui::RunController::State::idle));
    const RunEntry run = Workspace(default_workspace()).runs().at(0);
    QCOMPARE(run.model, "tiny, head");
    QCOMPARE(run.status, "finished");

    Driver::choose(models, "linear");
    WAIT_FOR(driver.label("model.facts").contains("layers"));
    QVERIFY(!driver.find<ui::SettingField>("model.train")->isVisible());
  }
};

NOISEFLOOR_SUITE(PretrainedTest);

}  // namespace
}  // namespace noisefloor::testing

#include "pretrained_test.moc"
