#include <numeric>

#include "app/cli/data_flags.h"
#include "app/cli/progress_bar.h"
#include "engine/base/text.h"
#include "engine/spec/data_description.h"
#include "engine/spec/experiment_file.h"
#include "engine/training/planning.h"
#include "engine/zoo/data_summary.h"
#include "engine/zoo/pretrained/expected_time.h"

namespace noisefloor::cli {
namespace {

struct InspectFlags {
  std::string source;
  DataFlags data;
};

/// `found` is the data as the noisy preparation sees it, or null if the preparation adds no noise.
std::string describe_data(const DataSummary& data, const DataSummary* found) {
  constexpr std::size_t most_lines = 60;
  std::string text = fmt::format(
      "{}: {} rows; {}\nA record becomes {} {}.\n\n", printable(data.name), format_count(data.rows),
      count_line(data), format_shape(data.input.shape), data.input.is_tokens ? "tokens" : "inputs");
  for (std::size_t i = 0; i < data.columns.size(); ++i) {
    if (i >= most_lines && i != data.label) continue;
    const ColumnSummary& column = data.columns[i];
    const std::string line =
        fmt::format("{:>4}  {:<26} {:<11} {:<34}", i + 1, in_quotes(column.name), column.kind,
                    i == data.label              ? "the label"
                    : column.name == data.person ? "the person"
                                                 : column_values(column));
    const std::string noisy = found != nullptr ? noisy_values(column, found->columns.at(i)) : "";
    text += noisy.empty() ? line.substr(0, line.find_last_not_of(' ') + 1) + '\n'
                          : fmt::format("{} under noise: {}\n", line, noisy);
  }
  if (data.columns.size() > most_lines)
    text += fmt::format("      and more, {} in all\n", format_count(std::ssize(data.columns)));
  const double held_out = std::accumulate(data.class_counts.begin(), data.class_counts.end(), 0.0);
  if (held_out > 0) text += "\nClasses, among the held-out records:\n";
  for (std::size_t i = 0; i < std::min(data.classes.size(), most_lines) && held_out > 0; ++i) {
    text += fmt::format("      {:<26} {:>9} {:5.1f}%\n", in_quotes(data.classes[i]),
                        format_count(data.class_counts[i]),
                        100 * static_cast<double>(data.class_counts[i]) / held_out);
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

/// The columns of a table whose label is not evident, so that the user can choose one.
Output list_columns(const DataSummary& data, const std::string& question) {
  Output output{{{"rows", data.rows}, {"label", nullptr}, {"columns", Json::array()}},
                format_count(data.rows) + " rows\n"};
  for (int number = 0; const ColumnSummary& column : data.columns) {
    output.json["columns"].push_back({{"name", column.name}, {"kind", column.kind}});
    output.text += fmt::format("\n{:>4}  {:<26} {:<11} {}", ++number, in_quotes(column.name),
                               column.kind, column_values(column));
  }
  warn(output, fmt::format("A run would be refused: {}.", question));
  return output;
}

Output inspect_command(const InspectFlags& flags) {
  ProgressBar bar;
  Experiment experiment = is_experiment_file(flags.source) ? read_experiment(flags.source)
                                                           : Experiment{data_named(flags.source)};
  experiment.data = flags.data.applied(experiment.data);
  DataSummary data;
  try {
    data = summarise_data(experiment, bar.monitor());
  } catch (const TableError& error) {
    if (error.key() != "data.label" || !experiment.data.label.is_null() || error.profile->label ||
        error.profile->columns.empty())
      throw;
    bar.clear();
    return list_columns(*error.profile, error.what());
  }
  bar.clear();
  std::vector<Remark> remarks = data.remarks;
  std::optional<PreparedPlan> expected;
  try {
    if (data.question) throw InputError(data.question->text);
    if (data.protection != Protection::none && data.person_question.empty()) {
      expected = forecast(experiment, data);
      std::ranges::copy(expected->data.remarks, std::back_inserter(remarks));
    }
  } catch (const InputError& error) {
    remarks.push_back({fmt::format("A run would be refused: {}.", error.what())});
  }
  const DataSummary* found =
      expected && data.contributions && has_noise(experiment) ? &expected->data : nullptr;

  Json columns = Json::array();
  for (const ColumnSummary& column : data.columns)
    columns.push_back({{"name", column.name}, {"kind", column.kind}});
  Output output{{{"rows", data.rows},
                 {"train_records", data.train_records},
                 {"test_records", data.test_records},
                 {"task", data.task()},
                 {"label", data.columns.at(*data.label).name},
                 {"unit", data.unit},
                 {"person", data.person.empty() ? Json() : Json(data.person)},
                 {"classes", data.classes},
                 {"held_out_class_counts", data.class_counts},
                 {"input_shape", data.input.shape},
                 {"columns", columns},
                 {"schema", schema_of(data)}},
                describe_data(data, found)};
  if (found != nullptr) output.json["classes_under_noise"] = found->classes;
  if (!data.pretrained.is_null()) add_pretrained(experiment, data, output);
  for (const Remark& remark : remarks) warn(output, remark.text);
  return output;
}

}  // namespace

Command add_inspect(CLI::App& program) {
  auto flags = std::make_shared<InspectFlags>();
  CLI::App* app = program.add_subcommand("inspect", "Show how a file or a folder is read as data");
  app->add_option("file", flags->source,
                  "A file or folder of data, a built-in set's name, or an experiment.")
      ->required();
  flags->data.add(*app, {"label",     "person",       "public",         "test",     "task",
                         "sheet",     "encoding",     "header",         "decimal",  "date_order",
                         "last_year", "damaged_rows", "repeated_names", "labels",   "bit_depth",
                         "text",      "image_size",   "colour",         "channels", "integers"});
  return {app, [flags] { return inspect_command(*flags); }};
}

}  // namespace noisefloor::cli
