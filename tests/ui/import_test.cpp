#include <QAbstractItemModelTester>
#include <QInputDialog>
#include <QTableWidget>

#include "engine/data/files/downloads.h"
#include "engine/spec/builtin_data.h"
#include "engine/spec/experiment_file.h"
#include "tests/support/made_up_people.h"
#include "tests/support/web_server.h"
#include "tests/ui/driver.h"
#include "ui/data/schema_model.h"

namespace noisefloor::testing {
namespace {

using ui::SchemaModel;

std::string visits() {
  std::string table = "patient,<b>age</b>,ward,result\n";
  for (int i = 0; i < 2000; ++i)
    table += fmt::format("{},{},{},{}\n", i / 2, i == 399 ? "old" : std::to_string(i * 7 % 90),
                         i % 4, i * 7 % 90 > 40 ? "ill" : "well");
  return table;
}

class ImportTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void a_dropped_table_is_put_right_trained_on_and_predicted_for() {
    Driver driver;
    const ui::ExperimentDraft& draft = driver.train().draft();
    auto* dialog = driver.find<QDialog>("import");
    auto* model = dialog->findChild<SchemaModel*>();
    const QAbstractItemModelTester tester(model);
    auto* use = driver.find<QPushButton>("import.use");
    const fs::path table = driver.scratch.write("visits.csv", visits());
    driver.drop(table);
    WAIT_FOR(dialog->isVisible() && driver.notices("import.notices").contains("line 401"));
    WAIT_FOR(model->index(1, SchemaModel::underNoise).data().toString().startsWith("about 4"));
    QCOMPARE(model->index(1, SchemaModel::name).data(), "<b>age</b>");

    QVERIFY(model->setData(model->index(1, SchemaModel::kind), "ignore", Qt::EditRole));
    WAIT_FOR(use->isEnabled());
    QCOMPARE(driver.find<QComboBox>("import.person")->currentText(), "patient");
    VERIFY_CONTAINS(driver.find<QComboBox>("import.label")->currentText(), "result");
    QVERIFY(model->setData(model->index(2, SchemaModel::max), "2", Qt::EditRole));
    QVERIFY(!model->setData(model->index(2, SchemaModel::min), "5", Qt::EditRole));
    VERIFY_CONTAINS(driver.dangers("import.notices"), "min must be below max");
    WAIT_FOR(use->isEnabled());
    QCOMPARE(draft.data()->columns[2].values, "0 to 2");
    QVERIFY(model->setData(model->index(2, SchemaModel::kind), "category", Qt::EditRole));
    QVERIFY(
        model->setData(model->index(2, SchemaModel::categories), R"(0, 1, "a, b")", Qt::EditRole));
    WAIT_FOR(use->isEnabled());
    QCOMPARE(draft.data()->input.shape, Shape{3});

    Driver::choose(driver.find<QComboBox>("import.label"), "ward");
    WAIT_FOR(use->isEnabled());
    QCOMPARE(draft.data()->classes, (std::vector<std::string>{"a, b", "0", "1"}));
    QTest::mouseClick(use, Qt::LeftButton);
    // Only what was typed is written down, and nothing that was fitted.
    const Json kept = experiment_to_json(draft.experiment(), {})["data"];
    QVERIFY(kept["person"] == "patient" && kept["label"] == "ward" && kept["schema"].size() == 2);
    driver.press("run");
    WAIT_FOR(driver.train().result().has_value() && driver.is(ui::RunController::State::idle));
    const Json card = parse_json(read_file(driver.train().result()->folder / model_card_file));
    QCOMPARE(card["encoding"]["columns"][3]["categories"], parse_json(R"(["ill", "well"])"));
    driver.pick({table, driver.scratch / "out.csv"});
    driver.answer(QMessageBox::Cancel);
    driver.find<QAction>("predict")->trigger();
    VERIFY_CONTAINS(driver.asked, "is not certified");
    driver.answer(QMessageBox::Yes);
    driver.answer(QMessageBox::Ok);
    driver.find<QAction>("predict")->trigger();
    VERIFY_CONTAINS(driver.asked, "has no privacy guarantee");
    VERIFY_CONTAINS(driver.asked, "2,000 predictions");
    QCOMPARE(std::ranges::count(read_file(driver.scratch / "out.csv"), '\n'), 2001);
  }

