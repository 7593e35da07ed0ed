#include <cmath>
#include <map>
#include <memory>

#include <readstat.h>

#include "app/read/cell_writer.h"
#include "app/read/display_format.h"
#include "engine/base/encoding.h"
#include "engine/base/text.h"

// The files of SPSS, Stata and SAS, through ReadStat.
namespace noisefloor::helper {
namespace {

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

/// Reads a file twice, since Stata keeps the value labels after the rows.
class StatisticsFile {
 public:
  StatisticsFile(const Request& request, CellWriter& out)
      : request_(request), path_(request.files[0]), out_(out) {}

  void read() {
    const auto parse = request_.format == "SPSS"    ? &readstat_parse_sav
                       : request_.format == "Stata" ? &readstat_parse_dta
                       : request_.format == "SAS"   ? &readstat_parse_sas7bdat
                                                    : &readstat_parse_xport;
    // A transport file does not count its rows, but is made of whole records of 80 bytes.
    if (parse == &readstat_parse_xport && fs::file_size(path_) % 80 != 0)
      refuse("it is cut short: its last record is not whole");
    const Parser layout = new_parser();
    readstat_set_metadata_handler(
        layout.get(), [](readstat_metadata_t* metadata, void* self) -> int {
          of(self).rows_ = metadata->row_count;
          CellWriter::check_size(metadata->row_count, metadata->var_count);
          return READSTAT_HANDLER_OK;
        });
    readstat_set_variable_handler(
        layout.get(),
        [](int, readstat_variable_t* variable, const char* labels, void* self) -> int {
          of(self).add_variable(variable, text_of(labels));
          return READSTAT_HANDLER_OK;
        });
    readstat_set_value_label_handler(layout.get(), &add_label);
    check(parse(layout.get(), path_.string().c_str(), this));
    if (request_.format.starts_with("SAS")) read_catalog();
    out_.start(names_);
    for (Variable& variable : variables_)
      variable.labels = &labels_[lower_case(variable.label_set)];

    const Parser values = new_parser();
    // Without a handler for the variables, ReadStat leaves out their missing codes.
    readstat_set_variable_handler(
        values.get(),
        [](int, readstat_variable_t*, const char*, void*) -> int { return READSTAT_HANDLER_OK; });
    readstat_set_value_handler(
        values.get(),
        [](int row, readstat_variable_t* variable, readstat_value_t value, void* self) -> int {
          of(self).write(row, variable, value);
          return READSTAT_HANDLER_OK;
        });
    check(parse(values.get(), path_.string().c_str(), this));
    if (column_ != 0) refuse("it is damaged or cut short: its last row is not whole");
  }

 private:
  using Parser = std::unique_ptr<readstat_parser_t, decltype(&readstat_parser_free)>;
  struct Labels {
    std::map<double, std::string> of_numbers;
    std::map<std::string, std::string, std::less<>> of_strings;
  };
  struct Variable {
    DisplayFormat format;
    std::string label_set;
    const Labels* labels = nullptr;
  };

  static StatisticsFile& of(void* self) { return *static_cast<StatisticsFile*>(self); }

  Parser new_parser() const {
    Parser parser(readstat_parser_init(), &readstat_parser_free);
    if (!parser) throw std::bad_alloc();
    // Most of these files name their own encoding.
    if (request_.encoding != "utf-8")
      readstat_set_file_character_encoding(parser.get(), request_.encoding.c_str());
    return parser;
  }

  void check(readstat_error_t status) const {
    if (status == READSTAT_OK) return;
    const std::string reason = readstat_error_message(status);
    if (status == READSTAT_ERROR_UNSUPPORTED_CHARSET ||
        status == READSTAT_ERROR_CONVERT_BAD_STRING ||
        status == READSTAT_ERROR_CONVERT_SHORT_STRING)
      CellWriter::fail(fmt::format("its text cannot be decoded ({}); name its encoding in {}",
                                   reason, encoding_key),
                       encoding_key);
    refuse("it is damaged, cut short, or a kind of {} file that is not read: {}", request_.format,
           reason);
  }

