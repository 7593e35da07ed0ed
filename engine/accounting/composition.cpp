#include "engine/accounting/composition.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>
#include <numeric>

#include <unsupported/Eigen/FFT>

#include "engine/accounting/loss_moments.h"

namespace noisefloor {
namespace {

using Complex = std::complex<double>;

/// Bounds the error of one Fourier coefficient of a unit mass: five roundings in each of 20 passes
/// (Higham 2002, chapter 24). It also covers rounding in the masses and in taking powers.
constexpr double coefficient_error = 1.2e-14;
/// The tilted mass that each side of the window may leave out.
constexpr double outside_mass = 1e-12;
/// A coefficient whose bound is below this is taken as zero, and this as its error.
constexpr double negligible = 1e-30;

template <typename Number>
Number power(Number base, std::int64_t exponent) {
  Number result = 1;
  for (; exponent > 1; exponent /= 2) {
    if (exponent % 2 == 1) result *= base;
    base *= base;
  }
  return result * base;
}

/// Tilts and normalises `loss`. Returns the log of the scale taken out, with the tilt measured from
/// index 0.
long double apply_tilt(GridLoss& loss, double tilt) {
  auto& mass = loss.mass;
  // Measuring from the greatest tilted mass keeps every factor that matters in range.
  std::int64_t anchor = 0;
  double peak = -infinity;
  for (std::int64_t i = 0; i < std::ssize(mass); ++i) {
    const double rough =
        std::logb(mass[i]) * std::numbers::ln2 + tilt * static_cast<double>(loss.place(i));
    if (rough > peak) {
      peak = rough;
      anchor = loss.place(i);
    }
  }
  long double total = 0;
  for (std::int64_t i = 0; i < std::ssize(mass); ++i) {
    if (mass[i] > 0) mass[i] *= std::exp(tilt * static_cast<double>(loss.place(i) - anchor));
    total += mass[i];
  }
  const auto divisor = static_cast<double>(total);
  for (double& value : mass) value /= divisor;
  return std::log(static_cast<long double>(divisor)) +
         static_cast<long double>(tilt) * static_cast<long double>(loss.first + anchor);
}

/// The least of 2ᵏ and 3·2ᵏ that holds `points`.
std::int64_t fft_size(double points) {
  const auto whole = static_cast<std::int64_t>(
      std::bit_ceil(static_cast<std::uint64_t>(std::clamp(points, 64.0, 1e15))));
  return static_cast<double>(whole) * 0.75 >= points ? whole / 4 * 3 : whole;
}

std::int64_t wrapped(std::int64_t index, std::int64_t size) { return (index % size + size) % size; }

/// One Fourier coefficient of the sum so far that is not negligible.
struct Coefficient {
  std::int64_t frequency;
  Complex value = 1;
  double bound = 1;  ///< What |value| would be if every error pushed outwards.
};

/// Fills the first `count` of the loss's Fourier coefficients by direct sums, which beats an FFT
/// when they are few. Returns a bound on their error beyond coefficient_error, at frequency 0, and
/// its growth with each frequency.
std::pair<double, double> low_frequencies(const GridLoss& loss, std::int64_t size,
                                          std::int64_t count, std::span<Complex> spectrum) {
  // Each term turns by its own angle from one frequency to the next. Groups of them are added up
  // first, so that rounding errors stay few.
  constexpr std::size_t group = 16;
  std::fill_n(spectrum.begin(), count, 0);
  for (std::size_t first = 0; first < loss.mass.size(); first += group) {
    std::array<double, group> real{};
    std::array<double, group> imaginary{};
    std::array<double, group> cosine{};
    std::array<double, group> sine{};
    for (std::size_t i = 0; i < group && first + i < loss.mass.size(); ++i) {
      const std::int64_t place =
          wrapped(loss.first + loss.place(first + i) + size / 2, size) - size / 2;
      const double angle =
          -2 * std::numbers::pi * static_cast<double>(place) / static_cast<double>(size);
      real[i] = loss.mass[first + i];
      cosine[i] = std::cos(angle);
      sine[i] = std::sin(angle);
    }
    for (Complex& coefficient : spectrum.first(count)) {
      coefficient += Complex(std::reduce(real.begin(), real.end()),
                             std::reduce(imaginary.begin(), imaginary.end()));
      for (std::size_t i = 0; i < group; ++i) {
        const double turned = real[i] * cosine[i] - imaginary[i] * sine[i];
        imaginary[i] = real[i] * sine[i] + imaginary[i] * cosine[i];
        real[i] = turned;
      }
    }
  }
  // An angle has three roundings of up to π, and its sine, its cosine and a turn have five more.
  constexpr double rounding = 0x1p-53;
  return {static_cast<double>(loss.mass.size()) / group * rounding, 15 * rounding};
}

/// Leaves Σ_{j ≥ k} values_j · decay^(j − k) at each k.
void sum_from_top(std::vector<double>& values, double decay) {
  for (std::size_t k = values.size() - 1; k-- > 0;) values[k] += decay * values[k + 1];
}

}  // namespace

double expected_error(std::int64_t steps) {
  return 2 * outside_mass + 10 * coefficient_error * static_cast<double>(steps + 1);
}

std::optional<Composition> compose(std::span<const GridLoss> losses, double tilt,
                                   std::int64_t max_points) {
  Composition sum;
  sum.tilt = tilt;
  std::vector<GridLoss> tilted(losses.begin(), losses.end());
  long double log_scale = 0;
  for (GridLoss& loss : tilted) {
    log_scale += static_cast<long double>(loss.steps) * apply_tilt(loss, tilt);
    sum.infinite += static_cast<double>(loss.steps) * loss.infinite;
  }
  // Tilting moves mass upwards, so the plain sum's lower end serves the tilted one too.
  const double low = std::floor(LossMoments(losses).tail(outside_mass, -1).index) - 1;
  const double high = std::ceil(LossMoments(tilted).tail(outside_mass, +1).index) + 1;
  if (!(high - low < static_cast<double>(max_points)) || !(std::abs(low) < 1e15)) {
    return std::nullopt;
  }
  const std::int64_t size = fft_size(high - low + 1);
  sum.first = static_cast<std::int64_t>(low);
  sum.log_factor_at_first = static_cast<double>(log_scale - static_cast<long double>(tilt) * low);

  // Each thread caches an FFT plan for every size that it uses, except the rare large ones.
  thread_local Eigen::FFT<double> cached;
  Eigen::FFT<double> temporary;
  Eigen::FFT<double>& fft = size <= (1 << 19) ? cached : temporary;
  fft.SetFlag(Eigen::FFT<double>::HalfSpectrum);

  const std::int64_t half = size / 2 + 1;
  std::vector<double> folded(size);
  std::vector<Complex> spectrum(half);
  std::vector<Coefficient> product;
  // The widest loss comes first, since it leaves the fewest coefficients to the others.
  std::ranges::stable_sort(tilted, std::greater(),
                           [](const GridLoss& loss) { return loss.place(loss.mass.size() - 1); });
  for (const GridLoss& loss : tilted) {
    const bool is_first = &loss == tilted.data();
    std::pair<double, double> more_error;
    if (!is_first && product.back().frequency * std::ssize(loss.mass) < 8 * size) {
      more_error = low_frequencies(loss, size, product.back().frequency + 1, spectrum);
    } else {
      std::ranges::fill(folded, 0);
      for (std::size_t i = 0; i < loss.mass.size(); ++i)
        folded[wrapped(loss.first + loss.place(i), size)] += loss.mass[i];
      fft.fwd(spectrum.data(), folded.data(), size);
    }
    const double vanishing = std::pow(negligible, 1 / static_cast<double>(loss.steps));
    for (std::int64_t k = 0; is_first && k < half; ++k) {
      if (k == 0 || std::sqrt(std::norm(spectrum[k])) + coefficient_error >= vanishing)
        product.push_back({k});
    }
    for (auto& [k, value, bound] : product) {
      const double outer = std::sqrt(std::norm(spectrum[k])) + coefficient_error +
                           more_error.first + more_error.second * static_cast<double>(k);
      bound = outer < vanishing ? 0 : bound * power(outer, loss.steps);
      if (bound >= negligible) value *= power(spectrum[k], loss.steps);
    }
    std::erase_if(product, [](const Coefficient& one) {
      return one.bound < negligible && one.frequency > 0;
    });
  }

  double squared_error = 8 * negligible * negligible * static_cast<double>(half);
  std::ranges::fill(spectrum, 0);
  for (const auto& [k, value, bound] : product) {
    const double modulus = std::sqrt(std::norm(value));
    const double error = std::abs(bound - modulus) + coefficient_error * modulus + 2 * negligible;
    squared_error += 2 * error * error;
    spectrum[k] = value;
  }
  // Parseval's identity, then Cauchy–Schwarz against weights that decay at the tilt.
  const double squared_weights =
      std::min(static_cast<double>(size), 1 / std::abs(std::expm1(-2 * tilt)));
  sum.error =
      std::sqrt(squared_error / static_cast<double>(size) * squared_weights) + 2 * outside_mass;

  fft.inv(folded.data(), spectrum.data(), size);
  std::ranges::rotate(folded, folded.begin() + wrapped(sum.first, size));
  sum.tilted = std::move(folded);
  return sum;
}

DeltaCurve::DeltaCurve(Composition composition, double spacing)
    : sum_(std::move(composition)), spacing_(spacing) {
  // With b = e^−spacing, 1 − bⁿ = (1 − b) + b·(1 − bⁿ⁻¹): a recurrence in which nothing cancels.
  const double untilt = std::exp(-sum_.tilt);
  const double gained = -std::expm1(-spacing);
  const double carried = std::exp(-spacing - sum_.tilt);
  double above = 0;
  double delta = 0;
  for (std::size_t k = sum_.tilted.size(); k-- > 0;) {
    const double mass = sum_.tilted[k];
    delta = gained * above + carried * delta;
    sum_.tilted[k] = std::max(delta, 0.0);
    above = untilt * (above + mass);
  }
}

double DeltaCurve::at_index(std::int64_t index) const {
  if (index < sum_.first) return 1;
  const std::int64_t place = std::min(index - sum_.first, std::ssize(sum_.tilted) - 1);
  const double finite =
      (sum_.tilted[place] + sum_.error) * std::exp(sum_.log_factor(sum_.first + place));
  return std::min((finite + sum_.infinite) * (1 + 1e-8), 1.0);
}

double DeltaCurve::delta(double epsilon) const {
  const double below = std::floor(std::min(epsilon / spacing_, 1e18));
  const auto index = static_cast<std::int64_t>(below);
  const double to_next = std::clamp((below + 1) * spacing_ - epsilon, 0.0, spacing_);
  return std::lerp(at_index(index + 1), at_index(index),
                   std::expm1(-to_next) / std::expm1(-spacing_));
}

double DeltaCurve::epsilon(double delta) const {
  std::int64_t fails = 0;
  std::int64_t holds = std::max<std::int64_t>(sum_.first + std::ssize(sum_.tilted), 1);
  if (at_index(fails) <= delta) return 0;
  if (!(at_index(holds) <= delta)) return infinity;
  while (holds - fails > 1) {
    const std::int64_t middle = std::midpoint(fails, holds);
    (at_index(middle) <= delta ? holds : fails) = middle;
  }
  const double slack = (delta - at_index(holds)) / (at_index(fails) - at_index(holds));
  return static_cast<double>(holds) * spacing_ + std::log1p(slack * std::expm1(-spacing_));
}

double DeltaCurve::allowance(double epsilon) const {
  const auto top = static_cast<double>(sum_.first + std::ssize(sum_.tilted));
  return sum_.error *
         std::exp(sum_.log_factor(static_cast<std::int64_t>(std::min(epsilon / spacing_, top))));
}

double epsilon_by_best_test(Composition with, Composition without, double spacing, double delta) {
  sum_from_top(with.tilted, std::exp(-with.tilt));
  sum_from_top(without.tilted, std::exp(-without.tilt - spacing));
  const std::int64_t end =
      std::min(with.first + std::ssize(with.tilted), without.first + std::ssize(without.tilted));
  double best = 0;
  for (std::int64_t k = std::max(with.first, without.first); k < end; ++k) {
    const double p = (with.tilted[k - with.first] - with.error) * std::exp(with.log_factor(k));
    if (!(p > delta && p <= 1)) continue;
    const double log_q =
        std::log(std::max(without.tilted[k - without.first], 0.0) + without.error) +
        without.log_factor(k) - static_cast<double>(k) * spacing;
    best = std::max(best, std::log(p - delta) - log_q);
  }
  return best * (1 - 1e-7);
}

}  // namespace noisefloor
