#include "engine/compute/gpu/driver.h"
#include "engine/training/selftest/selftest.h"
#include "tests/engine/workspace_fixture.h"
#include "tests/support/stand_in_gpu.h"
#include "tests/support/testing.h"

namespace noisefloor::testing {
namespace {

Json small_network() {
  return with_head(R"({"type":"linear","out_features":24}, {"type":"dropout"}, {"type":"tanh"})");
}

Experiment long_run(Json settings = Json::object()) {
  settings.update({{"training.steps", 300},
                   {"training.physical_batch_size", 5},
                   {"optimizer.learning_rate", 0.01},
                   {"privacy.clip_schedule.type", "cosine"}});
  return experiment_on(small_network(), settings);
}

std::string thrown_by(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

class GpuTest : public QObject {
  Q_OBJECT

  StandInGpu* gpu_ = nullptr;
  Dataset data_ = random_data(60, {6});

 private Q_SLOTS:
  void init() { gpu_ = &StandInGpu::install(); }

  void the_stand_in_catches_mixed_devices_and_waits() {
    const ComputeScope scope(choose_compute({.device = "cuda"}));
    const Tensor there = at::ones({3}).to(device_named("cuda:0"));
    VERIFY_CONTAINS(thrown_by([&] { there + at::ones({3}); }).c_str(), "two devices");
    VERIFY_CONTAINS(thrown_by([&] { gpu::driver()->record([&] { there.cpu(); }); }).c_str(),
                    "waits for the device");
    const auto replay = gpu::driver()->record([&] { there.add_(there * 2); });
    QCOMPARE(there.sum().item<float>(), 3);
    replay();
    replay();
    QCOMPARE(there.sum().item<float>(), 27);
  }

  void a_gpu_that_fails_the_brief_test_is_refused() {
    gpu_->weak_noise_on = 1;
    Bench bench;
    bench.options.device = "cuda:1";
    VERIFY_CONTAINS(thrown_by([&] { bench.run(bench.experiment()); }).c_str(),
                    "cuda:1 failed its self-test, so it is not used (noise: ");
    QVERIFY(bench.workspace().runs().empty());
    bench.options.device = "auto";
    QCOMPARE(bench.run(bench.experiment()).compute.device, "cuda:0");
    VERIFY_REFUSES(choose_device("cuda:2"), "the last one is cuda:1");
    for (const char* wrong : {"cuda:", "cuda:-1", "cuda:1x", "cuda:99999999999", "gpu"})
      VERIFY_REFUSES(choose_device(wrong), "must be auto, cpu, cuda or cuda:N");
  }

  void every_check_passes_with_no_tensor_on_the_wrong_device() {
    const selftest::Result result = selftest::run("cuda:1", selftest::Form::full);
    QVERIFY2(result.passed(), result.table().c_str());
    VERIFY_CONTAINS(result.table().c_str(), "replayed as a graph");
    QVERIFY2(result.table().find("not replayed") == std::string::npos, result.table().c_str());
  }

  void steps_do_not_wait_and_their_reports_are_the_cpus() {
    const auto cpu = make_trainer(long_run(), data_);
    const auto trainer = make_trainer(long_run(), data_, {.device = "cuda"});
    trainer->take_step();
    const std::int64_t waits = gpu_->waits;
    for (int step = 1; step < 256; ++step) trainer->take_step();
    QCOMPARE(gpu_->waits, waits);
    QCOMPARE_GT(gpu_->replays, 400);
    while (trainer->take_step()) {
    }
    const auto reports = trainer->read_reports();
    // These two are for all the reports.
    QCOMPARE(gpu_->waits, waits + 2);
    QCOMPARE(reports.size(), 300U);
    for (const StepReport& report : reports) {
      const StepReport expected = *cpu->step();
      QCOMPARE(report.step, expected.step);
      QCOMPARE(report.drawn, expected.drawn);
      VERIFY_NEAR(report.signal, expected.signal, 1e-4);
      if (report.drawn > 0) VERIFY_NEAR(report.loss, expected.loss, 1e-4);
    }
    QCOMPARE(trainer->history(), cpu->history());
    QCOMPARE_LE(distance(flat(trainer->weights()), flat(cpu->weights())), 1e-5);
  }

  void texts_persons_and_data_that_stays_on_the_host_make_no_step_wait_data() {
    QTest::addColumn<QString>("kind");
    for (const char* kind : {"texts", "persons", "large"}) QTest::newRow(kind) << kind;
  }

  void texts_persons_and_data_that_stays_on_the_host_make_no_step_wait() {
    QFETCH(QString, kind);
    Dataset data = kind == "texts" ? random_data(60, {6}, 9) : data_;
    Experiment experiment = long_run();
    experiment.training.steps = 12;
    if (kind == "texts") {
      data.train.lengths = (data.train.x != 0).sum(1);
      experiment.model.layers = with_head(
          R"({"type":"embedding","num_embeddings":9,"embedding_dim":8,"padding_idx":0,"mask_padding":true},
          {"type":"self_attention","num_heads":2}, {"type":"mean_pool"})");
    } else if (kind == "persons") {
      data.train.starts = at::tensor({0, 2, 3, 5, 20, 23, 27, 28, 30, 33, 40, 42, 60}, at::kLong);
      data.summary.unit = "person";
      data.summary.train_records = data.train.units();
    } else {
      gpu_->free_bytes = 1000;
    }
    const Tensor expected = trained(experiment, data);
    const auto trainer = make_trainer(experiment, data, {.device = "cuda"});
    QCOMPARE(trainer->replica().train().x.is_cpu(), kind == "large");
    const std::int64_t waits = gpu_->waits;
    while (trainer->take_step()) {
    }
    QCOMPARE(gpu_->waits, waits);
    QCOMPARE_LE(distance(flat(trainer->weights()), expected), 1e-5);
    QVERIFY(std::isfinite(trainer->evaluate().loss));
  }

  void a_gpu_that_cannot_record_takes_the_plain_path() {
    const Tensor replayed = trained(long_run(), data_, {.device = "cuda"});
    *gpu_ = {.can_record = false};
    QVERIFY(trained(long_run(), data_, {.device = "cuda"}).equal(replayed));
    QCOMPARE(gpu_->replays, 0);

    Bench bench;
    bench.options.device = "cuda";
    int notices = 0;
    bench.run(bench.experiment(), {.report = [&](const Progress& event) {
                const auto* notice = std::get_if<Notice>(&event);
                notices += notice && notice->text.ends_with("this GPU records no graph") ? 1 : 0;
              }});
    QCOMPARE(notices, 1);
  }

  void steering_reaches_a_graph_that_is_recorded_already() {
    const auto steered = [&](const char* device) {
      const auto trainer = make_trainer(long_run(), data_, {.device = device});
      double turn = 0;
      for (int step = 0; step < 12; ++step) {
        if (step == 4) trainer->steer({.noise_multiplier = 3, .max_grad_norm = 0.2});
        trainer->steer({.measure_clipping_angle = step == 8});
        if (const double now = trainer->step()->turn; step == 8) turn = now;
      }
      return std::pair(flat(trainer->weights()), turn);
    };
    const auto [weights, turn] = steered("cuda");
    QCOMPARE_LE(distance(weights, steered("cpu").first), 1e-5);
    VERIFY_NEAR(turn, steered("cpu").second, 0.01);
  }

  void a_run_on_a_gpu_stops_and_resumes_to_the_same_bits() {
    Bench bench;
    bench.options.device = "cuda";
    const Experiment experiment = bench.experiment({{"training.seed", 2}});
    const auto weights = [](const RunResult& run) {
      return flat(read_safetensors(run.folder / "model.safetensors"));
    };
    const RunResult stopped = bench.run(experiment, at_step(18, {RunCommand::Pace::stop}));
    QCOMPARE(bench.workspace().run(stopped.id).steps.size(), 17U);
    QVERIFY(weights(bench.resume(stopped.id)).equal(weights(bench.run(experiment))));
    const RunResult released = bench.run(bench.experiment({{"privacy.mode", "release"}}));
    for (const StepReport& report : bench.workspace().run(released.id).steps)
      QVERIFY(report.drawn == 0 && report.signal == 0 && std::isnan(report.loss));
    QCOMPARE(total_steps(released.history), 40);
  }

  void fixed_features_are_kept_only_where_the_gpu_has_room() {
    const RunData data = random_data(20, {1, 12, 12});
    const Experiment experiment = experiment_on(with_head(R"({"type":"scattering"})"));
    gpu_->free_bytes = 100'000;
    const Tensor uncached = trained(experiment, data, {.device = "cuda"});
    QVERIFY(!data.features->train.defined());
    *gpu_ = {};
    QCOMPARE_LE(distance(trained(experiment, data, {.device = "cuda"}), uncached), 1e-5);
    QVERIFY(data.features->train.device() == device_named("cuda:0"));
  }

  void bfloat16_rounds_the_gradients_and_not_the_noise() {
    const auto move = [&](const char* precision, double sigma) {
      const auto trainer = make_trainer(
          experiment_on(small_network(),
                        {{"training.precision", precision}, {"privacy.noise_multiplier", sigma}}),
          data_, {.device = "cuda"});
      const Tensor before = flat(trainer->weights());
      trainer->step();
      return flat(trainer->weights()) - before;
    };
    const double gap = distance(move("bfloat16", 0), move("float32", 0));
    QCOMPARE_GT(gap, 1e-4);
    QCOMPARE_LT(gap, 0.03);
    QCOMPARE_LE(distance(move("bfloat16", 1) - move("bfloat16", 0),
                         move("float32", 1) - move("float32", 0)),
                1e-5);
  }
};

NOISEFLOOR_SUITE(GpuTest);

}  // namespace
}  // namespace noisefloor::testing

#include "gpu_test.moc"
