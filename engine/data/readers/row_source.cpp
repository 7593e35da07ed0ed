#include "engine/data/readers/readers.h"

namespace noisefloor {

Cell RowBatch::parse_typed(std::size_t i, DecimalMarks marks) const {
  Cell cell = parse_cell(cells[i], marks);
  if (stored[i].type == StoredCell::Type::string && cell.is_number())
    cell.is_code = std::ranges::all_of(cell.text, is_digit);
  if (stored[i].type == StoredCell::Type::labelled && cell.type == Cell::Type::word) {
    cell.is_value_label = true;
    cell.number = stored[i].number;
  }
  return cell;
}

void RowSource::note(std::string notice) {
  if (!notice.empty() && notices.size() < 10 && std::ranges::count(notices, notice) == 0)
    notices.push_back(std::move(notice));
}

RowSample sample_rows(RowSource& source, std::size_t rows, std::size_t cells) {
  RowSample sample;
  const auto wants_more = [&] {
    return sample.rows.size() < rows ||
           sample.rows.size() * std::max<std::size_t>(source.width, 1) < cells;
  };
  source.rewind();
  for (RowBatch batch; wants_more() && source.next(batch); batch.clear()) {
    for (std::size_t i = 0; i < batch.rows.size() && wants_more(); ++i) {
      sample.places.push_back(batch.rows[i].place);
      sample.rows.emplace_back();
      sample.is_binary.emplace_back();
      for (std::size_t cell = batch.rows[i].begin; cell < batch.rows[i].end; ++cell) {
        sample.rows.back().push_back(batch.written(cell));
        sample.is_binary.back().push_back(batch.is_binary(cell));
      }
    }
  }
  return sample;
}

std::unique_ptr<RowSource> open_rows(const fs::path& path, const DataSpec& spec,
                                     const Wanted& wanted, const Monitor& monitor) {
  const auto sheet_of = [&](const Sheets& sheets) {
    return open_sheet(sheets, spec.sheet, wanted, monitor);
  };
  switch (const Format format = format_of(path)) {
    case Format::delimited:
      return open_csv(path, spec.encoding, wanted.only_column);
    case Format::json_lines:
    case Format::json_list:
      return open_json_records(path, spec, format == Format::json_list, monitor);
    case Format::xlsx:
      return sheet_of(xlsx_sheets(path, monitor));
    case Format::xls:
      return sheet_of(xls_sheets(path, monitor));
    case Format::ods:
      return sheet_of(ods_sheets(path, monitor));
    case Format::sqlite:
      return sheet_of(sqlite_tables(path));
    case Format::text_folder:
      return open_text_folder(path, wanted.only_column.has_value(), spec, monitor);
    default:
      if (!is_table(format))
        refuse("it holds pictures or arrays, where a table or text is expected");
      return open_with_helper(path, format, spec.encoding, monitor);
  }
}

void refuse_damaged_row(const std::string& cause) {
  refuse_key("data.damaged_rows", R"({}; correct it, or set data.damaged_rows to "leave_out")",
             cause);
}

}  // namespace noisefloor
