#include "ui/charts/chart_view.h"

#include <algorithm>

#include <QBuffer>
#include <QGraphicsLayout>
#include <QLineSeries>
#include <QMenu>
#include <QScopedValueRollback>
#include <QSvgGenerator>
#include <QToolButton>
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
      menu_(new QMenu(this)),
      menuButton_(new QToolButton(this)) {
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
  setMinimumSize(240, 180);
  setAccessibleName(content_.title + " chart");
  setAccessibleDescription(
      "Left and Right move the crosshair, + and − zoom, 0 resets, Up and Down move a draggable "
      "line or the crosshair, and Enter opens the nearest point.");
  buildMenu();
}

void ChartView::buildMenu() {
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
  menu_->addSeparator();
  for (const QString ending : {"png", "svg", "csv"}) {
    menu_->addAction("Export as &" + ending.toUpper() + "…", this,
                     [this, ending] { askToExport(ending); });
  }
  menuButton_->setText("•••");
  menuButton_->setAutoRaise(true);
  menuButton_->setFixedSize(28, 20);
  menuButton_->setAccessibleName(content_.title + " chart menu");
  menuButton_->setToolTip(
      "Export and scale. Drag or scroll on the chart to zoom; double-click to reset.");
  connect(menuButton_, &QToolButton::clicked, this,
          [this] { menu_->popup(menuButton_->mapToGlobal(menuButton_->rect().bottomLeft())); });
}

QRectF ChartView::plotArea() const { return ChartPainter::plotArea(viewport()->rect(), font()); }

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
  chart()->setPlotArea(plotArea());
  menuButton_->move(width() - menuButton_->width() - 6, 7);
  redraw();
}

void ChartView::showEvent(QShowEvent* event) {
  QChartView::showEvent(event);
  redraw();
}

void ChartView::changeEvent(QEvent* event) {
  QChartView::changeEvent(event);
  if (event->type() == QEvent::FontChange) chart()->setPlotArea(plotArea());
  if (event->type() == QEvent::PaletteChange || event->type() == QEvent::FontChange) redraw();
}

void ChartView::exportTo(const QString& path) {
  QBuffer buffer;
  buffer.open(QIODevice::WriteOnly);
  const QFont small = scaledFont(font(), smallText);
  const QRect view = viewport()->rect();
  const QRect whole =
      view.adjusted(0, 0, 0, content_.footnote.isEmpty() ? 0 : QFontMetrics(small).height() + gap);
  const auto paintOn = [&](QPaintDevice& device) {
    const QScopedValueRollback exporting(isExporting_, true);
    redraw();
    QPainter painter(&device);
    painter.fillRect(whole, palette().base());
    painter.setRenderHint(QPainter::Antialiasing);
    render(&painter, view, view);
    const QRect foot(gap, view.height(), view.width() - 2 * gap, whole.height() - view.height());
    painter.setFont(small);
    painter.setPen(color(Ink::muted));
    painter.drawText(
        foot, Qt::AlignHCenter | Qt::AlignTop,
        QFontMetrics(small).elidedText(content_.footnote, Qt::ElideMiddle, foot.width()));
  };
  if (path.endsWith(".csv", Qt::CaseInsensitive)) {
    buffer.write(content_.toCsv().toUtf8());
  } else if (path.endsWith(".svg", Qt::CaseInsensitive)) {
    QSvgGenerator svg(QSvgGenerator::SvgVersion::Svg11);
    svg.setOutputDevice(&buffer);
    svg.setSize(whole.size());
    svg.setViewBox(whole);
    svg.setResolution(logicalDpiX());
    svg.setTitle(content_.title);
    paintOn(svg);
    // Qt writes its own alias for the font, which other programs do not know, so fallbacks are
    // added.
    const QByteArray family = "font-family=\"" + font().family().toUtf8();
    buffer.buffer().replace(family + '"', family + ", DejaVu Sans, sans-serif\"");
  } else {
    constexpr int pixelRatio = 3;
    QImage image(whole.size() * pixelRatio, QImage::Format_RGB32);
    image.setDevicePixelRatio(pixelRatio);
    paintOn(image);
    image.save(&buffer, "PNG");
  }
  write_file(path.toStdString(),
             {buffer.data().constData(), static_cast<std::size_t>(buffer.size())});
}

void ChartView::askToExport(const QString& ending) {
  const QString path =
      askWhereToSave(this, "Export chart", content_.title.toLower().replace(' ', '-'), ending);
  if (!path.isEmpty()) reportFailure(this, "The chart was not exported.", [&] { exportTo(path); });
}

}  // namespace noisefloor::ui
