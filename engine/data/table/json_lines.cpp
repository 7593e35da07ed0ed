#include <map>

#include "engine/base/text.h"
#include "engine/base/text_stream.h"
#include "engine/data/table/row_source.h"

namespace noisefloor {
namespace {

/// Python writes a missing number as NaN, which is not JSON.
std::string with_nan_as_null(std::string_view line) {
  std::string text;
  bool is_quoted = false;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (!is_quoted && line.substr(i).starts_with("NaN")) {
      text += "null";
      i += 2;
      continue;
    }
    is_quoted = is_quoted != (line[i] == '"');
    text += line[i];
    if (line[i] == '\\' && i + 1 < line.size()) text += line[++i];
  }
  return text;
}

using Visit = std::function<void(const std::string& key, const Json& value)>;

void for_each_leaf(const Json& value, const std::string& key, const Visit& visit) {
  if (key.size() > 1000) refuse("it has a key of over 1,000 bytes");
  if (!value.is_structured()) return visit(key, value);
  for (const auto& [name, item] : value.items())
    for_each_leaf(item, key.empty() ? name : fmt::format("{}.{}", key, name), visit);
}

class JsonLinesSource : public RowSource {
 public:
  JsonLinesSource(fs::path path, std::string encoding)
      : path_(std::move(path)), encoding_(std::move(encoding)) {
    JsonLinesSource::rewind();
    const Visit note = [&](const std::string& key, const Json&) {
      columns_[key] = 0;
      if (columns_.size() > max_columns) refuse("it has over {} keys", max_columns);
    };
    for (std::string lines; text_->append_lines(lines); lines.clear())
      for_each_line(lines, [&](std::string_view line) { read(line, note); });
    // Columns are in alphabetical order, since the order of an object's keys means nothing.
    for (auto& [key, column] : columns_) {
      column = width++;
      names.push_back(key);
    }
    is_keyed = true;
    if (width == 0) refuse("its objects are empty");
  }

  void rewind() override {
    text_.emplace(path_, encoding_);
    lines_.clear();
    rest_ = {};
    line_ = 0;
  }

  bool next(RowBatch& batch) override {
    if (rest_.empty()) {
      lines_.clear();
      if (!text_->append_lines(lines_)) return false;
      rest_ = lines_;
    }
    while (!rest_.empty() && batch.cells.size() < 1 << 18) {
      const std::string_view line = rest_.substr(0, rest_.find('\n'));
      rest_.remove_prefix(line.size() + 1);
      const std::size_t first = batch.cells.size();
      batch.cells.resize(first + width);
      read(line, [&](const std::string& key, const Json& value) {
        const auto column = columns_.find(key);
        if (column == columns_.end()) refuse("it has changed while it was being read");
        if (!value.is_null()) {
          batch.cells[first + column->second] =
              trimmed(batch.keep(value.is_string() ? value.get<std::string>() : value.dump()));
        }
      });
      batch.end_row(line_);
    }
    return true;
  }

  double fraction() const override { return text_->fraction(); }

 private:
  void read(std::string_view line, const Visit& visit) {
    ++line_;
    if (trimmed(line).empty()) return;
    in_file(where(line_), [&] {
      const Json record = line.find("NaN") == std::string_view::npos
                              ? parse_json(line)
                              : parse_json(with_nan_as_null(line));
      if (!record.is_object())
        refuse("JSON Lines has one object on each line, but this is {}", describe(record));
      for_each_leaf(record, {}, visit);
    });
  }

  fs::path path_;
  std::string encoding_;
  std::optional<TextStream> text_;
  std::string lines_;
  std::string_view rest_;
  std::map<std::string, std::size_t> columns_;
  std::int64_t line_ = 0;
};

}  // namespace

std::unique_ptr<RowSource> open_json_lines(const fs::path& path, const std::string& encoding) {
  return std::make_unique<JsonLinesSource>(path, encoding);
}

}  // namespace noisefloor
