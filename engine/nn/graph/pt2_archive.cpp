#include <set>

#include "engine/base/archive.h"
#include "engine/base/text.h"
#include "engine/data/arrays/raw_array.h"
#include "engine/nn/graph/program.h"

// The .pt2 format is a zip with a JSON graph, JSON lists of the tensors, and their raw bytes.
// torch/_export/serde/schema.py in PyTorch defines the JSON.
namespace noisefloor::graph {
namespace {

constexpr int known_schema = 8;
constexpr std::int64_t max_example_batch = 256;
constexpr int max_nesting = 16;
constexpr std::size_t max_json_bytes = 512 << 20;

/// Unlike Json, it finds a key quickly among thousands.
using Document = nlohmann::json;

/// The archive's files by their paths below its one top folder.
using Parts = std::map<std::string, std::string>;

Parts read_parts(const fs::path& path) {
  check_is_file(path);
  if (!read_start(path, 4).starts_with("PK"))
    refuse("it is not an archive from torch.export.save, which is a zip file");
  Parts parts;
  std::int64_t total = 0;
  for (ArchiveReader reader(path); const auto name = reader.next_file();) {
    const std::string part = name->substr(name->find('/') + 1);
    std::string& bytes = parts[part];
    if (part.starts_with("data/sample_inputs/") || part.ends_with(".pkl")) continue;
    total += static_cast<std::int64_t>(reader.append_to(bytes, max_file_bytes - total + 1));
    if (total > max_file_bytes) refuse("it is past the limit of {} MB", max_file_bytes >> 20);
  }
  return parts;
}

void check_format(const Parts& parts) {
  if (parts.contains("data.pkl")) {
    refuse(
        "it is from torch.save or TorchScript, and holds a pickle, which can run code; save it "
        "with "
        "torch.export.save(torch.export.export(model, (x,)), \"model.pt2\")");
  }
  if (parts.contains("serialized_exported_program.json") || parts.contains("data/weights/model.pt"))
    refuse(
        "it holds its weights as a pickle, which can run code; save it with PyTorch 2.9 or later");
  if (!parts.contains("archive_format") || parts.at("archive_format") != "pt2" ||
      !parts.contains("archive_version"))
    refuse("it is not an archive from torch.export.save, or it is cut short");
  if (const std::string& version = parts.at("archive_version"); version != "0")
    refuse("its archive version is {}, but this Noisefloor reads version 0", in_quotes(version));
  if (parts.contains("byteorder") && parts.at("byteorder") != "little")
    refuse("it was saved on a big-endian machine");
}

Document document(const Parts& parts, const std::string& name) {
  const auto found = parts.find(name);
  if (found == parts.end()) refuse("it lacks its part {}", in_quotes(name));
  if (found->second.size() > max_json_bytes)
    refuse("its part {} is past the limit of {} MB", name, max_json_bytes >> 20);
  Document parsed = Document::parse(found->second, nullptr, /*allow_exceptions=*/false);
  if (!parsed.is_object()) refuse("its part {} is damaged", in_quotes(name));
  return parsed;
}

at::ScalarType stored_type(const Document& code) {
  static const std::map<int, at::ScalarType> types{
      {1, at::kByte},  {2, at::kChar},      {3, at::kShort},        {4, at::kInt},
      {5, at::kLong},  {6, at::kHalf},      {7, at::kFloat},        {8, at::kDouble},
      {12, at::kBool}, {13, at::kBFloat16}, {10, at::kComplexFloat}};
  const auto found = types.find(code.get<int>());
  if (found == types.end())
    refuse("it uses numbers of PyTorch's type {}, which is not supported", code.get<int>());
  return found->second;
}

at::ScalarType working_type(const Document& code) {
  return c10::isFloatingType(stored_type(code)) ? at::kFloat : stored_type(code);
}

/// A size that may vary is −1.
Shape sizes_of(const Document& list) {
  Shape sizes;
  for (const Document& size : list) sizes.push_back(size.value("as_int", std::int64_t{-1}));
  return sizes;
}

/// The tensors that one of the archive's lists names. Tensors that are the same view of the same
/// bytes, as tied weights are, come out as one.
class TensorReader {
 public:
  explicit TensorReader(Parts& parts) : parts_(parts) {}

