#pragma once

#include <memory>
#include <optional>

#include "engine/training/progress.h"
#include "ui/latest_job.h"

namespace noisefloor::ui {

/// The experiment that is being edited, with what follows from it: its defaults, its plan, and σ or
/// ε, whichever was not given.
class ExperimentDraft : public QObject {
  Q_OBJECT

 public:
  const Experiment& experiment() const { return experiment_; }
  /// With its defaults filled in, once the data is known.
  Experiment complete() const;
  /// With those defaults that a kept experiment may hold.
  Experiment lasting() const;

  const std::shared_ptr<const DataSummary>& data() const { return data_; }

  /// The data as the latest forecast has prepared it, or else as it is.
  const std::shared_ptr<const DataSummary>& prepared() const {
    return prepared_ ? prepared_ : data_;
  }

  /// These are empty from an edit until its answer is in, so an old answer is never shown.
  const std::optional<RunPlan>& plan() const { return outcome_.plan; }
  std::optional<double> plannedEpsilon() const { return outcome_.epsilon; }
  const std::optional<Failure>& problem() const {
    return dataProblem_ ? dataProblem_ : outcome_.problem;
  }

  void replace(Experiment experiment);
  /// Sets one key, and clears those that it takes the place of.
  void set(const std::string& key, const Json& value);

  /// Writes the label and the person into the experiment, which confirms them and the header. They
  /// are how the data was read. Nothing that was fitted to the records is written.
  void confirmData();

  enum class Kind : std::uint8_t { noisy, clipping, plain };
  Kind kind() const;
  /// Going back from a baseline brings back the budget and the learning rate.
  void setKind(Kind kind);

  /// Whether σ and ε are both given, so that the run trains at that σ and stops at that ε.
  bool holdsBoth() const;
  void setHoldsBoth(bool holds);

  void setData(std::shared_ptr<const DataSummary> data);
  void setDataProblem(const Failure& failure);

  /// During a run nothing is planned again, and a budget stays when σ is moved.
  void setRunning(bool isRunning);
  bool isRunning() const { return isRunning_; }

 Q_SIGNALS:
  /// Anything that a form shows has changed.
  void changed();
  /// The user changed `key`.
  void edited(const std::string& key);
  void needsData();
  void planned();

 private:
  struct Outcome {
    std::optional<RunPlan> plan;
    std::optional<double> epsilon;
    std::optional<Failure> problem;
    std::shared_ptr<const DataSummary> prepared;
  };

  void clearRivals(const std::string& key);
  void settle(bool dataChanged);

  Experiment experiment_;
  std::shared_ptr<const DataSummary> data_;
  std::shared_ptr<const DataSummary> prepared_;
  std::optional<Failure> dataProblem_;
  std::optional<Experiment> beforeBaseline_;
  Outcome outcome_;
  bool isRunning_ = false;
  bool holdsBothForRun_ = false;  ///< Whether steering, and not the user, made it hold both.
  LatestJob planner_;
};

}  // namespace noisefloor::ui
