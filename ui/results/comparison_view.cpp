#include "ui/results/comparison_view.h"

#include <QComboBox>
#include <QGridLayout>
#include <QPushButton>
#include <QScrollBar>

#include "ui/base/text.h"
#include "ui/charts/chart_view.h"
#include "ui/results/bar_table.h"
#include "ui/widgets/background_task.h"
#include "ui/widgets/empty_state.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {
namespace {

constexpr std::array sides{"Real", "Synthetic"};

Chart associationChart(const QString& side, const std::vector<std::vector<double>>& values,
                       const TableComparison& comparison) {
  Chart chart{.title = side + " associations"};
  HeatMap& heat = chart.heat.emplace(HeatMap{.name = "Cramér's V (%)", .isTable = true});
  Axis axis{.least = -0.5, .most = static_cast<double>(values.size()) - 0.5};
  for (std::size_t y = 0; y < values.size(); ++y) {
    heat.xs << static_cast<double>(y);
    axis.labels << QString::number(y + 1);
    for (const double value : values[y]) heat.values << std::round(100 * value);
  }
  heat.ys = heat.xs;
  chart.x = chart.y = axis;
  chart.x.title = "column";
  for (qsizetype i = 0; i < axis.labels.size(); ++i)
    chart.y.labels[i] =
        qs(comparison.columns[i].name).simplified().left(14) + "  " + axis.labels[i];
  return chart;
}

}  // namespace

ComparisonView::ComparisonView(fs::path workspace)
    : workspace_(std::move(workspace)),
      headline_(new Label({}, Ink::text, 1.5, true)),
      source_(new Note),
      pages_(new QStackedWidget),
      offer_(new EmptyState),
      columns_(new QComboBox),
      shares_{new BarTable("Real shares"), new BarTable("Synthetic shares")},
      associations_{new ChartView({.title = "Real associations"}),
                    new ChartView({.title = "Synthetic associations"})} {
  offer_->setButtonText("Compare with the real rows");
  offer_->button()->setObjectName("comparison.show");
  pages_->addWidget(offer_);
  pages_->addWidget(makeViews());
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins(gap, gap, gap, 0);
  column->setSpacing(gap);
  column->addWidget(makeHeadline());
  column->addWidget(pages_, 1);
  connect(offer_->button(), &QPushButton::clicked, this, &ComparisonView::compare);
  connect(columns_, &QComboBox::currentIndexChanged, this, &ComparisonView::showColumn);
}

QWidget* ComparisonView::makeHeadline() {
  headline_->setObjectName("comparison.headline");
  source_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
  auto* button = new QPushButton("Export table…");
  button->setObjectName("comparison.export");
  setPrimary(button);
  connect(button, &QPushButton::clicked, this,
          [this] { Q_EMIT wantsExport(std::string(run_.entry.id)); });
  auto* card = new Card;
  auto* row = new QHBoxLayout(card);
  row->setContentsMargins(2 * gap, gap, 2 * gap, gap);
  row->setSpacing(2 * gap);
  row->addWidget(headline_);
  row->addWidget(source_, 1);
  row->addWidget(button);
  return card;
}

QWidget* ComparisonView::makeViews() {
  columns_->setObjectName("comparison.column");
  columns_->setAccessibleName("The column to compare");
  columns_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
  auto* views = new QWidget;
  auto* grid = new QGridLayout(views);
  grid->setContentsMargins({});
  grid->setSpacing(gap);
  grid->addWidget(columns_, 0, 0, 1, 2);
  for (int side = 0; side < 2; ++side) {
    shares_.at(side)->setObjectName(QString("comparison.") + sides.at(side));
    associations_.at(side)->setObjectName(QString("associations.") + sides.at(side));
    grid->addWidget(titledCard(new Label(sides.at(side), Ink::text, 1, true), shares_.at(side)), 1,
                    side);
    grid->setColumnStretch(side, 1);
    grid->addWidget(associations_.at(side), 2, side);
    connect(shares_.at(side)->verticalScrollBar(), &QScrollBar::valueChanged,
            shares_.at(1 - side)->verticalScrollBar(), &QScrollBar::setValue);
  }
  grid->setRowStretch(1, 2);
  grid->setRowStretch(2, 3);
  return views;
}

void ComparisonView::display(const StoredRun& run) {
  run_ = run;
  headline_->setText("A synthetic table");
  source_->say(qs(run.entry.title() + ", on " + run.entry.data));
  offer_->say("How close is it?",
              QString("See each column's distribution and each pair's association, in the real "
                      "rows and in the synthetic ones. That view is exact, and for you alone.") +
                  (run.plan.is_release()
                       ? "\n\nOnce you have seen it, ε cannot cover any later tuning on this data."
                       : ""));
  pages_->setCurrentIndex(0);
}

void ComparisonView::sayExported(const QString& text) { source_->say(text); }

void ComparisonView::compare() {
  if (!runInBackground(this, "Comparing", "The tables were not compared.",
                       [&](const Monitor& monitor) {
                         comparison_ = compare_with_real(Workspace(workspace_), run_, monitor);
                       }))
    return;
  headline_->setText("Columns differ by " + percentText(comparison_.column_distance) +
                     (std::isnan(comparison_.pair_distance)
                          ? ""
                          : ", pairs by " + percentText(comparison_.pair_distance)));
  source_->say(
      "That share of the rows would have to change, on average.\nThis view is exact, and for you "
      "alone.");
  columns_->clear();
  for (const TableComparison::Column& column : comparison_.columns)
    columns_->addItem(QString("Column %1: ").arg(columns_->count() + 1) +
                      qs(column.name).simplified() + " · differs by " +
                      percentText(column.distance));
  for (std::size_t side = 0;
       const auto& values : {comparison_.real_associations, comparison_.synthetic_associations}) {
    ChartView* view = associations_.at(side);
    view->edit() = associationChart(sides.at(side++), values, comparison_);
    view->resetZoom();
    view->refresh();
  }
  pages_->setCurrentIndex(1);
}

void ComparisonView::showColumn(int index) {
  if (index < 0) return;
  const TableComparison::Column& column = comparison_.columns.at(index);
  for (std::size_t side = 0; const auto& shares : {column.real, column.synthetic}) {
    QList<Bar> bars;
    for (std::size_t bin = 0; bin < shares.size(); ++bin)
      bars.append({qs(column.bins[bin]), shares[bin], percentText(shares[bin])});
    shares_.at(side++)->display(bars);
  }
}

}  // namespace noisefloor::ui
