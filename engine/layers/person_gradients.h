#pragma once

#include "engine/layers/example_gradients.h"

// From a gradient for each example to one for each person. A person's examples are like more
// positions of one example, so the same two ways to a norm apply.
namespace noisefloor {

/// From [examples, length] to [persons, length].
Tensor sums_by_person(const Tensor& rows, PersonStarts starts);

/// For the arguments of outer_product_gradients, and of lookup_gradients.
std::unique_ptr<ExampleGradients> outer_products_by_person(const Tensor& input,
                                                           const Tensor& grad_output,
                                                           PersonStarts starts);
std::unique_ptr<ExampleGradients> lookups_by_person(const Tensor& ids, const Tensor& grad_output,
                                                    std::int64_t rows, PersonStarts starts);

}  // namespace noisefloor
