#include "engine/runs/sweeps/sweep_outcome.h"
#include "engine/store/ledger.h"
#include "tests/app/program.h"

// tests/data/stored-v1 is what the first release left behind, with @FOLDER@ for where it lay.
namespace noisefloor::testing {
namespace {

class StoredTest : public QObject {
  Q_OBJECT

  fs::path path(const char* name) const { return *scratch_ / name; }
  QString quoted(const char* name) const { return QString(" \"%1\" ").arg(path(name).c_str()); }
  Outcome command(const QString& words) const {
    return cli(words + " --json --workspace" + quoted("workspace"));
  }
  StoredRun stored(const char* name) const {
    const Workspace workspace(path("workspace"));
    return workspace.run(workspace.find_run(name));
  }

  /// The last column of a file of predictions.
  static std::vector<double> chances(const std::string& csv) {
    std::vector<double> all;
    for (const QString& line : QString::fromStdString(csv).trimmed().split('\n').mid(1))
      all.push_back(line.section(',', -1).toDouble());
    return all;
  }

  std::optional<Scratch> scratch_;

 private Q_SLOTS:
  void init() {
    scratch_.emplace();
    fs::copy(NOISEFLOOR_SOURCE "/tests/data/stored-v1", path(""), fs::copy_options::recursive);
    const auto placed = [&](const fs::path& file) {
      return QString::fromStdString(read_file(file))
          .replace("@FOLDER@/", path("").c_str())
          .toStdString();
    };
    for (const fs::path& run : fs::directory_iterator(path("workspace/runs"))) {
      if (fs::exists(run / "base.json")) write_file(run / "base.json", placed(run / "base.json"));
    }
    Database(path("workspace/workspace.sqlite")).run_script(placed(path("workspace.sql")).c_str());
  }

  void every_stored_value_survives() {
    const auto contents = [&] {
      Json all;
      for (const auto& row :
           Database(path("workspace/workspace.sqlite"))
               .query("SELECT id, summary, moving, fixed FROM runs JOIN plans ON run = id"))
        all[row[0].get<std::string>()] = {unpacked(row[1]), unpacked(row[2]), unpacked(row[3])};
      return all;
    };
    const Json before = contents();
    const Workspace workspace(path("workspace"));
    QCOMPARE(before.size(), 6U);
    // What is read and written again has every key that was stored, with its value.
    for (const auto& [id, parts] : before.items()) {
      const StoredRun run = workspace.run(id);
      QVERIFY(run.entry.has_narrow_guarantee && !run.entry.is_certified && !run.steps.empty() &&
              !run.evaluations.empty());
      const Json after =
          Json{summary_to_json(run.entry), moving_part(run), fixed_part(run)}.flatten();
      const Json flat = parts.flatten();
      for (const auto& [key, value] : flat.items()) {
        if (key != "/2/data/kind" && key != "/2/experiment/version" &&
            key != "/2/data/identity.sequence" && key != "/2/arrangement/chunk_size")
          QVERIFY2(after.contains(key) && after[key] == value, key.c_str());
      }
    }
    QVERIFY(stored("tuned").data.kind == DataSummary::Kind::text &&
            stored("finished").data.kind == DataSummary::Kind::table);

    workspace.database().query("UPDATE plans SET fixed = json_remove(fixed, '$.plan.sample_rate')");
    VERIFY_CONTAINS(command("report finished").error, R"(a stored "sample_rate" is missing)");
  }

  void the_sweep_and_the_capped_ledger_keep_their_figures() {
    const Json ledger = command("ledger" + quoted("people.csv")).json();
    QVERIFY(ledger["ledger"] == 1 && ledger["cap"] == 9 && ledger["runs"].size() == 5);
    VERIFY_NEAR(ledger["epsilon"].get<double>(), 3.9636378904426635, 1e-9);
    const QString id =
        command("sweep --list").json()["sweeps"].at(0)["id"].get<std::string>().c_str();
    const Json points = command("sweep --resume " + id).json()["points"];
    QCOMPARE(points.size(), 2U);
    VERIFY_NEAR(points[0]["test_accuracy"].get<double>(), 17.0 / 30, 1e-9);
    VERIFY_NEAR(points[1]["test_accuracy"].get<double>(), 18.0 / 30, 1e-9);
  }

  void models_predict_as_they_did() {
    for (const auto& [model, records, expected] :
         {std::tuple(quoted("export"), "people.csv", "predicted-people.csv"),
          {" finished ", "people.csv", "predicted-people.csv"},
          {" tuned ", "reviews.csv", "predicted-reviews.csv"}}) {
      const std::vector<double> now =
          chances(command("predict" + model + quoted(records)).json()["csv"]);
      const std::vector<double> then = chances(read_file(path(expected)));
      QCOMPARE(now.size(), then.size());
      for (std::size_t i = 0; i < now.size(); ++i) VERIFY_NEAR(now[i], then[i], 1e-4);
    }
  }

  void a_run_on_a_file_in_windows_1252_gets_that_encoding() {
    const std::string csv = read_file(path("people.csv"));
    write_file(path("people.csv"),
               QString::fromStdString(csv).replace("Lima", "Köln").toLatin1().toStdString());
    QCOMPARE(stored("finished").plan.experiment.data.encoding, "windows-1252");
  }

  void an_interrupted_run_goes_on_from_its_checkpoint() {
    const Json encoding = stored("interrupted").data.encoding;
    const Json result = command("resume interrupted").json();
    QVERIFY(result["status"] == "finished" && result["steps"] == 3000 && result["lost_steps"] == 0);
    QCOMPARE(result["certified"], false);
    QCOMPARE(stored("interrupted").data.encoding, encoding);
    QCOMPARE(stored("interrupted").steps.front().step, 2);
  }

  void an_old_run_is_trained_again_for_its_export() {
    VERIFY_CONTAINS(cli("report released --workspace" + quoted("workspace")).out,
                    "narrower guarantee");
    QVERIFY(command("export tuned --as-is --out" + quoted("as it is")).json()["epsilon"].is_null());
    QVERIFY(fs::exists(path("as it is/adapter/adapter_model.safetensors")));

    // The categories that its schema lists may have been fitted, so they are not taken as typed.
    QVERIFY(!as_steered(stored("finished")).data.schema[1].contains("categories"));
    const Outcome exported = command("export released --out" + quoted("export"));
    VERIFY_CONTAINS(exported.error, "from an earlier version");
    QVERIFY(exported.json()["certified"] == true &&
            exported.json()["id"] != stored("released").entry.id);
    QCOMPARE(parse_json(read_file(path("export/model.json")))["privacy"]["certified"], true);
    QCOMPARE_GT(command("ledger 1").number("epsilon"), 3.97);
  }
};

NOISEFLOOR_SUITE(StoredTest);

}  // namespace
}  // namespace noisefloor::testing

#include "stored_test.moc"
