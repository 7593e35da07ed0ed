#include "engine/data/table/table.h"

#include <cstring>
#include <future>
#include <map>
#include <numeric>
#include <set>

#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/data/files/format.h"
#include "engine/data/records/holdout.h"
#include "engine/data/records/identity.h"
#include "engine/data/records/persons.h"

namespace noisefloor {
namespace {

std::size_t first_needed(const Table::Layout& layout) {
  return std::ranges::find(layout.is_needed, true) - layout.is_needed.begin();
}

/// The number of columns up to the last that is needed.
std::size_t needed_width(const Table::Layout& layout) {
  std::size_t width = layout.is_needed.size();
  while (width > 0 && !layout.is_needed[width - 1]) --width;
  return width;
}

std::unique_ptr<RowSource> open_rows(const fs::path& path, const DataSpec& spec,
                                     const Monitor& monitor, const Table::Layout* layout) {
  // For a model with one input column, the file may hold that column alone.
  std::optional<std::string> only_column;
  if (layout != nullptr && layout->label && std::ranges::count(layout->is_needed, true) == 1)
    only_column = layout->names[first_needed(*layout)];
  switch (format_of(path)) {
    case Format::workbook:
      return open_workbook(path, spec.sheet, monitor);
    case Format::json_lines:
      return open_json_lines(path, spec.encoding);
    case Format::text_folder:
      return open_text_folder(path, only_column.has_value(), spec, monitor);
    case Format::delimited:
      return open_csv(path, spec.encoding, only_column);
    default:
      refuse("it holds pictures or arrays, where a table or text is expected");
  }
}

/// The hash skips missing cells, since saving a file often adds empty columns by accident.
std::uint64_t row_hash(std::span<const Cell> cells, std::string& buffer, std::string& scratch) {
  std::size_t size = 0;
  const auto add = [&](const void* bytes, std::size_t count) {
    if (size + count >= buffer.size()) buffer.resize(2 * (size + count) + 1);
    std::memcpy(&buffer[size], bytes, count);
    size += count;
    buffer[size++] = '\x1F';
  };
  for (const Cell& cell : cells) {
    if (cell.type == Cell::Type::word) {
      const std::string_view word = cell.canonical(scratch);
      add(std::to_address(word.begin()), word.size());
    } else if (!cell.is_missing()) {
      const double number = cell.as_number();
      add(&number, sizeof number);
    }
  }
  return record_hash(std::string_view(buffer).substr(0, std::max<std::size_t>(size, 1) - 1));
}

}  // namespace

void DecimalCheck::add(std::string_view text) {
  if (text.find_first_of(".,") == std::string_view::npos) return;
  const Cell by_point = parse_cell(text, {.comma = false});
  const Cell by_comma = parse_cell(text, {.point = false});
  if (by_point.number == by_comma.number) return;
  const bool has_comma = by_comma.is_number() && parse_cell(text, marks_).number == by_comma.number;
  (by_point.is_number() && by_comma.is_number() ? guessed_ : needs_).at(has_comma ? 1 : 0) = text;
  for (const std::size_t mark : {0, 1}) {
    if (needs_.at(mark).empty() || guessed_.at(1 - mark).empty()) continue;
    refuse_key(
        "data.decimal",
        R"(it has both {} and {}, so the second can be read two ways; set data.decimal to "point" or "comma")",
        in_quotes(needs_.at(mark)), in_quotes(guessed_.at(1 - mark)));
  }
}

std::string DecimalCheck::notice(char separator) const {
  const std::string& doubtful = guessed_[0];
  const bool has_comma = doubtful.find(',') != std::string::npos;
  if (doubtful.empty() || !needs_[0].empty() || (separator == ',' && !has_comma)) return {};
  return fmt::format(
      R"(Numbers like {} are read as {}. If the comma is the decimal mark here, set data.decimal to "comma".)",
      doubtful, has_comma ? "thousands" : "fractions");
}

/// A batch on its way from the reader, through a thread that parses it, to the visitor.
struct Table::Slot {
  RowBatch batch;
  std::size_t first = 0;  ///< Its first row that is a record.
  std::vector<Cell> cells;
  std::vector<std::uint64_t> hashes;
  std::vector<std::uint64_t> spellings;

