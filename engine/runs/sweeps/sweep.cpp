#include "engine/runs/sweeps/sweep.h"

#include "engine/base/file_lock.h"
#include "engine/base/text.h"
#include "engine/spec/experiment_file.h"
#include "engine/spec/settings.h"
#include "engine/training/planning.h"
#include "engine/zoo/defaults.h"

namespace noisefloor {
namespace {

constexpr auto epsilon_key = sweep_keys[0];
constexpr auto noise_key = sweep_keys[1];

Sweep begin_sweep(const char* kind, Experiment experiment, const DataSummary& data) {
  if (data.test_records == 0)
    refuse_key(
        "data.public",
        R"(a sweep compares runs on held-out records, and this data has none; set data.public (Public, under Review… in the window) to "nothing")");
  PrivacySpec& privacy = experiment.privacy;
  if (!privacy.enabled) experiment.optimizer.learning_rate.reset();
  if (privacy.noise_multiplier == 0) privacy.noise_multiplier.reset();
  privacy.enabled = true;
  privacy.mode = "explore";
  privacy.steerable = false;
  experiment.training.changes = nullptr;
  if (!data.pretrained.is_null()) experiment.model.pretrained = data.pretrained.at("source");
  Sweep sweep{.experiment = with_size_independent_defaults(experiment, data)};
  const std::string model = model_name(with_defaults(experiment, data));
  sweep.title = fmt::format("{}: {} on {}", kind, model.empty() ? "own layers" : model, data.name);
  return sweep;
}

Sweep checked_sweep(Sweep sweep, const DataSummary& data) {
  if (sweep.repeats < 1 || sweep.repeats > max_sweep_trials || sweep.trials() > max_sweep_trials)
    refuse("a sweep has 1 to {} trials", format_count(max_sweep_trials));
  for (const Json& point : sweep.points) {
    const Experiment experiment = with_point(sweep.experiment, point);
    check_experiment(experiment);
    if (experiment.training.batch_size > data.train_records) {
      refuse_key("training.batch_size", "a batch of {} is more than the {} training records",
                 format_count(*experiment.training.batch_size), format_count(data.train_records));
    }
  }
  forecast(sweep.trial_experiment(0), data);
  return sweep;
}

double rounded(double value) { return *parse_number(format_number(value, 3)); }

Sweep sweep_of(const Workspace& workspace, const Database::Row& row) {
  const Json content = unpacked(row[1]);
  return {row[0],
          content.at("title"),
          experiment_from_json(content.at("experiment"), {}),
          content.at("points"),
          content.at("repeats"),
          content.at("adaptive"),
          is_locked(workspace.lock_file(row[0])) ? "running"
          : row[2] != 0                          ? "finished"
                                                 : "stopped"};
}

}  // namespace

Experiment with_point(Experiment experiment, const Json& point) {
  if (point.contains("baseline"))
    return as_baseline(experiment,
                       point["baseline"] == "plain" ? Baseline::plain : Baseline::clipping);
  if (point.contains(epsilon_key) || point.contains(noise_key)) {
    experiment.privacy.target_epsilon.reset();
    experiment.privacy.noise_multiplier.reset();
  }
  for (const auto& [key, value] : point.items()) set_setting(experiment, key, value);
  return experiment;
}

Experiment Sweep::trial_experiment(std::int64_t trial) const {
  Experiment chosen = with_point(experiment, points.at(point_of(trial)));
  if (auto& seed = chosen.training.seed; seed && trial >= std::ssize(points))
    *seed ^= trial / std::ssize(points);
  return chosen;
}

std::string_view short_name(std::string_view key) {
  constexpr std::array names{"ε", "σ", "C", "rate", "batch"};
  return names.at(std::ranges::find(sweep_keys, key) - sweep_keys.begin());
}

std::string describe_point(const Json& point) {
  if (point.contains("baseline"))
    return point["baseline"] == "plain" ? "no privacy" : "clipping, no noise";
  std::vector<std::string> parts;
  for (const auto& [key, value] : point.items())
    parts.push_back(fmt::format("{} {}", short_name(key), format_number(value, 7)));
  return joined(parts);
}

Sweep grid_sweep(const Experiment& experiment, const DataSummary& data, const SweepAxes& axes,
                 std::int64_t repeats, bool is_adaptive) {
  Sweep sweep = begin_sweep(is_adaptive ? "Search" : "Grid", experiment, data);
  sweep.points = {Json::object()};
  sweep.repeats = repeats;
  sweep.is_adaptive = is_adaptive;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    std::vector<double> values = axes.at(axis);
    if (values.empty()) continue;
    for (const double value : values) checked(experiment_setting(sweep_keys.at(axis)), value);
    std::ranges::sort(values);
    values.erase(std::ranges::unique(values).begin(), values.end());
    if (std::ssize(values) * std::ssize(sweep.points) > max_sweep_trials)
      refuse("a sweep has 1 to {} trials", format_count(max_sweep_trials));
    for (Json& point : std::exchange(sweep.points, {})) {
      for (const double value : values) {
        point[sweep_keys.at(axis)] = value;
        sweep.points.push_back(point);
      }
    }
  }
  if (sweep.points[0].empty())
    refuse(
        "a sweep needs values for at least one of ε, σ, C, the learning rate and the batch size");
  return checked_sweep(std::move(sweep), data);
}

