#include "engine/spec/data_description.h"

#include "engine/base/text.h"

namespace noisefloor {

std::string data_name(const DataSpec& spec) {
  if (!spec.stand_in.empty()) return "a stand-in for " + spec.train.filename().string();
  return spec.builtin.empty() ? (spec.train / "").parent_path().filename().string() : spec.builtin;
}

std::string count_line(const DataSummary& data) {
  return fmt::format(
      "{}{} to train on · {} held out · {}", format_count(data.train_records),
      data.unit == "person" ? " people" : "", format_count(data.test_records),
      data.is_regression() ? "regression"
      : data.synthesizes() ? "synthesis"
      : data.predicts_tokens()
          ? "next token"
          : format_count(data.outputs) + (data.has_many_labels() ? " labels" : " classes"));
}

std::string column_values(const ColumnSummary& column) {
  std::vector<std::string> parts;
  if (!column.values.empty()) parts.push_back(column.values);
  if (column.missing > 0) parts.push_back(format_count(column.missing) + " missing");
  return joined(parts);
}

std::string noisy_values(const ColumnSummary& exact, const ColumnSummary& found) {
  const bool is_unused = found.kind == "ignore" || found.kind == "identifier";
  if (found.kind.empty() || found.kind == exact.kind) return is_unused ? "" : found.values;
  return (is_unused ? "left out" : found.kind) + (found.values.empty() ? "" : ", " + found.values);
}

Json column_reference(const DataSummary& data, std::size_t column) {
  const std::string& name = data.columns.at(column).name;
  return std::ranges::count(data.columns, name, &ColumnSummary::name) == 1 ? Json(name)
                                                                           : Json(column + 1);
}

Json schema_of(const DataSummary& data) {
  Json schema;
  if (!data.has_schema()) return schema;
  for (const ColumnSummary& column : data.columns) schema.push_back(column.schema);
  return schema;
}

}  // namespace noisefloor
