#include <set>

#include "engine/compute/kernels/dispatch.h"
#include "engine/compute/random/poisson_sampler.h"
#include "engine/privacy/noisy_update.h"
#include "engine/training/augmentation.h"
#include "engine/training/task.h"
#include "tests/engine/fixtures.h"
#include "tests/engine/oracle.h"
#include "tests/support/testing.h"

namespace noisefloor::testing {
namespace {

Json two_layers() {
  return parse_json(
      R"([{"type":"flatten"}, {"type":"linear","out_features":20}, {"type":"tanh"}, {"type":"linear","out_features":3}])");
}

/// One step's change in the weights, at a learning rate of 1.
Tensor first_move(const Json& layers, const Dataset& data, Json settings) {
  settings["optimizer.learning_rate"] = 1;
  const auto trainer = make_trainer(experiment_on(layers, settings), data);
  const Tensor before = flat(trainer->weights());
  trainer->step();
  return before - flat(trainer->weights());
}

/// The deviation of the noise in a step, from the same step without it.
double noise_deviation(Json settings) {
  const Dataset data = random_data(16, {4000});
  const Tensor noisy = first_move(two_layers(), data, settings);
  settings["privacy.noise_multiplier"] = 0;
  return (noisy - first_move(two_layers(), data, settings)).std().item<double>();
}

class TrainingTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void a_step_is_the_clipped_sum_plus_noise_over_the_expected_batch_data() {
    QTest::addColumn<QString>("rule");
    for (const char* rule : {"flat", "per_layer", "automatic"}) QTest::newRow(rule) << rule;
  }

  void a_step_is_the_clipped_sum_plus_noise_over_the_expected_batch() {
    QFETCH(QString, rule);
    const Dataset data = random_data(50, {5});
    constexpr double bound = 1.5;
    Json settings{{"privacy.noise_multiplier", 0.7},
                  {"privacy.max_grad_norm", bound},
                  {"privacy.clipping", rule.toStdString()},
                  {"training.batch_size", 12}};
    if (rule == "per_layer") settings["privacy.layer_bounds"] = {3, 4};
    const NamedTensors start = make_trainer(experiment_on(two_layers(), settings), data)->weights();
    const Key key = Key::from_seed(1);
    const auto batch = PoissonSampler(50, 12.0 / 50).batch(key, 0);
    QCOMPARE_NE(batch.size(), 12U);

    NamedTensors sum;
    for (std::int64_t offset = 0; const char* name : {"1.weight", "1.bias", "3.weight", "3.bias"}) {
      sum[name] = gaussian_tensor({&key, Purpose::noise}, offset, start.at(name).numel())
                      .view_as(start.at(name)) *
                  (0.7 * bound);
      offset += start.at(name).numel();
    }
    for (const std::int64_t record : batch) {
      const NamedTensors gradient =
          oracle_gradient(two_layers(), start, {}, data.train.x[record], data.train.y[record]);
      const auto norm = flat(gradient).norm().item<double>();
      for (const auto& [name, part] : gradient) {
        const std::string layer = name.substr(0, 2);
        const auto own =
            flat({{"w", gradient.at(layer + "weight")}, {"b", gradient.at(layer + "bias")}})
                .norm()
                .item<double>();
        const double factor = rule == "flat" ? std::min(1.0, bound / norm)
                              : rule == "automatic"
                                  ? bound / (norm + 0.01)
                                  : std::min(1.0, bound * (layer == "1." ? 0.6 : 0.8) / own);
        sum[name] = sum[name] + part * factor;
      }
    }
    QCOMPARE_LE(distance(first_move(two_layers(), data, settings), flat(sum) / 12), 1e-5);
  }

  void one_sample_rate_serves_sampler_and_accountant() {
    const Dataset data = random_data(930, {2});
    const Json settings{{"training.batch_size", 10},
                        {"training.steps", nullptr},
                        {"training.epochs", 10.5},
                        {"privacy.noise_multiplier", nullptr},
                        {"privacy.target_epsilon", 1}};
    const auto trainer = make_trainer(experiment_on(one_linear_layer(), settings), data);
    double drawn = 0;
    while (const auto report = trainer->step()) drawn += static_cast<double>(report->drawn);
    QCOMPARE(trainer->history(), (History{{trainer->plan().noise_multiplier, 10.0 / 930, 977}}));
    VERIFY_NEAR(drawn, 9770, 4 * std::sqrt(9770));
    QCOMPARE(trainer->epsilon(), epsilon(trainer->history(), 1e-5));
    VERIFY_NEAR(trainer->epsilon(), 0.9995, 0.0005);
  }

