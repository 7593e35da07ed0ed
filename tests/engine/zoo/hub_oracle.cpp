#include "tests/engine/zoo/hub_oracle.h"

#include <ATen/ops/batch_norm.h>
#include <ATen/ops/conv2d.h>
#include <ATen/ops/gelu.h>
#include <ATen/ops/layer_norm.h>
#include <ATen/ops/linear.h>
#include <ATen/ops/max_pool2d.h>
#include <ATen/ops/scaled_dot_product_attention.h>
#include <ATen/ops/upsample_bilinear2d.h>

namespace noisefloor::testing {
namespace {

struct Modules {
  const NamedTensors& weights;

  bool has(const std::string& name) const { return weights.contains(name + ".weight"); }
  Tensor of(const std::string& name, const char* part = "weight") const {
    return weights.at(name + '.' + part);
  }

  Tensor linear(const std::string& name, const Tensor& x) const {
    const Tensor y = at::linear(x, of(name), of(name, "bias"));
    return has(name + ".lora_A")
               ? y + 2 * at::linear(at::linear(x, of(name + ".lora_A")), of(name + ".lora_B"))
               : y;
  }
  Tensor layer_norm(const std::string& name, const Tensor& x) const {
    return at::layer_norm(x, {x.size(-1)}, of(name), of(name, "bias"), 1e-12);
  }
  Tensor filtered(const std::string& name, const std::string& norm, const Tensor& x,
                  std::int64_t stride) const {
    const auto convolve = [&](const Tensor& filters) {
      return at::conv2d(x, filters, {}, stride, filters.size(2) / 2);
    };
    Tensor y = convolve(of(name));
    if (has(name + ".lora_A")) {
      const Tensor b = of(name + ".lora_B");
      y = y + 2 * at::conv2d(convolve(of(name + ".lora_A")), b.view({b.size(0), -1, 1, 1}));
    }
    return at::batch_norm(y, of(norm), of(norm, "bias"), of(norm, "running_mean"),
                          of(norm, "running_var"), false, 0, 1e-5, false);
  }
};

}  // namespace

Tensor oracle_encoder(const NamedTensors& weights, const Tensor& ids, const Tensor& segments) {
  const Modules m{weights};
  const bool is_bert = m.has("bert.embeddings.LayerNorm");
  const std::string tables = is_bert ? "bert.embeddings." : "distilbert.embeddings.";
  Tensor x = m.of(tables + "word_embeddings").index_select(0, ids) +
             m.of(tables + "position_embeddings").narrow(0, 0, ids.size(0));
  if (is_bert) x = x + m.of(tables + "token_type_embeddings").index_select(0, segments);
  x = m.layer_norm(tables + "LayerNorm", x);
  for (const std::string number : {"0.", "1."}) {
    const auto name = [&](const char* in_bert, const char* in_distilbert) {
      return is_bert ? "bert.encoder.layer." + number + in_bert
                     : "distilbert.transformer.layer." + number + in_distilbert;
    };
    const auto heads = [&](const std::string& module) {
      return m.linear(module, x).unflatten(1, {2, -1}).transpose(0, 1);
    };
    const Tensor mixed =
        at::scaled_dot_product_attention(heads(name("attention.self.query", "attention.q_lin")),
                                         heads(name("attention.self.key", "attention.k_lin")),
                                         heads(name("attention.self.value", "attention.v_lin")));
    x = m.layer_norm(name("attention.output.LayerNorm", "sa_layer_norm"),
                     x + m.linear(name("attention.output.dense", "attention.out_lin"),
                                  mixed.transpose(0, 1).flatten(1)));
    const Tensor inner = at::gelu(m.linear(name("intermediate.dense", "ffn.lin1"), x));
    x = m.layer_norm(name("output.LayerNorm", "output_layer_norm"),
                     x + m.linear(name("output.dense", "ffn.lin2"), inner));
  }
  return m.linear("classifier", is_bert ? m.linear("bert.pooler.dense", x[0]).tanh()
                                        : m.linear("pre_classifier", x[0]).relu());
}

Tensor oracle_resnet(const NamedTensors& weights, const Tensor& picture) {
  const Modules m{weights};
  const Tensor scaled = at::upsample_bilinear2d(picture.unsqueeze(0), {64, 64}, false);
  Tensor x = (scaled - at::tensor({0.485, 0.456, 0.406}).view({3, 1, 1})) /
             at::tensor({0.229, 0.224, 0.225}).view({3, 1, 1});
  x = at::max_pool2d(m.filtered("conv1", "bn1", x, 2).relu(), 3, 2, 1);
  for (const std::string stage : {"layer1.", "layer2.", "layer3.", "layer4."}) {
    for (int i = 0; m.has(stage + std::to_string(i) + ".conv1"); ++i) {
      const std::string block = stage + std::to_string(i) + '.';
      const int stride = stage != "layer1." && i == 0 ? 2 : 1;
      const bool is_bottleneck = m.has(block + "conv3");
      Tensor y = m.filtered(block + "conv1", block + "bn1", x, is_bottleneck ? 1 : stride).relu();
      y = m.filtered(block + "conv2", block + "bn2", y, is_bottleneck ? stride : 1);
      if (is_bottleneck) y = m.filtered(block + "conv3", block + "bn3", y.relu(), 1);
      x = (y + (m.has(block + "downsample.0")
                    ? m.filtered(block + "downsample.0", block + "downsample.1", x, stride)
                    : x))
              .relu();
    }
  }
  return m.linear("fc", x.mean({0, 2, 3}));
}

}  // namespace noisefloor::testing
