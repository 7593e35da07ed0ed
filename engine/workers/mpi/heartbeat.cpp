#include "engine/workers/mpi/heartbeat.h"

#include <cstdio>
#include <vector>

#include "engine/base/files.h"
#include "engine/base/text.h"

namespace noisefloor::workers {

Heartbeat::Heartbeat(int rank, int size) {
  MPI_Comm_dup(MPI_COMM_WORLD, &line_);
  thread_ = std::thread([this, rank, size] { rank == 0 ? beat(1, size) : beat(0, 1); });
}

Heartbeat::~Heartbeat() {
  {
    const std::scoped_lock lock(mutex_);
    is_over_ = true;
  }
  woken_.notify_one();
  thread_.join();
}

void Heartbeat::beat(int first, int end) {
  constexpr std::chrono::duration<double> period(0.25);
  const double patience =
      std::max(1.0, parse_number(environment_variable("NOISEFLOOR_WORKER_TIMEOUT")).value_or(10));
  // Beats are counted and the clock is not read, so that a machine may sleep and wake.
  std::vector<double> silences(end);
  std::unique_lock lock(mutex_);
  while (!woken_.wait_for(lock, period, [&] { return is_over_; })) {
    for (int other = first; other < end; ++other) {
      MPI_Request request = MPI_REQUEST_NULL;
      MPI_Isend(nullptr, 0, MPI_BYTE, other, 0, line_, &request);
      MPI_Request_free(&request);
      silences[other] +=
          period.count();  // NOLINT(clang-analyzer-optin.mpi.MPI-Checker): it is freed.
      // A probe looks before it lets MPI read, so one that finds nothing is tried again.
      for (int misses = 0, found = 0; misses < 32; misses += 1 - found) {
        MPI_Iprobe(other, 0, line_, &found, MPI_STATUS_IGNORE);
        if (found == 0) continue;
        MPI_Recv(nullptr, 0, MPI_BYTE, other, 0, line_, MPI_STATUS_IGNORE);
        silences[other] = 0;
      }
      if (silences[other] <= patience) continue;
      std::fprintf(stderr,
                   "error: worker %d has been silent for %g s, so the job ends; it can be resumed "
                   "from its checkpoint\n",
                   other, patience);
      std::_Exit(1);
    }
  }
}

}  // namespace noisefloor::workers
