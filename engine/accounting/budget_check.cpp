#include "engine/accounting/budget_check.h"

#include <algorithm>

#include "engine/accounting/search.h"

namespace noisefloor {

bool BudgetCheck::fits(const History& history, Effort effort) const {
  return cost(history, target_, effort) <= target_.value;
}

bool BudgetCheck::allows(const History& taken, std::int64_t step, double noise_multiplier,
                         const std::function<History()>& upcoming) {
  if (step < approved_steps_) {
    while (phase_end_ <= step) phase_end_ += approved_[phase_++].steps;
    if (noise_multiplier >= approved_[phase_ - 1].noise_multiplier) return true;
  }
  const History planned = upcoming();
  const auto with_next = [&](std::int64_t count) {
    return concatenated(taken, slice(planned, 0, count));
  };
  const auto approve = [&](History history) {
    approved_ = std::move(history);
    approved_steps_ = total_steps(approved_);
    phase_ = 0;
    phase_end_ = 0;
    return true;
  };

  const std::int64_t remaining = total_steps(planned);
  if (approved_steps_ == 0 && fits(with_next(remaining), Effort::full))
    return approve(with_next(remaining));

  // While the user drags σ down, this runs at every step. So it first tries a quick preview of a
  // few steps ahead at 10% less noise, which leaves room for σ to fall further.
  if (step < approved_steps_) {
    const std::int64_t count = std::min<std::int64_t>(remaining, 1 + step / 16);
    History ahead = slice(planned, 0, count);
    for (Phase& phase : ahead) phase.noise_multiplier *= 0.9;
    if (fits(concatenated(taken, ahead), Effort::preview))
      return approve(concatenated(taken, ahead));
  }

  Search search{.cheapest = 1, .costliest = static_cast<double>(remaining), .limit = target_.value};
  search.guess = search.costliest;
  search.whole = true;
  for (const Effort effort : {Effort::preview, Effort::full}) {
    const auto count = search_within(search, [&](double steps) {
      return cost(with_next(static_cast<std::int64_t>(steps)), target_, effort);
    });
    if (count) return approve(with_next(static_cast<std::int64_t>(*count)));
    search.guess = 1;
  }
  return false;
}

}  // namespace noisefloor
