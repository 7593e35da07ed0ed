#pragma once

#include "engine/base/setting.h"
#include "engine/runs/sweeps/sweep.h"
#include "ui/compare/compare_charts.h"
#include "ui/widgets/side_panel.h"

class QPushButton;

namespace noisefloor::ui {

class Note;
class SettingField;

/// The form that sets up sweeps of the Train page's experiment, and chooses how they are drawn.
class SweepForm : public SidePanel {
  Q_OBJECT

 public:
  using Make = std::function<Sweep(const Experiment&, const DataSummary&)>;

  SweepForm();

  const CompareCharts::View& view() const { return view_; }
  void showView(const CompareCharts::View& drawn);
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
  SweepAxes axes_;
  std::int64_t repeats_ = 1;
  bool isAdaptive_ = false;
  CompareCharts::View view_;
};

}  // namespace noisefloor::ui
