#include "app/cli/data_flags.h"
#include "app/cli/run_watch.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/export/export.h"
#include "engine/spec/experiment_file.h"
#include "engine/spec/settings.h"
#include "engine/store/own_outputs.h"
#include "engine/store/workspace.h"

namespace noisefloor::cli {
namespace {

struct RunsCommandFlags {
  RunOptions options;
  OutputRules rules;
  std::string filter;
  std::string sort;
  std::vector<std::string> rename;
  std::vector<std::string> remove;
  std::vector<std::string> clone;
  std::vector<std::string> differ;
  std::string pin;
  std::string unpin;
};

Json entry_to_json(const RunEntry& run) {
  return {{"id", run.id},
          {"name", run.name},
          {"number", run.number},
          {"parent", run.parent},
          {"status", run.status},
          {"mode", run.mode},
          {"steps", run.steps},
          {"planned_steps", run.planned_steps},
          {"epsilon", run.epsilon},
          {"delta", run.delta},
          {"certified", run.is_certified},
          {"narrow_guarantee", run.has_narrow_guarantee},
          {"test_accuracy", run.accuracy},
          {"test_rmse", run.rmse},
          {"test_perplexity", run.perplexity},
          {"data", run.data},
          {"model", run.model},
          {"noise_multiplier", run.noise_multiplier},
          {"max_grad_norm", run.max_grad_norm},
          {"learning_rate", run.learning_rate},
          {"batch_size", run.batch_size},
          {"steered", run.steered},
          {"pinned", run.is_pinned},
          {"sweep", run.sweep},
          {"created", run.created},
          {"train_seconds", run.seconds}};
}

Output runs_listing(const Workspace& workspace, const RunsCommandFlags& flags) {
  std::vector<std::pair<Json, std::string>> rows;
  for (const RunEntry& run : workspace.runs()) {
    std::string line = printable(fmt::format(
        "{}  {:<14} {:<8} {:>9} steps  ε {:<7} {:<14}  {} on {}{}  {}", run.id, run.status,
        run.mode, format_count(run.steps), format_epsilon(run.epsilon),
        quality(run.accuracy, run.rare_outcome_auc, run.rmse, run.perplexity), run.model, run.data,
        std::string(run.is_pinned ? " (pinned)" : "") + (run.is_certified ? " (certified)"
                                                         : run.has_narrow_guarantee
                                                             ? " (narrower guarantee)"
                                                             : ""),
        run.name.empty() ? fmt::format("Run {}", run.number) : run.name));
    if (folded(line + run.sweep).find(folded(flags.filter)) != std::string::npos)
      rows.emplace_back(entry_to_json(run), trimmed(line));
  }
  const auto key = [&](const auto& row) {
    const Json& value = row.first[flags.sort];
    return value.is_number_float() && std::isnan(value.template get<double>()) ? Json() : value;
  };
  if (!flags.sort.empty()) std::ranges::stable_sort(rows, std::less(), key);
  Output output{{{"runs", Json::array()}},
                rows.empty() ? "There are no runs to list in " + workspace.folder().string() : ""};
  for (const auto& [json, line] : rows) {
    output.json["runs"].push_back(json);
    output.text += (output.text.empty() ? "" : "\n") + line;
  }
  return output;
}

Output compare(const Workspace& workspace, const std::vector<std::string>& runs) {
  std::vector<Experiment> experiments;
  experiments.reserve(runs.size());
  for (const std::string& run : runs)
    experiments.push_back(as_steered(workspace.run(workspace.find_run(run))));
  Output output{{{"differences", Json::object()}},
                fmt::format("{:<32} {:<24}", "", fmt::join(runs, " "))};
  for (const auto& [key, values] : differences(experiments)) {
    output.json["differences"][key] = values;
    output.text += fmt::format("\n{:<32}", key);
    for (const Json& value : values)
      output.text += fmt::format(
          " {:<24}", value.is_null() ? "–" : printable(cut_to(trimmed(value.dump()), 60)));
  }
  return output;
}

Output runs_command(const RunsCommandFlags& flags) {
  const Workspace workspace(flags.options.workspace);
  if (!flags.differ.empty()) return compare(workspace, flags.differ);
  if (!flags.clone.empty()) {
    const Experiment experiment = as_steered(workspace.run(workspace.find_run(flags.clone[0])));
    write_output(workspace.folder(), flags.clone[1], experiment_text(flags.clone[1], experiment),
                 {inputs_of(experiment), flags.rules.overwrites});
    return {{{"experiment", flags.clone[1]}}, "Its experiment is in " + flags.clone[1]};
  }
  if (!flags.rename.empty()) workspace.rename(workspace.find_run(flags.rename[0]), flags.rename[1]);
  if (!flags.pin.empty()) workspace.pin(workspace.find_run(flags.pin), true);
  if (!flags.unpin.empty()) workspace.pin(workspace.find_run(flags.unpin), false);
  std::vector<std::string> to_remove = flags.remove;
  for (std::string& id : to_remove) id = workspace.find_run(id);
  for (const std::string& id : to_remove) workspace.remove(id);
  return runs_listing(workspace, flags);
}

}  // namespace

Command add_runs(CLI::App& program) {
  auto flags = std::make_shared<RunsCommandFlags>();
  CLI::App* app = program.add_subcommand("runs", "List the runs of a workspace, or tidy them");
  const Json example = entry_to_json({});
  std::vector<std::string> keys;
  for (const auto& [key, value] : example.items()) keys.push_back(key);
  app->add_option("--filter", flags->filter, "Only the runs whose line or sweep has this text.");
  app->add_option("--sort", flags->sort,
                  "A key of the JSON to sort by; by default the newest is first.")
      ->check(CLI::IsMember(keys));
  CLI::App* change = app->add_option_group("One of");
  change->require_option(0, 1);
  change->add_option("--rename", flags->rename, "RUN NAME")->expected(2);
  change->add_option("--delete", flags->remove,
                     "RUN…: with its weights. Its charge stays in the ledger.");
  change->add_option("--clone", flags->clone, "RUN FILE: writes its experiment, with any steering.")
      ->expected(2);
  change->add_option("--diff", flags->differ, "RUN RUN…: only the settings that differ.")
      ->expected(2, 100);
  change->add_option("--pin", flags->pin, "RUN: makes it a baseline in the window's charts.");
  change->add_option("--unpin", flags->unpin, "RUN");
  add_overwrite_flag(*app, flags->rules);
  add_run_options(*app, flags->options);
  return {app, [flags] { return runs_command(*flags); }};
}

}  // namespace noisefloor::cli
