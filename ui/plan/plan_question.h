#pragma once

#include <optional>

#include "engine/accounting/calibration.h"
#include "ui/base/latest_job.h"
#include "ui/charts/epsilon_curves.h"

// The Plan page's arithmetic. It runs off the window's thread.
namespace noisefloor::ui {

/// Six quantities, of which any five settle the sixth.
struct PlanQuestion {
  enum Quantity : std::uint8_t { records, batchSize, epochs, noise, delta, epsilon, quantityCount };

  std::array<double, quantityCount> values{60'000, 256, 60, 1.1, 1e-5, 3};
  Quantity unknown = epsilon;
  std::int64_t rowsPerPerson = 1;

  Plan plan() const;
};

struct PlanAnswer {
  PlanQuestion
      solved;       ///< With the unknown filled in, rounded to the side that keeps the guarantee.
  QString problem;  ///< If there is no answer.
  QString note;
  EpsilonPoint total;
  std::optional<double> forPerson;  ///< ε for a person with rowsPerPerson rows, if above 1 row.
  std::vector<EpsilonPoint> overSteps;
  PrivacyProfile profile;
  double estimatedMu = 0;
  double boundingMu = 0;
};

PlanAnswer answer(PlanQuestion question, Effort effort);

/// How ε changes around a solved plan.
struct NearbyPlans {
  PlanQuestion centre;
  std::vector<EpsilonPoint> overNoise;
  HeatMap map;
  QList<QPointF> sameEpsilon;  ///< The σ for each batch size at which ε is the plan's.
};

/// Returns nothing if the inputs have changed and the work has already taken more than 300 ms.
std::optional<NearbyPlans> nearbyPlans(const PlanQuestion& solved,
                                       const LatestJob::IsStale& isStale);

}  // namespace noisefloor::ui
