#include "engine/nn/layers/layer.h"

namespace noisefloor {
namespace {

class Residual final : public Layer {
 public:
  explicit Residual(LayerBuilder& builder) : Layer(builder) {
    TensorSpec through = builder.input();
    TensorSpec around = builder.input();
    body_ = builder.sequence("body", through);
    shortcut_ = builder.sequence("shortcut", around);
    if (through.is_tokens || around.is_tokens)
      refuse("it cannot add token ids; put an embedding before it");
    if (through.shape != around.shape) {
      refuse("its body gives {} and its shortcut gives {}, which cannot be added",
             format_shape(through.shape), format_shape(around.shape));
    }
    builder.output() = through;
    builder.output().needs_gradient = through.needs_gradient || around.needs_gradient;
  }

  void prepare(at::Device device) override {
    body_.prepare(device);
    shortcut_.prepare(device);
  }

  Tensor forward(const Tensor& x, Pass& pass) const override {
    const Tensor through = body_.forward(x, pass);
    return through + shortcut_.forward(x, pass);
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    const Tensor around = shortcut_.backward(grad_output, pass);
    const Tensor through = body_.backward(grad_output, pass);
    return needs_input_gradient() ? through + around : Tensor();
  }

 private:
  Sequence body_;
  Sequence shortcut_;
};

}  // namespace

std::vector<LayerType> residual_layers() {
  return {
      {"residual",
       "The sum of two lists of layers that read one input.",
       {{"body", Setting::Kind::layers, "The main path.", Json::array()},
        {"shortcut", Setting::Kind::layers, "The other path; empty passes the input on.",
         Json::array()},
        argument::flag("frozen", "Whether every weight inside keeps its starting value.", false)},
       maker<Residual>()}};
}

}  // namespace noisefloor
