#include "ui/results/bar_table.h"

#include <QBoxLayout>
#include <QPainter>
#include <QStyledItemDelegate>

#include "ui/base/text.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/pictures.h"
#include "ui/widgets/tables.h"

namespace noisefloor::ui {
namespace {

/// Draws a bar between the two shares of the cell's width that the cell holds as a point.
class BarDelegate : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

  void paint(QPainter* painter, const QStyleOptionViewItem& option,
             const QModelIndex& index) const override {
    QStyledItemDelegate::paint(painter, option, index);
    const QPointF ends = index.data(Qt::UserRole).toPointF();
    const QRectF room = option.rect.adjusted(2, 5, -gap, -5);
    const QRectF bar(room.left() + ends.x() * room.width(), room.top(),
                     (ends.y() - ends.x()) * room.width(), room.height());
    const bool isSelected = option.state.testFlag(QStyle::State_Selected);
    painter->fillRect(bar.normalized(), isSelected
                                            ? option.palette.highlightedText().color()
                                            : color(ends.y() < ends.x() ? Ink::orange : Ink::blue));
  }
};

}  // namespace

BarTable::BarTable(const QString& name) : QTableWidget(0, 3) {
  styleTable(this, name);
  horizontalHeader()->setMaximumSectionSize(24 * fontMetrics().height());
  horizontalHeader()->setSectionResizeMode(2, QHeaderView::Stretch);
  setFrameShape(QFrame::NoFrame);
  setAlternatingRowColors(false);
  setEditTriggers(NoEditTriggers);
  setSelectionBehavior(SelectRows);
  setSelectionMode(SingleSelection);
  setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  horizontalHeader()->hide();
  verticalHeader()->hide();
  setItemDelegateForColumn(2, new BarDelegate(this));
}

void BarTable::display(const QList<Bar>& bars) {
  double least = 0;
  double most = 1e-300;
  for (const Bar& bar : bars) {
    least = std::min(least, bar.value);
    most = std::max(most, bar.value);
  }
  const auto share = [&](double value) { return (value - least) / (most - least); };
  setRowCount(0);
  setRowCount(static_cast<int>(bars.size()));
  for (int row = 0; const auto& [name, value, text] : bars) {
    setItem(row, 0, new QTableWidgetItem(name.simplified()));
    item(row, 0)->setToolTip(toolTipText(name));
    setItem(row, 1, new QTableWidgetItem(text.isEmpty() ? numberText(value, 2) : text));
    item(row, 1)->setTextAlignment(Qt::AlignRight | Qt::AlignVCenter);
    setItem(row, 2, new QTableWidgetItem);
    item(row++, 2)->setData(Qt::UserRole, QPointF(share(0), share(value)));
  }
}

QWidget* titledCard(Label* title, QWidget* content) {
  auto* card = new Card;
  auto* column = new QVBoxLayout(card);
  column->setContentsMargins(3 * gap / 2, gap, 3 * gap / 2, gap);
  column->setSpacing(gap);
  title->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
  column->addWidget(title);
  column->addWidget(content, 1);
  title->setContentsMargins(0, 0, 3 * gap, 0);
  title->setWordWrap(true);
  addPictureMenu(card, [=] {
    return Picture{card, title->text(), [card](QPainter& painter) {
                     card->render(&painter, {}, {}, QWidget::DrawChildren);
                   }};
  });
  return card;
}

}  // namespace noisefloor::ui
