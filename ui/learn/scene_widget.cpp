#include "ui/learn/scene_widget.h"

#include <QBoxLayout>

#include "ui/base/theme.h"

namespace noisefloor::ui {

void SceneWidget::place(std::initializer_list<QWidget*> cards) {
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
