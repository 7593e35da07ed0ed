#include "engine/runs/sweeps/sweep_kinds.h"
#include "engine/runs/sweeps/sweep_loop.h"
#include "engine/runs/sweeps/sweep_outcome.h"
#include "tests/engine/workspace_fixture.h"

namespace noisefloor::testing {
namespace {

struct Sweeper : Bench {
  SweepOutcome finish(const Sweep& sweep, const RunContext& link = {}) {
    id = store_sweep(workspace(), sweep);
    ending = run_sweep(id, data, options, link).state;
    return outcome();
  }
  SweepOutcome outcome() const { return sweep_outcome(workspace(), read_sweep(workspace(), id)); }

  Experiment digits{.data = {.builtin = "digits", .group = "pixel_0_1"},
                    .training = {.steps = 40, .seed = 1}};
  Dataset data = load_dataset(digits.data);
  std::string id;
  SweepProgress::State ending = SweepProgress::State::running;
};

class SweepTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void a_trade_off_is_its_runs_one_by_one() {
    Sweeper bench;
    const SweepOutcome outcome = bench.finish(trade_off_sweep(bench.digits, bench.data.summary, 2));
    QCOMPARE(outcome.points.size(), 6);
    for (double budget = 0.25; const SweepOutcome::Point& point : outcome.points) {
      VERIFY_NEAR(point.epsilon, 0.9995 * budget, 0.0005 * budget);
      QCOMPARE_LE(point.low, point.high);

      VERIFY_NEAR(point.score, (point.low + point.high) / 2, 1e-12);
      budget *= 2;
    }
    QVERIFY(
        std::ranges::any_of(outcome.points, [](const auto& one) { return one.low < one.high; }));
    Experiment alone = bench.digits;
    alone.privacy.target_epsilon = 1;
    const Evaluation test = bench.run(alone).evaluation;
    QCOMPARE(outcome.points[2].runs.back().score, test.accuracy);
    const SweepOutcome::Cost cost = *outcome.cost(outcome.points[0]);
    VERIFY_NEAR(cost.clipping + cost.noise, outcome.plain->score - outcome.points[0].score, 1e-12);
    QCOMPARE_GT(cost.noise, outcome.cost(outcome.points[5])->noise);

    double right = 0;
    for (const std::int64_t group : bench.data.test_groups) right += test.group_accuracy.at(group);
    VERIFY_NEAR(right / static_cast<double>(bench.data.test.size()), test.accuracy, 1e-9);
    QCOMPARE(outcome.points[0].group_accuracy.size(), outcome.groups.size());
  }

  void points_of_one_budget_keep_their_order() {
    Sweeper bench;
    // Calibration ends at a slightly different ε for each batch size.
    const SweepOutcome outcome = bench.finish(grid_sweep(
        bench.digits, bench.data.summary,
        {parse_axis("training.batch_size", "20,30,40,50,60"), parse_axis(epsilon_key, "2,1")}, 1,
        false));
    QCOMPARE(outcome.points.size(), 10);
    for (int i = 0; const SweepOutcome::Point& point : outcome.points) {
      QCOMPARE(point.settings[epsilon_key], 1 + i / 5);
      QCOMPARE(point.settings["training.batch_size"], 20 + 10 * (i++ % 5));
    }
    QVERIFY(!std::ranges::is_sorted(outcome.points, {}, &SweepOutcome::Point::epsilon));
  }

  void a_trade_off_suits_its_rates_to_a_model_that_has_no_preset() {
    Sweeper bench;
    // This rate is right for the small C, and the plain default of a layer list is far too low.
    bench.digits.model.layers = Json::array({{{"type", "linear"}, {"out_features", 10}}});
    bench.digits.optimizer.learning_rate = 3;
    bench.digits.training = {.batch_size = 256, .steps = 20, .seed = 1};
    const SweepOutcome outcome = bench.finish(trade_off_sweep(bench.digits, bench.data.summary));
    QCOMPARE(outcome.points.size(), 6);
    QCOMPARE_LT(outcome.points[0].settings[rate_key].get<double>(),
                outcome.points[5].settings[rate_key].get<double>());
    for (const SweepOutcome::Point& point : outcome.points) {
      QCOMPARE(point.runs.size(), 3);
      QCOMPARE_GT(outcome.cost(point)->noise, 0);
      QCOMPARE_GT(outcome.plain->score, point.score);
    }
    QCOMPARE(outcome.plain->runs.size(), 3);
    // Only the best rate of each budget is repeated.
    QCOMPARE(bench.workspace().runs().size(),
             read_sweep(bench.workspace(), bench.id).points.size() + 16);
    const double at_its_default =
        bench.run(as_baseline(bench.digits, Baseline::plain)).evaluation.accuracy;
    QCOMPARE_GT(outcome.plain->score, at_its_default + 0.03);
  }

