#include "engine/base/text.h"
#include "engine/export/prediction.h"
#include "engine/spec/data_description.h"
#include "engine/training/planning.h"
#include "engine/zoo/defaults.h"
#include "tests/engine/owner_fixture.h"

namespace noisefloor::testing {
namespace {

static_assert(!std::is_constructible_v<Released<Scores>, Scores> &&
              !std::is_constructible_v<Released<Scores>, Evaluation> &&
              !std::is_constructible_v<Released<Prepared>, Prepared> &&
              !std::is_constructible_v<Released<Prepared>, DataSummary> &&
              !std::is_default_constructible_v<Publication> &&
              !std::is_invocable_v<decltype(&export_files), StoredRun, Monitor>);

using Features = std::map<std::string, double>;

/// Each number of an export, each sum of a list, and each text that it holds.
void add_features(const Json& value, const std::string& place, Features& features) {
  if (value.is_number()) {
    features[place] = value;
    for (std::size_t end = place.find('/'); end != std::string::npos;
         end = place.find('/', end + 1))
      features["sum of " + place.substr(0, end)] += value.get<double>();
  } else if (!value.is_structured()) {
    features[value.dump()] += 1;
  } else {
    for (const auto& [key, item] : value.items())
      add_features(item, fmt::format("{}/{}", place, key), features);
  }
}

/// The greatest advantage of a threshold on one feature, in telling two sets of exports apart.
double best_advantage(const std::array<std::vector<Features>, 2>& worlds) {
  Features names;
  for (const auto& world : worlds) {
    for (const Features& one : world) names.insert(one.begin(), one.end());
  }
  double best = 0;
  for (const auto& [name, example] : names) {
    std::map<double, double> balance;
    for (const std::size_t side : {0, 1}) {
      for (const Features& one : worlds.at(side))
        balance[one.contains(name) ? one.at(name) : -INFINITY] +=
            (side == 0 ? 1 : -1) / static_cast<double>(worlds[0].size());
    }
    for (double below = 0; const auto& [value, share] : balance)
      best = std::max(best, std::abs(below += share));
  }
  return best;
}

class LeaksTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void no_name_of_a_person_leaves() {
    Owner owner;
    const std::string table = "name,"s + patient_columns + patient_rows(600, 1, 20);
    for (const Json& settings : {Json::object(), Json{{"data.label", "outcome"}}}) {
      QVERIFY(!owner.exported(owner.on(table, settings)).contains("someone"));
      QCOMPARE(owner.card["privacy"]["unit"], "person");
      QCOMPARE(owner.card["encoding"]["columns"][0]["kind"], "identifier");
      VERIFY_NEAR(owner.card["privacy"]["records"].get<double>(), 480, 300);
      QCOMPARE_GT(owner.last.evaluation.accuracy, 0.85);
    }
  }

  void a_label_of_one_row_does_not_leave() {
    Owner owner;
    const std::string table = patients(1000) + "40,50.5,Oslo,Plague\n";
    QVERIFY(!owner.exported(owner.on(table)).contains("plague"));
    QCOMPARE(owner.card["classes"], parse_json(R"(["Ill", "Well"])"));
    VERIFY_CONTAINS(owner.notices, R"(too rare to be named under noise: the classes "Plague")");

    const Json schema = parse_json(R"([{"name": "age", "kind": "number", "min": 0, "max": 99},
        {"name": "dose", "kind": "number", "min": 0, "max": 100}, {"name": "town", "categories": ["Oslo"]},
        {"name": "outcome", "categories": ["Well", "Ill", "Unseen"]}])");
    const Json settings{{"privacy.mode", "release"},
                        {"data.public", "schema"},
                        {"data.label", "outcome"},
                        {"data.schema", schema}};
    QVERIFY(!owner.exported(owner.on(table, settings)).contains("plague"));
    QCOMPARE(owner.card["classes"], parse_json(R"(["Ill", "Unseen", "Well"])"));
    QCOMPARE(owner.card["encoding"]["columns"][0]["mean"], 49.5);
    // What is declared costs nothing: the history has no phase but the training.
    QCOMPARE(parse_history(owner.card["privacy"]["history"].get<std::string>()).size(), 1U);
    QCOMPARE(owner.card["privacy"]["unprotected_records"], 0);
  }

