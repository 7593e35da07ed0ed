#include <QRegularExpression>

#include "engine/data/load.h"
#include "engine/data/table/decimal_by_scale.h"
#include "engine/training/planning.h"
#include "tests/engine/data_files.h"
#include "tests/engine/fixtures.h"

namespace noisefloor::testing {
namespace {

/// A header, and then a line for each number below `rows`.
std::string table_of(const std::string& header, const std::function<std::string(int)>& line,
                     int rows = 600) {
  std::string text = header + '\n';
  for (int i = 0; i < rows; ++i) text += line(i) + '\n';
  return text;
}

std::string question_of(const Dataset& data) {
  return data.summary.question ? data.summary.question->text : "";
}

QImage grey_picture(int number, int white) {
  QImage image(8, 8, white == 255 ? QImage::Format_Grayscale8 : QImage::Format_Grayscale16);
  for (int i = 0; i < 64; ++i) {
    const int value = (i * 997 + number * 131) % 4096 * white / 4095;
    if (white == 255) image.scanLine(i / 8)[i % 8] = value;
    if (white != 255) reinterpret_cast<quint16*>(image.scanLine(i / 8))[i % 8] = value;
  }
  return image;
}

class MisreadingsTest : public QObject {
  Q_OBJECT

  Dataset load(const std::string& text, DataSpec spec = {}) const {
    spec.train = scratch_.write("table.csv", text);
    return load_dataset(spec);
  }

  /// The data as a seeded run prepares it under noise.
  DataSummary prepared(const Dataset& data, DataSpec spec = {}) const {
    spec.train = scratch_ / "table.csv";
    return forecast({.data = spec, .training = {.seed = 1}}, data.summary).data;
  }

  Scratch scratch_;

