#include "engine/base/xml_reader.h"

#include <expat.h>

#include "engine/base/text_stream.h"

namespace noisefloor {
namespace {

constexpr int max_depth = 100;

std::string_view local(std::string_view name) { return name.substr(name.find(':') + 1); }

}  // namespace

std::string_view XmlReader::Element::operator[](std::string_view attribute) const {
  for (const char** pair = attributes; *pair != nullptr; pair += 2) {
    if (local(pair[0]) == attribute) return pair[1];
  }
  return {};
}

// An exception must not pass through Expat's C frames.
template <typename Handle>
void XmlReader::guarded(void* reader, const Handle& handle) {
  auto& self = *static_cast<XmlReader*>(reader);
  if (self.failure_) return;
  try {
    handle(self);
  } catch (...) {
    self.failure_ = std::current_exception();
    XML_StopParser(self.parser_, XML_FALSE);
  }
}

XmlReader::XmlReader(std::unique_ptr<ByteStream> bytes, Opened opened, Closed closed)
    : bytes_(std::move(bytes)),
      opened_(std::move(opened)),
      closed_(std::move(closed)),
      parser_(XML_ParserCreate(nullptr)) {
  if (parser_ == nullptr) throw std::bad_alloc();
  bytes_->max_unchecked_bytes = max_unchecked_text_bytes;
  XML_SetUserData(parser_, this);
  XML_SetStartElementHandler(parser_, [](void* reader, const char* name, const char** attributes) {
    guarded(reader, [&](XmlReader& self) {
      if (++self.depth_ > max_depth) refuse("its XML is nested more than {} deep", max_depth);
      self.opened_({local(name), attributes, self.text_});
      self.text_.clear();
    });
  });
  XML_SetEndElementHandler(parser_, [](void* reader, const char* name) {
    guarded(reader, [&](XmlReader& self) {
      --self.depth_;
      if (self.closed_) self.closed_(local(name), self.text_);
      self.text_.clear();
    });
  });
  XML_SetCharacterDataHandler(parser_, [](void* reader, const char* text, int length) {
    guarded(reader, [&](XmlReader& self) {
      if (self.text_.append(text, length).size() > max_line_bytes)
        refuse("it has a cell of over {} MB", max_line_bytes >> 20);
    });
  });
  XML_SetStartDoctypeDeclHandler(
      parser_, [](void* reader, const char*, const char*, const char*, int) {
        guarded(reader, [](XmlReader&) {
          refuse("its XML declares a document type, as no workbook does");
        });
      });
}

XmlReader::~XmlReader() { XML_ParserFree(parser_); }

bool XmlReader::read_some() {
  if (is_at_end_) return false;
  constexpr std::size_t piece = 1 << 12;
  const std::string bytes = bytes_->read(piece);
  is_at_end_ = bytes.size() < piece;
  const auto status =
      XML_Parse(parser_, bytes.data(), static_cast<int>(bytes.size()), is_at_end_ ? 1 : 0);
  if (failure_) std::rethrow_exception(failure_);
  if (status != XML_STATUS_OK)
    refuse("its XML is damaged: {}", XML_ErrorString(XML_GetErrorCode(parser_)));
  return true;
}

void XmlReader::read_all(const Monitor& monitor) {
  for (int piece = 1; read_some(); ++piece) {
    if (piece % 256 == 0) monitor("Reading", fraction());
  }
}

}  // namespace noisefloor
