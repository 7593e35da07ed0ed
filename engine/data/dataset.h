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

  /// On the CPU: the first row of each person, and then the number of rows. It is undefined where
  /// each row is a unit.
  Tensor starts;

  std::int64_t size() const { return x.size(0); }
  std::int64_t units() const { return starts.defined() ? starts.size(0) - 1 : size(); }
  /// For each row, one over the rows that its unit has, as doubles on the CPU.
  Tensor weights() const;
  Records to(at::Device device) const { return {x.to(device), y.to(device), lengths, starts}; }

  /// These rows, as a model takes them: pixels divided by 255, and token ids as int64. A `length`
  /// above 0 cuts them to that.
  Records rows(const Tensor& indices, std::int64_t length = 0) const;
};

/// Both splits after a model's fixed first layers.
struct FixedFeatures {
  Json layers;
  std::string inputs;  ///< A hash of what they were computed from.
  Tensor train;
  Tensor test;
  /// Where those layers give sequences: a row for each token, which the splits hold the numbers of.
  Tensor tokens;
};

namespace pretrained {
struct BaseModel;
}

struct Dataset;

/// Data that has been read, and can be encoded in another way.
class Source {
 public:
  Source() = default;
  virtual ~Source() = default;
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  /// Fills the splits and the groups of `data`, by its summary's encoding, classes and groups. What
  /// a row becomes depends on no other row.
  virtual void encode(Dataset& data, const Monitor& monitor) const = 0;
};

struct Dataset {
  Records train;
  Records test;
  DataSummary summary;
  /// In either split. It is for checks, never for sizing a model.
  std::int64_t greatest_token = -1;
  /// For each held-out record, its place in DataSummary::groups or −1; empty without data.group.
  std::vector<std::int64_t> test_groups;
  /// The last ones that a run computed, kept for the next run on this data.
  std::shared_ptr<FixedFeatures> features = std::make_shared<FixedFeatures>();
  std::shared_ptr<const Source> source;  ///< Null for records that were made in memory.
  /// Null without DataSpec::pretrained.
  std::shared_ptr<const pretrained::BaseModel> base;
  /// The same as it was read, before its head was fitted to the classes.
  std::shared_ptr<const pretrained::BaseModel> unfitted_base;
};

/// Of both splits as a model sees them, in their order.
std::string encoded_hash(const Dataset& data);

/// Reads, splits and encodes, with exact statistics. A pretrained model is read too, and downloaded
/// if need be.
Dataset load_dataset(const DataSpec& spec, const Monitor& monitor = unmonitored);

/// The records of `read` as `prepared` says to encode them, with that for their summary.
Dataset encode_as(const Dataset& read, DataSummary prepared, const Monitor& monitor = unmonitored);

/// For a Source. Takes out the rows whose class is −1, and brings each person's rows together.
/// `persons` has a number for each row of each split, or is empty.
void arrange_rows(Dataset& data, const std::array<std::vector<std::int64_t>, 2>& persons);

}  // namespace noisefloor
