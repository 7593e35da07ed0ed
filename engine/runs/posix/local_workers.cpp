#include "engine/runs/local_workers.h"

#include <sstream>

#include "engine/base/posix/child_process.h"
#include "engine/base/text.h"
#include "engine/runs/worker_messages.h"

namespace noisefloor::workers {
namespace {

std::vector<std::string> command_for(RunOptions options) {
  options.workspace = fs::absolute(options.workspace);
  std::string launcher = environment_variable("NOISEFLOOR_MPIRUN");
  if (std::error_code ignored; launcher.empty())
    launcher = fs::exists(NOISEFLOOR_MPIRUN, ignored) ? NOISEFLOOR_MPIRUN : "mpirun";
  const std::string count = std::to_string(options.workers);
  std::vector<std::string> command{launcher, "--allow-run-as-root", "--oversubscribe"};
  command.insert(command.end(), {"--bind-to", "none", "--host", "localhost:" + count, "-n", count});
  // Every network transport is turned off, so the gradient sums stay in this machine's memory.
  for (const auto& [name, value] : {std::pair("pml", "ob1"),
                                    {"btl", "^tcp,ofi,uct,usnic,openib"},
                                    {"coll", "^ucc,hcoll"},
                                    {"mpi_yield_when_idle", "1"}})
    command.insert(command.end(), {"--mca", name, value});
  const fs::path cli = (library_folder() / NOISEFLOOR_CLI_FROM_LIBRARY).lexically_normal();
  command.insert(command.end(), {cli.string(), worker_command, to_line(options_to_json(options))});
  return command;
}

/// Finds why the workers ended, in what they and the launcher wrote to standard error.
std::string cause_in(const std::string& errors) {
  std::istringstream lines(errors);
  std::string output;
  for (std::string line; std::getline(lines, line);) {
    if (constexpr std::string_view own = "error: "; line.starts_with(own))
      return line.substr(own.size(), line.find(", so ") - own.size());
    if (!line.starts_with("---")) output += std::string(trimmed(line)) + ' ';
  }
  const std::size_t rank = output.find("process rank ");
  if (const std::size_t signal = output.find("signal ", rank); signal != std::string::npos)
    return fmt::format("worker {} was ended by {}",
                       std::strtol(&output[rank + std::size("process rank")], nullptr, 10),
                       output.substr(signal, output.find('.', signal) - signal));
  return trimmed(output).empty() ? "they gave no reason" : printable(cut_to(trimmed(output), 400));
}

/// Sends `command` to the leader. `sent` is the pace that the leader was last given.
void relay(const RunCommand& command, RunCommand::Pace& sent, const ChildProcess& launcher) {
  const auto send = [&](const Json& message) { launcher.write_line(to_line(message)); };
  if (command.steering) send({{"steer", steering_to_json(*command.steering)}});
  const RunCommand::Pace pace = command.is_single_step ? RunCommand::Pace::wait : command.pace;
  if (std::exchange(sent, pace) != pace) send({{"pace", pace}});
  if (command.is_single_step) send({{"step", true}});
}

/// Starts the workers, and reports all their progress but the last event, which it returns.
Progress run_job(const Json& job, const RunOptions& options, const RunContext& context) {
  using namespace std::chrono;
  ChildProcess launcher(command_for(options));
  launcher.write_line(to_line(job));
  std::string resumable = job.contains("sweep") ? "sweep " + job["sweep"].get<std::string>() : "";
  RunCommand::Pace pace = RunCommand::Pace::wait;
  bool has_begun = false;
  std::optional<Progress> last;

  // The workers have two minutes to start, and three seconds to exit after their last event.
  auto deadline = steady_clock::now() + minutes(2);
  while (!launcher.has_ended() && ((has_begun && !last) || steady_clock::now() < deadline)) {
    if (!has_begun) context.monitor("Starting the workers", 0);
    if (!last) relay(context.next_command(false), pace, launcher);
    for (const std::string& line : launcher.read_lines(milliseconds(10))) {
      if (const auto message = from_line(line)) {
        Progress progress = progress_from_json(*message, options.workspace);
        has_begun = true;
        if (const auto* started = std::get_if<Started>(&progress)) resumable = "run " + started->id;
        if (is_last(progress)) {
          last = std::move(progress);
        } else {
          context.report(std::move(progress));
        }
      }
      if (last) deadline = steady_clock::now() + seconds(3);
    }
  }
  if (last) return *last;

  const std::string cause = cause_in(launcher.errors());
  if (!has_begun) throw std::runtime_error("the workers did not start: " + cause);
  std::string message = fmt::format("a worker died, so all were stopped ({})", cause);
  if (!resumable.empty())
    message +=
        fmt::format("; {} is kept, and can be resumed with any number of workers", resumable);
  throw std::runtime_error(message);
}

}  // namespace

void run_on_workers(const Json& job, const RunOptions& options, const RunContext& context) {
  if (const std::string lack = why_no_mpi(); !lack.empty()) refuse("{}", lack);
  if (options.workers > max_workers) refuse("there can be {} workers at most", max_workers);
  if (options.workspace.empty()) refuse("a run on several workers needs a workspace");
  // The result is reported only once the workers have exited and released their locks.
  context.report(run_job(job, options, context));
}

}  // namespace noisefloor::workers
