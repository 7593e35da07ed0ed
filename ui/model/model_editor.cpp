#include "ui/model/model_editor.h"

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <QMenu>
#include <QPushButton>
#include <QRegularExpression>
#include <QScopedValueRollback>
#include <QScrollArea>
#include <QToolBar>
#include <QToolButton>

#include "engine/nn/layer_edits.h"
#include "ui/base/text.h"
#include "ui/model/layer_tree.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/setting_field.h"

namespace noisefloor::ui {
namespace {

QString familyOf(const QString& type) {
  for (const auto& [pattern, family] :
       {std::pair("linear|conv|scattering", "&Linear and convolution"),
        {"_norm", "&Normalisation"},
        {"pool|last_step", "&Pooling"},
        {"tanh|lu$|sigmoid", "&Activation"},
        {"embedding|rnn|gru|lstm|attention", "&Sequence"}}) {
    if (type.contains(QRegularExpression(pattern))) return family;
  }
  return "&Other";
}

/// A new layer, with a usual value for each argument that has no default.
Json newLayer(const LayerType& type, const DataSummary& data) {
  Json layer{{"type", type.name}};
  for (const Setting& argument : type.arguments) {
    if (!argument.required) continue;
    const std::string& key = argument.key;
    if (key == "unflattened_size") {
      layer[key] = {1, 1};
    } else if (key == "num_embeddings") {
      layer[key] = std::max<std::int64_t>(data.vocabulary, 256);
    } else if (key == "kernel_size") {
      layer[key] = type.has_parameters ? 3 : 2;
    } else {
      layer[key] = key == "num_heads" || key == "num_groups" ? 4 : 32;
    }
  }
  return layer;
}

}  // namespace

class ModelEditor::Change : public QUndoCommand {
 public:
  Change(ModelEditor& editor, const QString& what, Json after, std::string selected)
      : QUndoCommand(what),
        editor_(editor),
        before_(editor.layers_),
        after_(std::move(after)),
        selectedBefore_(editor.tree_->selectedName()),
        selectedAfter_(std::move(selected)) {}

  void undo() override { editor_.restore(before_, selectedBefore_); }
  void redo() override { editor_.restore(after_, selectedAfter_); }

 private:
  ModelEditor& editor_;
  Json before_;
  Json after_;
  std::string selectedBefore_;
  std::string selectedAfter_;
};

ModelEditor::ModelEditor(Json layers, std::shared_ptr<const DataSummary> data, QWidget* parent)
    : QDialog(parent),
      layers_(std::move(layers)),
      data_(std::move(data)),
      tree_(new LayerTree),
      arguments_(new QScrollArea),
      verdict_(new Label),
      fix_(new QPushButton("&Fix it")) {
  setWindowTitle("Edit the model");
  resize(1040, 560);
  arguments_->setWidgetResizable(true);
  arguments_->setFrameShape(QFrame::NoFrame);
  arguments_->setFixedWidth(fontMetrics().horizontalAdvance('0') * 40);
  verdict_->setObjectName("verdict");
  verdict_->setWordWrap(true);
  fix_->setObjectName("fix");
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  // Return confirms a field, and must not close the dialog too.
  auto* noDefault = new QPushButton(this);
  noDefault->setDefault(true);
  noDefault->setEnabled(false);
  noDefault->setFixedSize(0, 0);

  auto* middle = new QHBoxLayout;
  middle->addWidget(tree_, 1);
  middle->addWidget(arguments_);
  auto* bottom = new QHBoxLayout;
  bottom->addWidget(verdict_, 1);
  bottom->addWidget(fix_);
  bottom->addSpacing(2 * gap);
  bottom->addWidget(buttons);
  auto* column = new QVBoxLayout(this);
  column->addWidget(makeToolbar());
  column->addLayout(middle, 1);
  column->addLayout(bottom);

  connect(buttons, &QDialogButtonBox::accepted, this, &ModelEditor::accept);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
  connect(tree_, &QTreeWidget::currentItemChanged, this, &ModelEditor::showSelection);
  connect(fix_, &QPushButton::clicked, this, [this] {
    change("fix", with_fix(layers_, *summary_.fault), std::string(summary_.fault->name));
  });
  const auto fault = summarise_model(layers_, *data_).fault;
  restore(Json(layers_), fault ? fault->name : "0");
  tree_->setFocus();
}

QToolBar* ModelEditor::makeToolbar() {
  auto* bar = new QToolBar;
  auto* types = new QMenu(this);
  QMap<QString, QMenu*> families;

  for (const LayerType& type : layer_types()) {
    if (type.name.starts_with("batch_norm") && type.name != "batch_norm") continue;
    const QString family = familyOf(qs(type.name));
    if (!families.contains(family)) families[family] = types->addMenu(family);
    families[family]->setToolTipsVisible(true);
    QAction* action =
        families[family]->addAction(qs(type.name), this, [this, name = type.name] { add(name); });
    action->setObjectName("add " + qs(type.name));
    action->setToolTip(toolTipText(qs(type.summary)));
  }
  auto* addButton = new QPushButton("&Add layer");
  addButton->setMenu(types);
  addButton->setAutoDefault(false);
  bar->addWidget(addButton);
  remove_ = bar->addAction("Remove", QKeySequence::Delete, this, &ModelEditor::remove);
  up_ = bar->addAction("Move up", Qt::CTRL | Qt::Key_Up, this, [this] { move(-1); });
  down_ = bar->addAction("Move down", Qt::CTRL | Qt::Key_Down, this, [this] { move(1); });
  bar->addSeparator();
  QAction* undo = bar->addAction("Undo", QKeySequence::Undo, &history_, &QUndoStack::undo);
  QAction* redo = bar->addAction("Redo", QKeySequence::Redo, &history_, &QUndoStack::redo);
  connect(&history_, &QUndoStack::canUndoChanged, undo, &QAction::setEnabled);
  connect(&history_, &QUndoStack::canRedoChanged, redo, &QAction::setEnabled);
  for (QAction* action : {remove_, up_, down_, undo, redo}) {
    action->setObjectName(action->text().toLower());
    action->setToolTip(action->shortcut().toString(QKeySequence::NativeText));
    action->setEnabled(false);
  }
  return bar;
}

void ModelEditor::accept() {
  for (SettingField* field : arguments_->findChildren<SettingField*>()) {
    field->commit();
    if (field->holdsBadText()) return field->setFocus();
  }
  QDialog::accept();
}

void ModelEditor::reject() {
  if (history_.index() == 0 ||
      ask(this, QMessageBox::Question, "Discard the changes to the model?",
          QMessageBox::Discard | QMessageBox::Cancel) == QMessageBox::Discard) {
    QDialog::reject();
  }
}

void ModelEditor::change(const QString& what, const Json& layers, const std::string& selected) {
  if (layers != layers_) history_.push(new Change(*this, what, layers, selected));
}

void ModelEditor::restore(const Json& layers, const std::string& selected) {
  layers_ = layers;
  summary_ = summarise_model(layers_, *data_);
  tree_->display(layers_, summary_, selected);
  const auto& fault = summary_.fault;
  verdict_->setInk(fault ? Ink::error : Ink::muted);
  verdict_->setText(fault
                        ? "In " + qs(fault->what()) + '.'
                        : QString("Input %1 · %2 parameters, of which %3 train")
                              .arg(qs(format_shape(data_->input.shape)),
                                   countText(summary_.parameters), countText(summary_.trainable)));
  fix_->setVisible(fault && !fault->fix.is_null());
  if (fault)
    fix_->setToolTip(toolTipText(fault->fix.empty()
                                     ? "Removes the layer."
                                     : "Puts this in its place: " + qs(fault->fix.dump())));
  // The fields are not rebuilt while one of them is being edited, so that it keeps the focus.
  if (!isEditingArgument_) showSelection();
}

bool ModelEditor::isLayer(const std::string& name) const {
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name.back())) != 0 &&
         name.find('-') == std::string::npos && layers_.contains(layer_pointer(name));
}

