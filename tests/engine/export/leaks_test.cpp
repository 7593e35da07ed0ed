#include "engine/accounting/rdp.h"
#include "engine/accounting/rows_per_person.h"
#include "engine/base/text.h"
#include "engine/export/model_card.h"
#include "engine/export/prediction.h"
#include "engine/export/report.h"
#include "engine/privacy/certificate.h"
#include "engine/spec/data_description.h"
#include "engine/training/planning.h"
#include "engine/zoo/defaults.h"
#include "tests/engine/workspace_fixture.h"
#include "tests/support/made_up_people.h"

namespace noisefloor::testing {
namespace {

static_assert(!std::is_constructible_v<Released<Scores>, Scores> &&
              !std::is_constructible_v<Released<Scores>, Evaluation> &&
              !std::is_constructible_v<Released<Prepared>, Prepared> &&
              !std::is_constructible_v<Released<Prepared>, DataSummary> &&
              !std::is_default_constructible_v<Publication> &&
              !std::is_invocable_v<decltype(&export_files), StoredRun, Monitor>);

/// The figures of a file under tests/data, less its header. An empty cell is 0.
std::vector<std::vector<double>> figures(const char* name) {
  std::vector<std::vector<double>> rows;
  const QString text = read_file(fs::path(NOISEFLOOR_SOURCE) / "tests/data" / name).c_str();
  for (const QString& line : text.trimmed().split('\n').mid(1)) {
    rows.emplace_back();
    for (const QString& cell : line.split(',')) rows.back().push_back(cell.toDouble());
  }
  return rows;
}

/// Trains on the user's own file as `train --out` does.
struct Owner : Bench {
  Owner() { options.is_for_export = true; }

  Experiment on(const std::string& text, const Json& settings = Json::object(),
                const char* name = "data.csv") const {
    Experiment made{.data = {.train = scratch.write(name, text)}};
    for (const auto& [key, value] : settings.items()) set_setting(made, key, value);
    return made;
  }

  /// Every byte of the export, in lower case. The PDF says what the HTML does.
  QString exported(const Experiment& experiment) {
    notices.clear();
    last = run(experiment, {.report = [&](const Progress& progress) {
                 if (const auto* notice = std::get_if<Notice>(&progress))
                   notices += notice->text.c_str();
               }});
    files = export_files(publish(workspace(), workspace().run(last.id)));
    card = parse_json(files.at(model_card_file));
    std::string all;
    for (const auto& [name, bytes] : files)
      all += name == "report.pdf" || name == "load_model.py" ? "" : bytes;
    return QString::fromLatin1(all).toLower();
  }

  RunResult last;
  ExportFiles files;
  Json card;
  QString notices;
};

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

