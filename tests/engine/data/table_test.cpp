#include <random>

#include <QRegularExpression>
#include <QStringEncoder>

#include "engine/base/text.h"
#include "engine/data/load.h"
#include "engine/data/records/identity.h"
#include "engine/spec/data_description.h"
#include "tests/engine/data_files.h"
#include "tests/engine/fixtures.h"

namespace noisefloor::testing {
namespace {

class TableTest : public QObject {
  Q_OBJECT

  Dataset load(const QByteArray& text, const Json& label = {}) const {
    return load_dataset({.train = scratch_.write("table.csv", text.toStdString()),
                         .label = label,
                         .declared_public = "held_out"});
  }

  Scratch scratch_;

 private Q_SLOTS:
  void a_table_is_encoded_from_its_test_file() {
    const Dataset data = load_dataset(
        {.train = scratch_.write("a.csv", "size,colour,class\n7,red,A\n,green,b\n1e9,blue,C\n"),
         .test = scratch_.write("b.csv", "class,colour,size\na.,red,1\nb,blue,5\nc,red,NA\n"),
         .declared_public = "held_out"});
    QCOMPARE(data.summary.classes, (std::vector<std::string>{"a.", "b", "c"}));
    // The size less 3 over 2, whether it is missing, blue, red.
    QVERIFY(dense(data.train)
                .equal(at::tensor({2.F, 0.F, 0.F, 1.F, 0.F, 1.F, 0.F, 0.F, 5e8F, 0.F, 1.F, 0.F})
                           .view({3, 4})));
    QVERIFY(data.test.y.equal(at::tensor({0, 1, 2}, at::kLong)));
  }

  void files_as_people_save_them_data() {
    QTest::addColumn<QByteArray>("text");
    const QString clean = people();
    const auto changed = [&](const char* pattern, const char* with) {
      return QString(clean).replace(QRegularExpression(pattern), with);
    };
    QTest::newRow("CRLF and a BOM") << "\xEF\xBB\xBF" + changed("\n", "\r\n").toUtf8();
    QTest::newRow("CR") << changed("\n", "\r").toUtf8();
    QTest::newRow("tabs") << changed(",", "\t").toUtf8();
    QTest::newRow("semicolons and decimal commas")
        << "sep=;\n" + changed(",", ";").replace('.', ',').toUtf8();
    QTest::newRow("all quoted") << changed("([^,\n]+)", R"("\1")").toUtf8();
    QTest::newRow("spaces") << changed(",", " , ").toUtf8();
    QTest::newRow("no header") << clean.section('\n', 1).toUtf8();
    QTest::newRow("title and blank rows")
        << "Survey,,,\n,,,\n" + changed("yes\n", "yes\n\n").toUtf8();
    QTest::newRow("notes above") << "Station:,Oslo,,\nPerson,,Place,\n" + clean.toUtf8();
    QTest::newRow("a footnote") << clean.toUtf8() + "\nSource: a survey\n";
    QTest::newRow("years for names") << changed("age,height,town", "2019,2020,2021").toUtf8();
    QTest::newRow("R's row names") << changed("\n(?=\\d)", "\n\"7\",").toUtf8();
    QTest::newRow("pandas' numbered columns")
        << changed("\n(?=\\d)", "\n7,").replace("age,height,town,label", ",0,1,2,3").toUtf8();
    QTest::newRow("trailing separators") << changed("\n", ",\n").toUtf8();
    QTest::newRow("UTF-16") << QByteArray(
        QStringEncoder(QStringEncoder::Utf16BE, QStringEncoder::Flag::WriteBom)(clean));
    QTest::newRow("single quotation marks") << changed("([^,\n]+)", "'\\1'").toUtf8();
    QTest::newRow("spaces between cells")
        << changed("New York", "\"New York\"").replace(',', "  ").toUtf8();
    QTest::newRow("decomposed accents") << clean.normalized(QString::NormalizationForm_D).toUtf8();
    QTest::newRow("currency") << changed("\n(\\d+),", "\n\"$\\1.00\",").toUtf8();
    QTest::newRow("labels spelt several ways") << changed("Oslo,yes", "OSLO, Yes.").toUtf8();
    QTest::newRow("other missing marks") << changed("\\?", "NA").toUtf8();
  }

