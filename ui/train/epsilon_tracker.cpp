#include "ui/train/epsilon_tracker.h"

#include <QElapsedTimer>

#include "engine/accounting/search.h"

namespace noisefloor::ui {

namespace {

/// The last step of `whole` that fits the budget, where the first `taken` are known to.
std::int64_t lastStepWithin(const Target& budget, const History& whole, std::int64_t taken,
                            Effort effort) {
  const auto all = static_cast<double>(total_steps(whole));
  const auto last = search_within(
      {.cheapest = std::max(static_cast<double>(taken), 1.0),
       .costliest = all,
       .guess = all,
       .limit = budget.value,
       .whole = true},
      [&](double steps) { return cost(slice(whole, 0, std::llround(steps)), budget, effort); });
  return last ? std::llround(*last) : taken;
}

}  // namespace

void EpsilonTracker::begin(const RunPlan& plan, const History& taken) {
  job_.cancel();
  plan_ = plan;
  history_ = taken;
  step_ = total_steps(taken);
  noise_ = plan.noise_multiplier;
  hasEnded_ = false;
  isStale_ = forecastIsStale_ = noise_ > 0;
  milestones_ = sampleSteps(0, plan.steps, 80);
  passed_.clear();
  forecast_.clear();
  ending_.reset();
  now_ = {};
  cooldown_ = {};
  Q_EMIT updated();
}

void EpsilonTracker::record(const StepReport& report) {
  append(history_, {report.noise_multiplier, plan_.sample_rate, 1});
  step_ = report.step;
  isStale_ = plan_.noise_multiplier > 0;
  forecastIsStale_ = forecastIsStale_ || report.steered;
}

void EpsilonTracker::setNoise(double noiseMultiplier) {
  noise_ = noiseMultiplier;
  isStale_ = forecastIsStale_ = plan_.noise_multiplier > 0;
}

void EpsilonTracker::passBudget() {
  plan_.budget.reset();
  setNoise(noise_);
}

void EpsilonTracker::end() {
  ending_.reset();
  hasEnded_ = true;
  isStale_ = plan_.noise_multiplier > 0;
  cooldown_ = {};
}

void EpsilonTracker::poll() {
  if (!isStale_ || job_.isBusy() || !cooldown_.hasExpired()) return;
  isStale_ = false;
  std::vector<std::int64_t> due(milestones_.begin() + std::ssize(passed_),
                                std::ranges::upper_bound(milestones_, step_));
  std::optional<History> upcoming;
  if (std::exchange(forecastIsStale_, false) && !hasEnded_)
    upcoming = plan_.upcoming(step_, noise_);
  const Effort effort = hasEnded_ || history_.size() <= 8 ? Effort::full : Effort::preview;

  job_.submit(
      [history = history_, step = step_, delta = plan_.delta(), overhead = plan_.overhead, due,
       upcoming, effort, budget = plan_.budget,
       accountant = plan_.accountant()](const LatestJob::IsStale& isStale) {
        QElapsedTimer clock;
        clock.start();
        const History whole = concatenated(history, upcoming.value_or(History()));
        const auto pointsAt = [&](const std::vector<std::int64_t>& steps) {
          std::vector<EpsilonPoint> points;
          for (const std::int64_t at : steps) {
            if (isStale()) break;
            const bool isLast = at == total_steps(whole);
            points.push_back(epsilonPoint(static_cast<double>(at), slice(whole, 0, at), delta,
                                          isLast ? effort : Effort::preview, overhead));
          }
          return points;
        };
        Answer answer{pointsAt(due),
                      epsilonPoint(static_cast<double>(step), history, delta, effort, overhead)};
        if (upcoming)
          answer.forecast =
              pointsAt(sampleSteps(step, total_steps(whole), whole.size() > 8 ? 10 : 24));
        if (upcoming && !isStale() && !answer.forecast->empty()) {
          Ending& ending = answer.ending.emplace(
              total_steps(whole),
              answer.forecast->back().epsilon.at(static_cast<std::size_t>(accountant)));
          if (budget && ending.epsilon > budget->value && cost(whole, *budget) > budget->value) {
            ending.step = lastStepWithin(*budget, whole, step, effort);
          } else if (budget) {
            ending.epsilon = std::min(ending.epsilon, budget->value);
          }
        }
        answer.milliseconds = clock.elapsed();
        return answer;
      },
      [this](const Answer& answer, bool /*isCurrent*/) { handleAnswer(answer); });
}

void EpsilonTracker::handleAnswer(const Answer& answer) {
  passed_.insert(passed_.end(), answer.passed.begin(), answer.passed.end());
  now_ = answer.now;
  if (answer.forecast) forecast_ = *answer.forecast;
  if (answer.forecast && !hasEnded_) ending_ = answer.ending;
  std::erase_if(forecast_,
                [&](const EpsilonPoint& point) { return hasEnded_ || point.x <= now_.x; });
  if (!forecast_.empty()) forecast_.insert(forecast_.begin(), now_);
  // Training needs the cores, so accounting takes a quarter of one at most.
  if (!hasEnded_)
    cooldown_.setRemainingTime(std::clamp<qint64>(3 * answer.milliseconds, 120, 1500));
  Q_EMIT updated();
}

std::vector<EpsilonPoint> EpsilonTracker::curve() const {
  if (now_.x == 0) return {};
  std::vector<EpsilonPoint> points{
      epsilonPoint(0, {}, plan_.delta(), Effort::preview, plan_.overhead)};
  std::ranges::copy_if(passed_, std::back_inserter(points),
                       [&](const EpsilonPoint& point) { return point.x < now_.x; });
  points.push_back(now_);
  return points;
}

double EpsilonTracker::spent() const {
  if (plan_.noise_multiplier == 0) return INFINITY;
  const double computed = now_.epsilon.at(static_cast<std::size_t>(plan_.accountant()));
  // The engine takes no step that it has not shown to fit the budget.
  return plan_.budget ? std::min(computed, plan_.budget->value) : computed;
}

double EpsilonTracker::expected() const {
  return forecast_.empty()
             ? spent()
             : forecast_.back().epsilon.at(static_cast<std::size_t>(plan_.accountant()));
}

}  // namespace noisefloor::ui
