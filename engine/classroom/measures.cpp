#include "engine/classroom/measures.h"

#include <numeric>

#include "engine/accounting/risk.h"
#include "engine/base/text.h"

namespace noisefloor::classroom {
namespace {

Measure with_text(const char* name, double value, const std::string& text) {
  return {name, value, std::isnan(value) ? "–" : text};
}
Measure measured(const char* name, double value) {
  return with_text(name, value, format_number(value, 3));
}
Measure two_places(const char* name, double value) {
  return with_text(name, value, fmt::format("{:.2f}", value));
}
Measure count(const char* name, std::int64_t value) {
  return {name, static_cast<double>(value), format_count(value)};
}
Measure share(const char* name, double value) {
  return with_text(name, value,
                   fmt::format("{:.{}f}%", 100 * value, value < 0.0995 && value > 0 ? 1 : 0));
}
Measure share_at_most(const char* name, double value) {
  return with_text(name, value, format_number(round_up(100 * value, 2)) + '%');
}
Measure at_most(const char* name, double epsilon) {
  return with_text(name, epsilon, format_epsilon(epsilon));
}
Measure at_least(const char* name, double epsilon) {
  return with_text(name, epsilon, fmt::format("{:.2f}", std::floor(100 * epsilon) / 100));
}

Measures measures_of(const PlaygroundFrame& frame) {
  return {count("steps", frame.steps),
          at_most("epsilon", frame.epsilon),
          share("share_clipped", frame.share_clipped),
          share("plain_accuracy", frame.plain.accuracy),
          share("private_accuracy", frame.with_privacy.accuracy),
          share("plain_minority", frame.plain.minority_accuracy),
          share("private_minority", frame.with_privacy.minority_accuracy),
          share("plain_majority", frame.plain.majority_accuracy),
          share("private_majority", frame.with_privacy.majority_accuracy),
          share("plain_outlier", frame.plain.outlier_chance),
          share("private_outlier", frame.with_privacy.outlier_chance)};
}

Measures measures_of(const SlowStep& step) {
  std::int64_t clipped = 0;
  double longest = 0;
  double longest_clipped = 0;
  for (const SlowStep::ExampleGradient& example : step.batch) {
    if (length(example.gradient) > step.max_grad_norm) ++clipped;
    longest = std::max(longest, length(example.gradient));
    longest_clipped = std::max(longest_clipped, length(example.clipped));
  }
  const auto& sizes = step.batch_sizes;
  return {count("drawn", std::ssize(step.batch)),
          count("least_drawn", sizes.empty() ? 0 : std::ranges::min(sizes)),
          count("most_drawn", sizes.empty() ? 0 : std::ranges::max(sizes)),
          measured("mean_drawn", std::accumulate(sizes.begin(), sizes.end(), 0.0) /
                                     static_cast<double>(sizes.size())),
          count("clipped", clipped),
          two_places("longest", longest),
          two_places("longest_clipped", longest_clipped),
          two_places("sum_length", length(step.sum)),
          two_places("noise_length",
                     length({step.noisy_sum[0] - step.sum[0], step.noisy_sum[1] - step.sum[1]}))};
}

Measures measures_of(const TwoWorlds& worlds) {
  const double accused = TwoWorlds::accused(worlds.threshold);
  return {at_most("epsilon", worlds.epsilon[0]),
          at_most("epsilon_rdp", worlds.epsilon[1]),
          at_most("epsilon_gdp", worlds.epsilon[2]),
          at_least("least_epsilon", worlds.least_epsilon),
          measured("deviation", worlds.deviation),
          share("accused", accused),
          share("found", worlds.found(worlds.threshold)),
          share_at_most("allowed_by_epsilon", worlds.allowed_by_epsilon(accused)),
          share_at_most("found_at_most", true_positive_rate(worlds.profile, accused))};
}

Measures measures_of(const audit::Membership& attack) {
  // The one-sided Kolmogorov–Smirnov margin at 95%.
  const auto& [members, others] = attack.with_privacy.losses;
  const double margin = 1.224 * std::sqrt(1 / static_cast<double>(members.size()) +
                                          1 / static_cast<double>(others.size()));
  return {at_most("epsilon", attack.epsilon),
          share("plain_accuracy", attack.plain.evaluation.accuracy),
          share("private_accuracy", attack.with_privacy.evaluation.accuracy),
          two_places("plain_auc", audit::area_under(attack.plain.roc)),
          two_places("private_auc", audit::area_under(attack.with_privacy.roc)),
          share("plain_advantage", audit::advantage(attack.plain.roc)),
          share("private_advantage", audit::advantage(attack.with_privacy.roc)),
          share_at_most("advantage_at_most", attack.greatest_advantage),
          share_at_most("advantage_by_chance", margin)};
}

Measures measures_of(const audit::Reconstruction& attack) {
  Measures all{measured("gradient_norm", attack.gradient_norm),
               measured("noise_multiplier", attack.noise_multiplier)};
  for (std::size_t i = 1; i < audit::picture_names.size(); ++i) {
    all.push_back(two_places(audit::picture_names.at(i),
                             attack.pictures.empty() ? NAN : attack.pictures[i].correlation));
  }
  return all;
}

Measures measures_of(const audit::CanaryAudit& found) {
  return {at_most("epsilon", found.epsilon),
          at_least("epsilon_lower_bound", found.guesses.epsilon),
          count("canaries", found.canaries()),
          count("guesses", found.guesses.made),
          count("right_guesses", found.guesses.right),
          count("right_canaries", found.curve.right),
          count("allowed_right_canaries", found.curve.allowed)};
}

}  // namespace

Measures measure(const SceneResult& result) {
  return std::visit([](const auto& one) { return measures_of(one); }, result);
}

std::vector<std::string> measure_names(View view) {
  const std::array<SceneResult, view_count> blanks{
      PlaygroundFrame(),       SlowStep(),          TwoWorlds(), audit::Membership(),
      audit::Reconstruction(), audit::CanaryAudit()};
  std::vector<std::string> names;
  for (const Measure& one : measure(blanks.at(static_cast<std::size_t>(view))))
    names.push_back(one.name);
  return names;
}

Json as_json(const Measures& measures) {
  Json object;
  for (const auto& [name, value, text] : measures) {
    const bool is_whole = std::abs(value) < 1e15 && value == std::floor(value);
    object[name] = is_whole ? Json(std::llround(value)) : Json(value);
  }
  return object;
}

std::string membership_in_words(const Measures& measures) {
  const auto text = [&](const char* name) { return find_measure(measures, name).text; };
  return fmt::format(
      "The attacker's advantage is the share of members found, less the share of others accused. "
      "It is {} on the plain model and {} on the private one. ε = {} allows at most {}, and luck "
      "can add {}.",
      text("plain_advantage"), text("private_advantage"), text("epsilon"),
      text("advantage_at_most"), text("advantage_by_chance"));
}

Measure find_measure(const Measures& measures, std::string_view name) {
  const auto found = std::ranges::find(measures, name, &Measure::name);
  return found != measures.end() ? *found : Measure{std::string(name), NAN, "–"};
}

}  // namespace noisefloor::classroom
