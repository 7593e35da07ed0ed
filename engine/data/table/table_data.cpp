
#include <bit>

#include "engine/base/category_index.h"
#include "engine/data/records/holdout.h"
#include "engine/data/records/identity.h"
#include "engine/data/table/cell_checks.h"
#include "engine/data/table/cell_contributions.h"
#include "engine/data/table/exact_ramps.h"
#include "engine/data/table/table_contributions.h"
#include "engine/data/table/table_profile.h"
#include "engine/data/table/table_source.h"

namespace noisefloor {
namespace {

/// After this many rows, the exact column profile reads only one row in five.
constexpr std::size_t fully_profiled_rows = 100'000;
constexpr std::size_t most_watched_identifiers = 8;

/// Equal for cells that have the same value, however it is written; 0 for a missing one.
std::uint64_t cell_hash(const Cell& cell, std::string& scratch) {
  if (cell.is_missing()) return 0;
  if (cell.type == Cell::Type::word) return record_hash(cell.canonical(scratch));
  return mix_bits(std::bit_cast<std::uint64_t>(cell.as_number()));
}

/// Reads the rows twice: first to find their units and profile the columns, then to encode them.
class TableLoader {
 public:
  /// `label` is the label's column, if an earlier reading has inferred it from public rows.
  TableLoader(const DataSpec& spec, const Monitor& monitor, Tokenizer tokenizer,
              std::optional<std::size_t> label = {})
      : spec_(spec),
        monitor_(monitor),
        tokenizer_(std::move(tokenizer)),
        files_(spec, monitor),
        layout_(files_.train.layout()),
        profile_(in_file(spec.train, [&] { return TableProfile(spec, files_.train); })),
        label_(label || spec.synthesizes() ? label : profile_.named_label()),
        views_(layout_.names.size()) {
    if (!label_ || spec.task == "regression") return;
    if (const Column given = profile_.given()[*label_]; !given.spellings.empty())
      classes_.emplace(given.spellings, CategoryIndex::Zeros::as_listed);
  }

  /// After load: whether rows were profiled that then turned out to have no label.
  bool has_profiled_too_much() const { return !label_ && unlabelled_ > 0; }

  Dataset load() {
    DataSummary& summary = data_.summary;
    summary.kind = DataSummary::Kind::table;
    summary.protection = spec_.protection();
    summary.is_folder_of_files = files_.train.is_folder();
    if (const auto person = profile_.person()) summary.person = layout_.names[*person];
    const std::shared_ptr<const TableSource> source = profile();
    files_.train.remark(summary);
    if (files_.test) files_.test->remark(summary);
    // How the file was read may be the cause of a refusal.
    const std::string hint = summary.remarks.empty() ? "" : " (" + summary.remarks[0].text + ")";
    source->units().describe(summary);

    try {
      in_file(spec_.train, [&] { check_person_key(source->units()); });
      if (label_ && summary.rows > 0 && !has_labels_)
        refuse_key("data.label", "{}: no row has a label in column {}", spec_.train.string(),
                   in_quotes(layout_.names[*label_]));
      const CellChecks checks =
          spec_.synthesizes() ? collect_cells(source->units()) : encode(*source);
      in_file(spec_.train, [&] { finish(); });
      for (const auto& question : {profile_.question(), files_.train.question(),
                                   files_.test ? files_.test->question() : std::nullopt}) {
        if (!summary.question) summary.question = question;
      }
      checks.report(summary);
    } catch (const InputError& error) {
      throw TableError(InputError(error.what() + hint, error.key()),
                       std::make_shared<DataSummary>(summary));
    }
    data_.source = source;
    return std::move(data_);
  }

 private:
  static bool is_blank(const Cell& label) {
    return label.is_missing() && !is_class_mark(label.text);
  }

  /// Whether a row's label is not among the declared classes. Such a row is in no statistic.
  bool is_undeclared(const Table::Row& row) {
    if (!classes_) return false;
    const Cell& cell = row[*label_];
    return classes_->find(cell.is_missing() ? parse_name(cell.text) : cell, scratch_) < 0;
  }

  /// The row-number columns that the settings use. A row's hash does not cover these columns.
  std::vector<std::size_t> indices_in_use() const {
    const std::vector<Column> given = profile_.given();
    std::vector<std::size_t> indices;
    for (std::size_t i = 0; i < files_.train.first_data_column(); ++i) {
      const auto is = [&](const char* key, const Json& wanted) {
        return !wanted.is_null() &&
               in_file(spec_.train, [&] { return find_column(key, wanted, layout_.names); }) == i;
      };
      if (given[i].kind != Column::Kind::ignore || is("data.label", spec_.label) ||
          is("data.group", spec_.group))
        indices.push_back(i);
    }
    return indices;
  }

