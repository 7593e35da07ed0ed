#include <QVariantAnimation>

#include "ui/base/text.h"
#include "ui/learn/canvas.h"
#include "ui/learn/scene_widget.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {
namespace {

using namespace classroom;

enum StepPhase : std::uint8_t { sampling, gradients, clipping, summing, noising };

/// One DP-SGD step, and how far its animation has played, counted in phases.
struct StepAnimation {
  /// 0 before `phase`, rising to 1 at its end.
  double progress(StepPhase phase) const {
    return QEasingCurve(QEasingCurve::InOutQuad)
        .valueForProgress(position - static_cast<int>(phase));
  }

  SlowStep step;
  double position = 0;
};

QPointF point(const Vector& vector) { return {vector[0], vector[1]}; }
QPointF between(QPointF from, QPointF to, double share) { return from + (to - from) * share; }

class BatchView : public Canvas {
 public:
  explicit BatchView(const StepAnimation& animation)
      : Canvas("The records"), animation_(animation) {}

 protected:
  void draw(QPainter& painter) override {
    const SlowStep& step = animation_.step;
    if (step.points.empty()) return;
    painter.setClipRect(square());
    drawBoundary(painter, step.weights, pen(color(Ink::muted), 1.5, Qt::DashLine));
    painter.setOpacity(animation_.progress(noising));
    drawBoundary(painter, step.next_weights, pen(color(Ink::green), 2));
    painter.setClipping(false);
    painter.setOpacity(1 - 0.65 * animation_.progress(sampling));
    for (const Point& record : step.points) drawPoint(painter, record, 4);
    painter.setOpacity(animation_.progress(sampling));
    for (const SlowStep::ExampleGradient& example : step.batch) {
      drawPoint(painter, step.points[example.point], 5);
      drawRing(painter, step.points[example.point], 9);
    }
  }

 private:
  void drawBoundary(QPainter& painter, const Vector& weights, const QPen& stroke) const {
    const QPointF along = QPointF(-weights[1], weights[0]) * 2 / std::max(length(weights), 1e-9);
    painter.setPen(stroke);
    painter.drawLine(toPixel(-along), toPixel(along));
  }

  const StepAnimation& animation_;
};

class ArrowsView : public Canvas {
 public:
  explicit ArrowsView(const StepAnimation& animation)
      : Canvas("Their gradients"), animation_(animation) {}

 protected:
  void draw(QPainter& painter) override {
    const SlowStep& step = animation_.step;
    if (step.points.empty()) return;
    if (animation_.progress(gradients) == 0) {
      painter.setPen(color(Ink::muted));
      return painter.drawText(room(),
                              "In the next stage, each record in the batch gets an arrow here.",
                              QTextOption(Qt::AlignCenter));
    }
    fitView();
    painter.setPen(pen(color(Ink::grid), 1));
    const QPointF origin = view_.map(QPointF());
    painter.drawLine(QLineF(room().left(), origin.y(), room().right(), origin.y()));
    painter.drawLine(QLineF(origin.x(), room().top(), origin.x(), room().bottom()));
    painter.setOpacity(std::min(3 * animation_.progress(clipping), 1.0));
    drawCircle(painter, {}, step.max_grad_norm, Ink::text, "C");

    QPointF tail;
    for (const SlowStep::ExampleGradient& example : step.batch) {
      const Ink ink = classInk(step.points[example.point].label);
      const QPointF whole = point(example.gradient) * animation_.progress(gradients);
      painter.setOpacity(0.3 * (1 - animation_.progress(summing)));
      drawArrow(painter, {}, whole, pen(color(ink), 1));
      painter.setOpacity(1);
      const QPointF start = tail * animation_.progress(summing);
      drawArrow(painter, start,
                start + between(whole, point(example.clipped), animation_.progress(clipping)),
                pen(color(ink), 2));
      tail += point(example.clipped);
    }
    const QPointF sum = point(step.sum);
    const QPointF noisy = between(sum, point(step.noisy_sum), animation_.progress(noising));
    painter.setOpacity(std::pow(animation_.progress(summing), 4));
    drawArrow(painter, {}, sum, pen(color(Ink::text), 2.5));
    painter.setOpacity(animation_.progress(noising));
    if (step.noise_multiplier > 0)
      drawCircle(painter, sum, step.noise_multiplier * step.max_grad_norm, Ink::green, "σ·C");
    drawArrow(painter, sum, noisy, pen(color(Ink::green), 1.5));
    drawArrow(painter, {}, noisy, pen(color(Ink::green), 3));
  }

