#pragma once

#include "engine/base/setting.h"
#include "engine/runs/sweeps/sweep_kinds.h"
#include "ui/compare/compare_charts.h"
#include "ui/widgets/side_panel.h"

class QPushButton;

namespace noisefloor::ui {

class AxisField;
class Note;
class SettingField;

/// The form that sets up sweeps of the Train page's experiment, and chooses how they are drawn.
class SweepForm : public SidePanel {
  Q_OBJECT

 public:
  using Make = std::function<Sweep(const Experiment&, const DataSummary&)>;

  SweepForm();

  const CompareCharts::View& view() const { return view_; }
  /// `axes` are the keys of the settings that the drawn sweep varies.
  void showView(const CompareCharts::View& drawn, const std::vector<std::string>& axes);
  /// See AxisField::startFrom.
  void startFrom(const Experiment& complete, const std::shared_ptr<const DataSummary>& data);
  void mapTradeOff();
  void showSubject(const QString& text);

 Q_SIGNALS:
  void asked(const noisefloor::ui::SweepForm::Make& make);
  void viewChanged();

 private:
  SettingField* addField(const Setting& setting, const QString& label, const Json& value,
                         const std::function<void(const Json&)>& take);
  QPushButton* addButton(const char* name, const QString& text, const QString& tip,
                         const Make& make);
  void addGrid();
  void addView();

  Note* subject_;
  QPushButton* map_ = nullptr;
  QList<SettingField*> fields_;
  QList<AxisField*> axes_;
  std::vector<std::string> drawnAxes_;
  std::optional<std::int64_t> repeats_;
  bool isAdaptive_ = false;
  CompareCharts::View view_;
};

}  // namespace noisefloor::ui
