#include "engine/training/replica.h"

#include "engine/compute/gpu/driver.h"
#include "engine/training/compute_config.h"
#include "engine/training/inference.h"

namespace noisefloor {
namespace {

Model starting_model(const RunPlan& plan, const RunData& data, const Key& key, at::Device device,
                     const CanaryWeights& canaries) {
  if (data.imported) return data.imported->make_model(device, canaries);
  TensorSpec input = data.summary.input;
  input.vocabulary = data.greatest_token + 1;
  Model model(plan.layers, input, key, device, canaries,
              data.base ? pretrained::initial_weights(*data.base, plan.layers) : InitialWeights());
  if (const fs::path& path = plan.experiment.model.weights; !path.empty()) {
    const NamedTensors weights = read_safetensors(path);
    in_file(path, [&] { model.load(weights); });
  }
  return model;
}

/// Whether the inputs leave half of a GPU's free memory to the step. Otherwise each batch is
/// gathered on the CPU.
bool fits_on(at::Device device, const Dataset& data) {
  return device.is_cpu() || std::cmp_less_equal(2 * (data.train.x.nbytes() + data.test.x.nbytes()),
                                                gpu::driver()->describe(device.index()).free_bytes);
}

/// Lets texts whose padding is token 0 go through the model in groups of similar length.
void skip_padding(Records& texts) {
  if (texts.size() == 0) return;
  texts.lengths = (texts.x != 0).sum(1).clamp_min_(1);
  texts.least_group = 64;
}

/// Whether the frozen layers give a sequence for each text. It is then stored without padding.
bool keeps_tokens(const Records& records, const Shape& shape) {
  return records.lengths.defined() && shape.size() == 2;
}

std::int64_t token_count(const Records& records) {
  return records.lengths.sum().item<std::int64_t>();
}

/// A first layer that looks up each token's row of FixedFeatures::tokens.
class TokenLookup final : public Layer {
 public:
  explicit TokenLookup(Tensor tokens) : tokens_(std::move(tokens)) {}

  Tensor forward(const Tensor& x, Pass& pass) const override {
    pass.mask = x >= 0;
    // Padding repeats the text's own first token, so that no other record's values enter it.
    return tokens_.index_select(0, at::where(pass.mask, x, x.narrow(1, 0, 1)).flatten())
        .unflatten(0, x.sizes());
  }
  Tensor backward(const Tensor& /*grad_output*/, Pass& /*pass*/) const override { return {}; }