  std::shared_ptr<const TableSource> profile() {
    const std::optional<std::size_t> person = profile_.person();
    Units units(spec_, person.has_value(), files_.test.has_value());
    const std::vector<std::size_t> indices = indices_in_use();
    std::vector<std::uint64_t> hashes;
    files_.for_each(
        "Surveying the columns", monitor_,
        [&](const Table::Row& row, std::size_t number, bool is_in_test_file) {
          hashes.push_back(row.hash);
          data_.summary.rows += is_in_test_file ? 0 : 1;
          if (label_ && is_blank(row[*label_])) return units.leave_out();
          has_labels_ = true;
          std::uint64_t spelling = row.spelling;
          for (const std::size_t i : indices)
            spelling = mix_bits(spelling + record_hash(row[i].written()));
          const bool has_id = person && !row[*person].is_missing();
          const std::size_t side = units.add(
              row.hash, has_id ? std::optional(person_id(row[*person].written())) : std::nullopt,
              is_in_test_file, spelling);
          const bool is_seen =
              spec_.protection() == Protection::training
                  ? side == 1
                  : !is_in_test_file && (number < fully_profiled_rows || number % 5 == 0);
          if (is_seen && side != Units::left_out && !is_undeclared(row)) profile_.observe(row);
        });
    units.finish();
    return std::make_shared<TableSource>(spec_, tokenizer_, std::move(units), std::move(hashes));
  }

  /// A key that only some records have could come from one record, so it must not decide the unit.
  void check_person_key(const Units& units) const {
    if (!layout_.is_keyed || !spec_.person.is_null() || spec_.protection() == Protection::none ||
        units.rows_without_id() == 0)
      return;
    refuse_key("data.person",
               "the key {} seems to name the person, but it is missing from {}; set data.person to "
               "it, or to false if each record is a different person",
               in_quotes(data_.summary.person), counted(units.rows_without_id(), "record"));
  }

  RowEncoder finalize() {
    RowEncoder encoder = profile_.finalize(data_.summary);
    if (tokenizer_) encoder.use(tokenizer_);
    if (!spec_.group.is_null()) find_column("data.group", spec_.group, layout_.names);
    if (spec_.protection() == Protection::all)
      contributions_ = std::make_shared<TableContributions>(spec_, layout_, profile_.given(),
                                                            tokenizer_, data_.summary.rows);
    watch(encoder.columns(), encoder.label());
    return encoder;
  }

  /// Chooses the columns in which note_hashes looks for signs of repeated people.
  void watch(const std::vector<Column>& columns, std::optional<std::size_t> label) {
    for (std::size_t i = 0; i < layout_.names.size(); ++i) {
      const bool is_identifier = columns[i].kind == Column::Kind::identifier;
      if (may_ask() && i != label && columns[i].kind == Column::Kind::category &&
          !files_.train.is_folder())
        blocks_[i];
      is_content_.push_back(!is_identifier && i >= files_.train.first_data_column());
      if (may_ask() && person_rank(layout_.names[i]) == 1)
        name_parts_.push_back(i);
      else if (is_identifier && may_ask() && identifiers_.size() < most_watched_identifiers)
        identifiers_[i];
    }
  }

  /// Whether the data is private and neither the settings nor the header name the person.
  bool may_ask() const {
    return !profile_.person() && spec_.person.is_null() && spec_.protection() != Protection::none;
  }

  /// For synthesis, whose rows can be encoded only once the noisy queries have found the bins.
  CellChecks collect_cells(const Units& units) {
    DataSummary& summary = data_.summary;
    const auto columns =
        in_file(spec_.train, [&] { return profile_.finalize_without_label(summary); });
    const auto label = in_file(spec_.train, [&] { return profile_.named_label(); });
    watch(columns, label);
    const auto cells = std::make_shared<CellContributions>(spec_, layout_, profile_.given(), label);
    CellChecks checks(columns, false);
    files_.for_each("Reading the cells", monitor_,
                    [&](const Table::Row& row, std::size_t number, bool) {
                      if (number >= units.rows()) refuse("it has changed while it was being read");
                      if (units.side(number) != Units::left_out)
                        checks.add(row, false, [&] { return where(row, false); });
                      if (units.is_representative(number)) cells->add(row);
                      note_hashes(row, false);
                      hashes_[0].push_back(row.hash);
                    });
    summary.contributions = cells;
    summary.encoding = {{"task", "synthesis"}};
    summary.input.shape = {std::ssize(columns)};
    data_.train.x = at::empty({summary.train_records, 0});
    data_.test.x = at::empty({0, 0});
    return checks;
  }

  CellChecks encode(const TableSource& source) {
    const RowEncoder encoder = in_file(spec_.train, [&] { return finalize(); });
    CellChecks checks(encoder.columns(), spec_.protection() == Protection::none,
                      encoder.gives_tokens());
    const Units& units = source.units();
    const auto observe = [&](const Table::Row& row, std::size_t number, bool is_in_test_file,
                             bool has_label) {
      if (!is_blank(row[encoder.label()]) && units.side(number) != Units::left_out)
        checks.add(row, is_in_test_file, [&] { return where(row, is_in_test_file); });
      if (contributions_ && units.is_representative(number) && !is_undeclared(row))
        contributions_->add(row);
      note_hashes(row, is_in_test_file);
      if (!has_label && unlabelled_++ == 0) first_unlabelled_ = where(row, is_in_test_file);
      if (has_label && (!is_in_test_file || units.side(number) == 1))
        hashes_.at(is_in_test_file ? 1 : 0).push_back(row.hash);
    };
    source.encode(files_, encoder,
                  {LabelSet(profile_.declared_classes()), profile_.has_plus_sign()}, data_,
                  monitor_, observe);
    in_file(spec_.train, [&] { describe(encoder); });
    return checks;
  }

