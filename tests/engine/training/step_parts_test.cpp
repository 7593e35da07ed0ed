#include "tests/engine/fixtures.h"
#include "tests/support/testing.h"

namespace noisefloor::testing {
namespace {

class StepPartsTest : public QObject {
  Q_OBJECT

  RunPlan plan(const Json& settings = Json::object()) const {
    return plan_run(experiment_on(one_linear_layer(), settings), data_.summary);
  }

  RunData data_ = random_data(40, {5});

 private Q_SLOTS:
  void a_schedule_takes_planned_changes_and_then_steering() {
    const RunPlan planned =
        plan({{"training.steps", 6},
              {"privacy.max_grad_norm", 1},
              {"training.changes", parse_json(R"([{"step": 3, "noise_multiplier": 2}])")}});
    StepSchedule schedule(planned);
    QCOMPARE(schedule.upcoming(0), (History{{1, 0.2, 2}, {2, 0.2, 4}}));
    QCOMPARE(schedule.next(1).noise_multiplier, 1);
    QCOMPARE(schedule.next(2).noise_multiplier, 2);

    VERIFY_REFUSES(schedule.steer({.noise_multiplier = 0, .max_grad_norm = 9}, 3),
                   "cannot go to 0");
    QCOMPARE(schedule.next(3).max_grad_norm, 1);
    schedule.steer({.noise_multiplier = 5}, 3);
    QVERIFY(schedule.next(3).steered);
    schedule.end_step();
    QVERIFY(!schedule.next(4).steered);
    QCOMPARE(schedule.upcoming(4), (History{{5, 0.2, 2}}));
  }

  void a_replica_gives_the_clipped_sum_of_its_closed_form() {
    const RunPlan planned = plan();
    const ComputeConfig compute = choose_compute(planned, {.device = "cpu"});
    Replica replica(planned, data_, Task(data_, planned).training_loss(at::kCPU), compute);
    const Tensor units = at::tensor({1, 4, 9, 30}, at::kLong);
    const Tensor x = data_.train.x.index_select(0, units);
    const NamedTensors weights = replica.model().weights();
    const Tensor errors = at::linear(x, weights.at("0.weight"), weights.at("0.bias")).softmax(1) -
                          at::one_hot(data_.train.y.index_select(0, units), 3);
    const Tensor gradients =
        at::cat({(errors.unsqueeze(2) * x.unsqueeze(1)).flatten(1), errors}, 1);
    const Tensor norms = gradients.norm(2, {1}, true);
    const auto bound = norms.mean().item<double>();
    const Tensor sum = replica.clipped_sum({.units = units, .max_grad_norm = bound}).sums.sum(0);
    QCOMPARE_LE(distance(sum, (gradients * (bound / norms).clamp_max(1)).sum(0)), 1e-5);
  }

  void a_trainer_takes_its_sums_from_any_source() {
    struct Ones : GradientSource {
      ClippedBatch clipped_sum(const Request& request) override {
        return {at::ones({1, 18}), {}, {at::zeros({2, request.units.size(0)})}};
      }
    };
    const auto trainer =
        make_trainer(experiment_on(one_linear_layer(), {{"privacy.noise_multiplier", 0},
                                                        {"optimizer.name", "sgd"},
                                                        {"optimizer.momentum", 0},
                                                        {"optimizer.learning_rate", 2},
                                                        {"training.ema_decay", 0}}),
                     data_);
    const Tensor before = flat(trainer->weights());
    trainer->use_gradients(std::make_unique<Ones>());
    QVERIFY(trainer->step());
    QCOMPARE_LE(distance(flat(trainer->weights()), before - 2.0 / 8), 1e-6);
  }
};

NOISEFLOOR_SUITE(StepPartsTest);

}  // namespace
}  // namespace noisefloor::testing

#include "step_parts_test.moc"
