#pragma once

#include "engine/audit/curve_test.h"
#include "engine/audit/faults.h"
#include "engine/audit/lower_bound.h"
#include "engine/audit/roc.h"
#include "engine/spec/progress.h"

namespace noisefloor {
struct RunData;
}

// A one-run audit with gradient canaries. A canary is one more record, whose gradient is huge and
// lies on an extra weight of its own. The real step samples it, clips it and adds the noise. The
// attacker reads each step's noisy gradient back from the weights and the optimizer's state.
namespace noisefloor::audit {

const Setting& canaries_setting();

struct CanaryOptions {
  std::int64_t canaries = canaries_setting().fallback;
  std::string fault = "none";  ///< One of fault_setting's choices.
};

struct CanaryAudit {
  double epsilon = 0;  ///< The upper bound that the run claims; infinite without noise.
  double delta = 0;
  double noise_multiplier = 0;
  std::int64_t steps = 0;
  Guesses guesses;            ///< Their ε is the lower bound.
  double greatest_bound = 0;  ///< The lower bound if every guess were right.
  CurveTest curve;
  Scores scores;  ///< Log likelihood ratios.
  Roc bound;
  std::string fault;

  std::int64_t canaries() const { return std::ssize(scores.members) + std::ssize(scores.others); }
  bool refutes_claim() const { return guesses.epsilon > epsilon || curve.refutes_curve(); }
  /// "The audit shows ε ≥ 1.62 with 95% confidence; the run claims ε ≤ 4.00."
  std::string headline() const;
  /// Says what the audit does and does not prove.
  std::string verdict() const;
};

/// Trains on the calling thread, and keeps nothing. The result tells nothing of the data's records.
CanaryAudit audit_with_canaries(const Experiment& experiment, const RunData& data,
                                const CanaryOptions& wanted, const RunOptions& options,
                                const Monitor& monitor = unmonitored);

}  // namespace noisefloor::audit
