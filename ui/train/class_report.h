#pragma once

#include <QDialog>

#include "engine/spec/progress.h"

class QTableWidget;

namespace noisefloor::ui {

class Label;

/// Accuracy by class and the confusion matrix, on the held-out records. It follows a run while
/// open.
class ClassReport : public QDialog {
  Q_OBJECT

 public:
  explicit ClassReport(QWidget* parent);

  void display(const Evaluation& evaluation, const std::vector<std::string>& classes);

 protected:
  void showEvent(QShowEvent* event) override;

 private:
  void fill();

  Evaluation evaluation_;
  std::vector<std::string> classes_;
  Label* summary_;
  QTableWidget* table_;
};

}  // namespace noisefloor::ui
