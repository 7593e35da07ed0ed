#include <QProcess>

#include "engine/base/text.h"
#include "engine/data/load.h"
#include "engine/data/readers/row_source.h"
#include "engine/spec/experiment_file.h"
#include "tests/engine/data_files.h"
#include "tests/engine/fixtures.h"

namespace noisefloor::testing {
namespace {

using Rows = std::vector<std::vector<std::string>>;

class FormatsTest : public QObject {
  Q_OBJECT

  Rows cells_of(const std::string& name) const {
    const auto source = open_rows(scratch_ / name, {}, {}, unmonitored);
    Rows rows = sample_rows(*source, 10, 0).rows;
    rows.insert(rows.begin(), source->names);
    return rows;
  }

  /// The weights of a seeded run.
  QByteArray weights_from(const fs::path& data, const char* declared = "nothing") const {
    const Json experiment{{"data", {{"train", data.string()}, {"public", declared}}},
                          {"training", {{"seed", 1}, {"steps", 3}}}};
    const fs::path file = scratch_.write("e.json", json_text(experiment));
    const fs::path out = scratch_ / ("model-" + data.filename().string());
    QProcess process;
    process.start(NOISEFLOOR_CLI, {"train", file.c_str(), "--out", out.c_str(), "--workspace",
                                   (scratch_ / "runs").c_str()});
    process.waitForFinished(-1);
    return process.exitCode() == 0 ? QByteArray::fromStdString(read_file(out / "model.safetensors"))
                                   : process.readAllStandardError();
  }

  Scratch scratch_;

 private Q_SLOTS:
  void initTestCase() {
    const QString python = qEnvironmentVariable("NOISEFLOOR_PYTHON");
    if (python.isEmpty()) QSKIP("`./dev test` sets NOISEFLOOR_PYTHON, which has the writers.");
    QCOMPARE(
        QProcess::execute(python, {"-B", NOISEFLOOR_SOURCE "/tests/engine/data/write_formats.py",
                                   (scratch_ / "").c_str()}),
        0);
  }

  void every_format_trains_the_same_model() {
    const Dataset clean = load_dataset({.train = scratch_ / "table.csv"});
    std::vector<std::string> kinds;
    kinds.reserve(clean.summary.columns.size());
    for (const ColumnSummary& column : clean.summary.columns) kinds.push_back(column.kind);
    QCOMPARE(joined(kinds), "number, date, number, category, text, category, category");
    const QByteArray weights = weights_from(scratch_ / "table.csv");
    const QByteArray public_weights = weights_from(scratch_ / "table.csv", "all");
    QVERIFY2(weights.contains("weight") && public_weights.contains("weight"), weights.constData());
    int formats = 0;
    for (const fs::path& path : fs::directory_iterator(scratch_ / "same")) {
      QVERIFY2(are_same(load_dataset({.train = path}), clean), path.c_str());
      // Private JSON spends a part of the budget on its keys, which changes the noise.
      QVERIFY2(path.extension().string().starts_with(".json")
                   ? weights_from(path, "all") == public_weights
                   : weights_from(path) == weights,
               path.c_str());
      ++formats;
    }
    QCOMPARE_GE(formats, 19);
  }

  void typed_cells_keep_their_meaning() {
    QCOMPARE(cells_of("own/special.parquet"),
             (Rows{{"id", "amount", "vitals.pulse", "code", "seen", "flag"},
                   {"1152921504606846976", "1.5", "60", "7", "1969-12-31 23:59:59", "TRUE"},
                   {"1152921504606846977", "", "", "x", "", "FALSE"}}));
    QCOMPARE(cells_of("own/periods.dta"),
             (Rows{{"month", "quarter", "time"},
                   {"1959-12-01", "1959-10-01", "2020-04-26 10:30:00"},
                   {"2020-04-01", "2020-04-01", "2020-04-26 10:30:00"}}));
    // A scale with labels at its ends is still a number.
    const Dataset scale =
        load_dataset({.train = scratch_ / "own/scale.sav", .declared_public = "all"});
    QCOMPARE(scale.summary.columns[0].values, "0 to 100");
    const Dataset parts = load_dataset({.train = scratch_ / "own/partitioned"});
    QCOMPARE(parts.summary.classes, (std::vector<std::string>{"ill", "well"}));
    QCOMPARE(parts.summary.rows, 900);
  }

  void damage_is_refused_with_the_files_name() {
    for (const std::string name :
         {"table.parquet", "table.arrow", "table.sav", "table.dta", "table.xpt", "table.sas7bdat",
          "table.sqlite", "book.xls", "book.ods", "list.json", "parts.zip"}) {
      const std::string bytes = read_file(scratch_ / ("same/" + name));
      const fs::path cut = scratch_.write("cut-" + name, bytes.substr(0, bytes.size() * 2 / 3));
      VERIFY_REFUSES(load_dataset({.train = cut}), cut.c_str());
    }
    VERIFY_REFUSES(load_dataset({.train = scratch_ / "own/bomb.parquet", .label = "a"}),
                   "it expands to over 256 MB");
    VERIFY_REFUSES(
        load_dataset({.train = scratch_.write("secret.parquet", std::string("PARE\0", 5))}),
        "encrypted");
    fs::create_directories(scratch_ / "mixed");
    fs::copy(scratch_ / "same/table.parquet", scratch_ / "mixed/a.parquet");
    fs::copy(scratch_ / "own/special.parquet", scratch_ / "mixed/b.parquet");
    VERIFY_REFUSES(load_dataset({.train = scratch_ / "mixed"}),
                   R"(b.parquet: it has no column "age")");
  }

  void a_zip_is_unpacked_privately_and_cleared_away() {
    fs::create_directory(scratch_ / "tmp");
    const auto restore = qScopeGuard([before = qgetenv("TMPDIR")] {
      before.isEmpty() ? qunsetenv("TMPDIR") : qputenv("TMPDIR", before);
    });
    qputenv("TMPDIR", (scratch_ / "tmp").c_str());
    const std::string csv = people().toStdString();
    const auto load = [&](const Entries& entries, const std::string& sheet = {}) {
      return load_dataset({.train = write_zip(scratch_ / "a.zip", entries), .sheet = sheet});
    };
    {
      const Dataset data =
          load({{"set/people.csv", csv}, {"set/codebook.pdf", "%PDF"}, {"__MACOSX/._x", "x"}});
      QCOMPARE(data.summary.name, "a.zip");
      QCOMPARE(data.summary.rows, 120);
      QCOMPARE(fs::directory_iterator(scratch_ / "tmp")->status().permissions(),
               fs::perms::owner_all);
    }
    QCOMPARE(load({{"a.csv", "x"}, {"b.csv", csv}}, "b.csv").summary.rows, 120);
    VERIFY_REFUSES(load({{"a.csv", csv}, {"b.csv", csv}}), "a.zip: it holds several files");
    VERIFY_REFUSES(load({{"a.csv", csv + "1,2\n"}}), (scratch_ / "a.zip/a.csv: line 122").c_str());
    VERIFY_REFUSES(load({{"../a.csv", csv}}), "outside the archive");
    QVERIFY(fs::is_empty(scratch_ / "tmp"));
  }
};

NOISEFLOOR_SUITE(FormatsTest);

}  // namespace
}  // namespace noisefloor::testing

#include "formats_test.moc"
