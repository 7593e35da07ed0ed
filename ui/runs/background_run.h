#pragma once

#include <QStringList>

#include "engine/base/monitor.h"
#include "engine/spec/run_values.h"

namespace noisefloor::ui {

/// Trains `experiment` to its end from inside runInBackground, and returns the run's id.
std::string trainToEnd(const Experiment& experiment, const RunOptions& options,
                       const Monitor& monitor, QStringList& notices);

}  // namespace noisefloor::ui
