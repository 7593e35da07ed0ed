#pragma once

#include "engine/spec/data_summary.h"
#include "engine/spec/run_plan.h"

namespace noisefloor::pretrained {

/// Roughly how long a run takes on this machine's CPU: its multiply-adds, at the speed that a short
/// matrix product shows. It reads only what is public about the data.
struct ExpectedTime {
  double features = 0;  ///< Seconds for the frozen first layers. Only the first run spends them.
  double training = 0;

  /// Such as "about 1:40 on the CPU".
  std::string describe() const;
};

ExpectedTime expected_time(const RunPlan& plan, const DataSummary& data);

}  // namespace noisefloor::pretrained
