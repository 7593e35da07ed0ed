#include "ui/data/predict.h"

#include <QAbstractButton>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QVBoxLayout>

#include "engine/base/encoding.h"
#include "engine/base/safe_writing.h"
#include "engine/export/prediction.h"
#include "engine/spec/settings.h"
#include "ui/base/text.h"
#include "ui/data/encoding_picker.h"
#include "ui/widgets/background_task.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/setting_field.h"

namespace noisefloor::ui {
namespace {

/// The folder of a model, or nothing if the user cancels.
fs::path askForModel(QWidget* parent, const std::optional<StoredRun>& shown) {
  if (shown) {
    const RunEntry& run = shown->entry;
    const QString privacy = run.is_certified ? "is certified, with ε = " + epsilonText(run.epsilon)
                                             : "is not certified";
    QMessageBox box(QMessageBox::Question, "Predict",
                    QString("Which model should predict? The Results page shows “%1”, which %2.")
                        .arg(qs(run.title()), privacy),
                    QMessageBox::Yes | QMessageBox::No | QMessageBox::Cancel, parent);
    box.setTextFormat(Qt::PlainText);
    box.button(QMessageBox::Yes)->setText("This &run's");
    box.button(QMessageBox::No)->setText("An &exported one…");
    const int answer = box.exec();
    if (answer != QMessageBox::No) return answer == QMessageBox::Yes ? shown->folder : fs::path();
  }
  return QFileDialog::getExistingDirectory(parent, "Choose the folder of an exported model")
      .toStdString();
}

/// Shows why the file was refused, with the setting that would settle it. False if the user
/// cancels.
bool askForSetting(QWidget* parent, const InputError& problem, DataSpec& records) {
  if (problem.key() == encoding_key) {
    records.encoding = askForEncoding(parent, records.train, qs(problem.what()));
    return !records.encoding.empty();
  }
  QDialog dialog(parent);
  dialog.setWindowTitle("Predict");
  dialog.setObjectName("predict.question");
  dialog.setMinimumWidth(480);
  auto* message = new Note(Ink::text);
  message->say(qs(problem.what()));
  const ExperimentSetting& setting = experiment_setting(problem.key());
  Experiment answered{records};
  auto* field = new SettingField(setting, qs(setting.label));
  field->setValue(setting.get(answered));
  QObject::connect(field, &SettingField::edited, &dialog,
                   [&](const Json& value) { set_setting(answered, setting.key, value); });
  auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
  QObject::connect(buttons, &QDialogButtonBox::accepted, &dialog, &QDialog::accept);
  QObject::connect(buttons, &QDialogButtonBox::rejected, &dialog, &QDialog::reject);
  auto* column = new QVBoxLayout(&dialog);
  for (QWidget* part : std::initializer_list<QWidget*>{message, field, buttons})
    column->addWidget(part);
  if (dialog.exec() != QDialog::Accepted) return false;
  field->commit();
  records = answered.data;
  return true;
}

}  // namespace

void askToPredict(QWidget* parent, const std::optional<StoredRun>& shown, bool wantsFolder,
                  const RunOptions& options) {
  const fs::path folder = askForModel(parent, shown);
  if (folder.empty()) return;
  const QString source = askForData(parent, "Choose the records to predict for", wantsFolder);
  if (source.isEmpty()) return;
  const fs::path out =
      askWhereToSave(parent, "Save the predictions", "predictions", "csv").toStdString();
  if (out.empty()) return;
  Predictions result;
  DataSpec records{.train = source.toStdString()};
  std::optional<InputError> question;
  const auto work = [&](const Monitor& monitor) {
    // Overwriting is allowed, because the file dialog has already asked the user.
    OutputRules rules{prediction_inputs(folder, source.toStdString()), true};
    if (shown)
      rules.inputs.insert(rules.inputs.end(),
                          {shown->plan.experiment.data.train, shown->plan.experiment.data.test});
    check_replaceable(out, rules, {});
    try {
      result = predict_file(folder, records, options, monitor);
      write_file(out, result.csv);
    } catch (const InputError& error) {
      if (std::ranges::count(prediction_settings, error.key()) == 0) throw;
      question = error;
    }
  };
  while (true) {
    if (!runInBackground(parent, "Predicting", "Nothing was predicted.", work)) return;
    if (!question) break;
    if (!askForSetting(parent, *std::exchange(question, {}), records)) return;
  }
  result.remarks.insert(result.remarks.begin(), describe_predictions(result, out));
  ask(parent, QMessageBox::Information, qs(joined(result.remarks, "\n")));
}

}  // namespace noisefloor::ui
