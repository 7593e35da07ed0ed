#include "ui/compare/axis_field.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QLineEdit>

#include "ui/base/setting_names.h"
#include "ui/base/text.h"
#include "ui/experiment/relevance.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/setting_field.h"

namespace noisefloor::ui {

AxisField::AxisField(int number, std::string key)
    : key_(std::move(key)),
      setting_(new QComboBox),
      values_(new QLineEdit),
      problem_(new Note(Ink::error)) {
  setting_->setObjectName(QString("sweep.setting%1").arg(number));
  setting_->setAccessibleName(QString("Setting %1 to vary").arg(number));
  setting_->setToolTip(toolTipText("A setting to vary."));
  setting_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  setting_->setMaxVisibleItems(20);
  ignoreStrayWheel(setting_);
  values_->setObjectName(QString("sweep.values%1").arg(number));
  values_->setAccessibleName(QString("Values of setting %1").arg(number));
  values_->setToolTip(toolTipText("The values to try, with commas between them."));
  auto* row = new QHBoxLayout;
  row->setSpacing(gap);
  row->addWidget(setting_, 5);
  row->addWidget(values_, 6);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->setSpacing(2);
  column->addLayout(row);
  column->addWidget(problem_);

  connect(setting_, &QComboBox::activated, this, [this] {
    key_ = setting_->currentData().toString().toStdString();
    values_->setModified(false);
    suggestValues();
  });
  connect(values_, &QLineEdit::textEdited, this, [this] { problem_->say({}); });
  listSettings();
  suggestValues();
}

void AxisField::startFrom(const Experiment& complete, std::shared_ptr<const DataSummary> data) {
  experiment_ = complete;
  data_ = std::move(data);
  listSettings();
  suggestValues();
}

void AxisField::listSettings() {
  // A sweep's trials are private Explore runs, whatever the Train page is set to.
  Experiment swept = experiment_;
  swept.privacy.enabled = true;
  swept.privacy.mode = "explore";
  const bool hasPresets = swept.model.pretrained.empty() && swept.model.file.empty();
  setting_->clear();
  setting_->addItem("(nothing)");
  for (const ExperimentSetting& setting : experiment_settings()) {
    const bool applies =
        setting.key == "model.preset" ? hasPresets : isRelevant(setting.key, swept, data_.get());
    if (setting.key != key_ && (!can_vary(setting) || !applies)) continue;
    setting_->addItem(qs(setting.label), qs(setting.key));
    setting_->setItemData(setting_->count() - 1, toolTipText(qs(setting.help)), Qt::ToolTipRole);
  }
  setting_->setCurrentIndex(std::max(setting_->findData(qs(key_)), 0));
}

void AxisField::suggestValues() {
  values_->setEnabled(!key_.empty());
  values_->setPlaceholderText(key_.empty() ? "" : "around its own");
  if (values_->isModified()) return;
  QStringList values;
  if (!key_.empty() && data_) {
    for (const Json& value : axis_around(key_, experiment_, *data_).values)
      values << qs(value_text(value));
  }
  values_->setText(values.join(", "));
  values_->setCursorPosition(0);
  problem_->say({});
}

std::optional<SweepAxis> AxisField::axis() try {
  if (key_.empty()) return {};
  return parse_axis(key_, values_->text().toStdString());
} catch (const InputError& error) {
  problem_->say(withSettingNames(error.what()) + '.');
  values_->setFocus();
  throw;
}

}  // namespace noisefloor::ui
