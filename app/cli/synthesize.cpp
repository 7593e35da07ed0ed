#include <random>

#include "app/cli/run_watch.h"
#include "engine/base/text.h"
#include "engine/export/synthetic_table.h"
#include "engine/runs/stand_in.h"
#include "engine/spec/experiment_file.h"
#include "engine/store/own_outputs.h"

namespace noisefloor::cli {
namespace {

struct SynthesizeFlags {
  std::string source;  ///< An experiment's file, or an export's folder.
  fs::path tuning;
  double share = default_stand_in_share;
  RunFlags run;
};

StoredRun train(const Experiment& experiment, const SynthesizeFlags& flags, Output& output) {
  RunOptions options = flags.run.options;
  flags.run.check(experiment, options);
  options.is_for_export = true;
  RunThread thread;
  thread.start(experiment, options);
  return watch_run(thread, flags.run, flags.source, output);
}

Output draw_more(const SynthesizeFlags& flags) {
  Output output;
  const Synthesizer model = read_synthesizer(flags.source, output.json);
  const std::int64_t rows = flags.run.rows.value_or(
      std::min(output.json.value("records", std::int64_t{1}), model.most_rows()));
  const fs::path path = flags.run.out / synthetic_file;
  const std::string text = model.csv(rows, std::random_device()(), unmonitored);
  check_writable(flags.run.out);
  fs::create_directories(flags.run.out);
  write_output(flags.run.options.workspace, path, text, flags.run.rules);
  output.json["rows"] = rows;
  if (!output.json.value("certified", false))
    warn(output, "The model is not certified, so these rows have no privacy guarantee.");
  output.text = fmt::format("{} has {}. They cost no privacy beyond the export's own.",
                            path.string(), counted(rows, "row"));
  return output;
}

Output make_stand_in(const Experiment& experiment, const SynthesizeFlags& flags) {
  const fs::path& workspace = flags.run.options.workspace;
  const Experiment wanted = stand_in_experiment(experiment, flags.share);
  check_output(workspace, flags.tuning, flags.run.rules_for(experiment));
  Output output;
  std::optional<StoredRun> run = earlier_stand_in(Workspace(workspace), wanted);
  if (run) warn(output, fmt::format("Run {} has made this stand-in already.", run->entry.id));
  if (!run) run = train(wanted, flags, output);
  const Experiment tuned = with_stand_in(experiment, *run);
  write_output(workspace, flags.tuning, experiment_text(flags.tuning, tuned),
               flags.run.rules_for(experiment));
  report_and_export(*run, flags.run, output);
  output.text += fmt::format(
      "\nTrain and sweep {} as often as you like: that reads only the stand-in. With --out, it "
      "trains on the real data, at the remaining ε = {}.",
      flags.tuning.string(), format_number(*tuned.privacy.target_epsilon));
  return output;
}

Output synthesize(SynthesizeFlags flags) {
  if (flags.run.out.empty() && flags.tuning.empty()) refuse("synthesize needs --out or --stand-in");
  if (std::error_code ignored; fs::is_directory(flags.source, ignored) && flags.tuning.empty())
    return draw_more(flags);
  flags.run.rules.inputs.emplace_back(flags.source);
  const Experiment given = read_experiment(flags.source);
  if (!flags.tuning.empty()) return make_stand_in(given, flags);
  Output output;
  if (!given.data.test.empty())
    warn(output, "The test file is not read, since synthesis holds nothing out.");
  const Experiment experiment = as_synthesis(given);
  check_experiment(experiment);
  report_and_export(
      train(experiment.training.seed ? experiment : as_release(experiment), flags, output),
      flags.run, output);
  return output;
}

}  // namespace

Command add_synthesize(CLI::App& program) {
  auto flags = std::make_shared<SynthesizeFlags>();
  CLI::App* app = program.add_subcommand("synthesize",
                                         "Make a private synthetic table, to share or to tune on");
  app->add_option("experiment", flags->source,
                  "The experiment, a JSON file; or an earlier export's folder, for more rows.")
      ->required();
  flags->run.add_to(*app);
  app->get_option("--out")->description("A folder for synthetic.csv, its model and its report.");
  CLI::Option* tuning =
      app->add_option("--stand-in", flags->tuning,
                      "An experiment file to write, which tunes on the synthetic table and "
                      "exports from the real one.");
  app->add_option("--share", flags->share, "The share of the budget that the stand-in takes.")
      ->needs(tuning)
      ->capture_default_str();
  return {app, [flags] { return synthesize(*flags); }};
}

}  // namespace noisefloor::cli
