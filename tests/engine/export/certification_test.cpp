#include "engine/accounting/rdp.h"
#include "engine/export/report.h"
#include "engine/privacy/certificate.h"
#include "tests/engine/owner_fixture.h"

namespace noisefloor::testing {
namespace {

class CertificationTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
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
};

NOISEFLOOR_SUITE(CertificationTest);

}  // namespace
}  // namespace noisefloor::testing

#include "certification_test.moc"
