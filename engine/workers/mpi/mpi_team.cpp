#include <chrono>
#include <optional>

#include "engine/gpu/driver.h"
#include "engine/workers/mpi/gpu_links.h"
#include "engine/workers/mpi/heartbeat.h"
#include "engine/workers/team.h"

// A fault in a call of MPI ends the job, which is its default.
namespace noisefloor::workers {
namespace {

/// What is large goes in pieces, which leave the line free for a heartbeat now and then.
constexpr std::size_t piece_bytes = 4 << 20;

/// MPI's own waiting takes a whole core. This adds a hundredth to the wait at most.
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

class MpiTeam final : public Team {
 public:
  MpiTeam() {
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
    // A probe looks before it lets MPI read, and MPI reads a network only now and then.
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

extern "C" Team* noisefloor_mpi_team() { return new MpiTeam; }

}  // namespace noisefloor::workers
