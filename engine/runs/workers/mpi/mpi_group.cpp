#include <chrono>
#include <cstdio>
#include <future>
#include <thread>

#include <mpi.h>

#include "engine/base/text.h"
#include "engine/compute/gpu/driver.h"
#include "engine/runs/workers/mpi/gpu_links.h"
#include "engine/runs/workers/process_group.h"

// No MPI call is checked for errors, because by default MPI ends the job on one.
namespace noisefloor::workers {
namespace {

/// Large messages are sent in pieces, so that heartbeats get through between them.
constexpr std::size_t piece_bytes = 4 << 20;

/// MPI's own waiting keeps a core busy. Sleeping between tests makes a wait 1% longer at most.
template <typename Test>
void wait_until(const Test& is_done) {
  using namespace std::chrono;
  const auto start = steady_clock::now();
  while (!is_done()) {
    const nanoseconds waited = steady_clock::now() - start;
    waited < milliseconds(5)
        ? std::this_thread::yield()
        : std::this_thread::sleep_for(std::min<nanoseconds>(waited / 100, milliseconds(2)));
  }
}

template <typename Begin>
void complete(const Begin& begin) {
  MPI_Request request = MPI_REQUEST_NULL;
  begin(&request);
  wait_until([&] {
    int is_done = 0;
    MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
    return is_done != 0;
  });
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/// Gives `move` the tensor's memory on the host, a piece at a time.
template <typename Move>
void through_host(const Tensor& tensor, bool changes, const Move& move) {
  constexpr std::int64_t piece = piece_bytes / sizeof(float);
  const Tensor values = tensor.view(-1).cpu();
  for (std::int64_t first = 0; first < values.size(0); first += piece) {
    const Tensor part = values.slice(0, first, first + piece);
    move(part.data_ptr(), static_cast<int>(part.size(0)),
         part.is_floating_point() ? MPI_FLOAT : MPI_INT64_T);
  }
  if (changes && !tensor.is_cpu()) tensor.view(-1).copy_(values);
}

/// A thread by which the leader and each follower tell one another that they are alive. MPI would
/// wait for ever for a machine that is gone, so this ends the process after 10 seconds of silence,
/// or $NOISEFLOOR_WORKER_TIMEOUT. Every step is charged before it is taken, so nothing is left to
/// write then.
class Heartbeat {
 public:
  Heartbeat(int rank, int size) {
    MPI_Comm_dup(MPI_COMM_WORLD, &communicator_);
    thread_ = std::thread([this, rank, size] { rank == 0 ? beat(1, size) : beat(0, 1); });
  }
  ~Heartbeat() {
    stop_.set_value();
    thread_.join();
  }

 private:
  /// Exchanges beats with the ranks from `first` to below `end`.
  void beat(int first, int end) {
    constexpr std::chrono::duration<double> period(0.25);
    const double timeout =
        std::max(1.0, parse_number(environment_variable("NOISEFLOOR_WORKER_TIMEOUT")).value_or(10));
    // Silence is counted in beats and not by the clock, so that a machine may sleep and wake.
    std::vector<double> silences(end);
    while (stopped_.wait_for(period) == std::future_status::timeout) {
      for (int other = first; other < end; ++other) {
        MPI_Request request = MPI_REQUEST_NULL;
        MPI_Isend(nullptr, 0, MPI_BYTE, other, 0, communicator_, &request);
        MPI_Request_free(&request);
        // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): the request is freed.
        silences[other] += period.count();
        // MPI_Iprobe checks before it reads new data, so one that finds nothing is tried again.
        for (int misses = 0, found = 0; misses < 32; misses += 1 - found) {
          MPI_Iprobe(other, 0, communicator_, &found, MPI_STATUS_IGNORE);
          if (found == 0) continue;
          MPI_Recv(nullptr, 0, MPI_BYTE, other, 0, communicator_, MPI_STATUS_IGNORE);
          silences[other] = 0;
        }
        if (silences[other] <= timeout) continue;
        std::fprintf(
            stderr,
            "error: worker %d has been silent for %g s, so the job ends; it can be resumed "
            "from its checkpoint\n",
            other, timeout);
        std::_Exit(1);
      }
    }
  }

  MPI_Comm communicator_ = MPI_COMM_NULL;
  std::promise<void> stop_;
  std::future<void> stopped_ = stop_.get_future();
  std::thread thread_;
};

class MpiGroup final : public ProcessGroup {
 public:
  MpiGroup() {
    int level = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_MULTIPLE, &level);
    if (level < MPI_THREAD_MULTIPLE)
      throw std::runtime_error("this MPI was built without support for threads");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    heartbeat_.emplace(rank, size);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank, MPI_INFO_NULL, &machine);
    MPI_Comm_rank(machine, &local_rank);
    MPI_Comm_size(machine, &local_size);
    MPI_Comm_free(&machine);
  }

  void send(int to, const Json& message) override {
    const std::vector<std::uint8_t> bytes = Json::to_cbor(message);
    // A piece that is not full is the last.
    for (std::size_t first = 0; first <= bytes.size(); first += piece_bytes) {
      const auto piece =
          std::span(bytes).subspan(first, std::min(piece_bytes, bytes.size() - first));
      complete([&](MPI_Request* request) {
        MPI_Isend(piece.data(), static_cast<int>(piece.size()), MPI_BYTE, to, 0, MPI_COMM_WORLD,
                  request);
      });
    }
  }

  bool has_message(int from) override {
    int found = 0;
    // MPI_Iprobe checks before it reads new data, and reads the network only every few calls.
    for (int trial = 0; trial < 16 && found == 0; ++trial)
      MPI_Iprobe(from, 0, MPI_COMM_WORLD, &found, &probed_);
    return found != 0;
  }

  Json receive(int from) override {
    std::vector<std::uint8_t> bytes;
    for (int count = piece_bytes; std::cmp_equal(count, piece_bytes);) {
      wait_until([&] { return has_message(from); });
      MPI_Get_count(&probed_, MPI_BYTE, &count);
      bytes.resize(bytes.size() + count);
      MPI_Recv(std::span(bytes).last(count).data(), count, MPI_BYTE, from, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
    }
    return Json::from_cbor(bytes);
  }

  void use_device(const std::string& device) override {
    gpus_ = link_gpus(device_named(device), rank, size);
  }

  void broadcast(const Tensor& tensor) override {
    if (gpus_ && !tensor.is_cpu()) return gpus_->broadcast(tensor);
    through_host(tensor, !leads(), [](void* values, int count, MPI_Datatype type) {
      MPI_Bcast(values, count, type, 0, MPI_COMM_WORLD);
    });
  }

  void reduce(const Tensor& tensor) override {
    if (gpus_ && !tensor.is_cpu()) return gpus_->reduce(tensor);
    through_host(tensor, leads(), [&](void* values, int count, MPI_Datatype type) {
      MPI_Reduce(leads() ? MPI_IN_PLACE : values, leads() ? values : nullptr, count, type, MPI_SUM,
                 0, MPI_COMM_WORLD);
    });
  }

  void leave() override {
    gpus_.reset();
    complete([](MPI_Request* request) { MPI_Ibarrier(MPI_COMM_WORLD, request); });
    heartbeat_.reset();
    MPI_Finalize();
  }

 private:
  MPI_Status probed_{};
  std::optional<Heartbeat> heartbeat_;
  std::unique_ptr<GpuLinks> gpus_;
};

}  // namespace

extern "C" ProcessGroup* noisefloor_mpi_group() { return new MpiGroup; }

}  // namespace noisefloor::workers
