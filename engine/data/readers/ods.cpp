#include "engine/base/archive.h"
#include "engine/base/text.h"
#include "engine/base/xml_reader.h"
#include "engine/data/readers/readers.h"
#include "engine/data/readers/sheet_source.h"

// OpenDocument spreadsheets, by OpenDocument 1.3 part 3, section 9.
namespace noisefloor {
namespace {

/// An attribute that counts repeats, which is 1 if it is left out.
std::int64_t repeats_in(std::string_view attribute) {
  const double count = parse_number(attribute).value_or(1);
  return count >= 1 ? static_cast<std::int64_t>(std::min(count, 1e8)) : 1;
}

class OdsSheet final : public SheetSource {
 public:
  OdsSheet(fs::path path, std::size_t sheet) : path_(std::move(path)), sheet_(sheet) { measure(); }

  double fraction() const override { return xml_->fraction(); }

 private:
  void restart() override {
    xml_.emplace(
        open_in_archive(path_, "content.xml"),
        [this](const XmlReader::Element& element) { open(element); },
        [this](std::string_view name, std::string_view text) { close(name, text); });
    sheets_ended_ = 0;
    row_ = 1;
    ignored_depth_ = 0;
    is_in_paragraph_ = false;
  }
  bool read_some() override { return sheets_ended_ <= sheet_ && xml_->read_some(); }

  void open(const XmlReader::Element& element) {
    if (sheets_ended_ != sheet_) return;
    // Comments and drawings have paragraphs too.
    if (ignored_depth_ > 0 || element.name == "annotation" || element.name == "frame" ||
        element.name == "custom-shape") {
      ++ignored_depth_;
      return;
    }
    if (is_in_paragraph_) shown_ += element.text_before;
    if (element.name == "table-row") {
      rows_ = repeats_in(element["number-rows-repeated"]);
      column_ = 0;
    } else if (element.name.ends_with("table-cell")) {
      columns_ = repeats_in(element["number-columns-repeated"]);
      type_ = element["value-type"];
      value_ = element[type_ == "date"      ? "date-value"
                       : type_ == "boolean" ? "boolean-value"
                                            : "value"];
      has_formula_ = !element["formula"].empty();
      is_covered_ = element.name != "table-cell";
      shown_.clear();
      if (repeats_in(element["number-rows-spanned"]) > 1) note_merged("those in " + where(row_));
    } else if (element.name == "p") {
      is_in_paragraph_ = true;
      if (!shown_.empty()) shown_ += '\n';
    } else if (element.name == "s") {
      if (shown_.size() < 1 << 18)
        shown_.append(std::min<std::int64_t>(repeats_in(element["c"]), 1000), ' ');
    } else if (element.name == "tab" || element.name == "line-break") {
      shown_ += element.name == "tab" ? '\t' : '\n';
    }
  }

  void close(std::string_view name, std::string_view text) {
    if (name == "table") ++sheets_ended_;
    if (sheets_ended_ != sheet_) return;
    if (ignored_depth_ > 0) {
      --ignored_depth_;
      return;
    }
    if (is_in_paragraph_) shown_ += text;
    if (name == "p") is_in_paragraph_ = false;
    if (name.ends_with("table-cell")) put_cells();
    if (name == "table-row") end_row(std::exchange(row_, row_ + rows_), rows_);
  }

  void put_cells() {
    const std::size_t first = std::exchange(column_, column_ + columns_);
    if (has_formula_ && type_.empty() && shown_.empty())
      refuse(
          "row {} has a formula whose value is not stored; open the file in a spreadsheet program "
          "and save it",
          row_);
    const bool is_number = type_ == "float" || type_ == "percentage" || type_ == "currency";
    const double number = is_number ? parse_number(value_).value_or(NAN) : NAN;
    if (is_covered_ || (std::isnan(number) && trimmed(shown_).empty() && trimmed(value_).empty()))
      return;
    // A format such as 00000 shows a code with its leading zeros.
    const bool is_code = parse_cell(shown_).is_code && parse_number(shown_) == number;
    if (column_ > max_sheet_columns) refuse("row {} has over {} columns", row_, max_sheet_columns);
    for (std::size_t column = first; column < column_; ++column) {
      if (!std::isnan(number) && !is_code) {
        put_number(column, number);
      } else if (type_ == "boolean") {
        put_text(column, value_ == "true" ? "TRUE" : "FALSE");
      } else {
        put_text(column, type_ == "date" ? value_ : shown_);
      }
    }
  }

  fs::path path_;
  std::size_t sheet_;
  std::optional<XmlReader> xml_;
  std::size_t sheets_ended_ = 0;
  int ignored_depth_ = 0;
  std::int64_t row_ = 1;
  std::int64_t rows_ = 1;  ///< How often this row is repeated.
  std::size_t column_ = 0;
  std::size_t columns_ = 1;  ///< How often this cell is repeated.
  std::string type_;
  std::string value_;
  std::string shown_;
  bool has_formula_ = false;
  bool is_covered_ = false;
  bool is_in_paragraph_ = false;
};

}  // namespace

Sheets ods_sheets(const fs::path& path, const Monitor& monitor) {
  Sheets sheets{
      .open = [path](std::size_t sheet) { return std::make_unique<OdsSheet>(path, sheet); }};
  std::string style;
  std::map<std::string, bool> is_hidden;
  bool is_spreadsheet = false;
  XmlReader(open_in_archive(path, "content.xml"), [&](const XmlReader::Element& element) {
    if (element.name == "style") style = element["name"];
    if (element.name == "table-properties") is_hidden[style] = element["display"] == "false";
    is_spreadsheet = is_spreadsheet || element.name == "spreadsheet";
    if (element.name == "table" && sheets.all.size() < max_sheets)
      sheets.all.push_back(
          {std::string(element["name"]), is_hidden[std::string(element["style-name"])]});
  }).read_all(monitor);
  if (!is_spreadsheet) refuse("it is an OpenDocument file, but not a spreadsheet");
  return sheets;
}

}  // namespace noisefloor