  void a_file_in_a_code_page_is_refused_until_its_encoding_is_chosen() {
    Driver driver;
    std::string table = patients(2000);
    for (std::size_t at = 0; (at = table.find("Ill", at)) != std::string::npos;)
      table.replace(at, 3, "\xE4\xE0");
    driver.drop(driver.scratch.write("own.csv", table));
    auto* list = driver.find<QComboBox>("import.encoding");
    auto* use = driver.find<QPushButton>("import.use");
    WAIT_FOR(driver.dangers("import.notices").contains("is not utf-8 text"));
    QVERIFY(list->isVisible());
    QVERIFY(list->isVisible() && !use->isEnabled());
    Driver::choose(list, "Western European (windows-1252)");
    VERIFY_CONTAINS(driver.label("import.encoding.preview"), "äà");
    Driver::choose(list, "Cyrillic (windows-1251)");
    VERIFY_CONTAINS(driver.label("import.encoding.preview"), "да");
    const ui::ExperimentDraft& draft = driver.train().draft();
    WAIT_FOR(use->isEnabled() && std::ranges::count(draft.data()->classes, "да") == 1);
    QTest::mouseClick(use, Qt::LeftButton);
    QCOMPARE(draft.experiment().data.encoding, "windows-1251");
  }

  void an_own_file_is_asked_about_trained_on_and_exported_with_a_guarantee() {
    Driver driver;
    const ui::ExperimentDraft& draft = driver.train().draft();
    auto* use = driver.find<QPushButton>("import.use");
    auto* person = driver.find<QComboBox>("import.person");
    driver.drop(driver.scratch.write("own.csv", std::string("case_id,") + patient_columns +
                                                    patient_rows(900, 1, 3) +
                                                    "Nemo,40,50.5,Atlantis,Plague\n"));
    WAIT_FOR(driver.notices("import.notices").contains(R"("case_id" repeats)"));
    QVERIFY(!use->isEnabled() && person->currentIndex() < 0);
    Driver::choose(person, "case_id");
    WAIT_FOR(driver.notices("import.notices").contains(R"(the classes "Plague")"));

    QTimer declaring;
    declaring.callOnTimeout([] {
      auto* dialog = qobject_cast<QInputDialog*>(QApplication::activeModalWidget());
      if (dialog == nullptr || !dialog->textValue().isEmpty()) return;
      dialog->setTextValue("Well, Ill, Unknown");
      dialog->accept();
    });
    declaring.start(10);
    QVERIFY(driver.click("Declare the classes…"));
    WAIT_FOR(use->isEnabled() && draft.data()->outputs == 3);
    QTest::mouseClick(use, Qt::LeftButton);
    WAIT_FOR(draft.plan().has_value());
    VERIFY_CONTAINS(driver.label("division"), "preparing the data 2");
    driver.press("run");
    WAIT_FOR(driver.train().result().has_value() && driver.is(ui::RunController::State::idle));

    QString shown;
    QTimer exporting;
    exporting.callOnTimeout([&] {
      QWidget* dialog = QApplication::activeModalWidget();
      if (dialog == nullptr) return;
      if (dialog->objectName() == "export.question") {
        driver.asked = qobject_cast<QMessageBox*>(dialog)->text();
        qobject_cast<QMessageBox*>(dialog)->defaultButton()->click();
      } else if (dialog->objectName() == "export") {
        shown = dialog->findChild<QLabel*>("export.headline")->text();
        const auto* values = dialog->findChild<QTableWidget*>("export.values");
        for (int row = 0; row < values->rowCount(); ++row)
          shown += '\n' + values->item(row, 1)->text();
        dialog->findChild<QPushButton*>("export.write")->click();
      }
    });
    exporting.start(10);
    fs::create_directory(driver.scratch / "out");
    driver.pick({driver.scratch / "out"});
    driver.find<QAction>("export model")->trigger();
    VERIFY_CONTAINS(driver.asked, "once more, as a Release run");
    const Json card = parse_json(read_file(driver.scratch / "out" / model_card_file));
    QVERIFY(card["privacy"]["certified"] == true && card["privacy"]["unit"] == "person");
    for (const QString& part :
         QStringList{"Certified: ε = 3.00", "Ill, Unknown, Well", "lima, oslo, rome",
                     card["encoding"]["columns"][1]["mean"].dump().c_str()})
      VERIFY_CONTAINS(shown, part);
    QVERIFY(!QString::fromStdString(card.dump())
                 .contains(QRegularExpression("atlantis|plague|someone",
                                              QRegularExpression::CaseInsensitiveOption)));
    driver.answer(QMessageBox::Cancel);
    driver.find<QAction>("predict")->trigger();
    VERIFY_CONTAINS(driver.asked, "is certified, with ε = 3.00");
  }