 private Q_SLOTS:
  void amounts_are_read_in_any_currency_and_grouping() {
    for (const char* text :
         {"₹1,07,346", "₹107346", "Rs. 1,07,346", "107 346 kr", "107.346,00 €", "R$ 107.346,00",
          "USD107346", "107,346.00 PLN", "CHF 107'346.–", "107346円", "107\u2009346"})
      QVERIFY2(parse_cell(text).is_number() && parse_cell(text).number == 107'346, text);
    for (const char* text : {"-₩12.5", "₺-12,5", "(12.50 zł)", "12.50-", "$(12.50)"})
      QVERIFY2(parse_cell(text).number == -12.5, text);
    for (const char* text : {"PEN001", "ABC 12", "12 kg", "1,23,45", "A-", "$", "12-"})
      QVERIFY2(!parse_cell(text).is_number(), text);
    QCOMPARE(parse_cell("1234,567").number, 1234.567);
    VERIFY_CONTAINS(remarks_of(load(table_of("fee,label",
                                             [](int i) {
                                               return fmt::format("{}{},{}", i < 500 ? "$" : "€",
                                                                  i * 37 % 100, i % 2);
                                             }))),
                    R"("€0" in column "fee" of line 502 is in another currency)");
  }

  void a_number_that_reads_two_ways_is_asked_about() {
    const auto incomes = [](char mark) {
      return table_of("income;label", [=](int i) {
        return fmt::format("{}{}{:03};{}", 15 + i % 80, mark, i * 7 % 1000, i % 2);
      });
    };
    for (const char mark : {',', '.'}) {
      const Dataset data = load(incomes(mark));
      VERIFY_CONTAINS(question_of(data).c_str(), "can be read two ways; set data.decimal");
      VERIFY_REFUSES(prepared(data), "data.decimal");
    }
    QCOMPARE(question_of(load(incomes(',') + "0,5;1\n")), "");
    const Dataset trained = load(incomes(','), {.decimal = "point"});
    QCOMPARE(question_of(trained), "");
    const RowEncoder encoder(trained.summary.encoding, {});
    QCOMPARE(
        decimal_by_scale(encoder, {.train = scratch_.write("a.csv", incomes(','))}, unmonitored),
        "point");
    QCOMPARE(
        decimal_by_scale(encoder, {.train = scratch_.write("a.csv", incomes('.'))}, unmonitored),
        "comma");
    QVERIFY(!decimal_by_scale(
        encoder, {.train = scratch_.write("a.csv", "income;label\n1,001;1\n")}, unmonitored));
  }

  void short_years_follow_the_setting_or_the_model() {
    const auto born = [](const char* format) {
      return table_of("born,label", [=](int i) {
        return fmt::format(
            "{},{}", QDate(1935 + i % 60, 1 + i % 12, 1 + i % 28).toString(format).toStdString(),
            i % 2);
      });
    };
    const Dataset whole = load(born("yyyy-MM-dd"), {.declared_public = "all"});
    VERIFY_CONTAINS(question_of(load(born("M/d/yy"))).c_str(), "; set data.last_year");
    const Dataset settled = load(born("M/d/yy"), {.last_year = 2020, .declared_public = "all"});
    QCOMPARE(question_of(settled), "");
    QCOMPARE(settled.summary.columns[0].values, whole.summary.columns[0].values);
    const RowEncoder encoder(whole.summary.encoding, {.date_order = "month_first"});
    QCOMPARE(format_date(*encoder.columns()[0].quantity(parse_cell("1/31/55"))), "1955-01-31");
    QCOMPARE(format_date(*encoder.columns()[0].quantity(parse_cell("1/31/05"))), "2005-01-31");
  }

  void a_workbook_keeps_its_dates_and_its_texts() {
    const QString csv = QString::fromStdString(table_of("day,label", [](int i) {
      return QDate(2001, 1, 1).addDays(i * 11).toString(Qt::ISODate).toStdString() +
             (i % 2 == 0 ? ",no" : ",yes");
    }));
    const auto read = [&](const Entries& parts) {
      return load_dataset({.train = write_zip(scratch_ / "a.xlsx", parts)});
    };
    const auto edited = [&](const char* part, const QString& from, const QString& to) {
      Entries parts = workbook(csv);
      parts[part] = QString::fromStdString(parts[part]).replace(from, to).toStdString();
      return parts;
    };
    const Dataset clean = load(csv.toStdString());
    QVERIFY(are_same(
        read(edited("xl/styles.xml", R"(<xf numFmtId="164"/>)", R"(<xf numFmtId="31"/>)")), clean));
    QVERIFY(are_same(read(edited("xl/styles.xml", R"(dd\.mm\.yyyy)", "[$-411]ggge年m月")), clean));
    QCOMPARE(read(edited("xl/sharedStrings.xml", "<t>es</t>", "<t>es_x000D_</t>")).summary.classes,
             clean.summary.classes);
    // 1,462 days lie between the two date systems.
    const Entries mac =
        edited("xl/workbook.xml", "<sheets>",
               R"(<workbookPr date1904="1"/><x15:workbookPr xmlns:x15="x"/><sheets>)");
    QCOMPARE(read(mac).summary.samples[0].cells[1],
             format_date(*parse_date(clean.summary.samples[0].cells[0])->days({}) + 1462));
    Entries at_top;
    for (const auto& [name, part] : workbook(csv))
      at_top[name.starts_with("xl/") ? name.substr(3) : name] =
          QString::fromStdString(part).remove("/xl/").toStdString();
    QVERIFY(are_same(read(at_top), clean));
    // The empty sheet comes first, and is not hidden here.
    QVERIFY(are_same(read(edited("xl/workbook.xml", R"(state="hidden")", "")), clean));
  }

  void codes_stay_as_typed() {
    const Dataset data = load(table_of(
        "zip,size,label",
        [](int i) {
          return fmt::format("{},{:.2f},{}", std::array{"02134", "90210", "60601"}.at(i % 3),
                             i * 37 % 100 / 10.0,
                             std::array{"007", "250.1", "250.10", "V58.6"}.at(i % 4));
        },
        4000));
    const std::vector<std::string> classes{"V58.6", "007", "250.1", "250.10"};
    for (const DataSummary& summary : {data.summary, prepared(data)}) {
      QCOMPARE(summary.classes, classes);
      QCOMPARE(summary.encoding["columns"][0]["categories"], Json({"02134", "60601", "90210"}));
      QCOMPARE(summary.columns[1].kind, "number");
    }
    // A spreadsheet drops the zero of a new file's code.
    std::array<float, 3> inputs{};
    ColumnEncoder(RowEncoder(data.summary.encoding, {}).columns()[0])
        .encode(parse_cell("2134"), inputs.data());
    QCOMPARE(inputs[0], 1);

    const auto labelled = [](const char* ending) {
      return table_of("size,label",
                      [=](int i) { return fmt::format("{},{}{}", i * 37 % 101, i % 2, ending); });
    };
    const Dataset both = load(labelled(""), {.test = scratch_.write("test.csv", labelled(".0"))});
    QCOMPARE(both.summary.classes, (std::vector<std::string>{"0", "1"}));
    QCOMPARE(both.test.size(), 600);
  }

  void a_row_that_is_left_out_changes_nothing() {
    const std::string clean = table_of("town,age,label", [](int i) {
      return fmt::format("t{},{},{}", i % 3, i * 37 % 71, i % 2);
    });
    for (const char* declared : {"nothing", "all"}) {
      const DataSpec spec{.damaged_rows = "leave_out", .declared_public = declared};
      const Dataset expected = load(clean, spec);
      for (const std::string& text :
           {clean + "Total,125792483,\n", clean + "Total,many,\n",
            std::string(clean).insert(clean.find('\n', 90) + 1,
                                      "t1,9999,0,extra\na note here\n")}) {
        const Dataset data = load(text, spec);
        QVERIFY(are_same(data, expected));
        QCOMPARE(prepared(data, spec).encoding, prepared(expected, spec).encoding);
        QCOMPARE(prepared(data, spec).train_records, prepared(expected, spec).train_records);
        VERIFY_CONTAINS(remarks_of(data), "Left out");
      }
    }
    VERIFY_REFUSES(load(clean + "1,2\n"), R"(set data.damaged_rows to "leave_out")");
    VERIFY_CONTAINS(question_of(load(clean + "Total,125792483,300\n")).c_str(),
                    "line 602 looks like a row of totals");
    const std::string lines = table_of(R"({"a": 1, "stray": )", [](int i) {
      return fmt::format(R"({{"a": {}, "label": {}}})", i * 37 % 71, i % 2);
    });
    VERIFY_REFUSES(load(lines), "data.damaged_rows");
    QCOMPARE(load(lines, {.damaged_rows = "leave_out"}).summary.columns.size(), 2);
  }

  void a_repeated_name_is_a_question() {
    const std::string twice = table_of("age,Age,label", [](int i) {
      return fmt::format("{},{},{}", i % 7, 100 + i * 37 % 71, i % 2);
    });
    VERIFY_CONTAINS(question_of(load(twice)).c_str(), "2 columns are named");
    const Dataset last = load(twice, {.repeated_names = "last"});
    QVERIFY(question_of(last).empty() && last.summary.columns[0].kind == "ignore" &&
            last.summary.input.shape == Shape{1});
    const std::string once =
        table_of("age,label", [](int i) { return fmt::format("{},{}", 100 + i * 37 % 71, i % 2); });
    DataSpec spec{.test = scratch_.write("test.csv", twice)};
    VERIFY_REFUSES(load(once, spec), R"(test.csv: it has 2 columns named "age")");
    spec.repeated_names = "last";
    const Dataset matched = load(once, spec);
    QVERIFY(matched.test.x.equal(matched.train.x));
  }

  void a_row_that_could_be_a_record_gives_no_column_its_role() {
    const auto line = [](int i) {
      return fmt::format("{},{},{},{}", i * 37 % 71, i % 9, i % 2 == 0 ? "y" : "n", i % 3);
    };
    const std::string table = table_of("declined,withheld,y,absent", line);
    VERIFY_CONTAINS(question_of(load(table)).c_str(), "could be a header or a record");
    QCOMPARE(question_of(load(table, {.header = 1})), "");
    QCOMPARE(question_of(load(table, {.label = "y"})), "");
    QCOMPARE(question_of(load(table_of("age,visits,label,ward", line))), "");
  }

  void a_dropped_column_says_why() {
    const QString remarks = remarks_of(load(table_of("visit,weight,ticket,age,label", [](int i) {
      return fmt::format("令和{}年{}月{}日,{}.5 kg,T{},{},{}", 1 + i % 5, 1 + i % 12, 1 + i % 29, i,
                         i, i * 37 % 71, i % 2);
    })));
    VERIFY_CONTAINS(remarks, R"(look like dates in a form that is not read: "visit")");
    VERIFY_CONTAINS(remarks, R"(look like numbers in a form that is not read: "weight")");
    VERIFY_CONTAINS(remarks, R"(Left out as identifiers: "ticket".)");
  }

  void a_label_that_is_not_evident_is_asked_for() {
    const auto line = [](int i) { return fmt::format("{},{},p{}", i % 2, i * 37 % 71, i % 3); };
    VERIFY_REFUSES(load(table_of("alive,age,port", line)),
                   R"(set data.label to the one to predict, such as "alive", "port")");
    QCOMPARE(load(table_of("alive,age,diagnosis", line)).summary.label, 2);
    QCOMPARE(load(table_of(line(7), line)).summary.label, 2);
  }

  void deep_pictures_keep_their_depth() {
    for (int i = 0; i < 40; ++i) {
      for (const int white : {255, 4095})
        scratch_.write(fmt::format("{}/c{}/{}.png", white, i % 2, i),
                       saved(grey_picture(i, white), "PNG"));
    }
    const auto read = [&](const char* folder, std::optional<std::int64_t> bits) {
      return load_dataset(
          {.train = scratch_ / folder, .test = scratch_ / folder, .bit_depth = bits});
    };
    const auto values = [](const Dataset& data) { return data.train.rows(at::arange(40)).x; };
    VERIFY_CONTAINS(question_of(read("4095", {})).c_str(), "set data.bit_depth to 12");
    VERIFY_REFUSES(read("4095", 10), "do not fit 10 bits");
    const Dataset deep = read("4095", 12);
    const Dataset shallow = read("255", {});
    QCOMPARE_LT((values(deep) - values(shallow)).abs().max().item<float>(), 1.01F / 255);
    VERIFY_NEAR(values(deep)[0].flatten()[1].item<float>(), 997 / 4095.0, 1e-7);
    // One deep picture changes neither the others nor the encoding.
    scratch_.write("255/c1/z.png", saved(grey_picture(0, 65'535), "PNG"));
    const Dataset mixed = read("255", {});
    QVERIFY(values(mixed).equal(values(shallow)));
    QCOMPARE(mixed.summary.encoding, shallow.summary.encoding);
  }

  void a_table_can_label_the_pictures() {
    Entries files;
    std::string table = "image_id,patient_id,finding\nabsent,p0,ill\n";
    for (int i = 10; i < 50; ++i) {
      const char* label = i < 30 ? "ill" : "well";
      files[fmt::format("scans/{}.png", i)] = saved(grey_picture(i, 255), "PNG");
      scratch_.write(fmt::format("sorted/{}/p{}/{}.png", label, 10 + i / 2, i),
                     saved(grey_picture(i, 255), "PNG"));
      table += fmt::format("{},p{},{}\n", i, 10 + i / 2, label);
    }
    const Dataset sorted = load_dataset({.train = scratch_ / "sorted", .person = "folder"});
    const fs::path pictures = write_zip(scratch_ / "pictures.zip", files);
    const Dataset named = load_dataset(
        {.train = pictures, .labels = scratch_.write("findings.csv", table), .label = "finding"});
    QVERIFY(are_same(named, sorted));
    QCOMPARE(named.summary.person, "patient_id");
    VERIFY_CONTAINS(remarks_of(named), R"(no picture: 1 row of the table, such as "absent")");
    VERIFY_REFUSES(load_dataset({.train = pictures}), "data.labels");
    files["metadata.csv"] = table;
    QVERIFY(
        are_same(load_dataset({.train = write_zip(pictures, files), .label = "finding"}), sorted));
    VERIFY_REFUSES(
        load(table_of("file,label", [](int i) { return fmt::format("{}.png,{}", i, i % 2); })),
        "names pictures");
  }
};

NOISEFLOOR_SUITE(MisreadingsTest);

}  // namespace
}  // namespace noisefloor::testing

#include "misreadings_test.moc"
