#include "ui/widgets/empty_state.h"

#include <QBoxLayout>
#include <QPushButton>

namespace noisefloor::ui {

EmptyState::EmptyState()
    : title_(new Label({}, Ink::text, 1.25, true)), text_(new Label), button_(new QPushButton) {
  auto* column = new QVBoxLayout(this);
  column->setSpacing(gap * 3 / 2);
  column->addStretch();
  for (Label* label : {title_, text_}) {
    label->setWordWrap(true);
    column->addWidget(label);
  }
  column->addWidget(button_, 0, Qt::AlignLeft);
  column->addStretch();
  button_->hide();
  setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
}

void EmptyState::say(const QString& title, const QString& text) {
  title_->setText(title);
  text_->setText(text);
}

void EmptyState::setButtonText(const QString& text) {
  button_->setText(text);
  button_->setVisible(!text.isEmpty());
}

void EmptyState::resizeEvent(QResizeEvent* /*event*/) {
  // Lines of more than about 70 letters are hard to read.
  const int side = std::max(2 * gap, (width() - 30 * fontMetrics().height()) / 2);
  layout()->setContentsMargins(side, gap, side, gap);
}

}  // namespace noisefloor::ui
