#include "engine/training/selftest/selftest.h"

#include "app/cli/command.h"
#include "app/cli/data_flags.h"
#include "app/cli/interrupt.h"
#include "app/cli/progress_bar.h"

namespace noisefloor::cli {
namespace {

Output test(const std::string& device) {
  catch_interrupts();
  ProgressBar bar;
  const selftest::Result result = selftest::run(device, selftest::Form::full, bar.monitor());
  Output output{{{"device", result.device}, {"passed", result.passed()}},
                result.table() + result.verdict(),
                result.passed() ? 0 : 1};
  for (const auto& [name, passed, detail] : result.checks)
    output.json["checks"].push_back({{"name", name}, {"passed", passed}, {"detail", detail}});
  return output;
}

}  // namespace

Command add_selftest(CLI::App& program) {
  auto options = std::make_shared<RunOptions>();
  CLI::App* app = program.add_subcommand(
      "selftest", "Check a device's layers, noise and short runs against the CPU's");
  add_device_option(*app, *options);
  return {app, [options] { return test(options->device); }};
}

}  // namespace noisefloor::cli
