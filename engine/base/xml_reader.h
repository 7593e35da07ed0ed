#pragma once

#include "engine/base/byte_stream.h"

struct XML_ParserStruct;

namespace noisefloor {

/// Streams XML through Expat. Names come without their namespace prefixes.
class XmlReader {
 public:
  struct Element {
    std::string_view name;
    const char** attributes;
    std::string_view text_before;  ///< The text since the last tag.

    /// An attribute's value, or nothing.
    std::string_view operator[](std::string_view attribute) const;
  };

  using Opened = std::function<void(const Element&)>;
  /// `text` is what the element holds after its last child.
  using Closed = std::function<void(std::string_view name, std::string_view text)>;

  XmlReader(std::unique_ptr<ByteStream> bytes, Opened opened, Closed closed = {});
  XmlReader(const XmlReader&) = delete;
  XmlReader& operator=(const XmlReader&) = delete;
  ~XmlReader();

  /// Reads a few kilobytes. False at the end.
  bool read_some();
  void read_all(const Monitor& monitor);
  double fraction() const { return bytes_->fraction(); }

 private:
  template <typename Handle>
  static void guarded(void* reader, const Handle& handle);

  std::unique_ptr<ByteStream> bytes_;
  Opened opened_;
  Closed closed_;
  XML_ParserStruct* parser_;
  std::string text_;
  int depth_ = 0;
  bool is_at_end_ = false;
  std::exception_ptr failure_;
};

}  // namespace noisefloor
