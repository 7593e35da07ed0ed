#pragma once

#include "engine/audit/roc.h"
#include "engine/base/setting.h"
#include "engine/training/progress.h"

namespace noisefloor {
struct Dataset;
}

// Membership inference by the loss (Yeom et al. 2018): a record that a model fits well is taken to
// be one that it trained on. The non-members are the held-out records.
namespace noisefloor::audit {

const Setting& members_setting();

struct Exposure {
  Scores losses;
  Roc roc;
  Evaluation evaluation;
};

struct Membership {
  Exposure plain;
  Exposure guarded;
  double epsilon = 0;  ///< The private model's.
  double delta = 0;
  Roc bound;
  double greatest_advantage = 1;  ///< That any attack can expect.
};

/// Trains the experiment without privacy and with it, on `members` of its records drawn at random
/// or else on all. The result is an exact function of those records, outside any guarantee.
Membership infer_membership(const Experiment& experiment, const Dataset& data,
                            std::optional<std::int64_t> members, const RunOptions& options,
                            const Monitor& monitor = unmonitored);

}  // namespace noisefloor::audit
