#include "engine/spec/settings.h"

#include "app/cli/command.h"

namespace noisefloor::cli {
namespace {

Output settings_listing() {
  Output output{{{"settings", Json::array()}}};
  for (const Setting& setting : experiment_settings()) {
    output.json["settings"].push_back({{"key", setting.key},
                                       {"is_path", setting.kind == Setting::Kind::path},
                                       {"default", setting.fallback},
                                       {"choices", setting.choices},
                                       {"help", setting.help}});
    output.text +=
        fmt::format("{}{:<36} {}", output.text.empty() ? "" : "\n", setting.key, setting.help);
  }
  return output;
}

}  // namespace

Command add_settings(CLI::App& program) {
  return {program.add_subcommand("settings", "List every setting of an experiment"),
          settings_listing};
}

}  // namespace noisefloor::cli
