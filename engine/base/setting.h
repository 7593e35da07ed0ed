#pragma once

#include "engine/base/json.h"

namespace noisefloor {

/// Something that a user sets: a key of an experiment, or an argument of a layer. Its name, range
/// and help text are defined once, for the file reader, the forms and the command line.
struct Setting {
  enum class Kind {
    number,
    integer,
    flag,
    choice,
    text,
    column,  ///< A name, a number from 1, or false for none.
    path,
    sizes,    ///< A whole number, or a list of them with one for each axis; or one of `choices`.
    numbers,  ///< A list of numbers.
    layers,
    objects,  ///< A list of JSON objects.
    words,    ///< Some of `choices`, as a list or as comma-separated text.
  };

  std::string key;
  Kind kind = Kind::number;
  std::string help;  ///< One sentence.
  Json fallback;     ///< The default; null if there is none, or if it depends on other settings.
  double least = 0;
  double most = 1e9;
  std::vector<std::string> choices;
  bool required = false;
};

/// `value` in the form that `setting` stores. Refuses what is not of its kind and range.
Json checked(const Setting& setting, const Json& value);

}  // namespace noisefloor
