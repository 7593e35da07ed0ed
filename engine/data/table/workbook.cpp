#include <algorithm>
#include <cmath>
#include <map>

#include "engine/base/archive.h"
#include "engine/base/date.h"
#include "engine/base/text.h"
#include "engine/base/xml_reader.h"
#include "engine/data/table/row_source.h"

// Office Open XML spreadsheets, by ECMA-376 part 1, section 18.
namespace noisefloor {
namespace {

using Element = XmlReader::Element;

constexpr std::size_t max_sheet_columns = 16'384;

std::optional<std::size_t> parse_index(std::string_view text) {
  const auto number = parse_number(trimmed(text));
  if (!number || !(*number >= 0 && *number < 1e12)) return {};
  return static_cast<std::size_t>(*number);
}

/// Whether a number format has a day or a year outside its quotation marks and brackets.
bool shows_date(std::string_view code) {
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i] == '\\' || code[i] == '_' || code[i] == '*') {
      ++i;
    } else if (code[i] == '"' || code[i] == '[') {
      i = std::min(code.find(code[i] == '"' ? '"' : ']', i + 1), code.size());
    } else if ((code[i] | 0x20) == 'd' || (code[i] | 0x20) == 'y') {
      return true;
    }
  }
  return false;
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

class WorkbookSource : public RowSource {
 public:
  WorkbookSource(const fs::path& path, const std::string& sheet, const Monitor& monitor)
      : archive_(path) {
    find_sheet(sheet, monitor);
    for (const std::string& part : files_in_archive(path)) {
      if (lower_case(part) == "xl/styles.xml") read_styles(monitor);
      if (lower_case(part) == "xl/sharedstrings.xml") read_strings(monitor);
    }
    WorkbookSource::rewind();
    RowBatch first;
    WorkbookSource::next(first);
    for (const RowBatch::Row& row : first.rows) width = std::max(width, row.end - row.begin);
    is_sheet = true;
    if (width == 0) refuse_key("data.sheet", "its sheet is empty");
  }

  void rewind() override {
    sheet_.emplace(
        open_in_archive(archive_, sheet_part_), [this](const Element& element) { open(element); },
        [this](std::string_view name, std::string_view text) { close(name, text); });
    row_ = filled_ = all_cells_ = 0;
    cells_.clear();
  }

  bool next(RowBatch& batch) override {
    batch_ = &batch;
    bool has_read = false;
    for (int piece = 0;
         (piece < 256 || batch.rows.empty()) && batch.cells.size() < 1 << 18 && sheet_->read_some();
         ++piece)
      has_read = true;
    return has_read;
  }

  double fraction() const override { return sheet_->fraction(); }
  std::string where(std::int64_t place) const override { return fmt::format("row {}", place); }

