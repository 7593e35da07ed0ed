#include "app/cli/data_flags.h"
#include "app/cli/progress_bar.h"
#include "app/cli/run_watch.h"
#include "app/cli/workers.h"
#include "engine/base/text.h"
#include "engine/export/export.h"
#include "engine/runs/sweeps/sweep_kinds.h"
#include "engine/runs/sweeps/sweep_outcome.h"
#include "engine/spec/experiment_file.h"
#include "engine/store/own_outputs.h"

namespace noisefloor::cli {
namespace {

constexpr std::array axis_flags{
    std::pair("--epsilon", epsilon_key), std::pair("--noise-multiplier", noise_key),
    std::pair("--max-grad-norm", bound_key), std::pair("--learning-rate", rate_key),
    std::pair("--batch-size", "training.batch_size")};

struct SweepFlags {
  std::string experiment;
  /// In the order of axis_flags.
  std::array<std::vector<std::string>, axis_flags.size()> values;
  std::vector<std::string> varied;
  bool trade_off = false;
  bool suggest = false;
  bool adaptive = false;
  std::optional<std::int64_t> repeats;
  std::string resume;
  std::string remove;
  bool list = false;
  fs::path best;
  OutputRules rules;
  RunOptions options;

  std::vector<SweepAxis> axes() const {
    std::vector<SweepAxis> all;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (!values.at(i).empty())
        all.push_back(parse_axis(axis_flags.at(i).second, joined(values.at(i))));
    }
    for (const std::string& text : varied) {
      const std::size_t equals = text.find('=');
      all.push_back(parse_axis(text.substr(0, equals),
                               equals == std::string::npos ? "" : text.substr(equals + 1)));
    }
    return all;
  }

  Sweep sweep_for(const Experiment& swept, const DataSummary& data) const {
    if (trade_off) return trade_off_sweep(swept, data, repeats);
    if (suggest) return suggestion_sweep(swept, data);
    if (axes().empty()) refuse("a sweep needs --trade-off, --suggest, or a setting to --vary");
    return grid_sweep(swept, data, axes(), repeats.value_or(1), adaptive);
  }

  OutputRules rules_for(const Experiment& swept) const {
    OutputRules all{inputs_of(swept), rules.overwrites};
    all.inputs.emplace_back(experiment);
    return all;
  }
};

Json point_to_json(const SweepOutcome& outcome, const SweepOutcome::Point& point) {
  Json json{{"settings", point.settings},
            {"epsilon", point.epsilon},
            {"test_" + lower_case(outcome.score_name()), point.score},
            {"low", point.low},
            {"high", point.high},
            {"pareto", point.is_on_front},
            {"class_accuracy", point.class_accuracy},
            {"group_accuracy", point.group_accuracy}};
  if (!outcome.is_percentage()) json["test_accuracy"] = point.accuracy;
  for (const SweepOutcome::Run& run : point.runs) json["runs"].push_back(run.id);
  if (const auto cost = outcome.cost(point); cost && std::isfinite(point.epsilon))
    json.update({{"clipping_cost", cost->clipping}, {"noise_cost", cost->noise}});
  return json;
}

std::string point_line(const SweepOutcome& outcome, const SweepOutcome::Point& point) {
  const auto score = [&](double value) {
    return outcome.is_percentage() ? fmt::format("{:.1f}%", 100 * value) : format_number(value);
  };
  std::string line = fmt::format("\n{} {:<36} ε {:<7} {:>7}", point.is_on_front ? '*' : ' ',
                                 describe_point(point.settings), format_epsilon(point.epsilon),
                                 score(point.score));
  if (point.runs.size() > 1)
    line += fmt::format("  ({} to {})", score(point.low), score(point.high));
  const auto loss = [&](double value) { return value > 0 ? score(value) : "nothing"; };
  if (const auto cost = outcome.cost(point); cost && std::isfinite(point.epsilon))
    line += fmt::format("  clipping costs {}, noise {}", loss(cost->clipping), loss(cost->noise));
  return line;
}

Output describe_sweep(const Workspace& workspace, const std::string& id, const SweepFlags& flags) {
  const Sweep sweep = read_sweep(workspace, id);
  const SweepOutcome outcome = sweep_outcome(workspace, sweep);
  Output output{{{"id", id},
                 {"status", sweep.status},
                 {"classes", outcome.classes},
                 {"groups", outcome.groups},
                 {"points", Json::array()},
                 {"baselines", Json::object()},
                 {"dropped", outcome.dropped.size()},
                 {"best", nullptr}},
                fmt::format("Sweep {} is {}. {}\nHeld-out {}; * is on the Pareto front.", id,
                            sweep.status, printable(sweep.title), outcome.score_name()),
                sweep.status == "finished" ? 0 : 1};
  for (const auto& point : outcome.points) {
    output.json["points"].push_back(point_to_json(outcome, point));
    output.text += point_line(outcome, point);
  }
  for (const auto* baseline : {&outcome.clipping, &outcome.plain}) {
    if (!*baseline) continue;
    output.json["baselines"][(*baseline)->settings["baseline"].get<std::string>()] =
        point_to_json(outcome, **baseline);
    output.text += point_line(outcome, **baseline);
  }
  if (!outcome.dropped.empty())
    output.text +=
        fmt::format("\nLeft early: {}.", counted(std::ssize(outcome.dropped), "other point"));
  if (const auto* best = outcome.best()) {
    output.json["best"] = point_to_json(outcome, *best);
    if (outcome.curve().size() == 1)
      output.text += "\nThe best is " + describe_point(best->settings) + '.';
    if (!flags.best.empty()) {
      write_output(workspace.folder(), flags.best,
                   experiment_text(flags.best, with_point(sweep.experiment, best->settings)),
                   flags.rules_for(sweep.experiment));
    }
  }
  warn(output, sweep.experiment.data.stand_in.empty() ? tuning_warning : stand_in_note);
  return output;
}

Output sweep_listing(const Workspace& workspace) {
  Output output{{{"sweeps", Json::array()}}};
  for (const Sweep& sweep : list_sweeps(workspace)) {
    output.json["sweeps"].push_back({{"id", sweep.id},
                                     {"status", sweep.status},
                                     {"title", sweep.title},
                                     {"trials", sweep.trained_trials(sweep.repeats)}});
    output.text +=
        fmt::format("{}{}  {:<8}  {:>4} trials  {}", output.text.empty() ? "" : "\n", sweep.id,
                    sweep.status, sweep.trained_trials(sweep.repeats), printable(sweep.title));
  }
  if (output.text.empty()) output.text = "There are no sweeps in " + workspace.folder().string();
  return output;
}

Output sweep_command(const SweepFlags& flags, RunThread& thread, const RunOptions& options) {
  const Workspace workspace(flags.options.workspace);
  if (!flags.remove.empty()) remove_sweep(workspace, read_sweep(workspace, flags.remove).id);
  if (flags.list || !flags.remove.empty()) return sweep_listing(workspace);
  if (flags.experiment.empty() == flags.resume.empty())
    refuse("give an experiment to sweep, or one of --resume, --list and --delete");

  ProgressBar bar;
  std::string id = flags.resume;
  std::string problem;
  const Experiment experiment = id.empty() ? read_experiment(flags.experiment) : Experiment();
  if (!flags.best.empty())
    check_output(workspace.folder(), flags.best, flags.rules_for(experiment));
  id.empty() ? thread.load(experiment, options.workspace, /*may_download=*/true)
             : thread.sweep(id, options);
  follow(thread, flags.experiment, [&](const Progress& progress) {
    if (const auto* ready = std::get_if<DataReady>(&progress)) {
      const DataSummary& data = *ready->summary;
      bar.clear();
      for (const Remark& remark : data.remarks) fmt::print(stderr, "note: {}\n", remark.text);
      id = store_sweep(workspace, flags.sweep_for(experiment, data));
      fmt::print(stderr, "Sweep {0}. If it is stopped, `sweep --resume {0}` goes on.\n", id);
      thread.sweep(id, options);
    }
    const auto* sweep = std::get_if<SweepProgress>(&progress);
    if (sweep != nullptr) problem = sweep->problem;
    if (sweep != nullptr && bar.is_due()) bar.show(sweep->fraction, sweep->describe());
    return sweep != nullptr && sweep->state != SweepProgress::State::running;
  });
  bar.clear();
  Output output = describe_sweep(workspace, id, flags);
  warn(output, problem);
  return output;
}

}  // namespace

