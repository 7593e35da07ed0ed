#include "engine/nn/layers/layer.h"

namespace noisefloor {
namespace {

Shape with_examples(const Tensor& x, Shape shape) {
  shape.insert(shape.begin(), x.size(0));
  return shape;
}

/// An axis as PyTorch counts it (0 is the examples, −1 the last), as an index into one example's
/// shape.
std::int64_t example_axis(const LayerBuilder& builder, const std::string& key) {
  const auto axes = std::ssize(builder.input().shape);
  const auto given = builder.get<std::int64_t>(key);
  const std::int64_t axis = given < 0 ? given + axes : given - 1;
  if (axis == -1) refuse("{} is the axis of the examples, and no layer may mix examples", key);
  if (axis < 0 || axis >= axes) {
    refuse("{} is {}, but its input is {}", key, given, format_shape(builder.input().shape));
  }
  return axis;
}

class Reshape final : public Layer {
 public:
  Reshape(LayerBuilder& builder, Shape (*new_shape)(const LayerBuilder&))
      : Layer(builder), input_(builder.input().shape), output_(new_shape(builder)) {
    builder.output().shape = output_;
    if (output_[0] != input_[0]) builder.output().masked_length = 0;
  }

  Caching caching() const override { return Caching::harmless; }

  Tensor forward(const Tensor& x, Pass& /*pass*/) const override {
    return x.reshape(with_examples(x, output_));
  }
  Tensor backward(const Tensor& grad_output, Pass& /*pass*/) const override {
    return grad_output.reshape(with_examples(grad_output, input_));
  }

 private:
  Shape input_;
  Shape output_;
};

Shape flattened(const LayerBuilder& builder) {
  Shape shape = builder.input().shape;
  const auto first = shape.begin() + example_axis(builder, "start_dim");
  const auto last = shape.begin() + example_axis(builder, "end_dim");
  if (last < first) refuse("end_dim comes before start_dim");
  *last = element_count({first, last + 1});
  shape.erase(first, last);
  return shape;
}

Shape unflattened(const LayerBuilder& builder) {
  Shape shape = builder.input().shape;
  const auto place = shape.begin() + example_axis(builder, "dim");
  const Shape sizes = builder.sizes("unflattened_size", builder["unflattened_size"].size());
  if (sizes.empty() || element_count(sizes) != *place) {
    refuse("unflattened_size must multiply to {}", *place);
  }
  shape.insert(shape.erase(place), sizes.begin(), sizes.end());
  return shape;
}

class Transpose final : public Layer {
 public:
  explicit Transpose(LayerBuilder& builder)
      : Layer(builder),
        first_(example_axis(builder, "dim0")),
        second_(example_axis(builder, "dim1")) {
    std::swap(builder.output().shape[first_], builder.output().shape[second_]);
    if ((first_ == 0) != (second_ == 0)) builder.output().masked_length = 0;
  }

  Tensor forward(const Tensor& x, Pass& /*pass*/) const override {
    return x.transpose(first_ + 1, second_ + 1);
  }
  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    return forward(grad_output, pass);
  }

 private:
  std::int64_t first_;
  std::int64_t second_;
};

Setting axis(std::string key, std::string help, int fallback) {
  return {std::move(key), Setting::Kind::integer, std::move(help), fallback, -8, 8};
}

}  // namespace

std::vector<LayerType> reshaping_layers() {
  const Setting sizes{
      "unflattened_size", Setting::Kind::sizes, "The sizes of the new axes.", {}, 1, 1e9, {}, true};
  return {{"flatten",
           "Joins axes into one.",
           {axis("start_dim", "The first axis to join, counted from 1.", 1),
            axis("end_dim", "The last axis to join; −1 is the last of all.", -1)},
           maker<Reshape>(&flattened)},
          {"unflatten",
           "Splits one axis into several.",
           {axis("dim", "The axis to split, counted from 1.", 1), sizes},
           maker<Reshape>(&unflattened)},
          {"transpose",
           "Swaps two axes, as between an embedding and a conv1d.",
           {axis("dim0", "One axis, counted from 1.", 1), axis("dim1", "The other axis.", 2)},
           maker<Transpose>()}};
}

}  // namespace noisefloor