  void pictures_are_shown_and_cancel_brings_the_experiment_back() {
    Driver driver;
    const Experiment before = driver.train().draft().experiment();
    for (int i = 0; i < 30; ++i) {
      QImage image(20 + i, 20, QImage::Format_RGB32);
      image.fill(QColor(8 * i, 0, 99));
      const fs::path path = driver.scratch.write(fmt::format("set/{}/{}.png", i % 2, i), "");
      QVERIFY(image.save(path.c_str()));
    }
    driver.drop(driver.scratch / "set");
    auto* dialog = driver.find<QDialog>("import");
    WAIT_FOR(dialog->isVisible() && driver.find<QPushButton>("import.use")->isEnabled());
    QCOMPARE(dialog->findChild<QListWidget*>()->count(),
             driver.train().draft().data()->test_records);
    const auto* size = driver.find<QWidget>("import.data.image_size");
    QVERIFY(!size->isVisible() && driver.click("More options"));
    QCoreApplication::processEvents();
    const QPoint place = size->mapTo(dialog, QPoint());
    driver.type("import.data.image_size", "12");
    QCoreApplication::processEvents();
    QVERIFY(size->isVisible() && size->mapTo(dialog, QPoint()) == place);
    WAIT_FOR(driver.train().draft().data() != nullptr);
    QCOMPARE(driver.train().draft().data()->input.shape, (Shape{3, 12, 12}));
    QTest::keyClick(dialog, Qt::Key_Escape);
    QVERIFY(driver.train().draft().experiment() == before);
    WAIT_FOR(driver.train().draft().plan().has_value());
  }

  void a_download_can_fail_or_be_cancelled() {
    Driver driver;
    qputenv("NOISEFLOOR_DATA_CACHE", (driver.scratch / "cache").c_str());
    if (!find_copy(find_builtin("cifar-10")).empty()) QSKIP("This machine has the set already.");
    Driver::choose(driver.find<QComboBox>("data.source"), "cifar-10");
    auto* button = driver.find<QPushButton>("data.download");
    WAIT_FOR(button->isVisible());
    for (const std::string content : {"something else", "stall"}) {
      const WebServer server({{"/cifar-10/cifar-10-binary.tar.gz", content}});
      QTimer cancel;
      cancel.callOnTimeout([&] {
        if (auto* progress = driver.window.findChild<QProgressDialog*>();
            progress != nullptr && server.requests > 0)
          progress->findChild<QPushButton*>()->click();
      });
      content == "stall" ? cancel.start(10) : driver.answer(QMessageBox::Ok);
      button->click();
      QCOMPARE(server.requests.load(), 1);
      QVERIFY(fs::is_empty(driver.scratch / "cache/cifar-10"));
    }
    VERIFY_CONTAINS(driver.asked, "wrong checksum");
  }
};

NOISEFLOOR_SUITE(ImportTest);

}  // namespace
}  // namespace noisefloor::testing

#include "import_test.moc"
