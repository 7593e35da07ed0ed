#include "ui/runs/export_dialog.h"

#include <QDialog>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QInputDialog>
#include <QPushButton>
#include <QTabWidget>
#include <QTableWidget>
#include <QVBoxLayout>

#include "engine/export/export.h"
#include "engine/export/model_card.h"
#include "engine/export/publish.h"
#include "engine/export/report.h"
#include "engine/export/synthetic_table.h"
#include "ui/base/text.h"
#include "ui/runs/background_run.h"
#include "ui/widgets/background_task.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/tables.h"

namespace noisefloor::ui {
namespace {

constexpr const char* notExported = "The model was not exported.";

using Rows = QList<std::pair<QString, QString>>;

enum class Choice : std::uint8_t { cancel, train, asItIs };

Choice askToTrainAgain(QWidget* parent, const std::string& reason) {
  QMessageBox box(QMessageBox::Question, "Export", qs(reason), QMessageBox::Cancel, parent);
  box.setObjectName("export.question");
  QPushButton* train = box.addButton("Train and export", QMessageBox::AcceptRole);
  const QPushButton* asItIs =
      box.addButton("Export with no guarantee", QMessageBox::DestructiveRole);
  box.setDefaultButton(train);
  box.exec();
  return box.clickedButton() == train    ? Choice::train
         : box.clickedButton() == asItIs ? Choice::asItIs
                                         : Choice::cancel;
}

QString valueText(const Json& value) {
  if (value.is_null()) return "none";
  if (!value.is_structured())
    return qs(value.is_string() ? value.get<std::string>() : value.dump());
  QStringList parts;
  for (const auto& [key, item] : value.items()) {
    const QString text = item.is_structured() ? '(' + valueText(item) + ')' : valueText(item);
    parts << (value.is_object() && key != "kind" ? qs(key).replace('_', ' ') + ' ' + text : text);
  }
  return parts.empty() ? "none" : parts.join(", ");
}

/// Every value of the model card. The exported schema and metrics only repeat these values.
Rows valuesOf(Json card) {
  Rows rows{{"classes", valueText(card["classes"])}};
  const char* columns = card["encoding"].contains("bins") ? "bins" : "columns";
  for (Json column : card["encoding"].value(columns, Json())) {
    const QString name = valueText(column["name"]);
    column.erase("name");
    rows.emplace_back(name, valueText(column));
  }
  card["encoding"].erase(columns);
  for (int input = 1; const Json& ramps : card["encoding"].value("ramps", Json()))
    rows.emplace_back(QString("ramps of input %1").arg(input++), valueText(ramps));
  card["encoding"].erase("ramps");
  for (const char* part : {"decision", "scores", "privacy", "encoding", "pretrained"}) {
    const Json values = card.value(part, Json::object());
    for (const auto& [key, value] : values.items())
      rows.emplace_back(QString("%1: %2").arg(part, qs(key).replace('_', ' ')), valueText(value));
  }
  rows.emplace_back("layers", valueText(card["layers"]));
  return rows;
}

Rows rowsOf(const Report& report) {
  Rows rows;
  for (const Report::Section& section : report.sections) {
    for (const Report::Row& row : section.rows) rows.emplace_back(qs(row.name), qs(row.text));
  }
  return rows;
}

QTableWidget* makeTable(const QString& name, const Rows& rows) {
  auto* table = new QTableWidget(static_cast<int>(rows.size()), 2);
  table->setObjectName("export." + name.toLower());
  styleTable(table, name, {26});
  table->setWordWrap(true);
  table->setTextElideMode(Qt::ElideNone);
  table->setEditTriggers(QAbstractItemView::NoEditTriggers);
  table->setVerticalScrollMode(QAbstractItemView::ScrollPerPixel);
  table->horizontalHeader()->hide();
  table->verticalHeader()->hide();
  for (int row = 0; const auto& [title, text] : rows) {
    table->setItem(row, 0, new QTableWidgetItem(title));
    table->item(row, 0)->setForeground(color(Ink::muted));
    table->setItem(row++, 1, new QTableWidgetItem(text));
  }
  table->setStyleSheet(QString("QTableView::item { padding: %1px; }").arg(gap / 2));
  table->verticalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
  return table;
}

bool showPreview(QWidget* parent, const Publication& publication, const Report& report,
                 const ExportFiles& files, const QStringList& notices) {
  QDialog dialog(parent);
  dialog.setObjectName("export");
  dialog.setWindowTitle("What will leave");
  dialog.resize(112 * gap, 76 * gap);
  auto* column = new QVBoxLayout(&dialog);
  column->setContentsMargins(2 * gap, 2 * gap, 2 * gap, 2 * gap);
  column->setSpacing(gap);
  auto* headline =
      new Label(qs(report.headline), publication.guarantee.is_certified ? Ink::text : Ink::warning,
                1.3, true);
  headline->setObjectName("export.headline");
  column->addWidget(headline);

  QStringList names;
  for (const auto& [name, bytes] : files) names << qs(name);
  auto* tabs = new QTabWidget;
  tabs->setAccessibleName("What will leave");
  tabs->addTab(makeTable("Report", rowsOf(report)), "&Report");
  tabs->addTab(makeTable("Values", valuesOf(model_card(publication))), "Every &value");
  const auto addNote = [&](Ink ink, const QString& text) {
    auto* note = new Note(ink);
    column->addWidget(note);
    note->say(text);
  };
  addNote(Ink::warning, qs(joined(report.warnings, "\n")));
  column->addWidget(tabs, 1);
  addNote(Ink::muted,
          QString("Beside these, only the %1 trained weights leave%3. The files are %2.")
              .arg(countText(publication.trainable), names.join(", "),
                   synthesizes(publication) ? ", and rows that are drawn from them" : ""));
  addNote(Ink::muted, notices.empty() ? "" : "For you alone: " + notices.join('\n'));

  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
  buttons->addButton("Choose a folder…", QDialogButtonBox::AcceptRole)
      ->setObjectName("export.write");
  QObject::connect(buttons, &QDialogButtonBox::accepted, &dialog, &QDialog::accept);
  QObject::connect(buttons, &QDialogButtonBox::rejected, &dialog, &QDialog::reject);
  column->addWidget(buttons);
  return dialog.exec() == QDialog::Accepted;
}

/// Draws the synthetic table again if the user wants another number of rows.
bool askForRows(QWidget* parent, const StoredRun& run, Publication& publication,
                ExportFiles& files) {
  bool isAccepted = false;
  const int rows = QInputDialog::getInt(
      parent, "Export", "The number of synthetic rows. More rows cost no privacy.",
      static_cast<int>(publication.rows), 1,
      static_cast<int>(max_synthetic_cells / run.data.input.shape.at(0)), 1000, &isAccepted);
  if (!isAccepted || std::exchange(publication.rows, rows) == rows) return isAccepted;
  return runInBackground(parent, "Drawing the rows", notExported, [&](const Monitor& monitor) {
    files = export_files(publication, monitor);
  });
}

/// Asks before anything in the folder is replaced.
bool writeInto(QWidget* parent, const QString& folder, const ExportFiles& files,
               const StoredRun& run, const fs::path& workspace) {
  OutputRules rules{inputs_of(run.plan.experiment)};
  rules.inputs.push_back(workspace / "runs");
  QStringList there;
  for (const auto& [name, bytes] : files) {
    if (QFileInfo::exists(folder + '/' + qs(name))) there << qs(name);
  }
  rules.overwrites = !there.empty();
  if (rules.overwrites && ask(parent, QMessageBox::Question,
                              "Replace these files in the folder?\n\n" + there.join(", "),
                              QMessageBox::Yes | QMessageBox::Cancel) != QMessageBox::Yes) {
    return false;
  }
  return runInBackground(parent, "Exporting", notExported, [&](const Monitor&) {
    write_export(files, folder.toStdString(), rules);
    note_merged_weights(Workspace(workspace), run, folder.toStdString());
  });
}

}  // namespace

ExportOutcome askToExport(QWidget* parent, const std::string& id, const RunOptions& options) {
  StoredRun run;
  std::string reason;
  if (!reportFailure(parent, notExported, [&] {
        const Workspace workspace(options.workspace);
        run = workspace.run(id);
        reason = reason_to_train_again(run);
        if (auto earlier = reason.empty() ? std::nullopt : trained_again(workspace, run)) {
          run = std::move(*earlier);
          reason.clear();
        }
      })) {
    return {};
  }
  const Choice choice = reason.empty() ? Choice::train : askToTrainAgain(parent, reason);
  if (choice == Choice::cancel) return {};

  std::optional<Publication> publication;
  Report report;
  ExportFiles files;
  QStringList notices;
  const auto work = [&](const Monitor& monitor) {
    const Workspace workspace(options.workspace);
    RunOptions again = options;
    again.replays = run.entry.id;
    if (!reason.empty() && choice == Choice::train)
      run = workspace.run(trainToEnd(as_release(as_steered(run)), again, monitor, notices));
    monitor("Making the report", 1);
    publication = publish(workspace, run, choice == Choice::asItIs);
    report = make_report(*publication);
    files = export_files(*publication, monitor);
  };
  if (!runInBackground(parent, "Preparing the export", notExported, work)) return {};
  if (synthesizes(*publication) && !askForRows(parent, run, *publication, files))
    return {{}, run.entry.id};
  while (showPreview(parent, *publication, report, files, notices)) {
    QString folder = QFileDialog::getExistingDirectory(parent, "Export the model into a folder");
    if (!folder.isEmpty() && writeInto(parent, folder, files, run, options.workspace))
      return {folder, run.entry.id};
  }
  return {{}, run.entry.id};
}

}  // namespace noisefloor::ui
