#include "engine/export/report.h"

#include <chrono>

#include <fmt/chrono.h>

#include "engine/accounting/risk.h"
#include "engine/base/text.h"
#include "engine/spec/headline.h"

namespace noisefloor {
namespace {

std::string epsilon_delta_text(double epsilon, double delta) {
  return fmt::format("ε = {} at δ = {}", format_epsilon(epsilon), format_number(delta));
}

std::vector<std::string> warnings_for(const Guarantee& guarantee) {
  if (guarantee.is_certified) return {};
  if (!std::isfinite(guarantee.epsilon))
    return {"No noise was added. The model may reveal its training records."};
  std::vector<std::string> warnings{
      guarantee.is_public
          ? fmt::format(
                "The data is public, so there is nobody to protect. The training alone has {}.",
                epsilon_delta_text(guarantee.epsilon, guarantee.delta))
      : guarantee.is_narrow
          ? fmt::format(
                "This run is from an earlier version, with a narrower guarantee. Its {} covered "
                "one training row in the weights, and not the classes, the counts, the "
                "held-out records or a person with several rows.",
                epsilon_delta_text(guarantee.epsilon, guarantee.delta))
          : "This model is not certified, so no ε is claimed for it. For one that is, export the "
            "run in the usual way, which trains it once more as a Release run."};
  if (guarantee.is_steered)
    warnings.emplace_back("It was steered by hand, so its schedule depends on its own noise.");
  if (guarantee.is_seeded)
    warnings.emplace_back("It is seeded: whoever knows the seed can remove the noise.");
  return warnings;
}

PrivacyProfile profile_of(const Guarantee& guarantee) {
  if (!guarantee.privacy.steerable && guarantee.inherited_epsilon == 0)
    return guarantee.overhead.profile(guarantee.steps, guarantee.scores_sigma);
  // Only one (ε, δ) is known, so this is the profile of the worst mechanism that has it: randomised
  // response (Kairouz, Oh and Viswanath 2015).
  PrivacyProfile profile{guarantee.epsilon / 200 + 1e-12};
  for (int i = 0; i <= 200; ++i)
    profile.delta.push_back(
        guarantee.delta + (1 - guarantee.delta) *
                              std::max(0.0, -std::expm1(i * profile.spacing - guarantee.epsilon)) /
                              (1 + std::exp(-guarantee.epsilon)));
  return profile;
}

std::string who_is_protected(const Publication& publication) {
  if (publication.guarantee.is_public)
    return "Nobody needs to be: the data is public. What follows is true of the training alone.";
  const Prepared& data = *publication.data;
  return fmt::format(
      "{} {}",
      data.unit == "person" ? "Each person, with all their rows, on the understanding that each "
                              "has one id of their own."
                            : "Each row, on the understanding that each row is a different person.",
      data.unprotected_records > 0
          ? fmt::format("The exception is {} held-out records, which were declared public.",
                        format_count(data.unprotected_records))
      : synthesizes(publication) ? "No row was set aside."
                                 : "That includes those who were held out for testing.");
}

std::string not_covered(const Publication& publication) {
  std::string text =
      "What is true of people in general, which the model is meant to learn. The settings and the "
      "files' layout, such as the columns' names.";
  if (!publication.declared.empty())
    text += fmt::format(" What the owner declared public: {}.",
                        shortened_list(publication.declared, 12));
  if (!publication.base.is_null()) {
    text += fmt::format(" The starting weights of {}, which count as public.",
                        publication.base.at("name").get<std::string>());
  } else if (!publication.imported.is_null()) {
    text +=
        " The model's starting weights, buffers and constants count as public, as far as they come "
        "from other data.";
  } else if (!publication.model.weights.empty()) {
    text += " The starting weights count as public, as far as they come from other data.";
  }
  return text;
}

std::string total_of(const LedgerTotal& ledger) {
  if (ledger.charged_runs == 0) return "No run on this data has been charged.";
  const std::string text =
      fmt::format("{}, for {} on this data.", epsilon_delta_text(ledger.epsilon, ledger.delta),
                  ledger.charged_runs == 1 ? "the one charged run"
                                           : "all " + counted(ledger.charged_runs, "charged run"));
  return text + ledger.caveats;
}

std::string earlier_runs(const LedgerTotal& ledger) {
  if (ledger.covers_tuning) {
    return "The settings were tuned on a synthetic stand-in, whose cost is a part of ε. No run on "
           "the real data showed an exact result before this one, so ε covers the tuning too. It "
           "cannot cover what the owner knew or saw of the file itself.";
  }
  const std::int64_t count = ledger.earlier_runs;
  if (count == 0) return "No run on this data came before this one.";
  return fmt::format(
      "{} on this data came before this one, and ε does not cover settings that were chosen by "
      "looking at exact results.",
      counted(count, "run"));
}

/// The report's first page, which a privacy officer reads and signs.
Report::Section summary(const Publication& publication, const PrivacyProfile& profile) {
  const Guarantee& guarantee = publication.guarantee;
  const std::chrono::sys_seconds created{std::chrono::seconds(publication.created)};
  Report::Section section{
      "Summary",
      {{"Data", printable(publication.data_name)},
       {"Date", fmt::format("{:%Y-%m-%d} (UTC), when the model was trained", created)}}};
  if (const std::string weakness =
          publication.scores ? weakness_of(**publication.scores, *publication.data) : "";
      !weakness.empty())
    section.rows.push_back({"Usefulness", weakness});
  if (!guarantee.is_certified) return section;
  section.rows.insert(
      section.rows.end(),
      {{"Who is protected", who_is_protected(publication)},
       {"From what",
        "From anyone learning, from the model, its files or this report, whether they are in the "
        "data or what their records hold. " +
            risk_in_words(profile, 0.01)},
       {"At what ε",
        fmt::format("{}. A smaller ε is more private. δ is the chance that the bound fails.",
                    epsilon_delta_text(guarantee.epsilon, guarantee.delta))},
       {"Not covered", not_covered(publication)},
       {"The data's total", total_of(publication.ledger)},
       {"Earlier runs", earlier_runs(publication.ledger)}});
  section.is_signed = true;
  return section;
}

std::string parts_of_epsilon(const Guarantee& guarantee) {
  const Overhead& overhead = guarantee.overhead;
  if (overhead.count_epsilon == 0) return "It is that of the training alone.";
  std::string text = fmt::format("Counting the units with Laplace noise costs {}, which is added.",
                                 format_number(overhead.count_epsilon));
  if (overhead.preparation_sigma > 0) {
    text += fmt::format(
        " The classes, kinds, scales and categories come from Gaussian queries that together have "
        "σ = {}, the history's first phase. Their thresholds take δ = {}.",
        format_number(overhead.preparation_sigma), format_number(overhead.threshold_delta));
  }
  if (guarantee.scores_sigma > 0 && std::isfinite(guarantee.scores_sigma)) {
    text += fmt::format(
        " The scores have σ = {}. They read only the held-out units, which are not trained on, and "
        "cost those no more than the training costs the others.",
        format_number(guarantee.scores_sigma));
  }
  if (guarantee.inherited_epsilon > 0) {
    text += fmt::format(
        " The runs that made {} from this data add {}.",
        guarantee.has_stand_in ? "the stand-in and any starting weights" : "the starting weights",
        format_epsilon(guarantee.inherited_epsilon));
  }
  return text;
}

Report::Section accounting(const Publication& publication, const PrivacyProfile& profile) {
  const Guarantee& guarantee = publication.guarantee;
  const PrivacySpec& privacy = guarantee.privacy;
  const Overhead& overhead = guarantee.overhead;
  std::string accountant =
      privacy.accountant == "prv"
          ? "PRV: the privacy loss distribution, composed numerically. It is an upper bound."
          : "Rényi differential privacy, converted to (ε, δ). It is an upper bound.";
  if (privacy.steerable) {
    accountant += fmt::format(
        " σ could be changed during the run, under a Rényi filter at order {} that held it to the "
        "divergence of the history below.",
        format_number(guarantee.renyi_order, 6));
  }
  std::string steps = fmt::format("{} taken, and {} counted", format_count(guarantee.taken_steps),
                                  format_count(total_steps(guarantee.steps)));
  if (guarantee.lost_steps > 0)
    steps += fmt::format("; {} were lost in a crash", format_count(guarantee.lost_steps));
  if (!guarantee.changes.empty()) steps += ". Changes: " + describe_changes(guarantee.changes, 20);
  const double added = overhead.count_epsilon + guarantee.inherited_epsilon;
  Report::Section section{
      "The accounting",
      {{"ε and δ",
        fmt::format("ε = {}, δ = {}, for adding or removing one {}. {}", guarantee.epsilon,
                    guarantee.delta, publication.data->unit, parts_of_epsilon(guarantee))},
       {"Attack risk",
        fmt::format(
            "No attack's true-positive rate passes its false-positive rate by more than {}.",
            format_number(round_up(attack_advantage(profile), 3)))},
       {"Sampling",
        fmt::format(
            "Poisson: each training {} joins each batch independently, with probability {}. "
            "There are {} of them{}.",
            publication.data->unit, format_number(guarantee.sample_rate, 6),
            format_count(publication.data->records),
            guarantee.is_public ? "" : ", by the noisy count")},
       {"Noise",
        fmt::format(
            "Gaussian, σ = {} times the bound C = {} at the first step, with {} clipping.{}",
            format_number(guarantee.noise_multiplier, 6), format_number(*privacy.max_grad_norm),
            privacy.clipping,
            guarantee.is_certified
                ? " It was hardened against floating-point attacks, and its key was never stored."
                : "")},
       {"Steps", steps + '.'},
       {"Accountant", accountant},
       {"To recompute ε",
        fmt::format("noisefloor-cli epsilon --accountant {} --delta {} --history \"{}\"",
                    privacy.accountant,
                    *privacy.delta * privacy.delta_share - overhead.reserved_delta,
                    format_history(overhead.before(guarantee.steps))),
        true}}};
  if (added > 0) section.rows.push_back({"", fmt::format("Add {} to its result.", added)});
  return section;
}

std::vector<Figure> privacy_figures(const Guarantee& guarantee, const PrivacyProfile& profile) {
  Figure::Line spent{{}, figure_blue, 1.5};
  Figure::Line attack{{}, figure_orange, 1.5, "best attack"};
  constexpr int points = 24;
  for (int i = 0; i <= points; ++i) {
    const double share = std::pow(static_cast<double>(i) / points, 2);
    const std::int64_t step =
        std::llround(share * static_cast<double>(total_steps(guarantee.steps)));
    const double bound = guarantee.overhead.epsilon(
        slice(guarantee.steps, 0, step), *guarantee.privacy.delta * guarantee.privacy.delta_share,
        parse_accountant(guarantee.privacy.accountant), Effort::preview);
    spent.points.push_back({static_cast<double>(step),
                            std::min(bound + guarantee.inherited_epsilon, guarantee.epsilon)});
    attack.points.push_back({share, true_positive_rate(profile, share)});
  }
  return {plot("Privacy spent", "step", "ε", {spent}),
          plot("Membership attack", "false-positive rate", "true-positive rate",
               {attack, {{{0, 0}, {1, 1}}, figure_grey, 0.8, "chance"}})};
}

}  // namespace

Report make_report(const Publication& publication) {
  const Guarantee& guarantee = publication.guarantee;
  Report report{"Privacy report: " + publication.title,
                guarantee.is_certified
                    ? "Certified: " + epsilon_delta_text(guarantee.epsilon, guarantee.delta)
                    : "No privacy guarantee",
                warnings_for(guarantee)};
  const PrivacyProfile profile =
      guarantee.claims_epsilon() ? profile_of(guarantee) : PrivacyProfile();
  report.sections = {summary(publication, profile)};
  (synthesizes(publication) ? add_synthesis_section : add_model_section)(publication, report);
  if (guarantee.claims_epsilon()) {
    report.sections.push_back(accounting(publication, profile));
    report.sections.back().figures = privacy_figures(guarantee, profile);
  }
  return report;
}

std::string report_text(const Report& report) {
  std::string text = report.headline + '\n' + report.title;
  for (const std::string& warning : report.warnings) text += '\n' + warning;
  for (const Report::Section& section : report.sections) {
    text += "\n\n" + section.heading;
    for (const Report::Row& row : section.rows)
      text += fmt::format("\n  {:<20} {}", row.name, row.text);
  }
  return text;
}

}  // namespace noisefloor
