#pragma once

#include "engine/spec/run_values.h"

namespace at {
class Tensor;
}

// One process leads: it alone samples, adds the noise, accounts, updates and stores the run. The
// others follow its commands, which are JSON objects with the key "do".
namespace noisefloor::workers {

inline constexpr int max_workers = 1024;

/// The processes of one job. If one falls silent, the others end their processes with a message.
class ProcessGroup {
 public:
  virtual ~ProcessGroup() = default;

  virtual void send(int to, const Json& message) = 0;
  virtual bool has_message(int from) = 0;
  /// Waits for a message, without keeping a core busy.
  virtual Json receive(int from) = 0;

  // Collective operations: every worker must call them in the same order. Tensors are contiguous,
  // and float32 or int64.
  virtual void use_device(const std::string& device) = 0;
  /// From the leader to the others.
  virtual void broadcast(const at::Tensor& tensor) = 0;
  /// The leader's tensor becomes the sum over all workers.
  virtual void reduce(const at::Tensor& tensor) = 0;
  virtual void leave() = 0;

  bool leads() const { return rank == 0; }
  void send_to_all(const Json& command);
  /// Throws the failure in a follower's reply, if there is one, with that worker's number.
  static void check(const Json& reply, int from);

  int rank = 0;
  int size = 1;
  int local_rank = 0;  ///< Among those on this machine.
  int local_size = 1;
  /// Whether the others are in a collective operation with this one, and so read no command.
  bool is_in_collective = false;
};

/// Why this build has no workers; empty if it has.
std::string why_no_mpi();

/// Null unless mpirun or srun has started this process with others. Refuses if they cannot connect,
/// since each would train alone and spend ε again. Destroying the leader's group ends the
/// followers.
std::shared_ptr<ProcessGroup> join_process_group();

/// `options` with this worker's GPU and its share of the machine.
RunOptions options_for_worker(RunOptions options, const ProcessGroup& group);

/// The exception that is being handled, as a reply.
Json failure_reply();

}  // namespace noisefloor::workers
