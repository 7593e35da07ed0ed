#include <algorithm>
#include <map>

#include <hwy/highway.h>

#include "engine/base/text.h"
#include "engine/base/text_stream.h"
#include "engine/base/unicode.h"
#include "engine/data/readers/readers.h"

namespace noisefloor {
namespace {

constexpr std::size_t max_quoted_bytes = 1 << 20;

struct Dialect {
  char separator = ',';
  char quote = '"';
};

/// Reads rows from whole lines of text into a batch's cells.
class Scanner {
 public:
  /// `is_whole` says that no more text follows.
  Scanner(std::string_view text, bool is_whole, Dialect dialect, RowBatch& batch)
      : text_(text), is_whole_(is_whole), dialect_(dialect), batch_(batch) {}

  struct Row {
    std::size_t end;  ///< Where the next one starts.
    std::size_t width;
    std::int64_t lines;
  };

  /// Reads the row at `place` into the batch, without ending it. Nothing if it needs more text.
  std::optional<Row> read(std::size_t place, bool spans_lines) {
    auto& cells = batch_.cells;
    const std::size_t first = batch_.row_start();
    cells.resize(first);
    lines_ = 1;
    needs_more_ = false;
    do {
      if (cells.size() - first == max_columns) refuse("a line has over {} columns", max_columns);
      place = after_spaces(place);
      if (text_[place] == dialect_.quote && read_quoted(place, spans_lines)) continue;
      const std::size_t begin = place;
      place = cell_end(place);
      const std::string_view cell(text_.data() + begin, place - begin);
      const auto is_plain = [](char c) { return c > ' ' && c < 0x7F; };
      const bool is_trim = cell.empty() || (is_plain(cell.front()) && is_plain(cell.back()));
      cells.emplace_back(&text_[begin], cell.size());
      if (!is_trim) cells.back() = trimmed(cell);
    } while (text_[place++] != '\n');
    if (needs_more_) return {};
    return Row{place, cells.size() - first, lines_};
  }

  std::int64_t quoted_cells = 0;

 private:
  bool ends_cell(std::size_t at) const {
    return text_[at] == dialect_.separator || text_[at] == '\n';
  }

  /// Scans 16 bytes at a time: cell lengths vary, so a byte loop often mispredicts its exit.
  std::size_t cell_end(std::size_t at) const {
    namespace hn = hwy::HWY_NAMESPACE;
    const hn::CappedTag<std::uint8_t, 16> d;
    for (; at + hn::Lanes(d) <= text_.size(); at += hn::Lanes(d)) {
      const auto bytes = hn::LoadU(d, reinterpret_cast<const std::uint8_t*>(&text_[at]));
      const auto is = [&](char mark) {
        return hn::Eq(bytes, hn::Set(d, static_cast<std::uint8_t>(mark)));
      };
      if (const auto first = hn::FindFirstTrue(d, hn::Or(is(dialect_.separator), is('\n')));
          first >= 0)
        return at + first;
    }
    while (!ends_cell(at)) ++at;
    return at;
  }

  std::size_t after_spaces(std::size_t at) const {
    while (text_[at] == ' ') ++at;
    return at;
  }

  /// A quotation mark that does not wrap a whole cell is ordinary text.
  bool read_quoted(std::size_t& place, bool spans_lines) {
    const char quote = dialect_.quote;
    const std::size_t limit = std::min(text_.size(), place + max_quoted_bytes);
    bool has_doubled = false;
    std::size_t end = place + 1;
    for (; end < limit && (spans_lines || text_[end] != '\n'); ++end) {
      if (text_[end] != quote) continue;
      if (text_[end + 1] != quote) break;
      has_doubled = true;
      ++end;
    }
    needs_more_ = needs_more_ || (end >= text_.size() && !is_whole_);
    if (end >= limit || text_[end] != quote) return false;
    const std::size_t after = ends_cell(end + 1) ? end + 1 : after_spaces(end + 1);
    if (!ends_cell(after)) return false;

    std::string_view cell = text_.substr(place + 1, end - place - 1);
    lines_ += std::ranges::count(cell, '\n');
    if (has_doubled) {
      std::string plain;
      for (std::size_t i = 0; i < cell.size(); i += cell[i] == quote ? 2 : 1) plain += cell[i];
      cell = batch_.keep(std::move(plain));
    }
    batch_.cells.push_back(trimmed(cell));
    place = after;
    ++quoted_cells;
    return true;
  }

