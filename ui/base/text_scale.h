#pragma once

#include <QFont>

namespace noisefloor::ui {

/// Sets the size of all text, as a multiple of the system's. The size limits of the widgets that
/// exist follow it.
void setTextScale(double scale);
double textScale();

/// The ratio of this font's size to the system's, at least 1. Line widths scale by it.
double magnification(const QFont& font);

}  // namespace noisefloor::ui
