#include "engine/data/table/table_source.h"

#include "engine/base/unicode.h"
#include "engine/data/records/column_contributions.h"
#include "engine/data/records/large_tensor.h"
#include "engine/data/table/bin_index.h"
#include "engine/data/table/table_profile.h"

namespace noisefloor {
namespace {

constexpr std::size_t max_groups = 100;

/// Gives each held-out row its group.
class Groups {
 public:
  Groups(const std::optional<std::vector<std::string>>& fixed, std::vector<std::string>& names)
      : is_fixed_(fixed.has_value()), names_(names = fixed.value_or(std::vector<std::string>())) {
    for (const std::string& name : names_)
      places_.emplace(name == missing_group ? "" : parse_name(name).canonical(), places_.size());
  }

  std::int64_t of(const Cell& cell) {
    std::string key = cell.canonical();
    if (const auto found = places_.find(key); found != places_.end()) return found->second;
    if (is_fixed_) return -1;
    if (names_.size() == max_groups)
      refuse_key("data.group", "data.group has over {} different values", max_groups);
    names_.emplace_back(cell.is_missing() ? missing_group : cell.written());
    return places_[std::move(key)] = std::ssize(names_) - 1;
  }

 private:
  bool is_fixed_;
  std::vector<std::string>& names_;
  std::map<std::string, std::int64_t> places_;
};

/// Names are matched whatever their case, so one record's key could take the place of another.
void check_keys_differ(const std::vector<std::string>& keys) {
  std::map<std::string, std::string> spellings;
  for (const std::string& key : keys) {
    if (const auto [other, is_new] = spellings.emplace(folded(key), key); !is_new) {
      refuse(
          "the keys {} and {} differ only in how they are spelt; spell them alike in all records",
          in_quotes(other->second), in_quotes(key));
    }
  }
}

/// An encoder for all the file's columns. Keys of JSON Lines that `encoding` lacks are ignored.
RowEncoder encoder_for(const Json& encoding, const Table::Layout& layout, const DataSpec& spec) {
  const std::vector<Column> listed = schema_from_json(encoding.at("columns"));
  const std::size_t label = encoding.at("label").get<std::size_t>() - 1;
  if (!layout.is_keyed) {
    if (listed.size() != layout.names.size()) refuse("its columns have changed");
    return {listed, label, layout.has_header, spec};
  }
  TextMap<const Column*> by_name;
  for (const Column& column : listed) by_name.emplace(column.name, &column);
  std::vector<Column> columns;
  for (const std::string& name : layout.names) {
    const auto found = by_name.find(name);
    columns.push_back(found != by_name.end() ? *found->second : Column{name, Column::Kind::ignore});
  }
  return {columns, find_column("data.label", listed.at(label).name, layout.names), true, spec};
}

OneHot one_hot_of(const RowEncoder& encoder) {
  if (encoder.stored_width() == encoder.width()) return {};
  std::vector<std::int64_t> sources;
  std::vector<float> numbers;
  for (std::int64_t stored = -1; const auto& [column, first, width] : encoder.spans()) {
    const bool is_category = encoder.columns()[column].kind == Column::Kind::category;
    for (std::int64_t i = 0; i < width; ++i) {
      sources.push_back(is_category && i > 0 ? stored : ++stored);
      numbers.push_back(is_category ? static_cast<float>(i + 1) : 0);
    }
  }
  return {at::tensor(sources, at::kLong), at::tensor(numbers, at::kFloat)};
}

}  // namespace

TableFiles::TableFiles(const DataSpec& spec, const Monitor& monitor)
    : train(spec.train, spec, monitor) {
  if (train.layout().is_keyed && spec.protection() == Protection::all) {
    // One training record may not decide whether all the test records have a key.
    if (!spec.test.empty()) {
      const Table own(spec.test, spec, monitor);
      if (own.layout().has_header) train.add_keys(own.layout().names);
    }
    in_file(spec.train, [&] { check_keys_differ(train.layout().names); });
  }
  if (!spec.test.empty()) test.emplace(spec.test, spec, monitor, &train.layout());
}

void TableFiles::for_each(std::string_view activity, const Monitor& monitor, const Visit& visit) {
  const Monitor named = [&](std::string_view, double fraction) { monitor(activity, fraction); };
  std::size_t number = 0;
  train.for_each(named, [&](const Table::Row& row) { visit(row, number++, false); });
  if (test) test->for_each(named, [&](const Table::Row& row) { visit(row, number++, true); });
}

void TableSource::encode(Dataset& data, const Monitor& monitor) const {
  TableFiles files(spec_, monitor);
  if (spec_.synthesizes()) return encode_bins(files, data, monitor);
  const DataSummary prepared = data.summary;
  RowEncoder encoder = in_file(
      spec_.train, [&] { return encoder_for(prepared.encoding, files.train.layout(), spec_); });
  if (tokenizer_) encoder.use(tokenizer_);
  encode(
      files, encoder,
      {LabelSet(prepared.classes), std::ranges::count(prepared.classes, "-") > 0, prepared.groups},
      data, monitor);
  data.summary = prepared;
}

void TableSource::encode_bins(TableFiles& files, Dataset& data, const Monitor& monitor) const {
  const BinnedTable table = bins_from_json(data.summary.encoding);
  const Table::Layout& layout = files.train.layout();
  if (!layout.is_keyed && table.columns.size() != layout.names.size())
    refuse("{}: its columns have changed", spec_.train.string());
  std::vector<std::pair<std::size_t, BinIndex>> columns;
  for (const std::size_t i : table.drawing_order()) {
    const BinnedColumn& column = table.columns[i];
    columns.emplace_back(layout.is_keyed ? find_column("data.train", column.name, layout.names) : i,
                         BinIndex(column));
  }
  const Tensor bins = empty_large({std::ssize(hashes_), std::ssize(columns)}, at::kFloat);
  auto* next = bins.data_ptr<float>();
  std::int64_t rows = 0;
  std::array<std::vector<std::int64_t>, 2> persons;
  files.for_each("Encoding the rows", monitor,
                 [&](const Table::Row& row, std::size_t number, bool) {
                   if (number >= hashes_.size() || row.hash != hashes_[number])
                     refuse("it has changed while it was being read");
                   if (units_.side(number) == Units::left_out) return;
                   ++rows;
                   for (const auto& [place, index] : columns)
                     *next++ = static_cast<float>(index.find(row[place]));
                   if (units_.has_persons()) persons[0].push_back(units_.person(number));
                 });
  data.train = {bins.narrow(0, 0, rows), at::zeros({rows, 1})};
  data.test = {bins.narrow(0, 0, 0), at::zeros({0, 1})};
  arrange_rows(data, persons);
}

void TableSource::encode(TableFiles& files, const RowEncoder& encoder, Labels labels, Dataset& data,
                         const Monitor& monitor, const Observer& observe) const {
  const Column& label = encoder.columns()[encoder.label()];
  const bool is_regression = label.kind == Column::Kind::number;
  const std::array splits{&data.train, &data.test};
  std::array<std::int64_t, 3> rows{};
  for (std::size_t row = 0; row < units_.rows(); ++row) ++rows.at(units_.side(row));
  for (std::size_t side = 0; side < 2; ++side) {
    const std::int64_t count = std::exchange(rows.at(side), 0);
    *splits.at(side) = in_file(spec_.train, [&] { return allocate_rows(encoder, count); });
    splits.at(side)->y =
        is_regression ? empty_large({count, 1}, at::kFloat) : empty_large({count}, at::kLong);
  }
  std::optional<std::size_t> group;
  if (!spec_.group.is_null())
    group = find_column("data.group", spec_.group, files.train.layout().names);
  Groups groups(labels.groups, data.summary.groups);

  std::array<std::vector<std::int64_t>, 2> persons;
  files.for_each(
      "Encoding the rows", monitor,
      [&](const Table::Row& row, std::size_t number, bool is_in_test_file) {
        if (number >= hashes_.size() || row.hash != hashes_[number])
          refuse("it has changed while it was being read");
        const Cell& cell = row[encoder.label()];
        const auto value = is_regression ? label.quantity(cell) : std::nullopt;
        const bool is_mark =
            cell.is_missing() && is_class_mark(cell.text) && (cell.text != "-" || labels.has_minus);
        const bool has_label = is_regression ? value.has_value() : is_mark || !cell.is_missing();
        if (observe) observe(row, number, is_in_test_file, has_label);
        const std::size_t side = units_.side(number);
        if (!has_label || side == Units::left_out) return;

        const Records& split = *splits.at(side);
        const std::int64_t place = rows.at(side)++;
        encode_row(encoder, row, split.x, place);
        if (is_regression) {
          split.y.data_ptr<float>()[place] =
              static_cast<float>((*value - *label.mean) / *label.scale);
        } else {
          split.y.data_ptr<std::int64_t>()[place] =
              labels.classes.add(is_mark ? parse_name(cell.text) : cell,
                                 side == 1 || spec_.protection() != Protection::training);
        }
        if (units_.has_persons()) persons.at(side).push_back(units_.person(number));
        if (side == 1 && group) data.test_groups.push_back(groups.of(row[*group]));
      });

  const std::vector<std::int64_t> classes = labels.classes.finalize(data.summary);
  for (std::size_t side = 0; side < 2; ++side) {
    Records& split = *splits.at(side);
    for (Tensor* part : {&split.x, &split.y}) *part = part->narrow(0, 0, rows.at(side));
    if (is_regression) continue;
    for (std::int64_t& number : elements<std::int64_t>(split.y)) number = classes[number];
  }
  arrange_rows(data, persons);
  if (encoder.gives_tokens()) data.greatest_token = encoder.vocabulary() - 1;
}

Records allocate_rows(const RowEncoder& encoder, std::int64_t rows) {
  if (rows * encoder.stored_width() > max_data_bytes / 4)
    refuse("{} rows of {} inputs are past the limit of {} values", format_count(rows),
           format_count(encoder.stored_width()), format_count(max_data_bytes / 4));
  return {.x = empty_large({rows, encoder.stored_width()}, encoder.has_tokenizer()  ? at::kInt
                                                           : encoder.gives_tokens() ? at::kShort
                                                                                    : at::kFloat),
          .one_hot = one_hot_of(encoder)};
}

void encode_row(const RowEncoder& encoder, const Table::Row& row, const Tensor& inputs,
                std::int64_t place) {
  if (encoder.has_tokenizer())
    return encoder.encode(row, inputs.data_ptr<std::int32_t>() + place * encoder.width());
  if (encoder.gives_tokens())
    return encoder.encode(row, inputs.data_ptr<std::int16_t>() + place * encoder.width());
  encoder.encode(row, inputs.data_ptr<float>() + place * encoder.stored_width());
}

}  // namespace noisefloor
