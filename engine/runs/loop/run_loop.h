#pragma once

#include "engine/runs/loop/run_context.h"
#include "engine/store/run_journal.h"
#include "engine/training/trainer.h"

namespace noisefloor {

/// The one run loop, for the window, the command line and the library. It takes steps until the
/// plan is done, the budget is reached, it is stopped, or `share` of the steps are taken. Between
/// steps it takes commands, evaluates and saves checkpoints. It completes `result`, and returns it.
/// Without a `journal`, nothing is kept.
RunResult run_loop(Trainer& trainer, const RunContext& context, RunResult result,
                   RunJournal* journal = nullptr, const RunOptions& options = {}, double share = 1);

}  // namespace noisefloor
