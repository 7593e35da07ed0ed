#pragma once

#include <QWidget>

#include "engine/workspace/stored_run.h"

namespace noisefloor::ui {

/// A table of only the settings in which these runs differ.
void showDifferences(QWidget* parent, const fs::path& workspace, const std::vector<RunEntry>& runs);

/// Asks where to write, and returns that once it has; or else nothing.
QString askToSaveReport(QWidget* parent, const fs::path& workspace, const std::string& id,
                        const QString& ending);

}  // namespace noisefloor::ui