 private:
  /// Fits the view to the gradient arrows, and zooms out to hold their sum as they are added up.
  void fitView() {
    const SlowStep& step = animation_.step;
    const auto around = [](QPointF centre, double reach) {
      return QPolygonF{centre - QPointF(reach, reach), centre + QPointF(reach, reach)};
    };
    QPolygonF near = around({}, step.max_grad_norm);
    QPolygonF far = near + around(point(step.sum), step.noise_multiplier * step.max_grad_norm);
    far << point(step.noisy_sum);
    for (QPointF tail; const SlowStep::ExampleGradient& example : step.batch) {
      near << point(example.gradient);
      far << (tail += point(example.clipped));
    }
    const auto fit = [&](const QPolygonF& shape) {
      const QRectF box = shape.boundingRect();
      return 0.85 * std::min(room().width() / box.width(), room().height() / box.height());
    };
    const double share = animation_.progress(summing);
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

  const StepAnimation& animation_;
  QTransform view_;
};

class StepWidget : public SceneWidget {
 public:
  StepWidget() : batch_(new BatchView(animation_)), arrows_(new ArrowsView(animation_)) {
    place({batch_, arrows_});
    connect(&playback_, &QVariantAnimation::valueChanged, this, [this](const QVariant& position) {
      animation_.position = position.toDouble();
      update();
    });
  }

  Summary display(const Scene& scene, const SceneResult& result) override {
    animation_.step = std::get<SlowStep>(result);
    const auto& names = controls(View::step).front().choices;
    const auto phase = static_cast<StepPhase>(
        std::ranges::find(names, scene["stage"].get<std::string>()) - names.begin());
    if (std::exchange(stepNumber_, scene["step"]) != scene["step"]) animation_.position = 0;
    playTo(phase + 1);

    const Measures measures = measure(result);
    const auto text = [&](const char* name) { return qs(find_measure(measures, name).text); };
    QStringList sizes;
    for (const std::int64_t size : std::span(animation_.step.batch_sizes).subspan(1, 5))
      sizes << countText(size);
    batch_->setHeading("The records", "next batches: " + sizes.join(", ") + ", …");
    const std::array<Summary, 5> summaries{
        {{"1. Sample: " + text("drawn") + " records join the batch",
          QString("Each of the %1 tosses its own coin, so that %2 join on average.")
              .arg(slow_step_points)
              .arg(animation_.step.expected)},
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
    return summaries.at(phase);
  }

  Summary clear() override {
    playback_.stop();
    animation_ = {};
    update();
    return {"One step in slow motion", "Sample, take the gradients, clip, sum and add noise."};
  }

 private:
  void playTo(double end) {
    constexpr double millisecondsEach = 900;
    update();
    if (playback_.state() == QAbstractAnimation::Running && playback_.endValue() == end &&
        animation_.position > 0)
      return;
    playback_.stop();
    animation_.position = std::min(animation_.position, end);
    const QSignalBlocker quiet(playback_);
    playback_.setStartValue(animation_.position);
    playback_.setEndValue(end);
    playback_.setDuration(qRound(millisecondsEach * (end - animation_.position)));
    playback_.start();
  }

  StepAnimation animation_;
  Json stepNumber_;
  QVariantAnimation playback_;
  BatchView* batch_;
  ArrowsView* arrows_;
};

}  // namespace

SceneWidget* makeStepWidget() { return new StepWidget; }

}  // namespace noisefloor::ui
