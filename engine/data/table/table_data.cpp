#include "engine/data/table/table_data.h"

#include <algorithm>
#include <array>

#include "engine/base/text.h"
#include "engine/data/holdout.h"
#include "engine/data/label_set.h"
#include "engine/data/table/table_survey.h"

namespace noisefloor {
namespace {

constexpr std::size_t max_groups = 100;

/// Finds identifiers that stand in more than one training record.
class RepeatCheck {
 public:
  explicit RepeatCheck(const std::vector<Column>& columns) {
    for (std::size_t i = 0; i < columns.size() && seen_.size() < 4; ++i) {
      if (columns[i].kind == Column::Kind::identifier) seen_[i];
    }
  }

  void add(const Table::Row& row) {
    for (auto& [column, hashes] : seen_) {
      if (!row[column].is_missing()) hashes.push_back(record_hash(row[column].text));
    }
  }

  void remark(DataSummary& summary) {
    for (auto& [column, hashes] : seen_) {
      std::ranges::sort(hashes);
      std::int64_t longest = 1;
      for (auto run = hashes.begin(); run != hashes.end();) {
        const auto end = std::find_if(run, hashes.end(), [&](auto hash) { return hash != *run; });
        longest = std::max(longest, end - std::exchange(run, end));
      }
      if (longest == 1) continue;
      summary.remarks.push_back(
          {.text = fmt::format("The identifier {} repeats, in up to {} records. The guarantee is "
                               "per record: if this names a person, their ε is about {} times as "
                               "large. Keep one record for each person.",
                               in_quotes(summary.columns[column].name), format_count(longest),
                               format_count(longest)),
           .is_warning = true,
           .is_exact = true});
    }
  }

 private:
  std::map<std::size_t, std::vector<std::uint64_t>> seen_;
};

/// Reads the rows twice: to survey the held-out ones, and to encode all into their final tensors.
class TableLoader {
 public:
  TableLoader(const DataSpec& spec, const Monitor& monitor, Tokenizer tokenizer)
      : spec_(spec),
        monitor_(monitor),
        tokenizer_(std::move(tokenizer)),
        train_(spec.train, spec, monitor),
        survey_(in_file(spec.train, [&] { return TableSurvey(spec, train_); })) {
    if (!spec.test.empty()) test_.emplace(spec.test, spec, monitor, &train_.layout());
  }

  Dataset load() {
    std::array<std::int64_t, 2> rows{};
    for_each_row("Surveying the columns", [&](const Table::Row& row, std::size_t side) {
      ++rows.at(side);
      if (side == 1) survey_.observe(row);
    });
    DataSummary& summary = data_.summary;
    summary.kind = DataSummary::Kind::table;
    train_.remark(summary);
    if (test_) test_->remark(summary);
    summary.rows = rows[0] + (test_ ? 0 : rows[1]);
    try {
      const RowEncoder encoder = in_file(spec_.train, [&] { return prepare(rows); });
      encode(encoder);
      in_file(spec_.train, [&] { finish(encoder); });
    } catch (const InputError& error) {
      // How the file was read may be the cause.
      const std::string hint = summary.remarks.empty() || !summary.remarks[0].is_exact
                                   ? ""
                                   : " (" + summary.remarks[0].text + ")";
      throw TableError(InputError(error.what() + hint, error.key()),
                       std::make_shared<DataSummary>(summary));
    }
    return std::move(data_);
  }

 private:
  /// `side` is 0 for a training record and 1 for a held-out one.
  void for_each_row(std::string_view activity,
                    const std::function<void(const Table::Row&, std::size_t side)>& visit) {
    const Monitor monitor = [&](std::string_view, double fraction) {
      monitor_(activity, fraction);
    };
    const bool splits = !test_ && spec_.holds_out();
    train_.for_each(monitor, [&](const Table::Row& row) {
      visit(row, splits && is_held_out(row.hash) ? 1 : 0);
    });
    if (test_) test_->for_each(monitor, [&](const Table::Row& row) { visit(row, 1); });
  }

  RowEncoder prepare(const std::array<std::int64_t, 2>& rows) {
    RowEncoder encoder = survey_.settle(data_.summary);
    if (tokenizer_) encoder.use(tokenizer_);
    if (!spec_.group.is_null())
      group_ = find_column("data.group", spec_.group, train_.layout().names);
    is_regression_ = encoder.columns()[encoder.label()].kind == Column::Kind::number;
    for (std::size_t side = 0; side < 2; ++side) {
      splits_.at(side)->x = room_for_rows(encoder, rows.at(side));
      splits_.at(side)->y =
          is_regression_ ? at::empty({rows.at(side), 1}) : at::empty({rows.at(side)}, at::kLong);
      hashes_.at(side).reserve(rows.at(side) + (side == 0 ? rows[1] : 0));
    }
    return encoder;
  }