  NamedTensors read(const std::string& folder, const Document& list) {
    NamedTensors tensors;
    for (const auto& [name, entry] : list.items())
      tensors[name] = in_file("tensor " + in_quotes(name), [&] { return read_one(folder, entry); });
    return tensors;
  }

 private:
  Tensor read_one(const std::string& folder, const Document& entry) {
    if (entry.at("use_pickle").get<bool>())
      refuse("it is stored as a pickle, which can run code; use plain tensors, not quantised ones");
    const std::string part = folder + entry.at("path_name").get<std::string>();
    const Document& meta = entry.at("tensor_meta");
    const at::ScalarType type = stored_type(meta.at("dtype"));
    const Shape sizes = sizes_of(meta.at("sizes"));
    const Shape strides = sizes_of(meta.at("strides"));
    const std::int64_t offset = meta.at("storage_offset").at("as_int");
    Tensor& tensor = views_[{part, sizes, strides, offset}];
    if (tensor.defined()) return tensor;
    if (element_count(sizes) > max_tensor_values) refuse("it has over 2^31 values");
    if (element_count(sizes) == 0) return tensor = at::empty(sizes, working_type(meta.at("dtype")));

    Tensor& storage = storages_[part];
    if (!storage.defined()) {
      if (!parts_.contains(part)) refuse("the archive lacks its part {}", in_quotes(part));
      const auto count = static_cast<std::int64_t>(parts_[part].size() / c10::elementSize(type));
      storage = tensor_from_bytes(std::move(parts_[part]), {count}, type);
    }
    auto last = static_cast<double>(offset);
    for (std::size_t i = 0; i < std::min(sizes.size(), strides.size()); ++i)
      last += static_cast<double>(sizes[i] - 1) * static_cast<double>(strides[i]);
    if (storage.scalar_type() != type || !(last < static_cast<double>(storage.numel())))
      refuse("its {} values do not fit the bytes that the archive has for it", format_shape(sizes));
    // A view may be part of something larger, which must not come along.
    const Tensor view = storage.as_strided(sizes, strides, offset);
    tensor = view.to(working_type(meta.at("dtype")), false, view.numel() != storage.numel());
    return tensor = tensor.contiguous();
  }

  Parts& parts_;
  std::map<std::string, Tensor> storages_;
  std::map<std::tuple<std::string, Shape, Shape, std::int64_t>, Tensor> views_;
};

/// Copies what the operators need from the archive's nodes, and nothing else.
class NodeReader {
 public:
  Json nodes = Json::array();

  /// `scope` goes before each name, to keep the names of a nested graph apart.
  void read(const Document& graph, const std::string& scope = "", int depth = 0) {
    if (depth > max_nesting) refuse("its graphs are nested over {} deep", max_nesting);
    for (const Document& node : graph.at("nodes")) {
      const std::string target = node.at("target");
      if (target.ends_with(".wrap_with_set_grad_enabled") ||
          target.ends_with(".wrap_with_autocast")) {
        inline_graph(node, scope, depth);
        continue;
      }
      // The messages of assertions may name source files.
      if (target.starts_with("torch.ops.aten._assert_") ||
          target.starts_with("torch.ops.profiler."))
        continue;
      Json arguments = Json::object();
      for (const Document& input : node.at("inputs")) {
        const Document& given = input.at("arg");
        const std::string name = input.at("name");
        if (!given.contains("as_device") && !given.contains("as_layout") && name != "pin_memory")
          arguments[name] = argument(given, scope);
      }
      add(target.starts_with("torch.ops.") ? target.substr(10) : target, node, std::move(arguments),
          names_in(node.at("outputs"), scope));
    }
  }

