#include "ui/train/model_section.h"

#include <QAbstractItemView>
#include <QBoxLayout>
#include <QComboBox>
#include <QFileDialog>
#include <QInputDialog>
#include <QPushButton>

#include "engine/nn/layer_edits.h"
#include "engine/zoo/defaults.h"
#include "engine/zoo/presets/presets.h"
#include "engine/zoo/pretrained/expected_time.h"
#include "engine/zoo/pretrained/source.h"
#include "ui/base/text.h"
#include "ui/model/model_editor.h"
#include "ui/widgets/background_task.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/setting_field.h"

namespace noisefloor::ui {

ModelSection::ModelSection(ExperimentDraft& draft)
    : draft_(draft),
      preset_(new QComboBox),
      edit_(new QPushButton("Edit…")),
      fix_(new QPushButton("Fix it")),
      download_(new QPushButton),
      batchNorm_(new QWidget),
      facts_(new Note),
      problem_(new Note(Ink::error)) {
  preset_->setObjectName("model.preset");
  preset_->setAccessibleName("Model");
  preset_->setPlaceholderText("your own layers");
  preset_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  preset_->setMaxVisibleItems(24);
  ignoreStrayWheel(preset_);
  edit_->setObjectName("model.edit");
  edit_->setAccessibleName("Edit the model");
  fix_->setObjectName("model.fix");
  download_->setObjectName("model.download");
  facts_->setObjectName("model.facts");
  problem_->setObjectName("model.problem");

  auto* row = new QHBoxLayout;
  row->addWidget(preset_, 1);
  row->addWidget(edit_);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->setSpacing(5);
  column->addLayout(row);
  column->addWidget(facts_);
  column->addWidget(problem_);
  column->addWidget(fix_, 0, Qt::AlignLeft);
  column->addWidget(download_);
  column->addWidget(batchNorm_);
  auto* offers = new QHBoxLayout(batchNorm_);
  offers->setContentsMargins({});
  for (const auto& [text, value, tip] :
       {std::tuple("Use GroupNorm", "group_norm",
                   "Normalise each example by itself. It suits a new model."),
        {"Freeze statistics", "frozen",
         "Keep the running statistics as they are. It suits a pretrained model."}}) {
    auto* button = new QPushButton(text);
    button->setObjectName(QString("model.batch_norm.") + value);
    button->setToolTip(toolTipText(tip));
    offers->addWidget(button);
    connect(button, &QPushButton::clicked, this,
            [this, value = value] { draft_.set("model.batch_norm", value); });
  }

  connect(preset_, &QComboBox::activated, this, &ModelSection::choose);
  connect(download_, &QPushButton::clicked, this, &ModelSection::download);
  connect(edit_, &QPushButton::clicked, this, &ModelSection::edit);
  connect(fix_, &QPushButton::clicked, this, [this] {
    draft_.set("model.layers", with_fix(draft_.experiment().model.layers, *fault_));
  });
}

/// Lists the presets, the pretrained models that suit the data, and three entries that ask for a
/// model's file, name or folder. A pretrained model's item data holds its source.
void ModelSection::listChoices() {
  const auto add = [&](const QString& text, const std::string& tip, const QVariant& source = {}) {
    preset_->addItem(text, source);
    preset_->setItemData(preset_->count() - 1, toolTipText(qs(tip)), Qt::ToolTipRole);
  };
  const auto addPretrained = [&](const std::string& source, const std::string& tip) {
    add(qs(model_name({.model = {.pretrained = source}})), tip, qs(source));
  };
  preset_->clear();
  for (const Preset& preset : presets()) {
    if (preset.successor.empty() || preset.name == draft_.experiment().model.preset)
      add(qs(preset.name), preset.summary);
  }
  preset_->insertSeparator(preset_->count());
  const auto& data = draft_.data();
  for (const pretrained::KnownModel& model : pretrained::known_models()) {
    if (!data ||
        data->kind == (model.reads_text ? DataSummary::Kind::text : DataSummary::Kind::image))
      addPretrained(model.name, "Pretrained. " + model.summary);
  }
  const std::string& source = draft_.experiment().model.pretrained;
  if (!source.empty() && preset_->findData(qs(source)) < 0) addPretrained(source, source);
  const fs::path& file = draft_.experiment().model.file;
  if (!file.empty()) add(qs(file.filename().string()), file.string(), qs(file.string()));
  add("Your PyTorch model…",
      "A .pt2 file from torch.export.save. You can also drop it on the window.");
  add("Pretrained, by name…", "A BERT or a ResNet on huggingface.co.");
  add("Pretrained, from a folder…", "A folder with config.json and model.safetensors.");
}

bool ModelSection::mayReplaceModel() {
  return draft_.experiment().model.layers.is_null() ||
         ask(this, QMessageBox::Question, "Replace your own layers with this model?",
             QMessageBox::Yes | QMessageBox::Cancel) == QMessageBox::Yes;
}

void ModelSection::useFile(const QString& path) {
  if (mayReplaceModel()) draft_.set("model.file", path.toStdString());
}

void ModelSection::askForFile() {
  const QString path = QFileDialog::getOpenFileName(
      this, "Open a PyTorch model", {}, "Models from torch.export (*.pt2);;All files (*)");
  if (path.isEmpty()) return display();
  draft_.set("model.file", path.toStdString());
}

void ModelSection::choose(int index) {
  const QString source = preset_->itemData(index).toString();
  const QString name = preset_->itemText(index);
  const int fromEnd = preset_->count() - index;
  const bool isCurrentFile =
      !source.isEmpty() && source == qs(draft_.experiment().model.file.string());
  if (isCurrentFile || !mayReplaceModel()) return display();
  if (fromEnd == 3) {
    askForFile();
  } else if (fromEnd <= 2) {
    askForPretrained(fromEnd == 1);
  } else if (source.isEmpty()) {
    draft_.set("model.preset", name.toStdString());
  } else {
    draft_.set("model.pretrained", source.toStdString());
  }
}

void ModelSection::askForPretrained(bool wantsFolder) {
  const QString source = wantsFolder
                             ? QFileDialog::getExistingDirectory(this, "Open a pretrained model")
                             : QInputDialog::getText(this, "A pretrained model",
                                                     "Its name on huggingface.co, as owner/name:")
                                   .trimmed();
  if (source.isEmpty()) return display();
  draft_.set("model.pretrained", source.toStdString());
}

void ModelSection::download() {
  const std::string name = draft_.experiment().model.pretrained;
  const auto work = [&](const Monitor& monitor) { pretrained::download(name, monitor); };
  if (runInBackground(this, "Downloading " + qs(name), "The model was not downloaded.", work))
    draft_.replace(Experiment(draft_.experiment()));
}

void ModelSection::edit() {
  Json layers = Json::array();
  try {
    layers = model_layers(draft_.experiment(), *draft_.prepared());
  } catch (const InputError& error) {
    showProblem(
        qs(error.what()));  // The preset does not suit the data, so the editor starts empty.
  }
  auto* editor = new ModelEditor(layers, draft_.prepared(), this);
  editor->setAttribute(Qt::WA_DeleteOnClose);
  connect(editor, &QDialog::accepted, this, [this, editor, layers] {
    if (editor->layers() != layers) draft_.set("model.layers", editor->layers());
  });
  editor->open();
}

void ModelSection::display() {
  const ModelSpec model = draft_.complete().model;
  const std::string source =
      model.file.empty() ? draft_.experiment().model.pretrained : model.file.string();
  // An open list must not change under the pointer.
  if (!preset_->view()->isVisible()) {
    listChoices();
    preset_->setCurrentIndex(!source.empty()        ? preset_->findData(qs(source))
                             : model.preset.empty() ? -1
                                                    : preset_->findText(qs(model.preset)));
  }
  preset_->setToolTip(preset_->currentData(Qt::ToolTipRole).toString());
  const bool synthesizes = draft_.experiment().data.synthesizes();
  preset_->setHidden(synthesizes);
  preset_->setEnabled(!draft_.isRunning());
  edit_->setEnabled(!draft_.isRunning() && draft_.data());
  edit_->setVisible(source.empty() && !synthesizes);
  download_->setVisible(draft_.problem() &&
                        draft_.problem()->key == pretrained::needs_download_key &&
                        !draft_.isRunning());
  const auto known =
      std::ranges::find(pretrained::known_models(), source, &pretrained::KnownModel::name);
  download_->setText(known == pretrained::known_models().end()
                         ? "Download"
                         : QString("Download, %1 MB").arg(known->megabytes));
  batchNorm_->setVisible(draft_.problem() && draft_.problem()->key == "model.batch_norm" &&
                         model.batch_norm == ModelSpec().batch_norm && !draft_.isRunning());
  fault_.reset();
  if (draft_.problem() && draft_.data() && !model.layers.is_null())
    fault_ = summarise_model(model.layers, *draft_.prepared()).fault;
  fix_->setVisible(fault_ && !fault_->fix.is_null() && !draft_.isRunning());
  displayFacts();
}

void ModelSection::displayFacts() {
  // The text stays until the next plan is in, so that the form does not jump.
  const auto& plan = draft_.plan();
  if (plan && plan->model.is_pretrained && draft_.data()) {
    facts_->say(QString("%1 of %2 parameters to train\nTakes %3")
                    .arg(countText(plan->model.trainable), countText(plan->model.parameters),
                         qs(pretrained::expected_time(*plan, *draft_.data()).describe())));
  } else if (plan && plan->model.is_imported) {
    facts_->say(QString("%1 parameters to train\nChecked: it cannot mix examples")
                    .arg(countText(plan->model.trainable)));
  } else if (plan && plan->experiment.data.synthesizes()) {
    facts_->say(QString("Draws each column from the ones before it\n%1 parameters to train")
                    .arg(countText(plan->model.trainable)));
  } else if (plan) {
    const std::size_t count = plan->layers.size();
    facts_->say(QString("%1 layer%2 · %3 parameters to train")
                    .arg(count)
                    .arg(count == 1 ? "" : "s", countText(plan->model.trainable)));
  } else if (draft_.problem()) {
    facts_->say({});
  }
}

void ModelSection::showProblem(const QString& problem) {
  const bool isAbsent = draft_.problem() && draft_.problem()->key == pretrained::needs_download_key;
  // The list names the file, and the buttons stand for the advice on BatchNorm.
  QString text = problem;
  const QString file = qs(draft_.experiment().model.file.string()) + ": ";
  if (text.startsWith(file)) text = text.mid(file.size(), 1).toUpper() + text.mid(file.size() + 1);
  if (!batchNorm_->isHidden()) text = text.section(" Set ", 0, 0);
  problem_->say(isAbsent ? "" : text);
}

}  // namespace noisefloor::ui
