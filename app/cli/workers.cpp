#include "app/cli/workers.h"

#include "app/cli/interrupt.h"
#include "engine/runs/follower.h"
#include "engine/runs/local_workers.h"

namespace noisefloor::cli {

void add_workers_option(CLI::App& app, RunOptions& options) {
  options.workers = 0;  // Without the flag, mpirun or srun decides the number.
  app.add_option(
         "--workers", options.workers,
         "Processes to share the work on this machine, each with a GPU or a share of the cores.")
      ->check(CLI::Range(1, workers::max_workers));
}

Output with_process_group(const RunOptions& options,
                          const std::function<Experiment()>& read_own_experiment,
                          const std::function<Output(RunThread&, const RunOptions&)>& lead) {
  const std::shared_ptr<workers::ProcessGroup> group =
      options.workers == 1 ? nullptr : workers::join_process_group();
  RunThread thread(group);
  if (!group) return lead(thread, options);
  const RunOptions member_options = workers::options_for_worker(options, *group);
  if (!group->leads()) {
    // mpirun and srun send an interrupt to every process. A follower must survive it, because the
    // leader cannot finish its step without the followers.
    catch_interrupts();
    workers::follow(*group, member_options, read_own_experiment);
    return {.is_silent = true};
  }
  if (options.workers > 1 && options.workers != group->size)
    refuse("--workers is {}, but {} processes were started; leave it out under mpirun or srun",
           options.workers, group->size);
  return lead(thread, member_options);
}

Command add_worker(CLI::App& program) {
  auto options = std::make_shared<std::string>();
  CLI::App* app = program.add_subcommand(workers::worker_command)->group("");
  app->add_option("options", *options);
  return {app, [options] {
            workers::serve_as_worker(*options);
            return Output{.is_silent = true};
          }};
}

}  // namespace noisefloor::cli
