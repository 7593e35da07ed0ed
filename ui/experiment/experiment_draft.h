#pragma once

#include <map>
#include <memory>
#include <optional>

#include "engine/spec/progress.h"
#include "ui/base/latest_job.h"

namespace noisefloor::ui {

/// The experiment that is being edited, with what follows from it: its defaults, its plan, and σ or
/// ε, whichever was not given.
class ExperimentDraft : public QObject {
  Q_OBJECT

 public:
  const Experiment& experiment() const { return experiment_; }
  /// The experiment with all its defaults filled in, once the data is known.
  Experiment complete() const;
  /// The experiment with only the defaults that are safe to save. For private data that leaves out
  /// those that depend on the number of records.
  Experiment withLastingDefaults() const;

  const std::shared_ptr<const DataSummary>& data() const { return data_; }

  /// The data as the latest forecast prepared it, or the unprepared data if there is no forecast.
  const std::shared_ptr<const DataSummary>& prepared() const {
    return prepared_ ? prepared_ : data_;
  }

  /// These are empty after an edit until the new plan is computed, so a stale plan is never shown.
  const std::optional<RunPlan>& plan() const { return outcome_.plan; }
  std::optional<double> plannedEpsilon() const { return outcome_.epsilon; }
  const std::optional<Failure>& problem() const {
    return dataProblem_ ? dataProblem_ : outcome_.problem;
  }

  void replace(Experiment experiment);
  /// Sets one key, and clears the settings that conflict with it, such as steps when epochs is set.
  void set(const std::string& key, const Json& value);

  /// Writes the label and person columns that the data was read with into the experiment, which
  /// confirms them and the header. Nothing that was fitted to the records is written.
  void confirmData();

  enum class Kind : std::uint8_t { noisy, clipping, plain };
  Kind kind() const;
  /// Switching back from a baseline restores the earlier budget and learning rate.
  void setKind(Kind kind);

  /// Whether σ and ε are both given, so that the run trains at that σ and stops at that ε.
  bool holdsBoth() const;
  void setHoldsBoth(bool holds);

  void setData(std::shared_ptr<const DataSummary> data);
  void setDataProblem(const Failure& failure);

  /// During a run the draft is not planned again. A σ, C or rate that is set then lasts only for
  /// that run, so steering never changes the next one.
  void setRunning(bool isRunning);
  bool isRunning() const { return isRunning_; }
  /// Shows the σ, C and rate from which a stored run goes on, for as long as it runs.
  void showSettingsOf(const TrainerState& state);
  /// The current run's C and rate, by key, where they differ from the experiment's.
  std::map<std::string, Json> steeredSettings() const;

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

  void clearConflictingSettings(const std::string& key);
  void replan(bool dataChanged);

  Experiment experiment_;
  std::shared_ptr<const DataSummary> data_;
  std::shared_ptr<const DataSummary> prepared_;
  std::optional<Failure> dataProblem_;
  std::optional<Experiment> beforeBaseline_;
  Outcome outcome_;
  bool isRunning_ = false;
  std::map<std::string, Json> live_;  ///< Values of the current run that `complete` shows.
  LatestJob planner_;
};

}  // namespace noisefloor::ui
