#pragma once

#include "engine/training/selftest/cases.h"
#include "engine/training/selftest/selftest.h"

// The checks that train a small model for six noisy steps.
namespace noisefloor::selftest {

/// A small convolutional model with dropout.
LayerCase pictures();

/// Compares a run on pictures with these settings to the CPU's.
Check check_run(const std::string& device, const Json& settings);

// These do the same on other kinds of data.
Check check_regression(const std::string& device);
Check check_persons(const std::string& device);
Check check_categories(const std::string& device);

/// Whether a seeded run repeats bit for bit, if it is resumed from a checkpoint after `break_at`
/// steps, or with 0 if it is not.
Check check_repeat(const std::string& device, const LayerCase& one, int break_at);

}  // namespace noisefloor::selftest
