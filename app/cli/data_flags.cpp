#include "app/cli/data_flags.h"

#include "engine/base/text.h"
#include "engine/spec/builtin_data.h"
#include "engine/spec/experiment_file.h"
#include "engine/spec/settings.h"
#include "engine/store/workspace.h"
#include "engine/training/compute_config.h"

namespace noisefloor::cli {

void DataFlags::add(CLI::App& app, const std::vector<std::string>& keys) {
  for (const std::string& key : keys) {
    const Setting& setting = experiment_setting("data." + key);
    std::string flag = "--" + key;
    std::ranges::replace(flag, '_', '-');
    CLI::Option* option = app.add_option(flag, values_[setting.key], setting.help);
    if (setting.kind == Setting::Kind::choice) option->check(CLI::IsMember(setting.choices));
  }
}

DataSpec DataFlags::applied(const DataSpec& spec) const {
  Experiment experiment{spec};
  for (const auto& [key, text] : values_) {
    const auto number =
        experiment_setting(key).kind == Setting::Kind::integer ? parse_number(text) : std::nullopt;
    const bool is_none = experiment_setting(key).kind == Setting::Kind::column && text == "false";
    if (!text.empty())
      set_setting(experiment, key, number ? Json(*number) : is_none ? Json(false) : Json(text));
  }
  return experiment.data;
}

DataSpec data_named(const std::string& source) {
  check_is_not_a_model(source);
  if (is_experiment_file(source)) return read_experiment(source).data;
  std::error_code ignored;
  if (!fs::exists(source, ignored) &&
      std::ranges::count(builtin_data(), source, &BuiltinData::name) > 0)
    return {.builtin = source};
  return {.train = source};
}

void add_overwrite_flag(CLI::App& app, OutputRules& rules) {
  app.add_flag(
      "--overwrite", rules.overwrites,
      "Replace files that are not Noisefloor's own earlier output. Inputs are never replaced.");
}

void add_device_option(CLI::App& app, RunOptions& options) {
  app.add_option("--device", options.device,
                 "Where to compute: auto, cpu, cuda, or cuda:N as `devices` lists them.")
      ->check([](const std::string& name) {
        return name == "auto" || name == "cpu" || name == "cuda" || name.starts_with("cuda:")
                   ? ""
                   : "it must be auto, cpu, cuda or cuda:N";
      })
      ->capture_default_str();
}

void add_run_options(CLI::App& app, RunOptions& options) {
  options.workspace = default_workspace();
  app.add_option("--workspace", options.workspace,
                 "The folder that keeps runs; by default in your data folder.");
  add_device_option(app, options);
  app.add_option("--threads", options.threads, "CPU threads; by default one for each core.")
      ->check(CLI::Range(1, max_threads));
}

}  // namespace noisefloor::cli
