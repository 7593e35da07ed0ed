#include "engine/data/records/length_groups.h"

namespace noisefloor {

Tensor lengths_of(const Tensor& tokens) { return (tokens >= 0).sum(1).cpu(); }

std::vector<LengthGroup> length_groups(const Records& records, const Tensor& numbers,
                                       std::int64_t chunk_size) {
  const auto [sorted, order] =
      records.lengths.index_select(0, numbers).sort(/*stable=*/true, 0, /*descending=*/true);
  const auto lengths = elements<const std::int64_t>(sorted);
  // This many tokens keep a device busy. Larger groups would only add padding.
  const std::int64_t enough = records.device().is_cpu() ? 768 : 16'384;
  std::vector<LengthGroup> groups;
  for (std::int64_t begin = 0; begin < std::ssize(lengths);) {
    const std::int64_t length = lengths[begin];
    const std::int64_t tokens =
        std::min(chunk_size * records.x.size(1), std::max(enough, records.least_group * length));
    const std::int64_t end =
        std::min(begin + std::max<std::int64_t>(tokens / length, 1), std::ssize(lengths));
    groups.push_back({order.slice(0, begin, end), length});
    begin = end;
  }
  return groups;
}

}  // namespace noisefloor
