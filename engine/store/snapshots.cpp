#include "engine/store/snapshots.h"

#include "engine/base/text.h"
#include "engine/store/run_journal.h"

namespace noisefloor {
namespace {

constexpr std::int64_t most_snapshots = 20;
constexpr std::int64_t most_snapshot_bytes = 256 << 20;
constexpr std::size_t runs_with_snapshots = 10;

std::vector<fs::path> entries_in(const fs::path& folder) {
  std::error_code ignored;
  return {fs::directory_iterator(folder, ignored), {}};
}

}  // namespace

std::int64_t snapshot_interval(const RunPlan& plan) {
  // Beside each weight there is its average, and up to two moments of the optimizer.
  const std::int64_t bytes =
      16 * (plan.model.has_own_weights() ? plan.model.trainable : plan.model.parameters);
  const std::int64_t count =
      std::min(most_snapshots, most_snapshot_bytes / std::max<std::int64_t>(bytes, 1) - 1);
  return plan.certificate || count < 1 ? 0 : (plan.steps + count - 1) / count;
}

fs::path snapshot_file(const Workspace& workspace, const std::string& id, std::int64_t step) {
  return workspace.snapshot_folder(id) / fmt::format("{}.safetensors", step);
}

std::vector<std::int64_t> snapshot_steps(const Workspace& workspace, const std::string& id) {
  std::vector<std::int64_t> steps;
  for (const fs::path& file : entries_in(workspace.snapshot_folder(id))) {
    if (const auto step = parse_number(file.stem().string());
        step && file.extension() == ".safetensors")
      steps.push_back(std::llround(*step));
  }
  std::ranges::sort(steps);
  return steps;
}

void remove_old_snapshots(const Workspace& workspace) {
  std::vector<fs::path> folders = entries_in(workspace.folder() / "snapshots");
  std::error_code ignored;
  std::ranges::sort(folders, std::greater(),
                    [&](const fs::path& folder) { return fs::last_write_time(folder, ignored); });
  for (std::size_t i = runs_with_snapshots; i < folders.size(); ++i)
    fs::remove_all(folders[i], ignored);
}

std::string store_branch(const Workspace& workspace, const std::string& id, std::int64_t step) {
  StoredRun parent = workspace.run(id);
  if (parent.plan.certificate)
    refuse("{} is bound for export, and only an Explore run can branch", parent.entry.title());
  std::erase_if(parent.snapshots, [&](const TrainerState& state) {
    const std::int64_t at = total_steps(state.history);
    return at > step || !fs::exists(snapshot_file(workspace, id, at));
  });
  if (parent.snapshots.empty()) {
    refuse(
        "{} has no snapshots to branch from; the newest {} runs keep them, if they were trained "
        "in the window or with --snapshots",
        parent.entry.title(), runs_with_snapshots);
  }
  const std::int64_t shared = total_steps(parent.snapshots.back().history);
  const std::int64_t passed = parent.entry.passed_budget_at;
  RunJournal journal(workspace.folder(),
                     StoredRun{.entry = {.id = new_id(),
                                         .parent = id,
                                         .shared_steps = shared,
                                         .passed_budget_at = passed <= shared ? passed : 0},
                               .plan = parent.plan,
                               .data = parent.data,
                               .compute = parent.compute,
                               .starting_weights = parent.starting_weights});
  for (const StepReport& report : parent.steps) {
    if (report.step <= shared) journal.note(report);
  }
  for (const Evaluation& evaluation : parent.evaluations) {
    if (evaluation.step <= shared) journal.note(evaluation);
  }
  const auto copy_of = [&](std::int64_t at) {
    return [&, at](const fs::path& path) {
      write_file(path, read_file(snapshot_file(workspace, id, at)));
    };
  };
  for (const TrainerState& state : parent.snapshots)
    journal.snapshot(state, copy_of(total_steps(state.history)));
  journal.save(parent.snapshots.back(), copy_of(shared));
  return journal.run().entry.id;
}

}  // namespace noisefloor
