#include "engine/nn/graph/program.h"

#include "engine/base/checksum.h"
#include "engine/base/text.h"

namespace noisefloor::graph {
namespace {

const std::map<std::string, at::ScalarType>& named_types() {
  static const std::map<std::string, at::ScalarType> types{
      {"float32", at::kFloat}, {"int64", at::kLong},
      {"int32", at::kInt},     {"int16", at::kShort},
      {"int8", at::kChar},     {"uint8", at::kByte},
      {"bool", at::kBool},     {"complex64", at::kComplexFloat}};
  return types;
}

}  // namespace

std::string type_name(at::ScalarType type) {
  for (const auto& [name, known] : named_types()) {
    if (known == type) return name;
  }
  refuse("it uses numbers of the type {}, which is not supported", c10::toString(type));
}

at::ScalarType type_named(const std::string& name) {
  const auto found = named_types().find(name);
  if (found == named_types().end()) refuse("there is no type {}", in_quotes(name));
  return found->second;
}

std::vector<ModelInput> Program::inputs() const {
  std::vector<ModelInput> all;
  for (const Json& input : graph.at("inputs"))
    all.push_back({input.at("name"), input.at("shape"), type_named(input.at("type"))});
  return all;
}

std::string Program::fingerprint() const {
  std::string parts = graph.dump();
  for (const NamedTensors* tensors : {&state, &constants}) {
    for (const auto& [name, tensor] : *tensors) parts += name + tensor_hash(tensor);
  }
  return sha256(parts);
}

void write_program(const Program& program, const fs::path& folder) {
  write_file(folder / graph_file, program.graph.dump() + '\n');
  write_safetensors(folder / constants_file, program.constants);
}

Program read_program(const fs::path& folder, const fs::path& weights) {
  const fs::path path = folder / graph_file;
  Program program{in_file(path, [&] { return parse_json(read_file(path, 256 << 20)); }),
                  read_safetensors(weights, Integers::kept),
                  read_safetensors(folder / constants_file, Integers::kept)};
  if (!program.graph.is_object() || program.graph.value("version", Json()) != 1)
    refuse("{}: it is not a graph of version 1, which this Noisefloor reads", path.string());
  return program;
}

}  // namespace noisefloor::graph
