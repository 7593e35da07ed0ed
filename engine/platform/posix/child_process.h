#pragma once

#include <array>
#include <chrono>
#include <string>
#include <vector>

namespace noisefloor {

/// A program that this one writes lines to and reads lines from. It is in a process group of its
/// own, so that Ctrl+C reaches only this one.
class ChildProcess {
 public:
  /// The first word is a path, or is looked for in $PATH.
  explicit ChildProcess(std::vector<std::string> command);
  /// Ends it, if it has not ended.
  ~ChildProcess();
  ChildProcess(const ChildProcess&) = delete;
  ChildProcess& operator=(const ChildProcess&) = delete;

  /// A program that has ended is no fault here; reading tells of it.
  void write_line(const std::string& line) const;
  /// The whole lines that have come to its standard output, after waiting up to `patience` for any.
  std::vector<std::string> read_lines(std::chrono::milliseconds patience);
  /// Whether it has ended, and all its output is read.
  bool has_ended() const { return has_exited_ && is_drained_; }
  /// The start of its standard error.
  const std::string& errors() const { return texts_[1]; }

 private:
  bool reap();

  int id_ = 0;
  bool has_exited_ = false;
  bool is_drained_ = false;
  std::array<int, 2> sockets_{-1, -1};  ///< Its input and output; its errors.
  std::array<bool, 2> is_open_{true, true};
  std::array<std::string, 2> texts_;
};

}  // namespace noisefloor
