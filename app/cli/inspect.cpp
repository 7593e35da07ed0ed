#include "app/cli/data_flags.h"
#include "app/cli/progress_bar.h"
#include "engine/base/text.h"
#include "engine/data/description.h"
#include "engine/data/summarise.h"
#include "engine/pretrained/expected_time.h"
#include "engine/training/experiment_file.h"

namespace noisefloor::cli {
namespace {

struct Flags {
  std::string source;
  DataFlags data;
};

std::string describe_data(const DataSummary& data) {
  constexpr std::size_t most_lines = 60;
  std::string text = fmt::format(
      "{}: {} rows; {}\nA record becomes {} {}.\n\n", printable(data.name), format_count(data.rows),
      count_line(data), format_shape(data.input.shape), data.input.is_tokens ? "tokens" : "inputs");
  for (std::size_t i = 0; i < data.columns.size(); ++i) {
    if (i >= most_lines && i != data.label) continue;
    const ColumnSummary& column = data.columns[i];
    text += fmt::format("{:>4}  {:<26} {:<11} {}\n", i + 1, in_quotes(column.name), column.kind,
                        i == data.label ? "the label" : column_values(column));
  }
  if (data.columns.size() > most_lines)
    text += fmt::format("      and more, {} in all\n", format_count(std::ssize(data.columns)));
  if (!data.is_regression() && data.test_records > 0)
    text += "\nClasses, among the held-out records:\n";
  for (std::size_t i = 0; i < std::min(data.classes.size(), most_lines) && data.test_records > 0;
       ++i) {
    text += fmt::format(
        "      {:<26} {:>9} {:5.1f}%\n", in_quotes(data.classes[i]),
        format_count(data.class_counts[i]),
        100 * static_cast<double>(data.class_counts[i]) / static_cast<double>(data.test_records));
  }
  text.pop_back();
  return text;
}

void add_pretrained(const Experiment& experiment, const DataSummary& data, Output& output) {
  const RunPlan plan = plan_run(experiment, data);
  const pretrained::ExpectedTime time = pretrained::expected_time(plan, data);
  output.json.update({{"parameters", plan.model.parameters},
                      {"trainable_parameters", plan.model.trainable},
                      {"expected_seconds", time.features + time.training}});
  output.text += fmt::format(
      "\n\n{}: {} of its {} parameters train, in {}.", printable(model_name(plan.experiment)),
      format_count(plan.model.trainable), format_count(plan.model.parameters), time.describe());
}

Output run(const Flags& flags) {
  ProgressBar bar;
  const DataSummary data =
      summarise_data(flags.data.applied(data_named(flags.source)), bar.monitor());
  bar.clear();
  Json columns = Json::array();
  for (const ColumnSummary& column : data.columns)
    columns.push_back({{"name", column.name}, {"kind", column.kind}});
  Output output{{{"rows", data.rows},
                 {"train_records", data.train_records},
                 {"test_records", data.test_records},
                 {"task", data.is_regression() ? "regression" : "classification"},
                 {"label", data.columns.at(*data.label).name},
                 {"classes", data.classes},
                 {"held_out_class_counts", data.class_counts},
                 {"input_shape", data.input.shape},
                 {"columns", columns},
                 {"schema", schema_of(data)}},
                describe_data(data)};
  if (!data.pretrained.is_null()) add_pretrained(read_experiment(flags.source), data, output);
  for (const Remark& remark : data.remarks) warn(output, remark.text);
  return output;
}

}  // namespace

Command add_inspect(CLI::App& program) {
  auto flags = std::make_shared<Flags>();
  CLI::App* app = program.add_subcommand("inspect", "Show how a file or a folder is read as data");
  app->add_option("file", flags->source,
                  "A file or folder of data, a built-in set's name, or an experiment.")
      ->required();
  flags->data.add(*app, {"label", "test", "task", "sheet", "header", "decimal", "date_order",
                         "text", "image_size", "colour", "channels"});
  return {app, [flags] { return run(*flags); }};
}

}  // namespace noisefloor::cli
