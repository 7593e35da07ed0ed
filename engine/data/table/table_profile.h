#pragma once

#include "engine/data/table/column_profile.h"
#include "engine/data/table/row_encoder.h"

namespace noisefloor {

/// Decides what each column is, from the user's schema and the exact rows.
class TableProfile {
 public:
  TableProfile(const DataSpec& spec, const Table& table);

  void observe(const Table::Row& row);

  /// Chooses the label, the task and the kinds. Writes the columns, the samples and its remarks
  /// into `summary` as it goes, so that they are there even if it refuses.
  RowEncoder finalize(DataSummary& summary);

  /// In place of finalize, for synthesis, which needs no label. Returns the columns' entries.
  std::vector<Column> finalize_without_label(DataSummary& summary);

  /// After finalize: the classes that the user has declared, and whether the label has a "+".
  std::vector<std::string> declared_classes() const;
  bool has_plus_sign() const { return columns_[label_].has_plus_sign(); }
  std::vector<std::size_t> distinct_values() const;

  // These follow from the settings and the header alone.
  std::optional<std::size_t> person() const { return person_; }
  /// The label, unless it has to be inferred from the cells.
  std::optional<std::size_t> named_label() const;
  /// Asks about columns that share a name, or about a header that could be a record.
  const std::optional<Remark>& question() const { return question_; }
  std::vector<Column> given() const;
  bool has_confirmed_names() const { return has_confirmed_names_; }
  bool expects_text() const;

 private:
  void find_person();
  void settle_repeated_names();
  std::size_t infer_label() const;
  Column::Kind label_kind(DataSummary& summary) const;
  void take_words_as_text(std::vector<Column::Kind>& kinds) const;
  void check_is_complete(const std::vector<Column::Kind>& kinds) const;
  void check_is_no_list_of_pictures(const std::vector<Column::Kind>& kinds) const;
  void describe(const std::vector<Column::Kind>& kinds, DataSummary& summary) const;
  void explain_kinds(const std::vector<Column::Kind>& kinds, DataSummary& summary) const;

  const DataSpec& spec_;
  Table::Layout layout_;
  std::vector<ColumnProfile> columns_;
  std::vector<DataSummary::Sample> samples_;
  std::int64_t observed_ = 0;
  std::size_t label_ = 0;
  std::optional<std::size_t> person_;
  bool has_confirmed_names_;
  std::optional<Remark> question_;
};

/// The column that is named "label", "target", "class", "y" or "outcome".
std::optional<std::size_t> usual_label(const std::vector<std::string>& names);

struct LabelCandidate {
  std::string name;
  Column::Kind kind;
  bool could_be_classes = false;
};

/// The column with a label's usual name; or else the last or the first, if it has few values.
std::size_t infer_label(const std::vector<LabelCandidate>& columns, bool is_keyed);

/// The column that the setting `key` names, or numbers from 1.
std::size_t find_column(const char* key, const Json& wanted, const std::vector<std::string>& names);

}  // namespace noisefloor