  bool needs_hashes = true;
  bool has_formatted_numbers = false;
  std::future<void> parsed;  ///< Last, so that its destructor waits for the thread first.
};

Table::Table(fs::path path, const DataSpec& spec, const Monitor& monitor, const Layout* layout)
    : path_(std::move(path)) {
  in_file(path_, [&] {
    source_ = open_rows(path_, spec, monitor, layout);
    marks_ = {.point = spec.decimal != "comma" || source_->separator == 0,
              .comma = spec.decimal != "point",
              .prefers_comma =
                  spec.decimal == "comma" || (spec.decimal == "auto" && source_->separator == ';')};
    std::vector<std::int64_t> places;
    const TextRows sample = read_sample(places);
    const TableHeader top = choose_header(sample, places, spec, layout);
    has_guessed_header_ = top.has_header && !spec.header;
    name_columns(sample, top);
    if (layout != nullptr) match(*layout);
    if (spec.decimal != "auto" || source_->separator == 0) return;
    decimal_check_.emplace(marks_);
    for (const auto& row : std::span(sample).subspan(rows_above_)) {
      for (const std::string& text : row) decimal_check_->add(text);
    }
  });
}

TextRows Table::read_sample(std::vector<std::int64_t>& places) {
  TextRows sample;
  const auto wants_more = [&] {
    return sample.size() < 50 || sample.size() * source_->width < 20'000;
  };
  source_->rewind();
  for (RowBatch batch; wants_more() && source_->next(batch); batch.clear()) {
    for (std::size_t i = 0; i < batch.rows.size() && wants_more(); ++i) {
      const auto cells = batch[batch.rows[i]];
      sample.emplace_back(cells.begin(), cells.end());
      places.push_back(batch.rows[i].place);
    }
  }
  if (sample.empty()) refuse("it has no rows");
  return sample;
}

TableHeader Table::choose_header(const TextRows& sample, const std::vector<std::int64_t>& places,
                                 const DataSpec& spec, const Layout* other) {
  if (!source_->names.empty()) return {};
  TableHeader top = find_header(sample, source_->width, marks_);
  std::set<std::string> known;
  for (std::size_t i = 0; other != nullptr && other->has_header && i < other->names.size(); ++i)
    known.insert(folded(other->names[i]));
  const auto repeats_names = [&](const auto& row) {
    return 2 * std::ranges::count_if(
                   row, [&](const auto& cell) { return known.contains(folded(cell)); }) >
           std::ssize(row);
  };
  if (top.titles < sample.size() && repeats_names(sample[top.titles])) {
    top = {top.titles, true};
  } else if (spec.header == 0) {
    top = {};
  } else if (spec.header) {
    top = {static_cast<std::size_t>(std::ranges::find(places, *spec.header) - places.begin()),
           true};
    if (top.titles == sample.size())
      refuse_key("data.header", "data.header is {}, but no row starts there", *spec.header);
  }
  if (top.titles == sample.size()) refuse("it has no rows of two or more columns");
  if (top.titles > 0)
    notices_.push_back(fmt::format("Taken as a title: {} above the table.",
                                   counted(static_cast<std::int64_t>(top.titles), "row")));
  if (top.is_doubtful) {
    notices_.push_back(fmt::format("{} is taken to be {}; data.header changes that.",
                                   source_->where(places[top.titles]),
                                   top.has_header ? "the header" : "a record, and not a header"));
  }
  return top;
}

void Table::name_columns(const TextRows& sample, const TableHeader& top) {
  std::vector<std::string> header =
      top.has_header ? aligned_header(sample[top.titles], source_->width) : source_->names;
  rows_above_ = top.titles + (top.has_header ? 1 : 0);
  layout_ = {.owner = path_.filename().string(),
             .has_header = !header.empty(),
             .is_keyed = source_->is_keyed};
  header.resize(source_->width);
  const auto rows = std::span(sample).subspan(top.titles);
  const auto filled = [&](std::size_t i) {
    return std::ranges::count_if(
        rows, [&](const auto& row) { return i < row.size() && !row[i].empty(); });
  };
  // A note beside one record must not add a column, since the layout is public.
  while (source_->is_sheet && header.size() > 1 && header.back().empty() &&
         2 * filled(header.size() - 1) < std::ssize(rows)) {
    if (filled(header.size() - 1) > 0)
      notices_.push_back(fmt::format(
          "Column {} has no name and few cells, so it is taken as notes beside the table.",
          header.size()));
    header.pop_back();
  }

  for (std::size_t i = 0; i < header.size(); ++i) {
    layout_.names.push_back(header[i].empty() ? fmt::format("column {}", i + 1)
                                              : composed(header[i]));

    const bool is_index = layout_.has_header && i == first_data_column_ &&
                          (header[i].empty() || header[i].starts_with("Unnamed: 0"));
    if (is_index) first_data_column_ = i + 1;
    layout_.is_needed.push_back(filled(i) > 0 && !is_index);
  }
  order_.resize(header.size());
  std::iota(order_.begin(), order_.end(), 0);
}

void Table::add_keys(const std::vector<std::string>& keys) {
  for (const std::string& key : keys) {
    const auto after = std::ranges::lower_bound(layout_.names, key);
    if (after != layout_.names.end() && *after == key) continue;
    const auto place = after - layout_.names.begin();
    layout_.names.insert(after, key);
    layout_.is_needed.insert(layout_.is_needed.begin() + place, false);
    order_.insert(order_.begin() + place, source_->width);
  }
}

void Table::match(const Layout& other) {
  const std::size_t width = layout_.names.size();
  const std::size_t wanted = other.names.size();
  order_.assign(wanted, source_->width);
  Layout matched = other;
  if (layout_.has_header && other.has_header) {
    std::multimap<std::string, std::size_t> unused;
    for (std::size_t i = 0; i < width; ++i) unused.emplace(folded(layout_.names[i]), i);
    for (std::size_t i = 0; i < wanted; ++i) {
      const auto [found, end] = unused.equal_range(folded(other.names[i]));
      if (found == end && other.is_needed[i]) {
        const std::string lack = fmt::format("it has no column {}, which {} has",
                                             in_quotes(other.names[i]), other.owner);
        if (!layout_.is_keyed) refuse_key("data.test", "{}", lack);
        if (notices_.size() < 5) notices_.push_back(lack + ", so that is missing in every record.");
      }
      if (found == end) continue;
      order_[i] = found->second;
      unused.erase(found);
    }
    if (unused.size() == width) refuse("it has none of the columns of {}", other.owner);
    // Predictions keep the file's identifiers, even those that the model has never met.
    for (std::size_t i = 0; other.label && i < width; ++i) {
      if (!names_an_identifier(layout_.names[i]) || std::ranges::count(order_, i) > 0) continue;
      order_.push_back(i);
      matched.names.push_back(layout_.names[i]);
      matched.is_needed.push_back(false);
    }
  } else {
    const bool lacks_label = other.label && width + 1 == wanted;
    const bool has_all =
        !lacks_label && (width == wanted || needed_width(layout_) == needed_width(other));
    if (!has_all && !lacks_label &&
        std::cmp_not_equal(width, std::ranges::count(other.is_needed, true)))
      refuse("it has {} columns, but {} has {}", width, other.owner, wanted);
    if (lacks_label && std::cmp_equal(width, std::ranges::count(other.is_needed, true) + 1)) {
      notices_.push_back(
          fmt::format("It has no header and one column fewer than {}, so it is taken to lack the "
                      "label. If it lacks another, add a header.",
                      other.owner));
    }
    for (std::size_t i = 0, next = 0; i < wanted; ++i) {
      if (has_all || (lacks_label ? i != other.label : other.is_needed[i])) order_[i] = next++;
    }
  }
  first_data_column_ = std::min(first_data_column_, first_needed(other));
  layout_ = std::move(matched);
}

/// Takes footnotes off, and refuses any other row that is not as wide as the table.
void Table::check_rows(Slot& slot) {
  auto& rows = slot.batch.rows;
  std::size_t records = slot.first;
  for (const RowBatch::Row& row : std::span(rows).subspan(slot.first)) {
    const auto cells = slot.batch[row];
    std::size_t count = cells.size();
    while (count > source_->width && cells[count - 1].empty()) --count;
    if (count == 1 && source_->width > 2 && cells[0].find(' ') != std::string_view::npos) {
      footnote_ = footnote_.value_or(row.place);
    } else if (footnote_) {
      refuse("{} has 1 column, but the other rows have {}", source_->where(*footnote_),
             source_->width);
    } else if (count != source_->width) {
      refuse("{} has {} column{}, but the other rows have {} (it starts with {})",
             source_->where(row.place), count, count == 1 ? "" : "s", source_->width,
             in_quotes(cells[0]));
    } else {
      ++records;
    }
  }
  rows.resize(records);
}

void Table::parse(Slot& slot) const {
  const std::size_t width = order_.size();
  slot.cells.resize(slot.batch.rows.size() * width);
  slot.hashes.resize(slot.batch.rows.size());
  slot.spellings.assign(slot.batch.rows.size(), 0);
  std::string buffer;
  std::string scratch;
  for (std::size_t row = slot.first; row < slot.batch.rows.size(); ++row) {
    const auto texts = slot.batch[slot.batch.rows[row]];
    const std::span cells(&slot.cells[row * width], width);
    for (std::size_t i = 0; i < width; ++i) {
      // Made in place, since copying a cell that was just written stalls the processor.
      new (&cells[i]) Cell(parse_cell(order_[i] < source_->width ? texts[order_[i]] : "", marks_));
      slot.has_formatted_numbers = slot.has_formatted_numbers || cells[i].is_formatted;
    }
    if (!slot.needs_hashes) continue;
    slot.hashes[row] = row_hash(cells.subspan(first_data_column_), buffer, scratch);
    for (const Cell& cell : cells.subspan(first_data_column_))
      slot.spellings[row] =
          mix_bits(slot.spellings[row] + std::hash<std::string_view>()(cell.text));
  }
}

void Table::for_each(const Monitor& monitor, const std::function<void(const Row&)>& visit) {
  const bool is_first_pass = std::exchange(is_unread_, false);
  std::size_t visited = 0;
  const auto finish = [&](Slot& slot) {
    if (!slot.parsed.valid()) return;
    slot.parsed.get();
    for (std::size_t i = slot.first; i < slot.batch.rows.size(); ++i) {
      if (is_first_pass) hashes_.push_back(slot.hashes[i]);
      if (visited == hashes_.size()) refuse("it has changed while it was being read");
      const Row row{{&slot.cells[i * order_.size()], order_.size()},
                    hashes_[visited++],
                    slot.batch.rows[i].place,
                    slot.spellings[i]};
      try {
        for (std::size_t j = 0;
             decimal_check_ && slot.has_formatted_numbers && j < row.cells.size(); ++j) {
          if (row[j].is_formatted) decimal_check_->add(row[j].text);
        }
        visit(row);
      } catch (const InputError& error) {
        refuse_key(error.key(), "{}: {}", where(row), error.what());
      }
    }
  };
  in_file(path_, [&] {
    std::array<Slot, 4> slots;
    std::size_t to_skip = rows_above_;
    footnote_.reset();
    source_->rewind();
    std::size_t turn = 0;
    for (;; ++turn) {
      Slot& slot = slots.at(turn % slots.size());
      finish(slot);
      slot.batch.clear();
      if (!source_->next(slot.batch)) break;
      if (turn % 8 == 0) monitor("Reading rows", source_->fraction());
      slot.first = std::min(to_skip, slot.batch.rows.size());
      to_skip -= slot.first;
      check_rows(slot);
      slot.needs_hashes = is_first_pass;
      slot.parsed = std::async(std::launch::async, [this, &slot] { parse(slot); });
    }
    for (std::size_t i = 1; i < slots.size(); ++i) finish(slots.at((turn + i) % slots.size()));
  });
}

void Table::remark(DataSummary& summary) const {
  std::vector<std::string> notices = notices_;
  notices.insert(
      notices.end(),
      {source_->notice, decimal_check_ ? decimal_check_->notice(source_->separator) : "",
       footnote_ ? fmt::format("From {} on, it is taken as a footnote.", source_->where(*footnote_))
                 : ""});
  for (const std::string& text : notices) {
    if (!text.empty())
      summary.remarks.push_back({.text = fmt::format("{}: {}", path_.filename().string(), text)});
  }
}

}  // namespace noisefloor
