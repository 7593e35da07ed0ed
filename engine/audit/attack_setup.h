#pragma once

#include "engine/training/compute_config.h"
#include "engine/training/planning.h"
#include "engine/training/selftest/selftest.h"
#include "engine/training/trainer.h"

// What the attacks share. Each trains a model of its own, which no workspace keeps.
namespace noisefloor::audit {

/// Refuses a synthesizer.
void check_has_label(const Experiment& experiment);

/// The experiment as an Explore run with noise. An experiment without noise is given its target ε,
/// or else the default one.
Experiment as_noisy_exploration(Experiment experiment);

/// `count` uniform values, which the experiment's seed decides if it has one.
Tensor uniform_draws(const Experiment& experiment, std::int64_t count);

/// `data` with only the training records that `units` lists. A unit may be listed twice.
RunData with_records(const RunData& data, const Tensor& units);

std::vector<double> as_numbers(const Tensor& values);

}  // namespace noisefloor::audit
