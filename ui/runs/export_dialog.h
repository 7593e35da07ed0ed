#pragma once

#include <QString>

#include "engine/spec/progress.h"

class QWidget;

namespace noisefloor::ui {

struct ExportOutcome {
  QString folder;   ///< Empty if nothing was written.
  std::string run;  ///< The run whose export was shown, which may have been trained for it.
};

/// Takes the user through a run's export: trains it again if a guarantee needs that, shows every
/// value that will be exported, and asks for a folder.
ExportOutcome askToExport(QWidget* parent, const std::string& id, const RunOptions& options);

}  // namespace noisefloor::ui
