#pragma once

#include <memory>
#include <string>

#include "engine/training/progress.h"

namespace at {
class Tensor;
}

// One process leads: it alone samples, adds the noise, accounts, updates and keeps the run. The
// others follow its orders, which are JSON objects with a "do".
namespace noisefloor::workers {

inline constexpr int max_workers = 1024;

/// The processes of one job. If one falls silent, the others end their processes with a message.
class Team {
 public:
  virtual ~Team() = default;

  virtual void send(int to, const Json& message) = 0;
  virtual bool has_message(int from) = 0;
  /// Waits, and leaves the core to others meanwhile.
  virtual Json receive(int from) = 0;

  // Every worker must call each of these, in one order. Tensors are contiguous, and float32 or
  // int64.
  virtual void use_device(const std::string& device) = 0;
  /// From the leader to the others.
  virtual void broadcast(const at::Tensor& tensor) = 0;
  /// The leader's becomes the sum of all.
  virtual void reduce(const at::Tensor& tensor) = 0;
  virtual void leave() = 0;

  bool leads() const { return rank == 0; }
  void tell_all(const Json& order);
  /// A follower's Failure, thrown with its number.
  static void check(const Json& reply, int from);

  int rank = 0;
  int size = 1;
  int local_rank = 0;  ///< Among those on this machine.
  int local_size = 1;
  /// Whether the others expect this one in a broadcast or a reduction, and so hear no order.
  bool is_awaited = false;
};

/// Why this build has no workers; empty if it has.
std::string lack_of_mpi();

/// Null unless mpirun or srun has started this process with others. Refuses such a start where they
/// cannot meet, since each would train alone and spend ε again. The leader's team dismisses the
/// others when it goes.
std::shared_ptr<Team> join_team();

/// `options` with the team, and with this worker's GPU and its share of the machine.
RunOptions as_member(RunOptions options, const std::shared_ptr<Team>& team);

/// The exception that is being handled, as a reply.
Json failure_reply();

}  // namespace noisefloor::workers
