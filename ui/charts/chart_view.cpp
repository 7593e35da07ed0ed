#include "ui/charts/chart_view.h"

#include <algorithm>

#include <QGraphicsLayout>
#include <QLineSeries>
#include <QMenu>
#include <QScopedValueRollback>
#include <QValueAxis>

#include "engine/base/files.h"
#include "ui/charts/chart_painter.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/labels.h"

// What the view shows. How it answers the mouse and the keyboard is in chart_input.cpp.
namespace noisefloor::ui {
namespace {

struct Extent {
  void add(const Axis& axis, double value) {
    if (!axis.canShow(value)) return;
    low = std::min(low, axis.position(value));
    high = std::max(high, axis.position(value));
  }
  double low = INFINITY;
  double high = -INFINITY;
};

}  // namespace

ChartView::ChartView(Chart content, QWidget* parent)
    : QChartView(parent),
      content_(std::move(content)),
      xAxis_(new QValueAxis(this)),
      yAxis_(new QValueAxis(this)),
      menu_(addPictureMenu(this, [this] { return picture(); })) {
  chart()->setBackgroundVisible(false);
  chart()->legend()->hide();
  chart()->layout()->setContentsMargins(0, 0, 0, 0);
  chart()->setMargins({});
  for (QValueAxis* axis : {xAxis_, yAxis_}) {
    axis->hide();
    chart()->addAxis(axis, axis == xAxis_ ? Qt::AlignBottom : Qt::AlignLeft);
  }
  setRenderHint(QPainter::Antialiasing);
  setViewportUpdateMode(FullViewportUpdate);
  setInteractive(false);
  setFocusPolicy(Qt::StrongFocus);
  viewport()->setMouseTracking(true);
  setMinimumSize(140, 130);
  setAccessibleName(content_.title + " chart");
  setAccessibleDescription(
      "Left and Right move the crosshair, + and − zoom, 0 resets, Up and Down move a draggable "
      "line or the crosshair, and Enter opens the nearest point.");
  buildMenu();
}

void ChartView::buildMenu() {
  menu_->addAction("Save the &numbers as CSV…", this, [this] {
    const QString path =
        askWhereToSave(this, "Save the numbers", content_.title.toLower().replace(' ', '-'), "csv");
    if (!path.isEmpty()) reportFailure(this, "The numbers were not saved.", [&] { saveCsv(path); });
  });
  menu_->addSeparator();
  menu_->addAction("&Reset zoom", this, &ChartView::resetZoom);
  QAction* logScale = menu_->addAction("&Logarithmic scale", this, [this](bool isLog) {
    content_.y.isLog = isLog;
    resetZoom();
  });
  logScale->setCheckable(true);
  connect(menu_, &QMenu::aboutToShow, this, [this, logScale] {
    logScale->setChecked(content_.y.isLog);
    logScale->setVisible(!content_.heat);
  });
}

QRectF ChartView::plotArea() const {
  return ChartPainter::plotArea(content_, viewport()->rect(), font());
}

void ChartView::refresh() {
  if (isStale_ && isVisible()) redraw();
}

void ChartView::fitX() {
  Extent extent;
  for (const Series& series : content_.series) {
    const auto& points = series.trace.points();
    const auto first = std::ranges::partition_point(
        points, [&](QPointF point) { return content_.x.isLog && point.x() <= 0; });
    if (first == points.end()) continue;
    extent.add(content_.x, first->x());
    extent.add(content_.x, points.back().x());
  }
  content_.x.fit(extent.low, extent.high, false);
}

void ChartView::redraw() {
  isStale_ = false;
  if (chart()->plotArea() != plotArea()) chart()->setPlotArea(plotArea());
  Axis& x = content_.x;
  Axis& y = content_.y;
  const bool followsData = !isZoomed_ && !isDraggingLevel_;
  if (followsData || (!isZoomed_ && !(content_.level && content_.level->isVertical))) fitX();
  while (lines_.size() < std::ssize(content_.series)) {
    auto* line = new QLineSeries;
    chart()->addSeries(line);
    line->attachAxis(xAxis_);
    line->attachAxis(yAxis_);
    lines_.append(line);
  }

  Extent extent;
  if (content_.level && !content_.level->isVertical) extent.add(y, content_.level->value);
  for (const Spot& spot : content_.spots) extent.add(y, spot.place.y());
  const double lineScale = magnification(font());
  QList<QList<QPointF>> outlines(lines_.size());
  for (qsizetype i = 0; const Series& series : content_.series) {
    for (const QPointF point :
         series.trace.thinned(x.value(x.low), x.value(x.high), qRound(plotArea().width()))) {
      if (!x.canShow(point.x()) || !y.canShow(point.y())) continue;
      outlines[i].append({x.position(point.x()), y.position(point.y())});
      if (series.setsRange) extent.add(y, point.y());
    }
    QPen pen(color(series.ink), series.width * lineScale, series.style, Qt::RoundCap,
             Qt::RoundJoin);
    pen.setCosmetic(pen.widthF() <= 1);
    lines_[i++]->setPen(pen);
  }
  if (followsData) y.fit(extent.low, extent.high, true);
  xAxis_->setRange(x.low, x.high);
  yAxis_->setRange(y.low, y.high);
  for (qsizetype i = 0; i < lines_.size(); ++i) {
    lines_[i]->replace(outlines[i]);
    lines_[i]->setPointsVisible(outlines[i].size() == 1);
  }
  viewport()->update();
}

qsizetype ChartView::drawnPoints() const {
  qsizetype count = 0;
  for (const QLineSeries* line : lines_) count += line->count();
  return count;
}

void ChartView::resetZoom() {
  isZoomed_ = false;
  redraw();
}

void ChartView::drawBackground(QPainter* painter, const QRectF& /*exposed*/) {
  QPalette colours = palette();
  if (isExporting_) {
    // An exported picture has no card background or border.
    for (const auto role : {QPalette::Window, QPalette::Mid})
      colours.setBrush(role, colours.base());
  }
  painter->save();
  ChartPainter(*painter, content_, viewport()->rect(), font()).drawUnder(colours);
  painter->restore();
}

void ChartView::drawForeground(QPainter* painter, const QRectF& /*exposed*/) {
  painter->save();
  ChartPainter chartPainter(*painter, content_, viewport()->rect(), font());
  chartPainter.drawOver(palette());
  if (!isExporting_ && cursor_ && rubberBandStart_) {
    QColor tint = palette().highlight().color();
    tint.setAlpha(50);
    painter->fillRect(QRectF(*rubberBandStart_, *cursor_).normalized() & plotArea(), tint);
  } else if (!isExporting_ && cursor_ && !isDraggingLevel_) {
    chartPainter.drawCrosshair(*cursor_, palette());
  }
  if (!isExporting_ && hasFocus()) {
    painter->setPen(palette().highlight().color());
    painter->setBrush(Qt::NoBrush);
    painter->drawRoundedRect(QRectF(viewport()->rect()).adjusted(0.5, 0.5, -0.5, -0.5), cardRadius,
                             cardRadius);
  }
  painter->restore();
}

void ChartView::resizeEvent(QResizeEvent* event) {
  QChartView::resizeEvent(event);
  redraw();
}

void ChartView::showEvent(QShowEvent* event) {
  QChartView::showEvent(event);
  redraw();
}

void ChartView::changeEvent(QEvent* event) {
  QChartView::changeEvent(event);
  if (event->type() == QEvent::PaletteChange || event->type() == QEvent::FontChange) redraw();
}

void ChartView::paintEvent(QPaintEvent* event) {
  // The heading may have grown since the series were placed, and the two must agree.
  if (chart()->plotArea() != plotArea()) redraw();
  QChartView::paintEvent(event);
}

Picture ChartView::picture() {
  const auto paint = [this](QPainter& painter) {
    const QScopedValueRollback exporting(isExporting_, true);
    redraw();
    render(&painter, viewport()->rect(), viewport()->rect());
  };
  return {this, content_.title, paint, content_.footnote};
}

void ChartView::saveCsv(const QString& path) const {
  write_file(path.toStdString(), content_.toCsv().toStdString());
}

}  // namespace noisefloor::ui