  static Json argument(const Document& given, const std::string& scope) {
    if (given.size() != 1 || !given.is_object()) refuse("an operator's argument is damaged");
    const std::string kind = given.begin().key();
    const Document& value = given.begin().value();
    if (kind == "as_tensor") return {{"value", scope + value.at("name").get<std::string>()}};
    if (kind == "as_name") return {{"value", scope + value.get<std::string>()}};
    if (kind == "as_scalar_type") return {{"type", type_name(working_type(value))}};
    if (kind == "as_int") return value.get<std::int64_t>();
    if (kind == "as_bool") return value.get<bool>();
    if (kind == "as_string") return value.get<std::string>();
    // JSON has no infinity or NaN, so those are words.
    if (kind == "as_float")
      return value.is_string() ? Json{{"float", value.get<std::string>()}}
                               : Json(value.get<double>());
    static const std::set<std::string> wrappers{"as_sym_int", "as_sym_bool", "as_sym_float",
                                                "as_optional_tensor"};
    if (wrappers.contains(kind)) return unwrapped(value, scope);
    if (!value.is_array()) return {};
    Json list = Json::array();
    const std::string singular = kind.substr(0, kind.size() - 1);
    for (const Document& item : value) {
      if (item.is_array()) refuse("an operator takes a list of lists, which is not supported");
      if (wrappers.contains(singular)) {
        list.push_back(unwrapped(item, scope));
      } else if (singular == "as_tensor") {
        list.push_back({{"value", scope + item.at("name").get<std::string>()}});
      } else if (item.is_primitive()) {
        list.push_back(argument({{singular, item}}, scope));
      }
    }
    return list;
  }

 private:
  static Json unwrapped(const Document& inner, const std::string& scope) {
    if (!inner.is_object() || inner.size() != 1 || inner.begin()->is_array() ||
        (inner.begin()->is_object() && !inner.contains("as_tensor")))
      refuse("an operator's argument is damaged");
    return argument(inner, scope);
  }

  /// The names that a list of arguments refers to; null for an argument that is not named.
  static Json names_in(const Document& list, const std::string& scope) {
    Json names = Json::array();
    for (const Document& given : list) {
      const Json one = argument(given, scope);
      for (const Json& item : one.is_array() ? one : Json::array({one}))
        names.push_back(item.is_object() ? item.value("value", Json()) : Json());
    }
    return names;
  }

  void add(const std::string& op, const Document& source, Json arguments, Json results) {
    if (nodes.size() >= max_operators)
      refuse("it has over {} operators", format_count(max_operators));
    Json& node = nodes.emplace_back(Json{
        {"operator", op}, {"arguments", std::move(arguments)}, {"results", std::move(results)}});
    // The stack lists "key,path,class" for each module, from the outermost on.
    const auto metadata = source.find("metadata");
    const std::string stack =
        metadata == source.end() ? "" : metadata->value("nn_module_stack", "");
    const std::string last = stack.substr(stack.rfind(';') + 1);
    const std::size_t first_comma = last.find(',');
    const std::size_t last_comma = last.rfind(',');
    if (first_comma == last_comma) return;
    node["module"] = last.substr(first_comma + 1, last_comma - first_comma - 1);
    node["class"] = last.substr(last.find_last_of(".,") + 1);
  }

