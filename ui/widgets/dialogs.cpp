#include "ui/widgets/dialogs.h"

#include <QFileDialog>

#include "engine/spec/progress.h"
#include "engine/training/failure.h"
#include "ui/base/setting_names.h"
#include "ui/base/text.h"

namespace noisefloor::ui {

QMessageBox::StandardButton ask(QWidget* parent, QMessageBox::Icon icon, const QString& text,
                                QMessageBox::StandardButtons buttons) {
  QMessageBox box(icon, "Noisefloor", {}, buttons, parent);
  box.setTextFormat(Qt::PlainText);
  box.setText(text);
  return static_cast<QMessageBox::StandardButton>(box.exec());
}

bool reportFailure(QWidget* parent, const QString& headline, const std::function<void()>& action) {
  try {
    action();
    return true;
  } catch (const std::exception&) {
    ask(parent, QMessageBox::Warning,
        headline + "\n\n" + withSettingNames(qs(current_failure().message)));
    return false;
  }
}

QString askForData(QWidget* parent, const QString& title, bool wantsFolder) {
  if (wantsFolder) return QFileDialog::getExistingDirectory(parent, title);
  return QFileDialog::getOpenFileName(parent, title, {},
                                      "Data (*.csv *.tsv *.txt *.data *.xlsx *.xlsm *.xls *.ods "
                                      "*.json *.jsonl *.ndjson *.parquet *.arrow *.feather "
                                      "*.sav *.zsav *.dta *.sas7bdat *.xpt *.sqlite *.sqlite3 *.db "
                                      "*.zip *.npz *.npy *.bin *.gz *-ubyte *.png "
                                      "*.jpg *.jpeg);;All files (*)");
}

QString askWhereToSave(QWidget* parent, const QString& title, const QString& suggestion,
                       const QString& ending) {
  QFileDialog dialog(parent, title, {}, QString("%1 files (*.%2)").arg(ending.toUpper(), ending));
  dialog.setAcceptMode(QFileDialog::AcceptSave);
  dialog.setDefaultSuffix(ending);
  dialog.selectFile(suggestion.endsWith('.' + ending) ? suggestion : suggestion + '.' + ending);
  return dialog.exec() == QDialog::Accepted ? dialog.selectedFiles().value(0) : QString();
}

}  // namespace noisefloor::ui
