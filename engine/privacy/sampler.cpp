#include "engine/privacy/sampler.h"

#include <algorithm>

#include "engine/compute/gpu/driver.h"
#include "engine/compute/kernels/dispatch.h"

namespace noisefloor {

Tensor Sampler::batch(const Key& key, std::int64_t step) {
  if (uses_simd(device_))
    return at::tensor(poisson_sample(key, step, records_, sample_rate_), at::kLong);
  if (step < first_step_ || step >= first_step_ + std::ssize(batches_)) draw_from(key, step);
  return batches_[step - first_step_];
}

void Sampler::draw_from(const Key& key, std::int64_t step) {
  // A record takes a byte for each step, and three indices for each batch that it joins.
  constexpr double most_bytes = 128 << 20;
  const double bytes = static_cast<double>(records_) * (1 + 24 * sample_rate_);
  const auto steps = static_cast<std::int64_t>(std::clamp(most_bytes / bytes, 1.0, 256.0));
  const Tensor members = at::empty({steps, records_}, at::TensorOptions(device_).dtype(at::kBool));
  const Stream stream{&key, Purpose::sampling, static_cast<std::uint32_t>(step)};
  gpu::launch(device_,
              gpu::Sample{keyed(stream, records_ / SampleRate::records_per_block),
                          SampleRate::of(sample_rate_), steps, records_, members.data_ptr<bool>()});
  const Tensor places = members.nonzero();
  const Tensor sizes = places.select(1, 0).cpu().bincount({}, steps);
  batches_ = places.select(1, 1).contiguous().split_with_sizes(
      at::IntArrayRef(sizes.data_ptr<std::int64_t>(), steps));
  first_step_ = step;
}

}  // namespace noisefloor
