#include "engine/accounting/accountant.h"
#include "engine/compute/devices/device.h"
#include "tests/app/program.h"

namespace noisefloor::testing {
namespace {

class CliTest : public QObject {
  Q_OBJECT

  QString path(const char* name) const { return QString("\"%1\"").arg((scratch_ / name).c_str()); }

  Outcome train(const std::string& sections, const QString& flags = "--json") const {
    scratch_.write("my experiment.json", R"({"data": {"builtin": "digits"}, )" + sections + "}");
    return cli("train " + path("my experiment.json") + ' ' + flags);
  }

  Scratch scratch_;

 private Q_SLOTS:
  void inspect_and_predict_read_a_table_as_train_does() {
    std::string table = "id;size;colour;class\n";
    for (int i = 0; i < 900; ++i)
      table += fmt::format("={};{},5;{};{}\n", i, i * 7 % 100, i % 3 == 0 ? "red" : "blue",
                           i * 7 % 100 < 50 ? "@small" : "large");
    scratch_.write("table.csv", table);
    const Json facts = cli("inspect --json " + path("table.csv")).json();
    QCOMPARE(facts["rows"], 900);
    QCOMPARE(facts["classes"], parse_json(R"(["@small", "large"])"));
    QCOMPARE(facts["columns"][0], parse_json(R"({"name": "id", "kind": "identifier"})"));
    VERIFY_CONTAINS(cli("inspect --label 2 " + path("table.csv")).out, "regression");
    QCOMPARE(cli("inspect --label 9 " + path("table.csv")).status, 2);

    const auto trained = [&](const char* label) {
      scratch_.write(
          "table.json",
          fmt::format(
              R"({{"data": {{"train": "table.csv", "label": "{}"}}, "privacy": {{"enabled": false}}}})",
              label));
      return cli("train --json " + path("table.json") + " --out " + path("table model")).json();
    };
    const std::string id = trained("class")["id"];
    scratch_.write("new.csv", "Colour,ID,size\ngreen,=1+1,3\nred,b,97\n");
    const Outcome predicted = cli("predict " + path("table model") + ' ' + path("new.csv"));
    VERIFY_CONTAINS(predicted.out, "\"line 2\",\"'=1+1\",\"'@small\",");
    VERIFY_CONTAINS(predicted.out, "\"line 3\",\"b\",\"large\",");
    VERIFY_CONTAINS(predicted.error, R"(1 cell, such as "green" in column "colour" of line 2)");
    QCOMPARE(cli("predict " + QString::fromStdString(id) + ' ' + path("new.csv")).out,
             predicted.out);
    const QString again =
        "predict --json " + path("table model") + ' ' + path("table.csv") + " --out ";
    QCOMPARE_GT(cli(again + path("all.csv")).number("accuracy"), 0.95);
    QCOMPARE(std::ranges::count(read_file(scratch_ / "all.csv"), '\n'), 901);
    QCOMPARE(cli(again + path("table.csv")).status, 2);
    scratch_.write("new.csv", "colour,size\nred,3\nblue,\n,\t9\n");
    const Outcome gappy =
        cli("predict " + path("table model") + ' ' + path("new.csv") + " --out " + path("all.csv"));
    VERIFY_CONTAINS(gappy.error, R"(without: 2 cells, such as column "size" of line 3)");
    VERIFY_CONTAINS(gappy.out, "has no privacy guarantee");
    VERIFY_CONTAINS(cli("report " + QString::fromStdString(id)).out,
                    R"("class", from "size", "colour")");
    scratch_.write("new.csv", "size,weight\n1,2\n");
    VERIFY_CONTAINS(cli("predict " + path("table model") + ' ' + path("new.csv")).error,
                    R"(new.csv: it has no column "colour")");

    // A half of 0 to 99 has a deviation of 50/√12.
    trained("size");
    VERIFY_NEAR(cli(again + path("all.csv")).number("rmse"), 14.4, 1);
  }