  void add_variable(const readstat_variable_t* variable, std::string label_set) {
    names_.push_back(text_of(readstat_variable_get_name(variable)));
    const std::string format = text_of(readstat_variable_get_format(variable));
    if (request_.format.starts_with("SAS"))
      label_set = format.substr(0, format.find_last_not_of("0123456789.") + 1);
    variables_.push_back({DisplayFormat::of(request_.format, format), std::move(label_set)});
  }

  static int add_label(const char* set, readstat_value_t value, const char* label, void* self) {
    Labels& labels = of(self).labels_[lower_case(text_of(set))];
    if (trimmed(text_of(label)).empty() || text_of(set).empty()) return READSTAT_HANDLER_OK;
    if (readstat_value_type_class(value) == READSTAT_TYPE_CLASS_STRING) {
      labels.of_strings[std::string(trimmed(text_of(readstat_string_value(value))))] = label;
    } else if (const double number = readstat_double_value(value); !std::isnan(number)) {
      labels.of_numbers[number] = label;
    }
    return READSTAT_HANDLER_OK;
  }

  /// SAS keeps value labels in a file of their own.
  void read_catalog() {
    for (const fs::path& catalog : {fs::path(path_).replace_extension(".sas7bcat"),
                                    path_.parent_path() / "formats.sas7bcat"}) {
      if (!fs::is_regular_file(catalog)) continue;
      const Parser parser = new_parser();
      readstat_set_value_label_handler(parser.get(), &add_label);
      in_file(catalog.filename(), [&] {
        check(readstat_parse_sas7bcat(parser.get(), catalog.string().c_str(), this));
      });
      return CellWriter::notice(fmt::format("Its value labels are read from {}.",
                                            in_quotes(catalog.filename().string())));
    }
  }

  void write(int row, readstat_variable_t* described, readstat_value_t value) {
    if (std::cmp_not_equal(readstat_variable_get_index(described), column_))
      CellWriter::fail(fmt::format("it is damaged: row {} lacks a cell", row + 1));
    const Variable& variable = variables_[column_];
    if (readstat_value_is_missing(value, described) != 0) {
      out_.missing();
    } else if (readstat_value_type_class(value) == READSTAT_TYPE_CLASS_STRING) {
      const char* text = readstat_string_value(value);
      const std::string_view string = trimmed(text != nullptr ? text : "");
      const auto found = variable.labels->of_strings.find(string);
      out_.text(found != variable.labels->of_strings.end() ? found->second : string, Tag::string);
    } else {
      write_number(variable, readstat_double_value(value),
                   readstat_value_type(value) == READSTAT_TYPE_FLOAT);
    }
    if (++column_ < variables_.size()) return;
    column_ = 0;
    out_.end_row(rows_ > 0 ? row / static_cast<double>(rows_) : 0);
  }

  void write_number(const Variable& variable, double number, bool is_float) {
    const DisplayFormat& format = variable.format;
    if (std::isnan(number)) return out_.missing();
    if (format.is_date()) return out_.date(format.days(number));
    if (const auto found = variable.labels->of_numbers.find(number);
        found != variable.labels->of_numbers.end())
      return out_.labelled(number, found->second);
    if (format.digits > 0 && number >= 0 && number < 1e15 && number == std::floor(number))
      return out_.text(fmt::format("{:0{}.0f}", number, format.digits), Tag::written);
    is_float ? out_.number(static_cast<float>(number)) : out_.number(number);
  }

  const Request& request_;
  fs::path path_;
  CellWriter& out_;
  std::int64_t rows_ = 0;
  std::vector<std::string> names_;
  std::vector<Variable> variables_;
  std::map<std::string, Labels> labels_;
  std::size_t column_ = 0;
};

}  // namespace

void read_with_readstat(const Request& request, CellWriter& out) {
  StatisticsFile(request, out).read();
}

}  // namespace noisefloor::helper
