#include "engine/training/planning.h"

#include "engine/base/text.h"
#include "engine/nn/loss.h"
#include "engine/nn/summarise.h"
#include "engine/privacy/certificate.h"
#include "engine/zoo/defaults.h"
#include "engine/zoo/presets/presets.h"

namespace noisefloor {
namespace {

void plan_length(RunPlan& plan) {
  const TrainingSpec& training = plan.experiment.training;
  // The noisy count may be too low, so a batch a little above it is allowed and takes every unit.
  const double count_epsilon = plan.overhead.count_epsilon;
  const std::int64_t margin = count_epsilon > 0 ? std::llround(15 / count_epsilon) : 0;
  if (*training.batch_size > plan.records + margin) {
    refuse_key("training.batch_size",
               "training.batch_size is {}, but there are only {}{} training records",
               format_count(*training.batch_size), margin > 0 ? "about " : "",
               format_count(plan.records));
  }
  const Plan length{.records = plan.records,
                    .batch_size = std::min(*training.batch_size, plan.records),
                    .steps = training.steps.value_or(0),
                    .epochs = training.epochs};
  plan.sample_rate = length.rate();
  plan.steps = length.step_count();
  // Past 2³² the step would wrap in a stream's nonce, and noise would repeat.
  if (plan.steps > 1'000'000'000) {
    refuse_key("training.epochs", "the run has {} steps; the limit is 1,000,000,000",
               format_count(plan.steps));
  }
}

void plan_noise(RunPlan& plan) {
  const PrivacySpec& privacy = plan.experiment.privacy;

  if (privacy.noise_multiplier) {
    plan.noise_multiplier = *privacy.noise_multiplier;
    return;
  }
  try {
    plan.noise_multiplier = calibrate_noise({.sample_rate = plan.sample_rate,
                                             .steps = plan.steps,
                                             .noise_schedule = privacy.noise_schedule},
                                            *plan.budget);
  } catch (const InputError& error) {
    throw InputError(error.what(), "privacy.target_epsilon");
  }
}

void check_methods(const RunPlan& plan, const DataSummary& data) {
  const PrivacySpec& privacy = plan.experiment.privacy;
  const TrainingSpec& training = plan.experiment.training;
  if ((training.flip || training.crop_padding > 0) &&
      (data.input.shape.size() != 3 || data.input.is_tokens)) {
    refuse_key(training.flip ? "training.flip" : "training.crop_padding",
               "flips and crops need images, but a record is {} values",
               format_shape(data.input.shape));
  }
  class_weights(plan.experiment, data);
  if (!privacy.enabled) return;
  if (!privacy.layer_bounds.empty() && privacy.layer_bounds.size() != plan.model.groups.size()) {
    refuse_key("privacy.layer_bounds",
               "privacy.layer_bounds has {} numbers, but {} layers train ({})",
               privacy.layer_bounds.size(), plan.model.groups.size(), joined(plan.model.groups));
  }
  if (privacy.clipping != "adaptive") return;
  for (const Phase& phase : plan.upcoming(0, plan.noise_multiplier))
    count_noise(plan.experiment, phase.noise_multiplier);
}

void add_notices(RunPlan& plan, const DataSummary& data) {
  const Experiment& experiment = plan.experiment;
  if (plan.budget && experiment.privacy.noise_multiplier) {
    if (const double whole = cost(plan.upcoming(0, plan.noise_multiplier), *plan.budget);
        whole > plan.budget->value) {
      plan.notices.push_back(
          fmt::format("At this σ the whole run would cost ε = {}, so the budget will end it early.",
                      format_epsilon(whole)));
    }
  }
  if (const std::string& name = experiment.model.preset;
      !name.empty() && !find_preset(name).successor.empty()) {
    plan.notices.push_back(
        fmt::format("The preset {} is no longer offered, since {} is more accurate.", name,
                    find_preset(name).successor));
  }
  if (const std::int64_t outputs = plan.model.output.at(0);
      outputs > data.outputs && !data.predicts_tokens()) {
    plan.notices.push_back(
        fmt::format("The model has {} outputs for {} classes; the rest only add noise.", outputs,
                    data.outputs));
  }
  if (plan.noise_multiplier == 0) {
    plan.notices.emplace_back("No noise is added, so this run has no privacy guarantee.");
  } else {
    if (auto warning = delta_warning(plan.delta(), plan.records); !warning.empty())
      plan.notices.push_back(warning);
    if (experiment.training.seed)
      plan.notices.emplace_back("This run is seeded: whoever knows the seed can remove the noise.");
  }
  if (const std::string& loss = experiment.model.loss; !is_built_in_loss(loss)) {
    plan.notices.push_back(fmt::format(
        "The loss {} is not built in; one without a rule of its own takes the slow fallback.",
        in_quotes(loss)));
  }
  for (const LayerSummary& layer : plan.model.layers) {
    if (layer.norm_method != "fallback") continue;
    plan.notices.push_back(
        fmt::format("Layer {} ({}) has no per-example rule, so it takes the slow fallback.",
                    layer.name, layer.type));
  }
}

}  // namespace

void complete_plan(RunPlan& plan, const DataSummary& data) {
  const PrivacySpec& privacy = plan.experiment.privacy;
  plan.unit = data.unit;
  plan.overhead = data.overhead;
  plan.model = summarise_model(plan.layers, data);
  plan.changes = read_changes(plan.experiment.training.changes);
  if (privacy.enabled && privacy.target_epsilon)
    plan.budget = Target{.value = *privacy.target_epsilon,
                         .delta = plan.delta(),
                         .accountant = plan.accountant(),
                         .overhead = plan.overhead};
}

RunPlan plan_run(const Experiment& experiment, const DataSummary& data, bool is_for_export) {
  check_experiment(experiment);
  RunPlan plan{.given = experiment};
  plan.experiment = with_defaults(experiment, data);
  plan.layers = model_layers(plan.experiment, data);
  if (!data.imported.is_null()) check_imported(data);
  complete_plan(plan, data);
  if (const auto& fault = plan.model.fault) {
    const std::string advice =
        fault->fix.is_null() ? ""
        : fault->fix.empty()
            ? "; remove it"
            : "; in its place, put " + fault->fix.dump().substr(1, fault->fix.dump().size() - 2);
    refuse_key(fault->key(), "{}{}", fault->what(), advice);
  }
  plan.records = data.train_records;
  plan_length(plan);
  if (experiment.privacy.enabled) plan_noise(plan);
  check_methods(plan, data);
  if (is_bound_for_export(plan, data, is_for_export)) plan.certificate = certify(plan, data);
  add_notices(plan, data);
  return plan;
}

PreparationSettings preparation_settings(const Experiment& experiment, const DataSummary& exact) {
  const PrivacySpec& privacy = experiment.privacy;
  PreparationSettings settings{
      .epsilon = privacy.target_epsilon.value_or(privacy.noise_multiplier ? unbudgeted_epsilon
                                                                          : default_epsilon),
      .delta = privacy.delta,
      .delta_share = privacy.delta_share,
      .accountant = privacy.steerable ? Accountant::rdp : parse_accountant(privacy.accountant),
      .fits_ramps = may_use_ramps(experiment.model),
      .balances_classes = experiment.training.balance_classes};
  if (const Json& layers = experiment.model.layers; !layers.empty() && !exact.has_schema()) {
    // A single dummy class lets the last layer have any width. The vocabulary is left out, since
    // the greatest token id comes from one record and may not decide anything here.
    DataSummary any{.input = {exact.input.shape, exact.input.is_tokens}, .classes = {""}};
    if (exact.predicts_tokens()) any.encoding["task"] = exact.task();
    const ModelSummary model = summarise_model(layers, any);
    if (model.fault) return settings;
    any.input = exact.input;
    if (const auto fault = summarise_model(layers, any).fault)
      refuse_key(fault->key(), "{}", fault->what());
    settings.model_outputs = model.output.back();
  }
  if (!exact.imported.is_null() && !exact.has_schema())
    settings.model_outputs = exact.imported.at("output").back();
  return settings;
}

PreparedPlan prepare_run(const Experiment& experiment, const DataSummary& exact, const Key& key,
                         bool is_for_export, double most_threshold_delta) {
  check_experiment(experiment);
  if (exact.question) throw InputError(exact.question->text, exact.question->key);
  // To choose a model for sequences, or to list the layers, is to say what the integers are.
  const ModelSpec& model = experiment.model;
  if (!exact.input_question.empty() && model.preset != "lstm" && model.preset != "transformer" &&
      model.layers.is_null())
    throw InputError(exact.input_question, "data.integers");
  PreparationSettings settings = preparation_settings(experiment, exact);
  settings.most_threshold_delta = most_threshold_delta;
  DataSummary data =
      has_noise(experiment) ? prepare(exact, settings, key) : prepare_exactly(exact, settings);
  RunPlan plan = plan_run(experiment, data, is_for_export);
  return {std::move(data), std::move(plan)};
}

PreparedPlan forecast(const Experiment& experiment, const DataSummary& exact, bool is_for_export) {
  if (const auto& seed = experiment.training.seed)
    return prepare_run(experiment, exact, Key::from_seed(*seed), is_for_export);
  // The keys last as long as the program, so that the window's forecast does not flicker.
  static const std::array keys{Key::from_system(), Key::from_system(), Key::from_system(),
                               Key::from_system(), Key::from_system(), Key::from_system(),
                               Key::from_system()};
  // Whether little data can be prepared is a matter of luck, so the majority of the keys decides.
  // One lucky key would get a run charged that is then all but sure to be refused.
  const double epsilon = experiment.privacy.target_epsilon.value_or(default_epsilon);
  const bool is_little = static_cast<double>(exact.train_records) * std::min(epsilon, 1.0) < 2000;
  const std::size_t majority = is_little ? keys.size() / 2 + 1 : 1;
  for (std::size_t passed = 0, refused = 0;;) {
    try {
      PreparedPlan prepared =
          prepare_run(experiment, exact, keys.at(passed + refused), is_for_export);
      if (!exact.contributions || ++passed == majority) return prepared;
    } catch (const InputError&) {
      if (!exact.contributions || ++refused > keys.size() / 2) throw;
    }
  }
}

}  // namespace noisefloor