  void one_epsilon_covers_the_count_the_preparation_the_steps_and_the_scores() {
    for (const char* accountant : {"prv", "rdp"}) {
      Owner owner;
      owner.exported(owner.on(patients(2000), {{"privacy.accountant", accountant}}));
      const Json& privacy = owner.card["privacy"];
      QCOMPARE(privacy["certified"], true);
      VERIFY_NEAR(privacy["epsilon"].get<double>(), 2.999, 0.001);
      const History history = parse_history(privacy["history"].get<std::string>());
      QVERIFY(history.size() == 2 && history[0].sample_rate == 1 && history[0].steps == 1);
      for (const char* key : {"history", "scores_history"}) {
        const double gaussian = epsilon(parse_history(privacy[key].get<std::string>()), 0.9e-5,
                                        parse_accountant(accountant));
        VERIFY_NEAR(gaussian + 0.06, privacy["epsilon"].get<double>() - 0.002, 0.0021);
      }
      QCOMPARE(owner.ledger().spent(), privacy["epsilon"].get<double>());
      const QString report =
          report_text(make_report(publish(owner.workspace(), owner.workspace().run(owner.last.id))))
              .c_str();
      for (const char* part : {"Certified: ε = 3.00", "data.csv", "Each row",
                               "for the one charged run", "No run on this data came before"})
        VERIFY_CONTAINS(report, part);
    }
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

  void a_release_run_shows_nothing_exact_and_scores_once() {
    Owner owner;
    int evaluations = 0;
    RunContext link = at_step(9, {RunCommand::Pace::stop});
    link.report = [&](const Progress& progress) {
      evaluations += std::holds_alternative<Evaluation>(progress) ? 1 : 0;
      if (const auto* step = std::get_if<StepReport>(&progress))
        QVERIFY(step->drawn == 0 && std::isnan(step->loss));
    };
    const RunResult stopped =
        owner.run(owner.on(patients(3000), {{"privacy.mode", "release"}}), link);
    QVERIFY(stopped.is_certified && !stopped.scores && evaluations == 0);
    const Json encoding = owner.workspace().run(stopped.id).data.encoding;
    const RunResult whole = owner.resume(stopped.id, link);
    const StoredRun run = owner.workspace().run(whole.id);
    QVERIFY(evaluations == 1 && run.data.encoding == encoding && whole.epsilon == stopped.epsilon);
    QCOMPARE(run.evaluation.accuracy, (*whole.scores)->accuracy.value);
    QCOMPARE(result_to_json(run)["test_accuracy"],
             model_card(publish(run))["scores"]["test_accuracy"]);
    QCOMPARE(result_to_json(run)["records"], run.plan.records);
  }

  void only_a_run_that_was_bound_for_export_is_certified() {
    Owner owner;
    const auto stored = [&](const RunResult& result) { return owner.workspace().run(result.id); };
    const Experiment experiment = owner.on(patients(1000));
    const RunResult stopped = owner.run(experiment, at_step(5, {RunCommand::Pace::stop}));
    VERIFY_REFUSES(reason_to_train_again(stored(stopped)), "only once it has reached its end");
    QCOMPARE(owner.ledger().charged_runs(), 1);
    QVERIFY(owner.resume(stopped.id, at_step(2, {.steering = Steering{.noise_multiplier = 0.5}}))
                .is_certified);
    QVERIFY(!stored(stopped).entry.steered && reason_to_train_again(stored(stopped)).empty());

    const RunResult seeded = owner.run(owner.on(patients(1000), {{"training.seed", 1}}));
    owner.options.is_for_export = false;
    for (const RunResult& result : {seeded, owner.run(experiment),
                                    owner.run(experiment, at_step(5, {RunCommand::Pace::stop}))}) {
      VERIFY_CONTAINS(reason_to_train_again(stored(result)).c_str(), "once more, as a Release run");
      const Publication publication = publish(owner.workspace(), stored(result));
      const Json privacy = model_card(publication)["privacy"];
      QVERIFY(privacy["epsilon"].is_null() && privacy["certified"] == false);
      QVERIFY(report_text(make_report(publication)).starts_with("No privacy guarantee"));
    }
    QCOMPARE(owner.ledger().charged_runs(), 1);
  }

  void what_cannot_be_certified_is_refused_before_any_charge() {
    Owner owner;
    VERIFY_REFUSES(owner.run(owner.on(patients(1000), {{"privacy.delta", 0.01}})),
                   "above one over the number of records");
    VERIFY_REFUSES(owner.run(owner.on(patients(30),
                                      {{"privacy.target_epsilon", 1}, {"data.label", "outcome"}})),
                   " in data.schema, as");
    VERIFY_REFUSES(owner.run(owner.on(patients(120), {{"privacy.target_epsilon", 0.5},
                                                      {"data.task", "classification"},
                                                      {"data.label", "outcome"}})),
                   "would do");
    const Workspace workspace = owner.workspace();
    QVERIFY(workspace.database().value("SELECT count(*) FROM charges") == 0);
  }

  void a_run_is_charged_before_its_first_noisy_query() {
    Owner owner;
    const Experiment experiment = owner.on(patients(1000));
    const Monitor cancel = [](std::string_view activity, double) {
      if (activity == "Encoding the rows") throw Cancelled();
    };
    QVERIFY_THROWS_EXCEPTION(Cancelled, owner.run(experiment, {.monitor = cancel}));
    QCOMPARE(owner.ledger().charges.at(0).mode, "preparation");
    VERIFY_NEAR(owner.ledger().spent(), 1.4, 0.2);
  }

  void a_cap_admits_one_run_of_its_size_and_knows_the_data_again() {
    Owner owner;
    const Workspace workspace = owner.workspace();
    const Ledgers ledgers(workspace);
    const QString table = patients(800).c_str();
    const auto ledger_of = [&](const char* name, const QString& text) {
      return ledgers.of(
          load_dataset({.train = owner.scratch.write(name, text.toStdString()), .label = "outcome"})
              .summary);
    };
    const std::int64_t id = ledger_of("data.csv", table);
    ledgers.set_cap(id, 3, {});
    owner.exported(owner.on(table.toStdString()));
    QCOMPARE(ledgers.get(id).spent(), owner.last.epsilon);
    VERIFY_REFUSES(owner.run(owner.on(table.toStdString(), {{"privacy.target_epsilon", 2}})),
                   "past its cap of 3");

    const auto changed = [](QString text, const char* with) {
      return text.replace(QRegularExpression("^([^,\n]*),([^,\n]*),([^,\n]*),([^,\n]*)$",
                                             QRegularExpression::MultilineOption),
                          with);
    };
    const QString longer = patients(1000).c_str();
    QCOMPARE(
        ledger_of("a.jsonl", changed(table.section('\n', 1),
                                     R"({"town": "\3", "age": \1, "dose": \2, "outcome": "\4"})")),
        id);
    QCOMPARE(ledger_of("moved.csv", changed(table, R"(\2,\1,\3,\4)")), id);
    QCOMPARE(ledger_of("added.csv", changed(table, R"(\1,\2,\3,\1\1,\4)")), id);
    QCOMPARE(ledger_of("edited.csv", changed(table, R"(\1,9\2,\3,\4)")), id);
    QCOMPARE(ledger_of("edited and longer.csv", changed(longer, R"(1\1,\2,\3,\4)")), id);
    for (unsigned seed = 2; seed < 12; ++seed)
      QCOMPARE(ledger_of("other.csv", patients(800, seed).c_str()), id + seed - 1);
  }

  void the_total_bounds_the_runs_together() {
    Owner owner;
    History all;
    for (int i = 0; i < 3; ++i) {
      const RunResult result = owner.run(
          owner.on(patients(2000), {{"privacy.target_epsilon", 1}, {"training.steps", 20}}));
      all = concatenated(all, result.plan.overhead.before(result.history));
    }
    const Ledger ledger = owner.ledger();
    QCOMPARE(ledger.spent_delta(), 1e-5);
    QCOMPARE_GT(ledger.spent(), epsilon(all, 1e-5, Accountant::rdp));
    QCOMPARE_LT(ledger.spent(), 2.5);
  }

  void a_tiny_table_s_model_reads_its_own_file() {
    Owner owner;
    const Experiment experiment = owner.on(
        patients(40),
        {{"privacy.target_epsilon", 1},
         {"data.label", "outcome"},
         {"data.schema", parse_json(R"([{"name": "outcome", "categories": ["Ill", "Well"]}])")}});
    const DataSummary exact = load_dataset(experiment.data).summary;
    int misfits = 0;
    for (int seed = 0; seed < 40; ++seed) {
      const DataSummary data = prepare(exact, {.epsilon = 1}, Key::from_seed(seed));
      const Json& town = data.encoding["columns"][2];
      misfits += town["kind"] == "date" ||
                         (town["kind"] == "number" && !town.contains("words_are_missing"))
                     ? 1
                     : 0;
    }
    QCOMPARE_LE(misfits, 1);
  }

  void starting_weights_bring_their_run_s_cost() {
    Owner owner;
    Json settings{{"data.public", "held_out"}, {"privacy.target_epsilon", 1}};
    const RunResult first = owner.run(owner.on(patients(1000), settings));
    settings["model.weights"] = (first.folder / weights_file).string();
    owner.exported(owner.on(patients(1000), settings));
    VERIFY_NEAR(owner.card["privacy"]["epsilon"].get<double>(), 2, 0.002);
    QCOMPARE(owner.card["privacy"]["delta"], 2e-5);
    // Those weights rest on held-out records that were then public.
    settings["data.public"] = "nothing";
    VERIFY_REFUSES(owner.run(owner.on(patients(1000), settings)), "more of it public");
  }

  void an_epsilon_for_rows_is_not_added_to_one_for_persons() {
    Owner owner;
    const std::string visits = "name,"s + patient_columns + patient_rows(600, 1, 3);
    Json settings{{"data.public", "held_out"}, {"data.person", "name"}};
    const RunResult first = owner.run(owner.on(visits, settings));
    settings["data.person"] = false;
    VERIFY_CONTAINS(owner.exported(owner.on(visits, settings)), "only for those who have one row");
    settings["model.weights"] = (first.folder / weights_file).string();
    VERIFY_REFUSES(owner.run(owner.on(visits, settings)), "another data.person");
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

  void a_small_table_keeps_its_accuracy() {
    Owner owner;
    Experiment experiment{.data = {.train = resource_folder() / "data/breast-cancer.csv"}};
    const Dataset data = load_dataset(experiment.data);
    double sum = 0;
    for (int seed = 0; seed < 20; ++seed) {
      experiment.training.seed = seed;
      sum += run_experiment(experiment, data, {.device = "cpu", .threads = 1}).evaluation.accuracy;
    }
    QCOMPARE_GE(sum / 20, 0.96);
  }

  void epsilon_matches_the_reference_figures() {
    for (const auto& row : figures("accounting-rows-per-person.csv")) {
      const double found =
          epsilon_for_rows({{row[0], row[1], std::llround(row[2])}}, row[4], std::llround(row[3]));
      QVERIFY2(found > row[5] - 0.002 && found < 1.005 * row[5], values(found, row[5]));
    }
    // Where every row is in every batch, k rows are one Gaussian of k times the sensitivity.
    VERIFY_NEAR(epsilon_for_rows({{40, 1, 9}}, 1e-5, 5), epsilon({{8, 1, 9}}, 1e-5), 1e-3);
    for (const auto& row : figures("accounting-with-gaussians.csv")) {
      const Overhead overhead{.preparation_sigma =
                                  row[4] > 0 ? 1 / std::hypot(1 / row[3], 1 / row[4]) : row[3]};
      const double found =
          overhead.epsilon({{row[0], row[1], std::llround(row[2])}}, row[5], Accountant::prv);
      QVERIFY2(found > row[6] - 0.002 && found < 1.005 * row[6], values(found, row[6]));
    }
  }
};

NOISEFLOOR_SUITE(LeaksTest);

}  // namespace
}  // namespace noisefloor::testing

#include "leaks_test.moc"
