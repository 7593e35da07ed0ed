#include <csignal>
#include <cstdio>

#include <poll.h>
#include <unistd.h>

#include "engine/training/experiment_file.h"
#include "engine/training/worker.h"
#include "engine/workers/follower.h"
#include "engine/workers/relay.h"
#include "engine/workers/relay_messages.h"

namespace noisefloor::workers {
namespace {

void obey(const Json& order, Worker& worker, const RunOptions& options) {
  // A job waits for its pace, which is the next order.
  if (order.contains("train"))
    worker.start(experiment_from_json(order["train"], {}), options, /*paused=*/true);
  if (order.contains("resume")) worker.take_up(order["resume"], options);
  if (order.contains("sweep")) worker.sweep(order["sweep"], options);
  if (order.contains("steer")) worker.steer(steering_from_json(order["steer"]));
  if (order.contains("step")) worker.step();
  if (!order.contains("pace")) return;
  const auto pace = order["pace"].get<Orders::Pace>();
  pace == Orders::Pace::go     ? worker.resume()
  : pace == Orders::Pace::wait ? worker.pause()
                               : worker.stop();
}

/// Appends what has come within a moment. False once the other program is gone.
bool read_input(std::string& text) {
  pollfd input{.fd = STDIN_FILENO, .events = POLLIN};
  if (poll(&input, 1, 10) <= 0) return true;
  std::string piece(1 << 16, 0);
  const ssize_t count = read(STDIN_FILENO, piece.data(), piece.size());
  if (count > 0) text.append(piece, 0, count);
  return count > 0;
}

}  // namespace

void serve_relay(const std::string& options_line) {
  const std::optional<Json> given = from_line(options_line);
  const std::shared_ptr<Team> team = given ? join_team() : nullptr;
  if (!team) refuse("this subcommand is for the program's own use; see --workers");
  const RunOptions options = as_member(options_from_json(*given), team);
  if (!team->leads()) return follow(*team, options);

  std::signal(SIGPIPE, SIG_IGN);
  // When it goes, it stops a run after the current step and keeps it.
  Worker worker;
  for (std::string input; read_input(input);) {
    for (std::size_t end = input.find('\n'); end != std::string::npos; end = input.find('\n')) {
      obey(from_line(input.substr(0, end)).value(), worker, options);
      input.erase(0, end + 1);
    }
    for (const auto& [job, progress] : worker.drain()) {
      if (const Json message = progress_to_json(progress); !message.is_null())
        std::puts(to_line(message).c_str());
      std::fflush(stdout);
      if (is_last(progress)) return;
    }
  }
}

}  // namespace noisefloor::workers
