#pragma once

#include <map>

#include "engine/base/file_lock.h"
#include "engine/training/run_loop.h"
#include "engine/workers/team.h"
#include "engine/workspace/workspace.h"

// A sweep's trials, lent whole to followers. A follower keeps its trial in a workspace of its own
// until it ends, and then sends it to the leader's, so that no file need be shared.
namespace noisefloor::workers {

class Loans {
 public:
  /// With no team there is never an idle worker. It keeps references to the last two.
  Loans(std::shared_ptr<Team> team, const Workspace& workspace, const Dataset& data);

  bool has_idle_worker() const { return team_ && std::ssize(lent_) + 1 < team_->size; }
  bool any() const { return !lent_.empty(); }

  /// `run` is the id of the trial's run if it has begun, or empty. A new one is counted in the
  /// ledger first.
  void lend(Trial trial, const Experiment& experiment, const std::string& run);
  /// Each then comes back after its current step.
  void recall();

  struct News {
    std::int64_t trial;
    double done = NAN;    ///< The share of its steps, while it is going.
    std::string run;      ///< Its id, once it is back in the workspace.
    std::string refusal;  ///< Why its settings cannot run.
  };
  /// It does not wait, and throws any other failure of a follower.
  std::vector<News> news();

 private:
  std::shared_ptr<Team> team_;
  const Workspace& workspace_;
  const Dataset& data_;
  Json holdings_;
  struct Loan {
    Trial trial;
    bool is_new;
    std::unique_ptr<FileLock> lock;  ///< Nobody resumes or deletes the run meanwhile.
  };
  std::map<int, Loan> lent_;  ///< By worker.
  bool is_recalled_ = false;
};

/// A follower carries out the order "trial", until its end or the leader's next message, and gives
/// the reply.
Json borrow(Team& team, const Json& order, const std::optional<Experiment>& own,
            const Dataset& data, RunOptions options, const Monitor& monitor);

}  // namespace noisefloor::workers
