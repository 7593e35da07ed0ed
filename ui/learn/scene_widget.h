#pragma once

#include <QWidget>

#include "engine/classroom/measures.h"

namespace noisefloor::ui {

/// Draws one of the Learn page's views.
class SceneWidget : public QWidget {
  Q_OBJECT

 public:
  struct Summary {
    QString headline;
    QString detail;
  };

  /// Draws `result`, which belongs to this view and may be slightly older than `scene`.
  virtual Summary display(const classroom::Scene& scene, const classroom::SceneResult& result) = 0;
  /// Removes the last result, and returns a summary that says what the view is for.
  virtual Summary clear() = 0;

 Q_SIGNALS:
  void edited(const std::string& key, const noisefloor::Json& value);
  void pointDrawn(noisefloor::classroom::Point point);

 protected:
  /// Lays out `cards` in cells of equal size.
  void place(std::initializer_list<QWidget*> cards);
};

SceneWidget* makePlaygroundWidget();
SceneWidget* makeStepWidget();
SceneWidget* makeWorldsWidget();
SceneWidget* makeMembershipWidget();
SceneWidget* makeReconstructionWidget();
SceneWidget* makeAuditWidget();

}  // namespace noisefloor::ui
