#pragma once

#include <QDeadlineTimer>

#include "engine/spec/progress.h"
#include "engine/training/planning.h"
#include "ui/base/latest_job.h"
#include "ui/charts/epsilon_curves.h"

namespace noisefloor::ui {

/// The budget that the user set. A run that has gone past it no longer has it in its plan.
inline std::optional<double> budgetOf(const RunPlan& plan) {
  return plan.budget ? plan.budget->value : plan.experiment.privacy.target_epsilon;
}

/// Keeps a run's ε curves and their forecast up to date, on a thread of its own.
class EpsilonTracker : public QObject {
  Q_OBJECT

 public:
  /// Where the run would end, if σ stayed as it is.
  struct Ending {
    std::int64_t step = 0;  ///< The last that fits the budget.
    double epsilon = 0;     ///< The cost of all the planned steps, whether or not they fit.
  };

  /// `taken` is what a stored run has done already.
  void begin(const RunPlan& plan, const History& taken = {});
  void record(const StepReport& report);
  /// Sets the σ that the forecast assumes for the remaining steps, before the noise schedule
  /// applies.
  void setNoise(double noiseMultiplier);
  void passBudget();
  /// Marks the run as ended, which removes the forecast.
  void end();

  /// Starts a computation if the curves are out of date and the cooldown has passed. Call it often.
  void poll();

  /// From step 0 to the latest step that has been accounted.
  std::vector<EpsilonPoint> curve() const;
  const std::vector<EpsilonPoint>& forecast() const { return forecast_; }
  /// The headline bound at the end of curve().
  double spent() const;
  /// What the whole run would cost, by the same accountant.
  double expected() const;
  /// Empty for a run that has ended, or has no noise.
  const std::optional<Ending>& ending() const { return ending_; }
  bool isUpToDate() const { return !isStale_ && !job_.isBusy(); }

 Q_SIGNALS:
  void updated();

 private:
  struct Answer {
    std::vector<EpsilonPoint> passed;
    EpsilonPoint now;
    std::optional<std::vector<EpsilonPoint>> forecast;
    std::optional<Ending> ending;
    qint64 milliseconds = 0;
  };
  void handleAnswer(const Answer& answer);

  RunPlan plan_;
  History history_;
  std::int64_t step_ = 0;
  double noise_ = 0;
  bool hasEnded_ = true;
  bool isStale_ = false;
  bool forecastIsStale_ = false;
  std::vector<std::int64_t> milestones_;  ///< The steps at which the curve keeps a point.
  std::vector<EpsilonPoint> passed_;
  EpsilonPoint now_;
  std::vector<EpsilonPoint> forecast_;
  std::optional<Ending> ending_;
  QDeadlineTimer cooldown_;
  LatestJob job_;
};

}  // namespace noisefloor::ui
