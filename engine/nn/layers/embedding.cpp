#include <ATen/ops/constant_pad_nd.h>

#include "engine/nn/layers/layer.h"

namespace noisefloor {
namespace {

class Embedding final : public Layer {
 public:
  explicit Embedding(LayerBuilder& builder)
      : Layer(builder), masks_(builder.get<bool>("mask_padding")) {
    const TensorSpec& input = builder.input();
    const auto rows = builder.get<std::int64_t>("num_embeddings");
    const auto width = builder.get<std::int64_t>("embedding_dim");
    if (!input.is_tokens)
      refuse("it needs token ids (text, or integers in an .npz), but its input is floats");
    if (input.vocabulary > rows)
      refuse("num_embeddings is {}, but the data has the token id {}", rows, input.vocabulary - 1);
    if (!builder["padding_idx"].is_null()) {
      const auto index = builder.get<std::int64_t>("padding_idx");
      if (index < -rows || index >= rows) refuse("padding_idx must be within num_embeddings");
      padding_ = (index + rows) % rows;
    }
    if (masks_ && (padding_ < 0 || input.shape.size() != 1))
      refuse("mask_padding needs padding_idx, and one sequence of tokens");

    // A lookup is a product with one-hot rows, so it picks its norm method as a matrix does.
    table_ = builder.matrix("weight", {rows, width}, {Start::Distribution::normal, 1, padding_},
                            element_count(input.shape));
    TensorSpec& output = builder.output();
    output.is_tokens = false;
    output.shape.push_back(width);
    output.masked_length = masks_ ? input.shape[0] : 0;
  }

  Tensor forward(const Tensor& x, Pass& pass) const override {
    pass.save(*this, {x});
    if (masks_) pass.mask = x != padding_;
    return table_->value.index_select(0, x.flatten()).unflatten(0, x.sizes());
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    const Tensor ids = pass.take(*this)[0];
    pass.record_lookup(
        table_, ids,
        padding_ < 0 ? grad_output : at::where((ids != padding_).unsqueeze(-1), grad_output, 0));
    return {};
  }

 private:
  bool masks_;
  std::int64_t padding_ = -1;
  const Parameter* table_ = nullptr;
};

class PositionEmbedding final : public Layer {
 public:
  explicit PositionEmbedding(LayerBuilder& builder)
      : Layer(builder),
        table_(builder.parameter("weight", builder.expect_axes(2, 2, "positions × features"),
                                 {Start::Distribution::normal, builder.get<double>("std")})) {}

  Tensor forward(const Tensor& x, Pass& /*pass*/) const override {
    // Texts may be cut shorter than the table.
    return x + table_->value.narrow(0, 0, x.size(1));
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    // The table is shared by the batch, but each example has its own gradient for it.
    const std::int64_t cut = table_->shape[0] - grad_output.size(1);
    pass.record(table_, cut == 0 ? grad_output : at::constant_pad_nd(grad_output, {0, 0, 0, cut}));
    return grad_output;
  }

 private:
  const Parameter* table_;
};

}  // namespace

std::vector<LayerType> embedding_layers() {
  return {{"embedding",
           "A learned vector for each token.",
           {argument::count("num_embeddings", "The number of different tokens."),
            argument::count("embedding_dim", "The length of a token's vector."),
            {"padding_idx",
             Setting::Kind::integer,
             "A token whose vector starts at zero and never trains.",
             {},
             -1e7,
             1e7},
            argument::flag("mask_padding",
                           "Whether later layers pass over that token's positions, so that "
                           "sequences may differ in length.",
                           false)},
           maker<Embedding>(),
           true},
          {"position_embedding",
           "Adds a learned vector for each position of a sequence.",
           {argument::number("std", "The standard deviation that the vectors start with.", 0.02, 0,
                             100)},
           maker<PositionEmbedding>(),
           true}};
}

}  // namespace noisefloor