Sweep trade_off_sweep(const Experiment& experiment, const DataSummary& data, std::int64_t repeats) {
  Sweep sweep = begin_sweep("Trade-off", experiment, data);
  sweep.repeats = repeats;
  // The extremes come first, so that the curve takes its shape early.
  for (const double epsilon : {8.0, 0.25, 2.0, 0.5, 4.0, 1.0})
    sweep.points.push_back({{epsilon_key, epsilon}});
  for (const char* baseline : {"plain", "clipping"})
    sweep.points.push_back({{"baseline", baseline}});
  return checked_sweep(std::move(sweep), data);
}

Sweep suggestion_sweep(const Experiment& experiment, const DataSummary& data) {
  Sweep sweep = begin_sweep("Suggestion", experiment, data);
  sweep.is_adaptive = true;
  PrivacySpec& privacy = sweep.experiment.privacy;
  // σ depends on the batch size, so the search holds ε fixed and calibrates σ for each point.
  const RunPlan plan = forecast(sweep.experiment, data).plan;
  if (!privacy.target_epsilon)
    privacy.target_epsilon = rounded(plan.epsilon(plan.upcoming(0, plan.noise_multiplier)));
  privacy.noise_multiplier.reset();
  const OptimizerSpec& optimizer = plan.experiment.optimizer;
  // The learning rates are chosen for this model and this optimizer, so both are fixed.
  sweep.experiment.model = plan.experiment.model;
  sweep.experiment.optimizer.name = optimizer.name;

  for (const double batch : {1.0, 0.5, 2.0}) {
    for (const double bound : {1.0, 0.1, 10.0}) {
      for (const double rate_factor : {1.0, 0.5, 2.0}) {
        // Under SGD a clipped step's length is proportional to rate × C, and a larger batch means
        // fewer steps, which must be longer.
        const double rate =
            *optimizer.learning_rate * rate_factor * (optimizer.name == "sgd" ? batch / bound : 1);
        const auto size = std::clamp<std::int64_t>(
            std::llround(batch * static_cast<double>(*plan.experiment.training.batch_size)), 1,
            std::bit_floor(static_cast<std::uint64_t>(data.train_records)));
        Json point{{sweep_keys[2], rounded(*plan.experiment.privacy.max_grad_norm * bound)},
                   {sweep_keys[3], rounded(rate)},
                   {sweep_keys[4], size}};
        if (std::ranges::count(sweep.points, point) == 0) sweep.points.push_back(std::move(point));
      }
    }
  }
  return checked_sweep(std::move(sweep), data);
}

std::string store_sweep(const Workspace& workspace, const Sweep& sweep) {
  std::string id = new_id();
  const Json content{{"title", sweep.title},
                     {"experiment", experiment_to_json(sweep.experiment, {})},
                     {"points", sweep.points},
                     {"repeats", sweep.repeats},
                     {"adaptive", sweep.is_adaptive}};
  workspace.database().query("INSERT INTO sweeps (id, content) VALUES (?, ?)", {id, content});
  return id;
}

Sweep read_sweep(const Workspace& workspace, const std::string& id) {
  const auto rows =
      workspace.database().query("SELECT id, content, finished FROM sweeps WHERE id = ?", {id});
  if (rows.empty())
    refuse("{}: it has no sweep {}; `noisefloor-cli sweep --list` lists them",
           workspace.folder().string(), in_quotes(id));
  return sweep_of(workspace, rows[0]);
}

std::vector<Sweep> list_sweeps(const Workspace& workspace) {
  std::vector<Sweep> sweeps;
  for (const auto& row :
       workspace.database().query("SELECT id, content, finished FROM sweeps ORDER BY rowid DESC"))
    sweeps.push_back(sweep_of(workspace, row));
  return sweeps;
}

void remove_sweep(const Workspace& workspace, const std::string& id) {
  const FileLock lock(workspace.lock_file(id), false);
  if (!lock.owns_lock()) refuse("sweep {} is going; stop it first", id);
  for (const RunEntry& run : workspace.runs(id)) workspace.remove(run.id);
  workspace.database().query("DELETE FROM sweeps WHERE id = ?", {id});
  fs::remove(workspace.lock_file(id));
}

}  // namespace noisefloor
