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

  void the_front_holds_what_nothing_beats() {
    Sweeper bench;
    bench.digits.model.preset = "linear";
    const SweepOutcome outcome = bench.finish(
        grid_sweep(bench.digits, bench.data.summary, {{{0.1, 8}, {}, {}, {1e-4, 1}}}, 1, false));
    QCOMPARE(outcome.points.size(), 4);
    for (const SweepOutcome::Point& point : outcome.points)
      QCOMPARE(point.is_on_front, point.settings[sweep_keys[3]] == 1);
    QCOMPARE(outcome.curve().size(), 2);
    QCOMPARE(describe_point(outcome.best()->settings), "ε 8, rate 1");
    VERIFY_REFUSES(
        grid_sweep(bench.digits, bench.data.summary, {{{}, {}, {}, {}, {1e6}}}, 1, false),
        "more than the");
    VERIFY_REFUSES(grid_sweep(bench.digits, bench.data.summary, {{{-1}}}, 1, false),
                   "must be a number from");
    VERIFY_REFUSES(grid_sweep(bench.digits, bench.data.summary, {}, 1, false), "needs values");
  }

  void a_search_drops_poor_trials_and_survives_being_stopped() {
    Sweeper whole;
    const Sweep search = grid_sweep(whole.digits, whole.data.summary,
                                    {{{}, {}, {1e-4, 1e-3, 0.1}, {1e-3, 0.01, 1}}}, 1, true);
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
    const std::string id = bench.id = store_sweep(
        bench.workspace(), grid_sweep(bench.digits, bench.data.summary, {{{}, {1, 5}}}, 1, true));
    VERIFY_CONTAINS(run_sweep(id, bench.data, bench.options).problem.c_str(), "σ 5 cannot run");
    QCOMPARE(bench.outcome().points.size(), 1);
  }

  void a_suggestion_improves_on_poor_settings() {
    Sweeper bench;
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
