#pragma once

#include <QWidget>

#include "engine/spec/progress.h"
#include "engine/spec/stored_run.h"

namespace noisefloor::ui {

/// Asks for a model (the `shown` run's or an exported one), the records and an output file, and
/// then writes the predictions.
void askToPredict(QWidget* parent, const std::optional<StoredRun>& shown, bool wantsFolder,
                  const RunOptions& options);

}  // namespace noisefloor::ui
