#include "ui/train/experiment_form.h"

#include <QButtonGroup>
#include <QCheckBox>
#include <QPushButton>
#include <QRadioButton>

#include "engine/privacy/statistics/preparation.h"
#include "engine/spec/settings.h"
#include "ui/base/text.h"
#include "ui/data/data_section.h"
#include "ui/experiment/relevance.h"
#include "ui/train/model_section.h"
#include "ui/train/synthesis_controls.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/setting_field.h"

namespace noisefloor::ui {
namespace {

/// Settings that get no SettingField, because other controls edit them.
constexpr std::array<std::string_view, 8> keysWithoutField{
    "model.file",   "model.pretrained", "training.changes", "privacy.steerable",
    "model.preset", "model.layers",     "privacy.enabled",  "privacy.mode"};

bool isLive(std::string_view key, const PrivacySpec& privacy) {
  if (privacy.mode == "release" && !privacy.steerable) return false;
  return key == "privacy.noise_multiplier" || key == "privacy.max_grad_norm" ||
         key == "optimizer.learning_rate";
}

QString plannedChanges(const RunPlan& plan) {
  if (plan.changes.empty()) return {};
  return "\nPlanned: " + qs(describe_changes(plan.changes, 3)) +
         ". Editing ε, σ, C, the rate or the batch size drops these changes.";
}

}  // namespace

ExperimentForm::ExperimentForm(ExperimentDraft& draft) : SidePanel("Experiment"), draft_(draft) {
  rows->addWidget(sectionHeading("1  Data"));
  rows->addWidget(data_ = new DataSection(draft_));
  rows->addWidget(synthesis_ = new SynthesisControls(draft_));
  rows->addWidget(sectionHeading("2  Model"));
  rows->addWidget(model_ = new ModelSection(draft_));
  for (const char* key :
       {"model.batch_norm", "model.train", "model.lora_rank", "model.lora_targets"})
    addField(key, rows);

  rows->addWidget(sectionHeading("3  Budget"));
  addKindRow();
  for (const char* key : {"privacy.target_epsilon", "privacy.noise_multiplier"})
    addField(key, rows);
  rows->addWidget(ending_ = new Note);
  ending_->setObjectName("ending");
  ending_->setAlignment(Qt::AlignTop);
  ending_->setMinimumHeight(2 * ending_->fontMetrics().lineSpacing());
  connect(fields_.at("privacy.noise_multiplier"), &SettingField::released, this,
          &ExperimentForm::noiseReleased);
  rows->addWidget(holdsBoth_ = new QCheckBox("Hold both, and stop at the budget"));
  holdsBoth_->setToolTip(toolTipText(
      "When this is off, editing ε sets σ and editing σ sets ε. The one in italics follows."));
  connect(holdsBoth_, &QCheckBox::clicked, &draft_, &ExperimentDraft::setHoldsBoth);
  for (const char* key : {"privacy.max_grad_norm", "privacy.delta"}) addField(key, rows);
  rows->addWidget(division_ = new Note);
  division_->setObjectName("division");

  rows->addWidget(sectionHeading("Training"));
  for (const char* key : {"optimizer.learning_rate", "training.batch_size", "training.epochs",
                          "training.balance_classes"})
    addField(key, rows);
  rows->addWidget(length_ = new Note);
  length_->setObjectName("length");
  addOtherRows();
  for (const char* key :
       {"privacy.noise_multiplier", "privacy.max_grad_norm", "optimizer.learning_rate"})
    addEssential(fields_.at(key));
  connect(&draft_, &ExperimentDraft::changed, this, &ExperimentForm::display);
}

SettingField* ExperimentForm::addField(const std::string& key, QVBoxLayout* layout) {
  const ExperimentSetting& setting = experiment_setting(key);
  auto* field =
      new SettingField(setting, qs(setting.label), setting.usual_least, setting.usual_most);
  connect(field, &SettingField::edited, this, [this, key, field](const Json& value) {
    if (key != "privacy.noise_multiplier" || value != 0 || !draft_.isRunning())
      return draft_.set(key, value);
    display();
    field->setProblem("σ cannot go to 0 during a run. Stop it, and choose Clip only.");
  });
  if (layout != nullptr) layout->addWidget(field);
  return fields_[key] = field;
}

void ExperimentForm::addKindRow() {
  kinds_ = new QButtonGroup(this);
  auto* row = new QHBoxLayout;
  row->setSpacing(gap / 2);
  for (const auto& [text, tip] :
       {std::pair("Private", "Clip and add noise."),
        {"Clip only",
         "A baseline with no noise, and so no guarantee: it shows what clipping alone costs."},
        {"Plain", "A baseline with no privacy at all: it shows what the model can do."}}) {
    auto* button = new QRadioButton(text);
    button->setObjectName(QString("kind.%1").arg(kinds_->buttons().size()));
    button->setToolTip(toolTipText(tip));
    kinds_->addButton(button, static_cast<int>(kinds_->buttons().size()));
    row->addWidget(button);
  }
  connect(kinds_, &QButtonGroup::idClicked, this,
          [this](int id) { draft_.setKind(static_cast<ExperimentDraft::Kind>(id)); });
  rows->addLayout(row);
}

void ExperimentForm::addOtherRows() {
  rows->addWidget(showsMore_ = new QPushButton("More settings"), 0, Qt::AlignLeft);
  rows->addWidget(more_ = new QWidget);
  showsMore_->setCheckable(true);
  connect(showsMore_, &QPushButton::toggled, more_, &QWidget::setVisible);
  more_->hide();
  auto* layout = new QVBoxLayout(more_);
  layout->setContentsMargins({});
  layout->setSpacing(rows->spacing());
  QString section;
  for (const ExperimentSetting& setting : experiment_settings()) {
    const std::string& key = setting.key;
    if (fields_.contains(key) || key.starts_with("data.") ||
        std::ranges::count(keysWithoutField, key) > 0)
      continue;
    if (const QString name = qs(key).section('.', 0, 0); name != section) {
      section = name;
      layout->addWidget(sectionHeading(name.first(1).toUpper() + name.sliced(1)));
    }
    addField(key, layout);
  }
}

bool ExperimentForm::commit() {
  for (const auto& [key, field] : fields_) {
    field->commit();
    if (!field->holdsBadText() || field->isHidden()) continue;
    reveal(key);
    return false;
  }
  return true;
}

void ExperimentForm::reveal(const std::string& key) {
  QWidget* field = fields_.contains(key) ? static_cast<QWidget*>(fields_.at(key)) : model_;
  if (more_->isAncestorOf(field)) showsMore_->setChecked(true);
  ensureWidgetVisible(field);
  field->setFocus();
}

bool ExperimentForm::isNoiseHeld() const {
  return fields_.at("privacy.noise_multiplier")->isHeld();
}

void ExperimentForm::showEnding(const RunPlan& plan,
                                const std::optional<EpsilonTracker::Ending>& ending) {
  if (!ending || !draft_.isRunning()) return ending_->say({});
  const bool isEarly = ending->step < plan.steps && plan.budget;
  ending_->setInk(isEarly ? Ink::warning : Ink::muted);
  ending_->say(
      isEarly
          ? QString("At this σ, the budget is spent at step %1. All %2 steps would cost ε = %3.")
                .arg(countText(ending->step), countText(plan.steps), epsilonText(ending->epsilon))
          : QString("At this σ, the run ends at step %1, with ε = %2.")
                .arg(countText(plan.steps), epsilonText(ending->epsilon)));
}

void ExperimentForm::revert() {
  for (const auto& [key, field] : fields_) field->revert();
}

void ExperimentForm::display() {
  const Experiment experiment = draft_.complete();
  for (const auto& [key, field] : fields_) {
    const bool isRelevantNow = isRelevant(key, experiment, draft_.data().get());
    field->setVisible(isRelevantNow);
    field->setEnabled(!draft_.isRunning() || isLive(key, experiment.privacy));
    if (key != "privacy.target_epsilon" && key != "privacy.noise_multiplier")
      field->setValue(experiment_setting(key).get(experiment));
  }
  data_->display();
  synthesis_->display();
  model_->display();
  displayPlan();
  displayPrivacy(experiment);
  displayProblem();
}

void ExperimentForm::useModelFile(const QString& path) { model_->useFile(path); }

void ExperimentForm::displayPlan() {
  const auto& plan = draft_.plan();
  // The notes keep their text until the next plan arrives, so that the form does not jump.
  if (!plan && !draft_.problem()) return;
  length_->say(!plan ? QString()
                     : QString("%1 steps · sample rate %2")
                               .arg(countText(plan->steps), numberText(plan->sample_rate, 3)) +
                           plannedChanges(*plan));
  division_->say(
      plan ? qs(describe_budget_split(plan->overhead, *draft_.plannedEpsilon(), plan->delta()))
           : QString());
}

void ExperimentForm::displayPrivacy(const Experiment& experiment) {
  const PrivacySpec& privacy = experiment.privacy;
  const auto& plan = draft_.plan();
  const std::optional<double> cost = draft_.plannedEpsilon();
  // The derived ε and σ are rounded up, which keeps the guarantee. Once σ is steered during a run,
  // the planned ε no longer applies and is not shown.
  const bool hasCost =
      cost && (!draft_.isRunning() || privacy.noise_multiplier == plan->noise_multiplier);
  const Json followingEpsilon = !hasCost            ? Json()
                                : std::isinf(*cost) ? Json("∞")
                                                    : Json(round_up(*cost, 3));
  const Json followingNoise = plan ? Json(round_up(plan->noise_multiplier, 4)) : Json();
  const auto shortened = [&](double value) {
    return Json(draft_.isRunning() ? QString::number(value, 'g', 4).toDouble() : value);
  };
  SettingField* budget = fields_.at("privacy.target_epsilon");
  SettingField* noise = fields_.at("privacy.noise_multiplier");
  budget->setValue(privacy.target_epsilon ? Json(*privacy.target_epsilon) : followingEpsilon);
  budget->setDerived(!privacy.target_epsilon);
  noise->setValue(privacy.noise_multiplier ? shortened(*privacy.noise_multiplier) : followingNoise);
  noise->setDerived(!privacy.noise_multiplier);
  if (draft_.isRunning() && plan && plan->noise_multiplier == 0) noise->setEnabled(false);
  holdsBoth_->setChecked(draft_.holdsBoth());
  holdsBoth_->setVisible(draft_.kind() == ExperimentDraft::Kind::noisy && !draft_.isRunning());
  kinds_->button(static_cast<int>(draft_.kind()))->setChecked(true);
  for (QAbstractButton* button : kinds_->buttons()) button->setEnabled(!draft_.isRunning());
}

void ExperimentForm::displayProblem() {
  const std::string key = draft_.problem() ? draft_.problem()->key : "";
  const QString message = draft_.problem() ? qs(draft_.problem()->message) : "";
  for (const auto& [name, field] : fields_) field->setProblem(name == key ? message : "");
  const bool isBesideField = fields_.contains(key) && !fields_.at(key)->isHidden();
  if (isBesideField && more_->isAncestorOf(fields_.at(key))) showsMore_->setChecked(true);
  data_->showProblem(key.starts_with("data.") ? message : "");
  model_->showProblem(!isBesideField && !key.starts_with("data.") ? message : "");
}

}  // namespace noisefloor::ui
