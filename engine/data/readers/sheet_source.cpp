#include "engine/data/readers/sheet_source.h"

#include "engine/base/text.h"

namespace noisefloor {

// ECMA-376 part 1, 18.8.30. The numbers from 27 on are for Chinese, Japanese, Korean and Thai.
NumberFormat NumberFormat::built_in(std::size_t id) {
  const auto is_in = [&](std::size_t least, std::size_t most) { return id >= least && id <= most; };
  return {is_in(14, 17) || id == 22 || is_in(27, 31) || is_in(34, 36) || is_in(50, 58) ||
          is_in(71, 74) || id == 77 || id == 81};
}

NumberFormat NumberFormat::from_code(std::string_view code) {
  if (code.size() > 1 && code.size() < 16 && code.find_first_not_of('0') == std::string_view::npos)
    return {.digits = code.size()};
  std::string letters;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i] == '\\' || code[i] == '_' || code[i] == '*') {
      ++i;
    } else if (code[i] == '"' || code[i] == '[') {
      // [h] and [m] count the hours or the minutes of a duration.
      if (code[i] == '[' &&
          code.substr(i + 1).find_first_not_of("hmsHMS") == code.substr(i + 1).find(']'))
        letters += 'h';
      i = std::min(code.find(code[i] == '"' ? '"' : ']', i + 1), code.size());
    } else {
      letters += static_cast<char>(code[i] | 0x20);
    }
  }
  const auto has = [&](const char* any) { return letters.find_first_of(any) != std::string::npos; };
  // Beside hours or seconds, m is for minutes.
  return {!has("#?") && letters != "standard" && (has("dy") || (has("m") && !has("hs0")))};
}

void SheetSource::measure() {
  is_sheet = true;
  rewind();
  RowBatch first;
  next(first);
  for (const RowBatch::Row& row : first.rows) width = std::max(width, row.end - row.begin);
}

void SheetSource::rewind() {
  filled_ = all_cells_ = all_bytes_ = 0;
  cells_.clear();
  restart();
}

bool SheetSource::next(RowBatch& batch) {
  batch_ = &batch;
  bool has_read = false;
  for (int piece = 0;
       (piece < 256 || batch.rows.empty()) && batch.cells.size() < 1 << 18 && read_some(); ++piece)
    has_read = true;
  return has_read;
}

std::pair<std::string, double>& SheetSource::cell_at(std::size_t column) {
  if (column >= max_sheet_columns) refuse("a row has over {} columns", max_sheet_columns);
  return cells_[column];
}

void SheetSource::put_text(std::size_t column, std::string_view text) {
  if (text.size() > 1 << 17) refuse("it has a longer text than a cell holds");
  // Many cells can refer to one long text.
  all_bytes_ += std::ssize(text);
  if (all_bytes_ > (256 << 20) + 2000 * (filled_ + std::ssize(cells_)))
    refuse("its cells repeat long texts, to over 256 MB");
  if (!trimmed(text).empty()) cell_at(column).first = trimmed(text);
}

void SheetSource::put_number(std::size_t column, double number, NumberFormat format,
                             bool counts_from_1904) {
  if (format.is_date && std::isfinite(number) && (number >= 1 || counts_from_1904)) {
    // Excel's 1900 date system counts 29 February 1900, a day that did not exist.
    put_text(column, format_date(number - (counts_from_1904 ? 24'107
                                           : number < 60    ? 25'568
                                                            : 25'569)));
  } else if (format.digits > 0 && number >= 0 && number < 1e15 && number == std::floor(number)) {
    put_text(column, fmt::format("{:0{}.0f}", number, format.digits));
  } else {
    cell_at(column) = {"", number};
  }
}

void SheetSource::end_row(std::int64_t row, std::int64_t copies) {
  if (cells_.empty()) return;
  const std::size_t count = std::max(width, cells_.rbegin()->first + 1);
  all_cells_ += copies * static_cast<std::int64_t>(count);
  filled_ += std::ssize(cells_);
  if (all_cells_ > 10'000'000 + 200 * filled_)
    refuse("up to row {}, not 1 cell in 200 has a value of its own", row);
  const std::size_t first = batch_->cells.size();
  for (std::int64_t copy = 0; copy < copies; ++copy) {
    const std::size_t start = batch_->cells.size();
    batch_->cells.resize(start + count);
    for (auto& [column, cell] : cells_) {
      if (copy > 0 && start > first && !batch_->is_binary(first + column)) {
        batch_->cells[start + column] = batch_->cells[first + column];
      } else if (cell.first.empty()) {
        batch_->set_number(start + column, cell.second);
      } else {
        batch_->cells[start + column] = batch_->keep(std::move(cell.first));
      }
    }
    batch_->end_row(row + copy);
  }
  cells_.clear();
}

void SheetSource::note_merged(const std::string& place) {
  if (std::exchange(has_merged_cells_, true)) return;
  note(fmt::format(
      "Merged cells such as {} give their value to their first row only; unmerge and fill them "
      "if the rest should have it.",
      place));
}

}  // namespace noisefloor
