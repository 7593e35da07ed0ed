#pragma once

#include "engine/base/setting.h"
#include "engine/spec/experiment.h"

namespace noisefloor {

/// A key of the experiment file, such as "privacy.delta", bound to its field.
struct ExperimentSetting : Setting {
  std::string label;  ///< Its name in the window.
  /// The usual range, which a slider covers on a log scale. Both are 0 where there is no slider.
  double usual_least = 0;
  double usual_most = 0;
  std::function<Json(const Experiment&)> get;  ///< Null for a value that is left out.
  std::function<void(Experiment&, const Json&)> set;
};

const std::vector<ExperimentSetting>& experiment_settings();
const ExperimentSetting& experiment_setting(std::string_view key);

/// Checks `value` and stores it. Null leaves the setting out, so that it takes its default.
void set_setting(Experiment& experiment, std::string_view key, const Json& value);

/// The settings that are not the same in all these experiments: each key, with a value for each.
std::vector<std::pair<std::string, std::vector<Json>>> differences(
    const std::vector<Experiment>& experiments);

}  // namespace noisefloor
