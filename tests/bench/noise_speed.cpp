// Times the engine's noise beside at::randn, which is torch.randn, on one thread.

#include <algorithm>
#include <chrono>

#include <ATen/ops/randn.h>
#include <fmt/format.h>

#include "engine/compute/random/stream.h"
#include "engine/compute/tensor.h"

int main() {
  using namespace noisefloor;
  at::set_num_threads(1);
  const Key key = Key::from_system();
  Tensor values = at::empty({1 << 18}, at::kFloat);
  std::vector<double> precise(values.numel());
  const Stream stream{&key, Purpose::noise};
  const std::array<std::function<void()>, 3> makers{
      [&] { fill_gaussian(stream, 0, elements<float>(values)); },
      [&] { fill_gaussian(stream, 0, precise); }, [&] { at::randn_out(values, values.sizes()); }};
  std::array<std::array<double, 101>, 3> times{};
  for (std::size_t round = 0; round < times[0].size(); ++round) {
    for (std::size_t i = 0; i < makers.size(); ++i) {
      const auto start = std::chrono::steady_clock::now();
      makers[i]();
      const std::chrono::duration<double, std::nano> took =
          std::chrono::steady_clock::now() - start;
      times[i][round] = took.count() / static_cast<double>(values.numel());
    }
  }
  for (auto& own : times) std::ranges::sort(own);
  std::puts(fmt::format("ns a value: noise {:.2f}, hardened {:.2f}, torch.randn {:.2f}",
                        times[0][50], times[1][50], times[2][50])
                .c_str());
}
