#include <fstream>

#include "engine/base/record_files.h"
#include "engine/data/records/holdout.h"
#include "engine/data/table/table.h"
#include "tests/engine/workspace_fixture.h"
#include "tests/support/made_up_people.h"

namespace noisefloor::testing {
namespace {

/// With these, a few kilobytes of data count as large.
constexpr RecordFolder::Sizes tiny{.in_memory = 0, .least_kept = 2000};

std::vector<fs::path> record_files(const Bench& bench) {
  std::error_code ignored;
  return {fs::directory_iterator(bench.options.workspace / "records", ignored),
          fs::directory_iterator()};
}

bool same_records(const Dataset& a, const Dataset& b) {
  return dense(a.train).equal(dense(b.train)) && a.train.y.equal(b.train.y) &&
         dense(a.test).equal(dense(b.test)) && a.test.y.equal(b.test.y) &&
         a.summary.identity.fingerprint == b.summary.identity.fingerprint &&
         a.summary.encoding == b.summary.encoding &&
         std::ranges::equal(a.summary.remarks, b.summary.remarks, {}, &Remark::text, &Remark::text);
}

/// Every kind of cell, a damaged row, and a footnote.
std::string varied_table() {
  std::string text = "price,day,zip,town,note,label\n";
  for (int i = 0; i < 3000; ++i) {
    text += fmt::format("\"${},{:03}.50\",{}/3/21,{:05},{},{},{}\n", 1 + i % 7, i % 1000,
                        1 + i % 28, i % 9 * 101, std::array{"Oslo", "?", "Köln"}.at(i % 3),
                        i % 500 == 0 ? std::string(300, 'x') : "a few more words than four",
                        i % 5 == 0 ? "yes" : "no");
    if (i == 1700) text += "1,2\n";
  }
  return text + "Source: a made-up survey\n";
}

class LargeDataTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void a_category_is_stored_as_one_number() {
    std::string text = "code,size,label\n";
    for (int i = 0; i < 900; ++i)
      text += fmt::format("{},{}.5,{}\n", i % 31 == 30 ? "?" : fmt::format("kind {:02}", i % 31), i,
                          i % 2);
    const Scratch scratch;
    const Dataset data = load_dataset({.train = scratch.write("codes.csv", text),
                                       .test = scratch / "codes.csv",
                                       .declared_public = "all"});
    QCOMPARE(data.train.x.size(1), 2);
    const Tensor inputs = dense(data.train);
    QCOMPARE(inputs.size(1), data.summary.input.shape.at(0));
    const Tensor expected = at::arange(900).remainder(31).unsqueeze(1) == at::arange(30);
    QVERIFY(inputs.narrow(1, 0, 30).equal(expected.to(at::kFloat)));
    // A run of an earlier release holds the hash of the one-hot rows.
    QVERIFY(expanded_hash(data).starts_with(fmt::format("{:016x}", record_hash(bytes_of(inputs)))));
  }

  void a_large_table_is_parsed_once_and_reads_the_same() {
    const Bench bench;
    const DataSpec spec{.train = bench.scratch.write("big.csv", varied_table()),
                        .date_order = "day_first",
                        .damaged_rows = "leave_out"};
    const Dataset plain = load_dataset(spec);
    const RecordFolder folder(bench.options.workspace, tiny);
    QVERIFY(same_records(load_dataset(spec), plain));
    QCOMPARE(record_files(bench).size(), 1U);
    const fs::path kept = record_files(bench)[0];
    QCOMPARE(fs::status(kept).permissions() & (fs::perms::group_all | fs::perms::others_all),
             fs::perms::none);
    QVERIFY(same_records(load_dataset(spec), plain));

    // A mark in the kept file shows that the rows come from there.
    std::fstream(kept, std::ios::in | std::ios::out | std::ios::binary)
            .seekp(static_cast<std::streamoff>(read_file(kept).find("Oslo")))
        << "Bonn";
    std::string town;
    Table(spec.train, spec, unmonitored).for_each(unmonitored, [&](const Table::Row& row) {
      if (town.empty()) town = row[3].text;
    });
    QCOMPARE(town, "Bonn");

    DataSpec strict = spec;
    strict.damaged_rows = "refuse";
    VERIFY_REFUSES(load_dataset(strict), "line 1703 has 2 columns");
    QCOMPARE(record_files(bench), std::vector{kept});
    fs::resize_file(kept, fs::file_size(kept) / 2);
    QVERIFY(same_records(load_dataset(spec), plain));
  }

