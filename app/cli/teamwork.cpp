#include "app/cli/teamwork.h"

#include "app/cli/interrupt.h"
#include "engine/workers/follower.h"
#include "engine/workers/relay.h"

namespace noisefloor::cli {

void add_workers_option(CLI::App& app, RunOptions& options) {
  options.workers = 0;  // Not given, so a launcher decides.
  app.add_option(
         "--workers", options.workers,
         "Processes to share the work on this machine, each with a GPU or a share of the cores.")
      ->check(CLI::Range(1, workers::max_workers));
}

Output with_team(const RunOptions& options, const std::function<Experiment()>& own,
                 const std::function<Output(const RunOptions&)>& lead) {
  const std::shared_ptr<workers::Team> team = options.workers == 1 ? nullptr : workers::join_team();
  if (!team) return lead(options);
  const RunOptions mine = workers::as_member(options, team);
  if (!team->leads()) {
    // A launcher signals every process, and the leader needs the others to finish its step.
    catch_interrupts();
    workers::follow(*team, mine, own);
    return {.is_silent = true};
  }
  if (options.workers > 1 && options.workers != team->size)
    refuse("--workers is {}, but {} processes were started; leave it out under mpirun or srun",
           options.workers, team->size);
  return lead(mine);
}

Command add_worker(CLI::App& program) {
  auto options = std::make_shared<std::string>();
  CLI::App* app = program.add_subcommand(workers::relay_command)->group("");
  app->add_option("options", *options);
  return {app, [options] {
            workers::serve_relay(*options);
            return Output{.is_silent = true};
          }};
}

}  // namespace noisefloor::cli
