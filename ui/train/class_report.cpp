#include "ui/train/class_report.h"

#include <numeric>

#include <QBoxLayout>
#include <QHeaderView>
#include <QTableWidget>

#include "ui/base/text.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {

ClassReport::ClassReport(QWidget* parent)
    : QDialog(parent), summary_(new Label), table_(new QTableWidget) {
  setWindowTitle("Accuracy by class");
  resize(900, 420);
  summary_->setWordWrap(true);
  table_->setAccessibleName("Confusion matrix");
  table_->setEditTriggers(QAbstractItemView::NoEditTriggers);
  table_->setTabKeyNavigation(false);
  auto* column = new QVBoxLayout(this);
  column->addWidget(summary_);
  column->addWidget(table_);
}

void ClassReport::display(const Evaluation& evaluation, const std::vector<std::string>& classes) {
  evaluation_ = evaluation;
  classes_ = classes;
  if (isVisible()) fill();
}

void ClassReport::showEvent(QShowEvent* event) {
  QDialog::showEvent(event);
  fill();
}

void ClassReport::fill() {
  const auto& confusion = evaluation_.confusion;
  const int rows = static_cast<int>(std::min(evaluation_.class_accuracy.size(), classes_.size()));
  const int guesses = confusion.empty() ? 0 : static_cast<int>(confusion[0].size());
  summary_->setText(
      rows == 0
          ? "Run an experiment whose labels are classes to see this."
          : QString("Held-out records after step %1: %2 right%3. A row is a true class%4.")
                .arg(
                    countText(evaluation_.step), percentText(evaluation_.accuracy),
                    std::isfinite(evaluation_.auc) ? ", AUC " + numberText(evaluation_.auc, 3) : "",
                    guesses > 0 ? " and a column is what the model said" : ""));
  QStringList names;
  for (int i = 0; i < std::max(rows, guesses); ++i)
    names << (i < rows ? qs(classes_[i]).simplified().left(24) : QString("output %1").arg(i));
  table_->setRowCount(rows);
  table_->setColumnCount(guesses + 1);
  table_->setVerticalHeaderLabels(names);
  table_->setHorizontalHeaderLabels(QStringList("Accuracy") + names);
  table_->horizontalHeader()->setSectionResizeMode(guesses <= 12 ? QHeaderView::Stretch
                                                                 : QHeaderView::Interactive);
  table_->horizontalHeader()->setMinimumSectionSize(fontMetrics().horizontalAdvance("Accuracy") +
                                                    2 * gap);
  const auto put = [&](int row, int column, const QString& text, Ink ink, double share) {
    auto* item = new QTableWidgetItem(text);
    QColor tint = color(ink);
    tint.setAlphaF(static_cast<float>(0.55 * std::sqrt(share)));
    item->setBackground(tint);
    item->setTextAlignment(Qt::AlignCenter);
    table_->setItem(row, column, item);
  };
  for (int row = 0; row < rows; ++row) {
    const double share = evaluation_.class_accuracy[row];
    put(row, 0, std::isnan(share) ? "–" : percentText(share), Ink::blue, 0);
    const double total =
        guesses == 0
            ? 1
            : std::max(std::accumulate(confusion[row].begin(), confusion[row].end(), 0.0), 1.0);
    for (int guess = 0; guess < guesses; ++guess) {
      put(row, guess + 1, countText(confusion[row][guess]), guess == row ? Ink::blue : Ink::orange,
          static_cast<double>(confusion[row][guess]) / total);
    }
  }
}

}  // namespace noisefloor::ui
