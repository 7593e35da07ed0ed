#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "engine/base/monitor.h"

namespace noisefloor::cli {

/// One line on standard error. A terminal sees it redrawn in place; a log gets a line now and then.
class ProgressBar {
 public:
  ProgressBar();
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
  bool is_shown_ = false;
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace noisefloor::cli
