#pragma once

#include <array>
#include <memory>
#include <string>

namespace noisefloor {

inline constexpr const char* encoding_key = "data.encoding";

struct NamedEncoding {
  const char* name;
  const char* used_for;
};

/// The encodings that the window lists. Any other name that iconv knows works too.
inline constexpr auto usual_encodings =
    std::to_array<NamedEncoding>({{"utf-8", "Unicode"},
                                  {"windows-1252", "Western European"},
                                  {"windows-1250", "Central European"},
                                  {"windows-1251", "Cyrillic"},
                                  {"windows-1253", "Greek"},
                                  {"windows-1254", "Turkish"},
                                  {"windows-1255", "Hebrew"},
                                  {"windows-1256", "Arabic"},
                                  {"windows-1257", "Baltic"},
                                  {"windows-1258", "Vietnamese"},
                                  {"windows-874", "Thai"},
                                  {"cp932", "Japanese, Shift JIS"},
                                  {"gb18030", "Simplified Chinese"},
                                  {"big5", "Traditional Chinese"},
                                  {"cp949", "Korean"},
                                  {"macintosh", "Western European, Mac"},
                                  {"utf-16le", "Unicode, 16-bit"}});

/// Refuses a name that iconv does not know.
void check_encoding(const std::string& name);

/// Converts a file's bytes to UTF-8, one block after another.
class Decoder {
 public:
  /// `encoding` is data.encoding, or empty for a file that has no such setting and must be UTF-8. A
  /// byte-order mark at the file's start overrides it.
  explicit Decoder(const std::string& encoding);

  /// Converts `bytes` and appends them to `text`. It leaves an incomplete last character in
  /// `bytes`, unless `is_last`. Refuses bytes that are not of the encoding, and names their line.
  void decode(std::string& bytes, bool is_last, std::string& text);

 private:
  void start(std::string& bytes);

  std::string name_;
  bool can_be_set_;
  bool has_started_ = false;
  std::shared_ptr<void> converter_;         ///< Null for UTF-8, which is only checked.
  std::array<std::size_t, 2> line_ends_{};  ///< The line feeds and the carriage returns so far.
};

/// A whole file, converted by a Decoder.
std::string as_utf8(std::string bytes, const std::string& encoding = {});

/// Converts a file's name or an array's label. Valid UTF-8 is kept as it is, since names can be
/// UTF-8 even where the files' text is in `encoding`.
std::string name_as_utf8(const std::string& bytes, const std::string& encoding);

}  // namespace noisefloor
