#include "engine/nn/layers/adapter.h"

namespace noisefloor {

Adapters::Adapters(LayerBuilder& builder, const Parameter& weight,
                   const std::vector<std::string>& parts, std::int64_t positions) {
  if (!builder.input().is_pretrained) return;
  const std::int64_t outputs = weight.shape[0] / std::ssize(parts);
  for (const Json& wanted : builder["adapters"]) {
    const auto part = std::ranges::find(parts, wanted.at("part").get<std::string>());
    if (part == parts.end()) continue;
    const std::int64_t rank = checked(argument::count("rank", ""), wanted.at("rank"));
    Shape shape = weight.shape;
    shape[0] = rank;
    all_.push_back(
        {builder.matrix(*part + ".lora_A", shape,
                        Start::for_fan_in(weight.size() / weight.shape[0]), positions,
                        weight.channels_last),
         builder.matrix(*part + ".lora_B", {outputs, rank}, Start::constant(0), positions),
         wanted.at("alpha").get<double>() / static_cast<double>(rank),
         outputs * (part - parts.begin())});
  }
}

Tensor Adapters::Adapter::project_down(const Tensor& input) const {
  return product(input, a->value.flatten(1).t()).mul_(scale);
}

Tensor Adapters::Adapter::part_of(const Tensor& output) const {
  return output.narrow(-1, first_output, b->shape[0]);
}

void Adapters::forward(const Tensor& input, const Tensor& output) const {
  for (const Adapter& one : all_)
    add_product(one.part_of(output.flatten(0, -2)), one.project_down(input).flatten(0, -2),
                one.b->value.t());
}

void Adapters::backward(const Tensor& input, const Tensor& grad_output, const Tensor& grad_input,
                        Pass& pass) const {
  for (const Adapter& one : all_) {
    const Tensor g = one.part_of(grad_output);
    const Tensor grad_projected = product(g, one.b->value).mul_(one.scale);
    pass.record_outer(one.b, one.project_down(input), g);
    pass.record_outer(one.a, input, grad_projected);
    if (grad_input.defined())
      add_product(grad_input.flatten(0, -2), grad_projected.flatten(0, -2),
                  one.a->value.flatten(1));
  }
}

}  // namespace noisefloor
