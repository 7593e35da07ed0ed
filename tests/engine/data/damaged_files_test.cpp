#include <fstream>
#include <random>

#include <QRegularExpression>
#include <sys/resource.h>

#include "engine/data/images/image_file.h"
#include "engine/data/load.h"
#include "engine/nn/safetensors.h"
#include "tests/engine/data_files.h"
#include "tests/support/mutation.h"

namespace noisefloor::testing {
namespace {

QString records() {
  return people(30)
      .replace("age,", "born,age,")
      .replace(QRegularExpression("\n(\\d\\d),"), "\n19\\1-02-03,\\1,");
}

class DamagedFilesTest : public QObject {
  Q_OBJECT

  /// Written plainly, since waiting for the disk would take most of the time.
  fs::path put(const std::string& name, const std::string& bytes) const {
    std::ofstream(scratch_ / name, std::ios::binary) << bytes;
    return scratch_ / name;
  }

  Dataset load_workbook(const std::string& part, const std::string& content) const {
    Entries parts = workbook(records());
    parts[part] = content;
    return load_dataset({.train = write_zip(scratch_ / "book.xlsx", parts)});
  }

  Scratch scratch_;

 private Q_SLOTS:
  void mutated_files_are_read_or_refused_data() {
    QTest::addColumn<std::string>("name");
    QTest::addColumn<std::string>("original");
    const auto add = [](const char* name, const std::string& original) {
      QTest::newRow(name) << std::string(name) << original;
    };
    std::string lines;
    for (int i = 0; i < 30; ++i)
      lines += fmt::format(R"({{"a": {{"b": [{}, NaN]}}, "t": "x\u0022{}", "label": {}}})"
                           "\n",
                           i, i % 3, i % 2);
    QImage image(16, 8, QImage::Format_RGB32);
    image.fill(Qt::red);
    write_safetensors(scratch_ / "seed", {{"a", at::ones({2, 3})}, {"b", at::ones({1})}});
    const Entries arrays{{"x.npy", npy("<i2", "(2, 3)", "1\0002\0003\0004\0005\0006\0"s)},
                         {"y.npy", npy("<U1", "(2,)", "a\0\0\0b\0\0\0"s)}};
    put("y.npy", arrays.at("y.npy"));
    put("train-labels-idx1-ubyte", "\0\0\x08\1\0\0\0\2\0\1"s);
    add("table.csv", "sep=,\nTitle\n" + records().replace("Oslo", "\"O,\"\"s\nlo\"").toStdString());
    add("lines.jsonl", lines);
    add("x.npy", arrays.at("x.npy"));
    add("arrays.npz", read_file(write_zip(scratch_ / "seed.npz", arrays)));
    add("train-images-idx3-ubyte", "\0\0\x08\2\0\0\0\2\0\0\0\1ab"s);
    add("cifar.tar",
        tar({{"batches.meta.txt", "a\nb\n"}, {"data_batch_1.bin", std::string(3073, 1)}}));
    add("picture.png", saved(image, "PNG"));
    add("picture.jpg", with_orientation(saved(image, "JPEG"), 6));
    add("weights", read_file(scratch_ / "seed"));
    add("schema",
        R"([{"name":"age","kind":"number","min":1,"max":50,"scale":2},{"name":"town","categories":["a",1]},{"name":"born","min":"1960-01-01"}])");
    for (const auto& [part, content] : workbook(records())) {
      if (part != "xl/notes.xml") add(part.c_str(), content);
    }
  }

