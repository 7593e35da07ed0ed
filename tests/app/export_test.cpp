#include <sys/resource.h>

#include "tests/app/program.h"
#include "tests/support/made_up_people.h"

namespace noisefloor::testing {
namespace {

class ExportTest : public QObject {
  Q_OBJECT

  /// Every file here but the workspace's.
  static std::map<std::string, std::string> files() {
    std::map<std::string, std::string> all;
    for (const fs::path& path : fs::recursive_directory_iterator(".")) {
      if (!path.string().starts_with("./space"))
        all[path] = fs::is_directory(path) ? "" : read_file(path);
    }
    return all;
  }

  static Outcome here(const QString& words) { return cli(words + " --json --workspace space"); }
  static QString id_of(const Outcome& outcome) {
    return outcome.json()["id"].get<std::string>().c_str();
  }
  static Json privacy_of(const char* folder) {
    return parse_json(read_file(fs::path(folder) / "model.json"))["privacy"];
  }

  std::optional<Scratch> scratch_;

 private Q_SLOTS:
  void init() {
    fs::current_path(scratch_.emplace() / "");
    write_file("d.csv", patients(1000));
    write_file("e.json",
               R"({"data": {"train": "d.csv", "label": "outcome"}, "training": {"steps": 60}})");
    write_file(
        "seeded.json",
        R"({"data": {"train": "d.csv", "label": "outcome"}, "training": {"steps": 60, "seed": 1}})");
  }

  void cleanup() { fs::current_path(NOISEFLOOR_SOURCE); }

  void train_with_out_is_certified_unless_it_has_a_seed() {
    const Json result = here("train e.json --out m").json();
    QVERIFY(result["certified"] == true && result["unit"] == "row" &&
            result["unprotected_records"] == 0);
    QCOMPARE(result["records"], cli("inspect --json d.csv").json()["train_records"]);
    QCOMPARE(privacy_of("m")["epsilon"], result["epsilon"]);
    QCOMPARE(here("ledger d.csv").json()["epsilon"], result["epsilon"]);
    // The scores were drawn once, and are the same in every export.
    const std::string card = read_file("m/metrics.csv");
    QCOMPARE(
        id_of(here("export " + QString::fromStdString(result["id"]) + " --out m")).toStdString(),
        result["id"].get<std::string>());
    QCOMPARE(read_file("m/metrics.csv"), card);

    QCOMPARE(here("train seeded.json --out m").json()["certified"], false);
    QVERIFY(privacy_of("m")["epsilon"].is_null());
    VERIFY_CONTAINS(read_file("m/report.html").c_str(), "No privacy guarantee");
    QCOMPARE(here("ledger d.csv").json()["epsilon"], result["epsilon"]);
  }

  void the_best_of_a_sweep_is_trained_once_more() {
    const Json best = here("sweep seeded.json --learning-rate 0.01,0.1,1").json()["best"];
    const QString run = best["runs"][0].get<std::string>().c_str();
    QVERIFY(here("export " + run + " --as-is --out m").json()["epsilon"].is_null());
    QCOMPARE(here("ledger d.csv").number("epsilon"), 0);

    const Outcome exported = here("export " + run + " --out m");
    VERIFY_CONTAINS(exported.error, "once more, as a Release run");
    QVERIFY(id_of(exported) != run && privacy_of("m")["certified"] == true &&
            privacy_of("m")["seeded"] == false);
    VERIFY_CONTAINS(read_file("m/report.html").c_str(), "3 runs on this data came before");
    QCOMPARE(id_of(here("export " + run + " --out again")), id_of(exported));
    QCOMPARE(here("ledger d.csv").json()["epsilon"], privacy_of("m")["epsilon"]);
  }

