#pragma once

#include "engine/runs/workers/process_group.h"
#include "engine/training/trainer.h"

// Data-parallel training of one run. At each step the leader broadcasts its weights and the batch
// that it has sampled. Each worker clips its own part of the batch, and the sums are reduced to the
// leader, which adds the noise and updates. No key leaves the leader, except for a seed.
namespace noisefloor::workers {

/// Has the followers read the data and build the model. `plan` is the one that the leader's Trainer
/// gets. If `repeated` is given, they use its threads and memory limit.
void send_setup(ProcessGroup& group, const RunPlan& plan, const RunData& data,
                const ComputeConfig* repeated = nullptr);

/// Waits for the followers, and refuses one that has other data, settings or weights. From then on
/// they share `trainer`'s steps.
void lead(ProcessGroup& group, Trainer& trainer, const std::string& device, const Monitor& monitor);

/// A follower's part in a run.
class FollowerRun {
 public:
  using Load = std::function<const RunData&(const Experiment&)>;

  /// `own` is the experiment that this worker was started with, if any.
  FollowerRun(ProcessGroup& group, const Json& setup, const std::optional<Experiment>& own,
              const Load& load, RunOptions options, const Monitor& monitor);

  /// Carries out the command "begin", "step" or "reduce".
  void handle(const Json& command);

 private:
  ProcessGroup& group_;
  std::string device_;
  std::optional<ComputeScope> scope_;
  std::optional<Replica> replica_;
  bool is_pretrained_ = false;
  ClippedBatch batch_;
};

/// This worker's version, and hashes of its data and of its starting weights.
Json input_hashes(const Experiment& experiment, const RunData& data);
/// Refuses a worker whose input_hashes differ from the leader's.
void check_input_hashes(const Experiment& experiment, const RunData& data, const Json& leaders);

}  // namespace noisefloor::workers
