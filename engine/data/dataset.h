#pragma once

#include <optional>

#include "engine/base/tensor.h"
#include "engine/data/data_spec.h"

namespace noisefloor {

/// x is float, uint8 (pixels) or integer (token ids). y is class numbers, or floats [n, outputs].
struct Records {
  Tensor x;
  Tensor y;
  /// For a pretrained model's texts, on the CPU: how many of a row's tokens come before its
  /// padding, which is negative and may be cut off.
  Tensor lengths;

  std::int64_t size() const { return x.size(0); }
  Records to(at::Device device) const { return {x.to(device), y.to(device), lengths}; }

  /// These rows, as a model takes them: pixels divided by 255, and token ids as int64. A `length`
  /// above 0 cuts them to that.
  Records rows(const Tensor& indices, std::int64_t length = 0) const;
};

/// Both splits after a model's fixed first layers.
struct FixedFeatures {
  Json layers;
  Records train;
  Records test;
  /// Where those layers give sequences: a row for each token, which the splits hold the numbers of.
  Tensor tokens;
};

namespace pretrained {
struct BaseModel;
}

struct Dataset {
  Records train;
  Records test;
  DataSummary summary;
  /// In either split. It is for checks, never for sizing a model.
  std::int64_t greatest_token = -1;
  /// For each held-out record, its place in DataSummary::groups; empty without data.group.
  std::vector<std::int64_t> test_groups;
  /// The last ones that a run computed, kept for the next run on this data.
  mutable std::optional<FixedFeatures> features;
  /// Null without DataSpec::pretrained.
  std::shared_ptr<const pretrained::BaseModel> base;
};

/// Of both splits as a model sees them, in their order.
std::string encoded_hash(const Dataset& data);

/// Reads, splits and encodes. Nothing is fitted to the training records (privacy rule 6). A
/// pretrained model is read too, and downloaded if need be.
Dataset load_dataset(const DataSpec& spec, const Monitor& monitor = unmonitored);

}  // namespace noisefloor
