#pragma once

#include <functional>

#include <QString>

namespace noisefloor::ui {

/// What the toolbar's buttons do on a page. A button with nothing to do is disabled.
struct PageCommands {
  QString whatRunDoes;
  std::function<void()> run;
  std::function<void()> pause;
  std::function<void()> step;
  std::function<void()> stop;
  bool isRunPrimary = false;  ///< Whether Run is the page's usual next step.
};

}  // namespace noisefloor::ui
