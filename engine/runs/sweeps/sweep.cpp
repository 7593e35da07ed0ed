#include "engine/runs/sweeps/sweep.h"

#include <set>

#include "engine/base/file_lock.h"
#include "engine/base/text.h"
#include "engine/runs/sweeps/sweep_axes.h"
#include "engine/spec/experiment_file.h"

namespace noisefloor {
namespace {

Sweep sweep_of(const Workspace& workspace, const Database::Row& row) {
  const Json content = unpacked(row[1]);
  return {row[0],
          content.at("title"),
          experiment_from_json(content.at("experiment"), {}),
          content.at("points"),
          content.at("repeats"),
          content.at("adaptive"),
          content.value("picks_rates", false),
          content.value("repeats_only_short_runs", false),
          content.value("fingerprint", ""),
          is_locked(workspace.lock_file(row[0])) ? "running"
          : row[2] != 0                          ? "finished"
                                                 : "stopped"};
}

}  // namespace

Experiment with_point(Experiment experiment, const Json& point) {
  if (point.contains("baseline"))
    experiment = as_baseline(experiment,
                             point["baseline"] == "plain" ? Baseline::plain : Baseline::clipping);
  // Each of these settings takes the place of another.
  if (point.contains(epsilon_key) || point.contains(noise_key)) {
    experiment.privacy.target_epsilon.reset();
    experiment.privacy.noise_multiplier.reset();
  }
  if (point.contains("training.epochs")) experiment.training.steps.reset();
  if (point.contains("training.steps")) experiment.training.epochs.reset();
  if (point.contains("model.preset")) experiment.model.layers = nullptr;
  for (const auto& [key, value] : point.items()) {
    if (key != "baseline") set_setting(experiment, key, value);
  }
  return experiment;
}

std::string budget_of(const Json& point) {
  return Json{point.value(epsilon_key, Json()), point.value(noise_key, Json()),
              point.value("baseline", Json())}
      .dump();
}

std::int64_t Sweep::trained_trials(std::int64_t repeated) const {
  std::set<std::string> budgets;
  for (const Json& point : points) budgets.insert(budget_of(point));
  return std::ssize(points) +
         (picks_rates ? std::ssize(budgets) : std::ssize(points)) * (repeated - 1);
}

Experiment Sweep::trial_experiment(std::int64_t trial) const {
  Experiment chosen = with_point(experiment, points.at(point_of(trial)));
  if (auto& seed = chosen.training.seed; seed && trial >= std::ssize(points))
    *seed ^= trial / std::ssize(points) << 32;
  return chosen;
}

std::string describe_point(const Json& point) {
  std::vector<std::string> parts;
  for (const auto& [key, value] : point.items()) {
    parts.push_back(key != "baseline"  ? short_name(key) + ' ' + value_text(value)
                    : value == "plain" ? "no privacy"
                                       : "clipping alone");
  }
  return joined(parts);
}

std::string store_sweep(const Workspace& workspace, const Sweep& sweep) {
  std::string id = new_id();
  const Json content{{"title", sweep.title},
                     {"experiment", experiment_to_json(sweep.experiment, {})},
                     {"points", sweep.points},
                     {"repeats", sweep.repeats},
                     {"adaptive", sweep.is_adaptive},
                     {"picks_rates", sweep.picks_rates},
                     {"repeats_only_short_runs", sweep.repeats_only_short_runs},
                     {"fingerprint", sweep.fingerprint}};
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
