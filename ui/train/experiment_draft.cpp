#include "ui/train/experiment_draft.h"

#include "engine/base/text.h"
#include "engine/data/description.h"
#include "engine/sweeps/sweep.h"
#include "engine/training/settings.h"

namespace noisefloor::ui {

Experiment ExperimentDraft::complete() const {
  return data_ ? with_defaults(experiment_, *data_) : experiment_;
}

void ExperimentDraft::replace(Experiment experiment) {
  const bool dataChanged = experiment.data != experiment_.data || !data_;
  experiment_ = std::move(experiment);
  beforeBaseline_.reset();
  settle(dataChanged);
}

ExperimentDraft::Kind ExperimentDraft::kind() const {
  const PrivacySpec& privacy = experiment_.privacy;
  return !privacy.enabled                ? Kind::plain
         : privacy.noise_multiplier == 0 ? Kind::clipping
                                         : Kind::noisy;
}

void ExperimentDraft::setKind(Kind kind) {
  const Kind old = this->kind();
  if (kind == old) return;
  if (old == Kind::noisy) beforeBaseline_ = experiment_;
  const Experiment before = beforeBaseline_.value_or(Experiment());
  PrivacySpec& privacy = experiment_.privacy;
  if (old == Kind::plain) experiment_.optimizer.learning_rate = before.optimizer.learning_rate;
  if (privacy.noise_multiplier == 0) {
    privacy.noise_multiplier = before.privacy.noise_multiplier;
    privacy.target_epsilon = before.privacy.target_epsilon;
  }
  privacy.enabled = true;
  if (kind != Kind::noisy)
    experiment_ =
        as_baseline(experiment_, kind == Kind::plain ? Baseline::plain : Baseline::clipping);
  settle(false);
  Q_EMIT edited("privacy.enabled");
}

bool ExperimentDraft::holdsBoth() const {
  return experiment_.privacy.target_epsilon && experiment_.privacy.noise_multiplier;
}

void ExperimentDraft::setHoldsBoth(bool holds) {
  PrivacySpec& privacy = experiment_.privacy;
  if (!holds) {
    privacy.noise_multiplier.reset();
  } else if (plan() && plannedEpsilon() && std::isfinite(*plannedEpsilon())) {
    privacy.noise_multiplier =
        privacy.noise_multiplier.value_or(round_up(plan()->noise_multiplier, 4));
    privacy.target_epsilon = plan()->budget ? plan()->budget->value
                                            : std::clamp(round_up(*plannedEpsilon(), 3), 1e-4, 1e6);
  }
  settle(false);
  Q_EMIT edited("privacy.target_epsilon");
}

void ExperimentDraft::clearRivals(const std::string& key) {
  auto& [data, model, optimizer, privacy, training] = experiment_;
  // Planned changes were made for the settings as they were.
  if (!isRunning_ &&
      (std::ranges::count(sweep_keys, key) > 0 || key == "data.builtin" || key == "data.train"))
    training.changes = nullptr;
  if (key == "data.builtin" || key == "data.train") {
    // A pretrained model goes as a preset does, and its settings would suit no other.
    if (!data.pretrained.empty()) clearRivals("model.preset");
    data = {};
    // Another kind of data needs another model, and another size of data another batch.
    if (model.layers.is_null()) model = {.weights = model.weights, .loss = model.loss};
    training.batch_size.reset();
  } else if (key == "model.preset" || key == "model.pretrained" || key == "model.train") {
    // Each of these brings its own tuned settings.
    if (key != "model.train") {
      model = {};
      data.pretrained.clear();
    }
    beforeBaseline_.reset();
    optimizer = {};
    privacy.max_grad_norm.reset();
    training = {.seed = training.seed};
  } else if (key == "model.layers" && model.layers.is_null()) {
    // A preset that is edited keeps the settings that it brought.
    experiment_ = complete();
    model.preset.clear();
  } else if (key == "optimizer.name") {
    optimizer.learning_rate.reset();
  } else if (key == "privacy.clipping") {
    privacy.layer_bounds.clear();
  } else if (key == "training.epochs" || key == "training.steps") {
    training.epochs.reset();
    training.steps.reset();
  } else if (key == "privacy.noise_multiplier" && isRunning_) {
    holdsBothForRun_ = holdsBothForRun_ || !holdsBoth();
    privacy.target_epsilon = complete().privacy.target_epsilon;
  } else if ((key == "privacy.noise_multiplier" || key == "privacy.target_epsilon") &&
             !holdsBoth()) {
    privacy.noise_multiplier.reset();
    privacy.target_epsilon.reset();
  }
}

void ExperimentDraft::set(const std::string& key, const Json& value) {
  const DataSpec before = experiment_.data;
  clearRivals(key);
  set_setting(experiment_, key, value);
  if (experiment_.privacy.clipping == "adaptive") experiment_.privacy.clip_schedule = {};
  settle(experiment_.data != before || (key.starts_with("data.") && !data_));
  Q_EMIT edited(key);
}

void ExperimentDraft::pinSchema(const Json& schema) {
  DataSpec& spec = experiment_.data;
  spec.schema = schema;
  spec.label = column_reference(*data_, *data_->label);
  settle(false);
  Q_EMIT edited("data.schema");
}

void ExperimentDraft::setData(std::shared_ptr<const DataSummary> data) {
  data_ = std::move(data);
  dataProblem_.reset();
  settle(false);
}

void ExperimentDraft::setDataProblem(const Failure& failure) {
  data_.reset();
  dataProblem_ = failure;
  if (failure.key.empty()) dataProblem_->key = "data.train";
  settle(false);
}

void ExperimentDraft::setRunning(bool isRunning) {
  if (std::exchange(isRunning_, isRunning) == isRunning) return;
  if (std::exchange(holdsBothForRun_, false) && holdsBoth())
    experiment_.privacy.target_epsilon.reset();
  // A run that was stopped while it was reading leaves the data unread.
  settle(!isRunning && !data_ && !dataProblem_);
}

void ExperimentDraft::settle(bool dataChanged) {
  if (dataChanged) {
    data_.reset();
    dataProblem_.reset();
    Q_EMIT needsData();
  }
  if (!isRunning_ || !outcome_.plan) {
    outcome_ = {};
    planner_.cancel();
    const auto work = [experiment = experiment_, data = data_](const LatestJob::IsStale&) {
      try {
        RunPlan plan = plan_run(experiment, *data);
        const double cost =
            plan.noise_multiplier > 0
                ? epsilon(plan.upcoming(0, plan.noise_multiplier), plan.delta(), plan.accountant())
                : INFINITY;
        return Outcome{std::move(plan), cost, {}};
      } catch (const std::exception&) {
        return Outcome{{}, {}, current_failure()};
      }
    };
    if (data_) {
      planner_.submit(work, [this](const Outcome& outcome, bool /*isCurrent*/) {
        outcome_ = outcome;
        Q_EMIT changed();
        Q_EMIT planned();
      });
    }
  }
  Q_EMIT changed();
}

}  // namespace noisefloor::ui
