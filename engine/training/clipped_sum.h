#pragma once

#include "engine/data/dataset.h"
#include "engine/models/model.h"
#include "engine/training/clipping.h"
#include "engine/training/lanes.h"
#include "engine/training/loss.h"
#include "engine/training/padded_chunk.h"
#include "engine/training/person_groups.h"

namespace noisefloor {

/// Exact values for each unit of a batch.
struct BatchValues {
  Tensor all;  ///< [1 + groups, n]

  Tensor losses() const { return all[0]; }
  /// [groups, n]; not finite for a record that was dropped.
  Tensor squared_norms() const { return all.slice(0, 1); }
};

/// Forward, backward, norms, clipping and the sum, a chunk at a time. No weight gradient is formed
/// until each example's factor is known.
class ClippedSum {
 public:
  /// Keeps references to all of these but `experiment` and `arrangement`.
  ClippedSum(const Model& model, const Records& records, const Loss& loss, const Lanes& lanes,
             const Experiment& experiment, const Arrangement& arrangement);

  /// Sums the clipped gradients of `draw`'s units. A person's is the mean over their rows. If
  /// memory runs out it halves the chunk size and starts again, with the same records and the same
  /// random values. `meanwhile` is for Lanes::for_chunks. It does not wait for a GPU, where the
  /// result stays.
  BatchValues compute(const Draw& draw, double max_grad_norm, bool with_unclipped = false,
                      const std::function<bool()>& meanwhile = {});

  /// [lanes, trainable values], which add up to the sum. They must be zeroed before the next
  /// compute.
  const Tensor& sums() const { return sums_; }

  /// The same for the unclipped sum, after a compute with that; otherwise undefined.
  const Tensor& unclipped() const { return unclipped_; }

  /// The cosine between the sum and the unclipped sum, after a compute with that.
  Tensor cosine_to_unclipped() const;

  /// Whether chunks are being replayed as a graph.
  bool replays() const { return !padded_.empty() && padded_[0].replays(); }

  std::int64_t chunk_size() const { return chunk_size_; }
  void set_chunk_size(std::int64_t size) { chunk_size_ = size; }

 private:
  /// Returns the chunk's part of BatchValues::all.
  Tensor add_chunk(int lane, const Chunk& chunk) const;
  /// The same for texts, whose chunks differ in shape and so are never replayed.
  void add_by_length(const Draw& draw, double max_grad_norm, const BatchValues& values,
                     const std::function<bool()>& meanwhile) const;
  /// The same for persons.
  void add_by_person(const Draw& draw, double max_grad_norm, const BatchValues& values,
                     const std::function<bool()>& meanwhile) const;
  Tensor add_persons(int lane, Draw draw, const PersonGroup& group, const Tensor& bound) const;
  /// For a person with more rows than a chunk holds, whose gradient is gathered piece by piece.
  Tensor add_large_person(int lane, Draw draw, const PersonGroup& group, const Tensor& bound) const;

  /// Forward and back. Returns each record's loss. `weights` scale each record's loss.
  Tensor trace(Pass& pass, std::int64_t length, const Tensor& weights = {}) const;

  /// Clips each unit of `entries`, and adds it to the lane's sum. Returns their BatchValues::all.
  Tensor clip_and_add(int lane, const std::vector<Pass::Entry>& entries, const Tensor& losses,
                      const Tensor& bound, const Tensor& is_real = {}) const;

  const Model& model_;
  const Records& records_;
  const Loss& loss_;
  const Lanes& lanes_;
  TrainingSpec training_;
  Clipping clipping_;
  std::int64_t chunk_size_;
  bool pads_chunks_;
  bool is_built_in_;  ///< Every layer, and the loss.
  Tensor sums_;
  Tensor unclipped_;
  std::vector<PaddedChunk> padded_;  ///< One for each lane.
};

}  // namespace noisefloor
