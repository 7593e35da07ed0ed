#pragma once

#include <cstdint>

// What the engine and noisefloor-read say to each other.
//
// The engine writes the format's name and the encoding, each on a line; then a line for each file,
// in hexadecimal, of which the first is the folder that holds the others; then an empty line.
// The helper answers with frames: a Frame, the length of the content in four bytes, the content.
namespace noisefloor::helper {

enum class Frame : char {
  names = 'N',   ///< A JSON list. It comes once, before any rows.
  rows = 'R',    ///< The share of the file that is done, as a double; then cells, row by row.
  notice = 'W',  ///< A sentence for the user.
  error = 'E',   ///< A JSON list of the message and the setting at fault. It is the last frame.
  end = 'Z',
};

/// The byte that starts a cell. A text is its length in four bytes, and then UTF-8.
enum class Tag : char {
  missing,
  number,    ///< A double follows.
  written,   ///< A text follows, such as a date.
  string,    ///< A text follows, from a column of strings.
  labelled,  ///< A double follows, and then its value label.
};

}  // namespace noisefloor::helper
