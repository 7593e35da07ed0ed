#pragma once

#include <map>

#include "engine/compute/random/stream.h"
#include "engine/spec/released.h"

namespace noisefloor {

/// Gaussian queries about the units, which together cost one Gaussian release at `sigma`.
///
/// Each query takes a share of that budget, and gets noise of sensitivity · σ / √share. The shares
/// add up to at most 1, so a query and its share may depend on earlier answers.
class Queries {
 public:
  Queries(const Key& key, Purpose purpose, double sigma, double threshold_delta = 0)
      : key_(key), purpose_(purpose), sigma_(sigma), threshold_delta_(threshold_delta) {}
  virtual ~Queries() = default;
  Queries(const Queries&) = delete;
  Queries& operator=(const Queries&) = delete;

  /// The share that is not yet spent.
  double left() const { return left_; }

  /// The standard deviation of an answer of sensitivity 1 at this share.
  double noise(double share) const { return sigma_ / std::sqrt(share); }

  /// `exact` with noise. One unit moves it by at most `sensitivity`, in L2.
  virtual std::vector<double> sums(std::vector<double> exact, double sensitivity, double share);

  using Counts = std::map<std::string, double>;

  struct Selection {
    Counts counts;  ///< With noise.
    double threshold = 0;
  };

  /// The names whose noisy counts pass a threshold. One unit adds to at most `most_names` counts,
  /// by at most 1 in L2. A name that no other unit has passes with probability at most
  /// `delta_share` of the thresholds' δ.
  virtual Selection select(const Counts& exact, double share, double delta_share,
                           int most_names = 1);

  /// Marks a value that was computed from answers, settings and the files' layout alone.
  template <typename T>
  Released<T> release(T value) const {
    return Released<T>(std::move(value));
  }

 private:
  Key key_;
  Purpose purpose_;
  double sigma_;
  double threshold_delta_;
  double left_ = 1;
  double delta_left_ = 1;
  std::uint32_t query_count_ = 0;
};

/// `count` plus Laplace noise, as a whole number. It costs (ε, 0) where one unit moves the count by
/// at most 1. Counts of disjoint sets of units cost that together, and differ in `number`.
std::int64_t noisy_count(std::int64_t count, double epsilon, const Key& key, std::uint32_t number);

}  // namespace noisefloor
