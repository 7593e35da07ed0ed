#include "ui/runs/run_dialogs.h"

#include <QBoxLayout>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QPushButton>
#include <QTableWidget>

#include "engine/export/export.h"
#include "engine/export/model_card.h"
#include "ui/runs/run_list.h"
#include "ui/text.h"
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
    experiments.push_back(opened.run(run.id).as_steered());
    names << runName(run);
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

QString askToExport(QWidget* parent, const fs::path& workspace, const std::string& id) {
  QString folder = QFileDialog::getExistingDirectory(parent, "Export the model into a folder");
  if (folder.isEmpty()) return {};
  if (QFileInfo::exists(folder + '/' + weights_file) &&
      ask(parent, QMessageBox::Question, "Replace the model that is in this folder?",
          QMessageBox::Yes | QMessageBox::Cancel) != QMessageBox::Yes) {
    return {};
  }
  const auto work = [&](const Monitor& monitor) {
    export_run(Workspace(workspace).run(id), folder.toStdString(), monitor);
  };
  return runInBackground(parent, "Exporting", "The model was not exported.", work) ? folder
                                                                                   : QString();
}

QString askToSaveReport(QWidget* parent, const fs::path& workspace, const std::string& id,
                        const QString& ending) {
  QString path = askWhereToSave(parent, "Save the privacy report", "report", ending);
  const auto work = [&](const Monitor&) {
    write_report(Workspace(workspace).run(id), path.toStdString());
  };
  return !path.isEmpty() &&
                 runInBackground(parent, "Writing the report", "The report was not saved.", work)
             ? path
             : QString();
}

bool askWhatIsPublic(QWidget* parent, DataSpec& data) {
  if (!data.builtin.empty() || data.declared_public != "nothing") return true;
  QMessageBox box(QMessageBox::Question, "Release run",
                  "A Release run must know what it may treat as public.", QMessageBox::Cancel,
                  parent);
  box.setInformativeText(
      "The held-out records: they get no protection. They set the encoding and give the "
      "accuracy.\n\n"
      "The schema: every record is trained on and protected, so there is no accuracy and no test "
      "file. Next you give each column's bounds or categories from public knowledge, and then "
      "press Run.");
  const QPushButton* heldOut =
      box.addButton("The held-out records are public", QMessageBox::YesRole);
  const QPushButton* schema = box.addButton("The schema is public", QMessageBox::NoRole);
  box.setDefaultButton(QMessageBox::Cancel);
  box.exec();
  if (box.clickedButton() == heldOut) data.declared_public = "held_out";
  if (box.clickedButton() == schema) {
    data.declared_public = "schema";
    data.test.clear();
  }
  return data.declared_public != "nothing";
}

}  // namespace noisefloor::ui
