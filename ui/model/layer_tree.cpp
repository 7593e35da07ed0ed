#include "ui/model/layer_tree.h"

#include <QHeaderView>

#include "ui/base/text.h"
#include "ui/base/theme.h"

namespace noisefloor::ui {
namespace {

QString settingsText(const Json& layer) {
  QStringList parts;
  for (const auto& [key, value] : layer.items()) {
    if (key == "type" || key == "body" || key == "shortcut") continue;
    parts << qs(key) + ' ' + qs(value.is_string() ? value.get<std::string>() : describe(value));
  }
  return parts.join(", ");
}

}  // namespace

const LayerType* typeOf(const Json& layer) {
  const Json name = layer.is_object() ? layer.value("type", Json()) : Json();
  return name.is_string() ? find_layer_type(name.get<std::string>()) : nullptr;
}

LayerTree::LayerTree() {
  setAccessibleName("Layers");
  setHeaderLabels({"Layer", "Settings", "Output", "Parameters", "Norms"});
  headerItem()->setToolTip(
      norms,
      toolTipText(
          "How each example's gradient norm is found: from Gram matrices without forming the "
          "gradient (ghost), from the "
          "gradient itself (explicit), by both (mixed), or one example at a time (fallback)."));
  header()->setStretchLastSection(false);
  header()->setSectionResizeMode(QHeaderView::ResizeToContents);
  header()->setSectionResizeMode(settings, QHeaderView::Stretch);
  setAlternatingRowColors(true);
  setUniformRowHeights(true);
  setItemsExpandable(false);
  setRootIsDecorated(false);
}

void LayerTree::display(const Json& layers, const ModelSummary& summary,
                        const std::string& selected) {
  const QSignalBlocker quiet(this);
  wanted_ = selected;
  clear();
  addRows(invisibleRootItem(), layers, "", summary);
  expandAll();
  if (currentItem() != nullptr) scrollToItem(currentItem());
}

std::string LayerTree::selectedName() const {
  return currentItem() != nullptr
             ? currentItem()->data(layer, Qt::UserRole).toString().toStdString()
             : "";
}

QTreeWidgetItem* LayerTree::addRow(QTreeWidgetItem* parent, const std::string& name,
                                   const QString& text) {
  auto* row = new QTreeWidgetItem(parent, {text});
  row->setData(layer, Qt::UserRole, qs(name));
  row->setTextAlignment(parameters, Qt::AlignRight | Qt::AlignVCenter);
  if (name == wanted_) setCurrentItem(row);
  return row;
}

void LayerTree::addRows(QTreeWidgetItem* parent, const Json& layers, const std::string& prefix,
                        const ModelSummary& summary) {
  for (std::size_t i = 0; layers.is_array() && i < layers.size(); ++i) {
    const std::string name = prefix + std::to_string(i);
    const LayerType* type = typeOf(layers[i]);
    QTreeWidgetItem* row =
        addRow(parent, name, QString("%1  %2").arg(i).arg(type != nullptr ? qs(type->name) : "?"));
    if (layers[i].is_object()) row->setText(settings, settingsText(layers[i]));
    const auto facts = std::ranges::find(summary.layers, name, &LayerSummary::name);
    if (facts != summary.layers.end() && !facts->output.empty()) {
      row->setText(output, qs(format_shape(facts->output)));
      row->setText(parameters, facts->parameters > 0 ? countText(facts->parameters) : "");
      row->setText(norms,
                   facts->parameters > 0 && !facts->trains ? "frozen" : qs(facts->norm_method));
    }
    if (summary.fault && summary.fault->name == name) {
      row->setText(settings, "✕ " + qs(summary.fault->reason));
      for (const Column column : {layer, settings}) row->setForeground(column, color(Ink::error));
    }
    row->setToolTip(settings, toolTipText(row->text(settings)));
    if (type == nullptr) continue;
    for (const Setting& argument : type->arguments) {
      if (argument.kind != Setting::Kind::layers) continue;
      QTreeWidgetItem* branch = addRow(row, name + '.' + argument.key, qs(argument.key));
      branch->setForeground(layer, color(Ink::muted));
      addRows(branch, layers[i].value(argument.key, Json()), name + '.' + argument.key + '.',
              summary);
    }
  }
}

}  // namespace noisefloor::ui
