#include "ui/train/timeline.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QPushButton>
#include <QSlider>

#include "ui/base/text.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/setting_field.h"

namespace noisefloor::ui {

Timeline::Timeline()
    : pace_(new QComboBox),
      goBack_(new QWidget),
      slider_(new QSlider(Qt::Horizontal)),
      step_(new Label) {
  pace_->setObjectName("pace");
  pace_->setAccessibleName("Pace");
  pace_->setToolTip(
      toolTipText("Stretches the run to last this long, so that there is time to steer. The model "
                  "is the same."));
  for (const auto& [text, seconds] :
       {std::pair("Full speed", 0), {"30 seconds", 30}, {"2 minutes", 120}, {"10 minutes", 600}})
    pace_->addItem(text, seconds);
  slider_->setObjectName("go back");
  slider_->setAccessibleName("The step to go back to");
  slider_->setPageStep(2);
  ignoreStrayWheel(pace_);
  ignoreStrayWheel(slider_);
  step_->setMinimumWidth(fontMetrics().horizontalAdvance("00,000"));
  auto* branch = new QPushButton("Branch");
  branch->setObjectName("branch");
  branch->setToolTip(toolTipText(
      "Starts a new Explore run from that step, so that you can try other settings from there. "
      "Both runs stay on the charts."));

  auto* back = new QHBoxLayout(goBack_);
  back->setContentsMargins(3 * gap, 0, 0, 0);
  back->addWidget(new Label("Go back to step"));
  back->addWidget(slider_, 1);
  back->addWidget(step_);
  back->addWidget(branch);
  QSizePolicy keepsItsRoom = goBack_->sizePolicy();
  keepsItsRoom.setRetainSizeWhenHidden(true);
  goBack_->setSizePolicy(keepsItsRoom);
  goBack_->hide();
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins({});
  row->addWidget(new Label("Pace"));
  row->addWidget(pace_);
  row->addWidget(goBack_, 1);

  connect(pace_, &QComboBox::currentIndexChanged, this, &Timeline::paceChanged);
  connect(slider_, &QSlider::valueChanged, this, [this](int index) {
    showStep();
    Q_EMIT pointed(steps_.at(index));
  });
  connect(branch, &QPushButton::clicked, this,
          [this] { Q_EMIT wantsBranch(steps_.at(slider_->value())); });
}

double Timeline::paceSeconds() const { return pace_->currentData().toDouble(); }

void Timeline::slowDown() { pace_->setCurrentIndex(std::max(pace_->currentIndex(), 1)); }

void Timeline::setSnapshots(std::vector<std::int64_t> steps) {
  if (steps == steps_) return;
  steps_ = std::move(steps);
  goBack_->setVisible(!steps_.empty());
  Q_EMIT pointed({});
  if (steps_.empty()) return;
  const QSignalBlocker quiet(slider_);
  slider_->setRange(0, static_cast<int>(steps_.size()) - 1);
  slider_->setValue(slider_->maximum());
  showStep();
}

void Timeline::showStep() { step_->setText(countText(steps_.at(slider_->value()))); }

}  // namespace noisefloor::ui