  std::string where(const Table::Row& row, bool is_in_test_file) const {
    return is_in_test_file ? "the test file's " + files_.test->where(row) : files_.train.where(row);
  }

  void note_hashes(const Table::Row& row, bool is_in_test_file) {
    cells_.resize(row.cells.size());
    std::uint64_t content = 0;
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      cells_[i] = i < files_.train.first_data_column() ? 0 : cell_hash(row[i], scratch_);
      if (is_content_[i]) content += cells_[i] * (2 * i + 1);
    }
    // A public test file may be shared by data about different people.
    if (!is_in_test_file || spec_.protection() == Protection::all)
      views_.add(cells_, is_in_test_file);
    if (may_ask() && !is_in_test_file) contents_.push_back(content);
    for (auto entry = blocks_.begin(); entry != blocks_.end();) {
      auto& [column, blocks] = *entry;
      const bool is_word = row[column].type == Cell::Type::word;
      entry = !is_word || blocks.add(cells_[column]) ? std::next(entry) : blocks_.erase(entry);
    }
    std::uint64_t name = 0;
    for (const std::size_t i : name_parts_) name += cells_[i] * (2 * i + 1);
    if (name != 0) full_names_.push_back(name);
    for (auto& [column, ids] : identifiers_) {
      if (!row[column].is_missing()) ids.push_back(cells_[column]);
    }
  }

  void set_person_question() {
    std::string& question = data_.summary.person_question;
    question = files_.train.person_question();
    for (auto& [column, ids] : identifiers_) {
      if (question.empty()) question = question_of_repeats(layout_.names[column], std::move(ids));
    }
    for (const auto& [column, blocks] : blocks_) {
      if (question.empty()) question = blocks.question(layout_.names[column]);
    }
    if (question.empty() && !name_parts_.empty())
      question = question_of_repeats(layout_.names[name_parts_.back()], std::move(full_names_));
    if (question.empty() && !files_.train.is_folder())
      question = question_of_copies(std::move(contents_));
  }

  void describe(const RowEncoder& encoder) {
    DataSummary& summary = data_.summary;
    if (profile_.declared_classes().empty())
      check_class_count(summary.outputs, data_.train.size() + data_.test.size(), spec_.task);
    // A key that only private records have is not public, and its column is always ignored.
    encoder.describe(summary, !layout_.is_keyed);
    // Where only the held-out records are public, nothing may be fitted to the others.
    if (spec_.holds_out())
      fit_exactly(encoder, spec_.protection() == Protection::training ? data_.test : data_.train,
                  summary);
    summary.expects_text = tokenizer_ || profile_.expects_text();
    summary.contributions = contributions_;
  }

  void finish() {
    DataSummary& summary = data_.summary;
    summary.has_confirmed_names = profile_.has_confirmed_names();
    if (may_ask()) set_person_question();
    if (unlabelled_ > 0) {
      summary.remarks.push_back({fmt::format("Left out for having no label: {}, from {} on.",
                                             counted(unlabelled_, "row"), first_unlabelled_),
                                 true});
    }
    describe_split(std::move(hashes_), files_.test || !spec_.holds_out(), summary);
    views_.describe(profile_.distinct_values(), summary.identity);
  }

  const DataSpec& spec_;
  const Monitor& monitor_;
  Tokenizer tokenizer_;
  TableFiles files_;
  const Table::Layout& layout_;
  TableProfile profile_;
  std::optional<std::size_t> label_;      ///< If it is known before the rows are read.
  std::optional<CategoryIndex> classes_;  ///< If they are declared.
  bool has_labels_ = false;
  std::shared_ptr<TableContributions> contributions_;
  Dataset data_;
  std::int64_t unlabelled_ = 0;
  std::string first_unlabelled_;

  SplitHashes hashes_;
  TableViews views_;
  std::vector<bool> is_content_;  ///< For each column: whether it is not an identifier.
  std::vector<std::uint64_t> contents_;
  std::map<std::size_t, std::vector<std::uint64_t>> identifiers_;
  std::vector<std::size_t> name_parts_;  ///< The columns of first and last names.
  std::vector<std::uint64_t> full_names_;
  std::map<std::size_t, BlockCheck> blocks_;
  std::vector<std::uint64_t> cells_;
  std::string scratch_;
};

}  // namespace

Dataset load_table_data(const DataSpec& spec, const Monitor& monitor, const Tokenizer& tokenizer) {
  TableLoader loader(spec, monitor, tokenizer);
  Dataset data = loader.load();
  // A label that was inferred from private rows may not decide which rows the preparation sees.
  if (!loader.has_profiled_too_much() || spec.protection() == Protection::all) return data;
  return TableLoader(spec, monitor, tokenizer, data.summary.label).load();
}

}  // namespace noisefloor