  void files_as_people_save_them() {
    QFETCH(QByteArray, text);
    const Dataset clean = load(people().toUtf8());
    const Dataset data = load(text);
    QCOMPARE(clean.train.size() + clean.test.size(), 120);
    QVERIFY(data.train.x.equal(clean.train.x) && data.train.y.equal(clean.train.y) &&
            data.test.x.equal(clean.test.x));
  }

  void no_training_record_changes_another() {
    QStringList lines = people().split('\n');
    const Dataset whole = load(lines.join('\n').toUtf8());
    int compared = 0;
    for (int i = 0; i < 10; ++i) {
      const Dataset more =
          load((people() + QString("%1,-7e5,Atlantis,yes\n").arg(9000 + i)).toUtf8());
      if (more.test.size() != whole.test.size())
        continue;  // It was held out, and those do set the scales.
      ++compared;
      QVERIFY(more.train.x.narrow(0, 0, whole.train.size()).equal(whole.train.x) &&
              more.test.x.equal(whole.test.x));
      QCOMPARE(more.summary.encoding, whole.summary.encoding);
    }
    QCOMPARE_GE(compared, 5);
    std::reverse(lines.begin() + 1, lines.end());
    QCOMPARE_LE(distance(load(lines.join('\n').toUtf8()).train.x.flip(0), whole.train.x), 1e-6);
  }

  void a_decimal_mark_is_never_put_to_a_vote() {
    QByteArray text = "a;b;label\n";
    for (int i = 0; i < 200; ++i)
      text += QByteArray::number(4.001 + i * 0.003, 'f', 3) + ";1.125;" +
              QByteArray::number(i % 2) + '\n';
    VERIFY_NEAR(load(text).summary.encoding["columns"][0]["mean"].get<double>(), 4.3, 0.1);
    VERIFY_REFUSES(load(text + "2,5;3.125;1\n"), "set data.decimal");
    const Dataset thousands = load_dataset({.train = scratch_ / "table.csv", .decimal = "comma"});
    VERIFY_NEAR(thousands.summary.encoding["columns"][0]["mean"].get<double>(), 4300, 200);
  }