  void a_held_out_row_shapes_nothing() {
    Owner owner;
    const fs::path test =
        owner.scratch.write("test.csv", patients(300, 2) + "987654321,50.5,Atlantis,Ill\n");
    QVERIFY(!owner.exported(owner.on(patients(2000), {{"data.test", test.string()}}))
                 .contains("atlantis"));
    VERIFY_NEAR(owner.card["encoding"]["columns"][0]["mean"].get<double>(), 52.5, 8);
    QCOMPARE(owner.card["privacy"]["unprotected_records"], 0);
    QCOMPARE(std::ranges::count(owner.files["metrics.csv"], '\n'), 2);
    const Json& scores = owner.card["scores"];
    VERIFY_NEAR(scores["test_accuracy"].get<double>(), owner.last.evaluation.accuracy,
                3 * scores["margins"]["test_accuracy"].get<double>());
    QVERIFY(scores["test_accuracy"] != owner.last.evaluation.accuracy);
  }

  void a_first_record_is_not_exported_as_a_header() {
    Owner owner;
    std::string table = "my own secret,Hammerfest,rare fever,yes\n";
    for (int i = 0; i < 400; ++i)
      table += fmt::format("record {},{},{},{}\n", i, i % 3 == 0 ? "Kyiv" : "Lima",
                           i % 5 == 0 ? "flu" : "cold", i % 2 == 0 ? "yes" : "no");
    for (const char* declared : {"nothing", "held_out"}) {
      const QString all =
          owner.exported(owner.on(table, {{"data.public", declared}, {"data.label", 4}}));
      QVERIFY(!all.contains("secret") && !all.contains("hammerfest") && !all.contains("fever"));
      QCOMPARE(owner.card["encoding"]["columns"][1]["name"], "column 2");
    }
    for (const Json& confirming : {Json{{"data.header", 1}}, Json{{"data.label", "Outcome"}}}) {
      owner.exported(owner.on(patients(400), confirming));
      QCOMPARE(owner.card["encoding"]["columns"][1]["name"], "dose");
    }
  }

  void nothing_fitted_comes_back_as_if_typed() {
    Owner owner;
    const Experiment experiment = owner.on(patients(3000) + "40,50.5,Atlantis,Ill\n");
    const DataSummary exact = load_dataset(experiment.data).summary;
    QVERIFY(schema_of(exact).dump().find("categories") == std::string::npos);
    owner.options.is_for_export = false;
    const RunResult steered =
        owner.run(experiment, at_step(5, {.steering = Steering{.noise_multiplier = 9}}));
    for (const Experiment& kept : {with_size_independent_defaults(experiment, exact),
                                   as_steered(owner.workspace().run(steered.id))}) {
      QVERIFY(!kept.training.batch_size && !kept.privacy.delta && !kept.privacy.noise_multiplier);
      // Whether a table is text, and so its preset, is found in the records.
      QVERIFY(kept.model.preset.empty() && !kept.privacy.max_grad_norm);
      QCOMPARE(kept.privacy.target_epsilon, steered.plan.experiment.privacy.target_epsilon);
    }
  }

  void a_rare_key_of_json_lines_does_not_leave() {
    Owner owner;
    std::string lines = R"({"size": 1, "notes": {"bobbington": "ill"}, "label": 0})"
                        "\n";
    for (int i = 0; i < 1000; ++i)
      lines += fmt::format(R"({{"size": {}, "label": {}}})"
                           "\n",
                           i * 37 % 1009, i % 2);
    QVERIFY(!owner.exported(owner.on(lines, Json::object(), "data.jsonl")).contains("bobbington"));
    QCOMPARE(owner.card["encoding"]["columns"].size(), 2U);
  }

  /// At ε = 1 no attack has an advantage of more than 0.2, and 24 exports a side add less than
  /// 0.55.
  void no_value_of_an_export_tells_two_neighbours_apart_data() {
    QTest::addColumn<QString>("fault");
    for (const char* fault : {"none", "exact count", "exact columns", "exact scores"})
      QTest::newRow(fault) << fault;
  }

