#include "app/cli/data_flags.h"
#include "app/cli/run_watch.h"
#include "app/cli/workers.h"
#include "engine/spec/experiment_file.h"
#include "engine/spec/settings.h"
#include "engine/store/workspace.h"
#include "engine/training/step_schedule.h"

// The subcommands that start a run.
namespace noisefloor::cli {
namespace {

struct TrainFlags {
  std::string source;  ///< An experiment's file, or a run.
  std::string baseline;
  DataFlags data;
  std::int64_t step = std::numeric_limits<std::int64_t>::max();
  Steering steering;
  RunFlags run;
};

Output watch(RunThread& thread, const TrainFlags& flags) {
  Output output;
  report_and_export(watch_run(thread, flags.run, flags.source, output), flags.run, output);
  return output;
}

Output start(const Experiment& experiment, const TrainFlags& flags, RunThread& thread,
             RunOptions options) {
  flags.run.check(experiment, options);
  options.is_for_export = !flags.run.out.empty();
  thread.start(experiment, options);
  return watch(thread, flags);
}

Output train(TrainFlags flags) {
  flags.run.rules.inputs.emplace_back(flags.source);
  const auto read = [&] {
    const Experiment experiment = read_experiment(flags.source);
    return flags.baseline.empty()
               ? experiment
               : as_baseline(experiment,
                             flags.baseline == "plain" ? Baseline::plain : Baseline::clipping);
  };
  return with_process_group(flags.run.options, read,
                            [&](RunThread& thread, const RunOptions& options) {
                              return start(read(), flags, thread, options);
                            });
}

Output resume(const TrainFlags& flags, RunThread& thread, const RunOptions& options) {
  const Workspace workspace(options.workspace);
  const StoredRun run = workspace.run(workspace.find_run(flags.source));
  if (run.entry.has_ended() && !run.entry.can_resume()) {
    Output output;
    warn(output, "The run is over, so there is nothing to resume.");
    report_and_export(run, flags.run, output);
    return output;
  }
  flags.run.check(run.plan.experiment, options);
  thread.resume_stored(run.entry.id, options);
  return watch(thread, flags);
}

Output replay(const TrainFlags& flags, RunThread& thread, const RunOptions& options) {
  const Workspace workspace(options.workspace);
  Experiment experiment = as_release(as_steered(workspace.run(workspace.find_run(flags.source))));
  experiment.data = flags.data.applied(experiment.data);
  return start(experiment, flags, thread, options);
}

Output branch(const TrainFlags& flags, RunThread& thread, RunOptions options) {
  const Workspace workspace(options.workspace);
  const StoredRun run = workspace.run(workspace.find_run(flags.source), false);
  flags.run.check(run.plan.experiment, options);
  // A change that the run would only warn about is refused here, before there is a branch.
  StepSchedule(run.plan).steer(flags.steering, 0);
  options.keeps_snapshots = true;
  thread.branch(run.entry.id, flags.step, options);
  thread.steer(flags.steering);
  thread.resume();
  return watch(thread, flags);
}

}  // namespace

Command add_train(CLI::App& program) {
  auto flags = std::make_shared<TrainFlags>();
  CLI::App* app = program.add_subcommand("train", "Train the model of an experiment file");
  app->add_option("experiment", flags->source, "The experiment, a JSON file.")->required();
  app->add_option("--baseline", flags->baseline,
                  "Train with no privacy (plain), or with clipping and no noise.")
      ->check(CLI::IsMember({"plain", "clipping"}));
  app->add_flag("--snapshots", flags->run.options.keeps_snapshots,
                "Keep snapshots of an Explore run, for `branch` to start from.");
  flags->run.add_to(*app);
  return {app, [flags] { return train(*flags); }};
}

Command add_resume(CLI::App& program) {
  auto flags = std::make_shared<TrainFlags>();
  CLI::App* app =
      program.add_subcommand("resume", "Go on with a run that was stopped or interrupted");
  app->add_option("run", flags->source, run_help)->required();
  flags->run.add_to(*app);
  return {app, [flags] {
            return with_process_group(flags->run.options, {}, std::bind_front(resume, *flags));
          }};
}

Command add_branch(CLI::App& program) {
  auto flags = std::make_shared<TrainFlags>();
  CLI::App* app = program.add_subcommand(
      "branch", "Go back to an earlier step of an Explore run, and go on with other settings");
  app->add_option("run", flags->source, run_help)->required();
  app->add_option(
         "--step", flags->step,
         "Start from the last snapshot at or before this step; by default the last of all.")
      ->check(CLI::NonNegativeNumber);
  Steering& steering = flags->steering;
  for (const auto& [flag, key, value] :
       {std::tuple("--noise-multiplier", "privacy.noise_multiplier", &steering.noise_multiplier),
        {"--max-grad-norm", "privacy.max_grad_norm", &steering.max_grad_norm},
        {"--learning-rate", "optimizer.learning_rate", &steering.learning_rate}})
    app->add_option(flag, *value, experiment_setting(key).help);
  app->add_flag("--past-budget", steering.passes_budget,
                "Go on to the last step, even if that costs more than the budget.");
  flags->run.add_to(*app);
  return {app, [flags] {
            return with_process_group(flags->run.options, {}, std::bind_front(branch, *flags));
          }};
}

Command add_replay(CLI::App& program) {
  auto flags = std::make_shared<TrainFlags>();
  CLI::App* app = program.add_subcommand(
      "replay", "Train an Explore run again, with its steering, as a Release run");
  app->add_option("run", flags->source, run_help)->required();
  flags->data.add(*app, {"public", "person"});
  flags->run.add_to(*app);
  return {app, [flags] {
            return with_process_group(flags->run.options, {}, std::bind_front(replay, *flags));
          }};
}

}  // namespace noisefloor::cli
