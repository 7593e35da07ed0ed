#include <QMouseEvent>

#include "ui/base/text.h"
#include "ui/learn/canvas.h"
#include "ui/learn/scene_widget.h"

namespace noisefloor::ui {
namespace {

using namespace classroom;

/// Draws one model's decision regions under the points, and lets the user add points.
class RegionsView : public Canvas {
 public:
  RegionsView(const QString& title, SceneWidget& owner) : Canvas(title), owner_(owner) {
    // A right click adds a point.
    setContextMenuPolicy(Qt::PreventContextMenu);
    setObjectName(title);
    setCursor(Qt::CrossCursor);
    setFocusPolicy(Qt::TabFocus);
    setAccessibleDescription(
        "The arrow keys move a cross. Enter adds a blue point there, and Shift+Enter an orange "
        "one.");
  }

  void display(const PlaygroundFrame& frame, const Regions& regions) {
    if (frame.points != points_ || frame.has_outlier != hasOutlier_) drawnPoints_ = {};
    points_ = frame.points;
    hasOutlier_ = frame.has_outlier;
    logOdds_ = regions.log_odds;
    QString caption = percentText(regions.accuracy, 0) + " right";
    if (!std::isnan(regions.minority_accuracy))
      caption += " · minority " + percentText(regions.minority_accuracy, 0);
    setHeading(objectName(), points_.empty() ? "" : caption);
  }

 protected:
  void draw(QPainter& painter) override {
    painter.setRenderHint(QPainter::SmoothPixmapTransform);
    if (!logOdds_.empty()) painter.drawImage(square(), regionsImage());
    painter.setPen(palette().mid().color());
    painter.setBrush(Qt::NoBrush);
    painter.drawRect(square().adjusted(0.5, 0.5, -0.5, -0.5));
    if (drawnPoints_.size() != size() * devicePixelRatio()) paintPoints();
    painter.drawPixmap(0, 0, drawnPoints_);
    painter.setPen(pen(color(Ink::text), 1.5));
    if (points_.empty()) {
      painter.drawText(square(), Qt::AlignCenter | Qt::TextWordWrap,
                       "Draw with the left button for blue,\nand with the right for orange.");
    }
    if (!hasFocus()) return;
    for (const QPointF arm : {QPointF(0.04, 0), QPointF(0, 0.04)})
      painter.drawLine(toPixel(cross_ - arm), toPixel(cross_ + arm));
  }

  void changeEvent(QEvent* /*event*/) override {
    drawnPoints_ = {};
    update();
  }

  void mousePressEvent(QMouseEvent* event) override { add(event); }

  void mouseMoveEvent(QMouseEvent* event) override {
    if (QLineF(toPlace(event->position()), cross_).length() > 0.015) add(event);
  }

  void keyPressEvent(QKeyEvent* event) override {
    const int key = event->key();
    if (key == Qt::Key_Return || key == Qt::Key_Enter)
      return add(cross_, event->modifiers().testFlag(Qt::ShiftModifier));
    const auto along = [&](double place, int less, int more) {
      return std::clamp(place + (key == more ? 0.05 : key == less ? -0.05 : 0), -0.95, 0.95);
    };
    cross_ = {along(cross_.x(), Qt::Key_Left, Qt::Key_Right),
              along(cross_.y(), Qt::Key_Down, Qt::Key_Up)};
    event->setAccepted(key >= Qt::Key_Left && key <= Qt::Key_Down);
    update();
  }

 private:
  void add(const QMouseEvent* event) {
    if (!square().contains(event->position())) return;
    add(toPlace(event->position()), event->buttons().testFlag(Qt::RightButton) ||
                                        event->modifiers().testFlag(Qt::ShiftModifier));
  }

  void add(QPointF place, bool isOrange) {
    cross_ = place;
    const auto brief = [](double value) {
      return static_cast<float>(std::round(1000 * value) / 1000);
    };
    Q_EMIT owner_.pointDrawn({brief(place.x()), brief(place.y()), isOrange ? 1 : 0});
  }

  QImage regionsImage() const {
    QImage image(Regions::side, Regions::side, QImage::Format_ARGB32_Premultiplied);
    const std::array inks{color(classInk(0)).rgb(), color(classInk(1)).rgb()};
    for (int i = 0; const float odds : logOdds_) {
      const QRgb ink = inks[odds > 0 ? 1 : 0];
      const int strength =
          std::isfinite(odds) ? qRound(110 * std::abs(odds) / (std::abs(odds) + 4)) : 0;
      image.setPixel(i % Regions::side, i / Regions::side,
                     qPremultiply(qRgba(qRed(ink), qGreen(ink), qBlue(ink), strength)));
      ++i;
    }
    return image;
  }

  /// The points are cached in a pixmap, because they change far less often than the regions and
  /// take far longer to draw.
  void paintPoints() {
    drawnPoints_ = QPixmap(size() * devicePixelRatio());
    drawnPoints_.setDevicePixelRatio(devicePixelRatio());
    drawnPoints_.fill(Qt::transparent);
    QPainter painter(&drawnPoints_);
    painter.setRenderHint(QPainter::Antialiasing);
    for (const Point& point : points_) drawPoint(painter, point, 2.8);
    if (!hasOutlier_) return;
    drawPoint(painter, points_.back(), 4.5);
    drawRing(painter, points_.back(), 11);
  }

  SceneWidget& owner_;
  std::vector<Point> points_;
  std::vector<float> logOdds_;
  bool hasOutlier_ = false;
  QPixmap drawnPoints_;
  QPointF cross_;
};

class PlaygroundWidget : public SceneWidget {
 public:
  PlaygroundWidget()
      : plain_(new RegionsView("Plain model", *this)),
        private_(new RegionsView("Private model", *this)) {
    place({plain_, private_});
  }

  Summary display(const Scene& /*scene*/, const SceneResult& result) override {
    const auto& frame = std::get<PlaygroundFrame>(result);
    plain_->display(frame, frame.plain);
    private_->display(frame, frame.with_privacy);
    const QString hint = "Click to add a blue point, or right-click for an orange one.";
    if (frame.points.empty()) return {"No points yet", hint};
    const QString privacy = std::isinf(frame.epsilon) ? "no privacy, since a step had no noise"
                                                      : "ε = " + epsilonText(frame.epsilon) +
                                                            " at δ = " + numberText(frame.delta) +
                                                            " for a real run planned like this";
    return {QString("Step %1: %2").arg(countText(frame.steps), privacy),
            (std::isnan(frame.share_clipped)
                 ? ""
                 : percentText(frame.share_clipped, 0) + " of gradients are clipped. ") +
                hint};
  }

  Summary clear() override { return display(Scene(), PlaygroundFrame()); }

 private:
  RegionsView* plain_;
  RegionsView* private_;
};

}  // namespace

SceneWidget* makePlaygroundWidget() { return new PlaygroundWidget; }

}  // namespace noisefloor::ui
