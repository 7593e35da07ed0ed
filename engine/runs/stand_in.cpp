#include "engine/runs/stand_in.h"

#include "engine/base/text.h"
#include "engine/data/records/identity.h"
#include "engine/export/synthetic_table.h"
#include "engine/zoo/data_summary.h"

namespace noisefloor {
namespace {

/// Takes off what sums and differences of short decimals leave in the last digits.
double tidy(double value) { return *parse_number(format_number(value, 12)); }

double budget_of(const Experiment& experiment) {
  return experiment.privacy.target_epsilon.value_or(default_epsilon);
}

}  // namespace

Experiment stand_in_experiment(const Experiment& experiment, double share) {
  const DataSpec& data = experiment.data;
  if (!(share >= 0.01 && share <= 0.9))
    refuse("the stand-in's share of the budget must be from 0.01 to 0.9, but is {}",
           format_number(share));
  if (data.protection() == Protection::none)
    refuse_key("data.public", "the data is public, so you can tune on it without a stand-in");
  if (data.synthesizes() || !data.tuned_on.empty())
    refuse_key("data.task", "the experiment {}, so it cannot have another stand-in",
               data.synthesizes() ? "makes a synthetic table" : "has a stand-in already");
  if (data.label.is_null())
    refuse_key("data.label", "a stand-in needs to know the label; set data.label");
  if (!has_noise(experiment) ||
      (experiment.privacy.noise_multiplier && !experiment.privacy.target_epsilon))
    refuse_key("privacy.target_epsilon",
               "a stand-in takes a share of the budget, so set privacy.target_epsilon");
  Experiment made = as_release(as_synthesis(experiment));
  made.privacy.target_epsilon = tidy(share * budget_of(experiment));
  made.privacy.delta_share = experiment.privacy.delta_share / 2;
  return made;
}

std::optional<StoredRun> earlier_stand_in(const Workspace& workspace, const Experiment& wanted,
                                          const Monitor& monitor) {
  for (const RunEntry& entry : workspace.runs()) {
    if (entry.model != model_name(wanted) || !entry.is_certified || entry.can_resume()) continue;
    StoredRun run = workspace.run(entry.id, false);
    if (run.plan.given == wanted &&
        entry.fingerprint == summarise_data(wanted, monitor).identity.fingerprint)
      return run;
  }
  return {};
}

Experiment with_stand_in(Experiment experiment, const StoredRun& run, const Monitor& monitor) {
  if (!run.entry.is_certified || run.entry.can_resume())
    refuse("run {} was stopped, so there is no stand-in yet", run.entry.id);
  DataSpec& data = experiment.data;
  const Synthesizer model(run.data.encoding, run.folder / weights_file);
  const std::vector<BinnedColumn>& columns = model.table().columns;
  if (!columns.at(model.table().last).is_kept())
    refuse_key("data.label",
               "the noise hides what the label holds, so the stand-in cannot serve for tuning. "
               "Declare the label's categories or its min and max in data.schema");
  // A run on the stand-in holds out a fifth, and must train on as many units as a real one.
  const std::int64_t rows =
      run.data.train_records * (data.test.empty() && data.holds_out() ? 4 : 5) / 4;
  data.stand_in = fs::absolute(run.folder / stand_in_file);
  data.tuned_on = run.entry.id;
  write_file(data.stand_in, model.csv(std::min(rows, model.most_rows()), 0, monitor, true));
  experiment.privacy.target_epsilon = tidy(budget_of(experiment) - budget_of(run.plan.given));
  experiment.privacy.delta_share /= 2;
  return experiment;
}

Experiment without_stand_in(Experiment experiment, const Workspace& workspace) {
  const std::string id = std::exchange(experiment.data.tuned_on, {});
  experiment.data.stand_in.clear();
  if (id.empty()) return experiment;
  experiment.privacy.delta_share = std::min(2 * experiment.privacy.delta_share, 1.0);
  const std::vector<RunEntry> runs = workspace.runs();
  if (auto& budget = experiment.privacy.target_epsilon;
      budget && std::ranges::count(runs, id, &RunEntry::id) > 0)
    budget = tidy(*budget + budget_of(workspace.run(id, false).plan.given));
  return experiment;
}

}  // namespace noisefloor