  void personal_values_do_not_become_public_classes() {
    QByteArray salaries = "age,salary\n";
    QByteArray names = "age,name\n";
    for (int i = 0; i < 300; ++i) {
      salaries +=
          QByteArray::number(20 + i % 40) + ',' + QByteArray::number(30'000 + 137 * i) + '\n';
      names += QByteArray::number(20 + i % 40) + ",person" + QByteArray::number(i) + '\n';
    }
    QVERIFY(load(salaries, "salary").summary.is_regression());
    VERIFY_REFUSES(
        load_dataset({.train = scratch_.write("names.csv", names.toStdString()), .label = "name"}),
        "if they really are classes");
  }

  void text_becomes_bytes_despite_stray_quotation_marks() {
    QByteArray text;
    for (int i = 0; i < 300; ++i)
      text += (i % 2 == 0 ? "ham\t\"é, " + QByteArray::number(i)
                          : "spam\tx" + QByteArray::number(i) + '"') +
              '\n';
    const Dataset data = load(text);
    QCOMPARE(data.train.size() + data.test.size(), 300);
    const Tensor ham = data.train.x[data.train.y.argmin().item<int>()];
    QVERIFY(ham.narrow(0, 0, 4).equal(at::tensor({1, '"' + 3, 0xC3 + 3, 0xA9 + 3}, at::kShort)));
    QCOMPARE(ham.eq(2).sum().item<int>(), 1);
    QCOMPARE(ham[-1].item<int>(), 0);
  }

  void a_quantity_is_regression() {
    const Dataset data = load(people().toUtf8(), "height");
    QVERIFY(data.summary.is_regression());
    VERIFY_NEAR(data.test.y.std(false).item<double>(), 1, 1e-5);
    VERIFY_NEAR(data.summary.target_scale, 0.07, 0.02);
  }

  void bad_tables_name_the_place_and_the_cause() {
    VERIFY_REFUSES(load(people().toUtf8() + "1,2,3\n"), "table.csv: line 122 has 3 columns");
    VERIFY_CONTAINS(remarks_of(load(people().toUtf8() + "3O,1.5,Oslo,no\n")),
                    R"("3O" in column "age" of line 122)");
    VERIFY_REFUSES(load_dataset({.train = scratch_ / "table.csv", .declared_public = "all"}),
                   R"(line 122: column "age" holds numbers, but this cell is "3O")");
    VERIFY_REFUSES(load(people().toUtf8(), "lable"), R"(the nearest is "label")");
    VERIFY_REFUSES(load(people().toUtf8(), 9), "numbered 1 to 4");
    VERIFY_REFUSES(load(""), "it is empty");
    VERIFY_REFUSES(load("a,b\n"), "no held-out rows");
    VERIFY_REFUSES(load(QByteArray("ab,\0\0\0c", 7)), "not text");
    VERIFY_REFUSES(load_dataset({.train = scratch_ / "absent.csv"}),
                   "absent.csv: there is no such file");
    const fs::path path = scratch_.write("same.csv", people().toStdString());
    for (const fs::path& train : {path, scratch_.write("part.csv", people(30).toStdString())}) {
      VERIFY_CONTAINS(remarks_of(load_dataset({.train = train, .test = path})),
                      "training records too");
    }
  }

  void every_format_gives_the_same_records() {
    QString csv = "age,born,label,town\n";
    std::string lines;
    for (int i = 0; i < 150; ++i) {
      const QString born = QDate(1950, 1, 1).addDays(97 * i).toString(Qt::ISODate);
      const char* town = std::array{"Köln", "Oslo", "?"}.at(i % 3);
      csv += QString("%1.1,%2,%3,%4\n").arg(i % 47).arg(born).arg(i % 2).arg(town);
      lines += fmt::format(R"({{"label": {}, "town": {}, "age": {}.1, "born": "{}"}})"
                           "\r\n",
                           i % 2, i % 3 == 2 ? "NaN" : Json(town).dump(-1, ' ', true), i % 47,
                           born.toStdString());
    }
    const Dataset clean = load(csv.toUtf8());
    QCOMPARE(clean.summary.input.shape, Shape{1 + 5 + 2});
    const fs::path book = write_zip(scratch_ / "a.xlsx", workbook(csv));
    for (const fs::path& path :
         {book, write_gzip(scratch_ / "a.xlsx.gz", read_file(book)),
          scratch_.write("a.jsonl", lines), write_gzip(scratch_ / "a.csv.gz", csv.toStdString())}) {
      QVERIFY2(are_same(load_dataset({.train = path, .declared_public = "held_out"}), clean),
               path.c_str());
    }
    // A note beside one record adds no column.
    const QString noted = QString(csv).insert(csv.indexOf('\n', csv.size() / 2), ",call back");
    const Dataset beside = load_dataset(
        {.train = write_zip(scratch_ / "b.xlsx", workbook(noted)), .declared_public = "held_out"});
    QCOMPARE(beside.summary.encoding,
             load_dataset({.train = book, .declared_public = "held_out"}).summary.encoding);
    VERIFY_REFUSES(load_dataset({.train = book, .sheet = "notes"}), "its sheet is empty");
    VERIFY_REFUSES(load_dataset({.train = book, .sheet = "Peple"}), R"(the nearest is "People")");
    VERIFY_REFUSES(load_dataset({.train = scratch_.write("b.jsonl", lines + "{\"age\": 3,\n")}),
                   "b.jsonl: line 151: it is not valid JSON");
  }

  void dates_are_read_in_any_order_that_is_evident() {
    const auto dated = [&](const char* format, int last_day, const char* order = "auto") {
      QString csv = "when;label\n";
      for (int i = 0; i < 200; ++i)
        csv += QString("%1;%2\n")
                   .arg(QLocale::c().toString(QDate(1990 + i % 30, 1 + i % 12, 1 + i % last_day),
                                              format))
                   .arg(i % 2);
      return load_dataset(
          {.train = scratch_.write("dates.csv", csv.toStdString()), .date_order = order});
    };
    for (const char* format : {"dd/MM/yyyy", "M/d/yy", "d.M.yyyy", "d-MMM-yy", "MMMM d, yyyy",
                               "yyyy-MM-dd'T00:00:00Z'", "M/d/yyyy '12:00 AM'"})
      QVERIFY2(are_same(dated(format, 28), dated("yyyy-MM-dd", 28)), format);
    VERIFY_REFUSES(dated("dd/MM/yyyy", 11),
                   R"(line 13: "01/12/2001" in column "when" can be read two ways)");
    QVERIFY(are_same(dated("dd/MM/yyyy", 11, "day_first"), dated("yyyy-MM-dd", 11)));
  }

  void rows_that_cross_the_blocks_of_a_large_file_stay_whole() {
    QByteArray text = "n,note,label\r\n";
    constexpr int rows = 30'000;
    for (int i = 0; i < rows; ++i)
      text += QByteArray::number(i * 7919 % rows) + ",\"a \"\"b\"\"\r\nc, é" +
              QByteArray(i % 5, 'x') + "\"," + (i % 2 == 0 ? "a" : "b") + "\r\n";
    const Json schema = parse_json(R"([{"name": "n", "kind": "number", "mean": 0, "scale": 1}])");
    for (const QByteArray& bytes :
         {text, QByteArray(QStringEncoder(QStringEncoder::Utf16LE, QStringEncoder::Flag::WriteBom)(
                    QString::fromUtf8(text)))}) {
      const Dataset data = load_dataset(
          {.train = scratch_.write("large.csv", bytes.toStdString()), .schema = schema});
      const Tensor all = at::cat({dense(data.train), dense(data.test)});
      QVERIFY(std::get<0>(all.select(1, 0).sort()).equal(at::arange(rows).to(at::kFloat)));
      QVERIFY(all.slice(1, 1).sum(0).equal(at::full({5}, rows / 5.0F)));
    }
    VERIFY_REFUSES(load(text + "1,2\n"), "line 60002 has 2 columns");
    int calls = 0;
    const Monitor cancel = [&](std::string_view, double) {
      if (++calls == 2) throw Cancelled();
    };
    QVERIFY_THROWS_EXCEPTION(Cancelled, load_dataset({.train = scratch_ / "large.csv"}, cancel));
  }

  void identifiers_are_left_out() {
    QByteArray text = "n,PatientId,mail,size,label\n";
    for (int i = 0; i < 300; ++i)
      text += fmt::format("{},{},p{}@x.org,{},{}\n", i, i < 4 ? 7 : 500 - i, i, i * 37 % 101,
                          i == 9       ? ""
                          : i % 2 == 0 ? "+"
                                       : "-");
    const Dataset data = load(text);
    QCOMPARE(data.summary.input.shape, Shape{1});
    QCOMPARE(data.summary.classes, (std::vector<std::string>{"+", "-"}));
    VERIFY_CONTAINS(remarks_of(data), R"(identifiers: "n", "mail")");
    VERIFY_CONTAINS(remarks_of(data), R"("PatientId" names the person)");
    VERIFY_CONTAINS(remarks_of(data), "having no label: 1 row, from line 11 on");
    QCOMPARE(data.summary.rows, 300);
  }

  void a_schema_overrides_what_is_fitted() {
    DataSpec spec{.train = scratch_.write("people.csv", people().toStdString())};
    const Dataset fitted = load_dataset(spec);
    spec.schema = schema_of(fitted.summary);
    QVERIFY(are_same(load_dataset(spec), fitted));

    spec.schema = parse_json(
        R"([{"name": "AGE", "kind": "number", "min": 24, "max": 36}, {"name": "height", "kind": "ignore"},
                                 {"name": "town", "categories": ["OSLO", "Rome"]}])");
    spec.declared_public = "schema";
    VERIFY_REFUSES(load_dataset(spec), R"(column "label" needs its kind)");
    DataSpec bare = spec;
    bare.schema[0].erase("max");
    VERIFY_REFUSES(load_dataset(bare), R"(needs its min and max, column "label" needs its kind)");
    spec.task = "classification";
    const Dataset data = load_dataset(spec);
    QCOMPARE(data.train.size(), 120);
    QCOMPARE(data.test.size(), 0);

    QCOMPARE(data.summary.identity.fingerprint, fitted.summary.identity.fingerprint);
    // The ages 20, 27 and 34, less 30 over 12/√12; the first is clamped. The third is from Oslo.
    const float scale = std::sqrt(12.0F);
    QCOMPARE_LE(
        distance(dense(data.train).slice(0, 0, 3),
                 at::tensor({-6 / scale, 0.F, 0.F, -3 / scale, 0.F, 0.F, 4 / scale, 1.F, 0.F})
                     .view({3, 3})),
        1e-6);

    for (const auto& [entry, message] :
         {std::pair(R"({"name": "agee"})", R"(the nearest is "age")"),
          {R"({"name": "age", "min": 3, "max": 2})", R"(column "age": min must be below max)"},
          {R"({"name": "age", "kind": "numbr"})", "kind must be one of"},
          {R"({"name": "town", "kind": "number"})", R"(line 2: column "town" holds numbers)"}}) {
      spec = {.train = spec.train,
              .schema = Json::array({parse_json(entry)}),
              .declared_public = "all"};
      VERIFY_REFUSES(load_dataset(spec), message);
    }
  }

