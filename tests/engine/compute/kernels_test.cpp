#include <random>

#include <ATen/ops/erfc.h>

#include "engine/compute/kernels/fused_layers.h"
#include "engine/compute/kernels/simd_gemm.h"
#include "tests/engine/fixtures.h"
#include "tests/support/testing.h"

namespace noisefloor::testing {
namespace {

simd::MatrixView view_of(const Tensor& matrix) {
  return {matrix.const_data_ptr<float>(), matrix.stride(0), matrix.stride(1)};
}

class KernelsTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void products_of_any_shape_and_layout_match_double_precision() {
    std::mt19937 random(1);
    const auto size = [&] {
      return static_cast<std::int64_t>(1 + random() %
                                               std::array{9U, 70U, 700U, 1200U}.at(random() % 4));
    };
    const auto matrix = [&](std::int64_t rows, std::int64_t columns) {
      const auto spare = static_cast<std::int64_t>(random() % 3);
      return random() % 2 == 0 ? normal({rows, columns + spare}, random()).narrow(1, 0, columns)
                               : normal({columns, rows + spare}, random()).narrow(1, 0, rows).t();
    };
    for (int trial = 0; trial < 120; ++trial) {
      const std::int64_t m = std::min<std::int64_t>(size(), 300);
      const std::int64_t n = size();
      const std::int64_t k = size();
      const Tensor a = matrix(m, k);
      const Tensor b = matrix(k, n);
      const Tensor memory = at::empty({simd::PackedMatrix::size(k, n)});
      simd::PackedMatrix packed{memory.data_ptr<float>()};
      // The third product reads only what the second has packed.
      const Tensor zeros =
          at::zeros({b.stride(0) * k + b.stride(1) * n}).as_strided(b.sizes(), b.strides());
      for (int way = 0; way < 4; ++way) {
        const Tensor start = normal({m, n + 1}, trial);
        const Tensor c = start.clone();
        const simd::Result result{c.data_ptr<float>(), n + 1, c.data_ptr<float>(), n + 1};
        const bool is_packed = b.stride(0) > 64 || b.stride(1) != 1;
        way == 3 ? simd::gemm_in_bfloat16(m, n, k, view_of(a), view_of(b), result)
                 : simd::gemm(m, n, k, view_of(a), view_of(way == 2 && is_packed ? zeros : b),
                              result, way > 0 ? &packed : nullptr);
        const auto factor = [&](const Tensor& x) {
          return (way == 3 ? x.to(at::kBFloat16) : x).to(at::kDouble);
        };
        const Tensor expected = start.to(at::kDouble);
        expected.narrow(1, 0, n).add_(factor(a).mm(factor(b)));
        QVERIFY2(distance(c, expected) < 1e-5,
                 fmt::format("{}×{}×{}, way {}", m, n, k, way).c_str());
      }
    }
  }

  void gelu_and_its_derivative_match_the_closed_form() {
    const Tensor x = at::cat({at::arange(-15, 15, 1e-3, at::kFloat), at::tensor({-1e30F, 1e30F})});
    const auto [y, slope] = fused_gelu(x);
    const Tensor exact = x.to(at::kDouble);
    const Tensor below = at::erfc(exact / -std::numbers::sqrt2) / 2;
    const Tensor density = (exact.square() / -2).exp() / std::sqrt(2 * std::numbers::pi);
    const Tensor sizes = exact.abs().clamp_min(1);
    QCOMPARE_LT(((y - exact * below) / sizes).abs().max().item<double>(), 3e-7);
    QCOMPARE_LT(((slope - below - exact * density) / sizes).abs().max().item<double>(), 3e-7);
    QVERIFY(fused_gelu(at::full({9}, NAN)).first.isnan().all().item<bool>());
  }

  void softmax_takes_extreme_scores_and_gives_masked_ones_nothing() {
    const Tensor scores = normal({40, 37}, 1) * at::arange(40).unsqueeze(1).square();
    scores.select(1, 5).fill_(-1e30);
    const Tensor weights = fast_softmax(scores.clone());
    QCOMPARE_LT(distance(weights, scores.to(at::kDouble).softmax(1)), 1e-6);
    QCOMPARE(weights.select(1, 5).max().item<float>(), 0);
    scores.select(1, 9).fill_(NAN);
    QVERIFY(fast_softmax(scores).isnan().all().item<bool>());
  }
};

NOISEFLOOR_SUITE(KernelsTest);

}  // namespace
}  // namespace noisefloor::testing

#include "kernels_test.moc"