  void no_command_replaces_what_is_not_its_own() {
    const QString run = id_of(here("train seeded.json --out m"));
    write_file("mine/schema.json", "[]");
    write_file("mine.html", "mine");
    write_file("new.csv", patients(5, 2));
    write_file("in/metrics.csv", patients(1000));
    write_file("in/model.json", R"({"data": {"train": "metrics.csv"}, "training": {"seed": 1}})");
    write_file("m/schema.json", "edited");
    const auto before = files();
    for (const QString& words : QStringList{
             "train in/model.json --out in --overwrite", "train e.json --out mine",
             "train e.json --out m", "export " + run + " --out mine",
             "export " + run + " --out space/runs/" + run + " --overwrite",
             "predict m new.csv --out d.csv", "predict m new.csv --out new.csv --overwrite",
             "predict m new.csv --out m/model.json --overwrite", "runs --clone " + run + " e.json",
             "runs --clone " + run + " d.csv --overwrite", "report " + run + " --out mine.html",
             "sweep e.json --epsilon 1,2 --best e.json --overwrite",
             "sweep e.json --epsilon 1,2 --best seeded.json"}) {
      QVERIFY2(here(words).status == 2 && files() == before, qPrintable(words));
    }
    QCOMPARE(here("runs").json()["runs"].size(), 1U);

    const auto secret = fs::perms::owner_read | fs::perms::owner_write;
    for (const auto& [words, file] :
         {std::pair<QString, const char*>("predict m new.csv --out p.csv", "p.csv"),
          {"report " + run + " --out mine.html --overwrite", "mine.html"},
          {"runs --clone " + run + " c.json", "c.json"},
          {"export " + run + " --as-is --out n", "n/model.json"}}) {
      QCOMPARE(here(words).status, 0);
      fs::permissions(file, secret);
      QCOMPARE(here(QString(words).remove("--overwrite")).status, 0);
      QVERIFY2(fs::status(file).permissions() == secret, file);
    }

    write_file("pictures.json",
               R"({"data": {"builtin": "fashion-mnist-10k"}, "training": {"steps": 0}})");
    QCOMPARE(here("train pictures.json --out mine").status, 0);
    QCOMPARE(read_file("mine/schema.json"), "[]");
  }

  void a_failed_export_leaves_the_earlier_one_whole() {
    write_file(
        "wide.json",
        R"({"data": {"train": "d.csv"}, "training": {"seed": 1, "steps": 1}, "model": {"layers": [
        {"type": "linear", "out_features": 400}, {"type": "linear", "out_features": 400}, {"type": "linear", "out_features": 2}]}})");
    const QString run = id_of(here("train wide.json --out m"));
    const auto before = files();
    QProcess process;
    process.setChildProcessModifier([] {
      const rlimit room{300'000, 300'000};
      setrlimit(RLIMIT_FSIZE, &room);
    });
    process.start(NOISEFLOOR_CLI, {"export", run, "--as-is", "--out", "m", "--workspace", "space"});
    const Outcome outcome = finish(process);
    QCOMPARE(outcome.status, 1);
    VERIFY_CONTAINS(outcome.error, "m/model.onnx: it cannot be written");
    QVERIFY(files() == before);
  }

  void a_model_of_nan_is_a_failed_run() {
    write_file(
        "nan.json",
        R"({"data": {"train": "d.csv"}, "privacy": {"mode": "release"}, "optimizer": {"learning_rate": 30, "weight_decay": 0.5}})");
    const Outcome outcome = here("train nan.json --out m");
    QCOMPARE(outcome.status, 2);
    VERIFY_CONTAINS(outcome.error, "lower optimizer.learning_rate or optimizer.weight_decay");
    const Json listed = here("runs").json()["runs"].at(0);
    QCOMPARE(listed["status"], "failed");
    VERIFY_CONTAINS(here("export " + QString::fromStdString(listed["id"]) + " --out m").error,
                    "has no model");
    QVERIFY(!fs::exists("m/model.safetensors"));
  }

  void the_owner_hears_of_the_data_before_a_release_run() {
    write_file("d.csv", patients(1000) + "old,50.5,Oslo,Ill\n40,50.5,Oslo,\n");
    write_file("r.json", R"({"data": {"train": "d.csv"}, "privacy": {"mode": "release"}})");
    const QString told = here("train r.json").error.section("Run ", 0, 0);
    VERIFY_CONTAINS(told, R"("old" in column "age" of line 1002)");
    VERIFY_CONTAINS(told, "having no label");
  }

  void rows_per_person_gives_the_true_cost() {
    const Outcome outcome = cli("epsilon --json -n 1 -r 0.01 --steps 1000 --rows-per-person 4");
    VERIFY_NEAR(outcome.number("epsilon"), 8.9, 0.02);
    VERIFY_NEAR(outcome.number("epsilon_per_row"), 1.828, 0.002);
    QCOMPARE(cli("epsilon -n 1 -r 0.01 --steps 1000 --rows-per-person 0").status, 2);
  }
};

NOISEFLOOR_SUITE(ExportTest);

}  // namespace
}  // namespace noisefloor::testing

#include "export_test.moc"
