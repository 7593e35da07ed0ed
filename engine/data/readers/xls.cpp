#include <bit>

#include "engine/base/unicode.h"
#include "engine/data/readers/binary_cursor.h"
#include "engine/data/readers/compound_file.h"
#include "engine/data/readers/readers.h"
#include "engine/data/readers/sheet_source.h"

// The workbooks of Excel 97 to 2003, by [MS-XLS]. The records have the names that it gives them.
namespace noisefloor {
namespace {

constexpr std::int64_t max_xls_bytes = 512 << 20;

enum class Biff : std::uint16_t {
  formula = 0x06,
  end_of_file = 0x0A,
  date_1904 = 0x22,
  file_pass = 0x2F,
  continuation = 0x3C,
  bound_sheet = 0x85,
  mul_rk = 0xBD,
  rich_string = 0xD6,
  extended_format = 0xE0,
  merge_cells = 0xE5,
  shared_strings = 0xFC,
  label_sst = 0xFD,
  number = 0x203,
  label = 0x204,
  bool_err = 0x205,
  string = 0x207,
  rk = 0x27E,
  format = 0x41E,
  beginning_of_file = 0x809,
};

/// Goes through the records of a stream. A long record's content goes on in continuations.
class BiffRecords {
 public:
  explicit BiffRecords(BinaryCursor stream) : stream_(stream) {}

  Biff next() {
    const auto type = stream_.read<Biff>();
    content.rest = stream_.take(stream_.read<std::uint16_t>());
    return type;
  }
  std::size_t bytes_left() const { return stream_.rest.size(); }
  /// Whether the record has more content. It moves on to a continuation if need be.
  bool has_more() {
    while (content.rest.empty() && BinaryCursor(stream_).read<Biff>() == Biff::continuation) next();
    return !content.rest.empty();
  }

  /// A string of `length` UTF-16 units, from its byte of flags on.
  std::string read_string(std::size_t length) {
    if (length == 0 && content.rest.empty()) return {};
    auto flags = content.read<std::uint8_t>();
    std::size_t extra = (flags & 8) != 0 ? 4 * content.read<std::uint16_t>() : 0;
    if ((flags & 4) != 0) extra += content.read<std::uint32_t>();
    std::string text;
    for (char32_t high = 0; length > 0; --length) {
      // Each continuation says anew whether a unit takes one byte or two.
      if (content.rest.empty() && has_more()) flags = content.read<std::uint8_t>();
      const char32_t unit =
          (flags & 1) != 0 ? content.read<std::uint16_t>() : content.read<std::uint8_t>();
      const bool is_high = unit >> 10 == 0x36;
      if (!is_high && unit != 0 && unit != '\r')
        append_utf8(text, high != 0 ? 0x10000 + ((high & 0x3FF) << 10) + (unit & 0x3FF) : unit);
      high = is_high ? unit : 0;
    }
    while (extra > 0 && has_more())
      extra -= content.take(std::min(extra, content.rest.size())).size();
    return text;
  }
  std::string read_string() { return read_string(content.read<std::uint16_t>()); }

  BinaryCursor content;

 private:
  BinaryCursor stream_;
};

/// A number in 30 bits: an integer or the top of a double, and perhaps in hundredths.
double from_rk(std::uint32_t packed) {
  const double value = (packed & 2) != 0 ? static_cast<std::int32_t>(packed) >> 2
                                         : std::bit_cast<double>(std::uint64_t{packed & ~3U} << 32);
  return (packed & 1) != 0 ? value / 100 : value;
}

/// What all the sheets of a workbook share.
struct XlsBook {
  XlsBook(const fs::path& path, const Monitor& monitor) {
    const std::string file = read_file(path, max_xls_bytes, monitor);
    auto found = compound_file_stream(file, "workbook");
    if (!found && compound_file_stream(file, "encryptedpackage")) refuse_password();
    if (!found && !compound_file_stream(file, "book"))
      refuse("it is a Microsoft Office file, but not a workbook");
    stream = std::move(found).value_or("");
    BiffRecords records({stream});
    if (stream.empty() || records.next() != Biff::beginning_of_file ||
        records.content.read<std::uint16_t>() != 0x600)
      refuse("it is a workbook of Excel 95 or earlier; save it as .xlsx");
    for (Biff type = records.next(); type != Biff::end_of_file; type = records.next())
      read(type, records);
  }

  [[noreturn]] static void refuse_password() {
    refuse("it is protected by a password; open it in Excel, and save it without one");
  }

  void read(Biff type, BiffRecords& records) {
    BinaryCursor& content = records.content;
    if (type == Biff::file_pass) refuse_password();
    if (type == Biff::date_1904) counts_from_1904 = content.read<std::uint16_t>() == 1;
    if (type == Biff::format) {
      const auto id = content.read<std::uint16_t>();
      custom[id] = NumberFormat::from_code(records.read_string());
    } else if (type == Biff::extended_format) {
      styles.push_back(content.from(2).read<std::uint16_t>());
    } else if (type == Biff::bound_sheet && sheets.size() < max_sheets) {
      const auto start = content.read<std::uint32_t>();
      const bool is_hidden = (content.read<std::uint8_t>() & 3) != 0;
      if (content.read<std::uint8_t>() != 0) return;  // It is a chart or a macro.
      sheets.push_back({records.read_string(content.read<std::uint8_t>()), is_hidden});
      starts.push_back(start);
    } else if (type == Biff::shared_strings) {
      content.take(4);
      for (auto left = content.read<std::uint32_t>(); left > 0 && records.has_more(); --left)
        strings.push_back(records.read_string());
    }
  }

