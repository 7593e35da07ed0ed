#include "ui/runs/background_run.h"

#include <thread>

#include "engine/runs/run_thread.h"
#include "ui/base/text.h"

namespace noisefloor::ui {

std::string trainToEnd(const Experiment& experiment, const RunOptions& options,
                       const Monitor& monitor, QStringList& notices) {
  RunThread thread;
  thread.start(experiment, options);
  Activity now{"Reading the data"};
  double steps = 1;
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(20))) {
    for (const auto& [job, progress] : thread.drain()) {
      if (const auto* activity = std::get_if<Activity>(&progress)) now = *activity;
      if (const auto* started = std::get_if<Started>(&progress))
        steps = static_cast<double>(started->plan.steps);
      if (const auto* step = std::get_if<StepReport>(&progress))
        now = {"Training the Release run", static_cast<double>(step->step) / steps};
      if (const auto* notice = std::get_if<Notice>(&progress)) notices << qs(notice->text);
      if (const auto* failure = std::get_if<Failure>(&progress)) throw InputError(failure->message);
      if (const auto* result = std::get_if<RunResult>(&progress)) return result->id;
    }
    monitor(now.text, now.fraction);
  }
}

}  // namespace noisefloor::ui