  void any_setting_is_an_axis_and_starts_around_its_own_value() {
    Sweeper bench;
    const Sweep sweep = grid_sweep(bench.digits, bench.data.summary,
                                   {parse_axis("model.preset", "Linear, mlp"),
                                    {"training.steps"},
                                    parse_axis("privacy.clipping", "automatic")},
                                   1, false);
    const SweepOutcome outcome = bench.finish(sweep);
    QCOMPARE(outcome.points.size(), 6);
    for (const SweepOutcome::Point& point : outcome.points) {
      const RunPlan plan = bench.workspace().run(point.runs[0].id).plan;
      QVERIFY(point.settings["model.preset"] == plan.experiment.model.preset &&
              point.settings["training.steps"] == plan.steps &&
              plan.experiment.privacy.clipping == "automatic");
      // Each preset has its own defaults, and not those of the experiment's.
      QCOMPARE(plan.experiment.privacy.max_grad_norm, 0.1);
    }
    QCOMPARE(describe_point(sweep.points[0]), "model linear, steps 20, clipping automatic");
    QVERIFY(sweep.points[2]["training.steps"] == 80);
    QVERIFY(axis_around("model.preset", bench.digits, bench.data.summary).values ==
            (std::vector<Json>{"additive", "linear", "mlp"}));
    VERIFY_REFUSES(parse_axis("data.label", "1,2"), "cannot vary data.label");
    VERIFY_REFUSES(parse_axis("training.epoch", "1"), R"(the nearest is "training.epochs")");
    VERIFY_REFUSES(parse_axis("privacy.clipping", "flat,soft"), "must be one of");
  }

  void a_sweep_reads_its_data_again_for_an_axis_that_needs_it() {
    Sweeper bench;
    bench.digits = {.data = {.builtin = "definitions"},
                    .model = {.preset = "linear"},
                    .training = {.steps = 5}};
    bench.data = load_dataset(bench.digits.data);
    const SweepOutcome outcome = bench.finish(
        grid_sweep(bench.digits, bench.data.summary, {{"data.max_length", {8, 160}}}, 1, false));
    QCOMPARE(outcome.points.size(), 2);
    for (const SweepOutcome::Point& point : outcome.points)
      QVERIFY(point.settings["data.max_length"] ==
              bench.workspace().run(point.runs[0].id).data.input.shape[0]);
    QCOMPARE(run_sweep(bench.id, bench.data, bench.options).state, SweepProgress::State::finished);
    bench.finish(
        grid_sweep(bench.digits, bench.data.summary, {{"data.max_length", {8}}}, 1, false));
    bench.data.summary.identity.fingerprint = "of an edited file";
    VERIFY_REFUSES(run_sweep(bench.id, bench.data, bench.options), "has changed since");
  }

  void trials_are_ranked_by_the_score_that_suits_the_task() {
    const auto prefers = [](const Evaluation& better, const Evaluation& worse) {
      return ranking_score(better) > ranking_score(worse);
    };
    QVERIFY(prefers({.loss = 2, .accuracy = 0.7, .guess_accuracy = 0.5},
                    {.loss = 1, .accuracy = 0.6, .guess_accuracy = 0.5}));
    QVERIFY(prefers({.accuracy = 0.95, .auc = 0.8, .guess_accuracy = 0.95},
                    {.accuracy = 0.95, .auc = 0.7, .guess_accuracy = 0.95}));
    QVERIFY(prefers({.loss = 0.2, .accuracy = 0.95, .guess_accuracy = 0.95},
                    {.loss = 0.3, .accuracy = 0.95, .guess_accuracy = 0.95}));
    QVERIFY(prefers({.accuracy = 0.1, .perplexity = 50}, {.accuracy = 0.2, .perplexity = 60}));
    QVERIFY(prefers({.rmse = 1}, {.rmse = 2}) && prefers({.rmse = 2}, {}));
  }

