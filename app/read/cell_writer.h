#pragma once

#include <array>
#include <cstring>
#include <vector>

#include "engine/base/files.h"
#include "engine/data/readers/helper_protocol.h"

namespace noisefloor::helper {

/// Writes a table to standard output, as helper_protocol.h describes.
class CellWriter {
 public:
  /// `file_bytes` is the size of the files, beside which the output must not be huge.
  explicit CellWriter(std::int64_t file_bytes) : file_bytes_(file_bytes) {}

  /// Refuses a table past the limits. `rows` is negative if it is not known.
  static void check_size(std::int64_t rows, std::size_t columns);
  void start(const std::vector<std::string>& names);

  void missing() { bytes_ += static_cast<char>(Tag::missing); }
  void number(double value) { append(Tag::number, value); }
  /// Writes the shortest decimal number that has this float, which is what a CSV file would say.
  void number(float value);
  void text(std::string_view value, Tag tag);
  void labelled(double value, std::string_view label);
  /// Days since 1970.
  void date(double days);
  void end_row(double fraction);
  void finish();

  static void notice(const std::string& text) { send(Frame::notice, text); }
  /// Ends the program, which is safe inside a C library's callback, where throwing is not.
  [[noreturn]] static void fail(const std::string& message, const std::string& key = {});

 private:
  template <typename Value>
  void append(Tag tag, Value value) {
    bytes_ += static_cast<char>(tag);
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof value);
  }
  void append_text(std::string_view value);
  void flush(double fraction);
  static void send(Frame frame, std::string_view content);

  std::int64_t file_bytes_;
  std::int64_t sent_ = 0;
  std::int64_t rows_ = 0;
  std::size_t width_ = 0;
  std::string bytes_ = std::string(sizeof(double), 0);
};

/// The files that make one table.
struct Request {
  std::string format;
  std::string encoding;
  fs::path folder;
  std::vector<fs::path> files;
};

void read_with_arrow(const Request& request, CellWriter& out);
void read_with_readstat(const Request& request, CellWriter& out);

}  // namespace noisefloor::helper
