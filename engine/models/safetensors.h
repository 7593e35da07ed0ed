#pragma once

#include <map>
#include <string>

#include "engine/base/files.h"
#include "engine/base/tensor.h"

// The safetensors format: the length of a JSON header as 8 little-endian bytes, the header, the
// data.
namespace noisefloor {

using NamedTensors = std::map<std::string, Tensor>;

/// Reads F16, BF16, F32 and F64 tensors, as float32. I64 ones, which are a hub model's counters,
/// are refused unless it `skips_counters`.
NamedTensors read_safetensors(const fs::path& path, bool skips_counters = false);

/// Of the values alone, so that weights are known again however they are named or saved.
std::string weights_hash(const NamedTensors& tensors);

/// Both write float32.
std::string safetensors_bytes(const NamedTensors& tensors);
void write_safetensors(const fs::path& path, const NamedTensors& tensors);

}  // namespace noisefloor
