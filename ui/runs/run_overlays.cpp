#include "ui/runs/run_overlays.h"

#include "engine/store/workspace.h"
#include "ui/base/text.h"
#include "ui/charts/epsilon_curves.h"

namespace noisefloor::ui {
namespace {

Overlay overlayOf(const StoredRun& run) {
  const RunEntry& entry = run.entry;
  Overlay overlay{qs(entry.title())};
  for (const Evaluation& test : run.evaluations) {
    const auto step = static_cast<double>(test.step);
    overlay.loss.append({step, test.loss});
    overlay.quality.append({step, chartedScore(test)});
  }
  if (entry.noise_multiplier == 0) return overlay;
  overlay.epsilon.append(QPointF());
  for (const std::int64_t step : sampleSteps(0, entry.steps, 16))
    overlay.epsilon.append({static_cast<double>(step),
                            run.plan.overhead.epsilon(slice(run.charged, 0, step), run.plan.delta(),
                                                      run.plan.accountant(), Effort::preview)});
  return overlay;
}

}  // namespace

void RunOverlays::load(const fs::path& workspace, std::vector<RunEntry> runs) {
  runs.resize(std::min(runs.size(), most));
  std::string key;
  for (const RunEntry& run : runs)
    key += fmt::format("{} {} {} {}\n", run.id, run.steps, run.status, run.name);
  if (std::exchange(requestedKey_, key) == key) return;
  const auto work = [workspace, runs](const LatestJob::IsStale& isStale) {
    QList<Overlay> overlays;
    try {
      for (const RunEntry& run : runs) {
        if (!isStale()) overlays << overlayOf(Workspace(workspace).run(run.id));
      }
    } catch (const std::exception&) {
      // A run has just been deleted. RunList will signal the change, and the rest are loaded then.
      overlays.clear();
    }
    return overlays;
  };
  job_.submit(work, [this](const QList<Overlay>& overlays, bool isCurrent) {
    if (isCurrent) Q_EMIT loaded(overlays);
  });
}

}  // namespace noisefloor::ui
