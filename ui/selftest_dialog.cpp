#include "ui/selftest_dialog.h"

#include <QBoxLayout>
#include <QDialog>
#include <QDialogButtonBox>
#include <QTableWidget>

#include "engine/training/selftest/selftest.h"
#include "ui/base/text.h"
#include "ui/widgets/background_task.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/tables.h"

namespace noisefloor::ui {

void testDevice(QWidget* parent, const std::string& device) {
  selftest::Result result;
  const auto work = [&](const Monitor& monitor) {
    result = selftest::run(device, selftest::Form::full, monitor);
  };
  if (!runInBackground(parent, "Self-test", "The device could not be tested.", work)) return;
  std::ranges::stable_sort(result.checks, {}, &selftest::Check::passed);

  auto* dialog = new QDialog(parent);
  dialog->setWindowTitle("Self-test");
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->resize(116 * gap, 60 * gap);
  auto* verdict = new Note(result.passed() ? Ink::text : Ink::error);
  verdict->setObjectName("selftest.verdict");
  verdict->setFont(dialog->font());
  auto* table = new QTableWidget(static_cast<int>(result.checks.size()), 3);
  styleTable(table, "Checks", {42, 9});
  table->setHorizontalHeaderLabels({"Check", "Result", "What was measured"});
  table->verticalHeader()->hide();
  table->setEditTriggers(QAbstractItemView::NoEditTriggers);
  for (int row = 0; const auto& [name, passed, detail] : result.checks) {
    table->setItem(row, 0, new QTableWidgetItem(qs(name)));
    table->setItem(row, 1, new QTableWidgetItem(passed ? "Passed" : "Failed"));
    table->setItem(row++, 2, new QTableWidgetItem(qs(detail)));
  }
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
  QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
  auto* column = new QVBoxLayout(dialog);
  column->setSpacing(gap);
  for (QWidget* widget : std::initializer_list<QWidget*>{verdict, table, buttons})
    column->addWidget(widget);
  verdict->say(qs(result.verdict()));
  dialog->open();
}

}  // namespace noisefloor::ui
