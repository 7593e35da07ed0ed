#pragma once

#include "engine/spec/run_plan.h"
#include "engine/training/clipped_sum.h"
#include "engine/training/head_alone.h"
#include "engine/training/inference.h"
#include "engine/zoo/run_data.h"

namespace noisefloor {

/// A model and the data, on one device. Each worker process has one. It is used only on
/// the thread that makes it.
class Replica final : public GradientSource {
 public:
  Replica(const RunPlan& plan, const RunData& data, Loss loss, const ComputeConfig& compute,
          const Monitor& monitor = unmonitored, const CanaryWeights& canaries = {});

  ClippedBatch clipped_sum(const Request& request) override;

  /// The model's outputs for records as its first layer takes them; undefined if there are none.
  Tensor outputs(const Records& records, const Condense& condense = {}) const;

  const Model& model() const { return model_; }
  /// Null unless the model is from model.file.
  const graph::ImportedModel* imported() const { return imported_.get(); }
  const Records& train() const { return train_; }
  const Records& test() const { return test_; }

  std::string recording_failure() const { return sum_.recording_failure(); }
  /// The most records that go through the model at once. It halves whenever memory runs out.
  std::int64_t chunk_size() const { return sum_.chunk_size(); }
  void set_chunk_size(std::int64_t size) { sum_.set_chunk_size(size); }

 private:
  /// Computes the output of costly frozen first layers once, if it fits in memory and no
  /// augmentation comes before them.
  void use_fixed_features(const RunPlan& plan, const RunData& data, const ComputeConfig& compute,
                          const Monitor& monitor);

  Key key_;  ///< For starting weights, dropout and augmentation. The noise's key is the Budget's.
  at::Device device_;
  std::shared_ptr<void> determinism_;
  std::int64_t augmented_copies_;
  Shards shards_;
  std::shared_ptr<const graph::ImportedModel> imported_;
  Model model_;
  Records train_;
  Records test_;
  Loss loss_;
  ClippedSum sum_;
  std::optional<HeadAlone> head_alone_;
};

}  // namespace noisefloor
