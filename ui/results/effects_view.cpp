#include "ui/results/effects_view.h"

#include <QBoxLayout>

#include "engine/base/date.h"
#include "ui/base/text.h"
#include "ui/results/bar_table.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {
namespace {

/// With over two classes there is a curve for each, and only so many can be told apart.
constexpr std::size_t mostCurves = 6;

Chart effectChart(const ColumnEffect& effect, const Prepared& data) {
  Chart chart{.title = "Effect of " + qs(effect.name).simplified().left(40),
              .placeholder = "A text's words are hashed, so it has no curve.",
              .x = {.title = effect.is_date ? "year" : "value"},
              .y = {.title = qs(effect_unit(data))}};
  for (const std::string& name : effect.categories)
    chart.x.labels << qs(name).simplified().left(12);
  if (effect.is_date)
    chart.x.format = [](double year) {
      return qs(format_date(std::round((year - 1970) * year_days)));
    };
  for (std::size_t i = 0; i < std::min(effect.curves.size(), mostCurves); ++i) {
    const bool isAlone = effect.curves.size() == 1;
    Series& series = chart.series.emplace_back(
        Series{isAlone ? "effect" : qs(data.classes[i]).simplified().left(12), static_cast<Ink>(i),
               2, Qt::SolidLine, !isAlone});
    for (std::size_t j = 0; j < effect.curves[i].size(); ++j) {
      const double x = effect.values.empty() ? static_cast<double>(j) : effect.values[j];
      series.trace.append({effect.is_date ? year_of(x) : x, effect.curves[i][j]});
    }
  }
  if (effect.curves.size() > mostCurves)
    chart.caption = QString("the first %1 classes").arg(mostCurves);
  return chart;
}

}  // namespace

EffectsView::EffectsView()
    : columns_(new BarTable("Importance of each column")),
      curve_(new ChartView({.title = "Effect"})),
      categories_(new BarTable("Effect of each category")),
      categoriesTitle_(new Label({}, Ink::text, 1, true)) {
  columns_->setObjectName("importance");
  curve_->setObjectName("effect");
  categories_->setObjectName("effect.categories");
  categoriesCard_ = titledCard(categoriesTitle_, categories_);
  auto* title = new Label("Importance", Ink::text, 1, true);
  title->setToolTip(
      toolTipText("How much each column moves the model's output: the standard deviation of its "
                  "effect. Select one to see its curve."));
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins({});
  row->setSpacing(gap);
  for (QWidget* part :
       std::initializer_list<QWidget*>{titledCard(title, columns_), curve_, categoriesCard_}) {
    part->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Expanding);
    row->addWidget(part, 1);
  }
  connect(columns_, &QTableWidget::currentCellChanged, this, &EffectsView::showEffect);
}

void EffectsView::display(const Results& results) {
  results_ = &results;
  setVisible(!results.effects.empty());
  QList<Bar> bars;
  for (const ColumnEffect& effect : results.effects)
    bars.append({qs(effect.name), effect.importance});
  columns_->display(bars);
  columns_->setCurrentCell(0, 0);
}

void EffectsView::showEffect(int row) {
  if (row < 0 || std::cmp_greater_equal(row, results_->effects.size())) return;
  const ColumnEffect& effect = results_->effects[row];
  const bool hasBars = effect.values.empty() && effect.curves.size() == 1;
  curve_->setVisible(!hasBars);
  categoriesCard_->setVisible(hasBars);
  curve_->edit() = effectChart(effect, results_->data);
  curve_->resetZoom();
  curve_->refresh();
  if (!hasBars) return;
  categoriesTitle_->setText(
      effect.categories.empty()
          ? "No value of this column is common enough to be named"
          : QString("%1, in %2").arg(curve_->content().title, curve_->content().y.title));
  QList<Bar> bars;
  for (std::size_t i = 0; i < effect.categories.size(); ++i)
    bars.append({qs(effect.categories[i]), effect.curves[0][i]});
  std::ranges::stable_sort(bars, std::greater(), &Bar::value);
  categories_->display(bars);
}

}  // namespace noisefloor::ui
