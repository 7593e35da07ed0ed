#include "engine/compute/kernels/windows.h"

#include <algorithm>

#include "engine/compute/gpu/driver.h"
#include "engine/compute/kernels/dispatch.h"

namespace noisefloor {
namespace {

constexpr std::int32_t padding = -1;
constexpr std::int32_t beyond_padding = -2;

/// The input coordinate that is read at `place`, which may lie outside the input.
std::int64_t source(const WindowGeometry& geometry, std::size_t axis, std::int64_t place) {
  const std::int64_t size = geometry.input[axis];
  if (place >= 0 && place < size) return place;
  if (place >= size + geometry.pad_after[axis]) return beyond_padding;
  if (geometry.padding_mode == "reflect") return place < 0 ? -place : 2 * (size - 1) - place;
  if (geometry.padding_mode == "replicate") return place < 0 ? 0 : size - 1;
  if (geometry.padding_mode == "circular") return (place + size) % size;
  return padding;
}

std::int32_t tap_at(const WindowGeometry& geometry, const Shape& output, std::int64_t position,
                    std::int64_t offset) {
  std::int64_t tap = 0;
  std::int64_t scale = 1;
  std::int64_t outside = 0;
  for (std::size_t axis = output.size(); axis-- > 0;) {
    const std::int64_t coordinate =
        source(geometry, axis,
               position % output[axis] * geometry.stride[axis] - geometry.pad_before[axis] +
                   offset % geometry.kernel[axis] * geometry.dilation[axis]);
    outside = std::min(outside, coordinate);
    tap += coordinate * scale;
    scale *= geometry.input[axis];
    position /= output[axis];
    offset /= geometry.kernel[axis];
  }
  return static_cast<std::int32_t>(outside < 0 ? outside : tap);
}

template <typename Body>
void for_examples(const Tensor& x, const Body& body) {
  at::parallel_for(0, x.size(0), 1, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t i = begin; i < end; ++i) {
      body([i](const Tensor& t) { return t.data_ptr<float>() + i * t.stride(0); });
    }
  });
}

}  // namespace

Shape WindowGeometry::output() const {
  Shape sizes;
  for (std::size_t axis = 0; axis < input.size(); ++axis) {
    const std::int64_t reach = dilation[axis] * (kernel[axis] - 1) + 1;
    const std::int64_t room = input[axis] + pad_before[axis] + pad_after[axis] - reach;
    if (room < 0) {
      refuse("its {} window does not fit its {} input; use a smaller kernel_size or more padding",
             format_shape(kernel), format_shape(input));
    }
    const std::int64_t wraps = padding_mode == "reflect" ? input[axis] - 1 : input[axis];
    if ((padding_mode == "reflect" || padding_mode == "circular") && pad_after[axis] > wraps) {
      refuse("{} padding of {} is too wide for its {} input", padding_mode, pad_after[axis],
             format_shape(input));
    }
    std::int64_t size = (room + (ceil_mode ? stride[axis] - 1 : 0)) / stride[axis] + 1;
    if (ceil_mode && (size - 1) * stride[axis] >= input[axis] + pad_before[axis]) --size;
    sizes.push_back(size);
  }
  return sizes;
}

Windows::Windows(const WindowGeometry& geometry, std::int64_t channels, at::Device device,
                 bool trims)
    : inputs_(element_count(geometry.input)),
      outputs_(element_count(geometry.output())),
      window_(element_count(geometry.kernel)),
      channels_(channels) {
  const Shape output = geometry.output();
  const auto is_unused = [&](std::int64_t offset) {
    for (std::int64_t position = 0; position < outputs_; ++position) {
      if (tap_at(geometry, output, position, offset) >= 0) return false;
    }
    return trims && window_ > 1;
  };
  while (is_unused(window_ - 1)) --window_;
  for (; is_unused(first_tap_); --window_) ++first_tap_;
  is_identity_ = window_ == 1 && outputs_ == inputs_;
  for (std::int64_t position = 0; position < outputs_; ++position) {
    for (std::int64_t offset = 0; offset < window_; ++offset) {
      taps_.push_back(tap_at(geometry, output, position, first_tap_ + offset));
      is_identity_ = is_identity_ && taps_.back() == position;
    }
  }
  index_for_simd();
  index_for_device(device);
}

