#include "app/cli/data_flags.h"
#include "app/cli/progress_bar.h"
#include "engine/base/text.h"
#include "engine/export/export.h"
#include "engine/export/prediction.h"
#include "engine/spec/experiment_file.h"
#include "engine/store/own_outputs.h"
#include "engine/store/workspace.h"

namespace noisefloor::cli {
namespace {

struct PredictFlags {
  fs::path model;
  fs::path source;
  fs::path out;
  DataFlags data;
  OutputRules rules;
  RunOptions options;
};

/// The folder that holds the model. If the model is a run's, `inputs` is set to the files that the
/// run was trained on.
fs::path model_folder(const PredictFlags& flags, std::vector<fs::path>& inputs) {
  std::error_code ignored;
  if (fs::is_directory(flags.model, ignored)) return flags.model;
  check_is_not_a_model(flags.model);
  if (fs::is_regular_file(flags.model, ignored)) return flags.model.parent_path();
  const Workspace workspace(flags.options.workspace);
  return in_file("there is no folder " + in_quotes(flags.model.string()), [&] {
    const StoredRun run = workspace.run(workspace.find_run(flags.model.string()));
    inputs = inputs_of(run.plan.experiment);
    return run.folder;
  });
}

Output predict_command(const PredictFlags& flags) {
  OutputRules rules = flags.rules;
  const fs::path model = model_folder(flags, rules.inputs);
  std::ranges::copy(prediction_inputs(model, flags.source), std::back_inserter(rules.inputs));
  if (!flags.out.empty()) check_output(flags.options.workspace, flags.out, rules);
  ProgressBar bar;
  const Predictions result = predict_file(model, flags.data.applied({.train = flags.source}),
                                          flags.options, bar.monitor());
  bar.clear();
  Output output{{{"rows", result.rows}, {"accuracy", result.accuracy}, {"rmse", result.rmse}}};
  for (const std::string& remark : result.remarks) warn(output, remark);
  if (flags.out.empty()) {
    output.json["csv"] = result.csv;
    output.text = trimmed(result.csv);
    return output;
  }
  write_output(flags.options.workspace, flags.out, result.csv, rules);
  output.text = describe_predictions(result, flags.out);
  return output;
}

}  // namespace

Command add_predict(CLI::App& program) {
  auto flags = std::make_shared<PredictFlags>();
  CLI::App* app = program.add_subcommand("predict", "Apply a trained model to a new file");
  app->add_option("model", flags->model, "The folder of an export, or a run's id.")->required();
  app->add_option("file", flags->source, "The records: a table, arrays, a picture or a folder.")
      ->required();
  app->add_option("--out", flags->out, "A CSV file to write; by default it is printed.");
  for (const std::string key : prediction_settings)
    flags->data.add(*app, {key.substr(key.find('.') + 1)});
  add_overwrite_flag(*app, flags->rules);
  add_run_options(*app, flags->options);
  return {app, [flags] { return predict_command(*flags); }};
}

}  // namespace noisefloor::cli
