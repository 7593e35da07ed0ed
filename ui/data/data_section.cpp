#include "ui/data/data_section.h"

#include <QBoxLayout>
#include <QFileDialog>
#include <QPushButton>

#include "engine/data/files/downloads.h"
#include "engine/spec/builtin_data.h"
#include "engine/spec/data_description.h"
#include "ui/base/text.h"
#include "ui/data/data_preview.h"
#include "ui/widgets/background_task.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/eliding_combo_box.h"
#include "ui/widgets/setting_field.h"

namespace noisefloor::ui {

DataSection::DataSection(ExperimentDraft& draft)
    : draft_(draft),
      source_(new ElidingComboBox),
      review_(new QPushButton("Review…")),
      preview_(new DataPreview),
      facts_(new Note),
      problem_(new Note(Ink::error)),
      download_(new QPushButton) {
  source_->setObjectName("data.source");
  source_->setAccessibleName("Data");
  source_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  source_->setMaxVisibleItems(20);
  ignoreStrayWheel(source_);
  review_->setObjectName("data.review");
  review_->setToolTip(
      toolTipText("See how the data is read, and change its label, its columns or its test file."));
  download_->setObjectName("data.download");
  problem_->setObjectName("data.problem");
  auto* row = new QHBoxLayout;
  row->setSpacing(gap);
  row->addWidget(source_, 1);
  row->addWidget(review_);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->setSpacing(gap / 2);
  column->addLayout(row);
  for (QWidget* widget : std::initializer_list<QWidget*>{preview_, facts_, problem_, download_})
    column->addWidget(widget);
  connect(source_, &QComboBox::activated, this, &DataSection::choose);
  connect(review_, &QPushButton::clicked, this, [this] { Q_EMIT wantsReview({}); });
  connect(download_, &QPushButton::clicked, this, &DataSection::download);
}

void DataSection::askToOpen(bool wantsFolder) {
  const QString path = askForData(this, "Open data", wantsFolder);
  if (!path.isEmpty()) Q_EMIT wantsReview(path);
}

void DataSection::choose(int index) {
  if (index < std::ssize(builtin_data())) {
    if (builtin_data()[index].name != draft_.experiment().data.builtin)
      draft_.set("data.builtin", builtin_data()[index].name);
  } else if (index >= source_->count() - 2) {
    askToOpen(index == source_->count() - 1);
  }
  display();
}

void DataSection::download() {
  const BuiltinData& data = find_builtin(draft_.experiment().data.builtin);
  const auto work = [&](const Monitor& monitor) { noisefloor::download(data, monitor); };
  if (runInBackground(this, "Downloading " + qs(data.name), "The data was not downloaded.", work))
    draft_.replace(Experiment(draft_.experiment()));
}

void DataSection::showLoading(const QString& message) {
  if (!draft_.data()) preview_->display(nullptr, message);
}

void DataSection::showProblem(const QString& message) {
  problem_->say(download_->isHidden() ? message : "");
}

void DataSection::display() {
  const DataSpec& spec = draft_.experiment().data;
  QStringList entries;
  for (const BuiltinData& builtin : builtin_data()) entries << qs(builtin.name);
  if (spec.builtin.empty()) entries << qs(data_name(spec));
  const auto current = static_cast<int>(spec.builtin.empty() ? entries.size() - 1
                                                             : entries.indexOf(qs(spec.builtin)));
  entries << "Open a file…" << "Open a folder…";
  if (source_->count() != entries.size() || source_->itemText(current) != entries.value(current)) {
    source_->clear();
    source_->addItems(entries);
  }
  source_->setCurrentIndex(current);
  source_->setToolTip(toolTipText(
      spec.builtin.empty() ? qs(spec.train.string())
                           : "Choose a data set, or drop a file or a folder on the window."));

  const auto& data = draft_.data();
  const bool isAbsent = !data && draft_.problem() && draft_.problem()->key == needs_download_key;
  source_->setEnabled(!draft_.isRunning());
  review_->setEnabled(!draft_.isRunning() && !isAbsent && spec.stand_in.empty());
  download_->setVisible(isAbsent);
  if (isAbsent)
    download_->setText(
        QString("Download, %1 MB").arg(find_builtin(spec.builtin).download_megabytes()));
  preview_->display(data, isAbsent ? "This set is not on this machine yet."
                          : draft_.problem() && draft_.problem()->key.starts_with("model.")
                              ? "The data waits for the model."
                          : draft_.problem() ? "The data is not ready."
                                             : "Reading…");
  facts_->say(data ? qs(count_line(*data)) : "");
}

}  // namespace noisefloor::ui
