#include <csignal>
#include <cstdio>

#include <poll.h>
#include <unistd.h>

#include "engine/runs/follower.h"
#include "engine/runs/local_workers.h"
#include "engine/runs/run_thread.h"
#include "engine/runs/worker_messages.h"
#include "engine/spec/experiment_file.h"

namespace noisefloor::workers {
namespace {

void handle(const Json& command, RunThread& thread, const RunOptions& options) {
  // A run starts paused. The next command says whether it goes on.
  if (command.contains("train"))
    thread.start(experiment_from_json(command["train"], {}), options, /*paused=*/true);
  if (command.contains("resume")) thread.resume_stored(command["resume"], options, /*paused=*/true);
  if (command.contains("sweep")) thread.sweep(command["sweep"], options);
  if (command.contains("steer")) thread.steer(steering_from_json(command["steer"]));
  if (command.contains("step")) thread.step();
  if (!command.contains("pace")) return;
  const auto pace = command["pace"].get<RunCommand::Pace>();
  pace == RunCommand::Pace::go     ? thread.resume()
  : pace == RunCommand::Pace::wait ? thread.pause()
                                   : thread.stop();
}

/// Appends what arrives on standard input within 10 ms. Returns false once the input is closed.
bool read_input(std::string& text) {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  if (poll(&input, 1, 10) <= 0) return true;
  std::string piece(1 << 16, 0);
  const ssize_t count = read(STDIN_FILENO, piece.data(), piece.size());
  if (count > 0) text.append(piece, 0, count);
  return count > 0;
}

}  // namespace

void serve_as_worker(const std::string& options_line) {
  const std::optional<Json> given = from_line(options_line);
  const std::shared_ptr<ProcessGroup> group = given ? join_process_group() : nullptr;
  if (!group) refuse("this subcommand is for the program's own use; see --workers");
  const RunOptions options = options_for_worker(options_from_json(*given), *group);
  if (!group->leads()) return follow(*group, options);

  std::signal(SIGPIPE, SIG_IGN);
  // If the parent program is gone, the thread's destructor stops the run after its current step and
  // saves it.
  RunThread thread(group);
  for (std::string input; read_input(input);) {
    for (std::size_t end = input.find('\n'); end != std::string::npos; end = input.find('\n')) {
      handle(from_line(input.substr(0, end)).value(), thread, options);
      input.erase(0, end + 1);
    }
    for (const auto& [job, progress] : thread.drain()) {
      if (const Json message = progress_to_json(progress); !message.is_null())
        std::puts(to_line(message).c_str());
      std::fflush(stdout);
      if (is_last(progress)) return;
    }
  }
}

}  // namespace noisefloor::workers
