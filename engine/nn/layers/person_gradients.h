#pragma once

#include "engine/nn/layers/example_gradients.h"

// Turns per-example gradients into per-person ones. A person's examples act as extra positions of
// one example, so both ghost and explicit norms apply.
namespace noisefloor {

/// From [examples, length] to [persons, length].
Tensor sums_by_person(const Tensor& rows, PersonStarts starts);

/// The per-person forms of outer_product_gradients and lookup_gradients.
std::unique_ptr<ExampleGradients> outer_products_by_person(const Tensor& input,
                                                           const Tensor& grad_output,
                                                           PersonStarts starts);
std::unique_ptr<ExampleGradients> lookups_by_person(const Tensor& ids, const Tensor& grad_output,
                                                    std::int64_t rows, PersonStarts starts);

}  // namespace noisefloor
