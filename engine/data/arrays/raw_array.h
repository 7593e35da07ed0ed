#pragma once

#include "engine/base/byte_stream.h"
#include "engine/base/record_files.h"
#include "engine/base/shape.h"
#include "engine/compute/tensor.h"

// The readers of the array formats (IDX, NumPy and CIFAR-10), and what they share.
namespace noisefloor {

inline constexpr std::size_t max_array_axes = 8;

/// Inputs and labels as a file holds them. `x` is undefined for a split that the file lacks.
struct RawRecords {
  Tensor x;
  Tensor y;                            ///< Undefined where the labels are words, or there are none.
  std::vector<std::string> words;      ///< A label for each record.
  std::vector<std::uint64_t> persons;  ///< A person_id for each record, if an array has those.
  std::vector<Tensor>
      others;   ///< A model's inputs after the first; undefined where one is missing.
  Tensor mask;  ///< The array attention_mask, if there is one.
};

struct RawSplits {
  RawRecords train;
  RawRecords test;
  std::vector<std::string> class_names;  ///< For labels that are numbers from 0, if it has them.
  std::string notice;
  std::string person;                     ///< The persons' array or file grouping, if any.
  std::vector<std::string> other_arrays;  ///< See DataSummary.
  bool has_whole_labels = false;          ///< Whether the labels' array has an integer type.
  std::vector<Shape> input_shapes;        ///< Of each input of a user's own model.
};

/// The rest of `stream`, which must be exactly the values of `shape`, at `width` bytes each. A
/// header cannot make it allocate more than the stream holds.
std::string read_values(ByteStream& stream, const Shape& shape, std::int64_t width,
                        const Monitor& monitor);

/// The same as a tensor. A large one is mapped from a file of records, and must not be changed.
Tensor read_tensor(ByteStream& stream, const Shape& shape, at::ScalarType type, bool big_endian,
                   const Monitor& monitor, const RecordOrigin& origin = {});

/// Makes a tensor that owns `bytes`. Refuses a shape that does not match their number.
Tensor tensor_from_bytes(std::string bytes, const Shape& shape, at::ScalarType type,
                         bool big_endian = false);

/// One file in MNIST's IDX format, gzipped or not: two zero bytes, a type, a number of axes,
/// big-endian sizes, then the values.
Tensor read_idx(const fs::path& path, const Monitor& monitor = unmonitored);

/// The splits of a folder of IDX files, or an images file and the labels file beside it.
RawSplits read_idx_splits(const fs::path& path, bool needs_labels, const Monitor& monitor);

/// One array in NumPy's .npy format, versions 1 to 3, in either order and endianness. Numbers come
/// as `x`, and strings as `words`.
RawRecords read_npy(ByteStream& stream, const Monitor& monitor = unmonitored,
                    const RecordOrigin& origin = {});

/// An .npz archive, a folder of .npy files, or one of those with its labels in a file beside it.
/// The arrays are found by their usual names. `person` is data.person.
RawSplits read_numpy_splits(const fs::path& path, bool needs_labels, const Json& person,
                            const Monitor& monitor);

/// The same for arrays that have the names of a model's `inputs`, of which the first may be x or
/// input_ids instead. Nothing if there is no such array, or if read_numpy_splits is enough.
std::optional<RawSplits> read_named_splits(const fs::path& path,
                                           const std::vector<std::string>& inputs,
                                           bool needs_labels, const Json& person,
                                           const Monitor& monitor);

/// CIFAR-10's binary version, in which a record is a label byte and 3×32×32 pixels: one batch, the
/// folder of batches, or the tar archive of that.
RawSplits read_cifar_splits(const fs::path& path, const Monitor& monitor);

}  // namespace noisefloor
