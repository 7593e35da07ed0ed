// Prints the machine's best rate of float32 matrix products on THREADS threads, as JSON. Each
// thread multiplies matrices of its own, by the engine's code or by LibTorch's, whichever is
// faster.

#include <chrono>

#include <fmt/format.h>

#include "engine/compute/kernels/simd_gemm.h"
#include "engine/compute/tensor.h"

int main(int count, char** arguments) try {
  using namespace noisefloor;
  const int threads = count > 1 ? std::stoi(arguments[1]) : 1;
  at::set_num_threads(threads);
  double best = 0;
  for (const std::int64_t n : {192, 384, 768}) {
    const Tensor matrices = at::full({threads, 3, n, n}, 0.5, at::kFloat);
    const std::int64_t repeats = 1 + 1'000'000'000 / (n * n * n);
    for (int round = 0; round < 10; ++round) {
      const auto start = std::chrono::steady_clock::now();
      at::parallel_for(0, threads, 1, [&](std::int64_t thread, std::int64_t /*end*/) {
        const Tensor own = matrices[thread];
        auto* a = own.data_ptr<float>();
        for (std::int64_t i = 0; i < repeats; ++i) {
          if (round % 2 == 0) {
            simd::gemm(n, n, n, simd::MatrixView{a, n, 1}, {a + n * n, n, 1}, {a + 2 * n * n, n});
          } else {
            own[2].addmm_(own[0], own[1], 0);
          }
        }
      });
      const std::chrono::duration<double> took = std::chrono::steady_clock::now() - start;
      best = std::max(best, static_cast<double>(2 * n * n * n * repeats * threads) / took.count());
    }
  }
  fmt::print("{{\"operations_per_second\": {}}}\n", best);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