  void kept_records_follow_their_file() {
    const Bench bench;
    const DataSpec spec{.train = bench.scratch.write("big.csv", patients(2000))};
    const RecordFolder folder(bench.options.workspace, tiny);
    const Dataset before = load_dataset(spec);
    // An edit in place, which keeps the file's size and its date.
    const auto written = fs::last_write_time(spec.train);
    QTest::qSleep(20);
    std::fstream(spec.train, std::ios::in | std::ios::out | std::ios::binary)
            .seekp(static_cast<std::streamoff>(patients(2000).rfind("Oslo")))
        << "Rome";
    fs::last_write_time(spec.train, written);
    QCOMPARE_NE(load_dataset(spec).summary.identity.fingerprint,
                before.summary.identity.fingerprint);
    QCOMPARE(record_files(bench).size(), 1U);

    fs::remove(spec.train);
    const RecordFolder later(bench.options.workspace, tiny);
    QVERIFY(record_files(bench).empty());
    load_dataset({.train = bench.scratch.write(temporary_prefix + "1/big.csv"s, patients(2000))});
    load_dataset({.train = write_zip(bench.scratch / "big.zip", {{"big.csv", patients(2000)}})});
    QVERIFY(record_files(bench).empty());

    // The user's own files in that folder are never touched.
    for (const char* name : {"patients.records", "big.csv.part"})
      fs::last_write_time(bench.scratch.write("workspace/records/"s + name, "mine"),
                          written - std::chrono::hours(1));
    const RecordFolder last(bench.options.workspace, tiny);
    QCOMPARE(record_files(bench).size(), 2U);
  }

  void a_table_is_read_although_its_records_cannot_be_kept() {
    const Bench bench;
    const DataSpec spec{.train = bench.scratch.write("big.csv", patients(2000))};
    const Dataset plain = load_dataset(spec);
    bench.scratch.write("workspace/records", "a file in the folder's place");
    const RecordFolder folder(bench.options.workspace, {.least_kept = 2000});
    QVERIFY(same_records(load_dataset(spec), plain));
  }

  void large_arrays_train_as_they_do_in_memory_data() {
    QTest::addColumn<QString>("form");
    for (const char* form : {"floats", "doubles", "pixels", "tokens", "persons"})
      QTest::newRow(form) << form;
  }

  void large_arrays_train_as_they_do_in_memory() {
    QFETCH(QString, form);
    const Bench bench;
    const Tensor x = normal({900, 96}, 1);
    const Tensor whole = x.abs().mul(60);
    Entries arrays{
        {"y.npy", npy("<i8", "(900,)", bytes_of((x.select(1, 0) > 0).to(at::kLong)))},
        {"x.npy", form == "doubles"  ? npy("<f8", "(900, 96)", bytes_of(x.to(at::kDouble)))
                  : form == "pixels" ? npy("|u1", "(900, 8, 4, 3)", bytes_of(whole.to(at::kByte)))
                  : form == "tokens" ? npy("<i8", "(900, 96)", bytes_of(whole.mul(3).to(at::kLong)))
                                     : npy("<f4", "(900, 96)", bytes_of(x))}};
    if (form == "persons")
      arrays.emplace("patient.npy", npy("<i8", "(900,)", bytes_of(at::arange(900).remainder(450))));
    Experiment experiment{.data = {.train = write_zip(bench.scratch / "big.npz", arrays)},
                          .training = {.steps = 4, .seed = 1}};
    if (form != "tokens") experiment.model.preset = "linear";
    const auto weights = [](const RunResult& run) {
      return flat(read_safetensors(run.folder / "model.safetensors"));
    };
    const Dataset plain = load_dataset(experiment.data);
    const RunResult stopped = bench.run(experiment, at_step(3, {RunCommand::Pace::stop}));
    const Tensor expected = weights(bench.run(experiment));

    const RecordFolder folder(bench.options.workspace, tiny);
    const Dataset mapped = load_dataset(experiment.data);
    QVERIFY(same_records(mapped, plain));
    QCOMPARE(mapped.train.places.defined(), form != "tokens");
    QCOMPARE(record_files(bench).size(), arrays.size());
    QVERIFY(weights(bench.run(experiment)).equal(expected));
    QVERIFY(weights(bench.resume(stopped.id)).equal(expected));
  }

  void a_large_array_that_is_cut_short_is_refused_and_leaves_nothing() {
    const Bench bench;
    const RecordFolder folder(bench.options.workspace, tiny);
    bench.scratch.write("y.npy", npy("<i8", "(9,)", bytes_of(at::arange(9))));
    const fs::path path =
        bench.scratch.write("x.npy", npy("<f4", "(9, 9000000000)", std::string(4000, 0)));
    VERIFY_REFUSES(load_dataset({.train = path}), "holds 4000 bytes; it may be cut short");
    QVERIFY(record_files(bench).empty());
  }
};

NOISEFLOOR_SUITE(LargeDataTest);

}  // namespace
}  // namespace noisefloor::testing

#include "large_data_test.moc"
