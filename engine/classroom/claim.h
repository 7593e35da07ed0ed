#pragma once

#include "engine/classroom/measures.h"

// A lesson's text and checks refer to a measure by its name, or as previous.NAME for its value in
// the step before.
namespace noisefloor::classroom {

struct Findings {
  Measures now;
  Measures previous;

  Measure find(std::string_view name) const;
};

/// "a < b + 0.1", with one of <, <=, >, >= and = between two sums.
class Claim {
 public:
  /// Refuses another form, and a name that is not in `names`.
  Claim(std::string_view text, const std::vector<std::string>& names);

  const std::string& text() const { return text_; }
  /// False if a measure has no value.
  bool holds(const Findings& findings) const;

 private:
  struct Term {
    double factor = 1;
    std::string name;  ///< Empty for a number.
  };

  std::string text_;
  std::string relation_;
  std::array<std::vector<Term>, 2> sides_;
};

/// Whether `text` has a {name} in it.
bool has_placeholder(std::string_view text);

/// Refuses a {name} in `text` that is not in `names`.
void check_placeholders(std::string_view text, const std::vector<std::string>& names);

/// `text` with each {name} replaced by its measure.
std::string fill_placeholders(std::string_view text, const Findings& findings);

}  // namespace noisefloor::classroom
