#include "ui/results/threshold_card.h"

#include <QBoxLayout>
#include <QSlider>
#include <QTableWidget>

#include "ui/base/text.h"
#include "ui/widgets/tables.h"

namespace noisefloor::ui {
namespace {

/// The slider's positions are the inner edges of the exact histogram.
int positionOf(double threshold) {
  const std::vector<double>& edges = exact_risk_edges();
  const auto distance = [&](double edge) { return std::abs(edge - threshold); };
  return static_cast<int>(
      std::ranges::min_element(edges.begin() + 1, edges.end() - 1, {}, distance) - edges.begin());
}

}  // namespace

ThresholdCard::ThresholdCard()
    : slider_(new QSlider(Qt::Horizontal)),
      value_(new Label({}, Ink::text, 1, true)),
      meaning_(new Note),
      matrix_(new QTableWidget(2, 2)) {
  slider_->setObjectName("threshold");
  slider_->setAccessibleName("Threshold");
  slider_->setToolTip(toolTipText(
      "The probability from which a record is called positive. It is saved into the model."));
  slider_->setRange(positionOf(0), positionOf(1));
  meaning_->setObjectName("threshold.meaning");
  meaning_->setMinimumHeight(3 * meaning_->fontMetrics().lineSpacing());
  meaning_->setAlignment(Qt::AlignTop);
  matrix_->setObjectName("threshold.matrix");
  styleTable(matrix_, "Confusion matrix", {});
  matrix_->setAlternatingRowColors(false);
  matrix_->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
  matrix_->horizontalHeader()->setStretchLastSection(false);
  matrix_->setEditTriggers(QAbstractItemView::NoEditTriggers);
  matrix_->setSelectionMode(QAbstractItemView::NoSelection);
  matrix_->horizontalHeader()->setDefaultAlignment(Qt::AlignCenter);
  matrix_->horizontalHeader()->setSectionResizeMode(QHeaderView::Stretch);
  matrix_->verticalHeader()->setSectionResizeMode(QHeaderView::Stretch);
  matrix_->setFixedHeight(4 * fontMetrics().height() + 6 * gap);

  auto* heading = new QHBoxLayout;
  heading->addWidget(new Label("Threshold", Ink::text, 1, true), 1);
  heading->addWidget(value_);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(3 * gap / 2, gap, 3 * gap / 2, 3 * gap / 2);
  column->setSpacing(gap);
  column->addLayout(heading);
  for (QWidget* part : std::initializer_list<QWidget*>{slider_, meaning_, matrix_})
    column->addWidget(part);
  connect(slider_, &QSlider::valueChanged, this, [this](int position) {
    const double threshold = exact_risk_edges().at(position);
    showCounts(threshold);
    Q_EMIT chosen(threshold);
  });
}

void ThresholdCard::display(const Results& results) {
  results_ = &results;
  const QSignalBlocker quiet(slider_);
  slider_->setValue(positionOf(results.threshold));
  const std::int64_t positive = results.data.positive_class;
  QStringList truths;
  QStringList calls;
  for (const std::int64_t i : {positive, 1 - positive}) {
    const QString name = fontMetrics().elidedText(qs(results.data.classes[i]).simplified(),
                                                  Qt::ElideRight, 5 * fontMetrics().height());
    truths << "is " + name;
    calls << "called\n" + name;
  }
  matrix_->setVerticalHeaderLabels(truths);
  matrix_->setHorizontalHeaderLabels(calls);
  showCounts(results.threshold);
}

void ThresholdCard::choose(double threshold) { slider_->setValue(positionOf(threshold)); }

void ThresholdCard::showCounts(double threshold) {
  const RiskHistogram& risks = results_->scores.risks;
  value_->setText(percentText(threshold));
  meaning_->say(qs(describe_threshold(risks, threshold, results_->data)));
  const Confusion counts = confusion_at(risks, threshold);
  const std::array totals{counts.positives, counts.negatives};
  const std::array flagged{counts.true_positives, counts.false_positives};
  for (int truth = 0; truth < 2; ++truth) {
    for (int call = 0; call < 2; ++call) {
      const double count = call == 0 ? flagged.at(truth) : totals.at(truth) - flagged.at(truth);
      auto* item = new QTableWidgetItem(countText(std::llround(count)));
      QColor tint = color(truth == call ? Ink::blue : Ink::orange);
      tint.setAlphaF(static_cast<float>(0.45 * std::sqrt(count / std::max(totals.at(truth), 1.0))));
      item->setBackground(tint);
      item->setTextAlignment(Qt::AlignCenter);
      matrix_->setItem(truth, call, item);
    }
  }
}

}  // namespace noisefloor::ui
