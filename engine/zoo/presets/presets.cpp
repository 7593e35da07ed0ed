#include "engine/zoo/presets/presets.h"

#include "engine/base/text.h"

namespace noisefloor {
namespace {

Json plain(const char* type) { return {{"type", type}}; }
Json linear(std::int64_t outputs) { return {{"type", "linear"}, {"out_features", outputs}}; }

Json conv(std::int64_t channels, int kernel, int stride, int padding) {
  return {{"type", "conv2d"},
          {"out_channels", channels},
          {"kernel_size", kernel},
          {"stride", stride},
          {"padding", padding}};
}

Json max_pool(int kernel, int stride) {
  return {{"type", "max_pool2d"}, {"kernel_size", kernel}, {"stride", stride}};
}

void extend(Json& layers, const std::vector<Json>& more) {
  for (const Json& layer : more) layers.push_back(layer);
}

/// The layers that make the input channels × height × width, and the shorter side of that.
std::pair<Json, std::int64_t> as_image(const DataSummary& data) {
  const Shape& shape = data.input.shape;
  if (data.input.is_tokens || shape.size() < 2 || shape.size() > 3) {
    refuse_key("model.preset", "this preset needs images, but a record is {} {}; use {}",
               format_shape(shape), data.input.is_tokens ? "token ids" : "values",
               data.input.is_tokens ? "lstm or transformer" : "linear or mlp");
  }
  Json layers = Json::array();
  if (shape.size() == 2)
    layers.push_back({{"type", "unflatten"}, {"unflattened_size", {1, shape[0]}}});
  return {layers, std::min(shape.back(), shape[shape.size() - 2])};
}

Json group_norm(std::int64_t groups) { return {{"type", "group_norm"}, {"num_groups", groups}}; }

Json residual(const std::vector<Json>& body, const std::vector<Json>& shortcut = {}) {
  return {{"type", "residual"}, {"body", body}, {"shortcut", shortcut}};
}

Json with(Json layer, const char* key, const Json& value) {
  layer[key] = value;
  return layer;
}

/// The layers that make the input positions × `width`. An image is read row by row.
Json as_sequence(const DataSummary& data, std::int64_t width) {
  const Shape& shape = data.input.shape;
  if (data.input.is_tokens && shape.size() == 1) {
    const Json embedding{
        {"type", "embedding"}, {"num_embeddings", data.vocabulary}, {"embedding_dim", width}};
    const bool is_padded = data.kind == DataSummary::Kind::text;
    return Json::array(
        {is_padded ? with(with(embedding, "padding_idx", 0), "mask_padding", true) : embedding});
  }
  if (data.input.is_tokens || shape.size() < 2 || shape.size() > 3) {
    refuse_key("model.preset",
               "this preset needs text or sequences, but a record is {} values; use linear or mlp",
               format_shape(shape));
  }
  Json layers = Json::array();
  if (shape.size() == 3)
    extend(layers, {plain("transpose"), with(plain("flatten"), "start_dim", 2)});
  layers.push_back(linear(width));
  return layers;
}

/// The layers that make the input a vector. Tokens become the mean of embeddings of `width`.
Json as_vector(const DataSummary& data, std::int64_t width) {
  if (!data.input.is_tokens)
    return data.input.shape.size() > 1 ? Json::array({plain("flatten")}) : Json::array();
  Json layers = as_sequence(data, width);
  layers.push_back(plain("mean_pool"));
  return layers;
}

// The presets' layer lists. Each refuses data that it does not suit, and names a preset that does.

Json linear_model(const DataSummary& data) {
  Json layers = as_vector(data, std::max<std::int64_t>(data.outputs, 8));
  layers.push_back(linear(data.outputs));
  return layers;
}

Json mlp_model(const DataSummary& data) {
  Json layers = as_vector(data, 32);
  extend(layers, {linear(128), plain("tanh"), linear(data.outputs)});
  return layers;
}

Json cnn_model(const DataSummary& data) {
  auto [layers, side] = as_image(data);
  for (; side > 96; side /= 2) layers.push_back({{"type", "avg_pool2d"}, {"kernel_size", 2}});
  // Standardised filters ignore a picture's mean brightness, which would take up most of C.
  const bool is_small = side < 16;
  const Json first = is_small ? conv(24, 3, 1, 1) : conv(24, 5, 2, 2);
  extend(layers, {with(first, "weight_standardization", true), plain("relu")});
  side = is_small ? side : (side + 1) / 2;
  if (side >= 8) extend(layers, {max_pool(2, 2), plain("instance_norm")});
  extend(layers, {conv(16, 3, 1, 1), plain("gelu")});
  if (const auto factor = static_cast<int>(side / 14); factor > 1)
    layers.push_back(max_pool(factor, factor));
  extend(layers, {with(group_norm(1), "affine", false), plain("flatten"), linear(data.outputs)});
  return layers;
}

Json tanh_cnn_model(const DataSummary& data) {
  auto [layers, side] = as_image(data);
  const Json tanh = plain("tanh");
  if (side >= 20) {
    // The network of Papernot et al. (2021), after as many halvings as bring a large image near 28.
    for (; side > 48; side /= 2) extend(layers, {conv(16, 4, 2, 1), tanh});
    extend(layers,
           {conv(16, 8, 2, 2), tanh, max_pool(2, 1), conv(32, 4, 2, 0), tanh, max_pool(2, 1)});
  } else {
    extend(layers, {conv(16, 3, 1, 1), tanh, conv(32, 3, 2, 1), tanh});
  }
  extend(layers, {plain("flatten"), linear(std::max<std::int64_t>(32, data.outputs)), tanh,
                  linear(data.outputs)});
  return layers;
}

Json scatter_linear_model(const DataSummary& data) {
  Json layers = as_image(data).first;
  extend(layers, {plain("scattering"), with(group_norm(27), "affine", false), plain("flatten"),
                  linear(data.outputs)});
  return layers;
}

Json scatter_whitened_model(const DataSummary& data) {
  Json layers = as_image(data).first;
  extend(layers, {with(plain("scattering"), "whiten", true), plain("flatten"),
                  with(linear(data.outputs), "zero_init", true)});
  return layers;
}

Json resnet18_model(const DataSummary& data) {
  Json layers = as_image(data).first;
  const Json relu = plain("relu");
  const Json norm = group_norm(32);
  const auto filters = [](std::int64_t channels, int kernel, int stride) {
    return with(conv(channels, kernel, stride, kernel / 2), "bias", false);
  };
  extend(layers, {filters(64, 7, 2), norm, relu, with(max_pool(3, 2), "padding", 1)});
  for (std::int64_t channels = 64; channels <= 512; channels *= 2) {
    for (const int stride : {channels == 64 ? 1 : 2, 1}) {
      const std::vector body{filters(channels, 3, stride), norm, relu, filters(channels, 3, 1),
                             norm};
      extend(layers,
             {stride == 1 ? residual(body) : residual(body, {filters(channels, 1, stride), norm}),
              relu});
    }
  }
  extend(layers, {plain("global_avg_pool"), linear(data.outputs)});
  return layers;
}

Json wide_resnet_model(const DataSummary& data) {
  Json layers = as_image(data).first;
  const Json relu = plain("relu");
  const Json norm = group_norm(16);
  const auto filters = [](std::int64_t channels, int kernel, int stride) {
    return with(conv(channels, kernel, stride, kernel / 2), "weight_standardization", true);
  };
  layers.push_back(filters(16, 3, 1));
  for (std::int64_t channels = 64; channels <= 256; channels *= 2) {
    const auto body = [&](int stride) {
      return std::vector{norm, relu, filters(channels, 3, stride),
                         norm, relu, filters(channels, 3, 1)};
    };
    const int stride = channels == 64 ? 1 : 2;
    extend(layers,
           {residual(body(stride), {norm, relu, filters(channels, 1, stride)}), residual(body(1))});
  }
  extend(layers, {norm, relu, plain("global_avg_pool"), linear(data.outputs)});
  return layers;
}

Json lstm_model(const DataSummary& data) {
  Json layers = as_sequence(data, 32);
  layers.push_back(with(plain("lstm"), "hidden_size", 64));
  if (!data.predicts_tokens()) layers.push_back(plain("mean_pool"));
  layers.push_back(linear(data.outputs));
  return layers;
}

Json transformer_model(const DataSummary& data) {
  constexpr std::int64_t width = 32;
  Json layers = as_sequence(data, width);
  const Json norm = plain("layer_norm");
  layers.push_back(plain("position_embedding"));
  Json attention = with(plain("self_attention"), "num_heads", 2);
  if (data.predicts_tokens()) attention["is_causal"] = true;
  for (int block = 0; block < 2; ++block) {
    extend(layers, {residual({norm, attention}),
                    residual({norm, linear(2 * width), plain("gelu"), linear(width)})});
  }
  layers.push_back(norm);
  if (!data.predicts_tokens()) layers.push_back(plain("mean_pool"));
  layers.push_back(linear(data.outputs));
  return layers;
}

Json additive_model(const DataSummary& data) {
  if (!data.input.ramps) {
    refuse_key("model.preset", "this preset needs a table of numbers or categories; use {}",
               data.input.is_tokens ? "lstm or transformer" : "linear, mlp or cnn");
  }
  return Json::array({plain("ramps"), with(linear(data.outputs), "zero_init", true)});
}

}  // namespace

const std::vector<Preset>& presets() {
  static const std::vector<Preset> all{
      {"additive",
       "A learned curve for each column of a table, added up; the most accurate on tables.",
       additive_model, additive_tuning},
      {"linear", "One linear layer: logistic or linear regression.", linear_model, linear_tuning},
      {"mlp", "One hidden layer of 128 tanh units.", mlp_model, mlp_tuning},
      {"cnn", "Two convolutions, each normalised, and one linear layer, for images.", cnn_model,
       cnn_tuning},
      {"tanh-cnn", "Two tanh convolutions and a small head, for images.", tanh_cnn_model,
       tanh_cnn_tuning, "cnn"},
      {"scatter-linear", "Fixed wavelet features and one linear layer, as in papers.",
       scatter_linear_model, scatter_tuning},
      {"scatter-whitened",
       "The same with features that are less alike; the most accurate on small images.",
       scatter_whitened_model, scatter_whitened_tuning},
      {"resnet18", "ResNet-18 with GroupNorm in place of BatchNorm.", resnet18_model,
       resnet_tuning},
      {"wide-resnet", "A wide ResNet 16-4 with GroupNorm and weight standardisation.",
       wide_resnet_model, wide_resnet_tuning, "scatter-whitened"},
      {"lstm", "An LSTM over bytes, tokens or the rows of a sequence.", lstm_model, lstm_tuning},
      {"transformer", "Two attention blocks over bytes, tokens or the rows of a sequence.",
       transformer_model, transformer_tuning},
  };
  return all;
}

const Preset& find_preset(const std::string& name) {
  const auto found = std::ranges::find(presets(), name, &Preset::name);
  if (found == presets().end())
    refuse_key("model.preset", "there is no preset {}", in_quotes(name));
  return *found;
}

}  // namespace noisefloor
