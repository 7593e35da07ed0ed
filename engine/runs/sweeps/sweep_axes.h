#pragma once

#include "engine/spec/data_summary.h"
#include "engine/spec/settings.h"

// The settings that a sweep varies, and their values.
namespace noisefloor {

struct SweepAxis {
  std::string key;
  std::vector<Json> values;
};

/// Whether runs that differ in this setting can be compared on the same held-out records.
bool can_vary(const ExperimentSetting& setting);

/// Reads values with commas or spaces between them. Refuses a setting that cannot vary, and a value
/// that the setting cannot have.
SweepAxis parse_axis(const std::string& key, const std::string& values);

/// A few values around the one that `complete` has, or every choice that suits the data.
/// `complete` has its defaults filled in.
SweepAxis axis_around(const std::string& key, const Experiment& complete, const DataSummary& data);

/// "0.1" or "per_layer".
std::string value_text(const Json& value);
/// "ε", "C" or "epochs".
std::string short_name(const std::string& key);

/// To three digits, so that a value which is computed reads like one that was typed.
double rounded_setting(double value);

}  // namespace noisefloor