 private:
  Tensor tokens_;
};

/// The memory for both splits' features, if one record's have `shape`. A certified run's choices
/// may not depend on the texts' lengths, so it assumes that every text has the full length.
std::int64_t feature_bytes(const Dataset& data, const Shape& shape, bool is_certified) {
  if (!is_certified && keeps_tokens(data.train, shape))
    return 4 * shape[1] * (token_count(data.train) + token_count(data.test));
  return 4 * element_count(shape) * (data.train.size() + data.test.size());
}

/// The output of the `frozen` first layers for both splits. One record's output has `shape`.
FixedFeatures compute_features(const Sequence& frozen, const Shape& shape, const Records& train,
                               const Records& test, const Shards& shards, std::int64_t chunk_size,
                               const Monitor& monitor) {
  FixedFeatures features;
  if (keeps_tokens(train, shape))
    features.tokens = at::empty({token_count(train) + token_count(test), shape[1]},
                                at::TensorOptions(train.device()));
  const auto transformed = [&](const Records& records, std::string_view activity,
                               bool is_test) -> Tensor {
    if (records.size() == 0) return records.x.slice(0, 0, 0).to(records.device());
    const auto progress = [&](double share) { monitor(activity, share); };
    if (!features.tokens.defined()) return predict(frozen, records, shards, chunk_size, progress);
    const Tensor is_real = records.x.to(records.device()) >= 0;
    const Tensor counted =
        is_real.flatten().cumsum(0).view(is_real.sizes()) + (is_test ? token_count(train) : 0);
    Tensor rows = at::where(is_real, counted - 1, -1);
    predict_by_length(frozen, records, shards, chunk_size, progress,
                      [&](const Tensor& numbers, const Tensor& outputs) {
                        const Tensor places =
                            rows.narrow(1, 0, outputs.size(1)).index_select(0, numbers).flatten();
                        const Tensor real = (places >= 0).nonzero().flatten();
                        features.tokens.index_copy_(0, places.index_select(0, real),
                                                    outputs.flatten(0, 1).index_select(0, real));
                      });
    return rows;
  };
  features.train = transformed(train, "Computing features", false);
  features.test = transformed(test, "Computing held-out features", true);
  return features;
}

}  // namespace

Replica::Replica(const RunPlan& plan, const RunData& data, Loss loss, const ComputeConfig& compute,
                 const Monitor& monitor, const CanaryWeights& canaries)
    : key_(Key::from(plan.experiment.training.seed)),
      device_(device_named(compute.device)),
      determinism_(compute.is_repeatable ? hold_determinism(device_) : nullptr),
      augmented_copies_(plan.experiment.training.augmentation_multiplicity),
      shards_(compute),
      imported_(data.imported),
      model_(starting_model(plan, data, key_, device_, canaries)),
      train_(data.train.to(device_, !fits_on(device_, data))),
      test_(data.test.to(device_, train_.x.is_cpu())),
      loss_(std::move(loss)),
      sum_(model_, train_, loss_, shards_, plan.experiment, compute) {
  use_fixed_features(plan, data, compute, monitor);
  // Every preset skips a text's padding. A GPU keeps it, so that it can replay one graph.
  if (data.summary.kind == DataSummary::Kind::text && !plan.experiment.model.preset.empty() &&
      !compute.pads_chunks) {
    for (Records* records : {&train_, &test_}) skip_padding(*records);
  }
  if (plan.head_share() > 0) {
    ComputeConfig current = compute;
    current.chunk_size = sum_.chunk_size();
    head_alone_.emplace(model_, train_, loss_, shards_, plan, current, monitor);
  }
}

ClippedBatch Replica::clipped_sum(const Request& request) {
  if (request.is_head_alone) return head_alone_->clipped_sum(key_, request);
  const BatchValues values =
      sum_.compute({&key_, request.step, request.units, augmented_copies_}, request.max_grad_norm,
                   request.with_unclipped, request.idle_work);
  return {sum_.sums(), sum_.unclipped(), values};
}

Tensor Replica::outputs(const Records& records, const Condense& condense) const {
  return records.size() == 0
             ? Tensor()
             : predict(model_.layers(), records, shards_, sum_.chunk_size(), {}, condense);
}

void Replica::use_fixed_features(const RunPlan& plan, const RunData& data,
                                 const ComputeConfig& compute, const Monitor& monitor) {
  const TrainingSpec& training = plan.experiment.training;
  const auto count = static_cast<std::ptrdiff_t>(model_.fixed_layers());
  if (count == 0 || training.flip || training.crop_padding > 0) return;
  const LayerSummary& last = outer_layer(plan.model, count - 1);
  const Json layers(plan.layers.begin(), plan.layers.begin() + count);
  FixedFeatures& features = *data.features;
  const auto unlabelled = [](const Records& all) {
    return Records{.x = all.x, .places = all.places, .one_hot = all.one_hot};
  };
  const std::string inputs = encoded_hash({unlabelled(data.train), unlabelled(data.test)});
  const bool is_cached = features.layers == layers && features.inputs == inputs &&
                         features.train.device() == train_.device();
  const std::int64_t bytes = feature_bytes(data, last.output, plan.certificate.has_value());
  const bool fits =
      device_.is_cpu()
          ? bytes <= compute.memory_limit
          : is_cached || 2 * bytes <= gpu::driver()->describe(device_.index()).free_bytes;
  if (!fits) return;

  const Sequence frozen = model_.split_off_fixed();
  if (!is_cached) {
    features = {};
    features =
        compute_features(frozen, last.output, train_, test_, shards_, sum_.chunk_size(), monitor);
    features.layers = layers;
    features.inputs = inputs;
  }
  if (features.tokens.defined()) model_.prepend(std::make_unique<TokenLookup>(features.tokens));
  for (const auto& [records, x] : {std::pair(&train_, features.train), {&test_, features.test}}) {
    const Tensor lengths = features.tokens.defined() ? records->lengths : Tensor();
    *records = records->with_inputs(x);
    records->lengths = lengths;
  }
  // A record now takes far less room in a step, so a chunk can hold more of them.
  const std::int64_t remaining =
      plan.model.values_per_example - last.values_so_far + element_count(last.output);
  sum_.set_chunk_size(fitting_chunk_size(plan, compute, remaining));
}

}  // namespace noisefloor
