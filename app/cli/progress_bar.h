#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "engine/base/monitor.h"

namespace noisefloor::cli {

inline constexpr double usual_log_seconds = 5;

/// One line on standard error. A terminal sees it redrawn in place; a log gets a line now and then.
class ProgressBar {
 public:
  /// `log_seconds` is the time between two lines of a log.
  explicit ProgressBar(double log_seconds = usual_log_seconds);
  ~ProgressBar() { clear(); }
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  /// Whether it is time for another line, so that the caller need not prepare one that is dropped.
  bool is_due() const;
  void show(double fraction, std::string_view text);
  /// A Monitor that draws this bar, and throws Cancelled after an interrupt.
  Monitor monitor();
  /// Erases the bar, so that other output starts on a clean line.
  void clear();

 private:
  bool is_terminal_;
  std::chrono::duration<double> interval_;
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace noisefloor::cli
