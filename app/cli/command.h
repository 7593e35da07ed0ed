#pragma once

#include <functional>
#include <string>

#include <CLI/CLI.hpp>

#include "engine/base/json.h"

namespace noisefloor::cli {

/// What a subcommand found, for a script and for a person.
struct Output {
  Json json;
  std::string text;
  int exit_status = 0;
  bool is_silent = false;  ///< True in a worker process that leaves printing to the leader.
};

struct Command {
  CLI::App* app;
  std::function<Output()> run;
};

/// Each adds its subcommand and its flags to `program`.
Command add_train(CLI::App& program);
Command add_resume(CLI::App& program);
Command add_branch(CLI::App& program);
Command add_replay(CLI::App& program);
Command add_synthesize(CLI::App& program);
Command add_sweep(CLI::App& program);
Command add_runs(CLI::App& program);
Command add_results(CLI::App& program);
Command add_ledger(CLI::App& program);
Command add_report(CLI::App& program);
Command add_export(CLI::App& program);
Command add_inspect(CLI::App& program);
Command add_predict(CLI::App& program);
Command add_download(CLI::App& program);
Command add_epsilon(CLI::App& program);
Command add_calibrate(CLI::App& program);
Command add_audit(CLI::App& program);
Command add_attack(CLI::App& program);
Command add_lesson(CLI::App& program);
Command add_devices(CLI::App& program);
Command add_settings(CLI::App& program);
Command add_selftest(CLI::App& program);
Command add_worker(CLI::App& program);

/// Prints to standard error, and adds to the "warnings" of `output`.
void warn(Output& output, const std::string& message);

}  // namespace noisefloor::cli
