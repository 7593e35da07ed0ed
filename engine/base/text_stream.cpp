#include "engine/base/text_stream.h"

namespace noisefloor {
namespace {

constexpr std::size_t block_bytes = 1 << 18;

void unify_line_ends(std::string& text) {
  if (text.find('\r') == std::string::npos) return;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\r' && i + 1 < text.size() && text[i + 1] == '\n') continue;
    text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
}

}  // namespace

TextStream::TextStream(const fs::path& path, const std::string& encoding)
    : bytes_(open_file(path)), decoder_(encoding) {
  bytes_->max_unchecked_bytes = max_unchecked_text_bytes;
  bytes_->max_bytes = max_data_bytes;
}

void TextStream::read_more() {
  is_at_end_ = bytes_->append_to(undecoded_, block_bytes) < block_bytes;
  const std::size_t known = pending_.size();
  const bool has_zeros = undecoded_.find('\0') != std::string::npos;
  try {
    decoder_.decode(undecoded_, is_at_end_, pending_);
    if (pending_.find('\0', known) == std::string::npos) return;
  } catch (const InputError& error) {
    if (!has_zeros || error.key().empty()) throw;
  }
  refuse_key(encoding_key,
             "it is not text, nor another kind of data that Noisefloor reads; if it is UTF-16 "
             "without a byte-order mark, set {} to utf-16le",
             encoding_key);
}

bool TextStream::append_lines(std::string& text) {
  if (is_at_end_) return false;
  std::size_t end = 0;
  while (end == 0 && !is_at_end_) {
    const std::size_t known = pending_.size();
    if (known > max_line_bytes) refuse("it has a line of over {} MB", max_line_bytes >> 20);
    read_more();
    // A \r at the very end may be half of a line end.
    const std::size_t size = pending_.size() - (pending_.ends_with('\r') ? 1 : 0);
    const auto fresh = std::string_view(pending_).substr(0, size).substr(std::min(known, size));
    if (const std::size_t last = fresh.find_last_of("\r\n"); last != std::string_view::npos)
      end = known + last + 1;
  }
  if (is_at_end_ && pending_.ends_with('\x1A')) pending_.pop_back();
  if (is_at_end_) end = pending_.size();
  lines_.swap(pending_);
  pending_.assign(lines_, end);
  lines_.resize(end);
  unify_line_ends(lines_);
  if (!lines_.empty() && !lines_.ends_with('\n')) lines_ += '\n';
  text += lines_;
  return !lines_.empty();
}

void for_each_line(std::string_view text, const std::function<void(std::string_view)>& visit) {
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    visit(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
}

}  // namespace noisefloor
