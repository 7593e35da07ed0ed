#pragma once

#include "engine/audit/roc.h"
#include "engine/base/setting.h"
#include "engine/spec/progress.h"

namespace noisefloor {
struct RunData;
}

// Membership inference by the loss (Yeom et al. 2018): a record that a model fits well is taken to
// be one that it trained on. The non-members are the held-out records.
namespace noisefloor::audit {

const Setting& members_setting();

struct AttackResult {
  Scores losses;
  Roc roc;
  Evaluation evaluation;
};

struct Membership {
  AttackResult plain;
  AttackResult with_privacy;
  double epsilon = 0;  ///< The private model's.
  double delta = 0;
  Roc bound;
  double greatest_advantage = 1;  ///< The most that any attack can expect at this ε.
};

/// Trains the experiment without privacy and with it, on `members` of its records drawn at random
/// or else on all. The result is an exact function of those records, outside any guarantee.
Membership infer_membership(const Experiment& experiment, const RunData& data,
                            std::optional<std::int64_t> members, const RunOptions& options,
                            const Monitor& monitor = unmonitored);

}  // namespace noisefloor::audit
