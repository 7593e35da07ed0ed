#include "engine/export/onnx.h"

#ifdef NOISEFLOOR_HAS_PROTOBUF
#include <numbers>
#include <numeric>
#include <set>

#include "engine/data/table/row_encoder.h"
#include "engine/export/model_card.h"
#include "engine/export/onnx_graph.h"
#include "engine/nn/safetensors.h"

namespace noisefloor {
namespace {

using Value = std::string;

std::vector<std::int64_t> counting(std::size_t count) {
  std::vector<std::int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// Writes what ColumnEncoder and the layers do, as operators.
class OnnxWriter {
 public:
  explicit OnnxWriter(const Publication& publication)
      : publication_(publication),
        encoder_(publication.data->encoding, DataSpec()),
        weights_(read_safetensors(publication.weights)) {}

  std::optional<std::string> write() {
    OnnxGraph::Names parts;
    for (const auto& [place, first, width] : encoder_.spans()) {
      const Column& column = encoder_.columns()[place];
      const std::string name = unused_name(column.name);
      if (column.is_quantity()) {
        add_quantity(column, graph_.input(name, OnnxGraph::float64, 1), parts);
      } else if (column.kind == Column::Kind::category) {
        parts.push_back(one_hot(column, graph_.input(name, OnnxGraph::text, 1)));
      } else {
        parts.push_back(graph_.input(name, OnnxGraph::float32, width));
      }
    }
    std::optional<Value> x = graph_.apply("Concat", parts, {{"axis", 1}});
    for (std::size_t i = 0; x && i < publication_.layers.size(); ++i) x = layer(i, *x);
    if (!x) return {};
    add_outputs(*x);
    return graph_.bytes();
  }

 private:
  std::string unused_name(std::string name) {
    while (!names_.insert(name).second) name += '_';
    return name;
  }

  Value with(const char* type, const Value& x, double number) {
    return graph_.apply(type, {x, graph_.constant(std::vector{number})});
  }
  Value cast(const Value& x, OnnxGraph::Type type) {
    return graph_.apply("Cast", {x}, {{"to", type}});
  }

  void add_quantity(const Column& column, Value x, OnnxGraph::Names& parts) {
    const Value is_missing = graph_.apply("IsNaN", {cast(x, OnnxGraph::float32)});
    const auto add = [&](const Value& value) {
      parts.push_back(graph_.apply("Where", {is_missing, graph_.constant(std::vector{0.0F}),
                                             cast(value, OnnxGraph::float32)}));
    };
    if (column.min) x = with("Max", x, *column.min);
    if (column.max) x = with("Min", x, *column.max);
    Value y = x;
    if (column.is_logarithmic)
      y = graph_.apply("Mul", {graph_.apply("Sign", {x}),
                               graph_.apply("Log", {with("Add", graph_.apply("Abs", {x}), 1)})});
    add(with("Div", with("Sub", y, *column.mean), *column.scale));
    for (std::size_t i = 0; column.kind == Column::Kind::date && i < date_cycles.size(); ++i) {
      const Value angle = with("Mul", x, 2 * std::numbers::pi / date_cycles.at(i));
      // Not every runtime has a cosine of doubles.
      for (const double phase : {0.0, std::numbers::pi / 2})
        add(graph_.apply("Sin", {with("Add", angle, phase)}));
    }
    if (*column.missing_flag) parts.push_back(cast(is_missing, OnnxGraph::float32));
  }

  /// ONNX cannot hash a string, so a bucket is named by its number, in a spelling no category has.
  Value one_hot(const Column& column, const Value& x) {
    OnnxGraph::Names keys = *column.categories;
    for (std::int64_t i = 0; i < column.buckets.value_or(0); ++i)
      keys.push_back(fmt::format("BUCKET {}", i));
    const std::vector<std::int64_t> places = counting(keys.size());
    const Value place =
        graph_.apply("LabelEncoder", {x},
                     {{"keys_strings", keys}, {"values_int64s", places}, {"default_int64", -1}});
    return cast(graph_.apply("Equal", {place, graph_.constant(places)}), OnnxGraph::float32);
  }

  Value weight(std::size_t layer, const char* name) {
    const Tensor tensor = weights_.at(fmt::format("{}.{}", layer, name)).contiguous();
    const auto values = elements<const float>(tensor);
    return graph_.constant(std::vector(values.begin(), values.end()), tensor.sizes().vec());
  }

  Value ramps(const Value& x) {
    std::vector<std::int64_t> sources;
    std::array<std::vector<float>, 4> terms;
    const TableRamps inputs = ramps_in(publication_.data->encoding);
    for (std::int64_t input = 0; const Ramps& one : *inputs) {
      for (std::size_t i = 0; i < one.means.size(); ++i) {
        sources.push_back(input);
        for (std::size_t j = 0; const double term : {one.knots[i], one.knots[i + 1] - one.knots[i],
                                                     one.means[i], one.scale})
          terms.at(j++).push_back(static_cast<float>(term));
      }
      ++input;
    }
    const auto then = [&](const char* type, const Value& y, const std::vector<float>& values) {
      return graph_.apply(type, {y, graph_.constant(values)});
    };
    const Value gathered = graph_.apply("Gather", {x, graph_.constant(sources)}, {{"axis", 1}});
    const Value risen = then("Div", then("Sub", gathered, terms[0]), terms[1]);
    return then("Mul", then("Sub", then("Min", then("Max", risen, {0}), {1}), terms[2]), terms[3]);
  }

  std::optional<Value> layer(std::size_t i, const Value& x) {
    const std::string type = publication_.layers[i].at("type");
    if (type == "ramps") return ramps(x);
    if (type == "flatten" || type == "dropout") return x;
    if (type == "tanh") return graph_.apply("Tanh", {x});
    if (type == "relu") return graph_.apply("Relu", {x});
    if (type == "sigmoid") return graph_.apply("Sigmoid", {x});
    if (type != "linear" || !weights_.contains(fmt::format("{}.weight", i))) return {};
    OnnxGraph::Names inputs{x, weight(i, "weight")};
    if (weights_.contains(fmt::format("{}.bias", i))) inputs.push_back(weight(i, "bias"));
    return graph_.apply("Gemm", inputs, {{"transB", 1}});
  }

  void add_outputs(const Value& x) {
    const std::vector<std::string>& classes = publication_.data->classes;
    if (classes.empty()) {
      const Column& label = encoder_.columns()[encoder_.label()];
      const Value scaled = with("Mul", cast(x, OnnxGraph::float64), label.scale.value_or(1));
      return graph_.output("prediction", with("Add", scaled, label.mean.value_or(0)),
                           OnnxGraph::float64, 1);
    }
    const Value probabilities = graph_.apply(
        "Softmax",
        {graph_.apply("Gather", {x, graph_.constant(counting(classes.size()))}, {{"axis", 1}})});
    const std::vector<double> weights = decision_weights(model_card(publication_));
    const Value weighted = graph_.apply(
        "Mul",
        {probabilities, graph_.constant(std::vector<float>(weights.begin(), weights.end()))});
    const Value best = graph_.apply("ArgMax", {weighted}, {{"axis", 1}});
    graph_.output("prediction", graph_.apply("Gather", {graph_.constant(classes), best}),
                  OnnxGraph::text, 1);
    graph_.output("probabilities", probabilities, OnnxGraph::float32, std::ssize(classes));
  }

  const Publication& publication_;
  RowEncoder encoder_;
  NamedTensors weights_;
  OnnxGraph graph_;
  std::set<std::string> names_{"prediction", "probabilities"};
};

}  // namespace

std::optional<std::string> onnx_model(const Publication& publication) {
  return has_scorer(publication) ? OnnxWriter(publication).write() : std::nullopt;
}

}  // namespace noisefloor
#else
std::optional<std::string> noisefloor::onnx_model(const Publication& /*publication*/) { return {}; }
#endif
