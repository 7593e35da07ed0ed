#pragma once

#include <map>

#include "engine/base/files.h"
#include "engine/compute/tensor.h"

// The safetensors format: the length of a JSON header as 8 little-endian bytes, the header, the
// data.
namespace noisefloor {

using NamedTensors = std::map<std::string, Tensor>;

/// Reads F16, BF16, F32 and F64 tensors as float32. I64 tensors, such as the counters in a Hugging
/// Face model, are skipped with `skips_counters` and refused without it.
NamedTensors read_safetensors(const fs::path& path, bool skips_counters = false);

/// A hash of the values alone, so that renaming or re-saving the weights does not change it.
std::string weights_hash(const NamedTensors& tensors);

/// Both write float32.
std::string safetensors_bytes(const NamedTensors& tensors);
void write_safetensors(const fs::path& path, const NamedTensors& tensors);

}  // namespace noisefloor
