#include "app/cli/data_flags.h"
#include "app/cli/progress_bar.h"
#include "app/cli/run_watch.h"
#include "app/cli/workers.h"
#include "engine/base/text.h"
#include "engine/export/export.h"
#include "engine/runs/sweeps/sweep_outcome.h"
#include "engine/spec/experiment_file.h"
#include "engine/store/own_outputs.h"

namespace noisefloor::cli {
namespace {

struct SweepFlags {
  std::string experiment;
  SweepAxes axes;
  bool trade_off = false;
  bool suggest = false;
  bool adaptive = false;
  std::int64_t repeats = 1;
  std::string resume;
  std::string remove;
  bool list = false;
  fs::path best;
  OutputRules rules;
  RunOptions options;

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
  if (outcome.is_auc) json["test_accuracy"] = point.accuracy;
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
  if (const auto cost = outcome.cost(point); cost && std::isfinite(point.epsilon))
    line += fmt::format("  clipping costs {}, noise {}", score(cost->clipping), score(cost->noise));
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
  warn(output, tuning_warning);
  return output;
}

Output sweep_listing(const Workspace& workspace) {
  Output output{{{"sweeps", Json::array()}}};
  for (const Sweep& sweep : list_sweeps(workspace)) {
    output.json["sweeps"].push_back({{"id", sweep.id},
                                     {"status", sweep.status},
                                     {"title", sweep.title},
                                     {"trials", sweep.trials()}});
    output.text += fmt::format("{}{}  {:<8}  {:>4} trials  {}", output.text.empty() ? "" : "\n",
                               sweep.id, sweep.status, sweep.trials(), printable(sweep.title));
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
  id.empty() ? thread.load(experiment, /*may_download=*/true) : thread.sweep(id, options);
  follow(thread, flags.experiment, [&](const Progress& progress) {
    if (const auto* ready = std::get_if<DataReady>(&progress)) {
      const DataSummary& data = *ready->summary;
      bar.clear();
      for (const Remark& remark : data.remarks) fmt::print(stderr, "note: {}\n", remark.text);
      id = store_sweep(workspace, flags.trade_off ? trade_off_sweep(experiment, data, flags.repeats)
                                  : flags.suggest ? suggestion_sweep(experiment, data)
                                                  : grid_sweep(experiment, data, flags.axes,
                                                               flags.repeats, flags.adaptive));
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
  constexpr std::array names{"--epsilon", "--noise-multiplier", "--max-grad-norm",
                             "--learning-rate", "--batch-size"};
  for (std::size_t axis = 0; axis < names.size(); ++axis) {
    app->add_option(names.at(axis), flags->axes.at(axis),
                    fmt::format("Values of {}, with commas between them.", sweep_keys.at(axis)))
        ->delimiter(',')
        ->allow_extra_args(false)
        ->excludes(map, suggest);
  }
  app->add_flag("--adaptive", flags->adaptive, "Drop the poorer trials early.")->excludes(map);
  app->add_option("--repeats", flags->repeats, "Runs of each point.")->excludes(suggest);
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