  void a_code_page_is_named_and_never_guessed() {
    std::string table = "size,answer\n";
    for (int i = 0; i < 200; ++i)
      table += fmt::format("{},{}\n", i * 37 % 101, i % 2 == 0 ? "\xE4\xE0" : "\xED\xE5\xF2");
    scratch_.write("russian.csv", table);
    const Outcome refused = cli("inspect " + path("russian.csv"));
    QCOMPARE(refused.status, 2);
    VERIFY_CONTAINS(refused.error, "russian.csv: line 2 is not utf-8 text; set data.encoding");
    VERIFY_CONTAINS(cli("inspect --encoding windows-1251 " + path("russian.csv")).out, "нет");

    scratch_.write("russian.json", R"({"data": {"train": "russian.csv", "public": "all",
                                                "encoding": "windows-1251"}})");
    QCOMPARE(cli("train " + path("russian.json") + " --out " + path("russian")).status, 0);
    const QString predict = "predict " + path("russian") + ' ' + path("russian.csv");
    VERIFY_CONTAINS(cli(predict + " --encoding windows-1251").out, "да");
  }

  void predict_gives_the_held_out_accuracy_of_pictures() {
    scratch_.write("pictures.json",
                   R"({"data": {"builtin": "fashion-mnist-10k"}, "training": {"steps": 15}})");
    const Json result =
        cli("train --json " + path("pictures.json") + " --out " + path("pictures")).json();
    const fs::path data = resource_folder() / "data" / "fashion-mnist-10k";
    const QStringList rows =
        cli("predict " + path("pictures") +
            QString(" \"%1\"").arg((data / "t10k-images-idx3-ubyte.gz").c_str()))
            .out.split('\n');
    QCOMPARE(rows.size(), 2002);
    const std::string labels = read_file(data / "t10k-labels-idx1-ubyte.gz").substr(8);
    double right = 0;
    for (int i = 0; i < 2000; ++i)
      right += rows.at(i + 1).section('"', 1, 1).toStdString() ==
                       result["classes"][labels[i]].get<std::string>()
                   ? 1
                   : 0;
    VERIFY_NEAR(right / 2000, result["test_accuracy"].get<double>(), 0.001);
  }

  void epsilon_gives_each_accountant() {
    const QString flags =
        "epsilon --json --noise-multiplier 0.6 --sample-rate 0.004 --steps 2000 --delta 1e-6";
    const Outcome prv = cli(flags);
    VERIFY_NEAR(prv.number("epsilon"), 5.376, 0.002);
    VERIFY_NEAR(prv.number("epsilon_lower_bound"), 5.376, 0.002);
    QCOMPARE_GT(prv.number("compute_seconds"), 0);
    VERIFY_NEAR(cli(flags + " --accountant rdp").number("epsilon"), 6.355, 0.002);
    const Outcome gdp = cli(flags + " --accountant gdp");
    VERIFY_NEAR(gdp.number("epsilon"), 3.2431806, 1e-6);
    QCOMPARE(gdp.json()["is_upper_bound"], false);
    QCOMPARE_GT(gdp.number("mu_bound"), gdp.number("mu"));
    VERIFY_CONTAINS(gdp.error, "estimate");
    VERIFY_NEAR(
        cli(R"(epsilon --json --history "2 0.01 500;1 0.02 300" --delta 1e-5)").number("epsilon"),
        2.2466, 0.001);
    VERIFY_CONTAINS(cli("epsilon -n 0 -r 0.1 --steps 1").out, "no privacy");
    QVERIFY(cli("epsilon -n 0 -r 0.1 --steps 1 --json").json()["epsilon"].is_null());
  }

  void epsilon_takes_opacus_flags() {
    const Outcome outcome = cli("epsilon -r 0.01 -n 1 -e 10 -d 1e-5 -a 2 7.8 32 --json");
    QCOMPARE(outcome.json()["steps"], 1000);
    QCOMPARE(outcome.number("order"), 7.8);
    VERIFY_NEAR(outcome.number("epsilon"), 2.1013653, 1e-6);
    const Outcome sized =
        cli("epsilon --dataset-size 1000 --batch-size 64 -e 3 -n 1 -d 0.001 --json");
    QCOMPARE(sized.number("epsilon"), epsilon({{1, 0.064, 47}}, 0.001));
    VERIFY_CONTAINS(sized.error, "not below 1/N");
  }

