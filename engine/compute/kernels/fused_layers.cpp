#include "engine/compute/kernels/fused_layers.h"

#include <ATen/ops/_softmax_backward_data.h>

#include "engine/compute/kernels/dispatch.h"
#include "engine/compute/kernels/simd_layers.h"

namespace noisefloor {
namespace {

/// The entries of a tensor along its first axis.
struct RowPointers {
  explicit RowPointers(const Tensor& tensor)
      : data(tensor.data_ptr<float>()), stride(tensor.stride(0)) {}
  float* operator[](std::int64_t row) const { return data + row * stride; }

  float* data;
  std::int64_t stride;
};

/// Calls `body` with the same entry of each of `tensors`, for every entry.
template <typename Body, typename... Tensors>
void for_rows(const Body& body, const Tensor& first, const Tensors&... others) {
  const std::int64_t grain = (1 << 14) * first.size(0) / (first.numel() + 1) + 1;
  const std::array all{RowPointers(first), RowPointers(others)...};
  at::parallel_for(0, first.size(0), grain, [&](std::int64_t begin, std::int64_t end) {
    for (std::int64_t row = begin; row < end; ++row)
      std::apply([&](const auto&... each) { body(each[row]...); }, all);
  });
}

/// Keeps a weight of ones and a bias of zeros alive, for a normalisation that lacks its own.
struct NormalisationSetup {
  NormalisationSetup(const FusedNormalisation& layer, const Tensor& x)
      : weight(layer.weight.defined() ? layer.weight : at::ones({x.size(2)}, x.options())),
        bias(layer.bias.defined() ? layer.bias : at::zeros({x.size(2)}, x.options())),
        how{x.size(1),
            x.size(2),
            layer.groups,
            layer.centres,
            static_cast<float>(layer.eps),
            elements<const float>(weight).data(),
            elements<const float>(bias).data()} {
    TORCH_CHECK(x.is_contiguous() && weight.numel() == x.size(2) && bias.numel() == x.size(2),
                "FusedNormalisation: the sizes disagree");
  }

  Tensor weight;
  Tensor bias;
  simd::Normalisation how;
};

}  // namespace

std::pair<Tensor, Tensor> fused_gelu(const Tensor& x) {
  const Tensor dense = x.is_non_overlapping_and_dense() ? x : x.contiguous();
  const Tensor y = at::empty_like(dense);
  const Tensor slope = at::empty_like(dense);
  at::parallel_for(0, y.numel(), 1 << 15, [&](std::int64_t begin, std::int64_t end) {
    simd::gelu(dense.const_data_ptr<float>() + begin, y.data_ptr<float>() + begin,
               slope.data_ptr<float>() + begin, end - begin);
  });
  return {y, slope};
}

Tensor fast_softmax(const Tensor& scores) {
  if (!uses_simd(scores)) return scores.softmax(-1);
  const std::int64_t length = scores.size(-1);
  Tensor y = scores.contiguous();
  for_rows([&](float* row) { simd::softmax(row, length); }, y.view({-1, length}));
  return y;
}

Tensor fast_softmax_backward(const Tensor& y, const Tensor& grad_y) {
  if (!uses_simd(y)) return at::_softmax_backward_data(grad_y, y, -1, y.scalar_type());
  const std::int64_t length = y.size(-1);
  Tensor gradient = grad_y.contiguous();
  for_rows([&](const float* row, float* grad) { simd::softmax_backward(row, grad, length); },
           y.view({-1, length}), gradient.view({-1, length}));
  return gradient;
}

Tensor sum_positions(const Tensor& x) {
  if (!uses_simd(x) || !x.is_contiguous() || x.size(2) < 8) return x.sum(1);
  const std::int64_t count = x.size(1);
  const std::int64_t length = x.size(2);
  Tensor sums = at::empty({x.size(0), length}, x.options());
  for_rows([&](const float* rows, float* sum) { simd::sum_rows(rows, count, length, sum); }, x,
           sums);
  return sums;
}

std::pair<Tensor, Tensor> FusedNormalisation::forward(const Tensor& x) const {
  const NormalisationSetup setup(*this, x);
  const Tensor y = at::empty(x.sizes(), x.options());
  const Tensor statistics = at::empty({x.size(0), setup.how.statistics()}, x.options());
  for_rows([&](auto... rows) { simd::normalise(setup.how, rows...); }, x, y, statistics);
  return {y, statistics};
}

FusedNormalisation::Gradients FusedNormalisation::backward(const Tensor& x,
                                                           const Tensor& statistics,
                                                           const Tensor& grad_y) const {
  const NormalisationSetup setup(*this, x);
  const auto per_channel = [&] { return at::empty({x.size(0), x.size(2)}, x.options()); };
  Gradients result{at::empty(x.sizes(), x.options()), per_channel(), per_channel()};
  for_rows(
      [&](const float* input, const float* kept, const float* grad, auto... results) {
        simd::normalise_backward(setup.how, input, kept, grad, {results...});
      },
      x, statistics, grad_y.contiguous().view(x.sizes()), result.input, result.weight, result.bias);
  return result;
}

std::pair<Tensor, Tensor> FusedLstm::forward() {
  const std::int64_t size = memory_before.size(1);
  const auto state = [&] { return at::empty(memory_before.sizes(), gates.options()); };
  const Tensor memory = state();
  const Tensor hidden = state();
  tanh_memory = state();
  for_rows([&](float* own, const float* before, float* squashed,
               auto... results) { simd::lstm({size, own, before, squashed}, results...); },
           gates, memory_before, tanh_memory, memory, hidden);
  return {hidden, memory};
}

Tensor FusedLstm::backward(const Tensor& grad_hidden, const Tensor& grad_memory,
                           const Tensor& grad_gates) const {
  const std::int64_t size = memory_before.size(1);
  Tensor grad_before = at::empty(memory_before.sizes(), gates.options());
  for_rows(
      [&](float* own, const float* before, float* squashed, auto... gradients) {
        simd::lstm_backward({size, own, before, squashed}, gradients...);
      },
      gates, memory_before, tanh_memory, grad_hidden.contiguous(), grad_memory.contiguous(),
      grad_gates, grad_before);
  return grad_before;
}

}  // namespace noisefloor
