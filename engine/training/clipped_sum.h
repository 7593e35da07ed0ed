#pragma once

#include "engine/compute/devices/shards.h"
#include "engine/data/records/dataset.h"
#include "engine/nn/loss.h"
#include "engine/nn/model.h"
#include "engine/privacy/clipping.h"
#include "engine/training/gradient_source.h"
#include "engine/training/padded_chunk.h"

namespace noisefloor {

struct PersonGroup;

/// Forward, backward, norms, clipping and the sum, a chunk at a time. No weight gradient is formed
/// until each example's factor is known.
class ClippedSum {
 public:
  /// Keeps references to all of these but `experiment` and `compute`.
  ClippedSum(const Model& model, const Records& records, const Loss& loss, const Shards& shards,
             const Experiment& experiment, const ComputeConfig& compute);

  /// Sums the clipped gradients of the `given` units, whose numbers are on the CPU. A person's
  /// gradient is the mean over their rows. If memory runs out it halves the chunk size and starts
  /// again, with the same records and random values. Threads that finish early call `idle_work`. On
  /// a GPU it does not wait for the result.
  BatchValues compute(const Draw& given, double max_grad_norm, bool with_unclipped = false,
                      const std::function<bool()>& idle_work = {});

  /// [shards, trainable values]. The rows add up to the sum. Zero them before the next compute.
  const Tensor& sums() const { return sums_; }

  /// The same for the unclipped sum; undefined unless compute was asked for it.
  const Tensor& unclipped() const { return unclipped_; }

  /// Whether chunks are being replayed as a CUDA graph.
  bool replays() const { return !padded_.empty() && padded_[0].replays(); }
  /// See PaddedChunk::recording_failure.
  std::string recording_failure() const {
    return padded_.empty() ? "" : padded_[0].recording_failure();
  }

  std::int64_t chunk_size() const { return chunk_size_; }
  void set_chunk_size(std::int64_t size) { chunk_size_ = size; }

 private:
  /// Returns the chunk's part of BatchValues::all.
  Tensor add_chunk(int shard, const Chunk& chunk) const;
  /// Adds a batch of texts, grouped by length. The chunks differ in shape, so are never replayed.
  void add_by_length(const Draw& draw, double max_grad_norm, const BatchValues& values,
                     const std::function<bool()>& idle_work) const;
  /// Adds a batch of persons, in groups that hold all the rows of each.
  void add_by_person(const Draw& draw, double max_grad_norm, const BatchValues& values,
                     const std::function<bool()>& idle_work) const;
  Tensor add_persons(int shard, const Draw& draw, const PersonGroup& group,
                     const Tensor& bound) const;
  /// For a person with more rows than a chunk holds, whose gradient is gathered piece by piece.
  Tensor add_large_person(int shard, const Draw& draw, const PersonGroup& group,
                          const Tensor& bound) const;

  /// Returns each record's loss. `weights` scale each record's loss and gradient.
  Tensor forward_backward(Pass& pass, std::int64_t length, const Tensor& weights = {}) const;

  /// Clips each unit of `entries`, and adds it to the shard's sum. Returns their BatchValues::all.
  Tensor clip_and_add(int shard, const std::vector<Pass::Entry>& entries, const Tensor& losses,
                      const Tensor& bound, const Tensor& is_real = {}) const;

  const Model& model_;
  const Records& records_;
  const Loss& loss_;
  const Shards& shards_;
  TrainingSpec training_;
  Clipping clipping_;
  std::int64_t chunk_size_;
  bool pads_chunks_;
  bool is_built_in_;  ///< Whether no layer and no loss is imported or a user's own.
  bool may_replay_;   ///< A user's own code could do something else for each chunk.
  Tensor sums_;
  Tensor unclipped_;
  std::vector<PaddedChunk> padded_;  ///< One for each shard.
};

}  // namespace noisefloor
