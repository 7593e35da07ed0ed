#include "engine/workers/trials.h"

#include <chrono>

#include "engine/training/experiment_file.h"
#include "engine/workers/shared_run.h"
#include "engine/workspace/ledger.h"
#include "engine/workspace/transfer.h"

namespace noisefloor::workers {
namespace {

/// A folder in this worker's workspace that goes with this object, or after a crash with the next.
class LoanFolder {
 public:
  explicit LoanFolder(const fs::path& workspace)
      : path_(cleared(workspace / "loans") / new_id()), lock_(lock_of(path_), true) {}
  ~LoanFolder() { remove(path_); }
  LoanFolder(const LoanFolder&) = delete;
  LoanFolder& operator=(const LoanFolder&) = delete;

  const fs::path& path() const { return path_; }

 private:
  static fs::path lock_of(const fs::path& folder) { return folder.string() + ".lock"; }

  static void remove(const fs::path& folder) {
    std::error_code ignored;
    fs::remove_all(folder, ignored);
    fs::remove(lock_of(folder), ignored);
  }

  static fs::path cleared(const fs::path& loans) {
    check_writable(loans);
    std::error_code ignored;
    fs::permissions(loans, fs::perms::owner_all, ignored);
    for (const fs::path& left : std::vector<fs::path>(fs::directory_iterator(loans, ignored), {})) {
      if (fs::is_directory(left, ignored) && !is_locked(lock_of(left))) remove(left);
    }
    return loans;
  }

  fs::path path_;
  FileLock lock_;
};

}  // namespace

Loans::Loans(std::shared_ptr<Team> team, const Workspace& workspace, const Dataset& data)
    : team_(std::move(team)), workspace_(workspace), data_(data) {}

void Loans::lend(Trial trial, const Experiment& experiment, const std::string& run) {
  if (holdings_.is_null()) holdings_ = holdings(experiment, data_);
  trial.id = run.empty() ? new_id() : run;
  auto lock = std::make_unique<FileLock>(workspace_.lock_file(trial.id), false);
  if (!lock->is_mine()) refuse("run {} is going already", trial.id);
  if (run.empty()) {
    StoredRun counted{.entry = {.id = trial.id, .created = std::time(nullptr)},
                      .data = data_.summary};
    workspace_.database().transaction([&] { Ledgers(workspace_).charge(counted); });
  }
  int worker = 1;
  while (lent_.contains(worker)) ++worker;
  team_->send(worker, {{"do", "trial"},
                       {"experiment", experiment_to_json(experiment, {})},
                       {"holdings", holdings_},
                       {"sweep", trial.sweep},
                       {"number", trial.number},
                       {"share", trial.share},
                       {"id", trial.id},
                       {"run", run.empty() ? Json() : packed_run(workspace_, run)}});
  lent_.emplace(worker, Loan{trial, run.empty(), std::move(lock)});
}

void Loans::recall() {
  if (team_ && !std::exchange(is_recalled_, true)) team_->tell_all({{"do", "stop"}});
}

std::vector<Loans::News> Loans::news() {
  std::vector<News> all;
  for (int worker = 1; team_ && worker < team_->size; ++worker) {
    while (lent_.contains(worker) && team_->has_message(worker)) {
      const Json reply = team_->receive(worker);
      News& one =
          all.emplace_back(News{lent_.at(worker).trial.number, reply.value("done", std::nan(""))});
      if (reply.contains("done")) continue;
      const Loan loan = std::move(lent_.extract(worker).mapped());
      if (reply.contains("run")) {
        one.run = unpack_run(workspace_, reply["run"], data_.summary);
        continue;
      }
      Team::check(reply, worker);
      // It was refused or called off before its first step.
      one.refusal = reply.value("refusal", "");
      if (loan.is_new)
        workspace_.database().query("DELETE FROM charges WHERE run = ?", {loan.trial.id});
    }
  }
  return all;
}

Json borrow(Team& team, const Json& order, const std::optional<Experiment>& own,
            const Dataset& data, RunOptions options, const Monitor& monitor) {
  Experiment experiment = experiment_from_json(order.at("experiment"), {});
  if (own) experiment.model.weights = own->model.weights;
  check_holdings(experiment, data, order.at("holdings"));
  const LoanFolder folder(options.workspace);
  options.workspace = folder.path();
  options.team.reset();
  const Workspace workspace(folder.path());
  const Trial trial{order.at("sweep"), order.at("number"), order.at("share"), order.at("id")};

  double steps = 1;
  auto reported = std::chrono::steady_clock::now();
  const RunLink link{
      [&](bool) { return Orders{team.has_message(0) ? Orders::Pace::stop : Orders::Pace::go}; },
      [&](const Progress& event) {
        if (const auto* started = std::get_if<Started>(&event))
          steps = static_cast<double>(started->plan.steps);
        const auto* step = std::get_if<StepReport>(&event);
        if (step == nullptr ||
            std::chrono::steady_clock::now() < reported + std::chrono::milliseconds(200))
          return;
        reported = std::chrono::steady_clock::now();
        team.send(0, {{"done", static_cast<double>(step->step) / steps}});
      },
      monitor};
  try {
    const RunResult result = order.at("run").is_null()
                                 ? run_experiment(experiment, data, options, link, trial)
                                 : resume_run(unpack_run(workspace, order["run"], data.summary),
                                              data, options, link, trial);
    return {{"run", packed_run(workspace, result.id)}};
  } catch (const InputError& error) {
    if (error.key().empty()) throw;
    return {{"refusal", error.what()}};
  }
}

}  // namespace noisefloor::workers
