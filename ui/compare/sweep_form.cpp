#include "ui/compare/sweep_form.h"

#include <QPushButton>

#include "engine/spec/settings.h"
#include "ui/base/text.h"
#include "ui/compare/axis_field.h"
#include "ui/widgets/labels.h"
#include "ui/widgets/setting_field.h"

namespace noisefloor::ui {

using enum Setting::Kind;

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
  addField(
      {.key = "sweep.repeats",
       .kind = integer,
       .help = "How often each point is trained, which gives a band. By default a trade-off of "
               "short runs has 3 repeats, and any other sweep has 1.",
       .least = 1,
       .most = 100},
      "Repeats", {},
      [this](const Json& value) {
        repeats_ = value.is_null() ? std::nullopt : std::optional(value.get<std::int64_t>());
      })
      ->setPlaceholder("automatic");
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
  for (const char* key : {rate_key, bound_key, ""})
    rows->addWidget(axes_.emplace_back(new AxisField(static_cast<int>(axes_.size()) + 1, key)));
  addField(
      {.key = "sweep.method",
       .kind = choice,
       .help = "A grid trains every combination; an adaptive search drops the poorer ones early.",
       .choices = {"grid", "adaptive"}},
      "Method", "grid", [this](const Json& value) { isAdaptive_ = value == "adaptive"; });
  addButton("queue", "Queue the sweep", "It starts once those before it have ended.",
            [this](const Experiment& experiment, const DataSummary& data) {
              std::vector<SweepAxis> axes;
              for (AxisField* field : axes_) {
                if (const auto axis = field->axis()) axes.push_back(*axis);
              }
              return grid_sweep(experiment, data, axes, repeats_.value_or(1), isAdaptive_);
            });
}

void SweepForm::addView() {
  rows->addWidget(sectionHeading("Charts"));
  for (const auto& [key, label, axis] : {std::tuple("sweep.up", "Map's rows", &view_.up),
                                         {"sweep.across", "Map's columns", &view_.across}}) {
    addField({.key = key, .kind = choice, .help = "An axis of the map of two settings."}, label, {},
             [this, chosen = axis](const Json& name) {
               for (const std::string& drawn : drawnAxes_) {
                 if (name == lower_case(experiment_setting(drawn).label)) *chosen = drawn;
               }
               Q_EMIT viewChanged();
             })
        ->hide();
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

void SweepForm::showView(const CompareCharts::View& drawn, const std::vector<std::string>& axes) {
  view_ = drawn;
  drawnAxes_ = axes;
  const auto nameOf = [](const std::string& key) {
    return lower_case(experiment_setting(key).label);
  };
  std::vector<std::string> names(axes.size());
  std::ranges::transform(axes, names.begin(), nameOf);
  for (const auto& [name, key] :
       {std::pair("sweep.up", drawn.up), {"sweep.across", drawn.across}}) {
    auto* field = findChild<SettingField*>(name);
    field->setChoices(names);
    field->setValue(nameOf(key));
    field->setVisible(axes.size() > 1);
  }
}

void SweepForm::startFrom(const Experiment& complete,
                          const std::shared_ptr<const DataSummary>& data) {
  for (AxisField* field : axes_) field->startFrom(complete, data);
}

void SweepForm::mapTradeOff() { map_->click(); }

void SweepForm::showSubject(const QString& text) { subject_->say(text); }

}  // namespace noisefloor::ui
