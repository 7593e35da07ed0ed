#pragma once

#include <QDialog>

#include "engine/store/ledger.h"

class QComboBox;
class QProgressBar;
class QTableWidget;

namespace noisefloor::ui {

class Note;
class SettingField;

/// What the Release runs on each data set have spent, and the cap on that.
class LedgerDialog : public QDialog {
  Q_OBJECT

 public:
  /// Opens on the ledger of `data`, if that is not null. Throws if the workspace cannot be opened.
  LedgerDialog(const fs::path& workspace, const DataSummary* data, QWidget* parent);

 private:
  QLayout* makeCapRow();
  QLayout* makeJoinRow();
  /// Calls `change`, which returns the id of the ledger to show next.
  void edit(const std::function<std::int64_t()>& change);
  void display();

  Workspace workspace_;
  std::vector<Ledger> ledgers_;
  QComboBox* choice_;
  QProgressBar* gauge_;
  Note* total_;
  SettingField* cap_ = nullptr;
  SettingField* delta_ = nullptr;
  Json typedCap_;
  Json typedDelta_;
  QComboBox* other_ = nullptr;
  Note* problem_;
  QTableWidget* charges_;
};

}  // namespace noisefloor::ui
