#pragma once

#include <random>

#include "engine/base/checksum.h"
#include "engine/base/shape.h"
#include "tests/support/testing.h"
#include "tests/support/web_server.h"

// Pretrained models with random weights, in the files that the hub has. They need no tensor.
namespace noisefloor::testing {

using Files = std::map<std::string, std::string>;
using Shapes = std::map<std::string, Shape>;

/// Variances and the scales of norms are about 1, and the rest keeps a signal's size.
inline std::string random_safetensors(const Shapes& shapes) {
  std::minstd_rand random(5);  // NOLINT(bugprone-random-generator-seed)
  Json header{
      {"embeddings.position_ids", {{"dtype", "I64"}, {"shape", {1}}, {"data_offsets", {0, 8}}}}};
  std::string data(8, 0);
  for (const auto& [name, shape] : shapes) {
    const bool is_scale = shape.size() == 1 && (name.ends_with("weight") ||
                                                name.ends_with("gamma") || name.ends_with("var"));
    const double inputs = static_cast<double>(element_count(shape)) / static_cast<double>(shape[0]);
    const double spread = shape.size() == 1 ? 0.3 : std::sqrt(3 / inputs);
    std::vector<float> values(element_count(shape));
    // A long weight repeats itself after a prime number of values, which is quicker to make.
    constexpr std::size_t period = 10'007;
    for (std::size_t i = 0; i < std::min(values.size(), period); ++i)
      values[i] = static_cast<float>((is_scale ? 1 : 0) +
                                     spread * (static_cast<double>(random() % 2001) / 1000 - 1));
    for (std::size_t i = period; i < values.size(); i += period)
      std::copy_n(values.data(), std::min(period, values.size() - i), &values[i]);
    header[name] = {{"dtype", "F32"},
                    {"shape", shape},
                    {"data_offsets", {data.size(), data.size() + 4 * values.size()}}};
    data.append(reinterpret_cast<const char*>(values.data()), 4 * values.size());
  }
  const std::string text = header.dump();
  const std::uint64_t length = text.size();
  return std::string(reinterpret_cast<const char*>(&length), sizeof length) + text + data;
}

inline const QStringList& tiny_vocabulary() {
  static const QStringList words =
      QString(
          "[PAD] [UNK] [CLS] [SEP] [MASK] good bad film play ##ing ##s un ##able the a very cafe "
          "Café café , ! ' $ 你 好 οδοσ ᄒ ##ᅡ ##ᆫ 😀 x ##x")
          .split(' ');
  return words;
}

/// Two blocks of width 16 with two heads. The BERT has the names of the first ones, with no prefix.
inline Files tiny_encoder(bool is_distilled = false) {
  const std::int64_t words = tiny_vocabulary().size();
  Shapes shapes;
  const std::string prefix = is_distilled ? "distilbert." : "";
  const auto linear = [&](const std::string& name, std::int64_t outputs = 16,
                          std::int64_t inputs = 16) {
    shapes[name + ".weight"] = {outputs, inputs};
    shapes[name + ".bias"] = {outputs};
  };
  const auto norm = [&](const std::string& name) {
    shapes[name + (is_distilled ? ".weight" : ".gamma")] =
        shapes[name + (is_distilled ? ".bias" : ".beta")] = {16};
  };
  shapes[prefix + "embeddings.word_embeddings.weight"] = {words, 16};
  shapes[prefix + "embeddings.position_embeddings.weight"] = {24, 16};
  norm(prefix + "embeddings.LayerNorm");
  for (const std::string number : {"0.", "1."}) {
    const std::string block =
        (is_distilled ? "distilbert.transformer.layer." : "encoder.layer.") + number;
    for (const char* part :
         is_distilled ? std::array{"q_lin", "k_lin", "v_lin", "out_lin"}
                      : std::array{"self.query", "self.key", "self.value", "output.dense"})
      linear(block + "attention." + part);
    norm(block + (is_distilled ? "sa_layer_norm" : "attention.output.LayerNorm"));
    linear(block + (is_distilled ? "ffn.lin1" : "intermediate.dense"), 40);
    linear(block + (is_distilled ? "ffn.lin2" : "output.dense"), 16, 40);
    norm(block + (is_distilled ? "output_layer_norm" : "output.LayerNorm"));
  }
  Json config{{"vocab_size", words},
              {"max_position_embeddings", 24},
              {"_name_or_path", "/home/maker/model"}};
  if (is_distilled) {
    config.update({{"model_type", "distilbert"},
                   {"dim", 16},
                   {"hidden_dim", 40},
                   {"n_heads", 2},
                   {"n_layers", 2}});
    linear("vocab_projector");
  } else {
    config.update({{"model_type", "bert"},
                   {"hidden_size", 16},
                   {"intermediate_size", 40},
                   {"num_attention_heads", 2},
                   {"num_hidden_layers", 2}});
    shapes["embeddings.token_type_embeddings.weight"] = {2, 16};
    linear("pooler.dense");
  }
  return {{"config.json", config.dump()},
          {"model.safetensors", random_safetensors(shapes)},
          {"vocab.txt", tiny_vocabulary().join('\n').toStdString()}};
}

/// timm's resnet18 or resnet50.
inline Files random_resnet(int depth) {
  Shapes shapes{{"fc.weight", {10, depth == 50 ? 2048 : 512}}, {"fc.bias", {10}}};
  const auto add = [&](const std::string& filters, const std::string& norm, const Shape& shape) {
    shapes[filters + ".weight"] = shape;
    for (const char* part : {".weight", ".bias", ".running_mean", ".running_var"})
      shapes[norm + part] = {shape[0]};
  };
  add("conv1", "bn1", {64, 3, 7, 7});
  std::int64_t inputs = 64;
  for (int stage = 0;
       const int blocks : depth == 50 ? std::array{3, 4, 6, 3} : std::array{2, 2, 2, 2}) {
    const std::int64_t width = 64 << stage++;
    const std::int64_t outputs = depth == 50 ? 4 * width : width;
    for (int i = 0; i < blocks; ++i, inputs = outputs) {
      const std::string block = fmt::format("layer{}.{}.", stage, i);
      add(block + "conv1", block + "bn1",
          depth == 50 ? Shape{width, inputs, 1, 1} : Shape{width, inputs, 3, 3});
      add(block + "conv2", block + "bn2", {width, width, 3, 3});
      if (depth == 50) add(block + "conv3", block + "bn3", {outputs, width, 1, 1});
      if (inputs != outputs)
        add(block + "downsample.0", block + "downsample.1", {outputs, inputs, 1, 1});
    }
  }
  return {{"config.json", Json{{"architecture", fmt::format("resnet{}", depth)}}.dump()},
          {"model.safetensors", random_safetensors(shapes)}};
}

inline fs::path write_model(const fs::path& folder, const Files& files) {
  for (const auto& [name, content] : files) write_file(folder / name, content);
  return folder;
}

/// Reviews of 5 to 16 words, whose label is the one word that is good or bad. With `in_pairs` each
/// has a second text.
inline std::string reviews(int count, bool in_pairs = false) {
  std::minstd_rand random(7);  // NOLINT(bugprone-random-generator-seed)
  const auto filler = [&] {
    std::string text;
    for (auto i = 4 + random() % 12; i > 0; --i)
      text += std::array{" film", " playing", " the", " a", " very", " zebra"}.at(random() % 6);
    return text;
  };
  std::string table = in_pairs ? "text\treply\tlabel\n" : "text\tlabel\n";
  for (int i = 0; i < count; ++i) {
    table += (i % 2 == 0 ? "Good" : "bad") + filler();
    table += (in_pairs ? "\tunplayable" + filler() : "") + (i % 2 == 0 ? "\tyes\n" : "\tno\n");
  }
  return table;
}

/// Serves `files` as the hub's model maker/tiny, with the checksums of `promised`.
inline WebServer hub_with(const Files& files, const Files& promised, char commit = 'a') {
  Files served;
  Files headers;
  for (const auto& [name, content] : files) {
    for (const std::string& revision :
         {std::string("main"), std::string("refs%2Fpr%2F3"), std::string(40, commit)}) {
      const std::string path = fmt::format("/maker/tiny/resolve/{}/{}", revision, name);
      const bool is_large = name.ends_with(".safetensors");
      served[path] = content;
      headers[path] =
          fmt::format("X-Repo-Commit: {}\r\n{}: \"{}\"\r\n", std::string(40, commit),
                      is_large ? "X-Linked-Etag" : "ETag",
                      is_large ? sha256(promised.at(name)) : git_blob_name(promised.at(name)));
    }
  }
  return WebServer(served, headers);
}

}  // namespace noisefloor::testing
