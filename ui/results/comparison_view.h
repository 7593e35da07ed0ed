#pragma once

#include <QStackedWidget>

#include "engine/export/table_comparison.h"

class QComboBox;

namespace noisefloor::ui {

class BarTable;
class ChartView;
class EmptyState;
class Label;
class Note;

/// The results of a synthesis run: its rows beside the real ones, once the user asks for that.
class ComparisonView : public QWidget {
  Q_OBJECT

 public:
  explicit ComparisonView(fs::path workspace);

  void display(const StoredRun& run);
  void sayExported(const QString& text);

 Q_SIGNALS:
  void wantsExport(const std::string& id);

 private:
  QWidget* makeHeadline();
  QWidget* makeViews();
  void compare();
  void showColumn(int index);

  fs::path workspace_;
  StoredRun run_;
  TableComparison comparison_;
  Label* headline_;
  Note* source_;
  QStackedWidget* pages_;
  EmptyState* offer_;
  QComboBox* columns_;
  std::array<BarTable*, 2> shares_;  ///< The real one first.
  std::array<ChartView*, 2> associations_;
};

}  // namespace noisefloor::ui
