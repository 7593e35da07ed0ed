#include <charconv>

#include "engine/base/archive.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/base/xml_reader.h"
#include "engine/data/readers/readers.h"
#include "engine/data/readers/sheet_source.h"

// Office Open XML spreadsheets, by ECMA-376 part 1, section 18.
namespace noisefloor {
namespace {

using Element = XmlReader::Element;

std::optional<std::size_t> parse_index(std::string_view text) {
  const auto number = parse_number(trimmed(text));
  if (!number || !(*number >= 0 && *number < 1e12)) return {};
  return static_cast<std::size_t>(*number);
}

/// The column of a reference such as "AB12", from 0.
std::size_t column_of(std::string_view reference) {
  std::size_t column = 0;
  for (const char letter : reference.substr(0, 4)) {
    if (letter < 'A' || letter > 'Z') break;
    column = 26 * column + (letter - 'A' + 1);
  }
  if (column == 0 || column > max_sheet_columns)
    refuse("it has a cell at {}", in_quotes(reference));
  return column - 1;
}

/// Decodes the escapes for what XML cannot hold, such as _x000D_ for a carriage return.
void append_unescaped(std::string& to, std::string_view text) {
  for (std::size_t at = 0;
       (at = text.find("_x")) != std::string_view::npos && at + 7 <= text.size();) {
    unsigned code = 0;
    const bool is_escape =
        text[at + 6] == '_' &&
        std::from_chars(&text[at + 2], &text[at + 6], code, 16).ptr == &text[at + 6];
    to += text.substr(0, is_escape ? at : at + 2);
    // A line ends in a line feed alone, as it does in a table that is read from text.
    if (is_escape && code != '\r' && code != 0) append_utf8(to, code);
    text.remove_prefix(at + (is_escape ? 7 : 2));
  }
  to += text;
}

/// What all the sheets of a workbook share.
struct XlsxBook {
  XlsxBook(fs::path file, const Monitor& monitor) : path(std::move(file)) {
    const std::vector<std::string> names = files_in_archive(path);
    const auto has = [&](const std::string& part) {
      return std::ranges::count(names, folder + part, lower_case) > 0;
    };
    // Some open-data portals put the parts at the top of the archive.
    if (!has("workbook.xml")) folder.clear();
    read_list(monitor);
    if (has("styles.xml")) read_styles(monitor);
    if (has("sharedstrings.xml")) read_strings(monitor);
  }

  void read_list(const Monitor& monitor) {
    std::map<std::string, std::string, std::less<>> targets;
    XmlReader(open_in_archive(path, folder + "_rels/workbook.xml.rels"),
              [&](const Element& element) {
                const std::string target(element["Target"]);
                targets[std::string(element["Id"])] =
                    target.starts_with('/') ? target.substr(1) : folder + target;
              })
        .read_all(monitor);
    XmlReader(open_in_archive(path, folder + "workbook.xml"), [&](const Element& element) {
      // An extension has an element of this name too, without the attribute.
      if (element.name == "workbookPr" && !element["date1904"].empty())
        counts_from_1904 = element["date1904"] == "1" || element["date1904"] == "true";
      if (element.name != "sheet" || sheets.size() == max_sheets) return;
      sheets.push_back({std::string(element["name"]),
                        !element["state"].empty() && element["state"] != "visible"});
      parts.push_back(targets[std::string(element["id"])]);
    }).read_all(monitor);
  }

  void read_styles(const Monitor& monitor) {
    std::map<std::size_t, NumberFormat> custom;
    bool is_in_cell_styles = false;
    XmlReader(
        open_in_archive(path, folder + "styles.xml"),
        [&](const Element& element) {
          const std::size_t id = parse_index(element["numFmtId"]).value_or(0);
          if (element.name == "numFmt") custom[id] = NumberFormat::from_code(element["formatCode"]);
          if (element.name == "cellXfs") is_in_cell_styles = true;
          if (element.name == "xf" && is_in_cell_styles)
            styles.push_back(custom.contains(id) ? custom[id] : NumberFormat::built_in(id));
        },
        [&](std::string_view name, std::string_view) {
          is_in_cell_styles = is_in_cell_styles && name != "cellXfs";
        })
        .read_all(monitor);
  }

