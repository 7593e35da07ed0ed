#pragma once

#include <functional>

#include <QWidget>

class QMenu;

namespace noisefloor::ui {

/// A widget's drawing, to copy or to save.
struct Picture {
  QWidget* widget = nullptr;
  QString title;
  /// Draws it at the widget's size, without its buttons and its focus.
  std::function<void(QPainter&)> paint;
  QString footnote;  ///< Context that is printed under it.
};

struct PictureSize {
  QSize pixels;
  double zoom = 2;  ///< How much larger than in the window the text and the lines are.
};

/// As PNG, SVG or PDF, by the path's ending. Throws if it cannot be written.
void savePicture(const Picture& picture, const PictureSize& size, const QString& path);

/// Gives `widget` a ••• button in its top right corner, and returns that button's menu, which can
/// copy and save the picture.
QMenu* addPictureMenu(QWidget* widget, const std::function<Picture()>& picture);

}  // namespace noisefloor::ui
