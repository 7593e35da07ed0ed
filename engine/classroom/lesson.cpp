#include "engine/classroom/lesson.h"

#include <map>

#include "engine/base/text.h"
#include "engine/base/text_stream.h"
#include "engine/spec/experiment_file.h"

namespace noisefloor::classroom {
namespace {

struct Line {
  std::int64_t number = 0;
  std::string_view text;
};
using Lines = std::vector<Line>;

template <typename Read>
void at_line(const Line& line, const Read& read) {
  in_file(fmt::format("line {}", line.number), read);
}

/// A step's lines, before its blocks are parsed.
struct Draft {
  Line heading;
  std::string text;
  std::vector<LessonStep::Choice> choices;
  std::optional<Lines> result;
  std::map<std::string, Lines, std::less<>> blocks;
};

/// The words after `level` hashes, if the line is such a heading.
std::optional<std::string_view> heading(std::string_view line, std::size_t level) {
  if (!line.starts_with(std::string(level, '#') + ' ')) return std::nullopt;
  return trimmed(line.substr(level));
}

std::optional<LessonStep::Choice> as_choice(std::string_view line) {
  line = trimmed(line);
  const std::size_t marker = line.find_first_not_of("0123456789");
  if (marker == std::string::npos ||
      std::string_view(marker > 0 ? ".)" : "-*+").find(line[marker]) == std::string::npos)
    return {};
  line = trimmed(line.substr(marker + 1));
  const std::string box = lower_case(line.substr(0, 3));
  if (box != "[ ]" && box != "[x]") return {};
  return LessonStep::Choice{std::string(trimmed(line.substr(3))), box == "[x]"};
}

bool begins_result(std::string_view line) {
  if (!line.starts_with("##")) return false;
  std::string word = lower_case(line);
  std::erase_if(word, [](char letter) { return letter == '#' || letter == ' ' || letter == ':'; });
  return word == "result" || word == "results" || word == "answer";
}

/// Sorts a file's lines into its title and its steps' parts.
class Outline {
 public:
  explicit Outline(std::string_view content) {
    Line line;
    for_each_line(content, [&](std::string_view text) {
      line = {line.number + 1, text};
      at_line(line, [&] { add(line); });
    });
    if (!fence_.empty())
      refuse("line {}: the block that begins here has no closing {}", opened_, fence_);
  }

  std::string title;
  std::vector<Draft> drafts{1};

 private:
  void add(const Line& line) {
    const std::string_view bare = trimmed(line.text);
    Draft& draft = drafts.back();
    const bool follows_choice = std::exchange(is_in_choice_, false);
    if (!fence_.empty()) {
      if (bare.starts_with(fence_)) fence_.clear();
      if (block_ == nullptr) return add_prose(line);
      if (!fence_.empty()) block_->push_back(line);
    } else if (is_in_comment_ || bare.starts_with("<!--")) {
      is_in_comment_ = bare.find("-->") == std::string::npos;
    } else if (bare.starts_with("```") || bare.starts_with("~~~")) {
      open_block(line);
    } else if (begins_result(bare)) {
      if (!draft.result) draft.result.emplace();
    } else if (heading(bare, 1) && title.empty()) {
      title = *heading(bare, 1);
    } else if (const auto name = heading(bare, bare.starts_with("##") ? 2 : 1)) {
      begin_step({line.number, *name});
    } else if (const auto choice = as_choice(bare); choice && !draft.result) {
      if (draft.choices.size() == max_choices)
        refuse("a step may have {} choices at most", max_choices);
      draft.choices.push_back(*choice);
      is_in_choice_ = true;
    } else if (follows_choice && !bare.empty()) {
      draft.choices.back().text.append(" ").append(bare);
      is_in_choice_ = true;
    } else {
      if (!draft.result && has_placeholder(bare))
        refuse("a measure is known only after the heading ### Result");
      add_prose(line);
    }
  }

  void begin_step(const Line& name) {
    if (drafts.size() == max_lesson_steps)
      refuse("a lesson may have {} steps at most", max_lesson_steps);
    // What comes before the first step's heading is part of that step.
    if (drafts.back().heading.number > 0) drafts.emplace_back();
    drafts.back().heading = name;
  }

