#include "engine/classroom/lesson.h"

#include "app/cli/data_flags.h"
#include "app/cli/interrupt.h"
#include "app/cli/progress_bar.h"
#include "engine/base/text.h"
#include "engine/base/text_stream.h"

namespace noisefloor::cli {
namespace {

using namespace classroom;

struct LessonFlags {
  std::string source;
  RunOptions options;
};

Output list_lessons() {
  Output output;
  for (int number = 0; const fs::path& path : builtin_lessons()) {
    const std::string title = read_lesson(path).title;
    output.json["lessons"].push_back({{"number", ++number}, {"title", title}, {"file", path}});
    output.text += fmt::format("{:2}  {}\n", number, title);
  }
  output.text += "`noisefloor-cli lesson 1` plays the first.";
  return output;
}

fs::path lesson_path(const std::string& source) {
  const auto number = parse_number(source);
  if (std::error_code ignored; !number || fs::exists(source, ignored)) return source;
  const std::vector<fs::path> paths = builtin_lessons();
  const Setting range{
      "a lesson's number", Setting::Kind::integer, {}, {}, 1, static_cast<double>(paths.size())};
  return paths.at(checked(range, *number).get<std::size_t>() - 1);
}

/// A lesson's text, line by line, made safe to print: it cannot send control codes to the terminal.
std::string plain(const std::string& text) {
  std::string lines;
  for_each_line(text + '\n', [&](std::string_view line) { lines += printable(line) + '\n'; });
  return text.empty() ? "" : lines;
}

Output play(const LessonFlags& flags) {
  const Lesson lesson = read_lesson(lesson_path(flags.source));
  Output output{{{"title", lesson.title}, {"passed", true}}, "# " + plain(lesson.title)};
  catch_interrupts();
  ProgressBar bar;
  Findings findings;
  for (const LessonStep& step : lesson.steps) {
    const auto began = std::chrono::steady_clock::now();
    findings.previous = std::exchange(
        findings.now, measure(compute_scene(step.scene, flags.options, bar.monitor())));
    const std::string result = fill_placeholders(step.result, findings);
    Json played{{"title", step.title},
                {"view", view_name(step.scene.view())},
                {"measures", as_json(findings.now)},
                {"result", result},
                {"failed_checks", Json::array()},
                {"seconds",
                 std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count()}};
    output.text += fmt::format("\n## {}\n{}", printable(step.title), plain(step.text));
    for (const auto& [text, is_right] : step.choices)
      output.text += fmt::format("- [{}] {}", is_right ? 'x' : ' ', plain(text));
    output.text += '\n' + plain(result);
    for (const Measure& one : result.empty() ? findings.now : Measures())
      output.text += fmt::format("{}: {}\n", one.name, one.text);
    for (const Claim& claim : step.claims) {
      if (claim.holds(findings)) continue;
      played["failed_checks"].push_back(claim.text());
      output.text += fmt::format("FAILED: {}\n", claim.text());
      output.json["passed"] = false;
      output.exit_status = 1;
    }
    output.json["steps"].push_back(played);
  }
  output.text = trimmed(output.text);
  return output;
}

}  // namespace

Command add_lesson(CLI::App& program) {
  auto flags = std::make_shared<LessonFlags>();
  CLI::App* app =
      program.add_subcommand("lesson", "List the lessons, or play one and check what it claims");
  app->add_option("lesson", flags->source, "A built-in lesson's number, or a Markdown file.");
  add_run_options(*app, flags->options);
  return {app, [flags] { return flags->source.empty() ? list_lessons() : play(*flags); }};
}

}  // namespace noisefloor::cli
