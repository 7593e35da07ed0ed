#include "engine/training/padded_chunk.h"

#include "engine/compute/gpu/driver.h"
#include "engine/training/failure.h"

namespace noisefloor {

PaddedChunk::PaddedChunk(std::int64_t size, at::Device device) {
  const at::TensorOptions options(device);
  chunk_.draw.records = at::empty({size}, options.dtype(at::kLong));
  chunk_.draw.step_on_device = at::empty({}, options.dtype(at::kLong));
  chunk_.bound = at::empty({}, options.dtype(at::kFloat));
  chunk_.is_real = at::empty({size}, options.dtype(at::kBool));
}

Tensor PaddedChunk::run(const Draw& draw, double bound, const Work& work, bool may_replay) {
  const at::Device device = chunk_.bound.device();
  chunk_.draw.key = draw.key;
  chunk_.draw.step = draw.step;
  chunk_.draw.copies = draw.copies;
  gpu::launch(device, gpu::LoadChunk{gpu::address<std::int64_t>(draw.records, device), draw.size(),
                                     size(), draw.step, static_cast<float>(bound),
                                     chunk_.draw.records.data_ptr<std::int64_t>(),
                                     chunk_.is_real.data_ptr<bool>(),
                                     chunk_.draw.step_on_device.data_ptr<std::int64_t>(),
                                     chunk_.bound.data_ptr<float>()});
  if (!may_replay || device.is_cpu()) return work(chunk_);
  // The first run lets libraries set themselves up, which cannot be recorded.
  if (runs_++ == 1) record(work);
  if (!replay_) return work(chunk_);
  replay_();
  return result_;
}

void PaddedChunk::record(const Work& work) {
  try {
    replay_ = gpu::driver()->record([&] { result_ = work(chunk_); });
  } catch (const std::exception&) {
    // Recording runs nothing. The caller does the work without a graph, and meets any real error.
    recording_failure_ = current_failure().message;
    result_ = Tensor();
  }
}

}  // namespace noisefloor
