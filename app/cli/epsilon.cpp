#include <memory>

#include "app/cli/plan_flags.h"
#include "engine/accounting/gdp.h"
#include "engine/accounting/rdp.h"
#include "engine/accounting/risk.h"
#include "engine/accounting/rows_per_person.h"
#include "engine/base/error.h"
#include "engine/base/text.h"

namespace noisefloor::cli {
namespace {

struct EpsilonFlags {
  PlanFlags plan;
  std::optional<std::string> history;
  std::vector<double> orders;
  std::optional<double> at_epsilon;
  std::int64_t rows_per_person = 1;
};

/// Adds the figures that the accountant gives beside ε.
void add_details(const EpsilonFlags& flags, const History& history, Accountant accountant,
                 Output& output) {
  if (flags.at_epsilon) {
    const double delta = accountant == Accountant::prv ? prv_delta(history, *flags.at_epsilon)
                         : accountant == Accountant::rdp
                             ? rdp_delta(history, *flags.at_epsilon)
                             : gaussian_delta(central_limit_mu(history), *flags.at_epsilon);
    output.json["delta_at_epsilon"] = delta;
    output.text +=
        fmt::format("\nAt ε = {}, δ = {}.", *flags.at_epsilon, format_number(round_up(delta, 3)));
  }
  if (accountant == Accountant::rdp || has_noiseless_step(history)) return;

  const PrivacyProfile profile = privacy_profile(history);
  if (accountant == Accountant::gdp) {
    const double estimate = central_limit_mu(history);
    const double bound = bounding_mu(profile);
    output.json.update(
        {{"mu", estimate}, {"mu_bound", bound}, {"mu_bound_delta_floor", profile_floor}});
    output.text += fmt::format("\nThe central-limit μ is {}. μ = {} is a bound for every δ ≥ {}.",
                               format_number(estimate, 3), format_number(round_up(bound, 3)),
                               format_number(profile_floor));
    return;
  }
  const double lower = prv_epsilon_lower(history, flags.plan.delta);
  const double rate = flags.plan.false_positive_rate;
  output.json.update({{"epsilon_lower_bound", lower},
                      {"advantage", attack_advantage(profile)},
                      {"false_positive_rate", rate},
                      {"true_positive_rate", true_positive_rate(profile, rate)}});
  output.text += "\n" + risk_in_words(profile, rate);
}

Output for_person(const EpsilonFlags& flags, const History& history, Accountant accountant) {
  if (accountant != Accountant::prv || flags.at_epsilon)
    refuse(
        "--rows-per-person gives ε by the prv accountant, and goes with no other, nor with "
        "--at-epsilon");
  const double delta = flags.plan.delta;
  const Stopwatch stopwatch;
  const double person = epsilon_for_rows(history, delta, flags.rows_per_person);
  const double row = epsilon(history, delta);
  Output output{
      {{"epsilon", std::isfinite(person) ? Json(person) : Json()},
       {"delta", delta},
       {"accountant", accountant_name(accountant)},
       {"is_upper_bound", true},
       {"rows_per_person", flags.rows_per_person},
       {"epsilon_per_row", std::isfinite(row) ? Json(row) : Json()},
       {"steps", total_steps(history)},
       {"compute_seconds", stopwatch.seconds()}},
      fmt::format("{}\nThat is for a person with {} rows, where one row has ε = {}. Naming "
                  "the person in data.person gives each person the ε of one row.",
                  epsilon_line(person, delta, accountant), flags.rows_per_person,
                  format_epsilon(row))};
  flags.plan.warn_of_pitfalls(output, accountant);
  return output;
}

Output epsilon_command(const EpsilonFlags& flags) {
  const History history = flags.history ? parse_history(*flags.history)
                                        : flags.plan.plan(PlanFlags::Unknown::none).history();
  const std::string& name = flags.plan.accountant;
  const Accountant accountant = !name.empty()          ? parse_accountant(name)
                                : flags.orders.empty() ? Accountant::prv
                                                       : Accountant::rdp;
  if (!flags.orders.empty() && accountant != Accountant::rdp)
    refuse("--alphas are Rényi orders, so they go with --accountant rdp");
  if (flags.rows_per_person > 1) return for_person(flags, history, accountant);

  const double delta = flags.plan.delta;
  const Stopwatch stopwatch;
  const PrvResult prv = accountant == Accountant::prv ? prv_epsilon(history, delta) : PrvResult();
  const RdpResult rdp =
      accountant == Accountant::rdp ? rdp_epsilon(history, delta, flags.orders) : RdpResult();
  const double value = accountant == Accountant::prv   ? prv.epsilon
                       : accountant == Accountant::rdp ? rdp.epsilon
                                                       : epsilon(history, delta, accountant);

  Output output{{{"epsilon", std::isfinite(value) ? Json(value) : Json()},
                 {"delta", delta},
                 {"accountant", accountant_name(accountant)},
                 {"is_upper_bound", accountant != Accountant::gdp},
                 {"steps", total_steps(history)},
                 {"compute_seconds", stopwatch.seconds()}},
                epsilon_line(value, delta, accountant)};
  if (rdp.order > 0) {
    output.json["order"] = rdp.order;
    output.text += fmt::format("\nThe best order is {}.", format_number(rdp.order));
    const bool is_at_edge = !flags.orders.empty() && (rdp.order == std::ranges::min(flags.orders) ||
                                                      rdp.order == std::ranges::max(flags.orders));
    if (is_at_edge)
      warn(output,
           "The best order is at the edge of --alphas; leave them out to search all orders.");
  }
  if (has_noiseless_step(history)) warn(output, "A step has no noise, so there is no privacy.");
  warn(output, prv.note);
  flags.plan.warn_of_pitfalls(output, accountant);
  add_details(flags, history, accountant, output);
  return output;
}

}  // namespace

Command add_epsilon(CLI::App& program) {
  auto flags = std::make_shared<EpsilonFlags>();
  CLI::App* app = program.add_subcommand("epsilon", "Say what a run costs in privacy");
  const auto run_flags = flags->plan.add_to(*app);
  auto* history =
      app->add_option("--history", flags->history, "Phases of a run, as \"σ q steps;σ q steps\".");
  for (CLI::Option* flag : run_flags) history->excludes(flag);
  app->add_option("-a,--alphas", flags->orders,
                  "Rényi orders to try, in place of all; implies --accountant rdp.");
  app->add_option("--at-epsilon", flags->at_epsilon, "Also give δ at this ε.")
      ->check(CLI::Range(0.0, 1e12));
  app->add_option("--rows-per-person", flags->rows_per_person,
                  "Give ε for a person with this many rows, in a run that protects each row.")
      ->check(CLI::Range(std::int64_t{1}, max_rows_per_person));
  return {app, [flags] { return epsilon_command(*flags); }};
}

}  // namespace noisefloor::cli
