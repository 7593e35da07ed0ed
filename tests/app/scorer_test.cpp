#include <QRegularExpression>

#include "tests/app/program.h"
#include "tests/support/made_up_admissions.h"

namespace noisefloor::testing {
namespace {

class ScorerTest : public QObject {
  Q_OBJECT

  QString path(const char* name) const {
    return QString(" \"%1\" ").arg((scratch_ / name).c_str());
  }

  /// With a column of many categories, and one of text.
  static std::string wider(const std::string& table) {
    std::string text;
    for (int row = 0; const QString& line : QString::fromStdString(table).trimmed().split('\n')) {
      const std::string code =
          row % 3 == 0
              ? fmt::format("Rare {}", row)
              : std::array{"Köln", "OS\u00ADLO.", "7.50", "12.3%", "7.5", "007", "₹12", "12 kr"}.at(
                    row / 3 % 8);
      text += line.toStdString() +
              (row == 0 ? ",code,note\n" : fmt::format(",{},Größe 猫犬 word{}!\n", code, row % 50));
      ++row;
    }
    return text;
  }

  /// What check_scorer.py finds wrong for the export in "model" and this new table.
  QString differences_on(const std::string& table) {
    scratch_.write("new.csv", table);
    const Outcome predicted =
        cli("predict" + path("model") + path("new.csv") + "--out" + path("predicted.csv"));
    if (predicted.status != 0) return "predict failed: " + predicted.error;
    QProcess process;
    process.start(python_, QStringList{"-B", NOISEFLOOR_SOURCE "/tests/app/check_scorer.py"} +
                               QProcess::splitCommand(path("model") + path("new.csv") +
                                                      path("predicted.csv")));
    const Outcome checked = finish(process);
    return checked.status == 0 ? "" : "the check failed: " + checked.error;
  }

  static constexpr const char* needs_python =
      "`./dev test` sets NOISEFLOOR_PYTHON, which has pandas and ONNX Runtime.";
  QString python_ = qEnvironmentVariable("NOISEFLOOR_PYTHON");
  Scratch scratch_;

 private Q_SLOTS:
  void the_scorer_and_onnx_give_what_predict_gives_data() {
    QTest::addColumn<QString>("label");
    QTest::addColumn<QString>("settings");
    QTest::newRow("a rare outcome") << "readmitted" << R"("training": {"seed": 1})";
    QTest::newRow("regression") << "bill" << R"("training": {"seed": 1})";
    QTest::newRow("four weighted classes")
        << "ward" << R"("training": {"seed": 1, "class_weights": [1, 1.2, 1, 0.9]})";
    QTest::newRow("mlp") << "readmitted"
                         << R"("training": {"seed": 1}, "model": {"preset": "mlp"})";
  }

  void the_scorer_and_onnx_give_what_predict_gives() {
    QFETCH(QString, label);
    QFETCH(QString, settings);
    if (python_.isEmpty()) QSKIP(needs_python);
    scratch_.write("own.csv", wider(admissions(4000)));
    scratch_.write(
        "e.json",
        QString(
            R"({"data": {"train": "own.csv", "label": "%1", "schema": [{"name": "note", "kind": "text", "buckets": 40}]}, %2})")
            .arg(label, settings)
            .toStdString());
    QCOMPARE(cli("train" + path("e.json") + "--out" + path("model")).status, 0);

    // The new file is saved as a German spreadsheet would save it.
    QString fresh = QString::fromStdString(wider(admissions(200, 7)));
    fresh.replace(',', ';').replace(QRegularExpression(R"((\d)\.(\d))"), R"(\1,\2)");
    fresh.replace(QRegularExpression(R"((\d{4})-(\d\d)-(\d\d))"), R"(\3.\2.\1)")
        .replace("\n", "\r\n");
    for (const std::string& table :
         {wider(admissions(200, 7)), "\xEF\xBB\xBF" + fresh.toStdString()}) {
      QCOMPARE(differences_on(table), "");
    }
  }

