#include "engine/training/forecast.h"

#include <array>

namespace noisefloor {

PreparationSettings preparation_settings(const Experiment& experiment, const DataSummary& exact) {
  const PrivacySpec& privacy = experiment.privacy;
  PreparationSettings settings{
      .epsilon = privacy.target_epsilon.value_or(privacy.noise_multiplier ? unbudgeted_epsilon
                                                                          : default_epsilon),
      .delta = privacy.delta,
      .accountant = privacy.steerable ? Accountant::rdp : parse_accountant(privacy.accountant)};
  if (const Json& layers = experiment.model.layers; !layers.empty() && !exact.has_schema()) {
    // With no classes to fit, the model's last layer is described whatever its width.
    // The greatest token id is one record's, and may not decide anything here.
    const ModelSummary model = summarise_model(
        layers, {.input = {exact.input.shape, exact.input.is_tokens}, .classes = {""}});
    if (model.fault) return settings;
    if (const auto fault = summarise_model(layers, {.input = exact.input, .classes = {""}}).fault)
      refuse_key(fault->key(), "{}", fault->what());
    settings.own_outputs = outer_layer(model, layers.size() - 1).output[0];
  }
  return settings;
}

PreparedPlan prepare_run(const Experiment& experiment, const DataSummary& exact, const Key& key,
                         bool is_for_export, double most_threshold_delta) {
  check_experiment(experiment);
  PreparationSettings settings = preparation_settings(experiment, exact);
  settings.most_threshold_delta = most_threshold_delta;
  DataSummary data = has_noise(experiment) ? prepare(exact, settings, key) : prepare_exactly(exact);
  RunPlan plan = plan_run(experiment, data, is_for_export);
  return {std::move(data), std::move(plan)};
}

PreparedPlan forecast(const Experiment& experiment, const DataSummary& exact, bool is_for_export) {
  if (const auto& seed = experiment.training.seed)
    return prepare_run(experiment, exact, Key::from_seed(*seed), is_for_export);
  // The keys last as long as the program, so that the window's forecast holds still. Data that is
  // refused under one of them by bad luck gets another try.
  static const std::array keys{Key::from_system(), Key::from_system(), Key::from_system()};
  for (const Key& key : std::span(keys).subspan(1)) {
    try {
      return prepare_run(experiment, exact, key, is_for_export);
    } catch (const InputError&) {
      if (!exact.census) throw;
    }
  }
  return prepare_run(experiment, exact, keys[0], is_for_export);
}

}  // namespace noisefloor
