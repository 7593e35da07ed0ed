#include "engine/nn/model.h"

#include "engine/base/text.h"
#include "engine/nn/summarise.h"

namespace noisefloor {
namespace {

Tensor starting_value(const Parameter& parameter, const Stream& stream) {
  const Start& start = parameter.start;
  Tensor value = at::full(parameter.shape, start.scale, at::kFloat);
  if (start.distribution == Start::Distribution::uniform) {
    fill_uniform(stream, elements<float>(value));
    value.sub_(0.5).mul_(2 * start.scale);
  } else if (start.distribution == Start::Distribution::normal) {
    fill_gaussian(stream, 0, elements<float>(value));
    value.mul_(start.scale);
  }
  if (start.zero_row >= 0) value[start.zero_row].zero_();
  return value;
}

}  // namespace

Model::Model(const Json& layers, TensorSpec input, const Key& key, at::Device device,
             const CanaryWeights& canaries, const InitialWeights& initial)
    : is_pretrained_(input.is_pretrained),
      layers_(LayerBuilder::build(layers, input, layout_)),
      record_canaries_(canaries.record) {
  allocate(&key, device, canaries, initial);
}

Model::Model(ModelLayout layout, Sequence layers, at::Device device, const CanaryWeights& canaries,
             const InitialWeights& initial)
    : is_pretrained_(true),
      is_imported_(true),
      layout_(std::move(layout)),
      layers_(std::move(layers)),
      record_canaries_(canaries.record) {
  allocate(nullptr, device, canaries, initial);
}

void Model::allocate(const Key* key, at::Device device, const CanaryWeights& canaries,
                     const InitialWeights& initial) {
  std::int64_t size = 0;
  for (Parameter& parameter : layout_.parameters) {
    parameter.offset = size;
    size += parameter.trainable ? parameter.size() : 0;
  }
  for (int group = 0; group < canaries.groups; ++group, size += canaries.count)
    canaries_.push_back({.shape = {canaries.count, 1}, .group = group, .offset = size});
  values_ = at::zeros({size}, at::TensorOptions(device).dtype(at::kFloat));
  for (std::uint32_t number = 0; Parameter& parameter : layout_.parameters) {
    const Stream stream{key, Purpose::weights, 0, number++};
    Tensor start = initial ? initial(parameter) : Tensor();
    if (!start.defined()) start = starting_value(parameter, stream);
    if (parameter.channels_last) start = start.movedim(1, -1).contiguous();
    parameter.value =
        parameter.trainable
            ? values_.narrow(0, parameter.offset, parameter.size()).view(start.sizes()).copy_(start)
            : start.to(device);
  }
  layers_.prepare(device);
}

std::size_t Model::fixed_layers() const {
  if (is_pretrained_) return layers_.layers.size() > 1 ? frozen_prefix(layout_.summaries) : 0;
  std::size_t count = 0;
  bool is_worthwhile = false;
  for (const auto& layer : layers_.layers) {
    if (layer->caching() == Layer::Caching::never) break;
    is_worthwhile = is_worthwhile || layer->caching() == Layer::Caching::worthwhile;
    ++count;
  }
  return is_worthwhile ? count : 0;
}

Sequence Model::split_off_fixed() {
  auto& all = layers_.layers;
  const auto end = all.begin() + static_cast<std::ptrdiff_t>(fixed_layers());
  Sequence front{{std::make_move_iterator(all.begin()), std::make_move_iterator(end)}};
  all.erase(all.begin(), end);
  return front;
}

void Model::prepend(std::unique_ptr<Layer> layer) {
  layers_.layers.insert(layers_.layers.begin(), std::move(layer));
}

NamedTensors Model::weights() const {
  NamedTensors named;
  for (const Parameter& parameter : parameters()) {
    if (!is_own(parameter)) continue;
    for (const std::string& name : parameter.names)
      named[name] = parameter.to_pytorch(parameter.value);
  }
  return named;
}

void Model::load(const NamedTensors& weights) {
  const NamedTensors own = this->weights();
  std::vector<std::string> names;
  for (const auto& [name, value] : own) names.push_back(name);
  for (const auto& [name, value] : weights) {
    if (!own.contains(name)) {
      refuse("it has a tensor {} that the model lacks; the nearest is \"{}\"", in_quotes(name),
             nearest(name, names));
    }
    if (value.sizes() != own.at(name).sizes()) {
      refuse("its tensor \"{}\" is {}, but the model's is {}", name, format_shape(value.sizes()),
             format_shape(own.at(name).sizes()));
    }
    if (!value.isfinite().all().item<bool>())
      refuse("its tensor \"{}\" holds NaN or infinity", name);
  }
  for (const Parameter& parameter : parameters()) {
    if (!is_own(parameter)) continue;
    Tensor given;
    for (const std::string& name : parameter.names) {
      if (!weights.contains(name)) continue;
      if (given.defined() && !given.equal(weights.at(name))) {
        refuse(R"(its tensors "{}" and "{}" differ, but the model ties them)", parameter.names[0],
               name);
      }
      given = weights.at(name);
    }
    if (!given.defined()) refuse("it has no tensor \"{}\"", parameter.names[0]);
    parameter.to_pytorch(parameter.value).copy_(given);
  }
}

}  // namespace noisefloor
