#include "ui/train/status_strip.h"

#include <QBoxLayout>
#include <QPainter>
#include <QProgressBar>

#include "engine/spec/headline.h"
#include "ui/base/text.h"

namespace noisefloor::ui {
namespace {

constexpr int gaugeSteps = 1000;

/// A flat, rounded bar. It is a QProgressBar so that screen readers recognise it.
class Gauge : public QProgressBar {
 protected:
  void paintEvent(QPaintEvent* /*event*/) override {
    QPainter painter(this);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    QRectF bar(0, height() / 2.0 - 5, width(), 10);
    painter.setBrush(color(Ink::grid));
    painter.drawRoundedRect(bar, 5, 5);
    bar.setWidth(bar.width() * std::max(value(), 0) / gaugeSteps);
    painter.setBrush(color(Ink::blue));
    painter.drawRoundedRect(bar, 5, 5);
  }
};

}  // namespace

StatusStrip::StatusStrip() : gauge_(new Gauge) {
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins(2 * gap, gap, 2 * gap, gap);
  row->setSpacing(3 * gap);
  epsilon_ = addFigure("spent", "ε 0.000 of 0.00");
  gauge_->setRange(0, gaugeSteps);
  gauge_->setAccessibleName("Share of the budget spent");
  gauge_->setMinimumWidth(4 * gap);
  row->addWidget(gauge_, 2);
  quality_ = addFigure("accuracy", "100.0%");
  time_ = addFigure("time", "At the budget");
  epsilon_.value->setToolTip(
      toolTipText("An upper bound, rounded up, for adding or removing one person with all their "
                  "rows, or one row where each row is another person."));
}

StatusStrip::Figure StatusStrip::addFigure(const char* name, const QString& widest) {
  const Figure figure{new Label("–", Ink::text, 1.55, true), new Label({}, Ink::muted, smallText)};
  figure.value->setObjectName(name);
  // A fixed width keeps the gauge still while the digits change.
  figure.value->setMinimumWidth(figure.value->fontMetrics().horizontalAdvance(widest));
  // A long explanation wraps, and so does not push the sidebar aside in a narrow window.
  figure.meaning->setWordWrap(true);
  auto* column = new QVBoxLayout;
  column->setSpacing(0);
  column->addWidget(figure.value);
  column->addWidget(figure.meaning, 1);
  figure.meaning->setAlignment(Qt::AlignTop);
  static_cast<QHBoxLayout*>(layout())->addLayout(column, 3);
  return figure;
}

void StatusStrip::clear() {
  epsilon_.value->setText("ε –");
  epsilon_.value->setInk(Ink::text);
  epsilon_.meaning->clear();
  gauge_->setValue(0);
  quality_.value->setText("–");
}

void StatusStrip::showPrivacy(double spent, double limit, double delta, const QString& accountant) {
  const bool isPrivate = std::isfinite(spent);
  epsilon_.value->setText(
      isPrivate ? QString("ε %1 of %2").arg(epsilonText(spent), epsilonText(limit)) : "No privacy");
  epsilon_.value->setInk(isPrivate && spent <= limit ? Ink::text : Ink::warning);
  epsilon_.meaning->setText(
      isPrivate ? QString("δ %1 · %2 upper bound").arg(numberText(delta), accountant)
                : "no noise is added");
  gauge_->setValue(isPrivate && limit > 0 ? qRound(gaugeSteps * std::min(spent / limit, 1.0)) : 0);
}

void StatusStrip::showQuality(const QString& value, const QString& meaning) {
  quality_.value->setText(value);
  quality_.meaning->setText(meaning);
}

void StatusStrip::showHeadline(const Scores& scores) {
  const Headline figure = headline_of(scores);
  const QString name = qs(figure.name);
  if (std::isnan(figure.score.value)) {
    if (figure.score.margin > 0) showQuality("–", name + " too noisy to show");
    return;
  }
  const QStringList parts = qs(score_text(figure.score, figure.is_share())).split(" ± ");
  const QString guess = qs(score_text({figure.guess.value}, figure.is_share()));
  showQuality(parts[0], (parts.size() > 1 ? QString("noisy %1, ± %2").arg(name, parts[1])
                                          : "held-out " + name) +
                            (guess.isEmpty() ? "" : " · a guess: " + guess));
}

void StatusStrip::showTime(const QString& value, const QString& meaning) {
  time_.value->setText(value);
  time_.meaning->setText(meaning);
}

}  // namespace noisefloor::ui
