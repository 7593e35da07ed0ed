#include "engine/nn/safetensors.h"

#include <cstring>

#include "engine/base/checksum.h"
#include "engine/base/text.h"
#include "engine/data/arrays/raw_array.h"

namespace noisefloor {
namespace {

constexpr std::uint64_t max_header_bytes = 16 << 20;

Shape whole_numbers(const Json& entry, const char* key) {
  const Json list = entry.is_object() ? entry.value(key, Json()) : Json();
  const auto is_size = [](const Json& item) { return item.is_number_unsigned() && item < 1e15; };
  if (!list.is_array() || !std::ranges::all_of(list, is_size)) {
    refuse("its {} is not a list of whole numbers", key);
  }
  return list.get<Shape>();
}

const std::map<Json, at::ScalarType>& stored_types() {
  static const std::map<Json, at::ScalarType> types{
      {"F16", at::kHalf}, {"BF16", at::kBFloat16}, {"F32", at::kFloat},       {"F64", at::kDouble},
      {"I64", at::kLong}, {"I32", at::kInt},       {"I16", at::kShort},       {"I8", at::kChar},
      {"U8", at::kByte},  {"BOOL", at::kBool},     {"C64", at::kComplexFloat}};
  return types;
}

Tensor as_stored(const Tensor& tensor) {
  return tensor.to(at::kCPU, tensor.is_floating_point() ? at::kFloat : tensor.scalar_type())
      .contiguous();
}

Tensor read_entry(const Json& entry, std::string_view data, Integers integers) {
  const auto& types = stored_types();
  const Shape shape = whole_numbers(entry, "shape");
  const Shape range = whole_numbers(entry, "data_offsets");
  const auto type = types.find(entry.value("dtype", Json()));
  if (type == types.end() ||
      (integers == Integers::refused && !c10::isFloatingType(type->second))) {
    refuse("its dtype is {}; expected F32, F64, F16 or BF16",
           describe(entry.value("dtype", Json())));
  }
  if (range.size() != 2 || range[0] > range[1] || range[1] > std::ssize(data)) {
    refuse("its data_offsets lie outside the file's {} bytes of data; the file may be cut short",
           data.size());
  }
  return tensor_from_bytes(std::string(data.substr(range[0], range[1] - range[0])), shape,
                           type->second);
}

}  // namespace

NamedTensors read_safetensors(const fs::path& path, Integers integers) {
  return in_file(path, [&] {
    const std::string bytes = read_file(path);
    std::uint64_t length = 0;
    if (bytes.size() > sizeof length) std::memcpy(&length, bytes.data(), sizeof length);
    if (bytes.starts_with("PK\3\4")) {
      refuse(
          "it looks like a torch.save archive, which can run code; save it with "
          "safetensors.torch.save_file");
    }
    if (length == 0 || length > max_header_bytes || length > bytes.size() - sizeof length) {
      refuse("it is not a safetensors file, or it ends inside its header");
    }
    const std::string_view rest = std::string_view(bytes).substr(sizeof length);
    const Json header = in_file("header", [&] { return parse_json(rest.substr(0, length)); });
    if (!header.is_object()) refuse("its header is not a JSON object");
    NamedTensors tensors;
    std::size_t unclaimed = rest.size() - length;
    for (const auto& item : header.items()) {
      if (item.key() == "__metadata__") continue;
      const Tensor tensor = in_file("tensor " + in_quotes(item.key()), [&] {
        return read_entry(item.value(), rest.substr(length), integers);
      });
      if (tensor.nbytes() > unclaimed) refuse("its tensors overlap");
      unclaimed -= tensor.nbytes();
      if (tensor.is_floating_point() || integers == Integers::kept)
        tensors[item.key()] = as_stored(tensor);
    }
    return tensors;
  });
}

std::string tensor_hash(const Tensor& tensor) {
  const Tensor values =
      (tensor.is_complex() ? tensor.cpu() : tensor.to(at::kCPU, at::kFloat)).contiguous();
  return sha256({static_cast<const char*>(values.const_data_ptr()), values.nbytes()});
}

std::string weights_hash(const NamedTensors& tensors) {
  std::vector<std::string> hashes;
  for (const auto& [name, tensor] : tensors) hashes.push_back(tensor_hash(tensor));
  std::ranges::sort(hashes);
  return sha256(joined(hashes));
}

std::string part_hashes(const NamedTensors& parts) {
  std::string hashes;
  for (const auto& [name, part] : parts) {
    if (part.is_floating_point() && part.numel() > 0 &&
        part.min().item<double>() < part.max().item<double>())
      hashes += ' ' + tensor_hash(part);
  }
  return hashes;
}

std::string safetensors_bytes(const NamedTensors& tensors) {
  Json header{{"__metadata__", {{"format", "pt"}}}};
  std::size_t offset = 0;
  for (const auto& [name, tensor] : tensors) {
    const at::ScalarType type = tensor.is_floating_point() ? at::kFloat : tensor.scalar_type();
    const std::size_t end = offset + tensor.numel() * c10::elementSize(type);
    const auto stored =
        std::ranges::find(stored_types(), type, &std::pair<const Json, at::ScalarType>::second);
    header[name] = {
        {"dtype", stored->first}, {"shape", tensor.sizes().vec()}, {"data_offsets", {offset, end}}};
    offset = end;
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  const std::uint64_t length = text.size();
  std::string bytes(reinterpret_cast<const char*>(&length), sizeof length);
  bytes.reserve(sizeof length + length + offset);
  bytes += text;
  for (const auto& [name, tensor] : tensors) {
    const Tensor values = as_stored(tensor);
    bytes.append(static_cast<const char*>(values.const_data_ptr()), values.nbytes());
  }
  return bytes;
}

void write_safetensors(const fs::path& path, const NamedTensors& tensors) {
  write_file(path, safetensors_bytes(tensors));
}

}  // namespace noisefloor
