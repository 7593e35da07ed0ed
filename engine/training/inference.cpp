#include "engine/training/inference.h"

#include "engine/compute/gpu/driver.h"
#include "engine/data/records/length_groups.h"

namespace noisefloor {

void predict_by_length(const Sequence& layers, const Records& records, const Shards& shards,
                       std::int64_t chunk_size, const std::function<void(double)>& progress,
                       const std::function<void(const Tensor&, const Tensor&)>& take) {
  const Tensor numbers = at::arange(records.size());
  within_memory(chunk_size, [&] {
    const std::vector<LengthGroup> groups = length_groups(records, numbers, chunk_size);
    const std::int64_t per_report = progress ? 8 * shards.count() : std::ssize(groups);
    for (std::int64_t done = 0; done < std::ssize(groups); done += per_report) {
      // Progress is rounded to twentieths, since the number of groups reveals the texts' lengths.
      const std::int64_t twentieths = 20 * done / std::ssize(groups);
      if (progress) progress(static_cast<double>(twentieths) / 20);
      shards.for_chunks(std::min(per_report, std::ssize(groups) - done), 1,
                        [&](int /*shard*/, std::int64_t number, std::int64_t /*end*/) {
                          const auto& [places, length] = groups[done + number];
                          Pass pass;
                          take(gpu::upload(places, records.device()),
                               layers.forward(records.rows(places, length).x, pass));
                        });
    }
  });
}

Tensor predict(const Sequence& layers, const Records& records, const Shards& shards,
               std::int64_t chunk_size, const std::function<void(double)>& progress,
               const Condense& condense) {
  const auto forward = [&](std::int64_t begin, std::int64_t end) {
    Pass pass;
    const Records rows = records.rows(at::arange(begin, end, records.x.options().dtype(at::kLong)));
    const Tensor outputs = layers.forward(rows.x, pass);
    return condense ? condense(outputs, rows.y) : outputs;
  };
  const Tensor first = forward(0, 1);
  Shape shape = first.sizes().vec();
  shape[0] = records.size();
  Tensor outputs = at::empty(shape, first.options());
  if (records.lengths.defined()) {
    predict_by_length(
        layers, records, shards, chunk_size, progress,
        [&](const Tensor& numbers, const Tensor& part) { outputs.index_copy_(0, numbers, part); });
    return outputs;
  }
  const std::int64_t per_report =
      progress ? std::min<std::int64_t>(1024, 8 * shards.count() * chunk_size) : records.size();
  for (std::int64_t done = 0; done < records.size(); done += per_report) {
    if (progress) progress(static_cast<double>(done) / static_cast<double>(records.size()));
    const auto fill = [&](int /*shard*/, std::int64_t begin, std::int64_t end) {
      outputs.slice(0, done + begin, done + end).copy_(forward(done + begin, done + end));
    };
    within_memory(chunk_size, [&] {
      shards.for_chunks(std::min(per_report, records.size() - done), chunk_size, fill);
    });
  }
  return outputs;
}

}  // namespace noisefloor
