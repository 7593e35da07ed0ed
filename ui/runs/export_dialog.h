#pragma once

#include <QString>

#include "engine/training/progress.h"

class QWidget;

namespace noisefloor::ui {

/// Takes the user through a run's export. It trains once more where it must, shows every value that
/// will leave, and asks for a folder. Returns the folder once it is written, or else nothing.
QString askToExport(QWidget* parent, const std::string& id, const RunOptions& options);

}  // namespace noisefloor::ui