void ModelEditor::add(const std::string& type) {
  const std::string selected = tree_->selectedName();
  const std::string name = isLayer(selected)  ? layer_beside(selected, 1)
                           : selected.empty() ? std::to_string(layers_.size())
                                              : selected + ".0";
  change("add", spliced(layers_, name, 0, Json::array({newLayer(*find_layer_type(type), *data_)})),
         name);
}

void ModelEditor::remove() {
  const std::string name = tree_->selectedName();
  change("remove", spliced(layers_, name, 1, Json::array()),
         isLayer(layer_beside(name, 1)) ? name : layer_beside(name, -1));
}

void ModelEditor::move(int offset) {
  const std::string name = tree_->selectedName();
  change("move", swapped(layers_, layer_beside(name, std::min(offset, 0))),
         layer_beside(name, offset));
}

void ModelEditor::setArgument(const std::string& name, const Setting& argument, const Json& value) {
  if (!isLayer(name)) return;
  Json layers = layers_;
  Json& layer = layers[layer_pointer(name)];
  if (value.is_null() || value == argument.fallback) {
    layer.erase(argument.key);
  } else {
    layer[argument.key] = value;
  }
  const QScopedValueRollback editing(isEditingArgument_, true);
  change("edit", layers, name);
}

void ModelEditor::showSelection() {
  const std::string name = tree_->selectedName();
  remove_->setEnabled(isLayer(name));
  up_->setEnabled(isLayer(name) && isLayer(layer_beside(name, -1)));
  down_->setEnabled(isLayer(name) && isLayer(layer_beside(name, 1)));
  showArguments(name);
}

void ModelEditor::showArguments(const std::string& name) {
  // An old field emits an edit when it loses the focus. It is disconnected first, because its
  // layer's name may now belong to another layer.
  for (SettingField* old : arguments_->findChildren<SettingField*>()) old->disconnect(this);
  auto* panel = new QWidget;
  auto* rows = new QVBoxLayout(panel);
  rows->setContentsMargins(gap, 0, 0, 0);
  const Json layer = isLayer(name) ? layers_.at(layer_pointer(name)) : Json();
  auto* summary = new Note;
  if (const LayerType* type = typeOf(layer)) {
    rows->addWidget(new Label(qs(type->name), Ink::text, 1, true));
    rows->addWidget(summary);
    summary->say(qs(type->summary));
    for (const Setting& argument : type->arguments) {
      if (argument.kind == Setting::Kind::layers) continue;
      auto* field = new SettingField(argument, qs(argument.key));
      field->setLabelWidth(fontMetrics().horizontalAdvance("weight_standardization"));
      field->setValue(layer.value(argument.key, argument.fallback));
      connect(field, &SettingField::edited, this,
              [this, name, argument](const Json& value) { setArgument(name, argument, value); });
      rows->addWidget(field);
    }
  } else {
    rows->addWidget(summary);
    summary->say(
        "Select a layer to edit it. A new layer goes after the selected one, or first in a "
        "selected list.");
  }
  rows->addStretch();
  arguments_->setWidget(panel);
}

}  // namespace noisefloor::ui
