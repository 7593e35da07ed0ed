#include "app/cli/data_flags.h"
#include "app/cli/interrupt.h"
#include "app/cli/progress_bar.h"
#include "engine/base/text.h"
#include "engine/classroom/measures.h"
#include "engine/export/export.h"
#include "engine/spec/experiment_file.h"
#include "engine/store/own_outputs.h"

// The two subcommands that attack an experiment.
namespace noisefloor::cli {
namespace {

using classroom::View;

struct AttackFlags {
  /// Adds a flag for each of the view's controls, such as --members for `members`.
  void add_to(CLI::App& app, View view) {
    for (const Setting& control : classroom::controls(view)) {
      if (values.contains(control.key)) continue;
      std::string flag = "--" + control.key;
      std::ranges::replace(flag, '_', '-');
      CLI::Option* option = app.add_option(flag, values[control.key], control.help);
      if (!control.choices.empty()) option->check(CLI::IsMember(control.choices));
    }
  }

  std::string kind;
  fs::path source;
  fs::path out;
  OutputRules rules;
  std::map<std::string, std::string> values;
  RunOptions options;
};

/// Computes the view with the flags' settings, and writes its measures into `output.json`.
classroom::SceneResult compute_scene(View view, const AttackFlags& flags, Output& output) {
  classroom::Scene scene(view);
  for (const auto& [key, text] : flags.values) {
    const auto number = parse_number(text);
    if (!text.empty()) scene.set(key, number ? Json(*number) : Json(text));
  }
  scene.experiment = read_experiment(flags.source);
  catch_interrupts();
  ProgressBar bar;
  classroom::SceneResult result = classroom::compute_scene(scene, flags.options, bar.monitor());
  output.json = classroom::as_json(classroom::measure(result));
  return result;
}

Output run_audit(const AttackFlags& flags) {
  Output output;
  const auto found = std::get<audit::CanaryAudit>(compute_scene(View::audit, flags, output));
  output.json.update({{"delta", found.delta},
                      {"confidence", audit::confidence},
                      {"noise_multiplier", found.noise_multiplier},
                      {"steps", found.steps},
                      {"greatest_bound", found.greatest_bound},
                      {"p_value", found.curve.p_value},
                      {"fault", found.fault},
                      {"refuted", found.refutes_claim()}});
  output.text = found.headline() + '\n' + found.verdict();
  output.exit_status = found.refutes_claim() && found.fault == "none" ? 1 : 0;
  return output;
}

Output run_attack(const AttackFlags& flags) {
  const View view = flags.kind == "membership" ? View::membership : View::reconstruction;
  if (!flags.out.empty() &&
      (view == View::membership || lower_case(flags.out.extension().string()) != ".png"))
    refuse("--out takes a .png file, for reconstruction's pictures");
  const OutputRules rules{inputs_of(read_experiment(flags.source)), flags.rules.overwrites};
  if (!flags.out.empty()) check_output(flags.options.workspace, flags.out, rules);
  Output output;
  const classroom::SceneResult result = compute_scene(view, flags, output);
  warn(output, "This shows exact facts of the training records, and is outside ε.");
  if (view == View::membership) {
    output.text = classroom::membership_in_words(classroom::measure(result));
    return output;
  }
  const auto& found = std::get<audit::Reconstruction>(result);
  output.text = "Correlation with the record:";
  for (const audit::Picture& picture : std::span(found.pictures).subspan(1))
    output.text += fmt::format("\n{:5.2f}  {}", picture.correlation, picture.title);
  if (!flags.out.empty())
    write_output(flags.options.workspace, flags.out, audit::as_png(found), rules);
  return output;
}

}  // namespace

Command add_audit(CLI::App& program) {
  auto flags = std::make_shared<AttackFlags>();
  CLI::App* app = program.add_subcommand(
      "audit", "Train with canaries, for a lower bound on ε beside the one that is claimed");
  app->add_option("experiment", flags->source, "The experiment, a JSON file.")->required();
  flags->add_to(*app, View::audit);
  add_run_options(*app, flags->options);
  return {app, [flags] { return run_audit(*flags); }};
}

Command add_attack(CLI::App& program) {
  auto flags = std::make_shared<AttackFlags>();
  CLI::App* app = program.add_subcommand(
      "attack", "Infer who was trained on, or recover a picture from its gradient");
  app->add_option("kind", flags->kind, "The attack.")
      ->required()
      ->check(CLI::IsMember({"membership", "reconstruction"}));
  app->add_option("experiment", flags->source, "The experiment, a JSON file.")->required();
  flags->add_to(*app, View::membership);
  flags->add_to(*app, View::reconstruction);
  app->add_option("--out", flags->out, "A PNG file for the record and what is recovered of it.");
  add_overwrite_flag(*app, flags->rules);
  add_run_options(*app, flags->options);
  return {app, [flags] { return run_attack(*flags); }};
}

}  // namespace noisefloor::cli