  void encode(const RowEncoder& encoder) {
    const Column& label = encoder.columns()[encoder.label()];
    RepeatCheck repeats(encoder.columns());
    std::int64_t unlabelled = 0;
    std::string first_unlabelled;
    for_each_row("Encoding the rows", [&](const Table::Row& row, std::size_t side) {
      const Records& split = *splits_.at(side);
      const std::int64_t place = std::ssize(hashes_.at(side));
      const auto value = is_regression_ ? label.value(row[encoder.label()]) : std::nullopt;
      const auto name = is_regression_ ? std::nullopt : survey_.class_in(row[encoder.label()]);
      if (!value && !name) {
        if (unlabelled++ == 0)
          first_unlabelled = (side == 1 && test_ ? "the test file's " : "") + train_.where(row);
        return;
      }
      encode_row(encoder, row, split.x, place);
      if (value)
        split.y.data_ptr<float>()[place] =
            static_cast<float>((*value - *label.mean) / *label.scale);
      if (name) split.y.data_ptr<std::int64_t>()[place] = labels_.add(*name);
      hashes_.at(side).push_back(row.hash);
      if (side == 0 || !test_) repeats.add(row);
      if (side == 1 && group_) add_to_group(row[*group_]);
    });
    repeats.remark(data_.summary);
    if (unlabelled == 0) return;
    data_.summary.remarks.push_back(
        {.text = fmt::format("Left out for having no label: {}, from {} on.",
                             counted(unlabelled, "row"), first_unlabelled),
         .is_warning = true,
         .is_exact = true});
  }

  void add_to_group(const Cell& cell) {
    std::vector<std::string>& names = data_.summary.groups;
    const auto [entry, is_new] = groups_.try_emplace(cell.canonical(), std::ssize(names));
    if (is_new) names.emplace_back(cell.is_missing() ? "(missing)" : cell.text);
    if (names.size() > max_groups)
      refuse_key("data.group", "data.group has over {} different values", max_groups);
    data_.test_groups.push_back(entry->second);
  }

  void finish(const RowEncoder& encoder) {
    DataSummary& summary = data_.summary;
    const std::vector<std::int64_t> numbers = labels_.settle(summary);
    for (std::size_t side = 0; side < 2; ++side) {
      Records& split = *splits_.at(side);
      const std::int64_t count = std::ssize(hashes_.at(side));
      split = {split.x.narrow(0, 0, count), split.y.narrow(0, 0, count)};
      if (is_regression_) continue;
      for (std::int64_t& label : elements<std::int64_t>(split.y)) label = numbers[label];
    }
    check_class_count(summary.outputs, data_.train.size() + data_.test.size(), spec_.task);
    if (is_regression_) {
      summary.outputs = 1;
      summary.target_scale = *encoder.columns()[encoder.label()].scale;
    }
    summary.input.shape = {encoder.width()};
    // A key that only training records have is not public, and its column is always ignored.
    summary.encoding = encoder.to_json(!train_.layout().is_keyed);
    if (encoder.gives_tokens()) {
      summary.kind = DataSummary::Kind::text;
      summary.input.is_tokens = true;
      summary.vocabulary = summary.input.vocabulary = encoder.vocabulary();
      data_.greatest_token = summary.vocabulary - 1;
    }
    describe_split(std::move(hashes_), test_.has_value(), summary);
  }

  const DataSpec& spec_;
  const Monitor& monitor_;
  Tokenizer tokenizer_;
  Table train_;
  std::optional<Table> test_;
  TableSurvey survey_;
  bool is_regression_ = false;
  LabelSet labels_;
  std::optional<std::size_t> group_;
  std::map<std::string, std::int64_t> groups_;
  Dataset data_;
  std::array<Records*, 2> splits_{&data_.train, &data_.test};
  SplitHashes hashes_;
};

}  // namespace

Dataset load_table_data(const DataSpec& spec, const Monitor& monitor, const Tokenizer& tokenizer) {
  return TableLoader(spec, monitor, tokenizer).load();
}

Tensor room_for_rows(const RowEncoder& encoder, std::int64_t rows) {
  if (rows * encoder.width() > max_file_bytes)
    refuse("{} rows of {} inputs are past the limit of {} values", format_count(rows),
           format_count(encoder.width()), format_count(max_file_bytes));
  return at::empty({rows, encoder.width()}, encoder.has_tokenizer()  ? at::kInt
                                            : encoder.gives_tokens() ? at::kShort
                                                                     : at::kFloat);
}

void encode_row(const RowEncoder& encoder, const Table::Row& row, const Tensor& room,
                std::int64_t place) {
  if (encoder.has_tokenizer())
    return encoder.encode(row, room.data_ptr<std::int32_t>() + place * encoder.width());
  if (encoder.gives_tokens())
    return encoder.encode(row, room.data_ptr<std::int16_t>() + place * encoder.width());
  encoder.encode(row, room.data_ptr<float>() + place * encoder.width());
}

}  // namespace noisefloor
