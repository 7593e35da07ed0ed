#include "tests/ui/driver.h"
#include "ui/model/layer_tree.h"
#include "ui/model/model_editor.h"

namespace noisefloor::testing {
namespace {

using Tree = ui::LayerTree;

class EditorTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void a_model_is_edited_checked_and_trained() {
    Driver driver;
    WAIT_FOR(driver.train().draft().plan());
    driver.find<QPushButton>("model.edit")->click();
    auto* editor = driver.window.findChild<ui::ModelEditor*>();
    auto* tree = editor->findChild<QTreeWidget*>();
    const auto cell = [&](int row, int column) { return tree->topLevelItem(row)->text(column); };
    const Json original = editor->layers();
    QCOMPARE((QStringList{cell(0, Tree::output), cell(0, Tree::parameters), cell(0, Tree::norms),
                          cell(8, Tree::norms)}),
             (QStringList{"24×14×14", "624", "explicit", "ghost"}));

    driver.type("stride", "29");
    VERIFY_CONTAINS(cell(2, Tree::settings), "does not fit");
    QVERIFY(editor->isVisible());
    driver.find<QAction>("undo")->trigger();
    QCOMPARE(editor->layers(), original);
    QCOMPARE(driver.text("stride")->text(), "2");

    driver.find<QAction>("add batch_norm")->trigger();
    VERIFY_CONTAINS(cell(1, Tree::settings), "breaks the guarantee");
    driver.find<QPushButton>("fix")->click();
    QCOMPARE(editor->layers()[1]["type"], "group_norm");
    driver.find<QAction>("move down")->trigger();
    QCOMPARE(editor->layers()[2]["type"], "group_norm");
    driver.find<QAction>("add residual")->trigger();
    tree->setCurrentItem(tree->topLevelItem(3)->child(0));
    driver.find<QAction>("add relu")->trigger();
    QCOMPARE(editor->layers()[3]["body"], parse_json(R"([{"type": "relu"}])"));
    driver.find<QAction>("remove")->trigger();
    QVERIFY(editor->layers()[3]["body"].empty());
    driver.find<QAction>("undo")->trigger();
    const Json edited = editor->layers();
    editor->accept();

    driver.type("training.steps", "2");
    driver.press("run");
    WAIT_FOR(driver.train().result());
    QCOMPARE(driver.train().result()->plan.layers, edited);
    QCOMPARE(driver.train().result()->plan.experiment.privacy.max_grad_norm, 0.1);
  }

  void the_form_offers_the_fix_too() {
    Driver driver;
    QVERIFY(driver.open(
        R"({"data": {"builtin": "digits"}, "model": {"layers": [{"type": "batch_norm1d"}, {"type": "linear", "out_features": 2}]}})"));
    for (const char* fault : {"BatchNorm", "the data needs 10"}) {
      WAIT_FOR(driver.label("model.problem").contains(fault));
      driver.find<QPushButton>("model.fix")->click();
    }
    WAIT_FOR(driver.train().draft().plan());
    QCOMPARE(driver.train().draft().plan()->model.trainable, 2 * 64 + 650);
  }
};

NOISEFLOOR_SUITE(EditorTest);

}  // namespace
}  // namespace noisefloor::testing

#include "editor_test.moc"
