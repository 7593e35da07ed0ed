#include "engine/audit/faults.h"

#include "engine/privacy/budget.h"

namespace noisefloor::audit {
namespace {

const std::vector<std::pair<std::string, Fault>>& faults() {
  static const std::vector<std::pair<std::string, Fault>> all{
      {"none", {}},
      {"less_noise", {.noise_multiplier = 0.8}},
      {"weak_noise", {.noise_multiplier = 0.05}},
      // C is so large that nothing is clipped, and the noise σ·C stays the same.
      {"no_clipping", {.noise_multiplier = 1e-9, .max_grad_norm = 1e9}},
      {"doubled_rate", {.sample_rate = 2}},
      {"counted_twice", {.records_per_canary = 2}}};
  return all;
}

}  // namespace

const Setting& fault_setting() {
  static const Setting setting = [] {
    Setting made{.key = "fault",
                 .kind = Setting::Kind::choice,
                 .help =
                     "A fault to plant in the run: 20% less noise, a twentieth of the noise, no "
                     "clipping, twice the sample rate, or each canary in the data twice.",
                 .fallback = "none"};
    for (const auto& [name, fault] : faults()) made.choices.push_back(name);
    return made;
  }();
  return setting;
}

Fault plant_fault(const std::string& name, RunPlan& plan) {
  if (name == "none") return {};
  const Fault fault =
      std::ranges::find(faults(), name, &std::pair<std::string, Fault>::first)->second;
  if (plan.noise_multiplier == 0) refuse("a run without noise claims nothing, so it has no fault");
  if (plan.sample_rate * fault.sample_rate > 1)
    refuse("the sample rate is above a half, so it cannot be doubled; use a smaller batch");
  plan.changes.clear();
  if (plan.budget) {
    // The faulty run has no budget, so it is cut to the steps that the budget allows.
    plan.steps =
        total_steps(Budget(plan).affordable(plan.steps, plan.upcoming(0, plan.noise_multiplier)));
  }
  PrivacySpec& privacy = plan.experiment.privacy;
  plan.noise_multiplier *= fault.noise_multiplier;
  plan.sample_rate *= fault.sample_rate;
  *privacy.max_grad_norm *= fault.max_grad_norm;
  if (privacy.clipping != "per_layer") privacy.clipping = "flat";
  plan.budget.reset();
  plan.certificate.reset();
  return fault;
}

}  // namespace noisefloor::audit
