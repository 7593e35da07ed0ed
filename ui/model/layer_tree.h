#pragma once

#include <QTreeWidget>

#include "engine/nn/layers/layer_type.h"
#include "engine/nn/summarise.h"

namespace noisefloor::ui {

/// A layer list as rows, each with its output, its parameters and its norm method, or with its
/// fault.
class LayerTree : public QTreeWidget {
 public:
  enum Column : std::uint8_t { layer, settings, output, parameters, norms };

  LayerTree();

  void display(const Json& layers, const ModelSummary& summary, const std::string& selected);

  /// The selected layer's name, such as "3.body.1", or a nested list's, such as "3.body"; or empty.
  std::string selectedName() const;

 private:
  void addRows(QTreeWidgetItem* parent, const Json& layers, const std::string& prefix,
               const ModelSummary& summary);
  QTreeWidgetItem* addRow(QTreeWidgetItem* parent, const std::string& name, const QString& text);

  std::string wanted_;
};

/// The layer's entry in layer_types(); null if the layer is malformed or its type is unknown.
const LayerType* typeOf(const Json& layer);

}  // namespace noisefloor::ui