  void the_front_holds_what_nothing_beats() {
    Sweeper bench;
    bench.digits.model.preset = "linear";
    const SweepOutcome outcome =
        bench.finish(grid_sweep(bench.digits, bench.data.summary,
                                {{epsilon_key, {0.1, 8}}, {rate_key, {1e-4, 1}}}, 1, false));
    QCOMPARE(outcome.points.size(), 4);
    for (const SweepOutcome::Point& point : outcome.points)
      QCOMPARE(point.is_on_front, point.settings[rate_key] == 1);
    QCOMPARE(outcome.curve().size(), 2);
    QCOMPARE(describe_point(outcome.best()->settings), "ε 8, rate 1");
    VERIFY_REFUSES(
        grid_sweep(bench.digits, bench.data.summary, {{"training.batch_size", {1e6}}}, 1, false),
        "more than the");
    VERIFY_REFUSES(grid_sweep(bench.digits, bench.data.summary, {{epsilon_key, {-1}}}, 1, false),
                   "must be a number from");
    VERIFY_REFUSES(grid_sweep(bench.digits, bench.data.summary, {}, 1, false),
                   "at least one setting");
  }

  void a_search_drops_poor_trials_and_survives_being_stopped() {
    Sweeper whole;
    // From random weights, small steps stay poor. From zeros, they would guess as well as any.
    whole.digits.model.preset = "mlp";
    const Sweep search =
        grid_sweep(whole.digits, whole.data.summary,
                   {{bound_key, {1e-4, 1e-3, 0.1}}, {rate_key, {1e-3, 0.01, 1}}}, 1, true);
    const SweepOutcome expected = whole.finish(search);
    QCOMPARE(describe_point(expected.best()->settings), "C 0.1, rate 1");
    std::map<std::int64_t, int> lengths;
    for (const RunEntry& run : whole.workspace().runs()) ++lengths[run.steps];
    QVERIFY(lengths == (std::map<std::int64_t, int>{{10, 6}, {20, 2}, {40, 1}}));

    Sweeper broken;
    broken.finish(search, at_step(25, {RunCommand::Pace::stop}));
    QCOMPARE(broken.ending, SweepProgress::State::stopped);
    QCOMPARE(read_sweep(broken.workspace(), broken.id).status, "stopped");
    int lives = 1;
    while (run_sweep(broken.id, broken.data, broken.options, at_step(25, {RunCommand::Pace::stop}))
               .state != SweepProgress::State::finished)
      QCOMPARE_LT(++lives, 9);
    QCOMPARE(broken.workspace().runs().size(), 9);
    QCOMPARE(broken.outcome().best()->score, expected.best()->score);
    remove_sweep(broken.workspace(), broken.id);
    QVERIFY(broken.workspace().runs().empty() && list_sweeps(broken.workspace()).empty());
    QCOMPARE(broken.ledger().charges.size(), 9);
  }

  void a_point_that_cannot_run_is_left_out() {
    Sweeper bench;
    bench.digits.privacy = {.clipping = "adaptive", .count_noise = 2};
    const std::string id = bench.id =
        store_sweep(bench.workspace(),
                    grid_sweep(bench.digits, bench.data.summary, {{noise_key, {1, 5}}}, 1, true));
    VERIFY_CONTAINS(run_sweep(id, bench.data, bench.options).problem.c_str(), "σ 5 cannot run");
    QCOMPARE(bench.outcome().points.size(), 1);
  }

  void a_suggestion_improves_on_poor_settings() {
    Sweeper bench;
    bench.digits.model.preset = "mlp";
    bench.digits.optimizer.learning_rate = 0.1;
    const double before = bench.run(bench.digits).evaluation.accuracy;
    const SweepOutcome outcome = bench.finish(suggestion_sweep(bench.digits, bench.data.summary));
    QCOMPARE_GT(outcome.best()->score, before + 0.05);
    QCOMPARE_LE(outcome.best()->epsilon, 3);
  }
};

NOISEFLOOR_SUITE(SweepTest);

}  // namespace
}  // namespace noisefloor::testing

#include "sweep_test.moc"