Command add_sweep(CLI::App& program) {
  auto flags = std::make_shared<SweepFlags>();
  CLI::App* app = program.add_subcommand(
      "sweep", "Map the trade-off, or search for settings, with many Explore runs");
  app->add_option("experiment", flags->experiment, "The experiment, a JSON file.");
  CLI::Option* map = app->add_flag("--trade-off", flags->trade_off,
                                   "Six budgets from 0.25 to 8, and the two baselines.");
  CLI::Option* suggest =
      app->add_flag("--suggest", flags->suggest,
                    "Search for C, the rate and the batch size at the experiment's budget.")
          ->excludes(map);
  for (std::size_t i = 0; const auto& [flag, key] : axis_flags) {
    app->add_option(flag, flags->values.at(i++),
                    fmt::format("Values of {}, with commas between them.", key))
        ->allow_extra_args(false)
        ->excludes(map, suggest);
  }
  app->add_option("--vary", flags->varied,
                  "Any setting and its values, as training.epochs=10,20; without values, a few "
                  "around the experiment's own.")
      ->allow_extra_args(false)
      ->excludes(map, suggest);
  app->add_flag("--adaptive", flags->adaptive, "Drop the poorer trials early.")->excludes(map);
  app->add_option("--repeats", flags->repeats,
                  "Runs of each point; by default 1, or 3 in a trade-off of short runs.")
      ->excludes(suggest);
  app->add_option("--best", flags->best, "An experiment file to write the best point to.");
  app->add_option("--resume", flags->resume, "A sweep to go on with, or to show again.");
  app->add_option("--delete", flags->remove, "A sweep to delete, with its runs.");
  app->add_flag("--list", flags->list, "List the sweeps.");
  add_overwrite_flag(*app, flags->rules);
  add_run_options(*app, flags->options);
  add_workers_option(*app, flags->options);
  return {app, [flags] {
            if (RunThread idle; flags->list || !flags->remove.empty())
              return sweep_command(*flags, idle, flags->options);
            std::function<Experiment()> read_own_experiment;
            if (!flags->experiment.empty())
              read_own_experiment = [&] { return read_experiment(flags->experiment); };
            return with_process_group(flags->options, read_own_experiment,
                                      std::bind_front(sweep_command, *flags));
          }};
}

}  // namespace noisefloor::cli
