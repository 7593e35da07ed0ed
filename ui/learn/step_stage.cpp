#include <QVariantAnimation>

#include "ui/learn/canvas.h"
#include "ui/learn/stage.h"
#include "ui/text.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {
namespace {

using namespace classroom;

enum Act : std::uint8_t { sampling, gradients, clipping, summing, noising };

/// A step, and how far it has been played.
struct Film {
  /// From 0 before the act to 1 after it.
  double done(Act act) const {
    return QEasingCurve(QEasingCurve::InOutQuad).valueForProgress(place - static_cast<int>(act));
  }

  SlowStep step;
  double place = 0;
};

QPointF point(const Vector& vector) { return {vector[0], vector[1]}; }
QPointF between(QPointF from, QPointF to, double share) { return from + (to - from) * share; }

class BatchView : public Canvas {
 public:
  explicit BatchView(const Film& film) : Canvas("The records"), film_(film) {}

 protected:
  void draw(QPainter& painter) override {
    const SlowStep& step = film_.step;
    if (step.points.empty()) return;
    painter.setClipRect(square());
    drawBoundary(painter, step.weights, pen(color(Ink::muted), 1.5, Qt::DashLine));
    painter.setOpacity(film_.done(noising));
    drawBoundary(painter, step.next_weights, pen(color(Ink::green), 2));
    painter.setClipping(false);
    painter.setOpacity(1 - 0.65 * film_.done(sampling));
    for (const Point& record : step.points) drawPoint(painter, record, 4);
    painter.setOpacity(film_.done(sampling));
    for (const SlowStep::Pull& pull : step.batch) {
      drawPoint(painter, step.points[pull.point], 5);
      drawRing(painter, step.points[pull.point], 9);
    }
  }

 private:
  void drawBoundary(QPainter& painter, const Vector& weights, const QPen& stroke) const {
    const QPointF along = QPointF(-weights[1], weights[0]) * 2 / std::max(length(weights), 1e-9);
    painter.setPen(stroke);
    painter.drawLine(toPixel(-along), toPixel(along));
  }

  const Film& film_;
};

class ArrowsView : public Canvas {
 public:
  explicit ArrowsView(const Film& film) : Canvas("Their gradients"), film_(film) {}

 protected:
  void draw(QPainter& painter) override {
    const SlowStep& step = film_.step;
    if (step.points.empty()) return;
    frame();
    painter.setPen(pen(color(Ink::grid), 1));
    const QPointF origin = view_.map(QPointF());
    painter.drawLine(QLineF(room().left(), origin.y(), room().right(), origin.y()));
    painter.drawLine(QLineF(origin.x(), room().top(), origin.x(), room().bottom()));
    painter.setOpacity(std::min(3 * film_.done(clipping), 1.0));
    drawCircle(painter, {}, step.max_grad_norm, Ink::text, "C");

    QPointF tail;
    for (const SlowStep::Pull& pull : step.batch) {
      const Ink ink = classInk(step.points[pull.point].label);
      const QPointF whole = point(pull.gradient) * film_.done(gradients);
      painter.setOpacity(0.3 * (1 - film_.done(summing)));
      drawArrow(painter, {}, whole, pen(color(ink), 1));
      painter.setOpacity(1);
      const QPointF start = tail * film_.done(summing);
      drawArrow(painter, start, start + between(whole, point(pull.clipped), film_.done(clipping)),
                pen(color(ink), 2));
      tail += point(pull.clipped);
    }
    const QPointF sum = point(step.sum);
    const QPointF noisy = between(sum, point(step.noisy_sum), film_.done(noising));
    painter.setOpacity(std::pow(film_.done(summing), 4));
    drawArrow(painter, {}, sum, pen(color(Ink::text), 2.5));
    painter.setOpacity(film_.done(noising));
    if (step.noise_multiplier > 0)
      drawCircle(painter, sum, step.noise_multiplier * step.max_grad_norm, Ink::green, "σ·C");
    drawArrow(painter, sum, noisy, pen(color(Ink::green), 1.5));
    drawArrow(painter, {}, noisy, pen(color(Ink::green), 3));
  }

