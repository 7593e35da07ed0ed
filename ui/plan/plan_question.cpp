#include "ui/plan/plan_question.h"

#include <QDeadlineTimer>

#include "engine/accounting/gdp.h"
#include "engine/accounting/risk.h"
#include "engine/accounting/rows_per_person.h"
#include "engine/base/error.h"
#include "ui/base/text.h"

namespace noisefloor::ui {
namespace {

using Q = PlanQuestion;

/// Epochs that come to exactly `steps`, with as few digits as that allows.
double epochsFor(std::int64_t steps, const Plan& plan) {
  const double exact = static_cast<double>(steps) * plan.rate();
  for (int digits = 1; digits < 15; ++digits) {
    const double unit = std::pow(10.0, std::floor(std::log10(exact)) + 1 - digits);
    const double epochs = *parse_number(format_number(std::floor(exact / unit) * unit, digits));
    if (steps_for_epochs(epochs, static_cast<double>(plan.records),
                         static_cast<double>(plan.batch_size)) == steps)
      return epochs;
  }
  return exact;
}

double solve(const PlanQuestion& question) {
  const Plan plan = question.plan();
  const Target target{question.values[Q::epsilon], question.values[Q::delta]};
  switch (question.unknown) {
    case Q::records:
      return static_cast<double>(calibrate_records(plan, target));
    case Q::batchSize:
      return static_cast<double>(calibrate_batch_size(plan, target));
    case Q::epochs:
      if (const std::int64_t steps = calibrate_steps(plan, target); steps > 0)
        return epochsFor(steps, plan);
      refuse("even one step would cost more than the target; add noise, or use a smaller batch");
    case Q::noise:
      return std::min(round_up(calibrate_noise(plan, target), 5), max_noise_multiplier);
    case Q::delta:
      if (const double delta = round_up(prv_delta(plan.history(), target.value), 3); delta < 1)
        return delta;
      refuse("no δ below 1 gives this ε; add noise");
    default:
      return round_up(epsilon(plan.history(), target.delta, Accountant::prv), 3);
  }
}

QList<double> logSpaced(double least, double most, int count) {
  QList<double> values;
  for (int i = 0; i < count; ++i)
    values << least * std::pow(most / least, static_cast<double>(i) / (count - 1));
  return values;
}

QList<QPointF> contour(const HeatMap& map, double level) {
  QList<QPointF> points;
  for (qsizetype i = 0; i + 1 < map.values.size(); ++i) {
    const qsizetype column = i % map.xs.size();
    const double left = map.values[i];
    const double right = map.values[i + 1];
    if (column + 1 == map.xs.size() || !(left >= level && level > right && right > 0)) continue;
    const double share = std::log(left / level) / std::log(left / right);
    points.append({map.xs[column] * std::pow(map.xs[column + 1] / map.xs[column], share),
                   map.ys[i / map.xs.size()]});
  }
  std::ranges::stable_sort(points, {}, &QPointF::x);
  return points;
}

}  // namespace

Plan PlanQuestion::plan() const {
  return {.noise_multiplier = values[noise],
          .records = std::llround(values[records]),
          .batch_size = std::llround(values[batchSize]),
          .epochs = values[epochs]};
}

PlanAnswer answer(PlanQuestion question, Effort effort) {
  PlanAnswer result{question};
  try {
    result.solved.values.at(question.unknown) = solve(question);
    const History history = result.solved.plan().history();
    const double delta = result.solved.values[Q::delta];
    const std::int64_t steps = total_steps(history);
    result.total = epsilonPoint(static_cast<double>(steps), history, delta, Effort::full);
    if (effort == Effort::full) result.note = qs(prv_epsilon(history, delta).note);
    if (effort == Effort::full && question.rowsPerPerson > 1)
      result.forPerson = epsilon_for_rows(history, delta, question.rowsPerPerson);
    result.overSteps = {{}};
    for (const std::int64_t step : sampleSteps(0, steps, effort == Effort::full ? 24 : 10)) {
      result.overSteps.push_back(step == steps ? result.total
                                               : epsilonPoint(static_cast<double>(step),
                                                              slice(history, 0, step), delta,
                                                              Effort::preview));
    }
    result.profile = privacy_profile(history, effort);
    result.estimatedMu = central_limit_mu(history);
    result.boundingMu = bounding_mu(result.profile);
  } catch (const std::exception& error) {
    result.problem = qs(error.what());
  }
  return result;
}

std::optional<NearbyPlans> nearbyPlans(const PlanQuestion& solved,
                                       const LatestJob::IsStale& isStale) {
  const QDeadlineTimer gracePeriod(300);
  const auto& values = solved.values;
  NearbyPlans result{solved};
  HeatMap& map = result.map;
  map.name = "ε";
  map.xs =
      logSpaced(values[Q::noise] / 2, std::min(values[Q::noise] * 3, max_noise_multiplier), 13);
  const double leastBatch = std::max(values[Q::batchSize] / 6, 1.0);
  map.ys = logSpaced(
      leastBatch,
      std::max(std::min(values[Q::batchSize] * 16, values[Q::records]), leastBatch * 1.01), 9);
  try {
    for (const double batch : map.ys) {
      for (const double noise : map.xs) {
        if (gracePeriod.hasExpired() && isStale()) return std::nullopt;
        Plan plan = solved.plan();
        plan.noise_multiplier = noise;
        plan.batch_size = std::min<std::int64_t>(std::llround(batch), plan.records);
        map.values << epsilon(plan.history(), values[Q::delta], Accountant::prv, Effort::preview);
      }
    }
    QList<double> noises = logSpaced(map.xs.front(), map.xs.back(), 19);
    noises.insert(std::ranges::lower_bound(noises, values[Q::noise]), values[Q::noise]);
    for (const double noise : noises) {
      Plan plan = solved.plan();
      plan.noise_multiplier = noise;
      result.overNoise.push_back(
          epsilonPoint(noise, plan.history(), values[Q::delta], Effort::preview));
    }
  } catch (const InputError&) {
    return NearbyPlans{solved};  // Nearby plans exceed the accountants' limits.
  }
  result.sameEpsilon = contour(map, values[Q::epsilon]);
  return result;
}

}  // namespace noisefloor::ui
