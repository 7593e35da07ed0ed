#include "app/read/cell_writer.h"

#include <cmath>
#include <cstdio>

#include "engine/base/date.h"
#include "engine/base/text.h"
#include "engine/base/text_stream.h"
#include "engine/base/unicode.h"
#include "engine/data/readers/row_source.h"

namespace noisefloor::helper {

void CellWriter::check_size(std::int64_t rows, std::size_t columns) {
  if (columns == 0) fail("it has no columns");
  if (columns > max_columns) fail(fmt::format("it has over {} columns", max_columns));
  if (rows > max_file_bytes / static_cast<std::int64_t>(columns)) {
    fail(fmt::format("{} rows of {} columns are past the limit of {} values", format_count(rows),
                     columns, format_count(max_file_bytes)));
  }
}

void CellWriter::start(const std::vector<std::string>& names) {
  width_ = names.size();
  check_size(-1, width_);
  Json list = Json::array();
  for (const std::string& name : names) list.push_back(trimmed(name));
  send(Frame::names, json_text(list));
}

void CellWriter::number(float value) {
  if (value == std::floor(value) || !std::isfinite(value)) return number(double{value});
  number(*parse_number(fmt::format("{}", value)));
}

void CellWriter::append_text(std::string_view value) {
  if (value.size() > max_line_bytes || bytes_.size() > 16 * max_line_bytes)
    fail(fmt::format("row {} has over {} MB of text", rows_ + 1, max_line_bytes >> 20));
  if (!is_ascii(value) && utf8_prefix_length(value) < value.size())
    fail(fmt::format("row {} has the text {}, which is not UTF-8; name the file's encoding in {}",
                     rows_ + 1, in_quotes(value), encoding_key),
         encoding_key);
  bytes_ += value;
}

void CellWriter::text(std::string_view value, Tag tag) {
  append(tag, static_cast<std::uint32_t>(value.size()));
  append_text(value);
}

void CellWriter::labelled(double value, std::string_view label) {
  append(Tag::labelled, value);
  const auto size = static_cast<std::uint32_t>(label.size());
  bytes_.append(reinterpret_cast<const char*>(&size), sizeof size);
  append_text(label);
}

void CellWriter::date(double days) {
  // A CSV file's fractions of a second are cut off too.
  std::isfinite(days) ? text(format_date(std::floor(days * 86'400 + 1e-4) / 86'400), Tag::written)
                      : missing();
}

void CellWriter::end_row(double fraction) {
  ++rows_;
  if (bytes_.size() >= 1 << 18) flush(fraction);
}

void CellWriter::flush(double fraction) {
  constexpr std::int64_t unchecked_bytes = 256 << 20;
  constexpr std::int64_t greatest_ratio = 3000;
  std::memcpy(bytes_.data(), &fraction, sizeof fraction);
  send(Frame::rows, bytes_);
  sent_ += std::ssize(bytes_);
  bytes_.resize(sizeof fraction);
  const std::int64_t size = std::max(sent_, 8 * rows_ * static_cast<std::int64_t>(width_));
  if (size > unchecked_bytes && size / greatest_ratio > file_bytes_) {
    fail(fmt::format(
        "it expands to over {} MB and over {} times its size; if it is real, save it as CSV",
        unchecked_bytes >> 20, greatest_ratio));
  }
}

void CellWriter::finish() {
  flush(1);
  send(Frame::end, "");
}

void CellWriter::fail(const std::string& message, const std::string& key) {
  send(Frame::error, json_text(Json::array({printable(cut_to(message, 500)), key})));
  std::_Exit(2);
}

void CellWriter::send(Frame frame, std::string_view content) {
  const auto size = static_cast<std::uint32_t>(content.size());
  std::string whole(1, static_cast<char>(frame));
  whole.append(reinterpret_cast<const char*>(&size), sizeof size).append(content);
  if (std::fwrite(whole.data(), 1, whole.size(), stdout) != whole.size() ||
      std::fflush(stdout) != 0)
    std::_Exit(1);
}

}  // namespace noisefloor::helper
