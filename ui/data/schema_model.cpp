#include "ui/data/schema_model.h"

#include <QComboBox>
#include <QRegularExpression>
#include <QTimer>

#include "engine/base/unicode.h"
#include "engine/spec/data_description.h"
#include "engine/spec/schema.h"
#include "ui/base/text.h"
#include "ui/base/theme.h"

namespace noisefloor::ui {
namespace {

constexpr std::array keys{"name", "kind", "min", "max", "categories"};

/// Categories are separated by commas. One that holds a comma is in quotation marks, as in JSON.
QString listText(const Json& categories) {
  QStringList names;
  for (const Json& category : categories) {
    const QString name = qs(category.is_string() ? category.get<std::string>() : category.dump());
    names << (name.contains(',') || name.contains('"') ? qs(category.dump()) : name);
  }
  return names.join(", ");
}

Json typedValue(int field, const QString& text) {
  if (text.isEmpty()) return {};
  if (field == SchemaModel::categories) return typedList(text);
  const std::string typed = text.toStdString();
  const Cell cell = parse_cell(typed);
  return cell.is_number() ? Json(cell.number) : Json(typed);
}

}  // namespace

Json typedList(const QString& text) {
  static const QRegularExpression item(R"(\s*("(?:[^"\\]|\\.)*"|[^,]+))");
  Json list = Json::array();
  for (const QRegularExpressionMatch& match : item.globalMatch(text)) {
    const std::string name = match.captured(1).trimmed().toStdString();
    const Json quoted = name.starts_with('"') ? Json::parse(name, nullptr, false) : Json();
    if (!name.empty()) list.push_back(quoted.is_string() ? quoted : Json(name));
  }
  return list;
}

void SchemaModel::display(std::shared_ptr<const DataSummary> data, const Json& schema) {
  // The model is reset only if the number of columns changes, because a reset closes any editor
  // that the user has opened since.
  const bool isAlike = data_ && data && data_->columns.size() == data->columns.size();
  if (!isAlike) beginResetModel();
  data_ = std::move(data);
  shown_.clear();
  given_.clear();
  std::multimap<std::string, Json> entries;
  for (const Json& entry : schema) entries.emplace(folded(trimmed(entry.value("name", ""))), entry);
  for (int row = 0; row < rowCount(); ++row) {
    const ColumnSummary& column = data_->columns[row];
    shown_.push_back(column.schema.is_null() ? Json{{"name", column.name}, {"kind", column.kind}}
                                             : column.schema);
    const auto [found, end] = entries.equal_range(folded(column.name));
    given_.push_back(found == end ? Json{{"name", column.name}} : entries.extract(found).mapped());
  }
  if (!isAlike) return endResetModel();
  Q_EMIT dataChanged(index(0, 0), index(rowCount() - 1, fieldCount - 1));
}

void SchemaModel::displayFound(std::shared_ptr<const DataSummary> found) {
  found_ = std::move(found);
  if (rowCount() > 0) Q_EMIT dataChanged(index(0, underNoise), index(rowCount() - 1, underNoise));
}

int SchemaModel::rowCount(const QModelIndex& parent) const {
  return parent.isValid() || !data_ ? 0 : static_cast<int>(data_->columns.size());
}

int SchemaModel::columnCount(const QModelIndex& parent) const {
  return parent.isValid() ? 0 : fieldCount;
}

QString SchemaModel::text(int row, int field) const {
  if (field == values) return qs(column_values(data_->columns[row]));
  if (field == underNoise) {
    const bool isKnown = found_ && found_->columns.size() == data_->columns.size();
    return isKnown ? qs(noisy_values(data_->columns[row], found_->columns[row])) : QString();
  }
  if (field == examples) {
    QStringList cells;
    for (const DataSummary::Sample& sample : data_->samples) {
      const QString cell = qs(sample.cells[row]).simplified();
      if (cell.isEmpty() || cells.contains(cell)) continue;
      if (!cells.empty() && cells.join(" · ").size() + cell.size() > 21) break;
      cells << cell;
    }
    return cells.join(" · ");
  }
  const Json value = shown_[row].value(keys.at(field), Json());
  if (value.is_null()) return {};
  return value.is_array()    ? listText(value)
         : value.is_string() ? qs(value.get<std::string>())
                             : numberText(value, 12);
}

QVariant SchemaModel::data(const QModelIndex& index, int role) const {
  const int row = index.row();
  const int field = index.column();
  const bool isLabel = data_->label == static_cast<std::size_t>(row);
  const bool isPerson = data_->columns[row].name == data_->person;
  const Json& itsKind = shown_[row]["kind"];
  const bool isOpen = text(row, field).isEmpty() && flags(index).testFlag(Qt::ItemIsEditable);
  switch (role) {
    case Qt::DisplayRole:
      if (isOpen) return field == categories ? "declare…" : "none";
      if (field == name && isLabel) return text(row, field) + "  (label)";
      if (field == name && isPerson) return text(row, field) + "  (person)";
      return field == kind && flags(index).testFlag(Qt::ItemIsEditable) ? text(row, field) + " ▾"
                                                                        : text(row, field);
    case Qt::EditRole:
      return text(row, field);
    case Qt::ToolTipRole:
      return text(row, field).isEmpty() ? QVariant() : toolTipText(text(row, field).left(600));
    case Qt::ForegroundRole:
      return color(isOpen || field >= values || itsKind == "ignore" ? Ink::muted
                   : itsKind == "identifier"                        ? Ink::warning
                   : isLabel                                        ? Ink::blue
                                                                    : Ink::text);
    default:
      return {};
  }
}

QVariant SchemaModel::headerData(int section, Qt::Orientation orientation, int role) const {
  constexpr std::array titles{"Column",     "Kind",        "Min",         "Max",
                              "Categories", "In the file", "Under noise", "Examples"};
  if (role != Qt::DisplayRole) return {};
  return orientation == Qt::Horizontal ? QVariant(titles.at(section)) : QVariant(section + 1);
}

Qt::ItemFlags SchemaModel::flags(const QModelIndex& index) const {
  if (!index.isValid()) return {};
  const Json& itsKind = shown_[index.row()]["kind"];
  const int field = index.column();
  const bool isEditable =
      field == kind ||
      ((field == min || field == max) && (itsKind == "number" || itsKind == "date")) ||
      (field == categories && itsKind == "category");
  return QAbstractTableModel::flags(index).setFlag(
      Qt::ItemIsEditable,
      isEditable && data_->has_schema() && data_->columns[index.row()].name != data_->person);
}

bool SchemaModel::setData(const QModelIndex& index, const QVariant& value, int role) {
  const int row = index.row();
  const QString typed = value.toString().trimmed();
  if (role != Qt::EditRole || !flags(index).testFlag(Qt::ItemIsEditable) ||
      typed == text(row, index.column()))
    return false;
  // Changing the kind drops the range and the categories, which belong to the old kind.
  Json entry = index.column() == kind ? Json{{"name", given_[row]["name"]}} : given_[row];
  entry["kind"] = shown_[row]["kind"];
  entry[keys.at(index.column())] = typedValue(index.column(), typed);
  try {
    given_[row] = shown_[row] = column_to_json(schema_from_json(Json::array({entry}))[0]);
  } catch (const InputError& error) {
    Q_EMIT refused(qs(error.what()));
    return false;
  }
  Q_EMIT dataChanged(index.siblingAtColumn(0), index.siblingAtColumn(fieldCount - 1));
  // Columns that share a name are matched to their entries by order, so all the entries with the
  // edited column's name are kept, even those that declare nothing.
  Json schema = Json::array();
  for (const Json& one : given_) {
    if (one.size() > 1 || one["name"] == given_[row]["name"]) schema.push_back(one);
  }
  Q_EMIT edited(schema);
  return true;
}

QWidget* SchemaDelegate::createEditor(QWidget* parent, const QStyleOptionViewItem& option,
                                      const QModelIndex& index) const {
  if (index.column() != SchemaModel::kind)
    return QStyledItemDelegate::createEditor(parent, option, index);
  auto* box = new QComboBox(parent);
  box->setAccessibleName("Kind");
  for (const std::string& kind : column_kinds()) box->addItem(qs(kind));
  auto* self = const_cast<SchemaDelegate*>(this);
  connect(box, &QComboBox::activated, self, [self, box] {
    Q_EMIT self->commitData(box);
    Q_EMIT self->closeEditor(box);
  });
  QTimer::singleShot(0, box, &QComboBox::showPopup);
  return box;
}

}  // namespace noisefloor::ui
