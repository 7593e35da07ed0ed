#pragma once

#include <map>

#include "engine/base/files.h"
#include "engine/compute/tensor.h"

// The safetensors format: the length of a JSON header as 8 little-endian bytes, the header, the
// data.
namespace noisefloor {

using NamedTensors = std::map<std::string, Tensor>;

/// What becomes of integers and booleans, such as the counters in a Hugging Face model.
enum class Integers { refused, skipped, kept };

/// Reads F16, BF16, F32 and F64 tensors as float32.
NamedTensors read_safetensors(const fs::path& path, Integers integers = Integers::refused);

/// A hash of a tensor's values as float32.
std::string tensor_hash(const Tensor& tensor);

/// A hash of the values alone, so that renaming or re-saving the weights does not change it.
std::string weights_hash(const NamedTensors& tensors);

/// A space and a hash for each tensor whose values are not all the same. By these the ledger knows
/// a tensor in another model too, as under a new head or with adapters.
std::string part_hashes(const NamedTensors& parts);

/// Both write floats as float32.
std::string safetensors_bytes(const NamedTensors& tensors);
void write_safetensors(const fs::path& path, const NamedTensors& tensors);

}  // namespace noisefloor