  void the_scorer_keeps_to_a_declared_decimal_comma() {
    if (python_.isEmpty()) QSKIP(needs_python);
    std::string table = "id;pay;rate;label\n";
    for (int row = 0; row < 3000; ++row) {
      table += fmt::format("P{};{}.500;0,{};{}\n", row, 10 + row % 80, row % 97,
                           row % 80 + row % 97 > 90 ? "yes" : "no");
    }
    scratch_.write("own.csv", table);
    scratch_.write(
        "e.json",
        R"({"data": {"train": "own.csv", "label": "label", "decimal": "comma"}, "training": {"seed": 1}})");
    QCOMPARE(cli("train" + path("e.json") + "--out" + path("model")).status, 0);
    QCOMPARE(differences_on(table), "");
  }

  void the_scorer_reads_dates_and_amounts_as_predict_does() {
    if (python_.isEmpty()) QSKIP(needs_python);
    const auto table = [](int rows, const QStringList& days, const QStringList& amounts) {
      QString text = "id;born;pay;label\n";
      for (int row = 0; row < rows; ++row) {
        const int pay = 20 + row * 37 % 80;
        text +=
            QString("P%1;%2;%3;%4\n")
                .arg(row)
                .arg(QLocale::c().toString(QDate(1935 + row % 60, 1 + row % 12, 1),
                                           days[row % days.size()]),
                     amounts[row % amounts.size()].arg(pay), pay + row % 60 > 90 ? "yes" : "no");
      }
      return text.toStdString();
    };
    scratch_.write("own.csv", table(3000, {"yyyy-MM-dd"}, {"%1,179"}));
    scratch_.write(
        "e.json",
        R"({"data": {"train": "own.csv", "decimal": "point", "label": "label"}, "training": {"seed": 1}})");
    QCOMPARE(cli("train" + path("e.json") + "--out" + path("model")).status, 0);
    QCOMPARE(differences_on(table(60, {"yyyy-MM-dd"}, {"₹%1,179"})), "");
    const std::string plain = read_file(scratch_ / "predicted.csv");
    QCOMPARE(differences_on(
                 table(60, {"dd.MM.yy", "ddMMMyyyy", "yyyy-MM", "yyyy年M月d日", "yyyy. M. d."},
                       {"%1.179 kr", "R$ %1.179", "%1 179"})),
             "");
    QVERIFY(read_file(scratch_ / "predicted.csv") == plain);
  }

  void the_command_line_shows_results_and_sets_the_threshold() {
    scratch_.write("own.csv", admissions(6000));
    scratch_.write(
        "e.json",
        fmt::format(
            R"({{"data": {{"train": "own.csv", "label": "readmitted", "schema": {}}}, "training": {{"seed": 1}}}})",
            without_bill));
    const Outcome trained = cli("train" + path("e.json"));
    QVERIFY(trained.out.contains(
        QRegularExpression("Held-out AUC 0.[78]\\d*; a guess scores 0.5\nHeld-out accuracy")));
    const QString id = trained.out.section(' ', 1, 1);
    const Json before = cli("results --json " + id).json();
    QVERIFY(before["headline"] == "test_auc" && before["beats_a_guess"] == true &&
            before["roc"].size() > 20);
    QVERIFY(before["effects"].size() == 5 && before["effects"][0]["importance"] > 0.5);

    VERIFY_CONTAINS(cli("results --threshold 0.99 " + id).error, "Lower the threshold");
    QCOMPARE(cli("results --threshold 0.02 " + id).status, 0);
    const Json after = cli("results --json " + id).json();
    QCOMPARE(after["threshold"], 0.02);
    QCOMPARE_GT(after["class_accuracy"][1].get<double>(),
                before["class_accuracy"][1].get<double>() + 0.2);
    QCOMPARE(cli("results --threshold 30 " + id).status, 2);
  }
};

NOISEFLOOR_SUITE(ScorerTest);

}  // namespace
}  // namespace noisefloor::testing

#include "scorer_test.moc"
