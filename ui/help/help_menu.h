#pragma once

#include <functional>

#include <QMenu>

namespace noisefloor::ui {

/// Adds the manual, the page on the guarantee, and About. `topic` returns the manual's link for the
/// page that is on screen.
void fillHelpMenu(QMenu* menu, QWidget* window, const std::function<QString()>& topic);

}  // namespace noisefloor::ui
