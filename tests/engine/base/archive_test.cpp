#include "engine/base/archive.h"

#include "tests/engine/data_files.h"

namespace noisefloor::testing {
namespace {

class ArchiveTest : public QObject {
  Q_OBJECT

  Scratch scratch_;
  Entries entries_{{"a/First.txt", "one"}, {"second", people(500).toStdString()}};

 private Q_SLOTS:
  void zip_and_tar_give_their_files() {
    for (const fs::path& path :
         {write_zip(scratch_ / "a.zip", entries_), scratch_.write("a.tar", tar(entries_)),
          write_gzip(scratch_ / "a.tar.gz", tar(entries_))}) {
      QCOMPARE(files_in_archive(path), (std::vector<std::string>{"a/First.txt", "second"}));
      QCOMPARE(open_in_archive(path, "A/first.TXT")->read(99), "one");
      QCOMPARE(open_in_archive(path, "second")->read(99'999), entries_["second"]);
      VERIFY_REFUSES(open_in_archive(path, "third"), R"(it lacks its part "third")");
    }
  }

  void damage_is_refused() {
    const std::string whole = archive_of(entries_, "zip");
    std::string changed = whole;
    changed[whole.size() / 2] ^= 1;
    for (const std::string& bytes : {changed, whole.substr(0, whole.size() / 2)}) {
      VERIFY_REFUSES(open_in_archive(scratch_.write("b.zip", bytes), "second")->read(99'999),
                     "cut short or damaged");
    }
  }
};

NOISEFLOOR_SUITE(ArchiveTest);

}  // namespace
}  // namespace noisefloor::testing

#include "archive_test.moc"
