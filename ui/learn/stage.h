#pragma once

#include <QWidget>

#include "engine/classroom/measures.h"

namespace noisefloor::ui {

/// Draws one of the Learn page's views.
class Stage : public QWidget {
  Q_OBJECT

 public:
  struct Words {
    QString headline;
    QString detail;
  };

  /// `showing` is of this view, and may be a moment older than `scene`.
  virtual Words display(const classroom::Scene& scene, const classroom::Showing& showing) = 0;
  /// Takes the last result off, and says what the view is for.
  virtual Words clear() = 0;

 Q_SIGNALS:
  void edited(const std::string& key, const noisefloor::Json& value);
  void pointDrawn(noisefloor::classroom::Point point);

 protected:
  /// Lays them out in a row of equal widths.
  void place(std::initializer_list<QWidget*> cards);
};

Stage* makePlaygroundStage();
Stage* makeStepStage();
Stage* makeWorldsStage();
Stage* makeMembershipStage();
Stage* makeReconstructionStage();
Stage* makeAuditStage();

}  // namespace noisefloor::ui
