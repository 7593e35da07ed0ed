#include <map>

#include "engine/base/text.h"
#include "engine/base/text_stream.h"
#include "engine/data/readers/readers.h"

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

/// Hands on each value of a record that is not an object or a list, with its path as its key.
class LeafVisitor final : public nlohmann::json_sax<nlohmann::json> {
 public:
  /// A number has no text.
  using Visit = std::function<void(const std::string& key, std::string text, double number)>;

  explicit LeafVisitor(const Visit& visit) : visit_(visit) {}

  bool null() override { return leaf("", NAN); }
  bool boolean(bool value) override { return leaf(value ? "true" : "false", NAN); }
  bool number_integer(number_integer_t value) override { return whole(value); }
  bool number_unsigned(number_unsigned_t value) override { return whole(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override {
    return leaf("", value);
  }
  bool string(string_t& value) override { return leaf(std::move(value), NAN); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(false); }
  bool start_array(std::size_t /*size*/) override { return open(true); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    key_.resize(levels_.back().key_size);
    key_.append(key_.empty() ? "" : ".").append(name);
    if (key_.size() > 1000) refuse("it has a key of over 1,000 bytes");
    return true;
  }

  bool parse_error(std::size_t /*place*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    std::string_view reason = error.what();
    reason.remove_prefix(reason.find("] ") + 2);
    refuse("it is not valid JSON: {}", reason.substr(0, reason.find("; last read")));
  }

 private:
  struct Level {
    std::size_t key_size;
    std::optional<std::size_t> items;  ///< So far, of a list.
  };

  void start_value(bool is_object) {
    if (levels_.empty() && !is_object)
      refuse("a record must be an object, with a key for each column");
    if (levels_.empty() || !levels_.back().items) return;
    std::string index = std::to_string((*levels_.back().items)++);
    key(index);
  }
  bool open(bool is_list) {
    start_value(!is_list);
    if (std::ssize(levels_) > max_json_depth)
      refuse("it is nested more than {} deep", max_json_depth);
    levels_.push_back({key_.size(), is_list ? std::optional<std::size_t>(0) : std::nullopt});
    return true;
  }
  bool close() {
    levels_.pop_back();
    return true;
  }
  bool leaf(std::string text, double number) {
    start_value(false);
    visit_(key_, std::move(text), number);
    return true;
  }
  /// A long id would lose its last digits as a number.
  bool whole(auto value) {
    const auto number = static_cast<double>(value);
    return std::abs(number) < 0x1p53 ? leaf("", number) : leaf(std::to_string(value), NAN);
  }

  const Visit& visit_;
  std::string key_;
  std::vector<Level> levels_;
};

/// Cuts a file into the texts of its records: its lines, or the items of its one list.
class RecordSplitter {
 public:
  RecordSplitter(const fs::path& path, const std::string& encoding, bool is_list)
      : bytes_(open_file(path)), decoder_(encoding), is_list_(is_list) {
    bytes_->max_unchecked_bytes = max_unchecked_text_bytes;
    bytes_->max_bytes = max_data_bytes;
  }

  /// The text lasts until the next call.
  std::optional<std::string_view> next() {
    while (true) {
      if (const auto record = is_list_ ? next_item() : next_line()) return record;
      if (is_at_end_ && is_list_ && !is_closed_)
        refuse("its list does not end; the file is cut short");
      if (is_at_end_) return {};
      text_.erase(0, start_);
      place_ -= std::exchange(start_, 0);
      if (text_.size() > max_line_bytes)
        refuse("it has a record of over {} MB", max_line_bytes >> 20);
      is_at_end_ = bytes_->append_to(undecoded_, 1 << 18) == 0;
      decoder_.decode(undecoded_, is_at_end_, text_);
      if (is_at_end_ && !is_list_) text_ += '\n';
    }
  }

  double fraction() const { return bytes_->fraction(); }

 private:
  /// The text up to `place_`, which is then passed.
  std::string_view cut() {
    const std::size_t first = std::exchange(start_, ++place_);
    return std::string_view(text_).substr(first, place_ - 1 - first);
  }

  std::optional<std::string_view> next_line() {
    for (; place_ < text_.size(); ++place_) {
      if (text_[place_] == '\n') return cut();
      if (text_[place_] != '\r') continue;
      if (place_ + 1 == text_.size()) break;
      if (text_[place_ + 1] != '\n') return cut();
    }
    return {};
  }

  std::optional<std::string_view> next_item() {
    for (; place_ < text_.size(); ++place_) {
      const char c = text_[place_];
      if (is_quoted_) {
        is_quoted_ = is_escaped_ || c != '"';
        is_escaped_ = !is_escaped_ && c == '\\';
      } else if (depth_ == 0) {
        start_ = place_ + 1;
        if (static_cast<unsigned char>(c) <= ' ') continue;
        if (is_closed_ || c != '[') refuse("it has more than its one list of records");
        depth_ = 1;
      } else {
        is_quoted_ = c == '"';
        depth_ += c == '[' || c == '{' ? 1 : c == ']' || c == '}' ? -1 : 0;
        is_closed_ = depth_ == 0;
        if (is_closed_ || (depth_ == 1 && c == ',')) return cut();
      }
    }
    return {};
  }

  std::unique_ptr<ByteStream> bytes_;
  Decoder decoder_;
  bool is_list_;
  std::string undecoded_;
  std::string text_;
  std::size_t start_ = 0;
  std::size_t place_ = 0;
  std::int64_t depth_ = 0;
  bool is_quoted_ = false;
  bool is_escaped_ = false;
  bool is_closed_ = false;
  bool is_at_end_ = false;
};

class JsonSource final : public RowSource {
 public:
  JsonSource(fs::path path, const DataSpec& spec, bool is_list, const Monitor& monitor)
      : path_(std::move(path)), encoding_(spec.encoding), is_list_(is_list) {
    is_keyed = true;
    rewind();
    find_keys(spec.damaged_rows == "leave_out", monitor);
    if (columns_.empty()) refuse("its objects are empty");
    // Columns are in alphabetical order, since the order of an object's keys means nothing.
    for (const auto& [key, column] : columns_) names.push_back(key);
    std::ranges::sort(names);
    for (const std::string& name : names) columns_[name] = width++;
    if (damaged_.empty()) return;
    note(fmt::format("Left out as damaged: {}, from {} on.",
                     counted(std::ssize(damaged_), "record"), where(damaged_[0])));
  }

  void rewind() override {
    records_.emplace(path_, encoding_, is_list_);
    place_ = 0;
  }

  bool next(RowBatch& batch) override {
    const LeafVisitor::Visit put = [&](const std::string& key, std::string text, double number) {
      const auto column = columns_.find(key);
      if (column == columns_.end()) refuse("it has changed while it was being read");
      const std::size_t cell = batch.row_start() + column->second;
      batch.set_number(cell, number);
      if (!text.empty()) batch.cells[cell] = trimmed(batch.keep(std::move(text)));
    };
    for (std::size_t bytes = 0; bytes < 1 << 19; bytes += 2 * width) {
      const auto record = records_->next();
      if (!record) return bytes > 0;
      bytes += record->size();
      if (std::ranges::binary_search(damaged_, ++place_)) continue;
      batch.cells.resize(batch.row_start() + width);
      read(*record, put);
      batch.end_row(place_);
    }
    return true;
  }

  double fraction() const override { return records_->fraction(); }
  std::string where(std::int64_t place) const override {
    return fmt::format("{} {}", is_list_ ? "record" : "line", place);
  }

 private:
  void find_keys(bool leaves_out_damaged, const Monitor& monitor) {
    // For now `columns_` has the last record that had each key.
    std::vector<std::string> fresh;
    std::int64_t values = 0;
    const LeafVisitor::Visit see = [&](const std::string& key, const std::string&, double) {
      const auto [entry, is_new] = columns_.try_emplace(key);
      if (is_new) fresh.push_back(key);
      if (std::cmp_equal(std::exchange(entry->second, place_), place_))
        refuse("the key {} appears twice", in_quotes(key));
      ++values;
    };
    for (std::int64_t records = 1; const auto record = records_->next(); fresh.clear()) {
      if (++place_ % 4096 == 0) monitor("Reading the keys", fraction());
      try {
        read(*record, see);
      } catch (const InputError& error) {
        if (!leaves_out_damaged) refuse_damaged_row(error.what());
        for (const std::string& key : fresh) columns_.erase(key);
        damaged_.push_back(place_);
      }
      if (columns_.size() > max_columns) refuse("it has over {} keys", max_columns);
      records += trimmed(*record).empty() ? 0 : 1;
      if (records * std::ssize(columns_) > 50'000'000 + 200 * values)
        refuse("up to {}, a record has not 1 in 200 of the {} keys", where(place_),
               format_count(std::ssize(columns_)));
    }
  }

  void read(std::string_view record, const LeafVisitor::Visit& visit) const {
    if (trimmed(record).empty()) return;
    const std::string mended =
        record.find("NaN") == std::string_view::npos ? "" : with_nan_as_null(record);
    LeafVisitor leaves(visit);
    try {
      nlohmann::json::sax_parse(mended.empty() ? record : mended, &leaves,
                                nlohmann::json::input_format_t::json, true, true);
    } catch (const InputError& error) {
      refuse("{}: {}", where(place_), error.what());
    }
  }

  fs::path path_;
  std::string encoding_;
  bool is_list_;
  std::optional<RecordSplitter> records_;
  TextMap<std::size_t> columns_;
  std::vector<std::int64_t> damaged_;
  std::int64_t place_ = 0;
};

}  // namespace

std::unique_ptr<RowSource> open_json_records(const fs::path& path, const DataSpec& spec,
                                             bool is_list, const Monitor& monitor) {
  return std::make_unique<JsonSource>(path, spec, is_list, monitor);
}

}  // namespace noisefloor
