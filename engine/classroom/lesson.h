#pragma once

#include "engine/classroom/claim.h"

// A lesson is a Markdown file; docs/lessons.md has its form.
namespace noisefloor::classroom {

/// The version of the format that this build writes. A file without one is version 1.
inline constexpr int lesson_version = 1;

inline constexpr std::size_t max_lesson_bytes = 2 << 20;
inline constexpr std::size_t max_lesson_steps = 100;
inline constexpr std::size_t max_choices = 9;

struct LessonStep {
  struct Choice {
    std::string text;
    bool is_right = false;
  };

  std::string title;
  std::string text;  ///< Markdown, as `result` is.
  Scene scene;
  std::vector<Choice> choices;  ///< The answers to choose from; none if the step asks nothing.
  std::string result;
  std::vector<Claim> claims;
};

struct Lesson {
  std::string title;
  std::vector<LessonStep> steps;
};

Lesson read_lesson(const fs::path& path);

/// Writes a lesson of one step, which shows `scene` with this title and text.
void write_scene(const fs::path& path, const Scene& scene, std::string_view title = {},
                 std::string_view prose = {});

bool is_lesson_file(const fs::path& path);

/// The lessons that come with the program, in their order.
std::vector<fs::path> builtin_lessons();

}  // namespace noisefloor::classroom