  void no_value_of_an_export_tells_two_neighbours_apart() {
    QFETCH(QString, fault);
    Owner owner;
    std::array<std::vector<Features>, 2> worlds;
    for (const std::size_t side : {0, 1}) {
      // The extra person is held out, unless the fault is one that shows training records.
      const auto rows = [&](int people, unsigned seed, bool has_extra) {
        return "name,"s + patient_columns +
               QString::fromStdString(patient_rows(people, seed, 1))
                   .replace("Someone", QString::number(seed))
                   .toStdString() +
               (has_extra ? QString("Nemo,1e9,50.5,Atlantis,Ill\n").repeated(20).toStdString()
                          : "");
      };
      const bool is_trained_on = fault == "exact count" || fault == "exact columns";
      const fs::path test =
          owner.scratch.write("test.csv", rows(1500, 2, side == 1 && !is_trained_on));
      Experiment experiment =
          owner.on(rows(1500, 1, side == 1 && is_trained_on), {{"data.test", test.string()},
                                                               {"data.label", "outcome"},
                                                               {"privacy.target_epsilon", 1},
                                                               {"training.steps", 2},
                                                               {"training.batch_size", 1e3}});
      Dataset data = load_dataset(experiment.data);
      if (fault == "exact count") data.summary.protection = Protection::none;
      if (fault == "exact columns") data.summary.contributions.reset();
      if (fault == "exact scores") data.summary.holds_out = false;
      for (int i = 0; i < 24; ++i) {
        experiment.training.seed = 100 * side + i;
        const RunResult result = run_experiment(experiment, data, owner.options);
        const Publication publication = publish(owner.workspace().run(result.id));
        Json all = model_card(publication);
        for (const auto& [name, tensor] : read_safetensors(publication.weights))
          all[name] = std::vector(elements<float>(tensor).begin(), elements<float>(tensor).end());
        add_features(all, "", worlds.at(side).emplace_back());
      }
    }
    QCOMPARE(best_advantage(worlds) > 0.75, fault != "none");
  }

  void the_default_delta_holds_whichever_count_is_drawn() {
    const DataSummary exact{.protection = Protection::training, .train_records = 99'990};
    std::set<double> stated;
    double greatest_used = 0;
    for (int seed = 0; seed < 40; ++seed) {
      const DataSummary data = prepare(exact, {.epsilon = 1}, Key::from_seed(seed));
      QCOMPARE_LT(data.default_delta * static_cast<double>(data.train_records), 1);
      stated.insert(data.default_delta);
      greatest_used = std::max(greatest_used, data.default_delta - data.overhead.reserved_delta);
    }
    QCOMPARE(stated.size(), 2U);
    QCOMPARE_LE(greatest_used, *stated.begin() * (1 + 1e-9));
  }

  void q_and_the_steps_do_not_follow_what_the_columns_hold() {
    Owner owner;
    std::array<std::string, 2> tables{"a,b,label\n", "a,b,label\n"};
    for (int i = 0; i < 1500; ++i) {
      tables[0] += fmt::format("{}.5,{}.5,{}\n", i, i % 77, i % 2);
      tables[1] +=
          fmt::format("some words about number {0},and some more about {0},{1}\n", i, i % 2);
    }
    std::vector<RunPlan> plans;
    for (const std::string& table : tables) {
      const Experiment experiment = owner.on(table, {{"training.seed", 1}});
      DataSummary exact = load_dataset(experiment.data).summary;
      exact.train_records = 1200;
      plans.push_back(forecast(experiment, exact).plan);
    }
    QVERIFY(plans[0].experiment.model.preset == "additive" &&
            plans[1].experiment.model.preset == "lstm");
    QVERIFY(plans[0].sample_rate == plans[1].sample_rate && plans[0].steps == plans[1].steps);
  }

  void targets_of_arrays_are_scaled_under_noise() {
    Owner owner;
    const Tensor x = normal({3000, 2}, 1);
    const Tensor y = x.select(1, 0) * 2e4 + 3e5;
    const fs::path path = write_zip(
        owner.scratch / "a.npz",
        {{"x.npy", npy("<f4", "(3000, 2)", bytes_of(x))},
         {"y.npy", npy("<f4", "(3000,)", bytes_of(y.add(0.5).remainder(1).mul(0.1) + y))}});
    owner.exported({.data = {.train = path}, .training = {.seed = 1}});
    VERIFY_NEAR(owner.card["encoding"]["target"]["mean"][0].get<double>(), 3e5, 4e3);
    const QString rows =
        predict_file(owner.last.folder, {.train = path}, owner.options).csv.c_str();
    VERIFY_NEAR(rows.section('\n', 1, 1).section(',', 1).toDouble(), y[0].item<double>(), 4e3);
  }
};

NOISEFLOOR_SUITE(LeaksTest);

}  // namespace
}  // namespace noisefloor::testing

#include "leaks_test.moc"
