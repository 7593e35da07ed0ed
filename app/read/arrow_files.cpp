#include <cmath>
#include <functional>
#include <map>

#include <arrow/array.h>
#include <arrow/extension_type.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/record_batch.h>
#include <arrow/util/float16.h>
#include <arrow/util/uri.h>
#include <parquet/arrow/reader.h>

#include "app/read/cell_writer.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"

// Parquet and Arrow files, through Apache Arrow.
namespace noisefloor::helper {
namespace {

using ArrayPointer = std::shared_ptr<arrow::Array>;
/// Writes the cell of one row.
using WriteCell = std::function<void(std::int64_t)>;

void check(const arrow::Status& status) {
  if (status.IsNotImplemented()) refuse("it uses a feature that is not read: {}", status.message());
  if (!status.ok() && status.message().find("crypt") != std::string::npos)
    refuse("it is an encrypted Parquet file; save it without encryption");
  if (!status.ok()) refuse("it is damaged or cut short: {}", status.message());
}

template <typename Value>
Value checked(arrow::Result<Value> result) {
  check(result.status());
  return std::move(result).ValueUnsafe();
}

double per_second(arrow::TimeUnit::type unit) { return std::pow(1000.0, static_cast<int>(unit)); }

/// Makes the WriteCell of an array.
class CellMaker {
 public:
  CellMaker(ArrayPointer array, CellWriter& out) : array_(std::move(array)), out_(out) {}

