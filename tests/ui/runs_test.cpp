#include <QAbstractItemModelTester>
#include <QTreeView>

#include "engine/export/publish.h"
#include "engine/export/report.h"
#include "engine/store/ledger.h"
#include "tests/ui/driver.h"

namespace noisefloor::testing {
namespace {

using State = ui::RunController::State;
using ui::RunList;

constexpr const char* small =
    R"({"data": {"builtin": "breast-cancer"}, "privacy": {"noise_multiplier": 3}, "training": {"steps": 30}})";

void select(const Driver& driver, std::initializer_list<int> rows) {
  auto* table = driver.find<QTreeView>("runs");
  table->clearSelection();
  for (const int row : rows)
    table->selectionModel()->select(table->model()->index(row, 0),
                                    QItemSelectionModel::Select | QItemSelectionModel::Rows);
}

QString cell(const Driver& driver, int row, int field) {
  return driver.find<QTreeView>("runs")->model()->index(row, field).data().toString();
}

class RunsTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void init() { fs::remove_all(default_workspace()); }

  void the_table_follows_the_workspace_and_changes_it() {
    Driver driver;
    QAbstractItemModel* table = driver.find<QTreeView>("runs")->model();
    const QAbstractItemModelTester tester(&driver.train().runs());
    QVERIFY(driver.open(small));
    driver.press("run");
    WAIT_FOR(driver.is(State::idle));
    const RunResult first = *driver.train().result();
    const fs::path other =
        driver.scratch.write("other.json", QString(small).replace(": 3}", ": 1}").toStdString());
    QCOMPARE(QProcess::execute(NOISEFLOOR_CLI, {"train", other.c_str()}), 0);
    WAIT_FOR(table->rowCount() == 2 && cell(driver, 0, RunList::status) == "finished");

    driver.find<QTreeView>("runs")->sortByColumn(RunList::epsilon, Qt::AscendingOrder);
    QCOMPARE(cell(driver, 0, RunList::noise), "3");
    QVERIFY(table->setData(table->index(1, 0), "<b>bold</b>"));
    WAIT_FOR(cell(driver, 1, RunList::name) == "<b>bold</b>");
    QVERIFY(table->setData(table->index(1, 0), Qt::Checked, Qt::CheckStateRole));
    WAIT_FOR(driver.find<ui::ChartView>("quality")->content().series.size() == 2);
    VERIFY_NEAR(driver.points("epsilon", 6).back().y(),
                epsilon({{1, first.plan.sample_rate, 30}}, 1e-5), 0.05);
    select(driver, {0, 1});
    driver.find<QAction>("runs.differences")->trigger();
    QCOMPARE(driver.find<QTableWidget>("differences")->rowCount(), 1);
    QCOMPARE(driver.find<QTableWidget>("differences")->verticalHeaderItem(0)->text(),
             "privacy.noise_multiplier");

    driver.find<QLineEdit>("runs.filter")->setText("BOLD");
    QCOMPARE(table->rowCount(), 1);
    select(driver, {0});
    driver.find<QAction>("runs.open")->trigger();
    QCOMPARE(driver.train().draft().experiment().privacy.noise_multiplier, 1);
    QCOMPARE(driver.points("loss", 0).size(), 30);
    driver.answer(QMessageBox::Yes);
    driver.find<QAction>("runs.delete")->trigger();
    WAIT_FOR(table->rowCount() == 0);
    QCOMPARE(Workspace(default_workspace()).runs().at(0).id, first.id);
  }

  void a_steered_run_is_resumed_and_replayed_under_a_cap() {
    Driver driver;
    QVERIFY(driver.open(small));
    driver.press("step");
    WAIT_FOR(driver.points("loss", 0).size() == 1);
    driver.type("privacy.noise_multiplier", "2");
    driver.press("step");
    WAIT_FOR(driver.points("loss", 0).size() == 2);
    driver.press("stop");
    WAIT_FOR(driver.is(State::idle) && cell(driver, 0, RunList::status) == "stopped");
    select(driver, {0});
    driver.window.setWindowModified(false);
    driver.find<QAction>("runs.resume")->trigger();
    WAIT_FOR(driver.is(State::idle));
    QCOMPARE(driver.points("loss", 0).size(), 30);
    const History history = driver.train().result()->history;
    QCOMPARE(history.at(1), (Phase{2, history[0].sample_rate, 29}));

    QVERIFY(driver.click("Replay as Release"));
    QVERIFY(!driver.find<ui::SettingField>("privacy.noise_multiplier")->isEnabled());
    WAIT_FOR(driver.is(State::idle));
    QCOMPARE(driver.find<QComboBox>("mode")->currentText(), "Release");
    QVERIFY(driver.train().result()->plan.certificate->history == history);
    VERIFY_CONTAINS(driver.label("length"), "Planned: from step 2, σ 2.");
    VERIFY_CONTAINS(
        report_text(
            make_report(publish(Workspace(default_workspace()).run(driver.train().result()->id))))
            .c_str(),
        "Changes: from step 2, σ 2");
    QVERIFY(driver.points("loss", 0).empty() && driver.points("norms", 1).empty() &&
            !driver.points("loss", 1).empty());

    WAIT_FOR(!driver.train().draft().data()->identity.fingerprint.empty());
    driver.find<QAction>("ledger")->trigger();
    VERIFY_CONTAINS(driver.label("ledger.total"), "of 1 charged run is");
    driver.type("cap", QString::number(1.3 * driver.train().result()->epsilon));
    driver.find<QPushButton>("ledger.set")->click();
    VERIFY_CONTAINS(driver.label("ledger.total"), "of a cap of");
    driver.find<QPushButton>("ledger.set")->window()->close();
    driver.press("run");
    WAIT_FOR(driver.is(State::idle));
    VERIFY_CONTAINS(driver.dangers(), "past its cap");
  }

