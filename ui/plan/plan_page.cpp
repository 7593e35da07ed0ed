#include "ui/plan/plan_page.h"

#include <QPushButton>

#include "engine/accounting/risk.h"
#include "engine/accounting/rows_per_person.h"
#include "engine/spec/settings.h"
#include "ui/base/text.h"
#include "ui/plan/plan_charts.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/setting_field.h"
#include "ui/widgets/side_panel.h"

namespace noisefloor::ui {
namespace {

using Q = PlanQuestion;

/// The experiment's own settings, in the order of PlanQuestion::Quantity.
std::vector<ExperimentSetting> quantities() {
  std::vector<ExperimentSetting> all{{{"records",
                                       Setting::Kind::integer,
                                       "The number of people, or of rows, that are trained on.",
                                       {},
                                       1,
                                       1e10},
                                      "Records",
                                      100,
                                      1e7}};
  for (const char* key : {"training.batch_size", "training.epochs", "privacy.noise_multiplier",
                          "privacy.delta", "privacy.target_epsilon"}) {
    all.push_back(experiment_setting(key));
  }
  all[Q::noise].least = 0.01;
  all[Q::epochs].least = 1e-9;
  for (ExperimentSetting& setting : all) {
    setting.key = "plan." + setting.key.substr(setting.key.find('.') + 1);
    setting.required = true;
  }
  return all;
}

Json shown(const PlanQuestion& question, std::size_t quantity) {
  const double value = question.values.at(quantity);
  return quantity == Q::records || quantity == Q::batchSize ? Json(std::llround(value))
                                                            : Json(value);
}

}  // namespace

class PlanPage::Form : public SidePanel {
 public:
  explicit Form(PlanPage& page) : SidePanel("Plan") {
    const auto settings = quantities();
    Setting unknown{"plan.unknown", Setting::Kind::choice,
                    "The quantity that follows from the other five."};
    unknown.choices = {"records", "batch size", "epochs", "noise σ", "δ", "budget ε"};
    auto* solveFor = new SettingField(unknown, "Solve for");
    solveFor->setValue(unknown.choices.at(page.question_.unknown));
    connect(solveFor, &SettingField::edited, &page,
            [&page, names = unknown.choices](const Json& name) {
              page.setUnknown(static_cast<Q::Quantity>(
                  std::ranges::find(names, name.get<std::string>()) - names.begin()));
            });
    rows->addWidget(sectionHeading("Plan a run"));
    auto* take = new QPushButton("Take the open experiment");
    take->setObjectName("plan.take");
    take->setToolTip(
        toolTipText("Fills in the Train page's records, batch size, epochs, δ and budget."));
    connect(take, &QPushButton::clicked, &page, &PlanPage::wantsExperiment);
    rows->addWidget(take);
    rows->addWidget(page.taken_ = new Note);
    rows->addWidget(page.solveFor_ = solveFor);
    rows->addSpacing(gap);
    for (std::size_t i = 0; i < settings.size(); ++i) {
      auto* field = new SettingField(settings[i], qs(settings[i].label), settings[i].usual_least,
                                     settings[i].usual_most);
      field->setValue(shown(page.question_, i));
      connect(field, &SettingField::edited, &page, [&page, i](const Json& value) {
        page.question_.values.at(i) = value.get<double>();
        page.ask(Effort::preview);
      });
      rows->addWidget(page.fields_.at(i) = field);
      addEssential(field);
    }
    auto* perPerson = new SettingField(
        {.key = "plan.rows_per_person",
         .kind = Setting::Kind::integer,
         .help =
             "The rows that one person has, in a run that takes each row for a different person.",
         .fallback = 1,
         .least = 1,
         .most = max_rows_per_person,
         .required = true},
        "Rows each", 1, 100);
    perPerson->setValue(1);
    connect(perPerson, &SettingField::edited, &page, [&page](const Json& value) {
      page.question_.rowsPerPerson = value;
      page.ask(Effort::preview);
    });
    rows->addWidget(perPerson);
    rows->addWidget(page.length_ = new Note);
    rows->addWidget(page.warning_ = new Note(Ink::warning));
    page.warning_->setObjectName("plan.warning");
    rows->addSpacing(gap);
    rows->addWidget(page.send_ = new QPushButton("Send to Train"));
    page.send_->setObjectName("plan.send");
    setPrimary(page.send_);
    page.send_->setToolTip(
        toolTipText("Gives the experiment this budget, δ, batch size and number of epochs."));
    connect(page.send_, &QPushButton::clicked, &page,
            [&page] { Q_EMIT page.sent(page.result_->solved); });

    rows->addSpacing(gap);
    rows->addWidget(sectionHeading("Why are C and the model missing?"));
    auto* why = new Note;
    why->say(
        "Clipping limits one person's effect on a step to C, and the noise is σ times C. The two "
        "grow together. So ε depends only on σ, on the chance of being in a batch, and on the "
        "number of steps.");
    rows->addWidget(why);
  }
};

PlanPage::PlanPage() : charts_(new PlanCharts) {
  addWidget(new Form(*this));
  auto* right = new QWidget;
  auto* column = new QVBoxLayout(right);
  column->setContentsMargins(0, gap, gap, 0);
  column->setSpacing(gap);
  column->addWidget(makeSummary());
  column->addWidget(charts_, 1);
  addWidget(right);
  setStretchFactor(1, 1);
  setChildrenCollapsible(false);

  debounce_.setSingleShot(true);
  debounce_.setInterval(120);
  connect(&debounce_, &QTimer::timeout, this, [this] { ask(Effort::full); });
}

QWidget* PlanPage::makeSummary() {
  auto* card = new Card;
  auto* column = new QVBoxLayout(card);
  column->setContentsMargins(2 * gap, gap, 2 * gap, gap);
  column->setSpacing(2);
  column->addWidget(headline_ = new Label("…", Ink::text, 1.55, true));
  column->addWidget(meaning_ = new Label);
  headline_->setObjectName("plan.headline");
  meaning_->setObjectName("plan.meaning");
  meaning_->setWordWrap(true);
  return card;
}

void PlanPage::showEvent(QShowEvent* event) {
  QSplitter::showEvent(event);
  if (!wasAsked_) setUnknown(question_.unknown);
}

bool PlanPage::isSettled() const {
  return result_ && !debounce_.isActive() && !answerJob_.isBusy() && !nearbyJob_.isBusy();
}

void PlanPage::setCanSend(bool canSend) {
  canSend_ = canSend;
  send_->setEnabled(canSend_ && result_ && result_->problem.isEmpty() && !debounce_.isActive());
  Q_EMIT commandsChanged();
}

bool PlanPage::canSend() const { return send_->isEnabled(); }

void PlanPage::take(const ExperimentDraft& draft) {
  const auto& plan = draft.plan();
  if (!plan) return taken_->say("The experiment is not ready; see the Train page.");
  if (plan->noise_multiplier == 0)
    return taken_->say("The experiment adds no noise, so it has no ε.");
  const auto records = static_cast<double>(plan->records);
  const double batchSize =
      std::min(static_cast<double>(*plan->experiment.training.batch_size), records);
  question_.values = {records,
                      batchSize,
                      plan->experiment.training.epochs.value_or(static_cast<double>(plan->steps) *
                                                                batchSize / records),
                      plan->noise_multiplier,
                      plan->delta(),
                      plan->budget ? plan->budget->value : round_up(*draft.plannedEpsilon(), 3)};
  solveFor_->enter("noise σ");
  taken_->say(plan->overhead.count_epsilon == 0
                  ? ""
                  : QString("The experiment needs σ = %1, since its budget also pays for preparing "
                            "the data and for the scores.")
                        .arg(numberText(round_up(plan->noise_multiplier, 4))));
}

void PlanPage::setUnknown(PlanQuestion::Quantity unknown) {
  // The old unknown keeps its last answer, so the plan stays the same until something is moved.
  question_.unknown = unknown;
  for (std::size_t i = 0; i < fields_.size(); ++i) {
    fields_.at(i)->revert();
    fields_.at(i)->setValue(shown(question_, i));
    fields_.at(i)->setEnabled(i != unknown);
    fields_.at(i)->setDerived(i == unknown);
  }
  ask(Effort::preview);
}

void PlanPage::ask(Effort effort) {
  wasAsked_ = true;
  if (effort == Effort::preview) taken_->say({});
  if (effort == Effort::preview) {
    debounce_.stop();
    result_.reset();
    setCanSend(canSend_);
    fields_.at(question_.unknown)->setValue({});
    headline_->setText("…");
    meaning_->setText(" ");
  }
  answerJob_.submit([question = question_,
                     effort](const LatestJob::IsStale&) { return answer(question, effort); },
                    [this, effort](const PlanAnswer& found, bool isCurrent) {
                      handleAnswer(found, isCurrent, effort);
                    });
}

void PlanPage::handleAnswer(const PlanAnswer& answer, bool isCurrent, Effort effort) {
  // The charts also draw stale answers, so that they move during a drag. The text and numbers show
  // only the answer for the current inputs.
  charts_->display(answer);
  if (answer.problem.isEmpty()) {
    // Rounding to whole steps or records can leave ε well under its target, so the charts mark the
    // ε that the plan really spends.
    PlanQuestion solved = answer.solved;
    solved.values[Q::epsilon] = answer.total.epsilon[0];
    nearbyJob_.submit(
        [solved](const LatestJob::IsStale& isStale) { return nearbyPlans(solved, isStale); },
        [this](const std::optional<NearbyPlans>& found, bool /*isCurrent*/) {
          if (found) charts_->display(*found);
        });
  } else {
    nearbyJob_.cancel();
  }
  if (!isCurrent) return;
  result_ = answer;
  displaySummary(answer);
  if (effort == Effort::preview) debounce_.start();
  setCanSend(canSend_);
}

void PlanPage::displaySummary(const PlanAnswer& answer) {
  const bool isSolved = answer.problem.isEmpty();
  meaning_->setInk(isSolved ? Ink::text : Ink::error);
  if (!isSolved) {
    headline_->setText("No plan fits");
    meaning_->setText(answer.problem.first(1).toUpper() + answer.problem.sliced(1) + '.');
    length_->say({});
    warning_->say({});
    return;
  }
  const PlanQuestion& solved = answer.solved;
  const auto& values = solved.values;
  const Plan plan = solved.plan();
  question_.values.at(solved.unknown) = values.at(solved.unknown);
  fields_.at(solved.unknown)->setValue(shown(solved, solved.unknown));

  const QStringList found{countText(plan.records) + " records give ",
                          "Batches of " + countText(plan.batch_size) + " give ",
                          numberText(values[Q::epochs], 7) + " epochs give ",
                          "σ = " + numberText(values[Q::noise], 5) + " gives ",
                          {},
                          {}};
  // A target that was met is an upper bound too, even if a preview's coarser figure is above it.
  const double spent = std::min(answer.total.epsilon[0], values[Q::epsilon]);
  headline_->setText(
      found[solved.unknown] +
      QString("ε = %1 at δ = %2").arg(epsilonText(spent), numberText(values[Q::delta])));
  meaning_->setText(qs(risk_in_words(answer.profile, quotedFalsePositiveRate)));
  if (answer.forPerson) {
    meaning_->setInk(Ink::warning);
    meaning_->setText(
        QString("That is for one row. A person with %1 rows has ε = %2, unless the person's "
                "column is named when the data is opened.")
            .arg(countText(solved.rowsPerPerson), epsilonText(*answer.forPerson)));
  }
  length_->say(QString("%1 steps · sample rate %2")
                   .arg(countText(plan.step_count()), numberText(plan.rate(), 3)));
  warning_->say((qs(delta_warning(values[Q::delta], plan.records)) + '\n' + answer.note).trimmed());
}

}  // namespace noisefloor::ui
