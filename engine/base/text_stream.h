#pragma once

#include "engine/base/byte_stream.h"
#include "engine/base/encoding.h"

namespace noisefloor {

inline constexpr std::size_t max_line_bytes = 16 << 20;
/// Text is far slower to process than an array, so the check for decompression bombs starts sooner.
inline constexpr std::int64_t max_unchecked_text_bytes = 32 << 20;

/// A text file as UTF-8 whose lines end in \n.
class TextStream {
 public:
  /// Decoder's constructor explains `encoding`.
  TextStream(const fs::path& path, const std::string& encoding);

  /// Adds some whole lines to `text`: about 256 KB of them. False if there were none left.
  bool append_lines(std::string& text);
  bool is_at_end() const { return is_at_end_; }
  double fraction() const { return bytes_->fraction(); }

 private:
  void read_more();

  std::unique_ptr<ByteStream> bytes_;
  Decoder decoder_;
  std::string undecoded_;
  std::string pending_;
  std::string lines_;
  bool is_at_end_ = false;
};

/// Calls `visit` with each line of `text`, less its line end.
void for_each_line(std::string_view text, const std::function<void(std::string_view)>& visit);

}  // namespace noisefloor
