#pragma once

#include "engine/classroom/points.h"
#include "engine/data/records/dataset.h"
#include "engine/spec/progress.h"

namespace noisefloor::classroom {

/// The points as records of two classes, with their coordinates times `scale`.
inline Dataset plane_data(const std::vector<Point>& points, double scale) {
  std::vector<float> places;
  std::vector<std::int64_t> labels;
  for (const Point& point : points) {
    places.insert(places.end(), {point.x, point.y});
    labels.push_back(point.label);
  }
  const Records records{at::tensor(places).view({-1, 2}) * scale, at::tensor(labels, at::kLong)};
  return {records,
          records,
          {.input = {{2}},
           .classes = {"blue", "orange"},
           .outputs = 2,
           .train_records = records.size()}};
}

/// Models this small are quickest on one thread of the CPU.
inline ComputeConfig plane_compute() {
  return {.device = "cpu", .chunk_size = 1024, .is_repeatable = true, .memory_limit = 1 << 28};
}

}  // namespace noisefloor::classroom