  void an_empty_batch_is_a_full_step_even_the_first() {
    const Dataset data = random_data(100, {3000});
    int seed = 0;
    while (!PoissonSampler(100, 0.01).batch(Key::from_seed(seed), 0).empty()) ++seed;
    const Json settings{
        {"training.batch_size", 1}, {"training.seed", seed}, {"privacy.max_grad_norm", 2}};
    VERIFY_NEAR(first_move(one_linear_layer(), data, settings).std().item<double>(), 2, 0.06);
    const auto trainer = make_trainer(experiment_on(one_linear_layer(), settings), data);
    QCOMPARE(trainer->step()->drawn, 0);
    QCOMPARE(trainer->history(), (History{{1, 0.01, 1}}));
  }

  void chunks_and_threads_change_nothing() {
    const Dataset data = random_data(200, {1, 6, 6});
    Json layers = two_layers();
    layers.insert(layers.begin() + 3, Json{{"type", "dropout"}});
    Json settings{{"training.batch_size", 60},
                  {"training.flip", true},
                  {"training.crop_padding", 1},
                  {"training.augmentation_multiplicity", 2}};
    const Tensor expected = trained(experiment_on(layers, settings), data, {.threads = 2});
    QVERIFY(trained(experiment_on(layers, settings), data, {.threads = 2}).equal(expected));
    for (const int threads : {1, 3}) {
      for (const int size : {1, 7, 200}) {
        settings["training.physical_batch_size"] = size;
        QCOMPARE_LE(distance(trained(experiment_on(layers, settings), data, {.threads = threads}),
                             expected),
                    1e-5);
      }
    }
    settings["training.seed"] = nullptr;
    QVERIFY(!trained(experiment_on(layers, settings), data)
                 .equal(trained(experiment_on(layers, settings), data)));
  }

  void running_out_of_memory_halves_the_chunk_and_changes_nothing() {
    const Dataset data = random_data(600, {2000});
    const Experiment experiment = experiment_on(
        two_layers(), {{"training.batch_size", 500}, {"training.physical_batch_size", 512}});
    const auto trainer = make_trainer(experiment, data, {.threads = 2, .memory_limit = 1 << 20});
    while (trainer->step()) {
    }
    QCOMPARE_LE(trainer->chunk_size(), 64);
    QCOMPARE_LE(distance(flat(trainer->weights()), trained(experiment, data)), 1e-5);
    QVERIFY_THROWS_EXCEPTION(std::bad_alloc, trained(experiment, data, {.memory_limit = 1000}));
  }

