#pragma once

#include <QAbstractTableModel>
#include <QStyledItemDelegate>

#include "engine/spec/data_summary.h"

namespace noisefloor::ui {

/// A row for each column of a table, with its entry in the schema to edit.
class SchemaModel : public QAbstractTableModel {
  Q_OBJECT

 public:
  enum Field : std::uint8_t {
    name,
    kind,
    min,
    max,
    categories,
    values,
    underNoise,
    examples,
    fieldCount
  };

  using QAbstractTableModel::QAbstractTableModel;

  /// `schema` holds the entries that the user has declared so far. Edits add to it.
  void display(std::shared_ptr<const DataSummary> data, const Json& schema);

  /// Fills the "Under noise" column from the noisy preparation's result. Null empties it.
  void displayFound(std::shared_ptr<const DataSummary> found);

  int rowCount(const QModelIndex& parent = {}) const override;
  int columnCount(const QModelIndex& parent = {}) const override;
  QVariant data(const QModelIndex& index, int role) const override;
  QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
  Qt::ItemFlags flags(const QModelIndex& index) const override;
  bool setData(const QModelIndex& index, const QVariant& value, int role) override;

 Q_SIGNALS:
  void edited(const noisefloor::Json& schema);
  void refused(const QString& reason);

 private:
  QString text(int row, int field) const;

  std::shared_ptr<const DataSummary> data_;
  std::shared_ptr<const DataSummary> found_;
  std::vector<Json> shown_;  ///< Each column's entry as it was read, with the edits since.
  std::vector<Json> given_;  ///< The part of each entry that the user has declared.
};

/// Edits a column's kind with a combo box.
class SchemaDelegate : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

  QWidget* createEditor(QWidget* parent, const QStyleOptionViewItem& option,
                        const QModelIndex& index) const override;
};

/// Parses comma-separated values. A value that holds a comma is in quotation marks, as in JSON.
Json typedList(const QString& text);

}  // namespace noisefloor::ui
