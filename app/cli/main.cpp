#include <clocale>
#include <cstdio>

#include "app/cli/command.h"
#include "engine/base/files.h"
#include "engine/base/system.h"
#include "engine/training/failure.h"

namespace noisefloor::cli {

void warn(Output& output, const std::string& message) {
  if (message.empty()) return;
  fmt::print(stderr, "note: {}\n", message);
  output.json["warnings"].push_back(message);
}

namespace {

constexpr int bad_input = 2;

int run_program(int argc, char** argv) {
  CLI::App program("Trains models with differential privacy, and accounts for it.",
                   "noisefloor-cli");
  program.set_version_flag("--version", NOISEFLOOR_VERSION);
  program.require_subcommand(0, 1);
  bool as_json = false;
  const std::array commands{
      add_train(program),      add_resume(program),   add_branch(program),  add_replay(program),
      add_synthesize(program), add_sweep(program),    add_runs(program),    add_results(program),
      add_ledger(program),     add_report(program),   add_export(program),  add_inspect(program),
      add_predict(program),    add_download(program), add_epsilon(program), add_calibrate(program),
      add_audit(program),      add_attack(program),   add_lesson(program),  add_devices(program),
      add_settings(program),   add_selftest(program), add_worker(program)};
  for (const Command& command : commands) {
    command.app->add_flag("--json", as_json, "Print the result as one JSON object");
  }
  program.add_flag("--json", as_json)->group("");
  try {
    program.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() != 0) std::fputs("error: ", stderr);
    return program.exit(error) == 0 ? 0 : bad_input;
  }

  for (const Command& command : commands) {
    if (!command.app->parsed()) continue;
    Output output = command.run();
    if (output.is_silent) return 0;
    if (!output.json.contains("warnings")) output.json["warnings"] = Json::array();
    fmt::print("{}\n", as_json ? output.json.dump(-1, ' ', true, Json::error_handler_t::replace)
                               : output.text);
    if (std::fflush(stdout) != 0) throw std::runtime_error("the result could not be written");
    return output.exit_status;
  }
  fmt::print(stderr, "{}", program.help());
  return bad_input;
}

}  // namespace
}  // namespace noisefloor::cli

int main(int argc, char** argv) {
  try {
    noisefloor::use_bundled_files();
    std::setlocale(LC_CTYPE, "C.UTF-8");  // libarchive gives names in the encoding of the locale.
    noisefloor::platform::ignore_file_size_signal();
    return noisefloor::cli::run_program(argc, argv);
  } catch (...) {
    const noisefloor::Failure failure = noisefloor::current_failure();
    std::fprintf(stderr, "error: %s\n", failure.message.c_str());
    return failure.is_bad_input ? noisefloor::cli::bad_input : 1;
  }
}
