#pragma once

#include <QLabel>

#include "ui/base/theme.h"

namespace noisefloor::ui {

inline constexpr double smallText = 0.92;
inline constexpr double cardRadius = 6;

QFont scaledFont(QFont font, double scale, bool bold = false);

/// The ratio of this font's size to the application's, at least 1. Line widths scale by it.
double magnification(const QFont& font);

/// The rounded panel that charts and summaries sit on.
void drawCard(QPainter& painter, const QRectF& bounds, const QPalette& palette);

class Card : public QWidget {
 public:
  using QWidget::QWidget;

 protected:
  void paintEvent(QPaintEvent* event) override;
};

/// A label that shows its text as it is, never as HTML, in one of the theme's colours.
class Label : public QLabel {
 public:
  explicit Label(const QString& text = {}, Ink ink = Ink::text, double scale = 1,
                 bool bold = false);

  void setInk(Ink ink);

 protected:
  bool event(QEvent* event) override;

 private:
  Ink ink_;
};

/// A small wrapped label that takes no room while it has nothing to say.
class Note : public Label {
 public:
  explicit Note(Ink ink = Ink::muted);

  void say(const QString& text);
};

Label* sectionHeading(const QString& text);

}  // namespace noisefloor::ui
