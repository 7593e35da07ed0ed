#include "engine/nn/graph/imported_model.h"

#include "engine/base/text.h"
#include "engine/nn/graph/graph_layer.h"
#include "engine/nn/graph/one_example.h"
#include "engine/nn/graph/trace.h"

namespace noisefloor::graph {
namespace {

/// The batch that a model is traced with, if it takes any size. The trial uses at most this many.
constexpr std::int64_t sample_batch = 3;

/// Floats are normal. Integers are 0 or 1, which suits token ids and masks alike, and each row
/// starts with a 1, so that none is all padding.
Tensors made_up_batch(const Program& program, const std::vector<Shape>& shapes) {
  const Json& fixed = program.graph.at("batch");
  const std::int64_t batch = fixed.is_null() ? sample_batch : fixed.get<std::int64_t>();
  const Key key = Key::from_seed(0);
  Tensors samples;
  for (const ModelInput& input : program.inputs()) {
    Shape shape = shapes.at(samples.size());
    shape.insert(shape.begin(), batch);
    if (const std::int64_t count = element_count(shape); count == 0 || count > max_tensor_values)
      refuse("its example batch is {}, which is empty or too large; export it with 2 examples",
             format_shape(shape));
    Tensor values = at::empty(shape, at::kFloat);
    fill_gaussian({&key, Purpose::weights, 0, static_cast<std::uint32_t>(samples.size())}, 0,
                  elements<float>(values));
    if (input.type != at::kFloat) values.gt_(0).view({batch, -1}).select(1, 0).fill_(1);
    samples.push_back(values.to(input.type));
  }
  return samples;
}

/// The loss needs scores, so a last softmax or sigmoid is left out. `predict` applies it again.
bool drop_last_activation(Graph& graph, const std::string& task) {
  const Shape shape = graph.values[graph.output].shape;
  ValueId id = graph.output;
  while (const Node* node = graph.made_by(id, "reshape")) id = node->operands[0];
  const Node* last = nullptr;
  if (task == "multi_label" || (task == "classification" && shape == Shape{1})) {
    last = graph.made_by(id, "sigmoid");
  } else if (task != "regression") {
    for (const char* name : {"softmax", "_softmax"})
      last = last != nullptr ? last : graph.made_by(id, name);
    if (last != nullptr && last->call.self().size(last->call["dim"].toInt()) != shape.back())
      return false;
  }
  if (last == nullptr) return false;
  Node reshape{.call = make_call("reshape", {at::empty({}), shape}), .operands = last->operands};
  graph.output = graph.add(std::move(reshape), {{.shape = shape}}).results[0];
  return true;
}

/// Cross-entropy on the outputs 0 and z is the binary cross-entropy of the log-odds z.
void add_first_class(Graph& graph) {
  const Call call = make_call("constant_pad_nd", {at::empty({}), Shape{1, 0}});
  graph.output = graph.add({.call = call, .operands = {graph.output}}, {{.shape = {2}}}).results[0];
}

Json description_of(const Graph& graph, const Program& program) {
  ModelLayout layout;
  const GraphLayer layer(graph, layout);
  Json layers = Json::array();
  std::int64_t trainable = 0;
  for (const LayerSummary& one : layout.summaries) {
    layers.push_back({{"name", one.name},
                      {"type", one.type},
                      {"output", one.output},
                      {"parameters", one.parameters},
                      {"norm_method", one.norm_method}});
    trainable += one.parameters;
  }
  std::map<const c10::TensorImpl*, std::int64_t> sizes;
  for (const auto& [name, tensor] : program.state)
    sizes[tensor.unsafeGetTensorImpl()] = tensor.numel();
  std::int64_t parameters = 0;
  for (const auto& [tensor, size] : sizes) parameters += size;
  return {{"output", graph.values[graph.output].shape},
          {"parameters", parameters},
          {"trainable", trainable},
          {"values_per_example", layout.values_per_example},
          {"is_sequential", layout.is_sequential},
          {"layers", layers}};
}

/// The input that an embedding looks up as it is, but for its shape and its type.
std::optional<std::size_t> input_of(const Node& embedding, const Graph& graph) {
  ValueId ids = embedding.operands.at(1);
  for (;;) {
    const Node* node = graph.made_by(ids, "reshape");
    for (const char* name : {"permute", "to"})
      node = node != nullptr ? node : graph.made_by(ids, name);
    if (node == nullptr) return graph.values[ids].input;
    ids = node->operands[0];
  }
}

}  // namespace

ImportedModel::ImportedModel(std::shared_ptr<const Program> program, Options options) try
    : program_(std::move(program)), options_(std::move(options)) {
  const Tensors samples = made_up_batch(*program_, options_.inputs);
  try {
    fit(samples);
  } catch (const InputError& error) {
    // A model that takes floats for indices, or counts its tokens from 1, may only take ones.
    if (std::string_view(error.what()).find("index") == std::string_view::npos) throw;
    for (const Tensor& sample : samples) sample.fill_(1);
    fit(samples);
  }
} catch (const Json::exception& error) {
  refuse("its graph is damaged: {}", printable(cut_to(error.what(), 200)));
} catch (const std::logic_error&) {
  refuse("its graph is damaged: an operator's arguments do not fit it");
} catch (const c10::Error& error) {
  const std::string_view text = error.what_without_backtrace();
  refuse("it cannot be run for one example at a time: {}",
         printable(cut_to(text.substr(0, text.find('\n')), 200)));
}

void ImportedModel::fit(const Tensors& samples) {
  const Trace traced = trace(*program_, samples, options_.batch_norm);
  const OneExample one = for_one_example(traced.graph, traced.output);
  const auto graph = std::make_shared<Graph>(one.graph);
  graph_ = graph;
  const Value output = graph->values[graph->output];
  if (output.type != at::kFloat)
    refuse("it returns whole numbers; it must return a score for each class, or a quantity");
  try_out(samples, one.outputs);
  const bool gives_probabilities = drop_last_activation(*graph, options_.task);
  if (options_.task == "classification" && output.shape == Shape{1}) add_first_class(*graph);
  description_ = description_of(*graph, *program_);
  if (!output.needs_gradient) description_["trainable"] = 0;
  description_.update({{"inputs", options_.inputs},
                       {"batch_norm", options_.batch_norm},
                       {"task", options_.task},
                       {"fingerprint", program_->fingerprint()},
                       {"group_norms", traced.group_norms},
                       {"gives_probabilities", gives_probabilities},
                       {"reads_ahead", reads_ahead()}});
  for (const Node& node : graph->nodes) {
    if (node.call.name() == "embedding" && input_of(node, *graph) == 0 &&
        node.call["padding_idx"].toInt() >= 0)
      description_["padding"] = node.call["padding_idx"].toInt();
  }
}

/// Whether a change of the last token changes the scores at earlier positions.
bool ImportedModel::reads_ahead() const {
  const Shape& output = graph_->values[graph_->output].shape;
  if (output.size() != 2 || output[0] < 2 || options_.inputs[0] != Shape{output[0]} ||
      program_->inputs()[0].type == at::kFloat)
    return false;
  std::int64_t width = 0;
  for (const Shape& shape : options_.inputs) width += element_count(shape);
  const Tensor records = at::ones({2, width}, at::kFloat);
  records[1][output[0] - 1].fill_(std::min<std::int64_t>(2, output[1] - 2));
  Pass pass;
  const Tensor scores =
      make_model(at::kCPU).forward(records, pass).narrow(1, 0, output[0] - 1).nan_to_num();
  return !scores[0].allclose(scores[1], 0, 1e-4 * scores.abs().max().item<double>());
}

void ImportedModel::try_out(const Tensors& samples, const Tensor& expected) const {
  const std::int64_t count = std::min(expected.size(0), sample_batch);
  Tensors flat;
  for (const Tensor& sample : samples)
    flat.push_back(sample.narrow(0, 0, count).reshape({count, -1}).to(at::kFloat));
  Pass pass;
  const Tensor apart = make_model(at::kCPU).forward(at::cat(flat, 1), pass).reshape({count, -1});
  const Tensor together = expected.narrow(0, 0, count);
  const auto scale = together.nan_to_num(0, 0, 0).abs().max().item<double>();
  if (!apart.allclose(together, 1e-2, 1e-2 * scale + 1e-6, /*equal_nan=*/true))
    refuse(
        "in a trial, it gave other results for a batch than for its examples one by one, so it may "
        "mix them");
}

void ImportedModel::check_tokens(const Tensor& records) const {
  for (const Node& node : graph_->nodes) {
    if (node.call.name() != "embedding" || records.size(0) == 0) continue;
    const std::optional<std::size_t> input = input_of(node, *graph_);
    if (!input) continue;
    std::int64_t start = 0;
    for (std::size_t i = 0; i < *input; ++i) start += element_count(options_.inputs[i]);
    const Tensor ids = records.flatten(1).narrow(1, start, element_count(options_.inputs[*input]));
    for (const Tensor& extreme : {ids.min(), ids.max()}) {
      if (const auto id = extreme.item<std::int64_t>(); id < 0 || id >= node.call.self().size(0))
        node.origin.refuse(fmt::format("has {} rows, but the data has the token id {}",
                                       node.call.self().size(0), id));
    }
  }
}

Model ImportedModel::make_model(at::Device device, const CanaryWeights& canaries) const {
  ModelLayout layout;
  Sequence sequence;
  auto layer = std::make_unique<GraphLayer>(*graph_, layout);
  const auto start = [&graph = *layer](const Parameter& parameter) {
    return graph.start_of(parameter);
  };
  sequence.layers.push_back(std::move(layer));
  return {std::move(layout), std::move(sequence), device, canaries, start};
}

NamedTensors ImportedModel::state_with(NamedTensors trained) const {
  for (const auto& [module, groups] : description_.at("group_norms").items()) {
    for (const auto& [name, value] :
         {std::pair(".running_mean", 0), {".running_var", 1}, {".num_batches_tracked", 0}}) {
      if (const auto found = program_->state.find(module + name); found != program_->state.end())
        trained[found->first] = at::zeros_like(found->second).fill_(value);
    }
  }
  trained.insert(program_->state.begin(), program_->state.end());
  return trained;
}

}  // namespace noisefloor::graph