  NumberFormat format_of_style(std::size_t style) const {
    if (style >= styles.size()) return {};
    const auto found = custom.find(styles[style]);
    return found != custom.end() ? found->second : NumberFormat::built_in(styles[style]);
  }

  std::string stream;
  std::vector<Sheets::Sheet> sheets;
  std::vector<std::uint32_t> starts;  ///< Where each sheet's records start in the stream.
  bool counts_from_1904 = false;
  std::map<std::size_t, NumberFormat> custom;
  std::vector<std::uint16_t> styles;  ///< The number of each style's format.
  std::vector<std::string> strings;
};

class XlsSheet final : public SheetSource {
 public:
  XlsSheet(std::shared_ptr<const XlsBook> book, std::size_t sheet)
      : book_(std::move(book)), sheet_(sheet) {
    measure();
  }

  double fraction() const override {
    return 1 -
           static_cast<double>(records_.bytes_left()) / static_cast<double>(book_->stream.size());
  }

 private:
  void restart() override {
    records_ = BiffRecords(BinaryCursor{book_->stream}.from(book_->starts[sheet_]));
    if (records_.next() != Biff::beginning_of_file)
      refuse("it is damaged: a sheet is not where it should be");
    depth_ = 1;
    row_ = 0;
  }

  bool read_some() override {
    if (depth_ == 0) return false;
    for (int i = 0; i < 128 && depth_ > 0; ++i) {
      // A chart on the sheet has a beginning and an end of its own, and copies of some cells.
      const Biff type = records_.next();
      depth_ += type == Biff::beginning_of_file ? 1 : type == Biff::end_of_file ? -1 : 0;
      if (depth_ == 1) read(type);
    }
    if (depth_ == 0) end_row(row_ + 1);
    return true;
  }

  /// Reads the row and the column that a cell's record starts with.
  void start_cell() {
    const std::int64_t row = records_.content.read<std::uint16_t>();
    if (row < row_) refuse("its cells are out of order at row {}; save it as .xlsx", row + 1);
    if (row > row_) end_row(std::exchange(row_, row) + 1);
    column_ = records_.content.read<std::uint16_t>();
  }

  void put(std::size_t style, double number) {
    put_number(column_, number, book_->format_of_style(style), book_->counts_from_1904);
  }

  void read(Biff type) {
    BinaryCursor& content = records_.content;
    // This follows a formula whose value is a text.
    if (type == Biff::string) return put_text(column_, records_.read_string());
    if (type == Biff::merge_cells) return read_merged();
    constexpr std::array cell_types{Biff::formula, Biff::mul_rk, Biff::rich_string, Biff::label_sst,
                                    Biff::number,  Biff::label,  Biff::bool_err,    Biff::rk};
    if (std::ranges::count(cell_types, type) == 0) return;
    start_cell();
    const auto style = content.read<std::uint16_t>();
    if (type == Biff::number) put(style, content.read<double>());
    if (type == Biff::rk || type == Biff::mul_rk)
      put(style, from_rk(content.read<std::uint32_t>()));
    while (type == Biff::mul_rk && content.rest.size() >= 8) {
      ++column_;
      const auto own = content.read<std::uint16_t>();
      put(own, from_rk(content.read<std::uint32_t>()));
    }
    if (type == Biff::label || type == Biff::rich_string) put_text(column_, records_.read_string());
    if (type == Biff::label_sst) {
      const auto index = content.read<std::uint32_t>();
      if (index >= book_->strings.size())
        refuse("row {} refers to a text that the workbook lacks", row_ + 1);
      put_text(column_, book_->strings[index]);
    }
    if (type == Biff::bool_err && content.from(1).read<std::uint8_t>() == 0) put_flag(content);
    if (type != Biff::formula) return;
    // A value that is no number is a NaN, whose first byte says what it is.
    if (content.from(6).read<std::uint16_t>() != 0xFFFF) return put(style, content.read<double>());
    if (content.rest[0] == 1) put_flag(content.from(2));
  }

  void put_flag(BinaryCursor value) {
    put_text(column_, value.read<std::uint8_t>() != 0 ? "TRUE" : "FALSE");
  }

  void read_merged() {
    for (BinaryCursor ranges = records_.content.from(2); ranges.rest.size() >= 8; ranges.take(4)) {
      const auto first = ranges.read<std::uint16_t>();
      if (ranges.read<std::uint16_t>() != first) note_merged("those in " + where(first + 1));
    }
  }

  std::shared_ptr<const XlsBook> book_;
  std::size_t sheet_;
  BiffRecords records_{BinaryCursor()};
  int depth_ = 0;
  std::int64_t row_ = 0;
  std::size_t column_ = 0;
};

}  // namespace

Sheets xls_sheets(const fs::path& path, const Monitor& monitor) {
  const auto book = std::make_shared<const XlsBook>(path, monitor);
  return {book->sheets,
          [book](std::size_t sheet) { return std::make_unique<XlsSheet>(book, sheet); }};
}

}  // namespace noisefloor
