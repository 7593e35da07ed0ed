#pragma once

#include <functional>

#include <QMenu>

// The File menu's lists of things to open.
namespace noisefloor::ui {

using OpenPath = std::function<void(const QString&)>;

void noteRecentFile(const QString& path);

/// Each adds a submenu, and returns that submenu's action.
QAction* addRecentFiles(QMenu* menu, const OpenPath& open);
QAction* addExamples(QMenu* menu, const OpenPath& open);

}  // namespace noisefloor::ui
