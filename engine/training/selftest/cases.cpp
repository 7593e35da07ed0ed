#include "engine/training/selftest/cases.h"

#include "engine/compute/random/stream.h"
#include "engine/data/records/length_groups.h"
#include "engine/zoo/pretrained/architectures.h"

namespace noisefloor::selftest {

// A layer that trains comes first in most rows, so that the next layers' input gradients are
// tested.
// clang-format off
std::vector<LayerCase> layer_cases() {
  return {
    {"linear", {7}, R"({"type":"linear","out_features":9}, {"type":"tanh"}, {"type":"linear","out_features":5,"bias":false})"},
    {"linear on a sequence, ghost", {3, 20}, R"({"type":"linear","out_features":24}, {"type":"linear","out_features":30})"},
    {"linear on a sequence, explicit", {2, 9, 4}, R"({"type":"linear","out_features":3}, {"type":"linear","out_features":5})"},
    {"activations", {6}, R"({"type":"linear","out_features":37}, {"type":"gelu"}, {"type":"elu","alpha":0.7}, {"type":"silu"},
        {"type":"leaky_relu","negative_slope":0.2}, {"type":"gelu","approximate":"tanh"}, {"type":"relu"}, {"type":"sigmoid"}, {"type":"dropout","p":0})"},
    {"conv1d", {3, 17}, R"({"type":"conv1d","out_channels":4,"kernel_size":3,"padding":2}, {"type":"conv1d","out_channels":6,"kernel_size":4,"stride":2,"dilation":2,"groups":2})"},
    {"conv2d, explicit", {2, 9, 8}, R"({"type":"conv2d","out_channels":3,"kernel_size":[3,2],"padding":[1,0]}, {"type":"conv2d","out_channels":4,"kernel_size":3,"stride":[2,1],"dilation":[1,2],"padding":1,"bias":false})"},
    {"conv2d, ghost", {3, 4, 4}, R"({"type":"conv2d","out_channels":19,"kernel_size":1}, {"type":"conv2d","out_channels":33,"kernel_size":3,"stride":2,"padding":1}, {"type":"conv2d","out_channels":8,"kernel_size":1,"stride":2})"},
    {"conv2d on fewer positions than taps", {3, 2, 2}, R"({"type":"conv2d","out_channels":7,"kernel_size":1}, {"type":"conv2d","out_channels":9,"kernel_size":3,"stride":2,"padding":1}, {"type":"tanh"},
        {"type":"conv2d","out_channels":9,"kernel_size":3,"padding":1}, {"type":"tanh"}, {"type":"conv2d","out_channels":9,"kernel_size":3,"padding":1,"tied_to":3}, {"type":"conv2d","out_channels":4,"kernel_size":[5,3],"padding":[2,1]})"},
    {"conv2d, frozen", {2, 8, 7}, R"({"type":"conv2d","out_channels":4,"kernel_size":1}, {"type":"conv2d","out_channels":6,"kernel_size":3,"stride":2,"groups":2,"frozen":true})"},
    {"conv2d, uneven same padding", {2, 6, 7}, R"({"type":"conv2d","out_channels":3,"kernel_size":2,"padding":"same"}, {"type":"conv2d","out_channels":3,"kernel_size":[4,2],"dilation":[1,3],"padding":"same"}, {"type":"conv2d","out_channels":2,"kernel_size":2,"padding":"valid"})"},
    {"conv2d, tied to another", {3, 5, 5}, R"({"type":"conv2d","out_channels":3,"kernel_size":3,"padding":1}, {"type":"tanh"}, {"type":"conv2d","out_channels":3,"kernel_size":3,"tied_to":0})"},
    {"conv2d, groups", {4, 5, 5}, R"({"type":"conv2d","out_channels":8,"kernel_size":3,"padding":1,"groups":4}, {"type":"conv2d","out_channels":6,"kernel_size":2,"groups":2})"},
    {"conv2d, padding modes", {2, 5, 6}, R"({"type":"conv2d","out_channels":2,"kernel_size":1}, {"type":"conv2d","out_channels":2,"kernel_size":3,"padding":2,"padding_mode":"reflect"},
        {"type":"conv2d","out_channels":2,"kernel_size":3,"padding":1,"padding_mode":"replicate"}, {"type":"conv2d","out_channels":2,"kernel_size":3,"padding":[1,2],"padding_mode":"circular"})"},
    {"conv2d, standardised", {4, 5, 5}, R"({"type":"conv2d","out_channels":4,"kernel_size":3,"weight_standardization":true}, {"type":"conv2d","out_channels":6,"kernel_size":2,"groups":2,"weight_standardization":true})"},
    {"conv3d", {2, 4, 5, 6}, R"({"type":"conv3d","out_channels":4,"kernel_size":2,"padding":"same"}, {"type":"conv3d","out_channels":4,"kernel_size":[2,3,2],"stride":[1,2,2],"dilation":[2,1,1],"padding":1,"groups":2})"},
    {"pooling, 1d", {2, 15}, R"({"type":"conv1d","out_channels":3,"kernel_size":2}, {"type":"max_pool1d","kernel_size":3,"stride":1,"dilation":2}, {"type":"avg_pool1d","kernel_size":3,"ceil_mode":true})"},
    {"pooling, 2d", {2, 11, 10}, R"({"type":"conv2d","out_channels":19,"kernel_size":2}, {"type":"relu"}, {"type":"max_pool2d","kernel_size":3,"stride":2,"padding":1,"ceil_mode":true},
        {"type":"avg_pool2d","kernel_size":3,"stride":2,"padding":1,"ceil_mode":true}, {"type":"avg_pool2d","kernel_size":2,"stride":1,"padding":1,"count_include_pad":false})"},
    {"pooling, 3d", {1, 5, 6, 7}, R"({"type":"conv3d","out_channels":2,"kernel_size":2}, {"type":"max_pool3d","kernel_size":2,"stride":1}, {"type":"avg_pool3d","kernel_size":2}, {"type":"global_avg_pool"})"},
    {"group_norm", {2, 5, 4}, R"({"type":"conv2d","out_channels":6,"kernel_size":2}, {"type":"group_norm","num_groups":3}, {"type":"tanh"}, {"type":"group_norm","num_groups":1,"affine":false})"},
    {"group_norm of a vector", {5}, R"({"type":"linear","out_features":12}, {"type":"group_norm","num_groups":2})"},
    {"instance_norm", {2, 9}, R"({"type":"conv1d","out_channels":3,"kernel_size":2,"bias":false}, {"type":"instance_norm","affine":true}, {"type":"tanh"}, {"type":"instance_norm"})"},
    {"layer_norm and rms_norm", {4, 6}, R"({"type":"layer_norm"}, {"type":"layer_norm","bias":false}, {"type":"rms_norm"}, {"type":"tanh"}, {"type":"layer_norm","elementwise_affine":false}, {"type":"rms_norm","elementwise_affine":false})"},
    {"embedding with repeats and a padding row, explicit", {12}, R"({"type":"embedding","num_embeddings":4,"embedding_dim":5,"padding_idx":0}, {"type":"position_embedding"}, {"type":"tanh"}, {"type":"mean_pool"})", 4},
    {"embedding with repeats and a padding row, ghost", {6}, R"({"type":"embedding","num_embeddings":50,"embedding_dim":20,"padding_idx":-49}, {"type":"transpose"}, {"type":"conv1d","out_channels":3,"kernel_size":2})", 4},
    {"rnn", {5, 3}, R"({"type":"rnn","hidden_size":4,"num_layers":2,"bidirectional":true}, {"type":"rnn","hidden_size":5,"nonlinearity":"relu","bias":false})"},
    {"gru", {4, 3}, R"({"type":"gru","hidden_size":18,"num_layers":2,"bidirectional":true}, {"type":"gru","hidden_size":3,"bias":false}, {"type":"last_step"})"},
    {"lstm", {4, 3}, R"({"type":"lstm","hidden_size":18,"num_layers":2,"bidirectional":true}, {"type":"lstm","hidden_size":3,"bias":false}, {"type":"last_step"})"},
    {"recurrent layers on unequal lengths", {6}, R"({"type":"embedding","num_embeddings":9,"embedding_dim":4,"padding_idx":0,"mask_padding":true}, {"type":"lstm","hidden_size":5,"num_layers":2,"bidirectional":true},
        {"type":"gru","hidden_size":4,"bidirectional":true}, {"type":"rnn","hidden_size":3,"bidirectional":true}, {"type":"last_step"})", 9},
    {"self_attention", {5, 8}, R"({"type":"self_attention","num_heads":2}, {"type":"self_attention","num_heads":4,"bias":false,"is_causal":true})"},
    {"self_attention on unequal lengths", {6}, R"({"type":"embedding","num_embeddings":9,"embedding_dim":16,"padding_idx":0,"mask_padding":true}, {"type":"position_embedding"},
        {"type":"residual","body":[{"type":"layer_norm"},{"type":"self_attention","num_heads":2}]}, {"type":"mean_pool"})", 9},
    {"residual", {2, 6, 6}, R"({"type":"residual","body":[{"type":"conv2d","out_channels":2,"kernel_size":3,"padding":1}]},
        {"type":"residual","body":[{"type":"conv2d","out_channels":4,"kernel_size":2,"stride":2},{"type":"residual","body":[{"type":"tanh"}]}],"shortcut":[{"type":"conv2d","out_channels":4,"kernel_size":1,"stride":2}]})"},
    {"reshaping", {12}, R"({"type":"linear","out_features":24}, {"type":"unflatten","unflattened_size":[2,3,4]}, {"type":"transpose","dim0":1,"dim1":-1}, {"type":"flatten","start_dim":2}, {"type":"linear","out_features":2})"},
    {"frozen layers", {4, 5}, R"({"type":"gru","hidden_size":4,"num_layers":2,"frozen":true}, {"type":"linear","out_features":4}, {"type":"lstm","hidden_size":4,"frozen":true},
        {"type":"residual","frozen":true,"body":[{"type":"layer_norm"},{"type":"self_attention","num_heads":1}]})"},
    {"a weight used twice", {6}, R"({"type":"linear","out_features":6}, {"type":"tanh"}, {"type":"linear","out_features":6,"tied_to":0})"},
    {"an embedding tied to a linear layer at each position", {4}, R"({"type":"embedding","num_embeddings":40,"embedding_dim":24}, {"type":"tanh"}, {"type":"linear","out_features":40,"tied_to":"0"}, {"type":"layer_norm"})", 3},
    {"an embedding tied to a linear layer", {5}, R"({"type":"embedding","num_embeddings":30,"embedding_dim":12}, {"type":"mean_pool"}, {"type":"linear","out_features":30,"tied_to":"0"})", 7},
  };
}
// clang-format on

Json with_head(const std::string& layers) {
  return parse_json("[" + layers +
                    R"(, {"type": "flatten"}, {"type": "linear", "out_features": 3}])");
}

Tensor normal(const Shape& shape, std::uint32_t seed) {
  const Key key = Key::from_seed(seed);
  Tensor values = at::empty(shape, at::kFloat);
  fill_gaussian({&key, Purpose::weights}, 0, elements<float>(values));
  return values;
}

std::shared_ptr<const graph::ImportedModel> imported_model() {
  graph::Program program{parse_json(R"({"batch": null, "changes": [], "output": "y",
      "inputs": [{"name": "x", "shape": [5, 8], "type": "float32"}]})")};
  for (std::uint32_t seed = 0;
       const auto& [name, shape] :
       {std::pair<std::string, Shape>{"first", {8, 8}}, {"scale", {8}}, {"last", {3, 8}}}) {
    program.state[name] = normal(shape, ++seed) / 3;
    program.graph["tensors"].push_back({{"value", name}, {"key", name}, {"trains", true}});
  }
  const auto add = [&](const char* result, const std::string& op, const char* arguments) {
    program.graph["nodes"].push_back({{"operator", "aten." + op},
                                      {"arguments", parse_json(arguments)},
                                      {"results", Json::array({result})}});
  };
  add("h", "linear.default", R"({"input": {"value": "x"}, "weight": {"value": "first"}})");
  add("a", "scaled_dot_product_attention.default",
      R"({"query": {"value": "h"}, "key": {"value": "x"}, "value": {"value": "h"}, "dropout_p": 0.2, "is_causal": true})");
  add("s", "mul.Tensor", R"({"self": {"value": "a"}, "other": {"value": "scale"}})");
  add("m", "mean.dim", R"({"self": {"value": "s"}, "dim": [1]})");
  add("y", "linear.default", R"({"input": {"value": "m"}, "weight": {"value": "last"}})");
  return std::make_shared<const graph::ImportedModel>(
      std::make_shared<const graph::Program>(std::move(program)),
      graph::ImportedModel::Options{{{5, 8}}});
}

std::pair<Json, Dataset> small_encoder() {
  Dataset data = random_data(11, {8}, 20);
  data.train.x = at::where(data.train.x == 0, -1, data.train.x);
  data.train.lengths = lengths_of(data.train.x);
  data.summary.input.is_pretrained = true;
  data.summary.pretrained["config"] = parse_json(R"({"model_type": "bert", "vocab_size": 20,
      "hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2, "num_hidden_layers": 2,
      "max_position_embeddings": 8})");
  const ModelSpec lora{.train = "lora", .lora_targets = {"query", "value"}};
  return {pretrained::layers(lora, data.summary), data};
}

Dataset random_data(std::int64_t count, Shape shape, std::int64_t vocabulary) {
  Dataset data;
  data.summary = {.input = {shape, vocabulary > 0, vocabulary},
                  .classes = {"a", "b", "c"},
                  .outputs = 3,
                  .vocabulary = vocabulary,
                  .train_records = count,
                  .test_records = count};
  shape.insert(shape.begin(), count);
  Tensor x = normal(shape, 5);
  if (vocabulary > 0) {
    const Tensor lengths = at::arange(count).remainder(shape[1]).add(1).unsqueeze(1);
    x = (x.abs().mul(1000).to(at::kLong).remainder(vocabulary - 1) + 1) *
        (at::arange(shape[1]) < lengths.flip(0));
    data.greatest_token = vocabulary - 1;
  }
  data.train = data.test = {x, at::arange(count).remainder(3)};
  return data;
}

double distance(const Tensor& actual, const Tensor& expected) {
  return ((actual - expected).abs().max() / expected.abs().max().clamp_min(1e-30)).item<double>();
}

}  // namespace noisefloor::selftest
