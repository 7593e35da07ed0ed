#pragma once

#include "engine/base/byte_stream.h"
#include "engine/base/shape.h"
#include "engine/base/tensor.h"

namespace noisefloor {

inline constexpr std::size_t max_array_axes = 8;

/// Inputs and labels as a file holds them. `x` is undefined for a split that the file lacks.
struct RawRecords {
  Tensor x;
  Tensor y;                            ///< Undefined where the labels are words, or there are none.
  std::vector<std::string> words;      ///< A label for each record.
  std::vector<std::uint64_t> persons;  ///< A person_id for each record, if an array has those.
};

struct RawSplits {
  RawRecords train;
  RawRecords test;
  std::vector<std::string> class_names;  ///< For labels that are numbers from 0, if it has them.
  std::string notice;
  std::string person;                     ///< What names the persons, if anything does.
  std::vector<std::string> other_arrays;  ///< See DataSummary.
  bool has_whole_labels = false;          ///< By the type of their array.
};

/// The rest of `stream`, which must be exactly the values of `shape`, at `width` bytes each. A
/// header cannot make it allocate more than the stream holds.
std::string read_values(ByteStream& stream, const Shape& shape, std::int64_t width,
                        const Monitor& monitor);

/// Takes over `bytes`. Refuses a shape that does not account for exactly those.
Tensor tensor_from_bytes(std::string bytes, const Shape& shape, at::ScalarType type,
                         bool big_endian = false);

}  // namespace noisefloor
