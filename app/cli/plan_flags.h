#pragma once

#include <chrono>
#include <optional>

#include "app/cli/command.h"
#include "engine/accounting/calibration.h"

namespace noisefloor::cli {

/// The flags that describe a run without its data, which `epsilon` and `calibrate` share.
struct PlanFlags {
  /// Adds all the flags. Returns those that describe the run itself, which leaves out δ and the
  /// accountant.
  std::vector<CLI::Option*> add_to(CLI::App& app);

  enum class Unknown { none, noise, steps, batch_size };

  /// Throws if the flags leave out any quantity other than `unknown`.
  Plan plan(Unknown unknown) const;

  /// Warns of a δ that is too large for the records, and of GDP.
  void warn_of_pitfalls(Output& output, Accountant used) const;

  std::optional<double> noise_multiplier;
  std::optional<double> sample_rate;
  std::optional<std::int64_t> dataset_size;
  std::optional<std::int64_t> batch_size;
  std::optional<std::int64_t> steps;
  std::optional<double> epochs;
  Schedule noise_schedule;
  double delta = 1e-5;
  std::string accountant;  ///< Empty if not given.
  double false_positive_rate = 0.01;
};

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

/// "ε = 2.39 at δ = 1e-5 (PRV, an upper bound)", and the like.
std::string epsilon_line(double epsilon, double delta, Accountant accountant);

}  // namespace noisefloor::cli
