#pragma once

#include <QPainter>
#include <QWidget>

#include "engine/classroom/points.h"
#include "ui/base/theme.h"
#include "ui/widgets/pictures.h"

namespace noisefloor::ui {

/// A card with a heading, and a drawing under it.
class Canvas : public QWidget {
 public:
  explicit Canvas(const QString& title);

  void setHeading(const QString& title, const QString& caption);
  const QString& caption() const { return caption_; }

  /// Convert between pixels and drawing coordinates, which run from −1 to 1 across square().
  QPointF toPixel(QPointF place) const;
  QPointF toPlace(QPointF pixel) const;

  /// Draws the heading and the drawing, without the card.
  void paint(QPainter& painter);
  virtual Picture picture();

 protected:
  void contextMenuEvent(QContextMenuEvent* event) override;
  virtual void draw(QPainter& painter) = 0;
  void paintEvent(QPaintEvent* event) override;

  QRectF room() const;
  /// The largest square that is centred in room(), the area under the heading.
  QRectF square() const;
  /// A pen whose width grows with the font, as it does while presenting.
  QPen pen(const QColor& ink, double width, Qt::PenStyle style = Qt::SolidLine) const;
  /// A disc for class 0 and a diamond for class 1, so that colour is not all that tells them apart.
  void drawPoint(QPainter& painter, const classroom::Point& point, double radius) const;
  void drawRing(QPainter& painter, const classroom::Point& point, double radius) const;

 private:
  QRectF titleRow() const;
  /// Whether the caption fits beside the title. If not, it goes under it.
  bool fitsCaption() const;

  QMenu* menu_;
  QString title_;
  QString caption_;
};

inline Ink classInk(int label) { return label == 0 ? Ink::blue : Ink::orange; }

}  // namespace noisefloor::ui
