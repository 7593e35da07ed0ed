#pragma once

#include "engine/accounting/history.h"

namespace noisefloor {

inline constexpr std::int64_t max_rows_per_person = 1000;

/// An upper bound on ε for a person who has `rows` rows, when `history` samples and clips each row
/// by itself. A step then holds Binomial(rows, q) of them, so its output is a mixture of Gaussians
/// (Ganesh 2024, "Tight group-level DP guarantees for DP-SGD with sampling"). The losses go on a
/// grid as in step_loss.h. It is infinite without noise.
double epsilon_for_rows(const History& history, double delta, std::int64_t rows);

}  // namespace noisefloor
