#include <c10/core/CPUAllocator.h>

#include "engine/compute/gpu/driver.h"
#include "noisefloor/training.h"
#include "tests/engine/fixtures.h"
#include "tests/support/stand_in_gpu.h"
#include "tests/support/testing.h"

namespace noisefloor::testing {
namespace {

constexpr const char* seeded =
    R"({"model": {"layers": [{"type": "linear", "out_features": 3}]}, "privacy": {"noise_multiplier": 1},
                                   "training": {"batch_size": 8, "steps": 3, "seed": 1}})";

class PublicTest : public QObject {
  Q_OBJECT

  Dataset data_ = random_data(40, {5});
  Examples examples_{data_.train.x, data_.train.y};

 private Q_SLOTS:
  void tensors_train_as_an_experiment_does() {
    const Examples doubles{examples_.x.to(at::kDouble).requires_grad_(), examples_.y.to(at::kInt)};
    const TrainedModel model =
        train_privately(seeded, {.train = doubles, .classes = 3}, {.device = "cpu"});
    QCOMPARE(distance(flat(model.weights), trained(experiment_on(one_linear_layer()), data_)), 0);
    QCOMPARE(model.epsilon, epsilon({{1, 0.2, 3}}, 1e-5));
    QCOMPARE(model.epsilon, compute_epsilon(model.history, model.delta));
    QCOMPARE_LE(
        distance(model.predict(doubles.x),
                 examples_.x.mm(model.weights.at("0.weight").t()) + model.weights.at("0.bias")),
        1e-6);
    VERIFY_CONTAINS(model.warnings.back().c_str(), "seeded");
    VERIFY_REFUSES(model.predict(at::ones({2, 4})), "x must have rows of 5 floats");
  }

  void a_run_that_is_stopped_costs_its_steps_or_its_release() {
    const TrainingOptions stop{
        .device = "cpu", .on_step = [](std::int64_t taken, std::int64_t) { return taken < 2; }};
    const TrainingData data{.train = {examples_.x, examples_.x.sum(1)}};
    QCOMPARE(train_privately(R"({"training": {"steps": 9}})", data, stop).history.at(0).count, 2);
    QCOMPARE(
        train_privately(R"({"training": {"steps": 9}, "privacy": {"mode": "release"}})", data, stop)
            .history.at(0)
            .count,
        9);
  }

  void the_caller_keeps_its_allocator_threads_and_device() {
    const c10::Allocator* allocator = c10::GetCPUAllocator();
    const int threads = at::get_num_threads();
    StandInGpu::install();
    for (const char* wanted : {"cpu", "cuda:1"}) {
      int threads_inside = 0;
      const TrainedModel model = train_privately(
          seeded, {.train = examples_, .classes = 3},
          {.device = wanted, .threads = threads + 1, .on_step = [&](std::int64_t, std::int64_t) {
             threads_inside = at::get_num_threads();
             return true;
           }});
      model.predict(examples_.x);
      QCOMPARE(threads_inside, threads + 1);
      QCOMPARE(at::get_num_threads(), threads);
      QCOMPARE(c10::GetCPUAllocator(), allocator);
      // The stand-in refuses a GPU that is not the thread's own.
      QVERIFY_THROWS_NO_EXCEPTION(at::zeros({1}, device_named("cuda:0")));
      QVERIFY(!at::globalContext().deterministicAlgorithms());
    }
  }

  void wrong_arguments_are_named() {
    VERIFY_REFUSES(train_privately(seeded, {}), "train.x must have");
    VERIFY_REFUSES(train_privately(seeded, {.train = examples_}), "set TrainingData::classes");
    VERIFY_REFUSES(train_privately(seeded, {.train = examples_, .classes = 2}), "from 0 to 1");
    VERIFY_REFUSES(
        train_privately(seeded, {.train = {examples_.x, examples_.y.slice(0, 1)}, .classes = 3}),
        "a row for each of the 40");
    VERIFY_REFUSES(
        train_privately("{}", {.train = {examples_.y.view({-1, 1}), examples_.y}, .classes = 3}),
        "TrainingData::vocabulary");
    VERIFY_REFUSES(
        train_privately(R"({"privacy": {"mode": "release"}})", {examples_, examples_, 3}),
        "are training records");
    VERIFY_REFUSES(
        train_privately(R"({"privacy": {"epsilon": 1}})", {.train = examples_, .classes = 3}),
        "target_epsilon");
    VERIFY_REFUSES(compute_epsilon({{1, 2, 10}}, 1e-5), "sample");
  }
};

NOISEFLOOR_SUITE(PublicTest);

}  // namespace
}  // namespace noisefloor::testing

#include "public_test.moc"