  void calibrate_solves_for_what_is_left_out() {
    for (const char* given :
         {"--sample-rate 0.01 --steps 1000", "-n 1.1 -r 0.002",
          "-n 1.5 --dataset-size 900000 -e 20",
          R"(-r 0.01 --steps 500 --noise-schedule step --spent "2 0.01 100")"}) {
      const Outcome outcome =
          cli(QString("calibrate --json --target-epsilon 2 --delta 1e-6 ") + given);
      const double spent =
          epsilon(parse_history(outcome.json()["history"].get<std::string>()), 1e-6);
      QCOMPARE(outcome.number("epsilon"), spent);
      VERIFY_NEAR(spent, 1.999, 0.001);
    }
    VERIFY_NEAR(
        cli("calibrate --json --target-advantage 0.2 -r 0.01 --steps 1000").number("advantage"),
        0.1999, 0.0001);
  }

  void bad_input_exits_with_2() {
    for (const char* command :
         {"", "nonsense", "epsilon", "epsilon -n x -r 0.1 --steps 1", "epsilon -n 1 -r 2 --steps 1",
          "epsilon -n nan -r 0.1 --steps 1", "epsilon -n 1 -r 0.1 --steps -1",
          R"(epsilon --history "1 0.1")", R"(epsilon --history "1 0.1 1" -n 1)",
          "calibrate --target-epsilon -1 -r 0.1 --steps 1",
          "calibrate --target-epsilon 1 -n 1 -r 0.1 --steps 1", "train absent.json"}) {
      const Outcome outcome = cli(QString(command) + " --json");
      QVERIFY2(outcome.status == 2 && outcome.out.isEmpty() && !outcome.error.isEmpty(), command);
    }
    const Outcome outcome = train(R"("model": {"layers": [{"type": "batch_norm1d"}]})");
    QCOMPARE(outcome.status, 2);
    VERIFY_CONTAINS(outcome.error, "my experiment.json: layer 0 (batch_norm1d)");
    VERIFY_CONTAINS(outcome.error, "group_norm");
  }

  void train_keeps_its_budget_and_exports() {
    const std::string sections =
        R"("privacy": {"target_epsilon": 4}, "training": {"seed": 123456789, "batch_size": 100, "epochs": 10})";
    const Outcome outcome = train(sections, "--json --threads 2 --device cpu --out " + path("out") +
                                                " --workspace " + path("space"));
    QCOMPARE(outcome.status, 0);
    const double records = outcome.number("records");
    QCOMPARE(outcome.number("sample_rate"), 100 / records);
    QCOMPARE(outcome.number("steps"), std::ceil(10 * records / 100));
    QCOMPARE(outcome.number("epsilon"),
             epsilon({{outcome.number("noise_multiplier"), 100 / records, outcome.json()["steps"]}},
                     outcome.number("delta")));
    VERIFY_NEAR(outcome.number("epsilon"), 3.998, 0.002);
    QCOMPARE_GT(outcome.number("test_accuracy"), 0.85);
    VERIFY_CONTAINS(outcome.error, "whoever knows the seed");
    const std::string weights = read_file(scratch_ / "out/model.safetensors");
    QVERIFY(weights == read_file(scratch_ / "space/runs" / outcome.json()["id"].get<std::string>() /
                                 "model.safetensors"));
    QVERIFY(read_file(scratch_ / "out/model.json").find("123456789") == std::string::npos);

    QCOMPARE(train(sections, "--threads 2 --device cpu --out " + path("out")).status, 0);
    QVERIFY(weights == read_file(scratch_ / "out/model.safetensors"));
    const Outcome reloaded =
        train(R"("model": {"weights": "out/model.safetensors"}, "training": {"steps": 0})");
    QCOMPARE(reloaded.number("test_accuracy"), outcome.number("test_accuracy"));
  }

  void both_sigma_and_epsilon_stop_early_and_baselines_have_no_epsilon() {
    const std::string sections = R"("privacy": {"target_epsilon": 1, "noise_multiplier": 2})";
    const Outcome stopped = train(sections);
    QCOMPARE(stopped.json()["status"], "budget_reached");
    QCOMPARE_LE(stopped.number("epsilon"), 1);
    for (const char* baseline : {"plain", "clipping"}) {
      const Outcome outcome = train(sections, QString("--json --baseline ") + baseline);
      QVERIFY(outcome.json()["epsilon"].is_null());
      QCOMPARE_GT(outcome.number("test_accuracy"), 0.9);
    }
  }

  void a_branch_goes_back_or_on_past_the_budget() {
    const QString space = " --json --workspace " + path("branches");
    scratch_.write("short.json",
                   R"({"data": {"builtin": "digits"}, "training": {"steps": 100, "batch_size": 64},
                                     "privacy": {"noise_multiplier": 1, "target_epsilon": 2.5}})");
    const Json first = cli("train --snapshots " + path("short.json") + space).json();
    QCOMPARE(first["status"], "budget_reached");
    const double rate = first["sample_rate"];