  void noise_is_sigma_times_c_and_never_drawn_twice() {
    VERIFY_NEAR(noise_deviation({{"privacy.noise_multiplier", 2}, {"privacy.max_grad_norm", 3}}),
                6.0 / 8, 0.008);
    VERIFY_NEAR(noise_deviation({{"privacy.max_grad_norm", 5},
                                 {"privacy.clipping", "per_layer"},
                                 {"privacy.layer_bounds", {3, 4}}}),
                5.0 / 8, 0.007);
    // Over more than one block of the update, and from one step to the next.
    const Dataset data = random_data(16, {30'000});
    const auto trainer =
        make_trainer(experiment_on(one_linear_layer(), {{"privacy.noise_multiplier", 1e4}}), data);
    trainer->step();
    const Tensor first = flat(trainer->weights());
    trainer->step();
    const auto correlation = [](const Tensor& a, const Tensor& b) {
      return (a.dot(b) / a.norm() / b.norm()).item<double>();
    };
    VERIFY_NEAR(correlation(first, flat(trainer->weights()) - first), 0, 0.02);
    VERIFY_NEAR(
        correlation(first.narrow(0, 3, 30'000), first.narrow(0, 3 + Shards::block_size, 30'000)), 0,
        0.03);
  }

  void adaptive_clipping_accounts_for_its_count() {
    // 1/σ² = 1/σ_sum² + 1/(2·count_noise)², so at σ = 1 and 0.625 the sum's multiplier is 5/3.
    VERIFY_NEAR(noise_deviation({{"privacy.clipping", "adaptive"}, {"privacy.count_noise", 0.625}}),
                5.0 / 3 / 8, 0.002);
    const Dataset data = random_data(2000, {6});
    const auto adaptive = [&](Json settings) {
      settings.update({{"privacy.clipping", "adaptive"},
                       {"training.batch_size", 400},
                       {"training.steps", 400},
                       {"optimizer.learning_rate", 0}});
      return make_trainer(experiment_on(two_layers(), settings), data);
    };
    VERIFY_REFUSES(adaptive({{"privacy.count_noise", 0.5}}),
                   "the count alone would spend the whole step");
    VERIFY_REFUSES(adaptive({{"privacy.count_noise", 0.6}})->steer({.noise_multiplier = 2}),
                   "must be above σ/2");

    const auto trainer =
        adaptive({{"privacy.max_grad_norm", 0.01}, {"privacy.target_quantile", 0.7}});
    std::vector<double> count_errors;
    double clipped = 0;
    for (auto last = trainer->step(), next = trainer->step(); next;
         last = std::exchange(next, trainer->step())) {
      const double released =
          (0.7 - std::log(next->max_grad_norm / last->max_grad_norm) / 0.2 - 0.5) * 400;
      count_errors.push_back(released -
                             (0.5 - last->share_clipped) * static_cast<double>(last->drawn));
      if (last->step >= 200) clipped += last->share_clipped / 200;
    }
    VERIFY_NEAR(clipped, 0.3, 0.02);
    VERIFY_NEAR(at::tensor(count_errors, at::kDouble).std().item<double>(), 400.0 / 20, 3);
    QCOMPARE(trainer->history(), (History{{1, 0.2, 400}}));
  }

  void a_run_stops_before_the_step_that_passes_its_budget() {
    const Dataset data = random_data(100, {2});
    const auto trainer =
        make_trainer(experiment_on(one_linear_layer(), {{"privacy.noise_multiplier", 2},
                                                        {"privacy.target_epsilon", 2},
                                                        {"training.steps", 5000}}),
                     data);
    while (const auto report = trainer->step()) {
      QCOMPARE(report->noise_multiplier, report->step <= 20 ? 2 : 1.5);
      QCOMPARE(report->steered, report->step == 21);
      if (report->step == 20) trainer->steer({.noise_multiplier = 1.5});
    }
    QCOMPARE(trainer->history().size(), 2U);
    QCOMPARE_LE(epsilon(trainer->history(), 1e-5), 2);
    QCOMPARE_GT(epsilon(concatenated(trainer->history(), {{1.5, 0.08, 1}}), 1e-5), 2);
  }

  void schedules_move_every_setting_and_keep_the_budget() {
    const Json settings{{"privacy.noise_multiplier", nullptr},
                        {"privacy.target_epsilon", 2},
                        {"training.steps", 120},
                        {"optimizer.learning_rate", 1},
                        {"privacy.noise_schedule.type", "cosine"},
                        {"privacy.clip_schedule.type", "step"},
                        {"optimizer.schedule.type", "exponential"}};
    const Dataset data = random_data(100, {2});
    const auto trainer = make_trainer(experiment_on(one_linear_layer(), settings), data);
    StepReport last;
    while (const auto report = trainer->step()) last = *report;
    QCOMPARE(last.step, 120);
    QCOMPARE(last.noise_multiplier, trainer->plan().noise_multiplier / 2);
    QCOMPARE(last.max_grad_norm, 0.5);
    QCOMPARE(last.learning_rate, 0.1);
    VERIFY_NEAR(epsilon(trainer->history(), 1e-5), 1.999, 0.001);
  }

  void optimizers_give_pytorchs_values_data() {
    QTest::addColumn<QString>("name");
    QTest::addColumn<double>("expected");
    // From torch.optim at lr 0.1, momentum 0.5 and weight_decay 0.2, with w = 1 and gradients 0.5,
    // −1, 2.
    QTest::newRow("sgd") << "sgd" << 0.78007200;
    QTest::newRow("adam") << "adam" << 0.86032172;
    QTest::newRow("adamw") << "adamw" << 0.83906459;
    QTest::newRow("rmsprop") << "rmsprop" << -0.38136126;
  }

  void optimizers_give_pytorchs_values() {
    QFETCH(QString, name);
    QFETCH(double, expected);
    const StepNoise unused(false);
    for (const bool portable : {false, true}) {
      const PortableKernels kernels(portable);
      const Tensor weights = at::ones({37});
      const Optimizer optimizer({.name = name.toStdString(), .momentum = 0.5, .weight_decay = 0.2},
                                0, weights);
      for (int step = 0; const double gradient : {0.5, -1.0, 2.0}) {
        const Tensor halves = at::full({2, 37}, gradient / 2, at::kFloat);
        VERIFY_NEAR(noisy_update(halves, unused, optimizer.rule(step++, 0.1)).item<double>(),
                    std::abs(gradient) * std::sqrt(37), 1e-5);
        QVERIFY(!halves.any().item<bool>());
      }
      VERIFY_NEAR((weights - expected).abs().max().item<double>(), 0, 1e-6);
    }
  }

  void averaged_weights_are_exported_and_do_not_steer_training() {
    const Dataset data = random_data(40, {4});
    const auto plain = make_trainer(experiment_on(two_layers(), {{"training.steps", 30}}), data);
    const auto averaged = make_trainer(
        experiment_on(two_layers(), {{"training.steps", 30}, {"training.ema_decay", 0.6}}), data);
    Tensor expected = flat(plain->weights());
    for (double step = 0; plain->step() && averaged->step(); ++step) {
      expected = flat(plain->weights()).lerp(expected, std::min(0.6, step / (step + 9)));
      averaged->evaluate();
    }
    QCOMPARE_LE(distance(flat(averaged->weights()), expected), 1e-5);
  }

  void copies_of_a_record_are_averaged_before_clipping() {
    const Dataset data = random_data(1, {2, 5, 5});
    const Json settings{{"training.batch_size", 1},      {"training.flip", true},
                        {"training.crop_padding", 2},    {"training.augmentation_multiplicity", 6},
                        {"privacy.noise_multiplier", 0}, {"privacy.max_grad_norm", 0.1}};
    const Experiment experiment = experiment_on(two_layers(), settings);
    const Key key = Key::from_seed(1);
    const Tensor record = at::arange(1);
    const Tensor copies =
        augmented(data.train.x.repeat({6, 1, 1, 1}), experiment.training, {&key, 0, record, 6});
    const NamedTensors start = make_trainer(experiment, data)->weights();
    Tensor total = at::zeros_like(flat(start));
    for (const Tensor& copy : copies.unbind(0))
      total += flat(oracle_gradient(two_layers(), start, {}, copy, data.train.y[0]));
    QCOMPARE_LE(distance(first_move(two_layers(), data, settings), total * (0.1 / total.norm())),
                1e-4);

    const Tensor image = at::arange(25, at::kFloat).view({1, 1, 5, 5}).repeat({200, 1, 1, 1});
    const Tensor flipped = augmented(image, {.flip = true}, {&key, 0, record, 200});
    const auto count = [&](const Tensor& wanted) {
      return flipped.eq(wanted).flatten(1).all(1).sum().item<int>();
    };
    QCOMPARE(count(image) + count(image.flip(3)), 200);
    VERIFY_NEAR(count(image), 100, 28);
    const Tensor centres = augmented(image, {.crop_padding = 1}, {&key, 0, record, 200})
                               .flatten(1)
                               .select(1, 12)
                               .contiguous();
    QCOMPARE(std::set(elements<float>(centres).begin(), elements<float>(centres).end()),
             (std::set<float>{6, 7, 8, 11, 12, 13, 16, 17, 18}));
  }

  void the_plain_baseline_and_a_custom_loss_are_ordinary_gradients() {
    Dataset data = random_data(8, {4});
    data.summary.classes.clear();
    data.train.y = data.test.y = normal({8, 3}, 2) * 50;
    register_loss("squares", example_loss([](const Tensor& outputs, const Tensor& label) {
                    return (outputs - label).square().mean();
                  }));
    const NamedTensors start = make_trainer(experiment_on(two_layers()), data)->weights();
    Tensor mean = at::zeros_like(flat(start));
    for (int i = 0; i < 8; ++i)
      mean += flat(oracle_gradient(two_layers(), start, {}, data.train.x[i], data.train.y[i])) / 8;
    for (const char* loss : {"mse", "squares"}) {
      QCOMPARE_LE(distance(first_move(two_layers(), data,
                                      {{"privacy.enabled", false}, {"model.loss", loss}}),
                           mean),
                  1e-5);
    }
    QVERIFY(std::isinf(
        make_trainer(experiment_on(two_layers(), {{"privacy.enabled", false}}), data)->epsilon()));
  }

  void the_turn_is_the_angle_that_clipping_makes() {
    const Dataset data = random_data(8, {4});
    const Json clipped{{"privacy.noise_multiplier", 0}, {"privacy.max_grad_norm", 0.01}};
    const Tensor a = first_move(two_layers(), data, clipped);
    const Tensor b = first_move(two_layers(), data, {{"privacy.enabled", false}});
    const auto trainer = make_trainer(experiment_on(two_layers(), clipped), data);
    trainer->steer({.measure_clipping_angle = true});
    VERIFY_NEAR(trainer->step()->turn,
                (a.dot(b) / a.norm() / b.norm()).acos().rad2deg().item<double>(), 0.01);
    QVERIFY(!trainer->step()->steered);
  }

  void fixed_features_are_computed_once_and_change_nothing() {
    const RunData data = random_data(300, {1, 12, 12});
    const Json layers = parse_json(
        R"([{"type":"scattering"}, {"type":"flatten"}, {"type":"linear","out_features":3}])");
    const Tensor uncached =
        trained(experiment_on(layers), data, {.threads = 1, .memory_limit = 1'500'000});
    QVERIFY(!data.features->train.defined());
    QCOMPARE_LE(distance(trained(experiment_on(layers), data), uncached), 1e-5);
    const Tensor features = data.features->train;
    trained(experiment_on(layers), data);
    QVERIFY(data.features->train.is_same(features));
  }

  void metrics_match_a_count_by_hand() {
    const auto measured = [](const Tensor& outputs, Records records, const DataSummary& data) {
      records.x = outputs;
      return Task({.summary = data}, {}).exact_scores(outputs, records);
    };
    const DataSummary classes{.classes = {"no", "yes"}, .outputs = 2};
    const Tensor outputs =
        at::stack({at::zeros({5}), at::tensor({-2.0F, 1.0F, 1.0F, 3.0F, -1.0F})}, 1);
    const Evaluation result =
        measured(outputs, {.y = at::tensor({0, 0, 1, 1, 1}, at::kLong)}, classes);
    QCOMPARE(result.accuracy, 0.6);
    QCOMPARE(result.auc, 4.5 / 6);
    QCOMPARE(result.class_accuracy, (std::vector{0.5, 2.0 / 3}));
    QCOMPARE(result.confusion, (std::vector<std::vector<std::int64_t>>{{1, 1}, {1, 2}}));
    // One person has the first four rows, of which three are right, and another has the last.
    const Records persons{.y = at::tensor({0, 0, 1, 1, 1}, at::kLong),
                          .starts = at::tensor({0, 4, 5}, at::kLong)};
    QCOMPARE(measured(outputs, persons, classes).accuracy, 0.375);
    const DataSummary quantity{.outputs = 1, .target_scale = 10};
    VERIFY_NEAR(
        measured(at::tensor({1.0F, 7.0F}).view({2, 1}), {.y = at::zeros({2, 1})}, quantity).rmse,
        50, 1e-9);
  }
};

NOISEFLOOR_SUITE(TrainingTest);

}  // namespace
}  // namespace noisefloor::testing

#include "training_test.moc"
