#pragma once

#include "engine/training/trainer.h"

// What the attacks share. Each trains a model of its own, which no workspace keeps.
namespace noisefloor::audit {

/// Arranges `plan`, vets the device, and makes it the calling thread's.
Arrangement take_device(const RunPlan& plan, const RunOptions& options, const Monitor& monitor);

/// The experiment as an Explore run with noise. A baseline gets its budget, or else the default.
Experiment as_noisy_exploration(Experiment experiment);

/// `count` uniform values, which the experiment's seed decides if it has one.
Tensor lots(const Experiment& experiment, std::int64_t count);

/// `data` with these of its training records, which may repeat.
Dataset with_records(const Dataset& data, const Tensor& units);

std::vector<double> as_numbers(const Tensor& values);

}  // namespace noisefloor::audit
