#include "ui/runs/run_dialogs.h"

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QPushButton>
#include <QTableWidget>

#include "engine/export/export.h"
#include "engine/export/publish.h"
#include "engine/spec/settings.h"
#include "ui/base/text.h"
#include "ui/runs/run_list.h"
#include "ui/widgets/background_task.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/tables.h"

namespace noisefloor::ui {

void showDifferences(QWidget* parent, const fs::path& workspace,
                     const std::vector<RunEntry>& runs) {
  const Workspace opened(workspace);
  std::vector<Experiment> experiments;
  QStringList names;
  for (const RunEntry& run : runs) {
    experiments.push_back(as_steered(opened.run(run.id)));
    names << qs(run.title());
  }
  const auto rows = differences(experiments);
  auto* table = new QTableWidget(static_cast<int>(rows.size()), static_cast<int>(runs.size()));
  table->setObjectName("differences");
  styleTable(table, "Settings that differ", {});
  table->horizontalHeader()->setDefaultSectionSize(18 * gap);
  table->setEditTriggers(QAbstractItemView::NoEditTriggers);
  table->setHorizontalHeaderLabels(names);
  for (int row = 0; const auto& [key, values] : rows) {
    table->setVerticalHeaderItem(row, new QTableWidgetItem(qs(key)));
    for (int column = 0; const Json& value : values) {
      const QString text =
          value.is_null()
              ? "–"
              : qs(value.is_string() ? value.get<std::string>() : value.dump()).left(2000);
      table->setItem(row, column, new QTableWidgetItem(text));
      table->item(row, column++)->setToolTip(toolTipText(text));
    }
    ++row;
  }
  auto* dialog = new QDialog(parent);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle("Settings that differ");
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Close);
  QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
  auto* column = new QVBoxLayout(dialog);
  if (rows.empty()) column->addWidget(new Label("These runs have the same settings."));
  column->addWidget(table);
  column->addWidget(buttons);
  dialog->resize(std::min(30 + 18 * static_cast<int>(runs.size()), 130) * gap, 40 * gap);
  dialog->show();
}

QString askToSaveReport(QWidget* parent, const fs::path& workspace, const std::string& id,
                        const QString& ending) {
  QString path = askWhereToSave(parent, "Save the privacy report", "report", ending);
  const auto work = [&](const Monitor&) {
    const Workspace opened(workspace);
    const StoredRun run = opened.run(id);
    // Overwriting is allowed, because the file dialog has already asked the user.
    check_replaceable(path.toStdString(), {inputs_of(run.plan.experiment), true}, {});
    write_file(path.toStdString(), report_file(publish(opened, run), path.toStdString()));
  };
  return !path.isEmpty() &&
                 runInBackground(parent, "Writing the report", "The report was not saved.", work)
             ? path
             : QString();
}

}  // namespace noisefloor::ui
