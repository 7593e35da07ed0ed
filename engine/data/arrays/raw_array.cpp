#include "engine/data/arrays/raw_array.h"

#include <algorithm>

namespace noisefloor {
namespace {

std::int64_t byte_count(const Shape& shape, std::int64_t width) {
  if (shape.size() > max_array_axes)
    refuse("it has {} axes; the limit is {}", shape.size(), max_array_axes);
  return element_count(shape) * width;
}

void check_size(std::int64_t held, const Shape& shape, std::int64_t expected) {
  if (held == expected) return;
  refuse("its header promises {} values in {} bytes, but it holds {}", format_shape(shape),
         expected, held > expected ? "more" : fmt::format("{} bytes; it may be cut short", held));
}

void swap_bytes(std::string& bytes, std::int64_t width) {
  for (auto value = bytes.begin(); width > 1 && bytes.end() - value >= width; value += width)
    std::reverse(value, value + width);
}

void check_limit(const Shape& shape, std::int64_t expected, std::int64_t limit) {
  if (expected > limit)
    refuse("its header promises {} values, which is past the limit of {} MB", format_shape(shape),
           limit >> 20);
}

}  // namespace

std::string read_values(ByteStream& stream, const Shape& shape, std::int64_t width,
                        const Monitor& monitor) {
  const std::int64_t expected = byte_count(shape, width);
  check_limit(shape, expected, max_file_bytes);
  std::string bytes = stream.read(expected + 1, monitor);
  check_size(std::ssize(bytes), shape, expected);
  return bytes;
}

Tensor read_tensor(ByteStream& stream, const Shape& shape, at::ScalarType type, bool big_endian,
                   const Monitor& monitor, const RecordOrigin& origin) {
  const auto width = static_cast<std::int64_t>(c10::elementSize(type));
  const std::int64_t expected = byte_count(shape, width);
  check_limit(shape, expected, max_data_bytes);
  const RecordFolder::Sizes sizes = RecordFolder::sizes();
  if (expected <
      (origin.kept_file.empty() ? std::max(sizes.in_memory, sizes.least_kept) : sizes.least_kept))
    return tensor_from_bytes(read_values(stream, shape, width, monitor), shape, type, big_endian);
  std::optional<ParsedRecords> values = find_kept(origin);
  if (!values || std::ssize(values->bytes) != expected) {
    stream.max_bytes = 2 * max_data_bytes;
    RecordWriter writer(origin);
    std::int64_t held = 0;
    for (std::string block; held <= expected && stream.append_to(block, 1 << 22, monitor) > 0;
         block.clear()) {
      if (big_endian) swap_bytes(block, width);
      writer.write(block);
      held += std::ssize(block);
    }
    check_size(held, shape, expected);
    values = writer.finish();
  }
  return at::from_blob(
      values->mapping.get(), shape, [owner = values->mapping](void*) {}, at::TensorOptions(type));
}

Tensor tensor_from_bytes(std::string bytes, const Shape& shape, at::ScalarType type,
                         bool big_endian) {
  const auto width = static_cast<std::int64_t>(c10::elementSize(type));
  check_size(std::ssize(bytes), shape, byte_count(shape, width));
  if (big_endian) swap_bytes(bytes, width);
  const auto owner = std::make_shared<std::string>(std::move(bytes));
  return at::from_blob(owner->data(), shape, [owner](void*) {}, at::TensorOptions(type));
}

}  // namespace noisefloor
