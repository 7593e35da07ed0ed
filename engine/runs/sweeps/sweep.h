#pragma once

#include "engine/store/workspace.h"

namespace noisefloor {

inline constexpr const char* epsilon_key = "privacy.target_epsilon";
inline constexpr const char* noise_key = "privacy.noise_multiplier";
inline constexpr const char* bound_key = "privacy.max_grad_norm";
inline constexpr const char* rate_key = "optimizer.learning_rate";

inline constexpr std::int64_t max_sweep_trials = 2000;
inline constexpr const char* stand_in_note =
    "These runs read only the stand-in, so choosing among them costs no privacy.";
inline constexpr const char* tuning_warning =
    "Tuning on private data spends privacy too: each trial is an Explore run, and neither the "
    "trials nor the choice among them is covered by the ε of a later run. Tune on public data "
    "where you can.";

/// Many Explore runs of one experiment.
struct Sweep {
  std::string id;
  std::string title;
  Experiment experiment;  ///< With its lasting defaults filled in.
  /// The settings of each point: values by their keys, and perhaps "baseline": "plain" or
  /// "clipping".
  std::vector<Json> points;
  std::int64_t repeats = 1;
  /// Whether the poorer two thirds of the trials are dropped at a quarter of their steps, and again
  /// at half (successive halving, Jamieson and Talwalkar 2016). Only trials at one ε or σ compete.
  bool is_adaptive = false;
  /// Whether the points of one budget differ only in their rate. Each is trained once, and only the
  /// best of them is repeated and shown.
  bool picks_rates = false;
  bool repeats_only_short_runs = false;
  std::string fingerprint;  ///< Of the data, if that was known when the sweep was made.

  /// "stopped", "running" or "finished", once it is stored.
  std::string status;

  /// Trials go through all the points once before any is repeated.
  std::int64_t trials() const { return std::ssize(points) * repeats; }
  /// How many of the trials are trained with this many repeats. See picks_rates.
  std::int64_t trained_trials(std::int64_t repeated) const;
  std::size_t point_of(std::int64_t trial) const { return trial % points.size(); }
  Experiment trial_experiment(std::int64_t trial) const;
};

/// `experiment` with a point's settings.
Experiment with_point(Experiment experiment, const Json& point);
/// "ε 2, C 0.1", or "no privacy".
std::string describe_point(const Json& point);
/// The same text for all the points that have the same ε or σ, or are the same baseline.
std::string budget_of(const Json& point);

/// Returns the sweep's new id.
std::string store_sweep(const Workspace& workspace, const Sweep& sweep);
Sweep read_sweep(const Workspace& workspace, const std::string& id);
/// The newest first.
std::vector<Sweep> list_sweeps(const Workspace& workspace);
/// Deletes a sweep and its runs. Refuses one that is running.
void remove_sweep(const Workspace& workspace, const std::string& id);

}  // namespace noisefloor
