#include "engine/runs/workers/mpi/gpu_links.h"

#include <array>
#include <cstring>
#include <set>

#include <mpi.h>

#ifdef NOISEFLOOR_NCCL
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAStream.h>
#include <nccl.h>
#endif

namespace noisefloor::workers {
namespace {

/// All zero where NCCL cannot be used.
using GpuId = std::array<char, 16>;

#ifdef NOISEFLOOR_NCCL

void check(ncclResult_t status) {
  TORCH_CHECK(status == ncclSuccess, "NCCL failed: ", ncclGetErrorString(status));
}

class Nccl final : public GpuLinks {
 public:
  Nccl(int rank, int size) {
    ncclUniqueId id{};
    if (rank == 0) check(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    check(ncclCommInitRank(&communicator_, size, id, rank));
  }
  ~Nccl() override { ncclCommDestroy(communicator_); }
  Nccl(const Nccl&) = delete;
  Nccl& operator=(const Nccl&) = delete;

  void broadcast(const Tensor& tensor) override {
    auto* values = tensor.data_ptr<float>();
    check(ncclBroadcast(values, values, tensor.numel(), ncclFloat, 0, communicator_,
                        c10::cuda::getCurrentCUDAStream()));
  }
  void reduce(const Tensor& tensor) override {
    auto* values = tensor.data_ptr<float>();
    check(ncclReduce(values, values, tensor.numel(), ncclFloat, ncclSum, 0, communicator_,
                     c10::cuda::getCurrentCUDAStream()));
  }

 private:
  ncclComm_t communicator_ = nullptr;
};

GpuId id_of(at::Device device) {
  GpuId id{};
  if (!device.is_cuda()) return id;
  cudaDeviceProp properties{};
  C10_CUDA_CHECK(cudaGetDeviceProperties(&properties, device.index()));
  std::memcpy(id.data(), properties.uuid.bytes, id.size());
  return id;
}

std::unique_ptr<GpuLinks> make_links(int rank, int size) {
  return std::make_unique<Nccl>(rank, size);
}

#else

GpuId id_of(at::Device /*device*/) { return {}; }
std::unique_ptr<GpuLinks> make_links(int /*rank*/, int /*size*/) { return nullptr; }

#endif

}  // namespace

std::unique_ptr<GpuLinks> link_gpus(at::Device device, int rank, int size) {
  const GpuId own = id_of(device);
  std::vector<GpuId> all(size);
  MPI_Allgather(own.data(), sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, MPI_COMM_WORLD);
  const std::set<GpuId> distinct(all.begin(), all.end());
  return std::ssize(distinct) == size && !distinct.contains({}) ? make_links(rank, size) : nullptr;
}

}  // namespace noisefloor::workers
