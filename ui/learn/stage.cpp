#include "ui/learn/stage.h"

#include <QBoxLayout>

#include "ui/theme.h"

namespace noisefloor::ui {

void Stage::place(std::initializer_list<QWidget*> cards) {
  auto* row = new QHBoxLayout(this);
  row->setContentsMargins({});
  row->setSpacing(gap);
  for (QWidget* card : cards) {
    card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    card->setMinimumSize(1, 1);
    row->addWidget(card, 1);
  }
}

}  // namespace noisefloor::ui
