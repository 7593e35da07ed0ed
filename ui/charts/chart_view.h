#pragma once

#include <optional>

#include <QChartView>

#include "ui/charts/chart.h"
#include "ui/widgets/pictures.h"

class QLineSeries;
class QMenu;
class QValueAxis;

namespace noisefloor::ui {

/// The one widget that uses Qt Charts. It adds a crosshair, zoom, a draggable level and export,
/// from the mouse and from the keyboard.
class ChartView : public QChartView {
  Q_OBJECT

 public:
  explicit ChartView(Chart content, QWidget* parent = nullptr);

  const Chart& content() const { return content_; }
  /// Changes show at the next refresh.
  Chart& edit() {
    isStale_ = true;
    return content_;
  }
  void refresh();

  void resetZoom();
  QRectF plotArea() const;
  /// The points that are handed to Qt Charts, over all series.
  qsizetype drawnPoints() const;

  Picture picture();
  /// Throws if it cannot be written.
  void saveCsv(const QString& path) const;

  QSize sizeHint() const override { return {420, 260}; }

 Q_SIGNALS:
  void levelDragged(double value);
  void spotChosen(const QString& id);

 protected:
  void drawBackground(QPainter* painter, const QRectF& exposed) override;
  void drawForeground(QPainter* painter, const QRectF& exposed) override;
  void paintEvent(QPaintEvent* event) override;
  void resizeEvent(QResizeEvent* event) override;
  void showEvent(QShowEvent* event) override;
  void changeEvent(QEvent* event) override;
  void focusInEvent(QFocusEvent* event) override;
  void focusOutEvent(QFocusEvent* event) override;
  void leaveEvent(QEvent* event) override;
  void mousePressEvent(QMouseEvent* event) override;
  void mouseMoveEvent(QMouseEvent* event) override;
  void mouseReleaseEvent(QMouseEvent* event) override;
  void mouseDoubleClickEvent(QMouseEvent* event) override;
  void wheelEvent(QWheelEvent* event) override;
  void keyPressEvent(QKeyEvent* event) override;
  void contextMenuEvent(QContextMenuEvent* event) override;

 private:
  void buildMenu();
  void redraw();
  void fitX();
  void zoomTo(const QRectF& pixels);
  void zoomBy(double factor, QPointF centre);
  bool isOnLevel(QPointF pixel) const;
  void dragLevel(double value);

  Chart content_;
  QValueAxis* xAxis_;
  QValueAxis* yAxis_;
  QList<QLineSeries*> lines_;
  QMenu* menu_;
  std::optional<QPointF> cursor_;
  std::optional<QPointF> rubberBandStart_;
  bool isDraggingLevel_ = false;
  bool isZoomed_ = false;
  bool isStale_ = true;
  bool isExporting_ = false;
};

}  // namespace noisefloor::ui