  void the_trade_off_is_drawn_and_a_point_opens_its_run() {
    Driver driver;
    QVERIFY(driver.open(small));
    WAIT_FOR(driver.train().draft().plan());
    driver.find<QTabBar>("pages")->setCurrentIndex(3);
    const ui::ComparePage& page = driver.window.comparePage();
    const QAbstractItemModelTester tester(&driver.train().runs());
    driver.find<QPushButton>("sweep.map")->click();
    Driver::choose(driver.find<QComboBox>("sweep.setting1"), "Noise σ");
    auto* noises = driver.find<QLineEdit>("sweep.values1");
    QCOMPARE(noises->text(), "1.5, 3, 6");
    QCOMPARE(driver.find<QLineEdit>("sweep.values2")->text(), "1, 3, 9");
    noises->selectAll();
    QTest::keyClicks(noises, "1, 2, four");
    driver.find<QPushButton>("sweep.queue")->click();
    VERIFY_CONTAINS(driver.dangers("sweep.failure"), "four");
    noises->selectAll();
    QTest::keyClicks(noises, "4 2 1");
    driver.find<QPushButton>("sweep.queue")->click();
    WAIT_FOR(driver.label("sweep.state") == "Queued.");
    driver.find<QPushButton>("sweep.resume")->click();
    WAIT_FOR(!page.isSweeping() && driver.label("sweep.state").startsWith("Stopped"));
    driver.find<QPushButton>("sweep.resume")->click();
    WAIT_FOR(driver.label("sweep.state").startsWith("Finished") &&
             page.outcome().points.size() == 9);
    const ui::Chart& map = driver.find<ui::ChartView>("sweep map")->content();
    QVERIFY(map.x.title == "C" && map.y.labels == QStringList({"1", "2", "4"}));
    const StoredRun corner = Workspace(default_workspace()).run(map.spots.at(2).id.toStdString());
    QVERIFY(corner.entry.max_grad_norm == 9 && corner.entry.noise_multiplier == 1);
    QCOMPARE(map.heat->values[2], 100 * corner.entry.accuracy);

    auto* choice = driver.find<QComboBox>("sweep.choice");
    Driver::choose(choice, choice->itemText(1));
    WAIT_FOR(page.outcome().plain.has_value());
    for (const char* chart : {"trade-off", "who pays", "cost"})
      QCOMPARE(driver.points(chart, 0).size(), 6);
    QVERIFY(!driver.find<ui::ChartView>("sweep map")->isVisible());
    QCoreApplication::processEvents();
    const auto* view = driver.find<ui::ChartView>("trade-off");
    // A baseline has no privacy, and no export may give it a finite ε.
    const QStringList baselines =
        view->content().toCsv().split('\n').filter(QRegularExpression("no privacy|clip only"));
    QVERIFY(baselines.size() == 6 && baselines.filter("\",inf,").size() == 6);
    VERIFY_CONTAINS(view->content().footnote, "δ = 1e-5");
    const auto* table = driver.find<QTreeView>("runs");
    WAIT_FOR(cell(driver, 0, RunList::name) == "Grid · 9 runs" &&
             cell(driver, 1, RunList::status) == "finished");
    QVERIFY(table->model()->rowCount() == 2 && !table->isExpanded(table->model()->index(1, 0)));
    const QPointF point = view->content().spots.at(9).place;
    QTest::mouseClick(view->viewport(), Qt::LeftButton, {},
                      view->content().toPixel(point, view->plotArea()).toPoint());
    QCOMPARE(driver.find<QTabBar>("pages")->currentIndex(), 0);
    QCOMPARE(driver.train().draft().experiment().privacy.target_epsilon, 2);
    QCOMPARE(driver.points("quality", 0).back().y(), point.y());
    QVERIFY(table->isExpanded(table->model()->index(1, 0)) &&
            table->currentIndex().parent().row() == 1);
  }
};

NOISEFLOOR_SUITE(RunsTest);

}  // namespace
}  // namespace noisefloor::testing

#include "runs_test.moc"