  /// NOISEFLOOR_FUZZ_TRIALS makes it a long search.
  void mutated_files_are_read_or_refused() {
    QFETCH(std::string, name);
    QFETCH(std::string, original);
    const fs::path table = put("whole.csv", records().toStdString());
    const auto read = [&](const std::string& bytes) {
      if (name.starts_with("xl/")) {
        load_workbook(name, bytes);
      } else if (name.starts_with("picture")) {
        decode_image(bytes);
      } else if (name == "weights") {
        read_safetensors(put(name, bytes));
      } else if (name == "schema") {
        load_dataset({.train = table, .schema = parse_json(bytes)});
      } else {
        load_dataset({.train = put(name, bytes)});
      }
    };
    std::mt19937 random(7);
    const int trials = std::max(qEnvironmentVariableIntValue("NOISEFLOOR_FUZZ_TRIALS"), 120);
    int refused = 0;
    for (int trial = 0; trial < trials; ++trial) {
      // Any exception but an InputError fails the test.
      refused += refusal([&] { read(mutated(original, random)); }).startsWith("(nothing") ? 0 : 1;
    }
    QCOMPARE_GT(refused, 10);
  }

  void bombs_and_lying_headers_are_refused() {
    rlimit memory{};
    getrlimit(RLIMIT_DATA, &memory);
    const auto restore = qScopeGuard([usual = memory] { setrlimit(RLIMIT_DATA, &usual); });
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
    // The libraries take some of this by themselves; a sanitizer's shadow memory is far more.
    memory.rlim_cur = std::min(memory.rlim_cur, rlim_t{2} << 30);
#endif
    QCOMPARE(setrlimit(RLIMIT_DATA, &memory), 0);
    const auto load = [](const fs::path& path) { load_dataset({.train = path}); };
    const std::string zeros(1 << 20, '\0');
    const fs::path idx = scratch_ / "train-images-idx3-ubyte";
    VERIFY_REFUSES(load(write_gzip(idx, zeros, 20, "\0\0\x08\1\0\0\0\2"s)),
                   "promises 2 values in 2 bytes, but it holds more");
    VERIFY_REFUSES(load(write_gzip(idx, zeros, 280, "\0\0\x08\1\x7F\0\0\0"s)),
                   "it expands to over 256 MB");
    VERIFY_REFUSES(load(write_gzip(scratch_ / "line.csv.gz", std::string(1 << 20, 'a'), 20)),
                   "a line of over 16 MB");
    VERIFY_REFUSES(load(write_gzip(scratch_ / "blank.csv.gz", std::string(1 << 19, ' ') + '\n', 80,
                                   "a,b\n1,2\n")),
                   "it expands to over 32 MB");
    VERIFY_REFUSES(load(put("wide.csv", std::string(200'000, ','))), "over 100000 columns");
    VERIFY_REFUSES(load(put("deep.jsonl", "{\"a\":" + std::string(100'000, '['))),
                   "nested more than 40 deep");
    VERIFY_REFUSES(
        load(write_zip(scratch_ / "lie.npz",
                       {{"x.npy", npy("<f4", "(50000, 20000)", "1234")}, {"y.npy", ""}})),
        "cut short");

    std::string nested;
    std::string sparse = "<w>";
    for (int i = 0; i < 2000; ++i) {
      nested += "<a>";
      sparse += R"(<row><c r="A1"><v>1</v></c><c r="XFD1"><v>1</v></c></row>)";
    }
    VERIFY_REFUSES(load_workbook("xl/people.xml", nested), "nested more than 100 deep");
    VERIFY_REFUSES(load_workbook("xl/people.xml", sparse), "not 1 cell in 200");
    VERIFY_REFUSES(load_workbook("xl/styles.xml", R"(<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>)"),
                   "document type");
    VERIFY_REFUSES(load_workbook("xl/sharedStrings.xml", "<sst/>"),
                   "a text that the workbook lacks");

    std::string jpeg = saved(QImage(8, 8, QImage::Format_RGB32), "JPEG");
    VERIFY_REFUSES(decode_image(jpeg.replace(jpeg.find("\xFF\xC0") + 5, 4, "\x27\x10\x27\x10")),
                   "promises 10000×10000 pixels");
    fs::create_directories(scratch_ / "loop/a");
    fs::create_directory_symlink(scratch_ / "loop", scratch_ / "loop/a/back");
    VERIFY_REFUSES(load(scratch_ / "loop"), "nested more than 8 deep");
  }
};

NOISEFLOOR_SUITE(DamagedFilesTest);

}  // namespace
}  // namespace noisefloor::testing

#include "damaged_files_test.moc"
