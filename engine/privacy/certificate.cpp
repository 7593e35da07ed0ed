#include "engine/privacy/certificate.h"

#include "engine/accounting/rdp.h"
#include "engine/accounting/search.h"
#include "engine/base/text.h"
#include "engine/privacy/statistics/preparation.h"

namespace noisefloor {

namespace {

std::int64_t protected_units(const DataSummary& data) {
  return data.train_records + (data.protection == Protection::all ? data.test_records : 0);
}

bool has_large_delta(const RunPlan& plan, const DataSummary& data) {
  return plan.delta() * static_cast<double>(protected_units(data)) > 1;
}

}  // namespace

bool is_bound_for_export(const RunPlan& plan, const DataSummary& data, bool is_for_export) {
  const Experiment& experiment = plan.experiment;
  if (experiment.privacy.mode == "release") return true;
  // Any run on public data exports as it is, so one that cannot be certified is not refused.
  const bool would_be_refused = has_large_delta(plan, data) || data.tests_on_training_records;
  return is_for_export && has_noise(experiment) && !experiment.training.seed &&
         !(would_be_refused && data.protection == Protection::none);
}

Certificate certify(const RunPlan& plan, const DataSummary& data) {
  if (has_large_delta(plan, data)) {
    refuse_key("privacy.delta",
               "privacy.delta is {}, which is above one over the number of records: a method that "
               "published a whole record would meet it. Leave it out, or choose {} or less",
               format_number(plan.delta()), format_number(default_delta(protected_units(data))));
  }
  if (data.tests_on_training_records)
    refuse_key("data.test",
               "most of the test records are training records too, and ε would not cover a person "
               "who is in both files; give others, or name the person in data.person");

  Certificate certificate{plan.upcoming(0, plan.noise_multiplier)};
  if (plan.budget && cost(certificate.history, *plan.budget) > plan.budget->value) {
    Search search{
        .cheapest = 1, .costliest = static_cast<double>(plan.steps), .limit = plan.budget->value};
    search.guess = search.costliest;
    search.whole = true;
    const auto first = [&](double steps) {
      return slice(certificate.history, 0, static_cast<std::int64_t>(steps));
    };
    const auto steps =
        search_within(search, [&](double count) { return cost(first(count), *plan.budget); });
    if (!steps)
      refuse_key("privacy.noise_multiplier", "at this σ not one step fits privacy.target_epsilon");
    certificate.history = first(*steps);
  }
  const Overhead& overhead = plan.overhead;
  certificate.epsilon = overhead.epsilon(certificate.history, plan.delta(), plan.accountant());
  certificate.scores_sigma =
      overhead.scores_sigma(certificate.history, plan.delta(), plan.accountant());
  if (plan.experiment.privacy.steerable) {
    certificate.orders = {
        rdp_epsilon(overhead.before(certificate.history), plan.delta() - overhead.reserved_delta)
            .order};
  }
  return certificate;
}

}  // namespace noisefloor
