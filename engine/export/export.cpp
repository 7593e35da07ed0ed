#include "engine/export/export.h"

#include "engine/base/checksum.h"
#include "engine/base/text.h"
#include "engine/data/files/format.h"
#include "engine/export/hub_export.h"
#include "engine/export/model_card.h"
#include "engine/export/onnx.h"
#include "engine/export/report.h"
#include "engine/export/synthetic_table.h"
#include "engine/nn/graph/program.h"
#include "engine/spec/builtin_data.h"

namespace noisefloor {
namespace {

constexpr const char* loader_file = "load_model.py";
constexpr const char* scorer_file = "score.py";
constexpr const char* onnx_file = "model.onnx";
constexpr const char* schema_file = "schema.json";
constexpr const char* metrics_file = "metrics.csv";
constexpr std::string_view metrics_heading =
    "step,epsilon,test_loss,test_accuracy,test_auc,test_rmse";

std::string metrics_csv(const Publication& publication) {
  const auto cell = [](double value) {
    return std::isfinite(value) ? fmt::format(",{}", value) : ",";
  };
  const Guarantee& guarantee = publication.guarantee;
  std::string values = std::to_string(guarantee.taken_steps) +
                       cell(guarantee.claims_epsilon() ? guarantee.epsilon : NAN);
  std::string margins;
  const Scores scores = publication.scores ? **publication.scores : Scores();
  for (const Score& score : {scores.loss, scores.accuracy, scores.auc, scores.rmse}) {
    values += cell(score.value);
    margins += cell(score.margin > 0 ? score.margin : NAN);
  }
  return fmt::format("{},loss_margin,accuracy_margin,auc_margin,rmse_margin\n{}{}\n",
                     metrics_heading, values, margins);
}

std::string read_named_file(const fs::path& path) {
  return in_file(path, [&] { return read_file(path); });
}

/// The export that a folder already holds, if any. Only its files may be replaced unasked.
class EarlierExport {
 public:
  explicit EarlierExport(fs::path folder) : folder_(std::move(folder)) {
    try {
      card_ = parse_json(read_file(folder_ / model_card_file, 256 << 20));
    } catch (const InputError&) {
      return;
    }
    if (!card_.contains("layers") || !card_.contains("encoding") || !card_.contains("privacy"))
      card_ = nullptr;
  }

  /// Whether the file of this name is still as that export wrote it.
  bool wrote(const std::string& name) const {
    if (std::error_code ignored; card_.is_null() || !fs::is_regular_file(folder_ / name, ignored))
      return false;
    if (card_.contains("files")) {
      return name == model_card_file ||
             (card_["files"].contains(name) && card_["files"][name] == file_sha256(folder_ / name));
    }
    // A card with no list of files belongs to a run's own folder if it has "certified", and
    // otherwise to an export by an earlier version.
    if (card_["privacy"].contains("certified")) return false;
    // A file that is newer than the card has been edited, signed or added by someone.
    if (fs::last_write_time(folder_ / name) >
        fs::last_write_time(folder_ / model_card_file) + std::chrono::seconds(10))
      return false;
    if (name == synthetic_file || name == scorer_file || name == onnx_file ||
        name == graph::graph_file || name == graph::constants_file)
      return false;
    if (name == schema_file)
      return card_["encoding"].contains("columns") &&
             read_named_file(folder_ / name) == json_text(card_["encoding"]["columns"]);
    if (name == metrics_file) return read_start(folder_ / name, 256).starts_with(metrics_heading);
    const bool is_hub_file = std::ranges::count(pretrained::hub_file_names(), name) > 0;
    return card_.contains("pretrained") ? name != loader_file : !is_hub_file;
  }

  void check(const std::string& name, const OutputRules& rules) const {
    check_replaceable(folder_ / name, rules, [&] { return wrote(name); });
  }

