#include "engine/export/export.h"

#include "engine/base/text.h"
#include "engine/export/model_card.h"
#include "engine/export/report.h"
#include "engine/pretrained/hub_export.h"

namespace noisefloor {
namespace {

std::string metrics_csv(const StoredRun& run) {
  const auto cell = [](double value) {
    return std::isfinite(value) ? fmt::format("{}", value) : "";
  };
  std::string text = "step,epsilon,test_loss,test_accuracy,test_auc,test_rmse\n";
  for (const Evaluation& test : run.evaluations) {
    const double spent = test.step == run.entry.steps
                             ? run.entry.epsilon
                             : run.plan.epsilon(slice(run.charged, 0, test.step), Effort::preview);
    text += fmt::format("{},{},{},{},{},{}\n", test.step, cell(spent), cell(test.loss),
                        cell(test.accuracy), cell(test.auc), cell(test.rmse));
  }
  return text;
}

std::string content(const fs::path& path) {
  return in_file(path, [&] { return read_file(path); });
}

bool holds_pretrained_export(const fs::path& folder) {
  try {
    return parse_json(content(folder / model_card_file)).contains("pretrained");
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace

void check_export_folder(const Experiment& experiment, const fs::path& out) {
  check_writable(out);
  if (experiment.data.pretrained.empty()) return;
  std::error_code ignored;
  if (fs::equivalent(out, experiment.data.pretrained, ignored))
    refuse("{}: it holds the pretrained model itself; export to another folder", out.string());
  for (const std::string& name : pretrained::hub_file_names()) {
    if (fs::exists(out / name, ignored) && !holds_pretrained_export(out))
      refuse("{}: the export would replace it; export to another folder", (out / name).string());
  }
}

void export_run(const StoredRun& run, const fs::path& out, const Monitor& monitor) {
  const Report report = make_report(run);
  check_export_folder(run.plan.experiment, out);
  std::map<std::string, std::string> files;
  if (holds_pretrained_export(out)) {
    for (const std::string& name : pretrained::hub_file_names()) files[name] = "";
  }
  if (run.data.pretrained.is_null()) {
    files[weights_file] = content(run.folder / weights_file);
    files["load_model.py"] = content(resource_folder() / "export" / "load_model.py");
  } else {
    for (auto& [name, bytes] : pretrained::hub_files(run, monitor)) files[name] = std::move(bytes);
    files["load_model.py"] = "";
  }
  const Json& encoding = run.data.encoding;
  files["schema.json"] = encoding.contains("columns") ? json_text(encoding["columns"]) : "";
  files["metrics.csv"] = metrics_csv(run);
  files["report.html"] = report_html(report);
  files["report.pdf"] = report_pdf(report).value_or("");
  const std::string card = content(run.folder / model_card_file);
  const std::string weights = std::move(files.extract(weights_file).mapped());

  // What speaks of the old weights goes first, so that no failure leaves new ones under an old
  // guarantee.
  std::error_code ignored;
  fs::remove(out / model_card_file, ignored);
  for (const auto& [name, bytes] : files) fs::remove(out / name, ignored);
  write_file(out / weights_file, weights);
  for (const auto& [name, bytes] : files) {
    if (!bytes.empty()) write_file(out / name, bytes);
  }
  write_file(out / model_card_file, card);
}

void write_report(const StoredRun& run, const fs::path& path) {
  const std::string ending = lower_case(path.extension().string());
  if (ending != ".pdf" && ending != ".html" && ending != ".htm")
    refuse("{}: a report's name ends in .html or .pdf", path.string());
  const Report report = make_report(run);
  const auto bytes = ending == ".pdf" ? report_pdf(report) : report_html(report);
  if (!bytes) refuse("this build has no Cairo, which writes PDF; write the report as .html");
  write_file(path, *bytes);
}

}  // namespace noisefloor
