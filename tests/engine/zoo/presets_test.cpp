#include "engine/zoo/presets/presets.h"

#include "engine/accounting/gdp.h"
#include "engine/data/load.h"
#include "engine/nn/summarise.h"
#include "engine/spec/experiment_file.h"
#include "engine/zoo/defaults.h"
#include "tests/engine/workspace_fixture.h"

namespace noisefloor::testing {
namespace {

DataSummary sized(const Preset& preset, std::int64_t records) {
  const bool reads_text = preset.name == "lstm" || preset.name == "transformer";
  DataSummary data = (reads_text ? random_data(4, {9}, 20) : random_data(4, {1, 28, 28})).summary;
  data.train_records = records;
  return data;
}

Experiment completed(const std::string& preset, const DataSummary& data, const Json& settings) {
  Experiment experiment{.model = {.preset = preset}};
  for (const auto& [key, value] : settings.items()) set_setting(experiment, key, value);
  return with_defaults(experiment, data);
}

class PresetsTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void the_rate_grows_with_the_budget_and_the_steps_follow_only_the_count() {
    for (const Preset& preset : presets()) {
      for (const std::int64_t records : {1, 300, 20'000, 5'000'000}) {
        DataSummary data = sized(preset, records);
        const Experiment tight = completed(preset.name, data, {{"privacy.target_epsilon", 0.1}});
        const Experiment loose = completed(preset.name, data, {{"privacy.target_epsilon", 8}});
        QCOMPARE_GT(*tight.optimizer.learning_rate, 0);
        QCOMPARE_LE(*tight.optimizer.learning_rate, *loose.optimizer.learning_rate);
        if (records == 20'000)
          QCOMPARE_LT(*tight.optimizer.learning_rate, *loose.optimizer.learning_rate);
        // What the preparation finds must not change q or the steps.
        for (const int classes : {0, 2, 500}) {
          data.classes.resize(classes);
          data.outputs = std::max(classes, 1);
          const TrainingSpec other =
              completed(preset.name, data, {{"privacy.target_epsilon", 8}}).training;
          QVERIFY(other.batch_size == tight.training.batch_size &&
                  other.epochs == tight.training.epochs);
        }
      }
    }
  }

  void the_noise_in_the_weights_is_the_same_for_any_length_of_run() {
    const DataSummary data = sized(find_preset("linear"), 20'000);
    for (const double epsilon : {0.3, 1.0}) {
      for (const int steps : {200, 1000, 5000}) {
        const Experiment run = completed(
            "linear", data, {{"privacy.target_epsilon", epsilon}, {"training.steps", steps}});
        const double noise = *run.optimizer.learning_rate * *run.privacy.max_grad_norm * steps /
                             (20'000 * gaussian_mu(epsilon, 1e-5));
        VERIFY_NEAR(noise, 0.0365, 0.002);
      }
    }
  }

  void a_given_sigma_has_the_rate_of_its_epsilon() {
    const DataSummary data = sized(find_preset("cnn"), 20'000);
    Experiment experiment{.data = {.builtin = "digits"},
                          .model = {.preset = "cnn"},
                          .privacy = {.target_epsilon = 0.5}};
    const RunPlan by_budget = plan_run(experiment, data);
    experiment.privacy = {.noise_multiplier = by_budget.noise_multiplier};
    VERIFY_NEAR(*plan_run(experiment, data).experiment.optimizer.learning_rate /
                    *by_budget.experiment.optimizer.learning_rate,
                1, 0.06);
  }

  void the_cnn_fits_pictures_of_any_size() {
    for (std::int64_t side = 4; side <= 256; ++side) {
      const DataSummary data{
          .input = {{3, side, side + side / 3}}, .classes = {"a", "b"}, .outputs = 2};
      const ModelSummary model = summarise_model(find_preset("cnn").layers(data), data);
      QVERIFY2(!model.fault, std::to_string(side).c_str());
      QCOMPARE_LT(model.parameters, 15'000);
    }
  }

  /// Normalising each picture would be as accurate on shapes, and blind to these.
  void the_cnn_sees_brightness_and_colour() {
    Dataset data = random_data(1500, {3, 20, 20});
    const Tensor tints =
        at::tensor({0.3F, 0.3F, 0.3F, 0.6F, 0.6F, 0.6F, 0.6F, 0.3F, 0.3F}).view({3, 3, 1, 1});
    data.train.x = data.train.x * 0.1 + tints.index_select(0, data.train.y);
    data.test.x = data.train.x.flip({2, 3});
    const auto trainer = make_trainer({.data = {.builtin = "digits"},
                                       .model = {.preset = "cnn"},
                                       .training = {.epochs = 10, .seed = 1}},
                                      data);
    while (trainer->step()) {
    }
    QCOMPARE_GT(trainer->evaluate().accuracy, 0.95);
  }

  void whitening_makes_the_maps_of_real_pictures_less_alike() {
    const Dataset data = load_dataset(default_experiment().data);
    const auto features = [&](const char* layers, const Tensor& records) {
      const Model model(parse_json(layers), data.summary.input, Key::from_seed(1), at::kCPU);
      Pass pass;
      return model.forward(data.train.rows(records).x, pass);
    };
    const auto likeness = [](const Tensor& maps) {
      return (maps - maps.mean(0))
          .transpose(0, 1)
          .flatten(1)
          .corrcoef()
          .square()
          .mean()
          .item<double>();
    };
    const char* whitening = R"([{"type":"scattering","whiten":true}])";
    const Tensor whitened = features(whitening, at::arange(200));
    const Tensor plain =
        features(R"([{"type":"scattering"}, {"type":"group_norm","num_groups":27,"affine":false}])",
                 at::arange(200));
    QCOMPARE_LT(likeness(whitened), 0.6 * likeness(plain));
    // A record's features depend on no other record.
    QCOMPARE_LE(distance(features(whitening, at::arange(7, 8)), whitened.slice(0, 7, 8)), 1e-4);
  }

  void cutting_off_a_texts_padding_changes_no_weight() {
    Dataset data = random_data(150, {12}, 20);
    data.summary.kind = DataSummary::Kind::text;
    for (const char* name : {"linear", "mlp", "lstm", "transformer"}) {
      Experiment preset{.data = {.builtin = "digits"},
                        .model = {.preset = name},
                        .optimizer = {.name = "sgd"},
                        .privacy = {.noise_multiplier = 0},
                        .training = {.batch_size = 140, .steps = 3, .seed = 1}};
      Experiment layers = with_defaults(preset, data.summary);
      layers.model = {.layers = find_preset(name).layers(data.summary)};
      QVERIFY(make_trainer(preset, data)->replica().train().lengths.defined());
      QVERIFY(!make_trainer(layers, data)->replica().train().lengths.defined());
      QCOMPARE_LE(distance(trained(preset, data), trained(layers, data)), 1e-5);
    }
  }

  void a_stored_experiment_keeps_its_network_and_its_stages() {
    const auto stored = [](const Json& model) {
      return experiment_from_json(
          {{"version", 1}, {"data", {{"builtin", "digits"}}}, {"model", model}}, {});
    };
    DataSummary fashion = sized(find_preset("cnn"), 10'000);
    fashion.outputs = 10;
    const RunPlan plan = plan_run(stored({{"preset", "cnn"}}), fashion);
    // The count of the network of Papernot et al. (2021).
    QCOMPARE(plan.model.parameters, 26'010);
    VERIFY_CONTAINS(plan.notices.at(0).c_str(), "no longer offered");
    QCOMPARE(stored({{"pretrained", "timm/resnet18.a1_in1k"}, {"train", "lora"}}).model.head_share,
             0);
  }
};

NOISEFLOOR_SUITE(PresetsTest);

}  // namespace
}  // namespace noisefloor::testing

#include "presets_test.moc"
