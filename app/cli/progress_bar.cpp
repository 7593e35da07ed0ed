#include "app/cli/progress_bar.h"

#include <algorithm>
#include <cstdio>

#include <fmt/format.h>

#include "app/cli/interrupt.h"
#include "engine/base/system.h"

namespace noisefloor::cli {

ProgressBar::ProgressBar(double log_seconds)
    : is_terminal_(platform::has_terminal()), interval_(is_terminal_ ? 0.2 : log_seconds) {}

bool ProgressBar::is_due() const { return std::chrono::steady_clock::now() - last_ >= interval_; }

void ProgressBar::show(double fraction, std::string_view text) {
  constexpr int width = 16;
  last_ = std::chrono::steady_clock::now();
  fraction = std::clamp(fraction, 0.0, 1.0);
  std::string line;
  for (int i = 0; i < width; ++i) line += i < static_cast<int>(fraction * width) ? "█" : "░";
  line += fmt::format(" {:3}%  {}", static_cast<int>(fraction * 100), text);
  if (is_terminal_) {
    // Wrapping is off while the line is written, or a narrow terminal would scroll.
    fmt::print(stderr, "\r\x1B[?7l{}\x1B[K\x1B[?7h", line);
    is_shown_ = true;
  } else {
    fmt::print(stderr, "{}\n", line);
  }
}

Monitor ProgressBar::monitor() {
  return [this](std::string_view activity, double fraction) {
    if (is_interrupted()) throw Cancelled();
    if (is_due()) show(fraction, activity);
  };
}

void ProgressBar::clear() {
  if (is_shown_) std::fputs("\r\x1B[K", stderr);
  is_shown_ = false;
}

}  // namespace noisefloor::cli
