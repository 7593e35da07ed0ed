#include "ui/learn/scene_widget.h"

#include "ui/widgets/even_grid.h"

namespace noisefloor::ui {

void SceneWidget::place(std::initializer_list<QWidget*> cards) {
  auto* grid = new EvenGrid(this, static_cast<int>(cards.size()), EvenGrid::Cells::fill);
  for (QWidget* card : cards) {
    card->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
    card->setMinimumSize(1, 1);
    grid->addWidget(card);
  }
}

}  // namespace noisefloor::ui