void Windows::index_for_simd() {
  const auto width = static_cast<std::int32_t>(channels_);
  std::int32_t to = 0;
  for (const std::int32_t tap : taps_) {
    const std::int32_t from = tap < 0 ? padding : tap * width;
    const bool continues =
        !runs_.empty() &&
        from == (runs_.back().from < 0 ? padding : runs_.back().from + runs_.back().length);
    if (continues) {
      runs_.back().length += width;
    } else {
      runs_.push_back({from, to, width});
    }
    to += width;
  }
}

void Windows::index_for_device(at::Device device) {
  std::vector<std::int64_t> counts(inputs_);
  for (const std::int32_t tap : taps_) {
    if (tap >= 0) ++counts[tap];
  }
  const std::int64_t most = std::max<std::int64_t>(std::ranges::max(counts), 1);
  const Tensor readers = at::full({inputs_, most}, -1, at::kInt);
  const auto reader = elements<std::int32_t>(readers);
  for (std::int32_t i = 0; i < std::ssize(taps_); ++i) {
    if (taps_[i] >= 0) reader[taps_[i] * most + --counts[taps_[i]]] = i;
  }
  device_taps_ = at::tensor(taps_, at::kInt).to(device);
  readers_ = readers.to(device);
}

template <typename Kernel, typename... Inputs>
Tensor Windows::launched(const Shape& shape, const Inputs&... inputs) const {
  const at::Device device = readers_.device();
  Tensor result = at::empty(shape, readers_.options().dtype(at::kFloat));
  const gpu::WindowTables tables{inputs_,
                                 outputs_,
                                 window_,
                                 channels_,
                                 device_taps_.const_data_ptr<std::int32_t>(),
                                 readers_.const_data_ptr<std::int32_t>(),
                                 readers_.size(1)};
  gpu::launch(device, Kernel{tables, shape[0], gpu::address<float>(inputs, device)...,
                             result.data_ptr<float>()});
  return result;
}

Tensor Windows::gather(const Tensor& x) const {
  if (is_identity_) return x;
  const Shape shape{x.size(0), outputs_, window_ * channels_};
  if (!uses_simd(x)) return launched<gpu::GatherWindows>(shape, x);
  Tensor columns = at::empty(shape, x.options());
  for_examples(x, [&](auto of) {
    simd::copy_runs(runs_, {of(x), of(x) + inputs_ * channels_},
                    {of(columns), of(columns) + columns.stride(0)});
  });
  return columns;
}

Tensor Windows::scatter(const Tensor& columns) const {
  const std::int64_t n = columns.size(0);
  if (is_identity_) return columns.view({n, inputs_, channels_});
  if (!uses_simd(columns)) return launched<gpu::ScatterWindows>({n, inputs_, channels_}, columns);
  Tensor x = at::zeros({n, inputs_, channels_}, columns.options());
  for_examples(x, [&](auto of) { simd::add_runs_back(runs_, of(x), of(columns)); });
  return x;
}

Tensor Windows::max(const Tensor& x) const {
  if (!uses_simd(x)) return launched<gpu::MaxOfWindows>({x.size(0), outputs_, channels_}, x);
  Tensor y = at::empty({x.size(0), outputs_, channels_}, x.options());
  for_examples(x, [&](auto of) { simd::max_pool(taps_, window_, channels_, of(x), of(y)); });
  return y;
}

Tensor Windows::max_backward(const Tensor& x, const Tensor& y, const Tensor& grad_y) const {
  if (!uses_simd(x)) return launched<gpu::MaxOfWindowsBackward>(x.sizes().vec(), x, y, grad_y);
  Tensor grad_x = at::zeros(x.sizes(), x.options());
  for_examples(x, [&](auto of) {
    simd::max_pool_backward(taps_, window_, channels_, of(x), of(y), of(grad_y), of(grad_x));
  });
  return grad_x;
}

Tensor Windows::tap_counts(bool with_padding) const {
  const Tensor taps = at::tensor(taps_, at::kInt).view({outputs_, window_});
  return (taps >= (with_padding ? padding : 0)).sum(1).to(readers_.device(), at::kFloat);
}

}  // namespace noisefloor
