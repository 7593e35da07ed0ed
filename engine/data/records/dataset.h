#pragma once

#include "engine/compute/tensor.h"
#include "engine/spec/data_summary.h"

namespace noisefloor {

/// Expands a table's stored rows to a model's inputs. A category is stored as one number, which is
/// its place from 1, or 0 for none. Any other input is stored as it is.
struct OneHot {
  Tensor sources;  ///< For each input: the stored column that it comes from.
  Tensor numbers;  ///< For each input: the category that sets it, or 0 if it is a copy.

  explicit operator bool() const { return sources.defined(); }
  Tensor expanded(const Tensor& stored) const;
};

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

  /// If it is defined, record i is row places[i] of x. It spares large arrays a copy.
  Tensor places;
  OneHot one_hot;

  std::int64_t size() const { return (places.defined() ? places : x).size(0); }
  /// Where a model gets the rows. x may stay on the CPU, if a GPU has no room for it.
  at::Device device() const { return (y.defined() ? y : x).device(); }
  std::int64_t units() const { return starts.defined() ? starts.size(0) - 1 : size(); }
  /// For each row, 1 / (the number of rows of its unit), as doubles on the CPU.
  Tensor weights() const;
  /// With `leaves_inputs`, x stays on the CPU, and `rows` sends each batch to the device.
  Records to(at::Device device, bool leaves_inputs = false) const;
  /// The same records with other inputs, one row for each.
  Records with_inputs(Tensor inputs) const { return {std::move(inputs), y, {}, starts}; }

  /// The inputs of these records as x holds them, cut to a `length` above 0.
  Tensor stored(const Tensor& indices, std::int64_t length = 0) const;
  /// These rows, as a model takes them: pixels divided by 255, token ids as int64, and categories
  /// one-hot. It does not wait for a GPU if `indices` are on the CPU or where x is.
  Records rows(const Tensor& indices, std::int64_t length = 0) const;
  /// These records, each as a unit. With `may_share`, a large x is not copied, unless it holds
  /// token ids.
  Records only(const Tensor& indices, bool may_share = true) const;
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

/// The same of the inputs as one row for each record, with categories one-hot. Runs in a workspace
/// of format 1 hold this hash.
std::string expanded_hash(const Dataset& data);

/// Encodes the records of `read` again as `prepared` says, and makes `prepared` their summary.
Dataset encode_as(const Dataset& read, DataSummary prepared, const Monitor& monitor = unmonitored);

/// A Source calls this last. It removes the rows whose class is −1, and sorts the rest by person.
/// For each split, `persons` has each row's person number, or is empty.
void arrange_rows(Dataset& data, const std::array<std::vector<std::int64_t>, 2>& persons);

}  // namespace noisefloor
