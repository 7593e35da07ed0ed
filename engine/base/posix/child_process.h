#pragma once

#include <array>
#include <chrono>
#include <string>
#include <vector>

namespace noisefloor {

/// A child process that the parent writes lines to and reads lines from. It has its own process
/// group, so that Ctrl+C reaches only the parent.
class ChildProcess {
 public:
  /// The first word is a path, or is looked for in $PATH.
  explicit ChildProcess(std::vector<std::string> command);
  /// Terminates the child if it is still running.
  ~ChildProcess();
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  /// Does nothing if the child has exited; has_ended reports that.
  void write_line(const std::string& line) const;
  /// The complete lines from the child's standard output, after waiting up to `timeout` for any.
  std::vector<std::string> read_lines(std::chrono::milliseconds timeout);
  /// Adds some bytes to output(), after waiting up to `timeout` for any.
  void read_some(std::chrono::milliseconds timeout);
  /// What has been read of its standard output. The caller removes what it has used.
  std::string& output() { return texts_[0]; }
  /// Whether the child has exited and all its output has been read.
  bool has_ended() const { return has_exited_ && is_drained_; }
  /// The start of its standard error.
  const std::string& errors() const { return texts_[1]; }

 private:
  bool reap();

  int id_ = 0;
  bool has_exited_ = false;
  bool is_drained_ = false;
  std::array<int, 2> sockets_{-1, -1};  ///< [0] is stdin and stdout; [1] is stderr.
  std::array<bool, 2> is_open_{true, true};
  std::array<std::string, 2> texts_;
};

}  // namespace noisefloor
