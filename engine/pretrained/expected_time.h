#pragma once

#include "engine/training/run_plan.h"

namespace noisefloor::pretrained {

/// Roughly how long a run takes on this machine's CPU: its multiply-adds, at the speed that a short
/// matrix product shows. It reads only what is public about the data.
struct ExpectedTime {
  double features =
      0;  ///< Seconds for the frozen front, which only the first run on the data pays.
  double training = 0;

  /// Such as "about 1:40 on the CPU".
  std::string describe() const;
};

/// With `threads` of 0, for one on each core.
ExpectedTime expected_time(const RunPlan& plan, const DataSummary& data, int threads = 0);

}  // namespace noisefloor::pretrained
