#include "ui/widgets/labels.h"

#include <QApplication>
#include <QEvent>
#include <QLoggingCategory>
#include <QPainter>

#include "ui/base/setting_names.h"

namespace noisefloor::ui {

QFont scaledFont(QFont font, double scale, bool bold) {
  font.setPointSizeF(font.pointSizeF() * scale);
  font.setBold(bold);
  return font;
}

void drawFitted(QPainter& painter, const QRectF& box, Qt::Alignment alignment, QString text) {
  static const QLoggingCategory cutText(cutTextCategory, QtWarningMsg);
  const QFont usual = painter.font();
  const auto isTooWide = [&] {
    return QFontMetricsF(painter.font()).horizontalAdvance(text) > box.width() + 1;
  };
  for (int percent = 95; percent >= 80 && isTooWide(); percent -= 5)
    painter.setFont(scaledFont(usual, percent / 100.0, usual.bold()));
  if (isTooWide()) {
    qCDebug(cutText).noquote() << text;
    text = QFontMetricsF(painter.font()).elidedText(text, Qt::ElideRight, box.width());
  }
  painter.drawText(box, static_cast<int>(alignment | Qt::AlignVCenter) | Qt::TextDontClip, text);
  painter.setFont(usual);
}

void drawCard(QPainter& painter, const QRectF& bounds, const QPalette& palette) {
  painter.setRenderHint(QPainter::Antialiasing);
  painter.setPen(palette.mid().color());
  painter.setBrush(palette.base());
  painter.drawRoundedRect(bounds.adjusted(0.5, 0.5, -0.5, -0.5), cardRadius, cardRadius);
}

void Card::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  drawCard(painter, rect(), palette());
}

Label::Label(const QString& text, Ink ink, double scale, bool bold) : ink_(ink) {
  setTextFormat(Qt::PlainText);
  setText(text);
  setFont(scaledFont(font(), scale, bold));
  setInk(ink);
}

void Label::setInk(Ink ink) {
  ink_ = ink;
  if (palette().color(QPalette::Active, QPalette::WindowText) == color(ink)) return;
  QPalette colours;
  for (const auto group : {QPalette::Active, QPalette::Inactive})
    colours.setColor(group, QPalette::WindowText, color(ink));
  setPalette(colours);
}

bool Label::event(QEvent* event) {
  if (event->type() == QEvent::PaletteChange) setInk(ink_);
  return QLabel::event(event);
}

Note::Note(Ink ink) : Label({}, ink, smallText) {
  setWordWrap(true);
  setTextInteractionFlags(Qt::TextSelectableByMouse);
  // A long path has no space to wrap at, and must not widen the window.
  setMinimumWidth(1);
  hide();
}

void Note::say(const QString& text) {
  setText(withSettingNames(text));
  setVisible(!text.isEmpty());
}

Label* sectionHeading(const QString& text) {
  auto* label = new Label(text, Ink::text, 1, true);
  label->setContentsMargins(0, gap, 0, 0);
  return label;
}

}  // namespace noisefloor::ui