  void read_strings(const Monitor& monitor) {
    bool is_phonetic = false;
    XmlReader(
        open_in_archive(path, folder + "sharedStrings.xml"),
        [&](const Element& element) { is_phonetic = is_phonetic || element.name == "rPh"; },
        [&](std::string_view name, std::string_view text) {
          if (name == "rPh") is_phonetic = false;
          if (name == "t" && !is_phonetic) append_unescaped(strings, text);
          if (name == "si") string_starts.push_back(strings.size());
        })
        .read_all(monitor);
  }

  fs::path path;
  std::string folder = "xl/";
  std::vector<Sheets::Sheet> sheets;
  std::vector<std::string> parts;  ///< For each sheet, its file in the archive.
  bool counts_from_1904 = false;
  std::vector<NumberFormat> styles;
  std::string strings;
  std::vector<std::size_t> string_starts{0};
};

class XlsxSheet final : public SheetSource {
 public:
  XlsxSheet(std::shared_ptr<const XlsxBook> book, std::size_t sheet)
      : book_(std::move(book)), sheet_(sheet) {
    measure();
  }

  double fraction() const override { return xml_->fraction(); }

 private:
  void restart() override {
    xml_.emplace(
        open_in_archive(book_->path, book_->parts[sheet_]),
        [this](const Element& element) { open(element); },
        [this](std::string_view name, std::string_view text) { close(name, text); });
    row_ = 0;
  }
  bool read_some() override { return xml_->read_some(); }

  void open(const Element& element) {
    if (element.name == "c") {
      column_ = element["r"].empty() ? next_column_ : column_of(element["r"]);
      next_column_ = column_ + 1;
      type_ = element["t"];
      const std::size_t style = parse_index(element["s"]).value_or(0);
      format_ = style < book_->styles.size() ? book_->styles[style] : NumberFormat();
      value_.clear();
      has_formula_ = false;
    } else if (element.name == "row") {
      row_ = static_cast<std::int64_t>(parse_index(element["r"]).value_or(row_ + 1));
      next_column_ = 0;
    } else if (element.name == "f") {
      has_formula_ = true;
    } else if (element.name == "mergeCell") {
      const auto row_of = [](std::string_view cell) {
        return cell.substr(std::min(cell.find_first_of("0123456789"), cell.size()));
      };
      const std::string_view range = element["ref"];
      const std::size_t colon = std::min(range.find(':'), range.size());
      if (row_of(range.substr(0, colon)) != row_of(range.substr(colon)))
        note_merged(in_quotes(range));
    } else if (element.name == "rPh") {
      is_phonetic_ = true;
    }
  }

  void close(std::string_view name, std::string_view text) {
    if (name == "v" || (name == "t" && !is_phonetic_)) append_unescaped(value_, text);
    if (name == "rPh") is_phonetic_ = false;
    if (name == "c") put_cell();
    if (name == "row") end_row(row_);
  }

  void put_cell() {
    if (has_formula_ && value_.empty() && type_ != "str")
      refuse(
          "row {} has a formula whose value is not stored; open the workbook in a spreadsheet "
          "program and save it",
          row_);
    if (value_.empty() || type_ == "e") return;
    if (type_ == "b") return put_text(column_, value_ == "1" ? "TRUE" : "FALSE");
    if (type_ == "s") {
      const auto& starts = book_->string_starts;
      const std::size_t index = parse_index(value_).value_or(starts.size());
      if (index + 1 >= starts.size())
        refuse("row {} refers to a text that the workbook lacks", row_);
      return put_text(column_, std::string_view(book_->strings)
                                   .substr(starts[index], starts[index + 1] - starts[index]));
    }
    const auto number =
        type_.empty() || type_ == "n" ? parse_number(trimmed(value_)) : std::nullopt;
    // A long id would lose its last digits as a number.
    if (number && std::abs(*number) < 0x1p53)
      return put_number(column_, *number, format_, book_->counts_from_1904);
    put_text(column_, value_);
  }

  std::shared_ptr<const XlsxBook> book_;
  std::size_t sheet_;
  std::optional<XmlReader> xml_;
  std::int64_t row_ = 0;
  std::size_t column_ = 0;
  std::size_t next_column_ = 0;
  std::string type_;
  std::string value_;
  NumberFormat format_;
  bool has_formula_ = false;
  bool is_phonetic_ = false;
};

}  // namespace

Sheets xlsx_sheets(const fs::path& path, const Monitor& monitor) {
  const auto book = std::make_shared<const XlsxBook>(path, monitor);
  return {book->sheets,
          [book](std::size_t sheet) { return std::make_unique<XlsxSheet>(book, sheet); }};
}

}  // namespace noisefloor
