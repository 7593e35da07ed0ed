#include "ui/learn/scene_runner.h"

#include <QElapsedTimer>

#include "engine/training/failure.h"
#include "ui/base/text.h"

namespace noisefloor::ui {
namespace {

using namespace classroom;

constexpr int frameMilliseconds = 30;
constexpr int stepsPerFrame = 8;

template <typename Work>
std::variant<SceneResult, Failure, Abandoned> attempt(const Work& work) {
  try {
    return SceneResult(work());
  } catch (const Cancelled&) {
    return Abandoned{};
  } catch (const std::exception&) {
    return current_failure();
  }
}

}  // namespace

SceneRunner::SceneRunner() {
  frameTimer_.setTimerType(Qt::PreciseTimer);
  frameTimer_.setInterval(frameMilliseconds);
  connect(&frameTimer_, &QTimer::timeout, this, &SceneRunner::askForFrame);
}

void SceneRunner::start(const Scene& scene, const RunOptions& options, bool play) {
  stop();
  options_ = options;
  if (scene.view() == View::playground) playground_ = std::make_shared<Playground>();
  isPlaying_ = playground_ && play;
  steer(scene);
}

void SceneRunner::steer(const Scene& scene) {
  scene_ = scene;
  needsFrame_ = playground_ != nullptr;
  if (playground_) {
    askForFrame();
  } else {
    computeScene();
  }
  Q_EMIT stateChanged();
}

void SceneRunner::stop() {
  ++generation_;
  job_.cancel();
  playground_.reset();
  isPlaying_ = needsFrame_ = false;
  Q_EMIT stateChanged();
}

bool SceneRunner::isWorking() const { return playground_ ? isPlaying_ : job_.isBusy(); }

void SceneRunner::setPlaying(bool isPlaying) {
  isPlaying_ = isPlaying;
  // One more frame is computed after a pause, because only a paused frame has the exact ε.
  needsFrame_ = true;
  Q_EMIT stateChanged();
}

void SceneRunner::setPageVisible(bool isPageVisible) {
  isPageVisible_ = isPageVisible;
  isPageVisible ? frameTimer_.start() : frameTimer_.stop();
}

void SceneRunner::askForFrame() {
  if (!playground_ || !isPageVisible_ || job_.isBusy() || !(isPlaying_ || needsFrame_)) return;
  needsFrame_ = false;
  // Each frame takes more steps if the last step is far off, as in a page saved after long
  // training.
  const int pace = std::clamp(scene_["steps"].is_null() ? 0 : scene_["steps"].get<int>() / 125,
                              stepsPerFrame, 200);
  job_.submit(
      [playground = playground_, scene = scene_,
       steps = isPlaying_ ? pace : 0](const LatestJob::IsStale&) {
        return attempt([&] { return playground->advance(scene, steps); });
      },
      [this](const Outcome& outcome, bool /*isCurrent*/) {
        const auto* result = std::get_if<SceneResult>(&outcome);
        if (result == nullptr) {
          stop();
          return handleOutcome(outcome, true);
        }
        const auto& frame = std::get<PlaygroundFrame>(*result);
        const Json& last = scene_["steps"];
        const bool hasEnded = !last.is_null() && frame.steps >= last.get<std::int64_t>();
        if (hasEnded) isPlaying_ = false;
        if (frame.points.empty() && !needsFrame_ && !last.is_null()) isPlaying_ = false;
        handleOutcome(outcome,
                      !needsFrame_ && (hasEnded || frame.points.empty() ||
                                       (last.is_null() && frame.steps >= usual_playground_steps)));
      });
}

void SceneRunner::computeScene() {
  const auto post = [this, generation = generation_](const auto& callback) {
    QMetaObject::invokeMethod(this, [this, generation, callback] {
      if (generation == generation_) callback();
    });
  };
  job_.submit(
      [this, post, scene = scene_, options = options_](const LatestJob::IsStale& isStale) {
        QElapsedTimer sinceProgress;
        const auto monitor = [&](std::string_view activity, double fraction) {
          if (isStale()) throw Cancelled();
          if (sinceProgress.isValid() && sinceProgress.elapsed() < frameMilliseconds) return;
          sinceProgress.start();
          post([this, text = qs(activity), fraction] { Q_EMIT progressed(text, fraction); });
        };
        const auto watch = [&](const SceneResult& part) {
          post([this, part] { Q_EMIT shown(part, false); });
        };
        return attempt([&] { return classroom::compute_scene(scene, options, monitor, watch); });
      },
      [this](const Outcome& outcome, bool isCurrent) { handleOutcome(outcome, isCurrent); });
}

void SceneRunner::handleOutcome(const Outcome& outcome, bool isCurrent) {
  Q_EMIT stateChanged();
  if (const auto* result = std::get_if<SceneResult>(&outcome)) Q_EMIT shown(*result, isCurrent);
  if (const auto* failure = std::get_if<Failure>(&outcome); failure != nullptr && isCurrent)
    Q_EMIT failed(qs(failure->message));
}

}  // namespace noisefloor::ui
