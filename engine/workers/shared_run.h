#pragma once

#include "engine/training/trainer.h"
#include "engine/workers/team.h"

// One run on all of a team. At each step the leader sends its weights and the batch that it has
// drawn; each worker clips its own stretch of that batch; and the sums come back to the leader,
// which goes on as if it had made them all. No key leaves it, but for a seed.
namespace noisefloor::workers {

/// Has the followers read the data and build the model. `plan` is the one that the leader's Trainer
/// gets. They take the threads of `repeated`, if there is one.
void invite(Team& team, const RunPlan& plan, const Dataset& data,
            const Arrangement* repeated = nullptr);

/// Waits for them, and refuses one that holds other data, settings or weights. From then on
/// `trainer`'s steps are shared.
void lead(Team& team, Trainer& trainer, const std::string& device, const Monitor& monitor);

/// A follower's part in a run.
class Share {
 public:
  using Load = std::function<const Dataset&(const DataSpec&)>;

  /// `own` is the experiment that this worker was started with, if any.
  Share(Team& team, const Json& invitation, const std::optional<Experiment>& own, const Load& load,
        RunOptions options, const Monitor& monitor);

  /// Carries out the order "begin", "step" or "reduce".
  void obey(const Json& order);

 private:
  Team& team_;
  std::string device_;
  std::optional<Dataset> data_;  ///< As the leader has prepared it.
  std::optional<Trainer> trainer_;
  BatchValues values_;
};

/// What a worker holds: its version, and hashes of its data and of its starting weights.
Json holdings(const Experiment& experiment, const Dataset& data);
/// Refuses holdings that are not the leader's.
void check_holdings(const Experiment& experiment, const Dataset& data, const Json& leaders);

}  // namespace noisefloor::workers