  void open_block(const Line& line) {
    const std::string_view bare = trimmed(line.text);
    fence_ = bare.substr(0, bare.find_first_not_of(bare[0]));
    opened_ = line.number;
    const std::string kind = lower_case(trimmed(bare.substr(fence_.size())));
    block_ = nullptr;
    if (std::ranges::count(std::array{"setting", "checks", "yaml", "yml", "ini", "toml"}, kind) > 0)
      refuse("a block is named settings, experiment or check, not {}", kind);
    if (kind != "settings" && kind != "experiment" && kind != "check") return add_prose(line);
    block_ = &drafts.back().blocks[kind];
  }

  void add_prose(const Line& line) {
    Draft& draft = drafts.back();
    if (draft.result) return draft.result->push_back(line);
    draft.text.append(line.text).append("\n");
  }

  bool is_in_choice_ = false;
  bool is_in_comment_ = false;
  std::string fence_;
  std::int64_t opened_ = 0;
  Lines* block_ = nullptr;  ///< Null in a block that is only text.
};

/// "key = value" or "key: value". A value is JSON, or else a bare word.
std::pair<std::string, Json> read_setting(std::string_view line) {
  const std::size_t split = line.find_first_of("=:");
  if (split == std::string::npos) refuse("{} is not of the form name = value", in_quotes(line));
  const std::string_view words = trimmed(line.substr(split + 1));
  std::pair<std::string, Json> setting{lower_case(trimmed(line.substr(0, split))), words};
  if (const auto number = parse_number(words); number && std::isfinite(*number)) {
    setting.second = *number;
  } else if (words.starts_with('[') || words.starts_with('"') || Json::accept(words)) {
    setting.second = parse_json(words);
  }
  return setting;
}

std::vector<Point> read_points(const Json& list) {
  if (!list.is_array() || list.size() > max_drawn_points)
    refuse("points must be a list of {} at most", format_count(max_drawn_points));
  std::vector<Point> points;
  for (const Json& item : list) {
    const Json numbers = checked({"a point", Setting::Kind::numbers, {}, {}, -1, 1}, item);
    if (numbers.size() != 3 || (numbers[2] != 0 && numbers[2] != 1))
      refuse("a point must be [x, y, 0 or 1], but is {}", describe(item));
    points.push_back({numbers[0], numbers[1], numbers[2]});
  }
  return points;
}

/// A step keeps the settings of the one before, unless it changes the view.
Scene read_scene(const Lines& lines, Scene scene) {
  std::map<std::string, std::pair<Line, Json>> settings;
  for (const Line& line : lines) {
    if (trimmed(line.text).empty() || trimmed(line.text).starts_with('#')) continue;
    at_line(line, [&] {
      const auto [key, value] = read_setting(line.text);
      if (!settings.try_emplace(key, line, value).second) refuse("{} is set twice", in_quotes(key));
    });
  }
  const auto take = [&](const char* key, const std::function<void(const Json&)>& use) {
    if (const auto entry = settings.extract(key))
      at_line(entry.mapped().first, [&] { use(entry.mapped().second); });
  };
  take("version", [](const Json& version) {
    if (checked({"version", Setting::Kind::integer, {}, {}, 1}, version) > lesson_version)
      refuse("it is in version {} of the format, and needs a later Noisefloor", describe(version));
  });
  take("view", [&](const Json& name) {
    const auto& names = view_setting().choices;
    const auto view = static_cast<View>(
        std::ranges::find(names, checked(view_setting(), name).get<std::string>()) - names.begin());
    if (view != scene.view()) scene = Scene(view);
  });
  if (scene.view() == View::playground)
    take("points", [&](const Json& list) { scene.points = read_points(list); });
  for (const auto& entry : settings)
    at_line(entry.second.first, [&] { scene.set(entry.first, entry.second.second); });
  return scene;
}

std::string text_of(const Lines& lines) {
  std::string text;
  for (const Line& line : lines) text.append(line.text).append("\n");
  return text;
}

/// Text that is pasted from a web page has no-break spaces.
std::string with_plain_spaces(std::string_view text) {
  constexpr std::string_view no_break = "\u00A0";
  std::string plain;
  for (; !text.empty(); text.remove_prefix(text.starts_with(no_break) ? no_break.size() : 1))
    plain += text.starts_with(no_break) ? ' ' : text[0];
  return plain;
}

Lesson parse_lesson(std::string_view content, const fs::path& folder) {
  Outline outline(content);
  if (std::ranges::none_of(outline.drafts,
                           [](const Draft& d) { return d.blocks.contains("settings"); }))
    refuse("it has no ```settings block, so it is not a lesson");
  Lesson lesson{outline.title};
  std::optional<Experiment> experiment;
  for (Draft& draft : outline.drafts) {
    const LessonStep* previous = lesson.steps.empty() ? nullptr : &lesson.steps.back();
    Scene inherited = previous != nullptr ? previous->scene : Scene();
    if (!draft.blocks["experiment"].empty() && is_attack(inherited.view())) {
      inherited.set("target_epsilon", {});
      if (inherited.view() == View::membership) inherited.set("epochs", {});
    }
    LessonStep step{std::string(draft.heading.text), std::string(trimmed(draft.text)),
                    read_scene(draft.blocks["settings"], inherited), draft.choices};
    if (const Lines& lines = draft.blocks["experiment"]; !lines.empty()) {
      // The JSON is padded with blank lines, so that an error gives its line in the lesson's file.
      const Json json = parse_json(std::string(lines[0].number - 1, '\n') + text_of(lines));
      at_line(lines[0], [&] {
        if (!is_attack(step.scene.view()))
          refuse("the {} view takes no experiment", view_name(step.scene.view()));
        experiment = experiment_from_json(json, folder);
      });
    }
    if (is_attack(step.scene.view())) step.scene.experiment = experiment;

    std::vector<std::string> names = measure_names(step.scene.view());
    if (previous != nullptr) {
      for (const std::string& name : measure_names(previous->scene.view()))
        names.push_back("previous." + name);
    }
    for (const Line& line : draft.result.value_or(Lines()))
      at_line(line, [&] { check_placeholders(line.text, names); });
    step.result = trimmed(text_of(draft.result.value_or(Lines())));
    for (const Line& line : draft.blocks["check"]) {
      if (trimmed(line.text).empty() || trimmed(line.text).starts_with('#')) continue;
      at_line(line, [&] { step.claims.emplace_back(line.text, names); });
    }
    lesson.steps.push_back(std::move(step));
  }
  return lesson;
}

}  // namespace

Lesson read_lesson(const fs::path& path) {
  return in_file(path, [&] {
    check_is_file(path);
    TextStream stream(path, {});
    std::string content;
    while (stream.append_lines(content)) {
      if (content.size() > max_lesson_bytes)
        refuse("it is past a lesson's limit of {} MB", max_lesson_bytes >> 20);
    }
    Lesson lesson = parse_lesson(with_plain_spaces(content), fs::absolute(path).parent_path());
    if (lesson.title.empty()) lesson.title = path.stem().string();
    return lesson;
  });
}

void write_scene(const fs::path& path, const Scene& scene, std::string_view title,
                 std::string_view prose) {
  std::string text = title.empty() ? "" : fmt::format("# {}\n\n", printable(title));
  if (!prose.empty()) text += fmt::format("{}\n\n", prose);
  text += fmt::format("```settings\nversion = {}\nview = {}\n", lesson_version,
                      view_name(scene.view()));
  for (const Setting& control : controls(scene.view())) {
    const Json& value = scene[control.key];
    if (value.is_null()) continue;
    text += fmt::format("{} = {}\n", control.key,
                        value.is_string() ? value.get<std::string>() : value.dump());
  }
  std::vector<std::string> points;
  points.reserve(scene.points.size());
  for (const Point& point : scene.points)
    points.push_back(fmt::format("[{},{},{}]", point.x, point.y, point.label));
  if (!points.empty()) text += fmt::format("points = [{}]\n", joined(points));
  text += "```\n";
  if (scene.experiment) {
    text += fmt::format(
        "\n```experiment\n{}```\n",
        json_text(experiment_to_json(*scene.experiment, fs::absolute(path).parent_path())));
  }
  write_file(path, text);
}

bool is_lesson_file(const fs::path& path) {
  const std::string ending = lower_case(path.extension().string());
  return ending == ".md" || ending == ".markdown";
}

std::vector<fs::path> builtin_lessons() {
  std::vector<fs::path> paths;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(resource_folder() / "lessons", ignored)) {
    if (is_lesson_file(entry.path())) paths.push_back(entry.path());
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace noisefloor::classroom
