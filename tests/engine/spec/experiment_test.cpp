#include "engine/data/load.h"
#include "engine/data/records/dataset.h"
#include "engine/nn/layers/layer_type.h"
#include "engine/spec/experiment_file.h"
#include "engine/spec/run_plan.h"
#include "engine/spec/settings.h"
#include "engine/training/planning.h"
#include "engine/zoo/defaults.h"
#include "engine/zoo/presets/presets.h"
#include "engine/zoo/pretrained/source.h"
#include "tests/support/tiny_models.h"

namespace noisefloor::testing {
namespace {

class ExperimentTest : public QObject {
  Q_OBJECT

  Scratch scratch_;

 private Q_SLOTS:
  /// Whatever a later format does, this file must go on meaning this.
  void version_1_opens_whole() {
    const fs::path path = NOISEFLOOR_SOURCE "/tests/data/experiment-v1.json";
    const Experiment experiment = read_experiment(path);
    QCOMPARE(experiment.data.train, path.parent_path() / "records/train.csv");
    QCOMPARE(experiment.training.seed, 9'007'199'254'740'993);
    QCOMPARE(experiment.privacy.noise_schedule, (Schedule{"step", 0.8, 4}));
    auto stored = nlohmann::json::parse(read_file(path));
    stored["version"] = experiment_version;
    QVERIFY(nlohmann::json(experiment_to_json(experiment, path.parent_path())) == stored);
    write_experiment(scratch_ / "copy.json", experiment);
    QVERIFY(read_experiment(scratch_ / "copy.json") == experiment);
  }

  void version_1_gets_the_encoding_that_was_guessed_for_it() {
    const auto encoding = [&](const std::string& table, const char* version = "1") {
      const fs::path file = scratch_.write(fmt::format("{}.csv", table.size()), table);
      const Json json{{"version", parse_json(version)}, {"data", {{"train", file.string()}}}};
      return read_experiment(scratch_.write("e.json", json.dump())).data.encoding;
    };
    const std::string plain = "town,label\n" + std::string(600'000, '\n');
    QCOMPARE(encoding(plain + "K\xF6ln,yes\n"), "windows-1252");
    QCOMPARE(encoding(plain + "K\xF6ln,yes\n", "2"), "utf-8");
    QCOMPARE(encoding(plain + "Köln,yes\n"), "utf-8");
    QCOMPARE(encoding(plain), "utf-8");
    QCOMPARE(encoding({"a\0,\0b\0\n\0", 8}), "utf-16le");
  }

  void the_presets_to_choose_from_are_those_of_the_zoo() {
    std::vector<std::string> names;
    for (const Preset& preset : presets()) names.emplace_back(preset.name);
    QCOMPARE(experiment_setting("model.preset").choices, names);
  }

  void mistakes_are_named_data() {
    QTest::addColumn<QString>("section");
    QTest::addColumn<QString>("message");
    QTest::newRow("typo")
        << R"("privacy": {"target_epsilom": 1})"
        << R"(unknown key "target_epsilom"; the nearest known one is "target_epsilon")";
    QTest::newRow("short name") << R"("privacy": {"epsilon": 1})" << R"("target_epsilon")";
    QTest::newRow("section") << R"("privcy": {})" << R"("privacy")";
    QTest::newRow("misplaced") << R"("training": {"delta": 1e-5})" << R"("privacy.delta")";
    QTest::newRow("range") << R"("privacy": {"delta": 1})" << "privacy.delta must be a number from";
    QTest::newRow("text for a number")
        << R"("training": {"epochs": "3"})" << R"(but is the text "3")";
    QTest::newRow("fraction") << R"("training": {"batch_size": 2.5})" << "whole number";
    QTest::newRow("two lengths") << R"("training": {"epochs": 1, "steps": 1})" << "keep one";
    QTest::newRow("gdp") << R"("privacy": {"accountant": "gdp"})" << "it is an estimate";
    QTest::newRow("seeded release")
        << R"("privacy": {"mode": "release"}, "training": {"seed": 1})" << "has no seed";
    QTest::newRow("release without noise")
        << R"("privacy": {"mode": "release", "enabled": false})" << "needs noise";
    QTest::newRow("changes out of order")
        << R"("training": {"changes": [{"step": 5}, {"step": 2}]})" << "entry 2: step must be";

    QTest::newRow("no noise under a budget")
        << R"("privacy": {"noise_multiplier": 0, "target_epsilon": 1})" << "no step fits";
    QTest::newRow("twice") << R"("privacy": {"delta": 1e-9, "delta": 0.1})" << "appears twice";
    QTest::newRow("newer") << R"("version": 3)" << "from a newer Noisefloor";
    QTest::newRow("syntax") << "\n\"privacy\": {,}" << "line 2";
    QTest::newRow("deep") << R"("model": )" + QString(100'000, '[') << "nested more than";
  }

  void mistakes_are_named() {
    QFETCH(QString, section);
    QFETCH(QString, message);
    const fs::path path = scratch_.write(
        "e.json", R"({"data": {"builtin": "digits"}, )" + section.toStdString() + "}");
    VERIFY_REFUSES(read_experiment(path), "e.json: ");
    VERIFY_REFUSES(read_experiment(path), message);
  }

  void defaults_yield_to_what_is_given() {
    const DataSummary data{.kind = DataSummary::Kind::image,
                           .input = {{1, 28, 28}},
                           .classes = {"a", "b"},
                           .outputs = 2,
                           .train_records = 100'000};
    Experiment experiment = default_experiment();
    QCOMPARE(with_defaults(experiment, data).privacy.delta, 1e-6);
    experiment.optimizer.name = "adam";
    experiment.training.steps = 7;
    const Experiment filled = with_defaults(experiment, data);
    QCOMPARE(filled.optimizer.learning_rate, 1e-3);
    QVERIFY(!filled.training.epochs && with_defaults(filled, data) == filled);
    experiment.training.batch_size = 100'001;
    VERIFY_REFUSES(plan_run(experiment, data), "only 100,000 training records");
  }

  void every_example_plans() {
    int count = 0;
    for (const auto& entry : fs::directory_iterator(resource_folder() / "examples")) {
      Experiment experiment = read_experiment(entry.path());
      const Scratch scratch;
      if (std::string& model = experiment.model.pretrained; !model.empty()) {
        QCOMPARE(
            std::ranges::count(pretrained::known_models(), model, &pretrained::KnownModel::name),
            1);
        model = write_model(scratch / "model", tiny_encoder());
      }
      QCOMPARE_GT(plan_run(experiment, load_dataset(experiment.data).summary).noise_multiplier, 0);
      ++count;
    }
    QCOMPARE_GE(count, 3);
  }

  void the_manual_names_every_setting_and_layer() {
    const auto page = [](const char* name) {
      return QString::fromStdString(read_file(fs::path(NOISEFLOOR_SOURCE) / "docs" / name));
    };
    for (const Setting& setting : experiment_settings()) {
      QVERIFY2(page("experiment.md")
                   .contains('`' + QString::fromStdString(setting.key).section('.', -1) + '`'),
               setting.key.c_str());
    }
    for (const LayerType& type : layer_types()) {
      QVERIFY2(page("models.md").contains('`' + QString::fromStdString(type.name) + '`'),
               type.name.c_str());
    }
  }
};

NOISEFLOOR_SUITE(ExperimentTest);

}  // namespace
}  // namespace noisefloor::testing

#include "experiment_test.moc"
