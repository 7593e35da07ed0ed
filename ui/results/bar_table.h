#pragma once

#include <QTableWidget>

namespace noisefloor::ui {

class Label;

struct Bar {
  QString name;
  double value = 0;
  QString text;  ///< Shown in place of the value, if it is set.
};

/// Names with a number and a bar each. The bars of negative numbers go to the left.
class BarTable : public QTableWidget {
 public:
  explicit BarTable(const QString& name);

  void display(const QList<Bar>& bars);
};

/// A card with `title` above `content`.
QWidget* titledCard(Label* title, QWidget* content);

}  // namespace noisefloor::ui