  void changing_a_training_record_changes_no_other() {
    std::mt19937 random(3);
    const auto line = [&](bool is_wild) {
      const auto n = random();
      return is_wild ? fmt::format("{}e30,31/01/1{},Atlantis {},\"猫 \"\"\n{}\",b\n", n,
                                   700 + n % 99, n, n)
                     : fmt::format("{},{}/{}/2001,t{},w{} é one two three four,{}\n", n % 90,
                                   1 + n % 12, 1 + n / 12 % 28, n % 5, n, n % 7 < 3 ? "a" : "b");
    };
    std::vector<std::string> lines(200);
    for (std::string& one : lines) one = line(false);
    const auto read = [&](const std::string& last) {
      return load(QByteArray::fromStdString("n,day,town,note,label\n" + joined(lines, "") + last));
    };
    const Dataset without = read("");
    int compared = 0;
    for (int trial = 0; trial < 30; ++trial) {
      std::string last = line(trial % 2 == 0);
      // A date in the other order is refused, which is no leak: nothing is trained.
      if (const auto at = last.find("31/01"); at != std::string::npos) last.replace(at, 5, "01/31");
      const Dataset with = read(last);
      if (with.test.size() != without.test.size()) continue;
      ++compared;
      QVERIFY(with.train.x.slice(0, 0, -1).equal(without.train.x) &&
              with.train.y.slice(0, 0, -1).equal(without.train.y) &&
              with.test.x.equal(without.test.x));
      QCOMPARE(with.summary.encoding, without.summary.encoding);
      QVERIFY(with.summary.identity.fingerprint != without.summary.identity.fingerprint);
      QVERIFY(are_same_people(with.summary.identity, without.summary.identity));
    }
    QCOMPARE_GE(compared, 15);
  }

