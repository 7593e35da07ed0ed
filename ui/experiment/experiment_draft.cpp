#include "ui/experiment/experiment_draft.h"

#include "engine/base/text.h"
#include "engine/spec/data_description.h"
#include "engine/spec/settings.h"
#include "engine/training/failure.h"
#include "engine/training/planning.h"
#include "engine/zoo/defaults.h"

namespace noisefloor::ui {

Experiment ExperimentDraft::complete() const {
  Experiment whole = data_ ? with_defaults(experiment_, *prepared()) : experiment_;
  for (const auto& [key, value] : live_) set_setting(whole, key, value);
  return whole;
}

Experiment ExperimentDraft::withLastingDefaults() const {
  return data_ ? with_size_independent_defaults(experiment_, *prepared()) : experiment_;
}

void ExperimentDraft::replace(Experiment experiment) {
  const bool dataChanged = !reads_same_data(experiment, experiment_) || !data_;
  experiment_ = std::move(experiment);
  beforeBaseline_.reset();
  replan(dataChanged);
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
  replan(false);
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
    privacy.noise_multiplier = privacy.noise_multiplier.value_or(
        round_up(plan()->noise_multiplier, data_->protection == Protection::none ? 4 : 2));
    privacy.target_epsilon = plan()->budget ? plan()->budget->value
                                            : std::clamp(round_up(*plannedEpsilon(), 3), 1e-4, 1e6);
  }
  replan(false);
  Q_EMIT edited("privacy.target_epsilon");
}

void ExperimentDraft::clearConflictingSettings(const std::string& key) {
  auto& [data, model, optimizer, privacy, training] = experiment_;
  // Scheduled mid-run changes only suit the settings and the data that they were made for.
  constexpr std::array scheduledFor{"privacy.target_epsilon",
                                    "privacy.noise_multiplier",
                                    "privacy.max_grad_norm",
                                    "optimizer.learning_rate",
                                    "training.batch_size",
                                    "data.builtin",
                                    "data.train"};
  if (!isRunning_ && std::ranges::count(scheduledFor, key) > 0) training.changes = nullptr;
  if (key == "data.builtin" || key == "data.train") {
    // New data drops a pretrained model as it drops a preset. The model's training settings are
    // dropped too, because they would suit no other model.
    if (!model.pretrained.empty()) clearConflictingSettings("model.preset");
    if (data.synthesizes()) clearConflictingSettings("model.preset");
    if (!data.tuned_on.empty()) privacy.delta_share = 1;
    data = {};
    // Another kind of data needs another model, and another size of data another batch.
    if (model.layers.is_null() && model.file.empty())
      model = {.weights = model.weights, .loss = model.loss};
    training.batch_size.reset();
  } else if (key == "model.preset" || key == "model.pretrained" || key == "model.file" ||
             key == "model.train") {
    // Each of these brings its own tuned settings.
    if (key != "model.train") model = {};
    model.head_share = model.head_rate = std::nullopt;
    beforeBaseline_.reset();
    optimizer = {};
    privacy.max_grad_norm.reset();
    training = {.seed = training.seed};
  } else if (key == "model.layers" && model.layers.is_null()) {
    if (data_) experiment_ = with_presets_settings(experiment_, *prepared());
    model.preset.clear();
  } else if (key == "optimizer.name") {
    optimizer.learning_rate = model.head_rate = std::nullopt;
  } else if (key == "privacy.clipping") {
    privacy.layer_bounds.clear();
  } else if (key == "training.epochs" || key == "training.steps") {
    training.epochs.reset();
    training.steps.reset();
  } else if ((key == "privacy.noise_multiplier" || key == "privacy.target_epsilon") &&
             !holdsBoth()) {
    privacy.noise_multiplier.reset();
    privacy.target_epsilon.reset();
  }
}

