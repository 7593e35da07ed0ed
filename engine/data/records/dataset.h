#pragma once

#include "engine/compute/tensor.h"
#include "engine/spec/data_summary.h"

namespace noisefloor {

/// x is float, uint8 (pixels) or integer (token ids). y is class numbers, floats [n, outputs],
/// or for next_token the tokens themselves.
struct Records {
  Tensor x;
  Tensor y;
  /// For texts whose padding may be cut off, on the CPU: the number of tokens in each row before
  /// it.
  Tensor lengths;

  /// On the CPU: the first row of each person, and then the number of rows. It is undefined where
  /// each row is a unit.
  Tensor starts;
  /// The fewest texts that are worth a group of their own; see length_groups.
  std::int64_t least_group = 1;

  std::int64_t size() const { return x.size(0); }
  std::int64_t units() const { return starts.defined() ? starts.size(0) - 1 : size(); }
  /// For each row, 1 / (the number of rows of its unit), as doubles on the CPU.
  Tensor weights() const;
  Records to(at::Device device) const { return {x.to(device), y.to(device), lengths, starts}; }

  /// These rows, as a model takes them: pixels divided by 255, and token ids as int64. A `length`
  /// above 0 cuts them to that.
  Records rows(const Tensor& indices, std::int64_t length = 0) const;
};

struct Dataset;

/// Data that has been read, and can be encoded in another way.
class Source {
 public:
  virtual ~Source() = default;

  /// Fills the splits and the groups of `data`, by its summary's encoding, classes and groups. What
  /// a row becomes depends on no other row.
  virtual void encode(Dataset& data, const Monitor& monitor) const = 0;
};

struct Dataset {
  Records train;
  Records test;
  DataSummary summary;
  /// The greatest token id in either split. It is exact, so it must never size a model.
  std::int64_t greatest_token = -1;
  /// For each held-out record, its place in DataSummary::groups or −1; empty without data.group.
  std::vector<std::int64_t> test_groups;
  std::shared_ptr<const Source> source;  ///< Null for records that were made in memory.
  std::vector<Shape> input_shapes;  ///< Of each input of a user's own model, if it reads arrays.
};

/// A hash of the encoded records of both splits. It depends on their order.
std::string encoded_hash(const Dataset& data);

/// Encodes the records of `read` again as `prepared` says, and makes `prepared` their summary.
Dataset encode_as(const Dataset& read, DataSummary prepared, const Monitor& monitor = unmonitored);

/// A Source calls this last. It removes the rows whose class is −1, and sorts the rest by person.
/// For each split, `persons` has each row's person number, or is empty.
void arrange_rows(Dataset& data, const std::array<std::vector<std::int64_t>, 2>& persons);

}  // namespace noisefloor
