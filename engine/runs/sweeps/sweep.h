#pragma once

#include "engine/store/workspace.h"

namespace noisefloor {

/// The settings that a sweep can vary.
inline constexpr std::array<const char*, 5> sweep_keys{
    "privacy.target_epsilon", "privacy.noise_multiplier", "privacy.max_grad_norm",
    "optimizer.learning_rate", "training.batch_size"};
inline constexpr std::int64_t max_sweep_trials = 2000;
inline constexpr const char* tuning_warning =
    "Tuning on private data spends privacy too: each trial is an Explore run, and neither the "
    "trials nor the choice among them is covered by the ε of a later run. Tune on public data "
    "where you can.";

/// Many Explore runs of one experiment.
struct Sweep {
  std::string id;
  std::string title;
  Experiment experiment;  ///< With its lasting defaults filled in.
  /// The settings of each point: an object of sweep_keys, or {"baseline": "plain" or "clipping"}.
  std::vector<Json> points;
  std::int64_t repeats = 1;
  /// Whether the poorer two thirds of the trials are dropped at a quarter of their steps, and again
  /// at half (successive halving, Jamieson and Talwalkar 2016). Only trials at one ε or σ compete.
  bool is_adaptive = false;

  /// "stopped", "running" or "finished", once it is stored.
  std::string status;

  /// Trials go through all the points once before any is repeated.
  std::int64_t trials() const { return std::ssize(points) * repeats; }
  std::size_t point_of(std::int64_t trial) const { return trial % points.size(); }
  Experiment trial_experiment(std::int64_t trial) const;
};

/// Values for each of sweep_keys; those with none stay as the experiment has them.
using SweepAxes = std::array<std::vector<double>, sweep_keys.size()>;

/// Every combination of the values. Like the next two, it refuses a value out of its range.
Sweep grid_sweep(const Experiment& experiment, const DataSummary& data, const SweepAxes& axes,
                 std::int64_t repeats, bool is_adaptive);
/// Six values of ε from 0.25 to 8, and the two baselines.
Sweep trade_off_sweep(const Experiment& experiment, const DataSummary& data, std::int64_t repeats);
/// An adaptive search for C, the learning rate and the batch size, around the experiment's own
/// values and at its ε.
Sweep suggestion_sweep(const Experiment& experiment, const DataSummary& data);

/// `experiment` with a point's settings.
Experiment with_point(Experiment experiment, const Json& point);
/// "ε 2, C 0.1", or "no privacy".
std::string describe_point(const Json& point);
/// "ε", "σ", "C", "rate" or "batch".
std::string_view short_name(std::string_view key);

/// Returns the sweep's new id.
std::string store_sweep(const Workspace& workspace, const Sweep& sweep);
Sweep read_sweep(const Workspace& workspace, const std::string& id);
/// The newest first.
std::vector<Sweep> list_sweeps(const Workspace& workspace);
/// Deletes a sweep and its runs. Refuses one that is running.
void remove_sweep(const Workspace& workspace, const std::string& id);

}  // namespace noisefloor
