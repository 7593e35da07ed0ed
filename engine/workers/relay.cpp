#include "engine/workers/relay.h"

#include <sstream>

#include "engine/base/text.h"
#include "engine/platform/posix/child_process.h"
#include "engine/workers/relay_messages.h"
#include "engine/workers/team.h"

namespace noisefloor::workers {
namespace {

std::vector<std::string> command_for(RunOptions options) {
  options.workspace = fs::absolute(options.workspace);
  std::string launcher = environment_variable("NOISEFLOOR_MPIRUN");
  if (std::error_code ignored; launcher.empty())
    launcher = fs::exists(NOISEFLOOR_MPIRUN, ignored) ? NOISEFLOOR_MPIRUN : "mpirun";
  const std::string count = std::to_string(options.workers);
  // With no network among the transports, the sums stay in this machine's memory.
  return {launcher,
          "--allow-run-as-root",
          "--oversubscribe",
          "--bind-to",
          "none",
          "--host",
          "localhost:" + count,
          "-n",
          count,
          "--mca",
          "pml",
          "ob1",
          "--mca",
          "btl",
          "^tcp,ofi,uct,usnic,openib",
          "--mca",
          "coll",
          "^ucc,hcoll",
          "--mca",
          "mpi_yield_when_idle",
          "1",
          (library_folder() / NOISEFLOOR_CLI_FROM_LIBRARY).lexically_normal().string(),
          relay_command,
          to_line(options_to_json(options))};
}

/// What a worker or the launcher said of the end.
std::string cause_in(const std::string& errors) {
  std::istringstream lines(errors);
  std::string said;
  for (std::string line; std::getline(lines, line);) {
    if (constexpr std::string_view own = "error: "; line.starts_with(own))
      return line.substr(own.size(), line.find(", so ") - own.size());
    if (!line.starts_with("---")) said += std::string(trimmed(line)) + ' ';
  }
  const std::size_t rank = said.find("process rank ");
  if (const std::size_t signal = said.find("signal ", rank); signal != std::string::npos)
    return fmt::format("worker {} was ended by {}",
                       std::strtol(&said[rank + std::size("process rank")], nullptr, 10),
                       said.substr(signal, said.find('.', signal) - signal));
  return trimmed(said).empty() ? "they gave no reason" : printable(cut_to(trimmed(said), 400));
}

class Relay {
 public:
  Relay(const Json& job, const RunOptions& options, const RunLink& link)
      : options_(options), link_(link), workers_(command_for(options)) {
    workers_.write_line(to_line(job));
    if (job.contains("sweep")) kept_ = "sweep " + job["sweep"].get<std::string>();
  }

  Progress run() {
    using namespace std::chrono;
    auto deadline = steady_clock::now() + minutes(2);
    while (!workers_.has_ended() && ((has_begun_ && !last_) || steady_clock::now() < deadline)) {
      if (!has_begun_) link_.monitor("Starting the workers", 0);
      if (!last_) pass_on(link_.orders(false));
      for (const std::string& line : workers_.read_lines(milliseconds(10))) {
        if (const auto message = from_line(line))
          take(progress_from_json(*message, options_.workspace));
        // They have this long to leave by themselves.
        if (last_) deadline = steady_clock::now() + seconds(3);
      }
    }
    if (last_) return *last_;
    if (!has_begun_)
      throw std::runtime_error("the workers did not start: " + cause_in(workers_.errors()));
    throw std::runtime_error(fmt::format(
        "a worker died, so all were stopped ({}){}", cause_in(workers_.errors()),
        kept_.empty()
            ? ""
            : fmt::format("; {} is kept, and can be resumed with any number of workers", kept_)));
  }

 private:
  void pass_on(const Orders& orders) {
    const auto say = [&](const Json& message) { workers_.write_line(to_line(message)); };
    if (orders.steering) say({{"steer", steering_to_json(*orders.steering)}});
    const Orders::Pace pace = orders.is_single_step ? Orders::Pace::wait : orders.pace;
    if (std::exchange(pace_, pace) != pace) say({{"pace", pace}});
    if (orders.is_single_step) say({{"step", true}});
  }

  void take(Progress progress) {
    has_begun_ = true;

    if (const auto* started = std::get_if<Started>(&progress)) kept_ = "run " + started->id;
    if (is_last(progress)) {
      last_ = std::move(progress);
    } else {
      link_.report(std::move(progress));
    }
  }

  const RunOptions& options_;
  const RunLink& link_;
  ChildProcess workers_;
  Orders::Pace pace_ = Orders::Pace::wait;
  bool has_begun_ = false;
  std::string kept_;
  std::optional<Progress> last_;
};

}  // namespace

void run_on_workers(const Json& job, const RunOptions& options, const RunLink& link) {
  if (const std::string lack = lack_of_mpi(); !lack.empty()) refuse("{}", lack);
  if (options.workers > max_workers) refuse("there can be {} workers at most", max_workers);
  if (options.workspace.empty()) refuse("a run on several workers needs a workspace");
  // The workers have ended, and hold no lock, by the time that the result is heard of.
  const Progress last = Relay(job, options, link).run();
  link.report(last);
}

}  // namespace noisefloor::workers
