#include "ui/results/results_page.h"

#include <QBoxLayout>
#include <QPushButton>

#include "engine/export/publish.h"
#include "ui/base/text.h"
#include "ui/results/bar_table.h"
#include "ui/results/comparison_view.h"
#include "ui/results/effects_view.h"
#include "ui/results/score_charts.h"
#include "ui/results/threshold_card.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/tables.h"

namespace noisefloor::ui {
namespace {

constexpr const char* noResults =
    "When a run has ended, this page shows how good its model is.\nPress Run, or open a run from "
    "the table on the Train page.";

/// A name, the model's score and a guess's: first for all the records, and then for each group.
QList<QStringList> scoreRows(const Scores& scores, const Prepared& data) {
  const auto text = [](const Score& score, bool isShare) {
    return std::isnan(score.value) ? "withheld" : qs(score_text(score, isShare));
  };
  QList<QStringList> rows;
  for (const Headline& figure : all_scores(scores)) {
    rows.append({qs(figure.name), text(figure.score, figure.is_share()),
                 qs(score_text({figure.guess.value}, figure.is_share()))});
  }
  for (const auto& [name, list] : {std::pair("AUC", &scores.group_auc),
                                   {"RMSE", &scores.group_rmse},
                                   {"accuracy", &scores.group_accuracy}}) {
    for (std::size_t i = 0; i < list->size(); ++i) {
      rows.append({QString("%1, %2").arg(name, qs(data.groups.at(i)).simplified()),
                   text((*list)[i], list == &scores.group_accuracy), ""});
    }
  }
  return rows;
}

}  // namespace

ResultsPage::ResultsPage(fs::path workspace)
    : workspace_(std::move(workspace)),
      placeholder_(new Label(noResults, Ink::muted)),
      headline_(new Label({}, Ink::text, 1.55, true)),
      guess_(new Label({}, Ink::muted)),
      source_(new Note),
      caveat_(new Note),
      weakness_(new Notices(2)),
      threshold_(new ThresholdCard),
      scores_(new QTableWidget(0, 3)),
      charts_(new ScoreCharts),
      effects_(new EffectsView) {
  placeholder_->setAlignment(Qt::AlignCenter);
  placeholder_->setWordWrap(true);
  weakness_->setObjectName("results.weakness");
  scores_->setObjectName("results.scores");
  styleTable(scores_, "Held-out scores");
  scores_->setHorizontalHeaderLabels({"", "model", "a guess"});
  scores_->setFrameShape(QFrame::NoFrame);
  scores_->setEditTriggers(QAbstractItemView::NoEditTriggers);
  scores_->verticalHeader()->hide();
  scores_->horizontalHeader()->setStretchLastSection(false);
  caveat_->setObjectName("results.caveat");

  auto* side = new QWidget;
  side->setFixedWidth(19 * fontMetrics().height());
  auto* left = side_ = new QVBoxLayout(side);
  left->setContentsMargins({});
  left->addWidget(threshold_);
  QWidget* card = titledCard(new Label("Held-out scores", Ink::text, 1, true), scores_);
  card->layout()->addWidget(caveat_);
  left->addWidget(card, 1);
  auto* right = new QVBoxLayout;
  right->addWidget(charts_, 1);
  right->addWidget(effects_, 1);
  auto* body = new QHBoxLayout;
  body->addWidget(side);
  body->addLayout(right, 1);
  auto* page = new QWidget;
  auto* column = new QVBoxLayout(page);
  column->setContentsMargins(gap, gap, gap, 0);
  column->addWidget(makeHeadline());
  column->addWidget(weakness_);
  column->addLayout(body, 1);
  for (QLayout* layout : std::initializer_list<QLayout*>{left, right, body, column})
    layout->setSpacing(gap);
  addWidget(placeholder_);
  addWidget(page);
  addWidget(comparison_ = new ComparisonView(workspace_));
  connect(comparison_, &ComparisonView::wantsExport, this, &ResultsPage::wantsExport);

  saving_.setSingleShot(true);
  saving_.setInterval(150);
  connect(&saving_, &QTimer::timeout, this, &ResultsPage::saveThreshold);
  connect(charts_, &ScoreCharts::thresholdDragged, threshold_, &ThresholdCard::choose);
  connect(threshold_, &ThresholdCard::chosen, this, [this](double threshold) {
    results_.threshold = threshold;
    showScores();
    saving_.start();
  });
}

ResultsPage::~ResultsPage() {
  if (saving_.isActive()) saveThreshold();
}

QWidget* ResultsPage::makeHeadline() {
  headline_->setObjectName("results.headline");
  guess_->setObjectName("results.guess");
  source_->setObjectName("results.source");
  source_->setAlignment(Qt::AlignRight | Qt::AlignVCenter);
  auto* button = new QPushButton("Export model…");
  button->setObjectName("results.export");
  setPrimary(button);
  connect(button, &QPushButton::clicked, this, [this] {
    if (saving_.isActive()) saveThreshold();
    Q_EMIT wantsExport(std::string(results_.id));
  });
  auto* card = new Card;
  auto* row = new QHBoxLayout(card);
  row->setContentsMargins(2 * gap, gap, 2 * gap, gap);
  row->setSpacing(2 * gap);
  row->addWidget(headline_);
  row->addWidget(guess_);
  row->addWidget(source_, 1);
  row->addWidget(button);
  return card;
}

void ResultsPage::display(const std::string& id) {
  if (saving_.isActive()) saveThreshold();
  placeholder_->setText(noResults);
  weakness_->set("saving", {});
  setCurrentIndex(0);
  run_.reset();
  if (id.empty()) return;
  try {
    run_ = Workspace(workspace_).run(id);
    results_ = results_of(*run_);
    if (run_->data.synthesizes()) {
      comparison_->display(*run_);
      return setCurrentWidget(comparison_);
    }
    showRun(qs(run_->entry.title() + ", on " + run_->entry.data));
    setCurrentIndex(1);
  } catch (const std::exception& error) {
    placeholder_->setText("There are no results to show: " + qs(error.what()));
  }
}

void ResultsPage::sayExported(const QString& text) {
  weakness_->set("saving", {{Message::Level::success, text}});
  comparison_->sayExported(text);
}

void ResultsPage::showRun(const QString& title) {
  source_->say(title + (results_.is_noisy ? "\nThese scores have noise, as in the report."
                                          : "\nThese scores are exact, and for you alone."));
  const bool hasThreshold = !results_.scores.risks.empty();
  threshold_->setVisible(hasThreshold);
  if (hasThreshold) threshold_->display(results_);
  charts_->display(results_, *side_);
  effects_->display(results_);
  showScores();
}

void ResultsPage::showScores() {
  const Scores scores =
      at_threshold(results_.scores, results_.threshold, results_.data.positive_class);
  const Headline figure = headline_of(scores);
  const bool hasScore = std::isfinite(figure.score.value);
  headline_->setText(hasScore ? qs(figure.name + ' ' + score_text(figure.score, figure.is_share()))
                              : "No score");
  guess_->setText(
      figure.score.margin == 0 && !hasScore ? "No record was held out, or the run was stopped."
      : !hasScore                           ? "It is withheld, as too noisy to mean much."
      : std::isnan(figure.guess.value)
          ? ""
          : "A guess scores " + qs(score_text({figure.guess.value}, figure.is_share())));
  weakness_->set("weakness", {{Message::Level::danger, qs(weakness_of(scores, results_.data))}});
  caveat_->say(qs(accuracy_caveat(scores)));
  const auto rows = scoreRows(scores, results_.data);
  scores_->setRowCount(static_cast<int>(rows.size()));
  for (int row = 0; row < rows.size(); ++row) {
    for (int column = 0; column < 3; ++column)
      scores_->setItem(row, column, new QTableWidgetItem(rows[row][column]));
    scores_->item(row, 0)->setForeground(color(Ink::muted));
    scores_->item(row, 0)->setToolTip(toolTipText(rows[row][0]));
  }
  if (!scores.risks.empty()) charts_->showThreshold(scores.risks, results_.threshold);
}

void ResultsPage::saveThreshold() {
  saving_.stop();
  try {
    set_threshold(Workspace(workspace_), results_.id, results_.threshold);
  } catch (const std::exception& error) {
    weakness_->set("saving",
                   {{Message::Level::danger, "The threshold was not saved: " + qs(error.what())}});
  }
}

}  // namespace noisefloor::ui
