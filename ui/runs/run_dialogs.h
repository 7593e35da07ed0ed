#pragma once

#include <QWidget>

#include "engine/store/run_records.h"

namespace noisefloor::ui {

/// A table of only the settings in which these runs differ.
void showDifferences(QWidget* parent, const fs::path& workspace, const std::vector<RunEntry>& runs);

/// Asks for a path and writes the run's report there. Returns the path, or an empty string if
/// nothing was written.
QString askToSaveReport(QWidget* parent, const fs::path& workspace, const std::string& id,
                        const QString& ending);

}  // namespace noisefloor::ui
