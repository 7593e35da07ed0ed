#include "engine/training/head_alone.h"

#include "engine/training/compute_config.h"
#include "engine/training/inference.h"

namespace noisefloor {
namespace {

class AllButLast final : public Layer {
 public:
  explicit AllButLast(const Sequence& sequence) : sequence_(sequence) {}

  Tensor forward(const Tensor& x, Pass& pass) const override {
    Tensor y = x;
    for (std::size_t i = 0; i + 1 < sequence_.layers.size(); ++i)
      y = sequence_.layers[i]->forward(y, pass);
    return y;
  }
  Tensor backward(const Tensor& /*grad_output*/, Pass& /*pass*/) const override { return {}; }

 private:
  const Sequence& sequence_;
};

Records head_inputs(const Model& whole, const Records& records, const Shards& shards,
                    std::int64_t chunk_size, const Monitor& monitor) {
  Sequence body;
  body.layers.push_back(std::make_unique<AllButLast>(whole.layers()));
  return records.with_inputs(predict(body, records, shards, chunk_size, [&](double share) {
    monitor("Computing the head's inputs", share);
  }));
}

}  // namespace

HeadAlone::HeadAlone(const Model& whole, const Records& records, const Loss& loss,
                     const Shards& shards, const RunPlan& plan, ComputeConfig compute,
                     const Monitor& monitor)
    : whole_(whole),
      features_(head_inputs(whole, records, shards, compute.chunk_size, monitor)),
      head_(Json::array({{{"type", "linear"}, {"out_features", plan.model.output.at(0)}}}),
            {{features_.x.size(1)}}, Key::from_seed(0), whole.values().device()) {
  Experiment experiment = plan.experiment;
  experiment.privacy.layer_bounds.clear();
  experiment.training.flip = false;
  experiment.training.crop_padding = 0;
  compute.chunk_size = fitting_chunk_size(plan, compute, 4 * features_.x.size(1));
  sum_.emplace(head_, features_, loss, shards, experiment, compute);
}

ClippedBatch HeadAlone::clipped_sum(const Key& key, const GradientSource::Request& request) {
  const Tensor& weights = head_.values();
  weights.copy_(whole_.values().slice(0, -weights.size(0)));
  const BatchValues own = sum_->compute({&key, request.step, request.units}, request.max_grad_norm,
                                        request.with_unclipped);
  const BatchValues values{
      at::zeros({1 + whole_.group_count(), own.all.size(1)}, weights.options())};
  values.losses().copy_(own.losses());
  values.squared_norms()[-1].copy_(own.squared_norms()[0]);
  return {sum_->sums(), sum_->unclipped(), values};
}

}  // namespace noisefloor
