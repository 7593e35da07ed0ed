#pragma once

#include "engine/data/load.h"
#include "engine/export/export.h"
#include "engine/export/publish.h"
#include "engine/runs/loop/run_experiment.h"
#include "engine/store/ledger.h"
#include "tests/engine/data_files.h"
#include "tests/engine/fixtures.h"

namespace noisefloor::testing {

/// A fresh workspace, and a table to train on.
struct Bench {
  /// An unseeded experiment on the table as public data, with `settings` on top.
  Experiment experiment(const Json& settings = Json::object()) const {
    Experiment made{.data = {.train = table, .declared_public = "all"},
                    .training = {.batch_size = 16, .steps = 40}};
    for (const auto& [key, value] : settings.items()) set_setting(made, key, value);
    return made;
  }

  RunResult run(const Experiment& chosen, const RunContext& context = {}) const {
    return run_experiment(chosen, load_run_data(chosen), options, context);
  }
  RunResult resume(const std::string& id, const RunContext& context = {}) const {
    return resume_run(id, load_run_data(workspace().run(id).plan.experiment), options, context);
  }

  /// Exports a run as it is stored.
  void write(const std::string& id, const fs::path& out) const {
    const StoredRun stored = workspace().run(id);
    write_export(export_files(publish(workspace(), stored)), out,
                 {inputs_of(stored.plan.experiment)});
    note_merged_weights(workspace(), stored, out);
  }

  Workspace workspace() const { return Workspace(options.workspace); }
  Ledger ledger() const {
    const Workspace opened = workspace();
    return Ledgers(opened).all().at(0);
  }

  Scratch scratch;
  fs::path table = scratch.write("people.csv", people(200).toStdString());
  RunOptions options{.device = "cpu", .threads = 1, .workspace = scratch / "workspace"};
};

/// Gives `command` before step number `step`, from 1.
inline RunContext at_step(std::int64_t step, const RunCommand& command) {
  return {[=, asked = std::make_shared<std::int64_t>()](bool) {
    return ++*asked == step ? command : RunCommand();
  }};
}

}  // namespace noisefloor::testing
