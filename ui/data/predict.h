#pragma once

#include <QWidget>

#include "engine/training/progress.h"

namespace noisefloor::ui {

/// Asks for a model, which is the `shown` run's or an exported one, for records, and for where
/// their predictions go.
void askToPredict(QWidget* parent, const std::optional<RunResult>& shown, bool wantsFolder,
                  const RunOptions& options);

}  // namespace noisefloor::ui
