#include "engine/compute/kernels/norms.h"

#include <limits>

#include "engine/compute/kernels/dispatch.h"
#include "engine/compute/kernels/product.h"
#include "engine/compute/kernels/simd.h"

namespace noisefloor {
namespace {

/// The most that the sum of `values` squares can lose when denormals are flushed to zero. It
/// matters because the sum may then be multiplied by a factor near 1e38.
double flushed_squares(std::int64_t values) {
  return double{std::numeric_limits<float>::min()} * static_cast<double>(values);
}

/// Where the terms of different positions cancel, their sum can be all rounding error. So this
/// share of their absolute values is added to it. The terms come from dot products of `length`
/// values.
double rounding_margin(std::int64_t length) { return 1e-5 + static_cast<double>(length) * 0x1p-32; }

/// Sums the terms of each example. The margin is wider than rounding_margin, because a library may
/// add up a dot product sequentially, and lose up to half an ulp with each value.
Tensor sum_with_margin(const Tensor& terms, std::int64_t length) {
  const double share = rounding_margin(length) + static_cast<double>(length) * 0x1p-24;
  const Tensor total = terms.flatten(1).sum(1).clamp_min_(0);
  return total.add_(terms.abs_().flatten(1).sum(1), share);
}

Tensor gram(const Tensor& rows) { return product(rows, rows.mT()); }

/// One example at a time, so that its two Gram matrices stay in the cache. `start` gives the first
/// row of an example, and none has more than `longest`.
template <typename Start>
Tensor ghost_norms_on_cpu(const Tensor& a, const Tensor& g, std::int64_t count,
                          std::int64_t longest, const Start& start) {
  const std::array widths{a.size(-1), g.size(-1)};
  const std::array data{a.const_data_ptr<float>(), g.const_data_ptr<float>()};
  Tensor norms = at::empty({count}, a.options());
  const auto results = elements<float>(norms);
  const std::int64_t grain = (1 << 15) / (longest * (widths[0] + widths[1])) + 1;
  at::parallel_for(0, count, grain, [&](std::int64_t begin, std::int64_t end) {
    const Tensor scratch = at::empty({2, longest, longest}, a.options());
    const std::array grams{scratch.data_ptr<float>(),
                           scratch.data_ptr<float>() + scratch.stride(0)};
    for (std::int64_t i = begin; i < end; ++i) {
      const std::int64_t positions = start(i + 1) - start(i);
      const std::array floors{flushed_squares(positions * widths[0]),
                              flushed_squares(positions * widths[1])};
      const double share = positions == 1 ? 0 : rounding_margin(widths[0] + widths[1]);
      for (const int k : {0, 1})
        simd::lower_gram(data[k] + start(i) * widths[k], positions, widths[k], grams[k]);
      double total = 0;
      double sizes = 0;
      for (std::int64_t s = 0; s < positions; ++s) {
        const float* a_row = grams[0] + s * positions;
        const float* g_row = grams[1] + s * positions;
        const double own = (a_row[s] + floors[0]) * (g_row[s] + floors[1]);
        const auto [sum, size] = simd::signed_and_absolute_dot(a_row, g_row, s);
        total += own + 2 * sum;
        sizes += own + 2 * size;
      }
      results[i] = static_cast<float>(std::max(total, 0.0) + share * sizes);
    }
  });
  return norms;
}

}  // namespace

Tensor squared_row_norms(const Tensor& rows) {
  const std::int64_t length = rows.size(1);
  if (uses_simd(rows)) {
    const Tensor dense = rows.contiguous();
    Tensor norms = at::empty({rows.size(0)}, rows.options());
    const auto* from = dense.const_data_ptr<float>();
    auto* to = norms.data_ptr<float>();
    at::parallel_for(0, rows.size(0), (1 << 15) / length, [&](std::int64_t i, std::int64_t end) {
      for (; i < end; ++i) to[i] = simd::squared_length(from + i * length, length);
    });
    return norms;
  }
  // A running float32 sum of a million squares can be 0.1% short, so long rows are summed in
  // blocks.
  constexpr std::int64_t block = 512;
  const auto direct = [](const Tensor& part) {
    return at::linalg_vector_norm(part, 2, {-1}).square_();
  };
  if (length <= 2 * block) return direct(rows);
  const std::int64_t whole = length / block * block;
  Tensor squares = direct(rows.slice(1, 0, whole).unflatten(1, {-1, block})).sum(1);
  return whole == length ? squares : squares.add_(direct(rows.slice(1, whole)));
}

Tensor squared_ghost_norms(const Tensor& a, const Tensor& g) {
  if (uses_simd(a)) {
    return ghost_norms_on_cpu(a.contiguous(), g.contiguous(), a.size(0), a.size(1),
                              [positions = a.size(1)](std::int64_t i) { return i * positions; });
  }
  const auto squares = [](const Tensor& rows) {
    if (rows.size(1) == 1)
      return squared_row_norms(rows.flatten(1)).add_(flushed_squares(rows.size(1) * rows.size(2)));
    Tensor products = gram(rows);
    products.diagonal(0, 1, 2).add_(flushed_squares(rows.size(1) * rows.size(2)));
    return products;
  };
  const Tensor terms = squares(a).mul_(squares(g));
  return a.size(1) == 1 ? terms : sum_with_margin(terms, a.size(2) + g.size(2));
}

Tensor squared_ghost_norms(const Tensor& a, const Tensor& g, std::span<const std::int64_t> starts) {
  std::int64_t longest = 1;
  for (std::size_t i = 1; i < starts.size(); ++i)
    longest = std::max(longest, starts[i] - starts[i - 1]);
  return ghost_norms_on_cpu(a.contiguous(), g.contiguous(), std::ssize(starts) - 1, longest,
                            [&](std::int64_t i) { return starts[i]; });
}

Tensor squared_lookup_norms(const Tensor& ids, const Tensor& g) {
  // The Gram matrix of one-hot rows says which positions hold the same token.
  return sum_with_margin(gram(g).mul_(ids.unsqueeze(1) == ids.unsqueeze(2)), g.size(2));
}

Tensor squared_tied_norms(const Tensor& ids, const Tensor& u, const Tensor& a, const Tensor& g) {
  // The product of the two gradients is Σₛₜ gₛ[idₜ] · (aₛ·uₜ).
  const Tensor terms =
      product(a, u.mT()).mul_(g.gather(2, ids.unsqueeze(1).expand({-1, g.size(1), -1}))).flatten(1);
  const Tensor apart = squared_lookup_norms(ids, u) + squared_ghost_norms(a, g);
  const double share = rounding_margin(a.size(2)) + static_cast<double>(a.size(2)) * 0x1p-24;
  return apart.add(terms.sum(1), 2).clamp_min_(0).add_(apart.add(terms.abs().sum(1), 2), share);
}

}  // namespace noisefloor