  std::string_view text_;
  bool is_whole_;
  Dialect dialect_;
  RowBatch& batch_;
  std::int64_t lines_ = 1;
  bool needs_more_ = false;
};

class CsvSource : public RowSource {
 public:
  CsvSource(fs::path path, std::string encoding, const std::optional<std::string>& only_column)
      : path_(std::move(path)), encoding_(std::move(encoding)) {
    CsvSource::rewind();
    while (std::ranges::count(rest_, '\n') < 20 && rest_.size() < max_line_bytes &&
           text_->append_lines(rest_)) {
    }
    const double agreement = find_dialect(separators_);
    // Commas in a file of plain text are not separators.
    const std::string top = folded(rest_.substr(0, rest_.find('\n')));
    const bool is_prose = dialect_.separator != '\t' &&
                          top.find(folded(only_column.value_or(""))) == std::string::npos &&
                          std::ranges::count(rest_, '\n') < 20;
    if (only_column && (agreement < 1 || is_prose)) {
      dialect_ = {'\n'};
      width = 1;
    }
    if (width == 0 && find_dialect(" ") < 0.9)
      refuse(
          "it has no rows of two or more columns, separated by commas, semicolons, tabs, bars or "
          "spaces");
    separator = dialect_.separator;
  }

  void rewind() override {
    text_.emplace(path_, encoding_);
    rest_.clear();
    text_->append_lines(rest_);
    line_ = 1;
    const std::size_t mark = rest_.starts_with('"') ? 1 : 0;
    if (rest_.size() > mark + 5 && lower_case(rest_.substr(mark, 4)) == "sep=" &&
        rest_[mark + 4] != '\n' && rest_[mark + 4] != ' ') {
      separators_ = rest_[mark + 4];
      rest_.erase(0, rest_.find('\n') + 1);
      ++line_;
    }
  }

  bool next(RowBatch& batch) override {
    batch.text = rest_;
    text_->append_lines(batch.text);
    Scanner scanner(batch.text, text_->is_at_end(), dialect_, batch);
    std::size_t place = 0;
    while (place < batch.text.size()) {
      auto row = scanner.read(place, true);
      if (!row) break;
      if (row->lines > 1) row = resolve_multiline_row(scanner, place, *row);
      batch.end_row(line_);
      line_ += row->lines;
      place = row->end;
    }
    rest_.assign(batch.text, place);
    if (rest_.size() > max_line_bytes)
      refuse("line {} starts a row of over {} MB", line_, max_line_bytes >> 20);
    return !batch.text.empty();
  }

  double fraction() const override { return text_->fraction(); }

 private:
  /// Stray quotation marks in free text can pair up across lines and swallow the rows between them.
  /// Tab-separated files are seldom quoted, so there lines that are whole rows are taken as rows.
  Scanner::Row resolve_multiline_row(Scanner& scanner, std::size_t place,
                                     const Scanner::Row& spanning) {
    bool are_rows = true;
    bool holds_row = false;
    for (std::size_t at = place; at < spanning.end;) {
      const Scanner::Row line = *scanner.read(at, false);
      are_rows = are_rows && (line.width == width || line.end == at + 1);
      holds_row = holds_row || (at > place && line.width == width);
      at = line.end;
    }
    const bool spans = !are_rows || (dialect_.separator != '\t' && spanning.width == width);
    if (spans && holds_row && width > 1 && notices.empty()) {
      note(fmt::format("Lines {} to {} are read as one row, since a quoted cell spans them.", line_,
                       line_ + spanning.lines - 1));
    }
    return *scanner.read(place, spans);
  }

  /// Picks the separator and the quotation mark that leave the fewest rows of an odd width, and
  /// returns the share of the other rows. Ties go to the rarer separator, since "1,5;2,5" is two
  /// numbers, and to the quotation mark that wraps more cells.
  double find_dialect(std::string_view marks) {
    std::pair<std::int64_t, std::int64_t> best{-1000, 0};
    double agreement = 0;
    for (const char mark : marks) {
      for (const char quote : {'"', '\''}) {
        RowBatch batch;
        Scanner scanner(rest_, true, {mark, quote}, batch);
        for (std::size_t place = 0; place < rest_.size() && batch.rows.size() < 200;
             batch.end_row(0))
          place = scanner.read(place, true)->end;
        std::map<std::size_t, std::int64_t> rows_of_width;
        for (const RowBatch::Row& row : batch.rows) ++rows_of_width[row.end - row.begin];
        for (const auto& [cells, rows] : rows_of_width) {
          const std::pair score(rows - std::ssize(batch.rows), scanner.quoted_cells);
          const bool loses_tie = score == best && (mark != dialect_.separator || cells <= width);
          if (cells < 2 || score < best || loses_tie) continue;
          best = score;
          dialect_ = {mark, quote};
          width = cells;
          agreement = static_cast<double>(rows) / static_cast<double>(batch.rows.size());
        }
      }
    }
    return agreement;
  }

  fs::path path_;
  std::string encoding_;
  std::optional<TextStream> text_;
  std::string rest_;
  std::string separators_ = "\t;|,";
  Dialect dialect_;
  std::int64_t line_ = 1;
};

}  // namespace

std::unique_ptr<RowSource> open_csv(const fs::path& path, const std::string& encoding,
                                    const std::optional<std::string>& only_column) {
  return std::make_unique<CsvSource>(path, encoding, only_column);
}

}  // namespace noisefloor
