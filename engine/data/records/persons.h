#pragma once

#include <unordered_map>
#include <unordered_set>

#include "engine/spec/data_summary.h"

// Who the rows belong to. A unit is a person with all their rows, or one row where each row is
// another person. Which side a unit falls on depends on no key, no seed and no other unit.
namespace noisefloor {

/// How surely a column of this name tells people apart: 0 for not at all, 1 for a part of a name,
/// and up to 4 for one such as "patient_id".
int person_rank(std::string_view name);

/// Whether the name is a person's, or that of any other identifier, such as "id" or "visit_id".
bool names_an_identifier(std::string_view name);

/// The one of `names` that names the person most surely, if any does. A first or last name does
/// not, since many people share each.
std::optional<std::size_t> default_person(const std::vector<std::string>& names);

/// A person's id as a hash. Ids that differ only in case, spaces or leading zeros are one person.
std::uint64_t person_id(std::string_view text);

/// Sends rows to the training side or the held-out side, as they are read.
class Units {
 public:
  static constexpr std::size_t left_out = 2;

  Units(const DataSpec& spec, bool has_persons, bool has_test_file)
      : has_persons_(has_persons),
        holds_out_fifth_(!has_test_file && spec.holds_out()),
        is_test_public_(spec.protection() == Protection::training) {}

  /// Returns the row's side: 0 for training, 1 for held out, or left_out. The training file comes
  /// first. A row with no id is left out, and so is a private test row of a person who is trained
  /// on. `spelling` tells apart rows that have one hash but could be encoded differently.
  std::size_t add(std::uint64_t row_hash, std::optional<std::uint64_t> id, bool is_in_test_file,
                  std::uint64_t spelling = 0);

  /// Frees what only `add` needs.
  void finish() { seen_ = decltype(seen_)(); }

  /// Adds a row that is no unit's, such as one without a label.
  void leave_out() {
    if (has_persons_) persons_.push_back(-1);
    sides_.push_back(left_out);
  }

  bool has_persons() const { return has_persons_; }
  std::int64_t rows_without_id() const { return without_id_; }
  std::size_t rows() const { return sides_.size(); }
  std::size_t side(std::size_t row) const { return sides_[row]; }
  /// Persons are numbered in the order in which they first appear.
  std::int64_t person(std::size_t row) const { return persons_[row]; }

  /// Whether the noisy preparation sees this row. It sees the row of least hash from each unit.
  bool is_representative(std::size_t row) const {
    return side(row) != left_out && (!has_persons_ || people_[persons_[row]].row == row);
  }

  /// Sets the summary's unit and counts, and adds remarks on the rows that were left out.
  void describe(DataSummary& summary) const;

 private:
  struct Person {
    std::size_t side;
    std::size_t row;
    std::uint64_t row_hash;
  };

  std::size_t add_to_person(std::uint64_t row_hash, std::uint64_t id, bool is_in_test_file);

  bool has_persons_;
  bool holds_out_fifth_;
  bool is_test_public_;

  std::vector<std::uint8_t> sides_;
  std::vector<std::int64_t> persons_;
  std::vector<Person> people_;
  /// Each person's number by their id; or without persons, how often each row has been seen.
  std::unordered_map<std::uint64_t, std::int64_t> seen_;
  std::array<std::int64_t, 2> counts_{};
  std::int64_t without_id_ = 0;
  std::int64_t in_both_files_ = 0;
};

/// A question for the user if the identifier column `name` clearly repeats, or an empty string.
/// `ids` has a hash for each row that has a value in that column.
std::string question_of_repeats(const std::string& name, std::vector<std::uint64_t> ids);

/// Detects a text column with many values that each fill consecutive rows, as persons' ids do.
class BlockCheck {
 public:
  /// Returns false once the column clearly does not have that pattern.
  bool add(std::uint64_t value);
  /// A question for the user if the column has the pattern, or an empty string.
  std::string question(const std::string& name) const;

 private:
  std::unordered_set<std::uint64_t> values_;
  std::uint64_t last_ = 0;
  std::int64_t rows_ = 0;
  std::int64_t returns_ = 0;  ///< How often a value came back after another.
};

/// A question for the user if a few rows occur many times and the rest are unique, as after
/// oversampling; or an empty string.
std::string question_of_copies(std::vector<std::uint64_t> rows);

}  // namespace noisefloor