  /// A block under torch.no_grad() or torch.autocast() is a graph of its own.
  void inline_graph(const Document& node, const std::string& scope, int depth) {
    const Document& inputs = node.at("inputs");
    const auto body = std::ranges::find_if(
        inputs, [](const Document& input) { return input.at("arg").contains("as_graph"); });
    if (body == inputs.end()) refuse("a nested graph is missing");
    const Document& graph = body->at("arg").at("as_graph").at("graph");
    const std::string inner = fmt::format("{}{}/", scope, nodes.size());
    const bool sets_gradient = node.at("target").get<std::string>().ends_with("grad_enabled");
    const auto link = [&](const Json& from, const Json& to) {
      add("name", node, {{"self", from}}, Json::array({to}));
    };
    std::size_t given = body - inputs.begin();
    for (const Json& name : names_in(graph.at("inputs"), inner))
      link(argument(inputs.at(++given).at("arg"), scope), name);
    const std::size_t first = nodes.size();
    read(graph, inner, depth + 1);
    for (std::size_t i = first; sets_gradient && i < nodes.size(); ++i)
      nodes[i].emplace("no_grad", !inputs.at(0).at("arg").at("as_bool").get<bool>());
    const Json results = names_in(node.at("outputs"), scope);
    const Document& outputs = graph.at("outputs");
    for (std::size_t i = 0; i < std::min(results.size(), outputs.size()); ++i)
      link(argument(outputs[i], inner), results[i]);
  }
};

void read_input(const std::string& name, const Document& meta, Json& graph) {
  const Shape sizes = sizes_of(meta.at("sizes"));
  if (sizes.empty()) refuse("its input {} is one number, and has no batch axis", in_quotes(name));
  if (sizes[0] > max_example_batch) {
    refuse(
        "its example batch has {} records, and the limit is {}, since that size becomes part of an "
        "export; save it with 2",
        format_count(sizes[0]), max_example_batch);
  }
  const Json batch = sizes[0] < 0 ? Json() : Json(sizes[0]);
  if (!graph["inputs"].empty() && graph["batch"] != batch) {
    refuse("its inputs {} and {} differ along their first axis, which must be the batch",
           in_quotes(graph["inputs"][0]["name"].get<std::string>()), in_quotes(name));
  }
  graph["batch"] = batch;
  graph["inputs"].push_back({{"name", name},
                             {"shape", Shape(sizes.begin() + 1, sizes.end())},
                             {"type", type_name(working_type(meta.at("dtype")))}});
}

void read_signature(const Document& module, const Document& weights, Json& graph) {
  for (const Document& spec : module.at("signature").at("input_specs")) {
    const std::string kind = spec.is_object() && !spec.empty() ? spec.begin().key() : "";
    if (kind == "constant_input") continue;
    if (kind == "user_input" && spec[kind].at("arg").contains("as_tensor")) {
      const std::string name = spec[kind]["arg"]["as_tensor"].at("name");
      read_input(name, module.at("graph").at("tensor_values").at(name), graph);
    } else if (kind == "parameter" || kind == "buffer" || kind == "tensor_constant") {
      const std::string key = spec[kind].at(kind + "_name");
      const bool trains =
          kind == "parameter" && weights.at(key).at("tensor_meta").at("requires_grad").get<bool>();
      graph["tensors"].push_back({{"value", spec[kind].at("arg").at("name").get<std::string>()},
                                  {"key", key},
                                  {"trains", trains}});
    } else {
      refuse("it has an input that is not a tensor, which is not supported");
    }
  }
  if (graph["inputs"].empty()) refuse("it has no input");
  for (const Document& spec : module.at("signature").at("output_specs")) {
    if (spec.contains("user_output")) {
      const Document& output = spec["user_output"].at("arg");
      if (!graph.contains("output") && output.contains("as_tensor"))
        graph["output"] = output["as_tensor"].at("name").get<std::string>();
      continue;
    }
    for (const char* kind : {"buffer", "parameter"}) {
      if (const auto change = spec.find(kind + std::string("_mutation")); change != spec.end())
        graph["changes"].push_back(change->at(kind + std::string("_name")).get<std::string>());
    }
  }
  if (!graph.contains("output")) refuse("it returns no tensor");
}

Program read_archive(const fs::path& path) {
  Parts parts = read_parts(path);
  check_format(parts);
  const Document model = document(parts, "models/model.json");
  if (const int schema = model.at("schema_version").at("major"); schema != known_schema) {
    refuse("its graph has schema version {}, from PyTorch {}, but this Noisefloor reads version {}",
           schema, in_quotes(model.value("torch_version", "")), known_schema);
  }
  const Document weights = document(parts, "data/weights/model_weights_config.json");
  const Document constants = document(parts, "data/constants/model_constants_config.json");
  TensorReader tensors(parts);
  Program program{{{"version", 1},
                   {"batch", nullptr},
                   {"inputs", Json::array()},
                   {"tensors", Json::array()},
                   {"changes", Json::array()}},
                  tensors.read("data/weights/", weights.at("config")),
                  tensors.read("data/constants/", constants.at("config"))};
  const Document& module = model.at("graph_module");
  read_signature(module, weights.at("config"), program.graph);
  NodeReader reader;
  reader.read(module.at("graph"));
  program.graph["nodes"] = std::move(reader.nodes);
  return program;
}

}  // namespace

Program read_pt2(const fs::path& path) {
  return in_file(path, [&] {
    try {
      return read_archive(path);
    } catch (const Document::exception& error) {
      refuse("its graph is damaged: {}", printable(cut_to(error.what(), 200)));
    } catch (const c10::Error& error) {
      refuse("its tensors are damaged: {}", printable(cut_to(error.what_without_backtrace(), 200)));
    }
  });
}

}  // namespace noisefloor::graph
