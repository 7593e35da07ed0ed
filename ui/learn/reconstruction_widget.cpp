#include <QGridLayout>

#include "ui/base/text.h"
#include "ui/learn/canvas.h"
#include "ui/learn/scene_widget.h"

namespace noisefloor::ui {
namespace {

class PictureView : public Canvas {
 public:
  PictureView() : Canvas({}) {}

  void display(const audit::Picture& picture, const Shape& shape, const QString& caption) {
    image_ = picture.pixels.empty()
                 ? QImage()
                 : QImage(picture.pixels.data(), static_cast<int>(shape[2]),
                          static_cast<int>(shape[1]), shape[0] * shape[2],
                          shape[0] == 3 ? QImage::Format_RGB888 : QImage::Format_Grayscale8)
                       .copy();
    setHeading(qs(picture.title), caption);
  }

  /// The six pictures make their point only together.
  Picture picture() override {
    QWidget* all = parentWidget();
    return {all, "Reconstruction", [all](QPainter& painter) {
              for (QObject* child : all->children()) {
                auto* view = dynamic_cast<PictureView*>(child);
                if (view == nullptr) continue;
                painter.save();
                painter.translate(view->pos());
                view->paint(painter);
                painter.restore();
              }
            }};
  }

 protected:
  void draw(QPainter& painter) override {
    if (image_.isNull()) return;
    QRectF box({}, QSizeF(image_.size()).scaled(room().size(), Qt::KeepAspectRatio));
    box.moveCenter(room().center());
    painter.drawImage(box, image_);
  }

 private:
  QImage image_;
};

class ReconstructionWidget : public SceneWidget {
 public:
  ReconstructionWidget() {
    auto* grid = new QGridLayout(this);
    grid->setContentsMargins({});
    grid->setSpacing(gap);
    for (int i = 0; PictureView*& view : views_) {
      grid->addWidget(view = new PictureView, i / 3, i % 3);
      view->setObjectName(QString("picture.") + audit::picture_names.at(i++));
    }
  }

  Summary display(const classroom::Scene& /*scene*/,
                  const classroom::SceneResult& result) override {
    const auto& attack = std::get<audit::Reconstruction>(result);
    for (std::size_t i = 0; i < views_.size(); ++i) {
      const audit::Picture& picture = attack.pictures[i];
      views_.at(i)->display(picture, attack.shape,
                            i == 0 ? qs(attack.label)
                            : picture.pixels.empty()
                                ? ""
                                : "r = " + QString::number(picture.correlation, 'f', 2));
    }
    return {"A picture from its gradient alone",
            QString("Its gradient's length is %1, and C is %2. The experiment's σ is %3; r is the "
                    "correlation with the record.")
                .arg(numberText(attack.gradient_norm, 3), numberText(attack.max_grad_norm, 3),
                     numberText(attack.noise_multiplier, 3))};
  }

  Summary clear() override {
    for (std::size_t i = 0; const char* title : {"The record", "From its gradient", "Clipped",
                                                 "Faint noise", "More noise", "The full noise"})
      views_.at(i++)->display({title}, {}, {});
    return {"What does one gradient give away?",
            "An attacker sees one record's gradient, and searches for a picture that gives the "
            "same one. The record itself is shown, which ε does not cover."};
  }

 private:
  std::array<PictureView*, audit::picture_names.size()> views_{};
};

}  // namespace

SceneWidget* makeReconstructionWidget() { return new ReconstructionWidget; }

}  // namespace noisefloor::ui