    const Json further =
        cli("branch \"Run 1\" --past-budget --out " + path("further") + space).json();
    QCOMPARE(further["steps"], 100);
    const double whole = epsilon({{1, rate, 100}}, 1e-5);
    QCOMPARE_GT(whole, 2.6);
    VERIFY_NEAR(further["epsilon"].get<double>(), whole, 1e-9);
    VERIFY_NEAR(
        parse_json(read_file(scratch_ / "further/model.json"))["privacy"]["epsilon"].get<double>(),
        whole, 1e-9);
    // This branch leaves its parent before that passed the budget, and so keeps to it.
    QCOMPARE(cli("branch \"Run 2\" --step 7" + space).json()["steps"], first["steps"]);
    VERIFY_NEAR(cli("branch \"Run 1\" --step 12 --noise-multiplier 4" + space).number("epsilon"),
                epsilon({{1, rate, 10}, {4, rate, 90}}, 1e-5), 1e-9);
    VERIFY_CONTAINS(cli("branch \"Run 1\" --noise-multiplier 0" + space).error, "cannot go to 0");
    cli("train " + path("short.json") + space);
    VERIFY_CONTAINS(cli("branch \"Run 5\"" + space).error, "has no snapshots");
  }

  void a_killed_run_is_resumed_replayed_and_reported() {
    const QString space = " --json --workspace " + path("killed");
    const fs::path file = scratch_.write(
        "killed.json",
        R"({"data": {"builtin": "digits"}, "privacy": {"noise_schedule": "step"}, "training": {"steps": 3000}})");
    QProcess process;
    process.start(NOISEFLOOR_CLI, {"train", file.c_str(), "--workspace",
                                   (scratch_ / "killed").c_str(), "--checkpoint-seconds", "0.01"});
    QTRY_VERIFY_WITH_TIMEOUT(
        fs::exists(scratch_ / "killed/runs") && !fs::is_empty(scratch_ / "killed/runs"), 60'000);
    process.kill();
    process.waitForFinished();
    const Json listed = cli("runs" + space).json()["runs"].at(0);
    QCOMPARE(listed["status"], "interrupted");
    const QString id = QString::fromStdString(listed["id"]);
    const Outcome resumed = cli("resume " + id + space);
    QCOMPARE(resumed.number("steps"), 3000);
    QCOMPARE_LE(resumed.number("epsilon"), 3);

    const QString released = QString::fromStdString(
        cli("replay " + id.right(6) + space + " --out " + path("release")).json()["id"]);
    for (const char* name :
         {"model.safetensors", "schema.json", "load_model.py", "metrics.csv", "report.html"})
      QVERIFY2(fs::exists(scratch_ / "release" / name), name);
    cli("runs --rename " + released + " <i>&" + space);
    const Outcome report =
        cli("report <i>& --out " + path("r.html") + " --out " + path("r.pdf") + space);
    QCOMPARE(report.json()["mode"], "release");
    QVERIFY(read_file(scratch_ / "r.pdf").starts_with("%PDF"));
    const QString html = QString::fromStdString(read_file(scratch_ / "r.html"));
    VERIFY_CONTAINS(html, "Privacy report: &#60;i&#62;&#38;");
    QCOMPARE(cli(html.section("<code>noisefloor-cli ", 1).section("</code>", 0, 0) + " --json")
                 .number("epsilon"),
             report.number("epsilon"));

    const Json ledger = cli("ledger digits --cap 4" + space).json();
    QVERIFY(ledger["runs"].size() == 2 && ledger["epsilon"] == report.number("epsilon"));
    QCOMPARE(cli("replay " + id + space).status, 2);
    QCOMPARE(cli("runs --diff " + id + ' ' + released + space).json()["differences"],
             parse_json(R"({"privacy.mode": ["explore", "release"]})"));
  }

  void sweep_writes_its_best_point() {
    scratch_.write("swept.json",
                   R"({"data": {"builtin": "digits"}, "training": {"steps": 40, "seed": 1}})");
    const Outcome outcome = cli("sweep --json --learning-rate 0.0001,1 " + path("swept.json") +
                                " --best " + path("best.json"));
    QCOMPARE(outcome.json()["points"].size(), 2);
    VERIFY_CONTAINS(outcome.error, "spends privacy too");
    QCOMPARE(parse_json(read_file(scratch_ / "best.json"))["optimizer"]["learning_rate"], 1);
    QCOMPARE(cli("sweep --json --resume " + QString::fromStdString(outcome.json()["id"]))
                 .json()["points"],
             outcome.json()["points"]);
    QCOMPARE(cli("sweep " + path("swept.json")).status, 2);
  }

  void the_best_device_passes_the_self_test() {
    const Outcome outcome = cli("selftest --json");
    QVERIFY2(outcome.status == 0, qPrintable(outcome.out + outcome.error));
    const Json gpus = cli("devices --json").json()["gpus"];
    QCOMPARE(outcome.json()["device"], gpus.empty() ? "cpu" : "cuda:0");
    QCOMPARE_GT(outcome.json()["checks"].size(), 40U);
    QCOMPARE(cli("selftest --device cuda:x").status, 2);
  }

  void asking_for_a_missing_gpu_is_explained() {
    if (gpu_count() > 0) QSKIP("This machine has a GPU.");
    const Outcome outcome = train(R"("training": {"steps": 1})", "--device cuda");
    QCOMPARE(outcome.status, 2);
    VERIFY_CONTAINS(outcome.error, "CUDA was asked for, but");
  }

  void an_interrupted_run_is_kept_with_what_it_spent() {
    const fs::path file = scratch_.write(
        "long.json",
        R"({"data": {"builtin": "digits"}, "privacy": {"noise_multiplier": 3}, "training": {"steps": 10000000}})");
    QProcess process;
    process.start(NOISEFLOOR_CLI, {"train", file.c_str(), "--json"});
    QByteArray log;
    QTRY_VERIFY_WITH_TIMEOUT(log.append(process.readAllStandardError()).contains("left"), 60'000);
    process.terminate();
    const Outcome outcome = finish(process);
    QCOMPARE(outcome.status, 1);
    QCOMPARE(outcome.json()["status"], "stopped");
    QCOMPARE(outcome.number("epsilon"),
             epsilon({{3, outcome.number("sample_rate"), outcome.json()["steps"]}}, 1e-5));
  }

  void audit_and_attack_take_an_experiment() {
    scratch_.write(
        "audited.json",
        R"({"data": {"builtin": "digits"}, "model": {"preset": "linear"}, "training": {"seed": 1}})");
    const QString file = path("audited.json");
    const Outcome sound = cli("audit --json --target-epsilon 2 --canaries 5000 " + file);
    VERIFY_NEAR(sound.number("epsilon"), 2, 0.01);
    VERIFY_NEAR(sound.number("epsilon_lower_bound"), 1, 0.7);
    QCOMPARE(sound.json()["canaries"], 5000);
    VERIFY_CONTAINS(cli("audit --fault no_clipping " + file).out, "The planted fault was caught");
    QCOMPARE(cli("audit --canaries 12 " + file).status, 2);
    VERIFY_NEAR(cli("attack membership --json --members 300 " + file).number("private_auc"), 0.5,
                0.1);
    QCOMPARE(cli("attack membership --record 3 " + file).status, 2);
    scratch_.write("pictures.json",
                   R"({"data": {"builtin": "fashion-mnist-10k"}, "model": {"preset": "linear"}})");
    QCOMPARE_GT(
        cli("attack reconstruction --json " + path("pictures.json") + " --out " + path("found.png"))
            .number("gradient"),
        0.95);
    VERIFY_CONTAINS(read_start(scratch_ / "found.png", 4).c_str(), "PNG");
  }

  void lesson_plays_one_and_fails_if_a_check_does() {
    QCOMPARE_GE(cli("lesson --json").json()["lessons"].size(), 7U);
    VERIFY_CONTAINS(cli("lesson 4").out, "9.2% are found");
    QCOMPARE(cli("lesson 99").status, 2);
    scratch_.write("false.md", "```settings\nview = worlds\n```\n```check\nepsilon < 1\n```");
    const Outcome played = cli("lesson --json " + path("false.md"));
    QCOMPARE(played.status, 1);
    QCOMPARE(played.json()["steps"][0]["failed_checks"][0], "epsilon < 1");
  }
};

NOISEFLOOR_SUITE(CliTest);

}  // namespace
}  // namespace noisefloor::testing

#include "cli_test.moc"
