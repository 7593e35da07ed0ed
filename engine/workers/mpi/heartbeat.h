#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include <mpi.h>

namespace noisefloor::workers {

/// A thread by which the leader and each follower tell one another that they live. MPI would wait
/// for ever for a machine that is gone, so after 10 seconds of silence, or
/// $NOISEFLOOR_WORKER_TIMEOUT, it ends the process. Every step was charged before it was taken, so
/// nothing is left to write.
class Heartbeat {
 public:
  Heartbeat(int rank, int size);
  ~Heartbeat();
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

 private:
  void beat(int first, int end);

  MPI_Comm line_ = MPI_COMM_NULL;
  std::mutex mutex_;
  std::condition_variable woken_;
  bool is_over_ = false;
  std::thread thread_;
};

}  // namespace noisefloor::workers
