#include "engine/data/files/downloads.h"

#include <QCryptographicHash>

#include "engine/data/load.h"
#include "engine/spec/builtin_data.h"
#include "tests/engine/data_files.h"
#include "tests/support/web_server.h"

namespace noisefloor::testing {
namespace {

class CatalogueTest : public QObject {
  Q_OBJECT

  static BuiltinData entry(const std::string& name) {
    const auto sum = [](const char* bytes) {
      return QCryptographicHash::hash(bytes, QCryptographicHash::Sha256).toHex().toStdString();
    };
    return {.name = name,
            .remote = {{"a.gz", 30, sum("content")}, {"b", 6, sum("stored"), false}},
            .usual_folders = {"Set/raw"}};
  }

  std::string packed(const std::string& content) const {
    QFile file(write_gzip(scratch_ / "packed", content));
    return file.open(QIODevice::ReadOnly) ? file.readAll().toStdString() : "";
  }

  static QString failure(const BuiltinData& data, const Monitor& monitor = unmonitored) {
    try {
      return "it is in " + QString::fromStdString(download(data, monitor));
    } catch (const std::exception& error) {
      return error.what();
    }
  }

  Scratch scratch_;

 private Q_SLOTS:
  void initTestCase() {
    qputenv("NOISEFLOOR_DATA_CACHE", (scratch_ / "cache").c_str());
    qputenv("HOME", (scratch_ / "home").c_str());
  }

  void built_in_data_has_its_sizes() {
    const Dataset fashion = load_dataset({.builtin = "fashion-mnist-10k"});
    QCOMPARE(fashion.train.x.sizes().vec(), (Shape{10'000, 1, 28, 28}));
    QCOMPARE(fashion.test.size(), 2000);
    QCOMPARE(fashion.summary.classes[fashion.train.y[0].item<int>()], "Ankle boot");
    QCOMPARE(fashion.train.rows(at::arange(50)).x.max().item<float>(), 1.0F);
    for (const auto& [name, records, features, classes] : {std::tuple("digits", 1797, 64, 10),
                                                           {"breast-cancer", 569, 30, 2},
                                                           {"earnings", 15'992, 11, 2},
                                                           {"definitions", 10'000, 160, 4}}) {
      const DataSummary summary = load_dataset({.builtin = name}).summary;
      QCOMPARE(summary.train_records + summary.test_records, records);
      VERIFY_NEAR(static_cast<double>(summary.test_records), records / 5.0,
                  4 * std::sqrt(0.16 * records));
      QCOMPARE(summary.input.shape, Shape{features});
      QCOMPARE(summary.outputs, classes);
    }
  }

  void a_download_is_checked_and_cached() {
    const WebServer server({{"/good/a.gz", packed("content")}, {"/good/b", "stored"}});
    QVERIFY(find_copy(entry("good")).empty());
    double furthest = 0;
    const fs::path folder =
        download(entry("good"), [&](std::string_view activity, double fraction) {
          if (activity.starts_with("Downloading")) furthest = fraction;
        });
    QCOMPARE(furthest, 1.0);
    QCOMPARE(read_file(folder / "a.gz"), "content");
    QCOMPARE(download(entry("good")), folder);
    QCOMPARE(server.requests.load(), 2);

    write_file(folder / "b", "spoilt");
    QVERIFY(find_copy(entry("good")).empty());
    QCOMPARE(read_file(download(entry("good")) / "b"), "stored");
    QCOMPARE(server.requests.load(), 3);
  }

  void a_failed_download_leaves_nothing() {
    const WebServer server({{"/wrong/a.gz", packed("contend")},
                            {"/cut/a.gz", packed("content").substr(0, 20)},
                            {"/endless/a.gz", std::string(100'000, 'a')},
                            {"/slow/a.gz", "stall"}});
    const Monitor cancel = [](std::string_view, double fraction) {
      if (fraction > 0) throw Cancelled();
    };
    VERIFY_CONTAINS(failure(entry("slow"), cancel), "cancelled");
    for (const auto& [name, message] : {std::pair("wrong", "wrong checksum"),
                                        {"cut", "wrong checksum"},
                                        {"endless", "larger than it should be"},
                                        {"absent", "404"}})
      VERIFY_CONTAINS(failure(entry(name)), message);
    for (const auto& left : fs::recursive_directory_iterator(scratch_ / "cache"))
      QVERIFY2(left.is_directory() || left.path().parent_path().filename() == "good",
               left.path().c_str());
  }

  void a_copy_of_another_program_is_found() {
    const WebServer server({});
    scratch_.write("home/data/Set/raw/a", "content");
    scratch_.write("home/data/Set/raw/b", "stored");
    QCOMPARE(download(entry("copied")), scratch_ / "home/data/Set/raw");
    QCOMPARE(server.requests.load(), 0);
    if (!find_copy(find_builtin("cifar-10")).empty()) return;
    VERIFY_REFUSES(load_dataset({.builtin = "cifar-10"}), "noisefloor-cli download cifar-10");
  }
};

NOISEFLOOR_SUITE(CatalogueTest);

}  // namespace
}  // namespace noisefloor::testing

#include "downloads_test.moc"
