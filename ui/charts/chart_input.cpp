#include <algorithm>

#include <QMenu>
#include <QMouseEvent>

#include "ui/charts/chart_view.h"

// How a ChartView answers the mouse and the keyboard.
namespace noisefloor::ui {

bool ChartView::isOnLevel(QPointF pixel) const {
  const auto& level = content_.level;
  if (!level || !level->isDraggable || content_.isEmpty()) return false;
  const QPointF offset = content_.toPixel({level->value, level->value}, plotArea()) - pixel;
  return plotArea().adjusted(0, -12, 12, 8).contains(pixel) &&
         std::abs(level->isVertical ? offset.x() : offset.y()) <= 8;
}

void ChartView::dragLevel(double value) {
  if (value > 0 || content_.level->isVertical)
    Q_EMIT levelDragged(QString::number(value, 'g', 3).toDouble());
  refresh();
}

void ChartView::zoomTo(const QRectF& pixels) {
  const QPointF low = content_.toPosition(pixels.bottomLeft(), plotArea());
  const QPointF high = content_.toPosition(pixels.topRight(), plotArea());
  const auto isUsable = [](const Axis& axis, double from, double to) {
    return to - from > 1e-5 * std::abs(to) + 1e-30 && axis.canShow(axis.value(from)) &&
           axis.canShow(axis.value(to));
  };
  if (content_.isEmpty() || !isUsable(content_.x, low.x(), high.x()) ||
      !isUsable(content_.y, low.y(), high.y()))
    return;
  std::tie(content_.x.low, content_.x.high, content_.y.low, content_.y.high) =
      std::tuple(low.x(), high.x(), low.y(), high.y());
  isZoomed_ = true;
  redraw();
}

void ChartView::zoomBy(double factor, QPointF centre) {
  const QRectF plot = plotArea();
  zoomTo({centre + (plot.topLeft() - centre) / factor, plot.size() / factor});
}

void ChartView::mousePressEvent(QMouseEvent* event) {
  if (event->button() != Qt::LeftButton) return;
  isDraggingLevel_ = isOnLevel(event->position());
  if (!isDraggingLevel_ && plotArea().contains(event->position()))
    rubberBandStart_ = event->position();
}

void ChartView::mouseMoveEvent(QMouseEvent* event) {
  cursor_ = event->position();
  if (isDraggingLevel_ && content_.level && content_.level->isDraggable) {
    const QRectF plot = plotArea();
    const QPointF place = content_.toPosition({std::clamp(cursor_->x(), plot.left(), plot.right()),
                                               std::clamp(cursor_->y(), plot.top(), plot.bottom())},
                                              plot);
    dragLevel(content_.level->isVertical ? content_.x.value(place.x())
                                         : content_.y.value(place.y()));
  }
  const auto dragging =
      content_.level && content_.level->isVertical ? Qt::SizeHorCursor : Qt::SizeVerCursor;
  viewport()->setCursor(isDraggingLevel_ || isOnLevel(*cursor_)            ? dragging
                        : content_.spotAt(*cursor_, plotArea()) != nullptr ? Qt::PointingHandCursor
                                                                           : Qt::ArrowCursor);
  viewport()->update();
}

void ChartView::mouseReleaseEvent(QMouseEvent* event) {
  if (rubberBandStart_) {
    QRectF band = QRectF(*rubberBandStart_, event->position()).normalized();
    if (band.height() < 10)
      band = {band.left(), plotArea().top(), band.width(), plotArea().height()};
    if (band.width() >= 10) zoomTo(band & plotArea());
  }
  const bool isClick =
      event->button() == Qt::LeftButton &&
      (!rubberBandStart_ || (*rubberBandStart_ - event->position()).manhattanLength() < 5);
  rubberBandStart_.reset();
  isDraggingLevel_ = false;
  redraw();
  if (const Spot* spot = isClick ? content_.spotAt(event->position(), plotArea()) : nullptr)
    Q_EMIT spotChosen(QString(spot->id));
}

void ChartView::mouseDoubleClickEvent(QMouseEvent* /*event*/) { resetZoom(); }

void ChartView::wheelEvent(QWheelEvent* event) {
  if (plotArea().contains(event->position()))
    zoomBy(std::pow(1.25, event->angleDelta().y() / 120.0), event->position());
}

void ChartView::focusInEvent(QFocusEvent* event) {
  QChartView::focusInEvent(event);
  viewport()->update();
}

void ChartView::focusOutEvent(QFocusEvent* event) {
  QChartView::focusOutEvent(event);
  viewport()->update();
}

void ChartView::leaveEvent(QEvent* /*event*/) {
  cursor_.reset();
  viewport()->update();
}

void ChartView::keyPressEvent(QKeyEvent* event) {
  const QRectF plot = plotArea();
  const int key = event->key();
  const QPointF focus = cursor_.value_or(plot.center());
  if (key == Qt::Key_Left || key == Qt::Key_Right) {
    const double x = focus.x() + (key == Qt::Key_Left ? -1 : 1) * plot.width() / 50;
    cursor_ = QPointF(std::clamp(x, plot.left(), plot.right()), focus.y());
  } else if ((key == Qt::Key_Up || key == Qt::Key_Down) && content_.level &&
             content_.level->isDraggable) {
    const double sign = key == Qt::Key_Up ? 1 : -1;
    const Level& level = *content_.level;
    dragLevel(level.isVertical ? level.value + sign * (content_.x.high - content_.x.low) / 50
                               : level.value * std::pow(1.1, sign));
  } else if (key == Qt::Key_Up || key == Qt::Key_Down) {
    cursor_ =
        QPointF(focus.x(), std::clamp(focus.y() + (key == Qt::Key_Up ? -1 : 1) * plot.height() / 20,
                                      plot.top(), plot.bottom()));
  } else if (const Spot* spot = content_.spotAt(focus, plot, true);
             spot != nullptr && (key == Qt::Key_Return || key == Qt::Key_Enter)) {
    Q_EMIT spotChosen(QString(spot->id));
  } else if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus) {
    zoomBy(key == Qt::Key_Minus ? 0.8 : 1.25, focus);
  } else if (key == Qt::Key_0 || key == Qt::Key_Escape) {
    cursor_.reset();
    resetZoom();
  } else {
    event->ignore();
  }
  viewport()->update();
}

void ChartView::contextMenuEvent(QContextMenuEvent* event) { menu_->popup(event->globalPos()); }

}  // namespace noisefloor::ui
