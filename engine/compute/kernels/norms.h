#pragma once

#include "engine/compute/tensor.h"

// The squared length of each example's gradient. Where rounding could matter, it errs upwards.
namespace noisefloor {

/// The squared norm of each of `rows` [n, length].
Tensor squared_row_norms(const Tensor& rows);

/// ‖Σₜ gₜ ⊗ aₜ‖² = Σₛₜ (aₛ·aₜ)(gₛ·gₜ), for a [n, T, d] and g [n, T, p].
Tensor squared_ghost_norms(const Tensor& a, const Tensor& g);

/// The same on the CPU for sums of different lengths. a and g are [rows, d] and [rows, p], and sum
/// i is over the rows from starts[i] up to starts[i + 1].
Tensor squared_ghost_norms(const Tensor& a, const Tensor& g, std::span<const std::int64_t> starts);

/// The same where each aₜ is one-hot at ids [n, T].
Tensor squared_lookup_norms(const Tensor& ids, const Tensor& g);

/// The same for the sum of both kinds: a lookup of `ids` with the gradients `u`, and Σₛ gₛ ⊗ aₛ.
Tensor squared_tied_norms(const Tensor& ids, const Tensor& u, const Tensor& a, const Tensor& g);

}  // namespace noisefloor
