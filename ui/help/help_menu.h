#pragma once

#include <functional>

#include <QMenu>

namespace noisefloor::ui {

/// The manual, at the place that `topic` gives for what is on screen; the guarantee; and About.
void fillHelpMenu(QMenu* menu, QWidget* window, const std::function<QString()>& topic);

/// A line that says where to begin, or null once it has been dismissed.
QWidget* makeFirstRunHint();

}  // namespace noisefloor::ui
