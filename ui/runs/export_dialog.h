#pragma once

#include <QString>

#include "engine/spec/progress.h"

class QWidget;

namespace noisefloor::ui {

/// Takes the user through a run's export: trains it again if a guarantee needs that, shows every
/// value that will be exported, and asks for a folder. Returns the folder once it is written, or
/// else an empty string.
QString askToExport(QWidget* parent, const std::string& id, const RunOptions& options);

}  // namespace noisefloor::ui
