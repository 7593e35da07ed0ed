#include "engine/export/report.h"

#include "app/cli/data_flags.h"
#include "app/cli/run_watch.h"
#include "engine/export/export.h"
#include "engine/export/publish.h"
#include "engine/store/own_outputs.h"

// The `report` and `export` subcommands, which work on a run that has ended.
namespace noisefloor::cli {
namespace {

struct ReportFlags {
  std::string run;
  std::vector<fs::path> out;
  bool as_it_is = false;
  RunFlags exporting;

  StoredRun stored() const {
    const Workspace workspace(exporting.options.workspace);
    return workspace.run(workspace.find_run(run));
  }
};

Output report(const ReportFlags& flags) {
  const fs::path& workspace = flags.exporting.options.workspace;
  const StoredRun run = flags.stored();
  const Publication publication = publish(Workspace(workspace), run);
  const Report content = make_report(publication);
  Output output{result_to_json(run, &publication), report_text(content)};
  output.json["warnings"] = content.warnings;
  for (const fs::path& path : flags.out) {
    write_output(workspace, path, report_file(publication, path),
                 flags.exporting.rules_for(run.plan.experiment));
  }
  return output;
}

}  // namespace

Command add_report(CLI::App& program) {
  auto flags = std::make_shared<ReportFlags>();
  CLI::App* app = program.add_subcommand("report", "Give a run's privacy report");
  app->add_option("run", flags->run, run_help)->required();
  app->add_option("--out", flags->out, "An .html or .pdf file to write it to, with its charts.")
      ->allow_extra_args(false);
  add_overwrite_flag(*app, flags->exporting.rules);
  add_run_options(*app, flags->exporting.options);
  return {app, [flags] { return report(*flags); }};
}

Command add_export(CLI::App& program) {
  auto flags = std::make_shared<ReportFlags>();
  CLI::App* app =
      program.add_subcommand("export", "Write a run's model and report into a folder, for sharing");
  app->add_option("run", flags->run, run_help)->required();
  flags->exporting.add_to(*app);
  app->get_option("--out")->required();
  app->add_flag("--as-is", flags->as_it_is, "Do not train again, and certify nothing.");
  return {app, [flags] {
            Output output;
            export_run(flags->stored(), flags->exporting, flags->as_it_is, output);
            return output;
          }};
}

}  // namespace noisefloor::cli