 private:
  /// The view draws back from the arrows to hold their sum.
  void frame() {
    const SlowStep& step = film_.step;
    const auto around = [](QPointF centre, double reach) {
      return QPolygonF{centre - QPointF(reach, reach), centre + QPointF(reach, reach)};
    };
    QPolygonF near = around({}, step.max_grad_norm);
    QPolygonF far = near + around(point(step.sum), step.noise_multiplier * step.max_grad_norm);
    far << point(step.noisy_sum);
    for (QPointF tail; const SlowStep::Pull& pull : step.batch) {
      near << point(pull.gradient);
      far << (tail += point(pull.clipped));
    }
    const auto fit = [&](const QPolygonF& shape) {
      const QRectF box = shape.boundingRect();
      return 0.85 * std::min(room().width() / box.width(), room().height() / box.height());
    };
    const double share = film_.done(summing);
    const double scale = 1 / std::lerp(1 / fit(near), 1 / fit(far), share);
    const QPointF centre =
        between(near.boundingRect().center(), far.boundingRect().center(), share);
    view_ = QTransform::fromTranslate(room().center().x(), room().center().y())
                .scale(scale, -scale)
                .translate(-centre.x(), -centre.y());
  }

  void drawCircle(QPainter& painter, QPointF centre, double radius, Ink ink,
                  const QString& name) const {
    const double pixels = radius * view_.m11();
    painter.setPen(pen(color(ink), 1.2, Qt::DashLine));
    painter.setBrush(Qt::NoBrush);
    painter.drawEllipse(view_.map(centre), pixels, pixels);
    painter.setFont(scaledFont(font(), 1, true));
    painter.drawText(view_.map(centre) + QPointF(0.72 * pixels + 4, -0.72 * pixels - 2), name);
  }

  void drawArrow(QPainter& painter, QPointF from, QPointF to, const QPen& stroke) const {
    const QLineF back(view_.map(to), view_.map(from));
    if (back.length() < 1) return;
    const double size = std::min(3 * stroke.widthF() + 3, 0.6 * back.length());
    const auto barb = [&](double turn) {
      return back.p1() + QLineF::fromPolar(size, back.angle() + turn).p2();
    };
    painter.setPen(stroke);
    painter.drawLine(back);
    painter.drawPolyline(QPolygonF{barb(-24), back.p1(), barb(24)});
  }

  const Film& film_;
  QTransform view_;
};

class StepStage : public Stage {
 public:
  StepStage() : batch_(new BatchView(film_)), arrows_(new ArrowsView(film_)) {
    place({batch_, arrows_});
    connect(&playing_, &QVariantAnimation::valueChanged, this, [this](const QVariant& place) {
      film_.place = place.toDouble();
      update();
    });
  }

  Words display(const Scene& scene, const Showing& showing) override {
    film_.step = std::get<SlowStep>(showing);
    const auto& names = controls(View::step).front().choices;
    const auto act = static_cast<Act>(std::ranges::find(names, scene["stage"].get<std::string>()) -
                                      names.begin());
    if (std::exchange(number_, scene["step"]) != scene["step"]) film_.place = 0;
    playTo(act + 1);

    const Measures measures = measure(showing);
    const auto text = [&](const char* name) { return qs(find_measure(measures, name).text); };
    QStringList sizes;
    for (const std::int64_t size : std::span(film_.step.batch_sizes).subspan(1, 5))
      sizes << countText(size);
    batch_->setHeading("The records", "next batches: " + sizes.join(", ") + ", …");
    const std::array<Words, 5> words{
        {{"1. Sample: " + text("drawn") + " records join the batch",
          QString("Each of the %1 tosses its own coin, so that %2 join on average.")
              .arg(slow_step_points)
              .arg(film_.step.expected)},
         {"2. Gradients: one arrow for each record",
          "The model has two weights, so a gradient is an arrow. The longest is " +
              text("longest") + '.'},
         {QString("3. Clip: %1 of %2 are cut to length C").arg(text("clipped"), text("drawn")),
          "They keep their direction. No record can now move the sum by more than C."},
         {"4. Sum: the arrows add up",
          "Laid end to end, they come to a length of " + text("sum_length") + '.'},
         {"5. Noise: the sum moves by " + text("noise_length"),
          "Only the green arrow leaves the step. It turns the dashed boundary into the green "
          "one."}}};
    return words.at(act);
  }

  Words clear() override {
    playing_.stop();
    film_ = {};
    update();
    return {"One step in slow motion", "Sample, take the gradients, clip, sum and add noise."};
  }

 private:
  void playTo(double end) {
    constexpr double millisecondsEach = 900;
    update();
    if (playing_.state() == QAbstractAnimation::Running && playing_.endValue() == end &&
        film_.place > 0)
      return;
    playing_.stop();
    film_.place = std::min(film_.place, end);
    const QSignalBlocker quiet(playing_);
    playing_.setStartValue(film_.place);
    playing_.setEndValue(end);
    playing_.setDuration(qRound(millisecondsEach * (end - film_.place)));
    playing_.start();
  }

  Film film_;
  Json number_;
  QVariantAnimation playing_;
  BatchView* batch_;
  ArrowsView* arrows_;
};

}  // namespace

Stage* makeStepStage() { return new StepStage; }

}  // namespace noisefloor::ui