  void text_comes_from_a_column_or_from_files() {
    std::string csv = "label,text\n";
    for (const std::string label : {"ham", "spam"}) {
      std::string lines;
      for (int i = 100; i < 160; ++i) {
        const std::string text = fmt::format("Größe{} 猫犬 {}!", i, label);
        csv += fmt::format("{},{}\n", label, text);
        lines += text + "\r\n\r\n";
        scratch_.write(fmt::format("folders/{}/{}.txt", label, i), text);
      }
      scratch_.write("files/" + label + ".txt", lines);
    }
    scratch_.write("files/README.md", "Two classes");
    const auto read = [&](const fs::path& path) {
      return load_dataset({.train = path, .text = "words", .max_length = 9, .hash_buckets = 1000});
    };
    const Dataset data = read(scratch_.write("texts.csv", csv));
    QVERIFY(are_same(read(scratch_ / "folders"), data) && are_same(read(scratch_ / "files"), data));
    const auto token = [](std::string_view word) {
      return 3 + static_cast<int>(
                     crc32_z(0, reinterpret_cast<const Bytef*>(word.begin()), word.size()) % 1000);
    };
    const Tensor first = at::tensor(
        {1, token("grösse100"), token("猫"), token("犬"), token("ham"), token("!"), 2, 0, 0},
        at::kShort);
    QVERIFY(dense(data.train)[0].equal(first) || dense(data.test)[0].equal(first));
  }

