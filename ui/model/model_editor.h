#pragma once

#include <memory>

#include <QDialog>
#include <QUndoStack>

#include "engine/base/setting.h"
#include "engine/nn/summarise.h"

class QPushButton;
class QScrollArea;
class QToolBar;

namespace noisefloor::ui {

class Label;
class LayerTree;

/// Adds, removes, reorders and edits layers, with undo, and checks the model after each change.
class ModelEditor : public QDialog {
  Q_OBJECT

 public:
  ModelEditor(Json layers, std::shared_ptr<const DataSummary> data, QWidget* parent);

  const Json& layers() const { return layers_; }

  void accept() override;
  void reject() override;

 private:
  class Change;

  QToolBar* makeToolbar();
  /// One undoable change, after which the layer `selected` is selected.
  void change(const QString& what, const Json& layers, const std::string& selected);
  void restore(const Json& layers, const std::string& selected);
  void add(const std::string& type);
  void remove();
  void move(int offset);
  void setArgument(const std::string& name, const Setting& argument, const Json& value);
  bool isLayer(const std::string& name) const;
  void showSelection();
  void showArguments(const std::string& name);

  Json layers_;
  std::shared_ptr<const DataSummary> data_;
  ModelSummary summary_;
  QUndoStack history_;
  LayerTree* tree_;
  QScrollArea* arguments_;
  Label* verdict_;
  QPushButton* fix_;
  QAction* remove_ = nullptr;
  QAction* up_ = nullptr;
  QAction* down_ = nullptr;
  bool isEditingArgument_ = false;
};

}  // namespace noisefloor::ui