 private:
  void find_sheet(const std::string& wanted, const Monitor& monitor) {
    std::vector<std::string> sheets;
    std::string id;
    XmlReader(open_in_archive(archive_, "xl/workbook.xml"), [&](const Element& element) {
      if (element.name == "workbookPr")
        counts_from_1904_ = element["date1904"] == "1" || element["date1904"] == "true";
      if (element.name != "sheet" || sheets.size() == 10'000) return;
      sheets.emplace_back(element["name"]);
      const bool is_wanted = wanted.empty()
                                 ? element["state"].empty() || element["state"] == "visible"
                                 : lower_case(wanted) == lower_case(sheets.back());
      if (id.empty() ? is_wanted || wanted == std::to_string(sheets.size())
                     : is_wanted && !wanted.empty()) {
        id = element["id"];
        notice = sheets.back();
      }
    }).read_all(monitor);
    if (id.empty()) {
      refuse_key("data.sheet", "it has no sheet {}; the nearest is {}", in_quotes(wanted),
                 in_quotes(nearest(wanted, sheets)));
    }
    notice = !wanted.empty() || sheets.size() == 1
                 ? ""
                 : fmt::format("Of the {} sheets, {} is read; data.sheet chooses another.",
                               sheets.size(), in_quotes(notice));
    XmlReader(open_in_archive(archive_, "xl/_rels/workbook.xml.rels"), [&](const Element& element) {
      if (element["Id"] != id) return;
      const std::string target(element["Target"]);
      sheet_part_ = target.starts_with('/') ? target.substr(1) : "xl/" + target;
    }).read_all(monitor);
  }

  void read_styles(const Monitor& monitor) {
    std::map<std::size_t, bool> is_date{{14, true}, {15, true}, {16, true}, {17, true}, {22, true}};
    bool is_in_cell_styles = false;
    XmlReader(
        open_in_archive(archive_, "xl/styles.xml"),
        [&](const Element& element) {
          const std::size_t format = parse_index(element["numFmtId"]).value_or(0);
          if (element.name == "numFmt") is_date[format] = shows_date(element["formatCode"]);
          if (element.name == "cellXfs") is_in_cell_styles = true;
          if (element.name == "xf" && is_in_cell_styles) is_date_style_.push_back(is_date[format]);
        },
        [&](std::string_view name, std::string_view) {
          is_in_cell_styles = is_in_cell_styles && name != "cellXfs";
        })
        .read_all(monitor);
  }

  void read_strings(const Monitor& monitor) {
    XmlReader(
        open_in_archive(archive_, "xl/sharedStrings.xml"),
        [&](const Element& element) { is_phonetic_ = is_phonetic_ || element.name == "rPh"; },
        [&](std::string_view name, std::string_view text) {
          if (name == "rPh") is_phonetic_ = false;
          if (name == "t" && !is_phonetic_) strings_ += text;
          if (name == "si") string_ends_.push_back(strings_.size());
        })
        .read_all(monitor);
  }

  void open(const Element& element) {
    if (element.name == "c") {
      column_ = element["r"].empty() ? next_column_ : column_of(element["r"]);
      if (column_ >= max_sheet_columns)
        refuse("row {} has over {} columns", row_, max_sheet_columns);
      next_column_ = column_ + 1;
      type_ = element["t"];
      const std::size_t style = parse_index(element["s"]).value_or(0);
      is_date_ = style < is_date_style_.size() && is_date_style_[style];
      value_.clear();
      has_formula_ = false;
    } else if (element.name == "row") {
      row_ = static_cast<std::int64_t>(parse_index(element["r"]).value_or(row_ + 1));
      next_column_ = 0;
    } else if (element.name == "f") {
      has_formula_ = true;
    } else if (element.name == "mergeCell") {
      note_merged(element["ref"]);
    } else if (element.name == "rPh") {
      is_phonetic_ = true;
    }
  }

  void note_merged(std::string_view range) {
    const auto row_of = [](std::string_view cell) {
      return cell.substr(std::min(cell.find_first_of("0123456789"), cell.size()));
    };
    const std::size_t colon = std::min(range.find(':'), range.size());
    if (row_of(range.substr(0, colon)) == row_of(range.substr(colon))) return;
    notice = fmt::format(
        "Merged cells such as {} give their value to their first row only; unmerge and fill them "
        "if the rest should have it.",
        in_quotes(range));
  }

  void close(std::string_view name, std::string_view text) {
    if (name == "v" || (name == "t" && !is_phonetic_)) {
      value_ += text;
    } else if (name == "rPh") {
      is_phonetic_ = false;
    } else if (name == "c") {
      if (std::string cell = cell_text(); !cell.empty()) cells_[column_] = std::move(cell);
    } else if (name == "row" && !cells_.empty()) {
      const std::size_t first = batch_->cells.size();
      batch_->cells.resize(first + std::max(width, cells_.rbegin()->first + 1));
      for (auto& [column, cell] : cells_)
        batch_->cells[first + column] = batch_->keep(std::move(cell));
      all_cells_ += static_cast<std::int64_t>(batch_->cells.size() - first);
      filled_ += std::ssize(cells_);
      if (all_cells_ > 10'000'000 + 200 * filled_)
        refuse("up to row {}, not 1 cell in 200 has a value", row_);
      batch_->end_row(row_);
      cells_.clear();
    }
  }

  std::string cell_text() const {
    if (has_formula_ && value_.empty() && type_ != "str")
      refuse(
          "row {} has a formula whose value is not stored; open the workbook in a spreadsheet "
          "program and save it",
          row_);
    if (value_.empty() || type_ == "e") return {};
    if (type_ == "b") return value_ == "1" ? "TRUE" : "FALSE";
    if (type_ == "s") {
      const std::size_t index = parse_index(value_).value_or(string_ends_.size());
      if (index >= string_ends_.size())
        refuse("row {} refers to a text that the workbook lacks", row_);
      const std::size_t begin = index == 0 ? 0 : string_ends_[index - 1];
      if (string_ends_[index] - begin > 1 << 17)
        refuse("row {} has a longer text than a cell holds", row_);
      return std::string(
          trimmed(std::string_view(strings_).substr(begin, string_ends_[index] - begin)));
    }
    const auto serial =
        is_date_ && (type_.empty() || type_ == "n") ? parse_number(value_) : std::nullopt;
    if (!serial || !std::isfinite(*serial)) return std::string(trimmed(value_));
    // Excel's 1900 date system counts 29 February 1900, a day that did not exist.
    return format_date(*serial - (counts_from_1904_ ? 24'107 : *serial < 60 ? 25'568 : 25'569));
  }

  fs::path archive_;
  std::string sheet_part_;
  bool counts_from_1904_ = false;
  std::vector<bool> is_date_style_;
  std::string strings_;
  std::vector<std::size_t> string_ends_;

  std::optional<XmlReader> sheet_;
  RowBatch* batch_ = nullptr;
  std::map<std::size_t, std::string> cells_;
  std::int64_t row_ = 0;
  std::int64_t filled_ = 0;
  std::int64_t all_cells_ = 0;
  std::size_t column_ = 0;
  std::size_t next_column_ = 0;
  std::string type_;
  std::string value_;
  bool is_date_ = false;
  bool has_formula_ = false;
  bool is_phonetic_ = false;
};

}  // namespace

std::unique_ptr<RowSource> open_workbook(const fs::path& path, const std::string& sheet,
                                         const Monitor& monitor) {
  return std::make_unique<WorkbookSource>(path, sheet, monitor);
}

}  // namespace noisefloor
