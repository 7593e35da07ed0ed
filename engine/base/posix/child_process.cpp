#include "engine/base/posix/child_process.h"

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <system_error>
#include <thread>
#include <tuple>

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/base/text_stream.h"

#ifdef __APPLE__
extern char** environ;
#endif

namespace noisefloor {
namespace {

/// Two joined sockets that no child inherits.
int open_pair(std::array<int, 2>& ends) {
#ifdef SOCK_CLOEXEC
  return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data());
#else
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) return -1;
  return fcntl(ends[0], F_SETFD, FD_CLOEXEC) | fcntl(ends[1], F_SETFD, FD_CLOEXEC);
#endif
}

}  // namespace

ChildProcess::ChildProcess(std::vector<std::string> command) {
  std::array<int, 2> child_ends{-1, -1};
  int status = 0;
  for (std::size_t i = 0; i < 2; ++i) {
    std::array<int, 2> ends{-1, -1};
    if (open_pair(ends) != 0) status = errno;
    std::tie(sockets_.at(i), child_ends.at(i)) = std::pair(ends[0], ends[1]);
  }
  // With room for a few frames, a child that sends a table need not wait for each to be read.
  constexpr int room = 1 << 20;
  setsockopt(child_ends[0], SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_adddup2(&actions, child_ends.at(stream == STDERR_FILENO ? 1 : 0),
                                     stream);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  std::vector<char*> words(command.size() + 1);
  for (std::size_t i = 0; i < command.size(); ++i) words[i] = command[i].data();
  if (status == 0)
    status =
        posix_spawnp(&id_, command.at(0).c_str(), &actions, &attributes, words.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  for (const int end : child_ends) close(end);
  if (status == 0) return;
  for (const int end : sockets_) close(end);
  throw std::system_error(status, std::generic_category(), command[0] + " could not be started");
}

ChildProcess::~ChildProcess() {
  if (!reap()) kill(id_, SIGTERM);
  for (int tick = 0; tick < 5000 && !reap(); ++tick)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  if (!reap()) {
    kill(id_, SIGKILL);
    waitpid(id_, nullptr, 0);
  }
  for (const int end : sockets_) close(end);
}

bool ChildProcess::reap() {
  has_exited_ = has_exited_ || waitpid(id_, nullptr, WNOHANG) != 0;
  return has_exited_;
}

void ChildProcess::write_line(const std::string& line) const {
  const std::string whole = line + '\n';
  for (std::string_view rest = whole; !rest.empty();) {
    const ssize_t count =
        send(sockets_[0], std::to_address(rest.begin()), rest.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR) return;
    rest.remove_prefix(std::max<ssize_t>(count, 0));
  }
}

void ChildProcess::read_some(std::chrono::milliseconds timeout) {
  constexpr std::size_t most_error_bytes = 1 << 16;
  const bool had_exited = reap();
  std::array<pollfd, 2> waits{};
  for (std::size_t i = 0; i < 2; ++i)
    waits.at(i) = {.fd = is_open_.at(i) ? sockets_.at(i) : -1, .events = POLLIN};
  is_drained_ =
      poll(waits.data(), waits.size(), static_cast<int>(timeout.count())) == 0 && had_exited;
  std::array<char, 1 << 17>
      piece;  // NOLINT(cppcoreguidelines-pro-type-member-init): read fills it.
  for (std::size_t i = 0; i < 2; ++i) {
    if (waits.at(i).revents == 0) continue;
    const ssize_t count = read(sockets_.at(i), piece.data(), piece.size());
    is_open_.at(i) = count > 0 || (count < 0 && errno == EINTR);
    if (count > 0 && (i == 0 || texts_[1].size() < most_error_bytes))
      texts_.at(i).append(piece.data(), count);
  }
}

std::vector<std::string> ChildProcess::read_lines(std::chrono::milliseconds timeout) {
  read_some(timeout);
  std::vector<std::string> lines;
  const std::size_t complete = texts_[0].rfind('\n') + 1;
  for_each_line(std::string_view(texts_[0]).substr(0, complete),
                [&](std::string_view line) { lines.emplace_back(line); });
  texts_[0].erase(0, complete);
  return lines;
}

}  // namespace noisefloor
