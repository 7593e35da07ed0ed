#include "app/cli/data_flags.h"
#include "app/cli/run_watch.h"
#include "app/cli/teamwork.h"
#include "engine/training/experiment_file.h"
#include "engine/training/release.h"
#include "engine/workspace/workspace.h"

// The three subcommands that start a run.
namespace noisefloor::cli {
namespace {

struct Flags {
  std::string source;  ///< An experiment's file, or a run.
  std::string baseline;
  DataFlags data;
  RunFlags run;
};

Output watch(Worker& worker, const Flags& flags) {
  Output output;
  conclude(watch_run(worker, flags.run, flags.source, output), flags.run, output);
  return output;
}

Output start(const Experiment& experiment, const Flags& flags, RunOptions options) {
  flags.run.check(experiment, options);
  options.is_for_export = !flags.run.out.empty();
  Worker worker;
  worker.start(experiment, options);
  return watch(worker, flags);
}

Output train(Flags flags) {
  flags.run.rules.inputs.emplace_back(flags.source);
  const auto read = [&] {
    const Experiment experiment = read_experiment(flags.source);
    return flags.baseline.empty()
               ? experiment
               : as_baseline(experiment,
                             flags.baseline == "plain" ? Baseline::plain : Baseline::clipping);
  };
  return with_team(flags.run.options, read,
                   [&](const RunOptions& options) { return start(read(), flags, options); });
}

Output resume(const Flags& flags, const RunOptions& options) {
  const Workspace workspace(options.workspace);
  const StoredRun run = workspace.run(workspace.find_run(flags.source));
  if (run.entry.has_ended() && !run.entry.can_resume()) {
    Output output;
    warn(output, "The run is over, so there is nothing to resume.");
    conclude(run, flags.run, output);
    return output;
  }
  flags.run.check(run.plan.experiment, options);
  Worker worker;
  worker.take_up(run.entry.id, options);
  return watch(worker, flags);
}

Output replay(const Flags& flags, const RunOptions& options) {
  const Workspace workspace(options.workspace);
  Experiment experiment = as_release(workspace.run(workspace.find_run(flags.source)).as_steered());
  experiment.data = flags.data.applied(experiment.data);
  return start(experiment, flags, options);
}

}  // namespace

Command add_train(CLI::App& program) {
  auto flags = std::make_shared<Flags>();
  CLI::App* app = program.add_subcommand("train", "Train the model of an experiment file");
  app->add_option("experiment", flags->source, "The experiment, a JSON file.")->required();
  app->add_option("--baseline", flags->baseline,
                  "Train with no privacy (plain), or with clipping and no noise.")
      ->check(CLI::IsMember({"plain", "clipping"}));
  flags->run.add_to(*app);
  return {app, [flags] { return train(*flags); }};
}

Command add_resume(CLI::App& program) {
  auto flags = std::make_shared<Flags>();
  CLI::App* app =
      program.add_subcommand("resume", "Go on with a run that was stopped or interrupted");
  app->add_option("run", flags->source, run_help)->required();
  flags->run.add_to(*app);
  return {app,
          [flags] { return with_team(flags->run.options, {}, std::bind_front(resume, *flags)); }};
}

Command add_replay(CLI::App& program) {
  auto flags = std::make_shared<Flags>();
  CLI::App* app = program.add_subcommand(
      "replay", "Train an Explore run again, with its steering, as a Release run");
  app->add_option("run", flags->source, run_help)->required();
  flags->data.add(*app, {"public", "person"});
  flags->run.add_to(*app);
  return {app,
          [flags] { return with_team(flags->run.options, {}, std::bind_front(replay, *flags)); }};
}

}  // namespace noisefloor::cli
