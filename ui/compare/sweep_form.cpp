#include "ui/compare/sweep_form.h"

#include <QPushButton>

#include "engine/spec/settings.h"
#include "ui/base/text.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/setting_field.h"

namespace noisefloor::ui {

using enum Setting::Kind;

namespace {

std::vector<std::string> axisNames() {
  return {"budget", "noise", "clipping bound", "learning rate", "batch size"};
}

}  // namespace

SweepForm::SweepForm() : SidePanel("Sweeps"), subject_(new Note) {
  rows->addWidget(sectionHeading("The Train page's experiment"));
  rows->addWidget(subject_);
  map_ = addButton("map", "Map the trade-off",
                   "Train it at six budgets from ε 0.25 to 8, and as the two baselines.",
                   [this](const Experiment& experiment, const DataSummary& data) {
                     return trade_off_sweep(experiment, data, repeats_);
                   });
  setPrimary(map_);
  addEssential(map_);
  addButton("suggest", "Suggest settings",
            "Search for a good C, learning rate and batch size at its budget.", suggestion_sweep);
  addField({.key = "sweep.repeats",
            .kind = integer,
            .help = "How often each point is trained; more than once gives a band.",
            .least = 1,
            .most = 100,
            .required = true},
           "Repeats", repeats_, [this](const Json& value) { repeats_ = value; });
  addGrid();
  addView();
}

SettingField* SweepForm::addField(const Setting& setting, const QString& label, const Json& value,
                                  const std::function<void(const Json&)>& take) {
  auto* field = new SettingField(setting, label);
  connect(field, &SettingField::edited, this, take);
  field->enter(value);
  rows->addWidget(field);
  return fields_.emplace_back(field);
}

QPushButton* SweepForm::addButton(const char* name, const QString& text, const QString& tip,
                                  const Make& make) {
  auto* button = new QPushButton(text);
  button->setObjectName(QString("sweep.") + name);
  button->setToolTip(toolTipText(tip));
  rows->addWidget(button);
  connect(button, &QPushButton::clicked, this, [this, make] {
    for (SettingField* field : fields_) {
      field->commit();
      if (field->holdsBadText()) return field->setFocus();
    }
    Q_EMIT asked(make);
  });
  return button;
}

void SweepForm::addGrid() {
  rows->addWidget(sectionHeading("Your own sweep"));
  const std::array<Json, sweep_keys.size()> examples{Json(), {1, 2, 4}, {0.03, 0.1, 0.3}};
  for (std::size_t axis = 0; axis < sweep_keys.size(); ++axis) {
    const ExperimentSetting& setting = experiment_setting(sweep_keys.at(axis));
    const Setting list{
        .key = "sweep." + setting.key,
        .kind = numbers,
        .help = "Values to try, with commas between them; with none it stays as it is.",
        .least = setting.least,
        .most = setting.most};
    addField(list, qs(setting.label), examples.at(axis), [this, axis](const Json& values) {
      axes_.at(axis) = values.is_null() ? std::vector<double>() : values.get<std::vector<double>>();
    });
  }
  addField(
      {.key = "sweep.method",
       .kind = choice,
       .help = "A grid trains every combination; an adaptive search drops the poorer ones early.",
       .choices = {"grid", "adaptive"}},
      "Method", "grid", [this](const Json& value) { isAdaptive_ = value == "adaptive"; });
  addButton("queue", "Queue the sweep", "It starts once those before it have ended.",
            [this](const Experiment& experiment, const DataSummary& data) {
              return grid_sweep(experiment, data, axes_, repeats_, isAdaptive_);
            });
}

void SweepForm::addView() {
  rows->addWidget(sectionHeading("Charts"));
  const std::vector<std::string> names = axisNames();
  for (const auto& [key, label, axis] : {std::tuple("sweep.up", "Map's rows", &view_.up),
                                         {"sweep.across", "Map's columns", &view_.across}}) {
    addField({.key = key,
              .kind = choice,
              .help = "An axis of the map of two settings, if the sweep varies it.",
              .choices = names},
             label, names[*axis], [this, names, chosen = axis](const Json& value) {
               *chosen = std::ranges::find(names, value.get<std::string>()) - names.begin();
               Q_EMIT viewChanged();
             });
  }
  addField({.key = "sweep.parts",
            .kind = choice,
            .help = "Whether accuracy is split by the label, or by the data's Group column.",
            .choices = {"class", "group"}},
           "Who pays, by", "class", [this](const Json& value) {
             view_.byGroup = value == "group";
             Q_EMIT viewChanged();
           });
}

void SweepForm::showView(const CompareCharts::View& drawn) {
  view_ = drawn;
  findChild<SettingField*>("sweep.up")->setValue(axisNames().at(drawn.up));
  findChild<SettingField*>("sweep.across")->setValue(axisNames().at(drawn.across));
}

void SweepForm::mapTradeOff() { map_->click(); }

void SweepForm::showSubject(const QString& text) { subject_->say(text); }

}  // namespace noisefloor::ui
