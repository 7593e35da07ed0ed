#include <set>

#include <QRegularExpression>
#include <QThread>

#include "engine/accounting/rdp.h"
#include "engine/export/export.h"
#include "engine/privacy/certificate.h"
#include "engine/runs/run_thread.h"
#include "tests/engine/workspace_fixture.h"

namespace noisefloor::testing {
namespace {

const Json& release() {
  static const Json settings{{"privacy.mode", "release"}, {"privacy.target_epsilon", 1}};
  return settings;
}

Json with(Json settings, const Json& more) {
  settings.update(more);
  return settings;
}

/// Records that have no number in common with people's, nor with those of another `digit`.
QString strangers(int digit) {
  return people(200).replace(QRegularExpression("\n(\\d+),1"), QString("\n%1\\1,%1").arg(digit));
}

/// Everything that a stopped run tells or stores: its signals, its rows, its files and its export.
QString everything_from(const Bench& bench, const Experiment& experiment) {
  std::string text;
  std::string id;
  RunThread worker;
  worker.start(experiment, bench.options, true);
  for (int i = 0; i < 12; ++i) worker.step();
  for (bool has_ended = false; !has_ended; QThread::msleep(1)) {
    for (const auto& [job, progress] : worker.drain()) {
      // The owner hears anything about the data before the run has begun.
      if (const auto* notice = std::get_if<Notice>(&progress); notice != nullptr && !id.empty())
        text += notice->text;
      if (const auto* step = std::get_if<StepReport>(&progress))
        text += metrics_to_json(*step).dump();
      if (const auto* test = std::get_if<Evaluation>(&progress))
        text += metrics_to_json(*test).dump();
      if (const auto* started = std::get_if<Started>(&progress)) id = started->id;
      if (const auto* failure = std::get_if<Failure>(&progress)) return failure->message.c_str();
      if (std::holds_alternative<Paused>(progress) &&
          text.find("\"step\":12,") != std::string::npos)
        worker.stop();
      has_ended = has_ended || std::holds_alternative<RunResult>(progress);
    }
  }
  const Workspace workspace = bench.workspace();
  const StoredRun run = workspace.run(id);
  bench.write(id, bench.scratch / "out");
  const auto add_files = [&](const fs::path& folder) {
    for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(folder), {})) {
      // The PDF holds the time, and says what the HTML does.
      if (file.extension() != ".pdf") text += file.filename().string() + read_file(file);
    }
  };
  add_files(run.folder);
  add_files(bench.scratch / "out");
  // The workspace knows its data by a fingerprint. Nothing before this line may hold that.
  std::string rows;
  for (const char* query :
       {"SELECT summary, moving FROM runs", "SELECT fixed FROM plans",
        "SELECT content FROM metrics", "SELECT mode, history, epsilon FROM charges"})
    rows += Json(workspace.database().query(query)).dump();
  QString stored = QString::fromStdString(rows)
                       .remove(run.data.identity.fingerprint.c_str())
                       .remove(run.data.identity.sequence.c_str());
  return (QString::fromLatin1(text) + stored)
      .remove(id.c_str())
      .remove(QRegularExpression(R"("report\.\w+": "\w+")"))

      .remove((bench.scratch / "").c_str())
      .remove(QRegularExpression(R"(seconds\W+\d+\.0\b)"));
}

class ReleaseTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  /// At a learning rate that moves no weight, nothing comes through the noise. So whatever differs
  /// between two runs on as many other training records, and under other keys, is a leak. The count
  /// has noise of its own, which the huge budget makes too small to show.
  void a_release_run_holds_nothing_of_its_records_or_its_key() {
    const auto observe = [](const char* mode, bool is_altered) {
      const Bench bench;
      std::string table = "id,size,label\n";
      for (int i = 0; i < 200; ++i)
        table += is_altered ? fmt::format("7,{}e39,{}\n", i,
                                          i == 0  ? "NO"
                                          : i < 9 ? "no"
                                                  : "yes")
                            : fmt::format("{},{},{}\n", i, i % 9, i % 2 == 0 ? "NO" : "yes");
      write_file(bench.table, table + (is_altered ? "1,2,maybe\n" : "1,2,NO\n"));
      write_safetensors(
          bench.scratch / "start",
          {{"0.weight", at::tensor({0.5F, -0.25F}).view({2, 1})}, {"0.bias", at::ones({2})}});
      const Experiment experiment = bench.experiment(
          {{"privacy.mode", mode},
           {"data.public", "held_out"},
           {"data.person", false},
           {"privacy.target_epsilon", 2000},
           {"privacy.noise_multiplier", 1},
           {"data.test",
            bench.scratch.write("test.csv", "id,size,label\n1,0.5,NO\n2,7.5,yes\n").string()},
           {"model.preset", "linear"},
           {"model.weights", (bench.scratch / "start").string()},
           {"optimizer.learning_rate", 0},
           {"optimizer.momentum", 0},
           {"privacy.max_grad_norm", 1e-6},
           {"training.ema_decay", 0}});
      return everything_from(bench, experiment);
    };
    const QString told = observe("release", false);
    for (const char* part : {"checkpoint-12.safetensors", "report.html", "metrics.csv", "held_out"})
      VERIFY_CONTAINS(told, part);
    QCOMPARE(observe("release", true), told);
    QVERIFY(observe("explore", true) != observe("explore", false));
    VERIFY_CONTAINS(observe("explore", false), "norm_median");
  }

  void a_release_run_adds_hardened_noise_of_the_right_size() {
    // With inputs of 0, a step moves the weights by the noise alone: rate · σ · C / B.
    Dataset data = random_data(40, {30'000});
    data.train.x.zero_();
    Experiment experiment = as_release(experiment_on(
        one_linear_layer(), {{"privacy.noise_multiplier", 3}, {"optimizer.learning_rate", 1}}));
    const auto trainer = make_trainer(experiment, data, {.threads = 2});
    const Tensor before = trainer->weights().at("0.weight");
    QVERIFY(trainer->step());
    VERIFY_NEAR((trainer->weights().at("0.weight") - before).std().item<double>(), 3.0 / 8, 0.005);
    // The noisy sums lie on a grid of 2⁻⁷, the greatest power of two up to σ · C / 256.
    const Tensor on_grid = (trainer->weights().at("0.weight") - before) * (8 * 128);
    QCOMPARE_LE((on_grid - on_grid.round()).abs().max().item<double>(), 1e-3);
  }

  void test_records_may_not_be_training_records() {
    const Bench bench;
    for (const char* declared : {"nothing", "held_out"}) {
      VERIFY_REFUSES(
          bench.run(bench.experiment(
              with(release(), {{"data.public", declared}, {"data.test", bench.table.string()}}))),
          "test records are training records");
    }
  }

  void weights_from_an_explore_run_on_the_same_data_are_refused() {
    const Bench bench;
    const Json released = with(release(), {{"data.public", "held_out"}});
    const auto weights_from = [&](const Json& settings) {
      const RunResult result = bench.run(bench.experiment(settings));
      const fs::path copy = bench.scratch / (result.id + ".safetensors");
      fs::copy(result.folder / "model.safetensors", copy);
      bench.workspace().remove(result.id);
      return copy.string();
    };
    const std::string other = bench.scratch.write("other.csv", strangers(3).toStdString());
    const std::string own = weights_from(Json::object());
    for (const std::string& weights :
         {own, weights_from({{"data.train", other}, {"model.weights", own}})})
      VERIFY_REFUSES(bench.run(bench.experiment(with(released, {{"model.weights", weights}}))),
                     "trained on this data");
    const Json bare{{"optimizer.momentum", 0}, {"training.ema_decay", 0}};
    const fs::path checkpoint =
        bench.run(bench.experiment(bare), at_step(4, {RunCommand::Pace::stop})).folder /
        "checkpoint-3.safetensors";
    const Json start{{"model.weights", checkpoint.string()}};
    VERIFY_REFUSES(bench.run(bench.experiment(with(released, start))), "trained on this data");
    VERIFY_REFUSES(bench.run(bench.experiment(start)), R"(a tensor "checkpoint")");
    QVERIFY(bench
                .run(bench.experiment(
                    with(released, {{"model.weights", weights_from({{"data.train", other}})}})))
                .plan.certificate);
  }

  void the_schedule_is_fixed_and_the_whole_budget_is_certified() {
    const Bench bench;
    const RunResult steered = bench.run(
        bench.experiment(release()), at_step(3, {.steering = Steering{.noise_multiplier = 0.5}}));
    QVERIFY(!steered.steered && steered.history.size() == 1);
    const RunResult stopped =
        bench.run(bench.experiment(release()), at_step(3, {RunCommand::Pace::stop}));
    QCOMPARE(total_steps(stopped.history), 2);
    QCOMPARE(stopped.epsilon, epsilon(steered.history, 1e-5));

    const RunResult capped =
        bench.run(bench.experiment(with(release(), {{"privacy.noise_multiplier", 2}})));
    QCOMPARE(capped.status, RunResult::Status::budget_reached);
    QCOMPARE(capped.epsilon, epsilon(capped.history, 1e-5));
    QVERIFY(capped.epsilon <= 1 &&
            epsilon(concatenated(capped.history, slice(capped.history, 0, 1)), 1e-5) > 1);
  }

  void a_steerable_run_keeps_to_its_filter() {
    const Bench bench;
    const Experiment experiment = bench.experiment(with(release(), {{"privacy.steerable", true}}));
    const RunResult planned = bench.run(experiment);
    QCOMPARE(total_steps(planned.history), 40);
    QCOMPARE(planned.epsilon, epsilon(planned.history, 1e-5, Accountant::rdp));
    for (const double factor : {0.8, 0.5, 0.1}) {
      const double sigma = factor * planned.plan.noise_multiplier;
      const RunResult result =
          bench.run(experiment, at_step(11, {.steering = Steering{.noise_multiplier = sigma}}));
      QCOMPARE(result.status, RunResult::Status::budget_reached);
      QCOMPARE(result.epsilon, planned.epsilon);
      const std::vector command{rdp_epsilon(planned.history, 1e-5).order, *bench.ledger().order};
      const auto fits = [&](const History& history) {
        return std::ranges::all_of(command, [&](double order) {
          return renyi_divergence(history, order) <= renyi_divergence(planned.history, order);
        });
      };
      QVERIFY(fits(result.history) &&
              !fits(concatenated(result.history, {{sigma, result.plan.sample_rate, 1}})));
    }
  }

  void edited_and_joined_files_keep_to_their_caps() {
    const Bench bench;
    const Workspace workspace = bench.workspace();
    const Ledgers ledgers(workspace);
    const QString others = strangers(3);
    const auto on = [&](const char* name, const QString& text) {
      return bench.experiment(
          with(release(), {{"data.train", bench.scratch.write(name, text.toStdString()).string()},
                           {"privacy.steerable", true}}));
    };
    for (const auto& [experiment, cap, delta] :
         {std::tuple(on("a.csv", people(200)), 9.0, 1e-9), {on("b.csv", others), 1.5, 1e-5}}) {
      ledgers.set_cap(ledgers.of(load_dataset(experiment.data).summary), cap, delta);
      bench.run(experiment);
    }
    VERIFY_REFUSES(bench.run(on("a.csv", strangers(5))), "has a cap for data of that name");
    const Experiment both = on("both.csv", people(200) + others.section('\n', 1));
    VERIFY_REFUSES(bench.run(both), "past its cap of 1.5");
    const Ledger united = ledgers.get(ledgers.of(load_dataset(both.data).summary));
    QVERIFY(united.charged_runs() == 2 && united.delta == 1e-9);
    QCOMPARE_GE(united.spent(),
                epsilon(concatenated(united.charges[0].history, united.charges[1].history), 1e-9,
                        Accountant::rdp));
  }

  void steering_against_a_planned_change_keeps_to_the_budget() {
    const Bench bench;
    const Json settings = parse_json(
        R"({"privacy.target_epsilon": 2, "privacy.noise_multiplier": 3, "training.changes": [{"step": 5, "noise_multiplier": 4}]})");
    const RunResult result = bench.run(bench.experiment(settings),
                                       at_step(5, {.steering = Steering{.noise_multiplier = 0.3}}));
    QCOMPARE(total_steps(result.history), 4);
  }

  void the_ledger_adds_up_and_refuses_what_would_pass_its_cap() {
    const Bench bench;
    const Workspace workspace = bench.workspace();
    const Ledgers ledgers(workspace);
    const std::int64_t id = ledgers.of(load_dataset(bench.experiment().data).summary);
    ledgers.set_cap(id, 2.5, 1e-6);
    // Every record in one step is the Gaussian mechanism, whose divergence is order / 2σ².
    const Experiment gaussian = bench.experiment(
        {{"privacy.mode", "release"},
         {"privacy.noise_multiplier", 4},
         {"privacy.delta", 1e-6},
         {"training.steps", 1},
         {"training.batch_size", load_dataset(bench.experiment().data).train.size()}});
    const double order = *bench.ledger().order;
    const auto total = [&](double runs) {
      return runs * order / 32 + std::log(1 - 1 / order) - std::log(1e-6 * order) / (order - 1);
    };
    int runs = 0;
    for (; total(runs + 1) <= 2.5; ++runs) {
      double spent_at_start = 0;
      workspace.remove(bench
                           .run(gaussian, {.report =
                                               [&](const Progress& progress) {
                                                 if (std::holds_alternative<Started>(progress))
                                                   spent_at_start = bench.ledger().spent();
                                               }})
                           .id);
      // The total of one run is its own ε, where its δ is no more than the cap's.
      VERIFY_NEAR(spent_at_start, runs == 0 ? epsilon({{4, 1, 1}}, 1e-6) : total(runs + 1), 1e-9);
    }
    QCOMPARE(runs, 4);
    VERIFY_REFUSES(bench.run(gaussian), "past its cap of 2.5");
    VERIFY_REFUSES(ledgers.set_cap(id, 1, {}), "is spent already");
    bench.run(bench.experiment());
    VERIFY_CONTAINS(bench.ledger().describe().c_str(), "lists 1 Explore run without a charge");
    VERIFY_NEAR(bench.ledger().spent(), total(runs), 1e-9);

    const auto ledger_of = [&](const char* name, const QString& text) {
      return ledgers.of(
          load_dataset({.train = bench.scratch.write(name, text.toStdString())}).summary);
    };
    QCOMPARE(
        ledger_of("renamed.csv", people(230).replace("20,1.501", "21,1.501").replace(',', '\t')),
        id);
    const std::int64_t rescaled = ledger_of("rescaled.csv", strangers(3));
    QVERIFY(rescaled != id);
    Experiment edited = bench.experiment(release());
    edited.data.train = bench.scratch / "rescaled.csv";
    bench.run(edited);
    ledgers.join(rescaled, id);
    QCOMPARE_GT(bench.ledger().spent(), total(runs));
    VERIFY_REFUSES(bench.run(edited), "past its cap");
  }
};

NOISEFLOOR_SUITE(ReleaseTest);

}  // namespace
}  // namespace noisefloor::testing

#include "release_test.moc"
