#include "ui/train/synthesis_controls.h"

#include <QBoxLayout>
#include <QCheckBox>
#include <QInputDialog>
#include <QPushButton>

#include "engine/runs/stand_in.h"
#include "ui/base/text.h"
#include "ui/runs/background_run.h"
#include "ui/widgets/background_task.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {
namespace {

constexpr const char* noStandIn = "There is no stand-in.";

std::optional<double> askForShare(QWidget* parent, double budget) {
  QInputDialog dialog(parent);
  dialog.setObjectName("stand_in.share");
  dialog.setWindowTitle("Tune on a stand-in");
  dialog.setLabelText(QString("A part of your ε = %1 is spent now, on a synthetic table.\n"
                              "You can then steer and sweep on that table at no cost.\n"
                              "Export trains once on the real file, with the rest.\n\n"
                              "The stand-in's share of the budget, in per cent:")
                          .arg(numberText(budget)));
  dialog.setIntRange(1, 90);
  dialog.setIntValue(qRound(100 * default_stand_in_share));
  dialog.setOkButtonText("Make the stand-in");
  if (dialog.exec() != QDialog::Accepted) return {};
  return dialog.intValue() / 100.0;
}

}  // namespace

SynthesisControls::SynthesisControls(ExperimentDraft& draft)
    : draft_(draft),
      synthesize_(new QPushButton),
      standIn_(new QCheckBox("Tune on a stand-in")),
      note_(new Note) {
  synthesize_->setObjectName("synthesize");
  standIn_->setObjectName("stand_in");
  note_->setObjectName("stand_in.note");
  standIn_->setToolTip(toolTipText(
      "Spend a part of the budget on a synthetic table and tune on that, so that ε covers the "
      "tuning too."));
  auto* row = new QHBoxLayout;
  row->setSpacing(gap);
  row->addWidget(standIn_);
  row->addStretch();
  row->addWidget(synthesize_);
  auto* column = new QVBoxLayout(this);
  column->setContentsMargins({});
  column->setSpacing(gap / 2);
  column->addLayout(row);
  column->addWidget(note_);
  connect(synthesize_, &QPushButton::clicked, this, &SynthesisControls::switchTask);
  connect(standIn_, &QCheckBox::clicked, this, &SynthesisControls::wantsStandIn);
}

void SynthesisControls::switchTask() {
  const Experiment now = draft_.experiment();
  if (!now.data.synthesizes()) {
    beforeSynthesis_ = now;
    draft_.replace(as_synthesis(now));
    Q_EMIT wantsRun();
  } else if (beforeSynthesis_ && as_synthesis(*beforeSynthesis_).data == now.data) {
    draft_.replace(*beforeSynthesis_);
  } else {
    draft_.set("data.task", "auto");
  }
}

void SynthesisControls::useStandIn(bool uses, const RunOptions& options) {
  Experiment experiment = draft_.experiment();
  const auto leave = [&] {
    experiment = without_stand_in(experiment, Workspace(options.workspace));
  };
  if (!reportFailure(this, noStandIn, leave) || !uses) return draft_.replace(experiment);
  const auto share = askForShare(this, experiment.privacy.target_epsilon.value_or(default_epsilon));
  QStringList notices;
  const auto make = [&](const Monitor& monitor) {
    const Workspace workspace(options.workspace);
    const Experiment wanted = stand_in_experiment(experiment, *share);
    std::optional<StoredRun> run = earlier_stand_in(workspace, wanted, monitor);
    if (!run) run = workspace.run(trainToEnd(wanted, options, monitor, notices));
    experiment = with_stand_in(experiment, *run, monitor);
  };
  if (share && runInBackground(this, "Making the stand-in", noStandIn, make))
    draft_.replace(experiment);
  display();
  for (const QString& notice : notices) Q_EMIT noticed(notice);
}

void SynthesisControls::display() {
  const DataSpec& spec = draft_.experiment().data;
  const bool hasStandIn = !spec.stand_in.empty();
  const auto& data = draft_.data();
  const bool isTable = data && data->has_schema() && data->kind == DataSummary::Kind::table;
  setVisible(isTable || hasStandIn || spec.synthesizes());
  setEnabled(!draft_.isRunning());
  synthesize_->setText(spec.synthesizes() ? "Predict a label instead" : "Synthesize");
  synthesize_->setToolTip(toolTipText(spec.synthesizes()
                                          ? "Go back to training a model of one column."
                                          : "Train a model of the whole table, whose export has "
                                            "synthetic rows that you can share."));
  synthesize_->setEnabled(!hasStandIn);
  standIn_->setChecked(hasStandIn);
  standIn_->setVisible(!spec.synthesizes() && spec.protection() != Protection::none);
  note_->say(hasStandIn ? "Runs read synthetic rows, and cost nothing. The ε below is what is left "
                          "for Export, which trains on the real file."
                        : "");
}

}  // namespace noisefloor::ui
