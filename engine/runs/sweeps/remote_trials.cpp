#include "engine/runs/sweeps/remote_trials.h"

#include <chrono>

#include "engine/runs/workers/data_parallel.h"
#include "engine/spec/experiment_file.h"
#include "engine/store/ledger.h"
#include "engine/store/transfer.h"

namespace noisefloor::workers {
namespace {

/// A temporary folder in this worker's workspace. The destructor removes it, and the constructor
/// removes those that a crash has left.
class TrialFolder {
 public:
  explicit TrialFolder(const fs::path& workspace)
      : path_(without_leftovers(workspace / "trials") / new_id()), lock_(lock_of(path_), true) {}
  ~TrialFolder() { remove(path_); }

  const fs::path& path() const { return path_; }

 private:
  static fs::path lock_of(const fs::path& folder) { return folder.string() + ".lock"; }

  static void remove(const fs::path& folder) {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
    fs::remove(lock_of(folder), ignored);
  }

  static fs::path without_leftovers(const fs::path& parent) {
    check_writable(parent);
    std::error_code ignored;
    fs::permissions(parent, fs::perms::owner_all, ignored);
    for (const fs::path& left :
         std::vector<fs::path>(fs::directory_iterator(parent, ignored), {})) {
      if (fs::is_directory(left, ignored) && !is_locked(lock_of(left))) remove(left);
    }
    return parent;
  }

  fs::path path_;
  FileLock lock_;
};

}  // namespace

void RemoteTrials::assign(Trial trial, const Experiment& experiment, const std::string& run) {
  if (input_hashes_.is_null()) input_hashes_ = input_hashes(experiment, data_);
  trial.id = run.empty() ? new_id() : run;
  auto lock = std::make_unique<FileLock>(workspace_.lock_file(trial.id), false);
  if (!lock->owns_lock()) refuse("run {} is going already", trial.id);
  if (run.empty()) {
    StoredRun counted{.entry = {.id = trial.id, .created = std::time(nullptr)},
                      .data = data_.summary};
    workspace_.database().transaction([&] { Ledgers(workspace_).charge(counted); });
  }
  int worker = 1;
  while (assigned_.contains(worker)) ++worker;
  group_->send(worker, {{"do", "trial"},
                        {"experiment", experiment_to_json(experiment, {})},
                        {"holdings", input_hashes_},
                        {"sweep", trial.sweep},
                        {"number", trial.number},
                        {"share", trial.share},
                        {"id", trial.id},
                        {"run", run.empty() ? Json() : packed_run(workspace_, run)}});
  assigned_.emplace(worker, Assignment{trial, run.empty(), std::move(lock)});
}

void RemoteTrials::stop_all() {
  if (group_ && !std::exchange(is_stopped_, true)) group_->send_to_all({{"do", "stop"}});
}

std::vector<RemoteTrials::Update> RemoteTrials::updates() {
  std::vector<Update> all;
  for (int worker = 1; group_ && worker < group_->size; ++worker) {
    while (assigned_.contains(worker) && group_->has_message(worker)) {
      const Json reply = group_->receive(worker);
      Update& one = all.emplace_back(
          Update{assigned_.at(worker).trial.number, reply.value("done", std::nan(""))});
      if (reply.contains("done")) continue;
      const Assignment assignment = std::move(assigned_.extract(worker).mapped());
      if (reply.contains("run")) {
        one.run = unpack_run(workspace_, reply["run"], data_.summary);
        continue;
      }
      ProcessGroup::check(reply, worker);
      // The trial was refused or cancelled before its first step.
      one.refusal = reply.value("refusal", "");
      if (assignment.is_new)
        workspace_.database().query("DELETE FROM charges WHERE run = ?", {assignment.trial.id});
    }
  }
  return all;
}

Json run_assigned_trial(ProcessGroup& group, const Json& command,
                        const std::optional<Experiment>& own, const RunData& data,
                        RunOptions options, const Monitor& monitor) {
  Experiment experiment = experiment_from_json(command.at("experiment"), {});
  if (own) experiment.model.weights = own->model.weights;
  check_input_hashes(experiment, data, command.at("holdings"));
  const TrialFolder folder(options.workspace);
  options.workspace = folder.path();

  const Workspace workspace(folder.path());
  const Trial trial{command.at("sweep"), command.at("number"), command.at("share"),
                    command.at("id")};

  double steps = 1;
  auto reported = std::chrono::steady_clock::now();
  const RunContext context{
      [&](bool) {
        return RunCommand{group.has_message(0) ? RunCommand::Pace::stop : RunCommand::Pace::go};
      },
      [&](const Progress& event) {
        if (const auto* started = std::get_if<Started>(&event))
          steps = static_cast<double>(started->plan.steps);
        const auto* step = std::get_if<StepReport>(&event);
        if (step == nullptr ||
            std::chrono::steady_clock::now() < reported + std::chrono::milliseconds(200))
          return;
        reported = std::chrono::steady_clock::now();
        group.send(0, {{"done", static_cast<double>(step->step) / steps}});
      },
      monitor};
  try {
    const RunResult result = command.at("run").is_null()
                                 ? run_experiment(experiment, data, options, context, trial)
                                 : resume_run(unpack_run(workspace, command["run"], data.summary),
                                              data, options, context, trial);
    return {{"run", packed_run(workspace, result.id)}};
  } catch (const InputError& error) {
    if (error.key().empty()) throw;
    return {{"refusal", error.what()}};
  }
}

}  // namespace noisefloor::workers