 private:
  fs::path folder_;
  Json card_;
};

std::vector<std::string> names_in_export(bool is_pretrained, bool is_imported, bool has_schema) {
  std::vector<std::string> names =
      is_pretrained ? pretrained::hub_file_names() : std::vector<std::string>{loader_file};
  names.insert(names.end(),
               {model_card_file, weights_file, metrics_file, "report.html", "report.pdf"});
  if (is_imported) names.insert(names.end(), {graph::graph_file, graph::constants_file});
  if (has_schema) names.insert(names.end(), {schema_file, scorer_file, onnx_file});
  return names;
}

bool has_columns(const DataSpec& spec) {
  if (!spec.builtin.empty()) return find_builtin(spec.builtin).file.find('.') != std::string::npos;
  std::vector<Remark> ignored;
  const fs::path path = with_splits_found(spec, ignored).train;
  const Format format = in_file(path, [&] { return format_of(path); });
  return is_table(format) || format == Format::zip;
}

}  // namespace

ExportFiles export_files(const Publication& publication, const Monitor& monitor) {
  ExportFiles files;
  if (synthesizes(publication)) {
    files[weights_file] = read_named_file(publication.weights);
    // The same run always exports the same rows.
    files[synthetic_file] =
        Synthesizer(publication.data->encoding, publication.weights)
            .csv(publication.rows, std::hash<std::string>()(files[weights_file]), monitor);
  } else if (!publication.imported.is_null()) {
    for (const char* name : {weights_file, graph::graph_file, graph::constants_file})
      files[name] = read_named_file(publication.weights.parent_path() / name);
    files[loader_file] = read_named_file(resource_folder() / "export" / "load_weights.py");
  } else if (publication.base.is_null()) {
    files[weights_file] = read_named_file(publication.weights);
    files[loader_file] = read_named_file(resource_folder() / "export" / loader_file);
  } else {
    files = pretrained::hub_files(publication, monitor);
  }
  if (const Json& encoding = publication.data->encoding; encoding.contains("columns"))
    files[schema_file] = json_text(encoding["columns"]);
  if (has_scorer(publication))
    files[scorer_file] = read_named_file(resource_folder() / "export" / scorer_file);
  if (auto onnx = onnx_model(publication)) files[onnx_file] = std::move(*onnx);
  if (!synthesizes(publication)) files[metrics_file] = metrics_csv(publication);
  const Report report = make_report(publication);
  files["report.html"] = report_html(report);
  if (auto pdf = report_pdf(report)) files["report.pdf"] = std::move(*pdf);

  Json card = model_card(publication);
  for (const auto& [name, bytes] : files) card["files"][name] = sha256(bytes);
  files[model_card_file] = json_text(card);
  return files;
}

void write_export(const ExportFiles& files, const fs::path& out, const OutputRules& rules) {
  check_writable(out);
  const EarlierExport earlier(out);
  for (const auto& [name, bytes] : files) earlier.check(name, rules);
  std::vector<std::string> stale = names_in_export(true, true, true);
  stale.insert(stale.end(), {loader_file, synthetic_file});
  std::erase_if(stale,
                [&](const auto& name) { return files.contains(name) || !earlier.wrote(name); });
  for (const std::string& name : stale) earlier.check(name, rules);
  swap_files(out, files, stale, model_card_file);
}

void check_export_folder(const Experiment& experiment, const fs::path& out,
                         const OutputRules& rules) {
  check_writable(out);
  const EarlierExport earlier(out);
  if (experiment.data.synthesizes()) {
    for (const char* name :
         {synthetic_file, model_card_file, weights_file, "report.html", "report.pdf"})
      earlier.check(name, rules);
    return;
  }
  const auto is_there = [&](const char* name) {
    std::error_code ignored;
    return fs::exists(out / name, ignored);
  };
  const bool meets_schema =
      std::ranges::any_of(std::array{schema_file, scorer_file, onnx_file}, is_there) &&
      has_columns(experiment.data);
  for (const std::string& name : names_in_export(!experiment.model.pretrained.empty(),
                                                 !experiment.model.file.empty(), meets_schema))
    earlier.check(name, rules);
}

std::vector<fs::path> inputs_of(const Experiment& experiment) {
  return {experiment.data.train,       experiment.data.test,     experiment.data.labels,
          experiment.model.pretrained, experiment.model.weights, experiment.model.file,
          experiment.data.stand_in};
}

std::string report_file(const Publication& publication, const fs::path& path) {
  const std::string ending = lower_case(path.extension().string());
  if (ending != ".pdf" && ending != ".html" && ending != ".htm")
    refuse("{}: a report's name ends in .html or .pdf", path.string());
  const Report report = make_report(publication);
  const auto bytes = ending == ".pdf" ? report_pdf(report) : report_html(report);
  if (!bytes) refuse("this build has no Cairo, which writes PDF; write the report as .html");
  return *bytes;
}

}  // namespace noisefloor
