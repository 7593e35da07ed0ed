#include "ui/learn/director.h"

#include <QElapsedTimer>

#include "ui/text.h"

namespace noisefloor::ui {
namespace {

using namespace classroom;

constexpr int frameMilliseconds = 30;
constexpr int stepsPerFrame = 8;

template <typename Work>
std::variant<Showing, Failure, Abandoned> attempt(const Work& work) {
  try {
    return Showing(work());
  } catch (const Cancelled&) {
    return Abandoned{};
  } catch (const std::exception&) {
    return current_failure();
  }
}

}  // namespace

Director::Director() {
  frames_.setTimerType(Qt::PreciseTimer);
  frames_.setInterval(frameMilliseconds);
  connect(&frames_, &QTimer::timeout, this, &Director::askForFrame);
}

void Director::start(const Scene& scene, const RunOptions& options, bool play) {
  stop();
  options_ = options;
  if (scene.view() == View::playground) playground_ = std::make_shared<Playground>();
  isPlaying_ = playground_ && play;
  steer(scene);
}

void Director::steer(const Scene& scene) {
  scene_ = scene;
  owesFrame_ = playground_ != nullptr;
  if (playground_) {
    askForFrame();
  } else {
    perform();
  }
  Q_EMIT stateChanged();
}

void Director::stop() {
  ++take_;
  job_.cancel();
  playground_.reset();
  isPlaying_ = owesFrame_ = false;
  Q_EMIT stateChanged();
}

bool Director::isWorking() const { return playground_ ? isPlaying_ : job_.isBusy(); }

void Director::setPlaying(bool isPlaying) {
  isPlaying_ = isPlaying;
  // The frame at a pause has the exact ε.
  owesFrame_ = true;
  Q_EMIT stateChanged();
}

void Director::setWatched(bool isWatched) {
  isWatched_ = isWatched;
  isWatched ? frames_.start() : frames_.stop();
}

void Director::askForFrame() {
  if (!playground_ || !isWatched_ || job_.isBusy() || !(isPlaying_ || owesFrame_)) return;
  owesFrame_ = false;
  // It hurries to a last step that is far off, as in a page that was saved late.
  const int pace = std::clamp(scene_["steps"].is_null() ? 0 : scene_["steps"].get<int>() / 125,
                              stepsPerFrame, 200);
  job_.submit(
      [playground = playground_, scene = scene_,
       steps = isPlaying_ ? pace : 0](const LatestJob::IsStale&) {
        return attempt([&] { return playground->advance(scene, steps); });
      },
      [this](const Outcome& outcome, bool /*isCurrent*/) {
        const auto* showing = std::get_if<Showing>(&outcome);
        if (showing == nullptr) {
          stop();
          return take(outcome, true);
        }
        const auto& frame = std::get<PlaygroundFrame>(*showing);
        const Json& last = scene_["steps"];
        const bool hasEnded = !last.is_null() && frame.steps >= last.get<std::int64_t>();
        if (hasEnded) isPlaying_ = false;
        if (frame.points.empty() && !owesFrame_ && !last.is_null()) isPlaying_ = false;
        take(outcome, !owesFrame_ && (hasEnded || frame.points.empty() ||
                                      (last.is_null() && frame.steps >= usual_playground_steps)));
      });
}

void Director::perform() {
  const auto post = [this, take = take_](const auto& tell) {
    QMetaObject::invokeMethod(this, [this, take, tell] {
      if (take == take_) tell();
    });
  };
  job_.submit(
      [this, post, scene = scene_, options = options_](const LatestJob::IsStale& isStale) {
        QElapsedTimer sinceNews;
        const auto monitor = [&](std::string_view activity, double fraction) {
          if (isStale()) throw Cancelled();
          if (sinceNews.isValid() && sinceNews.elapsed() < frameMilliseconds) return;
          sinceNews.start();
          post([this, text = qs(activity), fraction] { Q_EMIT progressed(text, fraction); });
        };
        const auto watch = [&](const Showing& part) {
          post([this, part] { Q_EMIT shown(part, false); });
        };
        return attempt([&] { return classroom::perform(scene, options, monitor, watch); });
      },
      [this](const Outcome& outcome, bool isCurrent) { take(outcome, isCurrent); });
}

void Director::take(const Outcome& outcome, bool isCurrent) {
  Q_EMIT stateChanged();
  if (const auto* showing = std::get_if<Showing>(&outcome)) Q_EMIT shown(*showing, isCurrent);
  if (const auto* failure = std::get_if<Failure>(&outcome); failure != nullptr && isCurrent)
    Q_EMIT failed(qs(failure->message));
}

}  // namespace noisefloor::ui