  /// Nothing if the type has no cells.
  WriteCell make() const {
    CellWriter& out = out_;
    const arrow::DataType& type = *array_->type();
    const auto whole = [&out](auto value) {
      // A long id would lose its last digits as a number.
      const auto number = static_cast<double>(value);
      std::abs(number) < 0x1p53 ? out.number(number)
                                : out.text(std::to_string(value), Tag::written);
    };
    const auto number = [&out](auto value) { out.number(value); };
    const auto string = [&out](std::string_view value) { out.text(value, Tag::string); };
    // Some programs store text as bytes.
    const auto bytes = [&out](std::string_view value) {
      utf8_prefix_length(value) == value.size() ? out.text(value, Tag::string)
                                                : out.text(hexadecimal(value), Tag::string);
    };
    const auto days = [&out](double per_day) {
      return [&out, per_day](auto value) { out.date(static_cast<double>(value) / per_day); };
    };
    const auto clock = [&] {
      return
          [&out, unit = per_second(dynamic_cast<const arrow::TimeType&>(type).unit())](auto value) {
            const auto time = static_cast<std::int64_t>(static_cast<double>(value) / unit);
            out.text(fmt::format("{:02}:{:02}:{:02}", time / 3600, time / 60 % 60, time % 60),
                     Tag::written);
          };
    };
    using Type = arrow::Type;
    switch (type.id()) {
      case Type::NA:
        return [&out](std::int64_t) { out.missing(); };
      case Type::BOOL:
        return each<arrow::BooleanArray>(
            [&out](bool value) { out.text(value ? "TRUE" : "FALSE", Tag::written); });
      case Type::INT8:
        return each<arrow::Int8Array>(whole);
      case Type::INT16:
        return each<arrow::Int16Array>(whole);
      case Type::INT32:
        return each<arrow::Int32Array>(whole);
      case Type::INT64:
        return each<arrow::Int64Array>(whole);
      case Type::UINT8:
        return each<arrow::UInt8Array>(whole);
      case Type::UINT16:
        return each<arrow::UInt16Array>(whole);
      case Type::UINT32:
        return each<arrow::UInt32Array>(whole);
      case Type::UINT64:
        return each<arrow::UInt64Array>(whole);
      case Type::HALF_FLOAT:
        return each<arrow::HalfFloatArray>([&out](std::uint16_t bits) {
          out.number(arrow::util::Float16::FromBits(bits).ToFloat());
        });
      case Type::FLOAT:
        return each<arrow::FloatArray>(number);
      case Type::DOUBLE:
        return each<arrow::DoubleArray>(number);
      case Type::DECIMAL32:
        return decimals<arrow::Decimal32Array>();
      case Type::DECIMAL64:
        return decimals<arrow::Decimal64Array>();
      case Type::DECIMAL128:
        return decimals<arrow::Decimal128Array>();
      case Type::DECIMAL256:
        return decimals<arrow::Decimal256Array>();
      case Type::STRING:
        return each<arrow::StringArray>(string);
      case Type::LARGE_STRING:
        return each<arrow::LargeStringArray>(string);
      case Type::STRING_VIEW:
        return each<arrow::StringViewArray>(string);
      case Type::BINARY:
        return each<arrow::BinaryArray>(bytes);
      case Type::LARGE_BINARY:
        return each<arrow::LargeBinaryArray>(bytes);
      case Type::BINARY_VIEW:
        return each<arrow::BinaryViewArray>(bytes);
      case Type::FIXED_SIZE_BINARY:
        return each<arrow::FixedSizeBinaryArray>(bytes);
      case Type::DATE32:
        return each<arrow::Date32Array>(days(1));
      case Type::DATE64:
        return each<arrow::Date64Array>(days(86'400e3));
      case Type::TIMESTAMP:
        return each<arrow::TimestampArray>(
            days(86'400 * per_second(dynamic_cast<const arrow::TimestampType&>(type).unit())));
      case Type::TIME32:
        return each<arrow::Time32Array>(clock());
      case Type::TIME64:
        return each<arrow::Time64Array>(clock());
      case Type::DURATION:
        return each<arrow::DurationArray>(
            [&out, unit = per_second(dynamic_cast<const arrow::DurationType&>(type).unit())](
                auto value) { out.number(static_cast<double>(value) / unit); });
      case Type::EXTENSION:
        return CellMaker(as<arrow::ExtensionArray>()->storage(), out).make();
      case Type::DICTIONARY:
        return looked_up();
      default:
        return {};
    }
  }

 private:
  /// Enough of some bytes to tell ids apart, as a word.
  static std::string hexadecimal(std::string_view bytes) {
    std::string text = "0x";
    for (const unsigned char byte : bytes.substr(0, 16)) text += fmt::format("{:02x}", byte);
    return text;
  }

  template <typename Array>
  std::shared_ptr<Array> as() const {
    return std::static_pointer_cast<Array>(array_);
  }

  template <typename Array, typename Write>
  WriteCell each(Write write) const {
    const auto array = as<Array>();
    return [array, has_nulls = array->null_count() > 0, write, &out = out_](std::int64_t row) {
      has_nulls && array->IsNull(row) ? out.missing() : write(array->GetView(row));
    };
  }

  template <typename Array>
  WriteCell decimals() const {
    return [array = as<Array>(), &out = out_](std::int64_t row) {
      if (array->IsNull(row)) return out.missing();
      const std::string text = array->FormatValue(row);
      const double number = parse_number(text).value_or(NAN);
      std::abs(number) < 0x1p53 ? out.number(number) : out.text(text, Tag::written);
    };
  }

  WriteCell looked_up() const {
    const auto array = as<arrow::DictionaryArray>();
    const WriteCell value = CellMaker(array->dictionary(), out_).make();
    if (!value) return {};
    return [array, value, &out = out_](std::int64_t row) {
      array->IsNull(row) ? out.missing() : value(array->GetValueIndex(row));
    };
  }

  ArrayPointer array_;
  CellWriter& out_;
};

using Columns = std::vector<std::pair<std::string, WriteCell>>;

/// The fields of a struct become columns such as "a.b", as those of a JSON object do.
void add_columns(const std::string& name, const ArrayPointer& array, int depth, CellWriter& out,
                 Columns& columns) {
  if (depth > 40) refuse("its columns are nested more than 40 deep");
  if (array->type_id() != arrow::Type::STRUCT) {
    // pandas stores its row numbers under this name.
    if (!name.starts_with("__index_level_"))
      columns.emplace_back(name, CellMaker(array, out).make());
    return;
  }
  const auto& nested = dynamic_cast<const arrow::StructArray&>(*array);
  for (int i = 0; i < nested.num_fields(); ++i)
    add_columns(name + '.' + array->type()->field(i)->name(), checked(nested.GetFlattenedField(i)),
                depth + 1, out, columns);
}

class TableOfParts {
 public:
  TableOfParts(const Request& request, CellWriter& out) : request_(request), out_(out) {}

  void read(const fs::path& file) {
    file_ = file;
    const auto input = checked(arrow::io::ReadableFile::Open(file.string()));
    const std::string start = read_start(file, 6);
    if (start.starts_with("PAR")) {
      read_parquet(input);
    } else if (start == "ARROW1") {
      const auto reader = checked(arrow::ipc::RecordBatchFileReader::Open(input));
      begin(reader->schema(), -1);
      for (int i = 0; i < reader->num_record_batches(); ++i)
        write(*checked(reader->ReadRecordBatch(i)));
    } else {
      read_all(*checked(arrow::ipc::RecordBatchStreamReader::Open(input)), -1);
    }
    ++files_done_;
  }

 private:
  void read_parquet(const std::shared_ptr<arrow::io::RandomAccessFile>& input) {
    parquet::ReaderProperties properties;
    properties.enable_buffered_stream();
    properties.set_page_checksum_verification(true);
    parquet::arrow::FileReaderBuilder builder;
    check(builder.Open(input, properties));
    const auto metadata = builder.raw_reader()->metadata();
    parquet::ArrowReaderProperties batches(false);
    batches.set_pre_buffer(false);
    // A batch is read across its columns, so it should fit in the processor's cache.
    batches.set_batch_size(std::clamp(40'000 / std::max(metadata->num_columns(), 1), 200, 4000));
    const auto reader = checked(builder.properties(batches)->Build());
    read_all(*checked(reader->GetRecordBatchReader()), metadata->num_rows());
  }

  void read_all(arrow::RecordBatchReader& reader, std::int64_t rows) {
    begin(reader.schema(), rows);
    while (const auto batch = checked(reader.Next())) write(*batch);
  }

  /// A folder such as year=2020 gives a column to the files in it.
  Columns columns_of(const arrow::RecordBatch& batch) const {
    Columns columns;
    for (int i = 0; i < batch.num_columns(); ++i)
      add_columns(batch.column_name(i), batch.column(i), 0, out_, columns);
    for (const fs::path& folder : file_.lexically_relative(request_.folder).parent_path()) {
      const std::string text = folder.string();
      const std::size_t equals = text.find('=');
      const std::string name = arrow::util::UriUnescape(text.substr(0, equals));
      if (equals == std::string::npos || batch.schema()->GetFieldIndex(name) >= 0) continue;
      columns.emplace_back(
          name,
          [&out = out_, value = arrow::util::UriUnescape(text.substr(equals + 1))](std::int64_t) {
            value == "__HIVE_DEFAULT_PARTITION__" ? out.missing() : out.text(value, Tag::written);
          });
    }
    return columns;
  }

  /// Finds where a file has each of the table's columns, which are those of the first file.
  void begin(const std::shared_ptr<arrow::Schema>& schema, std::int64_t rows) {
    CellWriter::check_size(rows, schema->num_fields());
    rows_ = rows;
    rows_done_ = 0;
    const Columns columns = columns_of(*checked(arrow::RecordBatch::MakeEmpty(schema)));
    std::multimap<std::string, std::size_t> places;
    for (std::size_t i = 0; i < columns.size(); ++i) {
      const auto& [name, cell] = columns[i];
      if (cell) places.emplace(name, i);
      if (files_done_ > 0) continue;
      if (cell) names_.push_back(name);
      if (!cell)
        CellWriter::notice(fmt::format(
            "Column {} is left out, since each of its cells is a list or a map.", in_quotes(name)));
    }
    if (files_done_ == 0) {
      if (names_.empty())
        refuse("all its columns hold lists or maps, where a table has one value in each cell");
      out_.start(names_);
    }
    order_.clear();
    for (const std::string& name : names_) {
      const auto [found, end] = places.equal_range(name);
      if (found == end) refuse("it has no column {}, which the first part has", in_quotes(name));
      order_.push_back(places.extract(found).mapped());
    }
    if (!places.empty())
      refuse("it has a column {}, which the first part lacks", in_quotes(places.begin()->first));
  }

  void write(const arrow::RecordBatch& batch) {
    check(batch.ValidateFull());
    const Columns columns = columns_of(batch);
    const double share =
        rows_ > 0 ? static_cast<double>(rows_done_) / static_cast<double>(rows_) : 0;
    const double fraction =
        (static_cast<double>(files_done_) + share) / static_cast<double>(request_.files.size());
    for (std::int64_t row = 0; row < batch.num_rows(); ++row) {
      for (const std::size_t column : order_) columns[column].second(row);
      out_.end_row(fraction);
    }
    rows_done_ += batch.num_rows();
  }

  const Request& request_;
  CellWriter& out_;
  fs::path file_;
  std::size_t files_done_ = 0;
  std::int64_t rows_ = 0;
  std::int64_t rows_done_ = 0;
  std::vector<std::string> names_;
  std::vector<std::size_t> order_;
};

}  // namespace

void read_with_arrow(const Request& request, CellWriter& out) {
  TableOfParts table(request, out);
  for (const fs::path& file : request.files) {
    if (request.files.size() == 1) return table.read(file);
    in_file(file.lexically_relative(request.folder), [&] { table.read(file); });
  }
}

}  // namespace noisefloor::helper
