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
#include "engine/spec/schema.h"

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

Wanted wanted_by(const DataSpec& spec, const Table::Layout* layout) {
  Wanted wanted;
  if (layout == nullptr) {
    if (spec.label.is_string() && !parse_number(spec.label.get<std::string>()))
      wanted.names.push_back(spec.label);
    return wanted;
  }
  for (std::size_t i = 0; layout->has_header && i < layout->names.size(); ++i) {
    if (layout->is_needed[i]) wanted.names.push_back(layout->names[i]);
  }
  if (layout->label && std::ranges::count(layout->is_needed, true) == 1)
    wanted.only_column = layout->names[first_needed(*layout)];
  return wanted;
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

/// A batch on its way from the reader, through a thread that parses it, to the visitor.
struct Table::Slot {
  RowBatch batch;
  std::size_t first = 0;  ///< Its first row that is a record.
  std::vector<Cell> cells;
  std::vector<std::uint64_t> hashes;
  std::vector<std::uint64_t> spellings;

  bool needs_hashes = true;
  std::future<void> parsed;  ///< Last, so that its destructor waits for the thread first.
};

Table::Table(fs::path path, const DataSpec& spec, const Monitor& monitor, const Layout* layout)
    : path_(std::move(path)), leaves_out_damaged_(spec.damaged_rows == "leave_out") {
  in_file(path_, [&] {
    // SQLite may hold changes in a second file.
    if (std::error_code ignored;
        fs::is_regular_file(path_, ignored) && format_of(path_) != Format::sqlite &&
        std::cmp_greater_equal(fs::file_size(path_, ignored), RecordFolder::sizes().least_kept / 2))
      origin_ = {path_, layout != nullptr ? "matched rows" : "rows"};
    source_ = open_rows(path_, spec, wanted_by(spec, layout), monitor);
    marks_ = {.point = spec.decimal != "comma" || source_->separator == 0,
              .comma = spec.decimal != "point",
              .prefers_comma =
                  spec.decimal == "comma" || (spec.decimal == "auto" && source_->separator == ';')};
    const auto [sample, places, is_binary] = sample_rows(*source_, 50, 20'000);
    if (sample.empty()) refuse("it has no rows");
    const TableHeader top = choose_header(sample, places, spec, layout);
    has_guessed_header_ = top.has_header && !spec.header;
    is_header_doubtful_ = top.is_doubtful;
    name_columns(sample, top);
    if (layout != nullptr) match(*layout, spec.repeated_names);
    origin_.description["settings"] = {spec.sheet,        spec.encoding,  spec.decimal,
                                       spec.damaged_rows, source_->names, source_->notices,
                                       source_->width,    sample[0],      rows_above_};
    if (spec.decimal != "auto" || source_->is_folder) return;
    decimal_check_.emplace(marks_, source_->separator);
    for (std::size_t row = rows_above_; row < sample.size(); ++row) {
      for (std::size_t i = 0; i < sample[row].size(); ++i) {
        if (!is_binary[row][i]) decimal_check_->add(sample[row][i]);
      }
    }
  });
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
  if (source_->separator == ';' || source_->separator == '\t' || source_->separator == '|')
    layout_.separator = source_->separator;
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
    layout_.names.push_back(header[i].empty() ? name_by_place(i) : composed(header[i]));

    const bool is_index = layout_.has_header && i == first_data_column_ &&
                          (header[i].empty() || header[i].starts_with("Unnamed: 0"));
    if (is_index) first_data_column_ = i + 1;
    layout_.is_needed.push_back(filled(i) > 0 && !is_index);
  }
  order_.resize(header.size());
  std::iota(order_.begin(), order_.end(), 0);
}

void Table::add_keys(const std::vector<std::string>& keys) {
  std::map<std::string, std::pair<std::size_t, bool>> all;
  for (std::size_t i = 0; i < order_.size(); ++i)
    all.try_emplace(layout_.names[i], order_[i], layout_.is_needed[i]);
  for (const std::string& key : keys) all.try_emplace(key, source_->width, false);
  if (all.size() == order_.size()) return;
  layout_.names.clear();
  layout_.is_needed.clear();
  order_.clear();
  for (const auto& [key, column] : all) {
    layout_.names.push_back(key);
    order_.push_back(column.first);
    layout_.is_needed.push_back(column.second);
  }
}

void Table::match(const Layout& other, const std::string& repeated_names) {
  const std::size_t width = layout_.names.size();
  const std::size_t wanted = other.names.size();
  order_.assign(wanted, source_->width);
  Layout matched = other;
  if (layout_.has_header && other.has_header) {
    std::multimap<std::string, std::size_t> unused;
    for (std::size_t i = 0; i < width; ++i) unused.emplace(folded(layout_.names[i]), i);
    std::map<std::string, std::size_t> copies;
    for (const std::string& name : other.names) ++copies[folded(name)];
    for (std::size_t i = 0; i < wanted; ++i) {
      const std::string name = folded(other.names[i]);
      while (other.is_needed[i] && repeated_names != "first" && unused.count(name) > copies[name]) {
        if (repeated_names != "last") {
          refuse_key(
              "data.repeated_names",
              R"(it has {} columns named {}; rename one, or set data.repeated_names to "first" or "last")",
              unused.count(name), in_quotes(other.names[i]));
        }
        unused.erase(unused.lower_bound(name));
      }
      --copies[name];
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
    std::set<std::size_t> others;
    for (const auto& [name, place] : unused) others.insert(place);
    for (const std::size_t i : others) {
      if (!other.label || !names_an_identifier(layout_.names[i])) continue;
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

/// Takes footnotes off. Any other row that is not as wide as the table is damaged.
void Table::check_rows(Slot& slot) {
  auto& rows = slot.batch.rows;
  std::size_t records = slot.first;
  for (const RowBatch::Row row : std::span(rows).subspan(slot.first)) {
    const auto cells = slot.batch[row];
    std::size_t count = cells.size();
    while (count > source_->width && cells[count - 1].empty()) --count;
    if (count == 1 && source_->width > 2 && cells[0].find(' ') != std::string_view::npos) {
      footnotes_.push_back(row.place);
      continue;
    }
    if (!footnotes_.empty() && !leaves_out_damaged_)
      refuse_damaged_row(fmt::format("{} has 1 column, but the other rows have {}",
                                     source_->where(footnotes_[0]), source_->width));
    damaged_.insert(damaged_.end(), footnotes_.begin(), footnotes_.end());
    footnotes_.clear();
    if (count == source_->width) {
      rows[records++] = row;
    } else if (leaves_out_damaged_) {
      damaged_.push_back(row.place);
    } else {
      refuse_damaged_row(fmt::format("{} has {}, but the other rows have {} (it starts with {})",
                                     source_->where(row.place),
                                     counted(static_cast<std::int64_t>(count), "column"),
                                     source_->width, in_quotes(slot.batch.written(row.begin))));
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
    const std::size_t first = slot.batch.rows[row].begin;
    const std::span cells(&slot.cells[row * width], width);
    for (std::size_t i = 0; i < width; ++i) {
      // Made in place, since copying a cell that was just written stalls the processor.
      new (&cells[i])
          Cell(order_[i] < source_->width ? slot.batch.parse(first + order_[i], marks_) : Cell());
    }
    if (!slot.needs_hashes) continue;
    slot.hashes[row] = row_hash(cells.subspan(first_data_column_), buffer, scratch);
    for (const Cell& cell : cells.subspan(first_data_column_))
      slot.spellings[row] =
          mix_bits(slot.spellings[row] + std::hash<std::string_view>()(cell.text));
  }
}

void Table::parse_rows(const Monitor& monitor, bool is_first_pass, const Visit& visit) {
  std::size_t visited = 0;
  const auto finish = [&](Slot& slot) {
    if (!slot.parsed.valid()) return;
    slot.parsed.get();
    for (std::size_t i = slot.first; i < slot.batch.rows.size(); ++i) {
      if (is_first_pass) hashes_.push_back(slot.hashes[i]);
      if (visited == hashes_.size()) refuse("it has changed while it was being read");
      visit({{&slot.cells[i * order_.size()], order_.size()},
             hashes_[visited++],
             slot.batch.rows[i].place,
             slot.spellings[i]});
    }
  };
  std::array<Slot, 4> slots;
  std::size_t to_skip = rows_above_;
  footnotes_.clear();
  damaged_.clear();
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
}

void Table::keep_rows(const Monitor& monitor, const Visit& visit) {
  std::optional<RecordWriter> writer;
  std::string bytes;
  // Without room on the disk, the file is parsed again for each pass.
  const auto attempt = [&](const auto& write) {
    try {
      write();
    } catch (const NoRoomForRecords&) {
      writer.reset();
    }
    bytes.clear();
  };
  attempt([&] { writer.emplace(origin_); });
  parse_rows(monitor, true, [&](const Row& row) {
    visit(row);
    if (writer) append_row(bytes, row);
    if (bytes.size() >= 1 << 18) attempt([&] { writer->write(bytes); });
  });
  if (!writer) return;
  attempt([&] {
    writer->write(bytes);
    kept_ = writer->finish({footnotes_, damaged_, source_->notices, source_->person_question});
    hashes_ = decltype(hashes_)();
  });
}

void Table::visit_kept_rows(const Monitor& monitor, const Visit& visit) {
  const auto& [mapping, bytes, notes] = kept_.value();
  std::vector<Cell> cells(order_.size());
  BinaryCursor cursor{bytes};
  for (std::size_t row = 0; !cursor.rest.empty(); ++row) {
    if (row % 8192 == 0)
      monitor("Reading rows",
              1 - static_cast<double>(cursor.rest.size()) / static_cast<double>(bytes.size()));
    visit(take_row(cursor, cells));
  }
  notes.at(0).get_to(footnotes_);
  notes.at(1).get_to(damaged_);
  notes.at(2).get_to(source_->notices);
  notes.at(3).get_to(source_->person_question);
}

void Table::for_each(const Monitor& monitor, const std::function<void(const Row&)>& visit) {
  const bool is_first_pass = std::exchange(is_unread_, false);
  const auto checked_visit = [&](const Row& row) {
    try {
      rows_ += is_first_pass ? 1 : 0;
      for (std::size_t i = 0; is_first_pass && decimal_check_ && i < row.cells.size(); ++i) {
        if (row[i].is_formatted || (row[i].is_number() && decimal_check_->needs_plain_numbers()))
          doubtful_numbers_ += decimal_check_->add(row[i].text) ? 1 : 0;
      }
      visit(row);
    } catch (const InputError& error) {
      refuse_key(error.key(), "{}: {}", where(row), error.what());
    }
  };
  in_file(path_, [&] {
    if (is_first_pass) {
      origin_.description["columns"] = {order_, first_data_column_};
      kept_ = find_kept(origin_);
    }
    if (kept_) return visit_kept_rows(monitor, checked_visit);
    if (is_first_pass && !origin_.kept_file.empty()) return keep_rows(monitor, checked_visit);
    parse_rows(monitor, is_first_pass, checked_visit);
  });
}

std::optional<Remark> Table::question() const {
  // A few such cells, as in a column of text, get only a notice.
  if (!decimal_check_ || decimal_check_->doubt().empty() || 200 * doubtful_numbers_ < rows_)
    return {};
  return Remark{fmt::format("{}: {}", path_.filename().string(), decimal_check_->doubt()), true,
                "data.decimal"};
}

void Table::remark(DataSummary& summary) const {
  const auto add = [&](const std::string& text, bool is_warning = false) {
    summary.remarks.push_back({fmt::format("{}: {}", path_.filename().string(), text), is_warning});
  };
  for (const std::string& text : notices_) add(text);
  for (const std::string& text : source_->notices) add(text);
  if (decimal_check_ && !decimal_check_->doubt().empty() && !question())
    add(decimal_check_->doubt() + '.');
  if (!footnotes_.empty())
    add(fmt::format("From {} on, it is taken as a footnote.", source_->where(footnotes_[0])));
  if (!damaged_.empty())
    add(fmt::format("Left out as damaged: {}, from {} on.", counted(std::ssize(damaged_), "row"),
                    source_->where(damaged_[0])),
        true);
}

}  // namespace noisefloor
