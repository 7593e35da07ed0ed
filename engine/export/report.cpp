#include "engine/export/report.h"

#include "engine/accounting/rdp.h"
#include "engine/accounting/risk.h"
#include "engine/base/text.h"
#include "engine/export/model_card.h"

namespace noisefloor {
namespace {

constexpr std::uint32_t blue = 0x0072B2;
constexpr std::uint32_t orange = 0xD55E00;
constexpr std::uint32_t grey = 0x888888;

std::vector<std::string> warnings_for(const RunResult& result) {
  const Experiment& experiment = result.plan.experiment;
  if (!std::isfinite(result.epsilon))
    return {"No noise was added. The model may reveal its training records."};
  std::vector<std::string> warnings;
  if (!result.plan.certificate) {
    warnings.emplace_back(
        "This is an Explore run: exact training diagnostics were shown and kept, and its noise is "
        "not hardened. For a guarantee, replay it as a Release run.");
    if (result.steered)
      warnings.emplace_back(
          "It was steered, so ε is what its schedule would have cost had it been planned.");
  }
  if (experiment.training.seed)
    warnings.emplace_back("It is seeded: whoever knows the seed can remove the noise.");
  if (std::string warning = delta_warning(result.plan.delta(), result.plan.records);
      !warning.empty())
    warnings.push_back(std::move(warning));
  return warnings;
}

/// What a steerable run allows an attacker follows from its (ε, δ) alone.
PrivacyProfile profile_of(const RunResult& result) {
  if (!result.plan.experiment.privacy.steerable) return privacy_profile(certified_history(result));
  PrivacyProfile profile{result.epsilon / 200 + 1e-12};
  // That of randomised response, the worst with this (ε, δ) (Kairouz, Oh and Viswanath 2015).
  const double delta = result.plan.delta();
  for (int i = 0; i <= 200; ++i)
    profile.delta.push_back(
        delta + (1 - delta) * std::max(0.0, -std::expm1(i * profile.spacing - result.epsilon)) /
                    (1 + std::exp(-result.epsilon)));
  return profile;
}

Report::Section guarantee(const RunResult& result, const PrivacyProfile& profile,
                          const std::vector<Change>& changes) {
  const RunPlan& plan = result.plan;
  const PrivacySpec& privacy = plan.experiment.privacy;
  std::string accountant =
      privacy.accountant == "prv"
          ? "PRV: the privacy loss distribution, composed numerically. It is an upper bound."
          : "Rényi differential privacy, converted to (ε, δ). It is an upper bound.";
  if (privacy.steerable) {
    accountant += fmt::format(
        " σ could be changed during the run, under a Rényi filter at order {} that held it to the "
        "divergence of the history below.",
        format_number(plan.certificate->orders[0], 6));
  }
  std::string steps = fmt::format("{} of {} planned", format_count(total_steps(result.history)),
                                  format_count(plan.steps));
  if (result.lost_steps > 0)
    steps += fmt::format(", of which {} were lost in a crash and are still counted",
                         format_count(result.lost_steps));
  if (plan.certificate)
    steps += ". A Release run certifies its whole planned budget, however early it ends";
  if (!changes.empty()) steps += ". Changes: " + describe_changes(changes, 20);
  return {
      "The guarantee",
      {{"ε and δ",
        fmt::format("ε = {}, δ = {}. The headline rounds ε up.", result.epsilon, plan.delta())},
       {"Unit protected",
        "One training record, added or removed. A person with several records is protected less."},
       {"Attack risk",
        fmt::format(
            "{} No attack's true-positive rate passes its false-positive rate by more than {}.",
            risk_in_words(profile, 0.01), format_number(round_up(attack_advantage(profile), 3)))},
       {"Sampling",
        fmt::format(
            "Poisson: each of {} records joins each batch independently, with probability {}.",
            format_count(plan.records), format_number(plan.sample_rate, 6))},
       {"Noise",
        fmt::format(
            "Gaussian, σ = {} times the bound C = {} at the first step, with {} clipping.{}",
            format_number(plan.noise_multiplier, 6), format_number(*privacy.max_grad_norm),
            privacy.clipping,
            plan.certificate
                ? " Each value is the scaled sum of four draws, under a key that was never stored."
                : "")},
       {"Steps", steps + '.'},
       {"Accountant", accountant},
       {"To recompute ε",
        fmt::format("noisefloor-cli epsilon --accountant {} --delta {} --history \"{}\"",
                    privacy.accountant, plan.delta(), format_history(certified_history(result))),
        true}}};
}

Report::Section outside(const StoredRun& run) {
  const Experiment& experiment = run.plan.experiment;
  const std::string count = format_count(run.data.test_records);
  Report::Section section{
      "What is outside ε",
      {{"Treated as public",
        std::string("The number of records, the columns and the set of labels") +
            (experiment.data.holds_out()
                 ? "."
                 : ", and the schema, which the user confirmed as public knowledge.")},
       {"Unprotected records",
        run.data.test_records == 0
            ? "0. Every record was trained on."
            : fmt::format(
                  "{} held-out records, which set the encoding and give the figures below. {}",
                  count,
                  !experiment.data.builtin.empty() ? "They are from a public data set."
                  : experiment.data.declared_public == "held_out"
                      ? "The user declared them public."
                      : "They were not declared public.")},
       {"Settings",
        "Settings that were chosen in earlier Explore runs on this data are outside ε."},
       {"Other runs",
        "Every other run on this data spends privacy of its own. The data's ledger adds up the "
        "Release runs."}}};
  if (const Json& base = run.data.pretrained; !base.is_null()) {
    section.rows.push_back(
        {"Starting weights",
         fmt::format("The run began from {}. The data that made it is outside ε.",
                     base.at("name").get<std::string>())});
  }
  if (!experiment.model.weights.empty())
    section.rows.push_back(
        {"Starting weights",
         "The run began from given weights. The data that made those is outside ε."});
  return section;
}

/// The label and the inputs of a table, which count as public.
std::string task_of(const Json& encoding) {
  constexpr std::size_t most = 30;
  const Json& columns = encoding.at("columns");
  const std::size_t label = encoding.at("label").get<std::size_t>() - 1;
  const auto name = [&](std::size_t i) { return in_quotes(columns.at(i).value("name", "")); };
  std::vector<std::string> inputs;
  for (std::size_t i = 0; i < columns.size() && inputs.size() <= most; ++i) {
    const std::string kind = columns[i].value("kind", "");
    if (i != label && kind != "ignore" && kind != "identifier")
      inputs.push_back(inputs.size() < most ? name(i) : "…");
  }
  return fmt::format("{}, from {}", name(label), joined(inputs));
}

Report::Section model(const StoredRun& run) {
  const Evaluation& test = run.evaluation;
  Report::Section section{"The model",
                          {{"Model", fmt::format("{}, with {} trained parameters", run.entry.model,
                                                 format_count(run.plan.model.trainable))}}};
  if (run.data.encoding.contains("columns"))
    section.rows.push_back({"Predicts", task_of(run.data.encoding)});
  if (!run.data.credit.empty()) section.rows.push_back({"Data", run.data.credit});
  if (std::isfinite(test.accuracy))
    section.rows.push_back({"Held-out accuracy", fmt::format("{:.1f}%", 100 * test.accuracy)});
  if (std::isfinite(test.rmse)) section.rows.push_back({"Held-out RMSE", format_number(test.rmse)});
  const auto add_parts = [&](const char* name, const std::vector<std::string>& parts,
                             const std::vector<double>& accuracy) {
    std::vector<std::string> entries;
    for (std::size_t i = 0; i < std::min<std::size_t>(accuracy.size(), 40); ++i) {
      if (std::isfinite(accuracy[i]))
        entries.push_back(
            fmt::format("{} {:.1f}%", printable(cut_to(parts[i], 60)), 100 * accuracy[i]));
    }
    if (!entries.empty())
      section.rows.push_back({name, joined(entries) + (accuracy.size() > 40 ? ", …" : "")});
  };
  add_parts("By class", run.data.classes, test.class_accuracy);
  add_parts("By group", run.data.groups, test.group_accuracy);
  const char* loader =
      run.data.pretrained.is_null() ? R"py(from load_model import load; model = load("."))py"
      : run.data.input.is_tokens
          ? R"py(transformers.AutoModelForSequenceClassification.from_pretrained("."))py"
          : R"py(timm.create_model("local-dir:.", pretrained=True))py";
  section.rows.push_back({"To load its export", loader, true});
  return section;
}

std::vector<Figure> privacy_figures(const RunResult& result, const PrivacyProfile& profile) {
  const History& history = certified_history(result);
  Figure::Line spent{{}, blue, 1.5};
  Figure::Line attack{{}, orange, 1.5, "best attack"};
  constexpr int points = 24;
  for (int i = 0; i <= points; ++i) {
    const double share = std::pow(static_cast<double>(i) / points, 2);
    const std::int64_t step = std::llround(share * static_cast<double>(total_steps(history)));
    const double bound = epsilon(slice(history, 0, step), result.plan.delta(),
                                 result.plan.accountant(), Effort::preview);
    spent.points.push_back({static_cast<double>(step), std::min(bound, result.epsilon)});
    attack.points.push_back({share, true_positive_rate(profile, share)});
  }
  return {plot("Privacy spent", "step", "ε", {spent}),
          plot("Membership attack", "false-positive rate", "true-positive rate",
               {attack, {{{0, 0}, {1, 1}}, grey, 0.8, "chance"}})};
}

}  // namespace

Report make_report(const StoredRun& run) {
  if (!run.entry.has_ended()) {
    refuse("run {} is {}, and has no model yet; {}", run.entry.id, run.entry.status,
           run.entry.can_resume() ? "resume it first" : "wait for it, or stop it");
  }
  const RunResult result = run.result();
  Report report{"Privacy report: " + (run.entry.name.empty() ? run.entry.id : run.entry.name),
                "No privacy guarantee", warnings_for(result)};
  if (std::isfinite(result.epsilon)) {
    report.headline =
        fmt::format("{} run: ε = {} at δ = {}", run.plan.certificate ? "Release" : "Explore",
                    format_epsilon(result.epsilon), format_number(run.plan.delta()));
    const PrivacyProfile profile = profile_of(result);
    const auto changes = read_changes(run.as_steered().training.changes);
    report.sections = {guarantee(result, profile, changes), outside(run)};
    report.figures = privacy_figures(result, profile);
  }
  report.sections.push_back(model(run));
  if (run.data.test_records == 0) return report;
  Figure::Line quality{{}, blue, 1.5};
  Figure::Line loss = quality;
  for (const Evaluation& test : run.evaluations) {
    quality.points.push_back({static_cast<double>(test.step),
                              run.data.is_regression() ? test.rmse : 100 * test.accuracy});
    loss.points.push_back({static_cast<double>(test.step), test.loss});
  }
  report.figures.push_back(run.data.is_regression()
                               ? plot("Held-out error", "step", "RMSE", {quality})
                               : plot("Held-out accuracy", "step", "accuracy (%)", {quality}));
  report.figures.push_back(plot("Held-out loss", "step", "loss", {loss}));
  return report;
}

std::string report_text(const Report& report) {
  std::string text = report.title + "\n\n" + report.headline;
  for (const std::string& warning : report.warnings) text += '\n' + warning;
  for (const Report::Section& section : report.sections) {
    text += "\n\n" + section.heading;
    for (const Report::Row& row : section.rows)
      text += fmt::format("\n  {:<20} {}", row.name, row.text);
  }
  return text;
}

}  // namespace noisefloor
