#pragma once

#include "engine/accounting/history.h"

// Gaussian differential privacy (Dong, Roth and Su 2022).
namespace noisefloor {

/// δ(ε) = Φ(−ε/μ + μ/2) − e^ε Φ(−ε/μ − μ/2) of a μ-GDP mechanism (Corollary 2.13). Exact.
double gaussian_delta(double mu, double epsilon);

/// The inverse of gaussian_delta in ε, from above, to about 1e-12.
double gaussian_epsilon(double mu, double delta);

/// The least μ with gaussian_delta(μ, ε) ≥ δ, from above.
double gaussian_mu(double epsilon, double delta);

/// μ² = Σ steps · q² · (exp(1/σ²) − 1), the central limit of Bu et al. (2020). It is an estimate
/// and errs either way: in one case it gives ε = 3.24 where the truth is 5.37.
double central_limit_mu(const History& history);

/// μ of the Gaussian mechanism that the history would be with every record in every batch.
double unsampled_mu(const History& history);

}  // namespace noisefloor
