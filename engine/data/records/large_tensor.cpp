#include "engine/data/records/large_tensor.h"

#include "engine/base/record_files.h"

namespace noisefloor {
namespace {

std::int64_t rows_in_a_block(const Tensor& x) {
  return (1 << 20) * x.size(0) / (x.numel() + 1) + 1;
}

}  // namespace

Tensor empty_large(const Shape& shape, at::ScalarType type) {
  const std::size_t bytes = c10::multiply_integers(shape) * c10::elementSize(type);
  return at::from_blob(
      allocate_large(bytes), shape, [bytes](void* memory) { free_large(memory, bytes); },
      at::TensorOptions(type));
}

std::vector<Tensor> in_blocks(const Tensor& x) { return x.split(rows_in_a_block(x)); }

Tensor convert_rows(const Tensor& x, const std::function<Tensor(const Tensor&)>& convert) {
  const Tensor first = convert(x.slice(0, 0, 1));
  Shape shape = first.sizes().vec();
  shape[0] = x.size(0);
  Tensor result = empty_large(shape, first.scalar_type());
  const std::int64_t rows = std::min(rows_in_a_block(x), rows_in_a_block(result));
  for (std::int64_t done = 0; done < x.size(0); done += rows)
    result.slice(0, done, done + rows).copy_(convert(x.slice(0, done, done + rows)));
  return result;
}

}  // namespace noisefloor
