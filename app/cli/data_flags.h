#pragma once

#include <map>

#include "app/cli/command.h"
#include "engine/base/safe_writing.h"
#include "engine/spec/progress.h"

namespace noisefloor::cli {

/// Flags that stand for keys of an experiment's data section: --label for data.label.
class DataFlags {
 public:
  void add(CLI::App& app, const std::vector<std::string>& keys);
  /// A copy of `spec` in which the given flags replace their keys.
  DataSpec applied(const DataSpec& spec) const;

 private:
  std::map<std::string, std::string> values_;
};

/// The data that `source` names: a file or folder, a built-in set, or an experiment's data.
DataSpec data_named(const std::string& source);

inline constexpr const char* run_help = "A run's id, the end of its id, or its name.";

/// --overwrite, for a subcommand that writes files.
void add_overwrite_flag(CLI::App& app, OutputRules& rules);

void add_device_option(CLI::App& app, RunOptions& options);

/// --workspace, --device and --threads.
void add_run_options(CLI::App& app, RunOptions& options);

}  // namespace noisefloor::cli