  void a_training_record_names_no_column() {
    std::string lines = R"({"size": 1, "notes": {"bob": "ill"}, "label": 2})"
                        "\n";
    for (int i = 0; i < 100; ++i)
      lines += fmt::format(R"({{"size": {}, "label": {}}})"
                           "\n",
                           i * 37 % 101, i % 2);
    const fs::path test = scratch_.write("keys-test.jsonl", lines.substr(lines.find('\n')));
    const Dataset keyed = load_dataset({.train = scratch_.write("keys.jsonl", lines),
                                        .test = test,
                                        .declared_public = "held_out"});
    QCOMPARE(keyed.summary.encoding["columns"].size(), 2);
    QVERIFY(keyed.summary.encoding.dump().find("bob") == std::string::npos);
    VERIFY_CONTAINS(remarks_of(keyed), R"("2", which no held-out record has)");

    const QByteArray headless = "unknown,1.4,Oslo,no\n" + people().section('\n', 1).toUtf8();
    VERIFY_CONTAINS(remarks_of(load(headless)), R"("unknown" in column "column 1" of line 1)");
    QCOMPARE(load_dataset({.train = scratch_ / "table.csv", .label = 4, .header = 1})
                 .summary.columns[1]
                 .name,
             "1.4");
  }

  void what_could_be_read_otherwise_is_reported() {
    const QString clean = people();
    VERIFY_CONTAINS(
        remarks_of(load(clean.toUtf8() +
                        "1,1.5,\"Rome,no\n2,1.5,a,b,no\n3,1.5,Nice,no\n4,1.5,Bern\",no\n")),
        "Lines 122 to 125 are read as one row");
    QCOMPARE(load(QString(clean).replace(',', '\t').replace('.', ',').toUtf8())
                 .summary.question.value()
                 .key,
             "data.decimal");
    VERIFY_REFUSES(load(clean.toUtf8() + "a note\n1,1.5,Rome,no\n"), "line 122 has 1 column");
    QByteArray late = "a\tlabel\n";
    for (int i = 0; i < 12'000; ++i)
      late += QByteArray::number(i % 900) + '\t' + QByteArray::number(i % 2) + '\n';
    VERIFY_REFUSES(load(late + "0,003\t1\n2,861\t0\n"),
                   R"(line 12003: it has both "0,003" and "2,861")");
    scratch_.write("contest/train.csv", clean.toStdString());
    scratch_.write("contest/test.csv", "age,height,town\n3,1.5,Oslo\n");
    scratch_.write("contest/answers.csv", "");
    const QString remarks = remarks_of(load_dataset({.train = scratch_ / "contest"}));
    VERIFY_CONTAINS(remarks, "test file is left out");
    VERIFY_CONTAINS(remarks, R"(Left out of the folder: "answers.csv")");
  }

  void a_folder_may_hold_both_splits() {
    scratch_.write("wrapped/set/people_train.csv", people().toStdString());
    scratch_.write("wrapped/set/test.csv", people(9).toStdString());
    const Dataset data = load_dataset({.train = scratch_ / "wrapped", .group = "town"});
    QCOMPARE(data.train.size(), 120);
    QCOMPARE(data.test_groups, (Shape{0, 1, 2, 3, 0, 1, 2, 3, 0}));
    QCOMPARE(data.summary.groups.at(1), "New York");
    QCOMPARE(data.summary.class_counts, (Shape{6, 3}));
  }
};

NOISEFLOOR_SUITE(TableTest);

}  // namespace
}  // namespace noisefloor::testing

#include "table_test.moc"
