#include "ui/learn/canvas.h"

#include <QContextMenuEvent>
#include <QMenu>

#include "ui/widgets/labels.h"

namespace noisefloor::ui {
namespace {

constexpr double inset = 12;

}  // namespace

Canvas::Canvas(const QString& title) : menu_(addPictureMenu(this, [this] { return picture(); })) {
  setHeading(title, {});
}

Picture Canvas::picture() {
  return {this, title_, [this](QPainter& painter) { paint(painter); }};
}

void Canvas::contextMenuEvent(QContextMenuEvent* event) { menu_->popup(event->globalPos()); }

void Canvas::setHeading(const QString& title, const QString& caption) {
  title_ = title;
  caption_ = caption;
  setAccessibleName(title);
  update();
}

QRectF Canvas::titleRow() const {
  return {inset, gap, width() - 2 * inset - 26 * magnification(font()),
          QFontMetricsF(font()).height()};
}

bool Canvas::fitsCaption() const {
  return caption_.isEmpty() ||
         QFontMetricsF(scaledFont(font(), 1, true)).horizontalAdvance(title_) + inset +
                 QFontMetricsF(scaledFont(font(), smallText)).horizontalAdvance(caption_) <=
             titleRow().width();
}

QRectF Canvas::room() const {
  return QRectF(rect()).adjusted(inset, (fitsCaption() ? 1 : 2) * fontMetrics().height() + 2 * gap,
                                 -inset, -inset);
}

QRectF Canvas::square() const {
  const double side = std::max(std::min(room().width(), room().height()), 1.0);
  QRectF box(0, 0, side, side);
  box.moveCenter(room().center());
  return box;
}

QPointF Canvas::toPixel(QPointF place) const {
  const QRectF box = square();
  return box.center() + QPointF(place.x(), -place.y()) * box.width() / 2;
}

QPointF Canvas::toPlace(QPointF pixel) const {
  const QPointF offset = (pixel - square().center()) * 2 / square().width();
  return {offset.x(), -offset.y()};
}

QPen Canvas::pen(const QColor& ink, double width, Qt::PenStyle style) const {
  return {ink, width * magnification(font()), style, Qt::RoundCap, Qt::RoundJoin};
}

void Canvas::drawPoint(QPainter& painter, const classroom::Point& point, double radius) const {
  const QPointF at = toPixel({point.x, point.y});
  radius *= magnification(font());
  painter.setPen(pen(palette().base().color(), 0.7));
  painter.setBrush(color(classInk(point.label)));
  if (point.label == 0) return painter.drawEllipse(at, radius, radius);
  const QPointF across(1.3 * radius, 0);
  const QPointF down(0, 1.3 * radius);
  painter.drawConvexPolygon(QPolygonF{at - down, at + across, at + down, at - across});
}

void Canvas::drawRing(QPainter& painter, const classroom::Point& point, double radius) const {
  radius *= magnification(font());
  painter.setPen(pen(color(Ink::text), 1.5));
  painter.setBrush(Qt::NoBrush);
  painter.drawEllipse(toPixel({point.x, point.y}), radius, radius);
}

void Canvas::paintEvent(QPaintEvent* /*event*/) {
  QPainter painter(this);
  drawCard(painter, rect(), palette());
  paint(painter);
  painter.setClipping(false);
  if (hasFocus()) {
    painter.setPen(palette().highlight().color());
    painter.setBrush(Qt::NoBrush);
    painter.drawRoundedRect(QRectF(rect()).adjusted(0.5, 0.5, -0.5, -0.5), cardRadius, cardRadius);
  }
}

void Canvas::paint(QPainter& painter) {
  painter.setFont(scaledFont(font(), 1, true));
  painter.setPen(color(Ink::text));
  drawFitted(painter, titleRow(), Qt::AlignLeft, title_);
  painter.setFont(scaledFont(font(), smallText));
  painter.setPen(color(Ink::muted));
  const QRectF below(inset, titleRow().bottom(), width() - 2 * inset, titleRow().height());
  drawFitted(painter, fitsCaption() ? titleRow() : below,
             fitsCaption() ? Qt::AlignRight : Qt::AlignLeft, caption_);
  painter.setClipRect(room());
  draw(painter);
}

}  // namespace noisefloor::ui
