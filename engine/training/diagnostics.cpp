#include "engine/training/diagnostics.h"

#include <numbers>

namespace noisefloor {

Tensor cosine_to_unclipped(const ClippedBatch& batch) {
  const Tensor clipped = batch.sums.sum(0).to(at::kDouble);
  const Tensor plain = batch.unclipped.sum(0).to(at::kDouble);
  return clipped.dot(plain) / (clipped.norm() * plain.norm());
}

std::vector<StepReport> read_back(const std::vector<UnreadStep>& steps, bool with_exact_values) {
  if (steps.empty()) return {};
  std::vector<Tensor> batches;
  std::vector<Tensor> signals;
  for (const UnreadStep& step : steps) {
    batches.push_back(step.batch.all);
    signals.push_back(step.signal);
  }
  const Tensor lengths = at::stack(signals).cpu();
  const Tensor values = with_exact_values ? at::cat(batches, 1).cpu() : Tensor();
  std::vector<StepReport> reports;
  for (std::int64_t begin = 0; const UnreadStep& step : steps) {
    StepReport& report = reports.emplace_back(step.report);
    if (!with_exact_values) continue;
    describe_batch({values.narrow(1, begin, step.batch.all.size(1))}, report);
    begin += report.drawn;
    report.signal = lengths[std::ssize(reports) - 1].item<double>();
    report.noise = step.noise;
    if (!step.cosine.defined()) continue;
    report.turn =
        std::acos(std::clamp(step.cosine.item<double>(), -1.0, 1.0)) * 180 / std::numbers::pi;
  }
  return reports;
}

std::int64_t describe_batch(const BatchValues& batch, StepReport& report) {
  const BatchValues dense{batch.all.contiguous()};
  const auto losses = elements<const float>(dense.losses());
  const auto squares = elements<const float>(dense.squared_norms());
  const std::int64_t groups = dense.all.size(0) - 1;
  const std::int64_t n = std::ssize(losses);
  std::vector<float> norms;
  std::vector<double> layer_totals(groups);
  double loss = 0;
  for (std::int64_t i = 0; i < n; ++i) {
    float square = 0;
    for (std::int64_t group = 0; group < groups; ++group) square += squares[group * n + i];
    if (!std::isfinite(square)) continue;
    for (std::int64_t group = 0; group < groups; ++group)
      layer_totals[group] += squares[group * n + i];
    norms.push_back(std::sqrt(square));
    loss += losses[i];
  }
  report.drawn = n;
  report.dropped = n - std::ssize(norms);
  if (norms.empty()) return 0;

  const auto count = static_cast<double>(norms.size());
  const auto percentile = [&](double share) {
    const auto place = norms.begin() + std::lround(share * (count - 1));
    std::ranges::nth_element(norms, place);
    return *place;
  };
  report.loss = loss / count;
  report.norm_low = percentile(0.1);
  report.norm_median = percentile(0.5);
  report.norm_high = percentile(0.9);
  for (const double total : layer_totals)
    report.layer_norms.push_back(static_cast<float>(std::sqrt(total / count)));
  const auto unclipped =
      std::ranges::count_if(norms, [&](float norm) { return norm <= report.max_grad_norm; });
  report.share_clipped = 1 - static_cast<double>(unclipped) / count;
  return unclipped;
}

}  // namespace noisefloor
