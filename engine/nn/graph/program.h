#pragma once

#include "engine/base/json.h"
#include "engine/data/arrays/model_inputs.h"
#include "engine/nn/safetensors.h"

namespace noisefloor::graph {

inline constexpr std::size_t max_operators = 100'000;
inline constexpr std::int64_t max_tensor_values = std::int64_t{1} << 31;

/// A model that torch.export has traced, without the example batch and the source paths that its
/// archive holds. All its floats are float32.
struct Program {
  /// What an export stores as graph.json. docs/architecture.md names its keys.
  Json graph;
  NamedTensors state;      ///< The module's state_dict. Tied names share one tensor.
  NamedTensors constants;  ///< The buffers and constants that the state_dict leaves out.

  std::vector<ModelInput> inputs() const;
  /// Changes with the graph and with any tensor.
  std::string fingerprint() const;
};

/// Reads an archive from torch.export.save. It reads no pickle, and runs no code.
Program read_pt2(const fs::path& path);

inline constexpr const char* graph_file = "graph.json";
inline constexpr const char* constants_file = "constants.safetensors";

/// Writes graph_file and constants_file into `folder`. With the state_dict, they are the program.
void write_program(const Program& program, const fs::path& folder);
Program read_program(const fs::path& folder, const fs::path& weights);

/// PyTorch's name for a type that a program may use, such as "int64", and the reverse.
std::string type_name(at::ScalarType type);
at::ScalarType type_named(const std::string& name);

}  // namespace noisefloor::graph
