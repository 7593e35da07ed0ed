#include <QRegularExpression>

#include "tests/app/program.h"
#include "tests/support/made_up_people.h"

namespace noisefloor::testing {
namespace {

class SynthesizeTest : public QObject {
  Q_OBJECT

  static Outcome here(const QString& words) { return cli(words + " --json --workspace space"); }
  static QString id_of(const Json& result) { return result["id"].get<std::string>().c_str(); }
  static QString text_of(const char* path) { return QString::fromStdString(read_file(path)); }

  std::optional<Scratch> scratch_;

 private Q_SLOTS:
  void init() {
    fs::current_path(scratch_.emplace() / "");
    write_file("d.csv", patients(6000));
    write_file("e.json",
               R"({"data": {"train": "d.csv", "label": "outcome"}, "model": {"preset": "additive"},
                             "privacy": {"target_epsilon": 4}, "training": {"steps": 60}})");
  }

  void cleanup() { fs::current_path(NOISEFLOOR_SOURCE); }

  void a_table_is_paid_for_once() {
    const Json result = here("synthesize e.json --out s --rows 700").json();
    QVERIFY(result["certified"] == true && result["unit"] == "row" && result["rows"] == 700);
    QVERIFY(result["epsilon"] <= 4 && result["epsilon"] > 3.9 && result["delta"] == 1e-5);
    QVERIFY(text_of("s/synthetic.csv").startsWith(patient_columns));
    QCOMPARE(text_of("s/synthetic.csv").count('\n'), 701);

    QCOMPARE(here("synthesize s --out more --rows 9000").json()["epsilon"], result["epsilon"]);
    QCOMPARE(text_of("more/synthetic.csv").count('\n'), 9001);
    QCOMPARE(here("export " + id_of(result) + " --out s --rows 5").json()["rows"], 5);
    QCOMPARE(here("ledger d.csv").json()["epsilon"], result["epsilon"]);

    VERIFY_CONTAINS(cli("predict s d.csv").error, "predicts nothing");
    write_file("mine/synthetic.csv", "mine");
    QCOMPARE(here("synthesize e.json --out mine").status, 2);
    QCOMPARE(here("synthesize s --out mine").status, 2);
    QCOMPARE(text_of("mine/synthetic.csv"), "mine");
    QCOMPARE(here("ledger d.csv").json()["epsilon"], result["epsilon"]);
  }

  void tuning_on_a_stand_in_is_covered_until_something_exact_is_shown() {
    const Json first = here("synthesize e.json --stand-in tune.json --share 0.25").json();
    QVERIFY(first["epsilon"] <= 1 && first["delta"] == 5e-6);
    QCOMPARE(id_of(here("synthesize e.json --stand-in tune.json --share 0.25").json()),
             id_of(first));

    // The real file is not even opened while the settings are tuned.
    fs::rename("d.csv", "away.csv");
    QCOMPARE_GT(here("sweep tune.json --learning-rate 0.0001,0.03 --best best.json")
                    .json()["best"]["test_accuracy"],
                0.8);
    QCOMPARE(here("sweep tune.json --suggest").json()["status"], "finished");
    fs::rename("away.csv", "d.csv");

    const Json last = here("train best.json --out m").json();
    QVERIFY(last["certified"] == true && last["covers_tuning"] == true && last["delta"] == 1e-5);
    QCOMPARE(last["inherited_epsilon"], first["epsilon"]);
    QCOMPARE_LE(here("ledger d.csv").number("epsilon"), 4);
    QVERIFY(last["epsilon"] <= 4 && last["epsilon"] > 3.9);
    QCOMPARE(last["records"], cli("inspect --json d.csv").json()["train_records"]);
    const QString command = QRegularExpression("noisefloor-cli (epsilon[^<]*)")
                                .match(text_of("m/report.html"))
                                .captured(1)
                                .replace("&quot;", "\"");
    VERIFY_NEAR(cli(command + " --json").number("epsilon") + last["count_epsilon"].get<double>() +
                    first["epsilon"].get<double>(),
                last["epsilon"].get<double>(), 1e-3);
    VERIFY_CONTAINS(text_of("m/report.html"), "covers the tuning too");
    // A look that comes after the run cannot have chosen its settings.
    here("results " + id_of(first));
    QCOMPARE(here("export " + id_of(last) + " --out m").json()["covers_tuning"], true);

    VERIFY_CONTAINS(cli("train best.json --out other --workspace elsewhere").error,
                    "the stand-in's cost is not known");
  }

  void a_stand_in_cannot_be_swapped_and_its_cost_cannot_be_dropped() {
    here("synthesize e.json --stand-in tune.json");
    Json tune = parse_json(read_file("tune.json"));
    const std::string run = here("train tune.json").json()["id"];
    tune["data"]["stand_in"] = "d.csv";
    write_file("swapped.json", tune.dump());
    VERIFY_CONTAINS(here("train swapped.json").error, "must be the file stand-in.csv");

    Json plain = parse_json(read_file("e.json"));
    plain["model"]["weights"] = "space/runs/" + run + "/model.safetensors";
    write_file("plain.json", plain.dump());
    VERIFY_CONTAINS(here("train plain.json --out m").error, "whose cost must be added");
  }

  void a_comparison_or_a_run_on_the_real_data_ends_the_cover() {
    for (const QString look : {"results", "train", "predict"}) {
      fs::remove_all("space");
      const Json first = here("synthesize e.json --stand-in tune.json --overwrite").json();
      const QString tuned = id_of(here("train tune.json").json());
      const QString what = look == "results" ? id_of(first)
                           : look == "train" ? "e.json"
                                             : tuned + " d.csv";
      QCOMPARE(here(look + ' ' + what).status, 0);
      const Json last = here("export " + tuned + " --out m").json();
      QVERIFY(last["covers_tuning"] == false && last["inherited_epsilon"] == first["epsilon"]);
      VERIFY_CONTAINS(text_of("m/report.html"), "does not cover settings");
    }
  }
};

NOISEFLOOR_SUITE(SynthesizeTest);

}  // namespace
}  // namespace noisefloor::testing

#include "synthesize_test.moc"
