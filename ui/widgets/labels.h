#pragma once

#include <QLabel>

#include "ui/base/text_scale.h"
#include "ui/base/theme.h"

namespace noisefloor::ui {

inline constexpr double smallText = 0.92;
inline constexpr double cardRadius = 6;

QFont scaledFont(QFont font, double scale, bool bold = false);

/// Draws one line of text, a little smaller if that makes it fit. Text that must still be cut short
/// is logged under cutTextCategory.
void drawFitted(QPainter& painter, const QRectF& box, Qt::Alignment alignment, QString text);
inline constexpr const char* cutTextCategory = "noisefloor.cut";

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

  /// Settings are named as the window names them, and not by their keys.
  void say(const QString& text);
};

Label* sectionHeading(const QString& text);

}  // namespace noisefloor::ui