void ExperimentDraft::set(const std::string& key, const Json& value) {
  live_.erase(key);
  if (isRunning_ && (key == "privacy.noise_multiplier" || key == "privacy.max_grad_norm" ||
                     key == "optimizer.learning_rate")) {
    if (!value.is_null()) live_[key] = value;
    Q_EMIT changed();
    Q_EMIT edited(key);
    return;
  }
  const Experiment before = experiment_;
  clearConflictingSettings(key);
  if (key == "data.task" && (value == "synthesis") != experiment_.data.synthesizes()) {
    // A synthesizer and a model of a label share no settings.
    if (experiment_.data.synthesizes()) clearConflictingSettings("model.preset");
    experiment_ = as_synthesis(experiment_);
  }
  set_setting(experiment_, key, value);
  if (experiment_.privacy.clipping == "adaptive") experiment_.privacy.clip_schedule = {};
  replan(!reads_same_data(experiment_, before) || (key.starts_with("data.") && !data_));
  Q_EMIT edited(key);
}

void ExperimentDraft::confirmData() {
  DataSpec& spec = experiment_.data;
  const DataSpec before = spec;
  if (data_->has_schema()) spec.label = column_reference(*data_, *data_->label);
  if (spec.person.is_null() && spec.builtin.empty())
    spec.person = data_->person.empty() ? Json(false) : Json(data_->person);
  if (spec == before) return;
  replan(true);
  Q_EMIT edited("data.label");
}

void ExperimentDraft::setData(std::shared_ptr<const DataSummary> data) {
  data_ = std::move(data);
  dataProblem_.reset();
  replan(false);
}

void ExperimentDraft::setDataProblem(const Failure& failure) {
  data_.reset();
  dataProblem_ = failure;
  if (failure.key.empty()) dataProblem_->key = "data.train";
  replan(false);
}

void ExperimentDraft::setRunning(bool isRunning) {
  if (std::exchange(isRunning_, isRunning) == isRunning) return;
  live_.clear();
  // If the run was stopped while it was reading the data, the data must be loaded again.
  replan(!isRunning && !data_ && !dataProblem_);
}

void ExperimentDraft::showSettingsOf(const TrainerState& state) {
  live_ = {{"privacy.max_grad_norm", state.max_grad_norm},
           {"optimizer.learning_rate", state.learning_rate}};
  if (state.noise_multiplier > 0) live_["privacy.noise_multiplier"] = state.noise_multiplier;
  Q_EMIT changed();
}

std::map<std::string, Json> ExperimentDraft::steeredSettings() const {
  std::map<std::string, Json> steered = live_;
  const Experiment own = data_ ? with_defaults(experiment_, *prepared()) : experiment_;
  std::erase_if(steered, [&](const auto& setting) {
    return setting.first == "privacy.noise_multiplier" ||
           setting.second == experiment_setting(setting.first).get(own);
  });
  return steered;
}

void ExperimentDraft::replan(bool dataChanged) {
  if (dataChanged || !data_) prepared_.reset();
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
        auto [prepared, plan] = forecast(experiment, *data);
        const double cost = plan.noise_multiplier > 0
                                ? plan.overhead.epsilon(plan.upcoming(0, plan.noise_multiplier),
                                                        plan.delta(), plan.accountant())
                                : INFINITY;
        return Outcome{
            std::move(plan), cost, {}, std::make_shared<DataSummary>(std::move(prepared))};
      } catch (const std::exception&) {
        return Outcome{{}, {}, current_failure()};
      }
    };
    if (data_) {
      planner_.submit(work, [this](const Outcome& outcome, bool /*isCurrent*/) {
        outcome_ = outcome;
        // An error in the model does not affect the prepared data, so the last one is kept.
        if (outcome.prepared || outcome.problem->key.starts_with("data."))
          prepared_ = outcome.prepared;
        Q_EMIT changed();
        Q_EMIT planned();
      });
    }
  }
  Q_EMIT changed();
}

}  // namespace noisefloor::ui
