#include "engine/export/results.h"

#include "app/cli/data_flags.h"
#include "app/cli/run_watch.h"
#include "engine/base/text.h"
#include "engine/export/model_card.h"
#include "engine/export/publish.h"
#include "engine/export/table_comparison.h"

namespace noisefloor::cli {
namespace {

struct ResultsFlags {
  std::string run;
  std::optional<double> threshold;
  RunOptions options;
};

/// What a few other thresholds would do.
std::string threshold_table(const RiskHistogram& risks) {
  std::string text = "\n\nthreshold   found  right when flagged  false alarms";
  const auto percent = [](double share) {
    return std::isfinite(share) ? fmt::format("{:.0f}%", 100 * share) : "–";
  };
  for (const double threshold : {0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9}) {
    const Confusion counts = confusion_at(risks, threshold);
    text += fmt::format("\n{:>9} {:>7} {:>19} {:>13}", threshold, percent(counts.recall()),
                        percent(counts.flagged() >= 1 ? counts.precision() : NAN),
                        percent(counts.false_positive_rate()));
  }
  return text;
}

Json effect_to_json(const ColumnEffect& effect) {
  Json json{{"name", effect.name}, {"importance", effect.importance}, {"curves", effect.curves}};
  json["values"] = effect.values.empty() ? Json(effect.categories) : Json(effect.values);
  return json;
}

Output compare_tables(const Workspace& workspace, const StoredRun& run) {
  const TableComparison comparison = compare_with_real(workspace, run);
  Output output{{{"id", run.entry.id},
                 {"noisy", false},
                 {"column_distance", comparison.column_distance},
                 {"pair_distance", comparison.pair_distance},
                 {"real_associations", comparison.real_associations},
                 {"synthetic_associations", comparison.synthetic_associations}},
                fmt::format("Run {}: the share of synthetic rows that would have to change to "
                            "match the real ones. It is exact, and for you alone.",
                            run.entry.id)};
  const auto add_line = [&](const std::string& name, double distance) {
    output.text += fmt::format("\n  {:<24} {:5.1f}%", printable(cut_to(name, 60)), 100 * distance);
  };
  for (const auto& [name, bins, real, synthetic, distance] : comparison.columns) {
    output.json["columns"].push_back({{"name", name},
                                      {"bins", bins},
                                      {"real", real},
                                      {"synthetic", synthetic},
                                      {"distance", distance}});
    add_line(name, distance);
  }
  add_line("a column, on average", comparison.column_distance);
  if (comparison.columns.size() > 1) add_line("a pair, on average", comparison.pair_distance);
  return output;
}

Output results_command(const ResultsFlags& flags) {
  constexpr std::size_t most_columns = 20;
  const Workspace workspace(flags.options.workspace);
  const std::string id = workspace.find_run(flags.run);
  if (flags.threshold) set_threshold(workspace, id, *flags.threshold);
  const StoredRun run = workspace.run(id);
  if (run.data.synthesizes()) return compare_tables(workspace, run);
  const Results results = results_of(run);
  const Scores scores =
      at_threshold(results.scores, results.threshold, results.data.positive_class);

  Output output{{{"id", id}, {"noisy", results.is_noisy}, {"effects", Json::array()}},
                fmt::format("Run {}: {}. The scores {}.", id, printable(results.title),
                            results.is_noisy ? "have noise, as in its report"
                                             : "are exact, and for you alone")};
  output.json.update(scores_to_json(results.data, scores));
  output.json.update(histograms_to_json(scores));
  output.text += score_lines(scores, results.data);
  if (!scores.risks.empty()) {
    output.json.update({{"roc", roc_curve(scores.risks)},
                        {"precision_recall", precision_curve(scores.risks)},
                        {"calibration", calibration_curve(scores.risks)}});
    output.text += threshold_table(scores.risks);
  }
  const auto groups = describe_groups(scores, results.data);
  if (!groups.empty()) output.text += "\n\nBy group";
  for (const auto& [name, text] : groups) output.text += fmt::format("\n  {:<24} {}", name, text);
  if (!results.effects.empty())
    output.text += fmt::format("\n\nImportance ({})", effect_unit(results.data));
  for (std::size_t i = 0; const ColumnEffect& effect : results.effects) {
    output.json["effects"].push_back(effect_to_json(effect));
    if (i++ < most_columns)
      output.text += fmt::format("\n  {:<24} {}", printable(cut_to(effect.name, 60)),
                                 format_number(effect.importance, 2));
  }
  warn(output, weakness_of(scores, results.data));
  return output;
}

}  // namespace

Command add_results(CLI::App& program) {
  auto flags = std::make_shared<ResultsFlags>();
  CLI::App* app = program.add_subcommand(
      "results", "Show a run's scores and its columns' importance, or set its threshold");
  app->add_option("run", flags->run, run_help)->required();
  app->add_option(
      "--threshold", flags->threshold,
      "Save this into the model: the probability from which a record is called positive.");
  add_run_options(*app, flags->options);
  return {app, [flags] { return results_command(*flags); }};
}

}  // namespace noisefloor::cli
