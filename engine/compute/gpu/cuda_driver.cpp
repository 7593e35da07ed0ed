#include "engine/compute/gpu/driver.h"

#ifdef NOISEFLOOR_CUDA
#include <map>
#include <mutex>

#include <ATen/Context.h>
#include <ATen/cuda/CUDAGraph.h>
#include <c10/cuda/CUDACachingAllocator.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>

namespace noisefloor::gpu {
namespace {

namespace allocator = c10::cuda::CUDACachingAllocator;

/// A CUDA graph, with a pool for the tensors that are made inside it. LibTorch's own class is not
/// used: it ties a graph to the process's generator, which two threads cannot record with at once,
/// and which a failed recording leaves unusable.
class Graph {
 public:
  Graph() {
    allocator::beginAllocateToPool(
        stream_.device_index(), pool_,
        [own = stream_.stream()](cudaStream_t stream) { return stream == own; });
  }

  ~Graph() {
    // Its memory must not be given back while a replay is still queued.
    cudaStreamSynchronize(stream_);
    if (executable_ != nullptr) cudaGraphExecDestroy(executable_);
    allocator::releasePool(stream_.device_index(), pool_);
  }

  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;

  void record(const std::function<void()>& work) {
    std::exception_ptr failure;
    cudaGraph_t graph = nullptr;
    cudaError_t status = cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal);
    if (status == cudaSuccess) {
      try {
        work();
      } catch (...) {
        failure = std::current_exception();
      }
      status = cudaStreamEndCapture(stream_, &graph);
    }
    allocator::endAllocateToPool(stream_.device_index(), pool_);
    if (status == cudaSuccess && !failure) status = cudaGraphInstantiate(&executable_, graph, 0);
    if (graph != nullptr) cudaGraphDestroy(graph);
    cudaGetLastError();
    if (failure) std::rethrow_exception(failure);
    C10_CUDA_CHECK(status);
  }

  void replay() const { C10_CUDA_CHECK(cudaGraphLaunch(executable_, stream_)); }

 private:
  c10::cuda::CUDAStream stream_ = c10::cuda::getCurrentCUDAStream();
  c10::MempoolId_t pool_ = at::cuda::graph_pool_handle();
  cudaGraphExec_t executable_ = nullptr;
};

/// A stream of the current GPU that no other running thread uses. The default stream cannot be
/// recorded, and LibTorch's pool can give two threads the same stream: a graph that one records
/// would then capture the other's kernels, including its noise. Streams are kept for later threads,
/// with the memory that LibTorch has cached for them.
class ExclusiveStream {
 public:
  explicit ExclusiveStream(c10::DeviceIndex device) : device_(device) {
    const std::scoped_lock lock(mutex_);
    if (const auto spare = spares_.extract(device)) {
      stream_ = spare.mapped();
    } else {
      C10_CUDA_CHECK(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    }
  }

  ~ExclusiveStream() {
    const std::scoped_lock lock(mutex_);
    spares_.emplace(device_, stream_);
  }

  ExclusiveStream(const ExclusiveStream&) = delete;
  ExclusiveStream& operator=(const ExclusiveStream&) = delete;

  c10::cuda::CUDAStream get() const { return c10::cuda::getStreamFromExternal(stream_, device_); }

 private:
  static inline std::mutex mutex_;
  static inline std::multimap<c10::DeviceIndex, cudaStream_t> spares_;

  c10::DeviceIndex device_;
  cudaStream_t stream_ = nullptr;
};

class CudaDriver final : public Driver {
 public:
  int count() override { return c10::cuda::device_count(); }

  at::Device device(int number) override {
    return {at::kCUDA, static_cast<c10::DeviceIndex>(number)};
  }

  std::string name(int number) override {
    cudaDeviceProp properties{};
    cudaGetDeviceProperties(&properties, number);
    return cudaGetLastError() == cudaSuccess ? properties.name : "GPU";
  }

  GpuInfo describe(int number) override {
    std::size_t free = 0;
    std::size_t total = 0;
    int before = 0;
    // A GPU that is full, or reserved by another process, is listed with no memory.
    if (cudaGetDevice(&before) == cudaSuccess && cudaSetDevice(number) == cudaSuccess) {
      if (cudaMemGetInfo(&free, &total) != cudaSuccess) free = total = 0;
      cudaSetDevice(before);
    }
    cudaGetLastError();
    return {name(number), static_cast<std::int64_t>(free), static_cast<std::int64_t>(total)};
  }

  std::function<void()> make_current(at::Device device) override {
    at::globalContext().lazyInitDevice(at::kCUDA);
    const auto undo = [before = c10::cuda::current_device(),
                       stream = c10::cuda::getCurrentCUDAStream(device.index())] {
      c10::cuda::setCurrentCUDAStream(stream);
      c10::cuda::set_device(before);
    };
    c10::cuda::set_device(device.index());
    thread_local std::map<c10::DeviceIndex, ExclusiveStream> streams;
    c10::cuda::setCurrentCUDAStream(
        streams.try_emplace(device.index(), device.index()).first->second.get());
    return undo;
  }

  Tensor upload(const Tensor& host) override {
    // LibTorch keeps pinned memory until the copies that read it are done.
    const Tensor pinned = at::empty(host.sizes(), host.options().pinned_memory(true)).copy_(host);
    return pinned.to(device(c10::cuda::current_device()), /*non_blocking=*/true);
  }

  void launch(const Kernel& kernel) override {
    run_on_cuda(kernel, c10::cuda::getCurrentCUDAStream().stream());
    C10_CUDA_KERNEL_LAUNCH_CHECK();
  }

  std::function<void()> record(const std::function<void()>& work) override {
    // The pools of earlier graphs can be freed only while none is being recorded.
    static std::mutex one_at_a_time;
    const std::scoped_lock lock(one_at_a_time);
    allocator::emptyCache();
    const auto graph = std::make_shared<Graph>();
    graph->record(work);
    return [graph] { graph->replay(); };
  }
};

}  // namespace

Driver* cuda_driver() {
  static CudaDriver only;
  return &only;
}

}  // namespace noisefloor::gpu
#else
noisefloor::gpu::Driver* noisefloor::gpu::cuda_driver() { return nullptr; }
#endif
