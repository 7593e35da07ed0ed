#include "engine/data/records/persons.h"

#include <regex>

#include "engine/base/cell.h"
#include "engine/base/text.h"
#include "engine/data/records/holdout.h"

namespace noisefloor {
namespace {

constexpr const char* what_to_answer =
    "Set data.person to the column that names the person, or to false if each row is a different "
    "person";

/// "PassengerId" and "passenger_id" are both "passenger id", and "subject#" is "subject no".
std::string words_of(std::string_view name) {
  std::string words;
  for (char last = 0; const char c : cut_to(name, 80)) {
    const bool starts_word = c >= 'A' && c <= 'Z' && last >= 'a' && last <= 'z';
    const bool is_mark = static_cast<signed char>(c) >= 0 && !is_letter(c) && !is_digit(c);
    if ((starts_word || is_mark) && !words.empty() && words.back() != ' ') words += ' ';
    if (c == '#') words += "no";
    if (!is_mark) words += c;
    last = c;
  }
  return lower_case(trimmed(words));
}

/// The number of rows that each distinct hash has.
std::vector<std::int64_t> multiplicities(std::vector<std::uint64_t> hashes) {
  std::ranges::sort(hashes);
  std::vector<std::int64_t> counts;
  for (std::size_t i = 0; i < hashes.size(); ++i) {
    if (i == 0 || hashes[i] != hashes[i - 1]) counts.push_back(0);
    ++counts.back();
  }
  return counts;
}

}  // namespace

int person_rank(std::string_view name) {
  static const std::string common =
      "patient|subject|participant|person|customer|client|user|respondent";
  static const std::string people = common +
                                    "|pat|pt|subj|cust|member|employee|student|pupil|individual|"
                                    "donor|passenger|applicant|borrower|beneficiary|author|speaker";
  static const std::array patterns{
      std::regex("(first|last|given|family|sur) ?name"),
      std::regex("(full ?)?name|e ?mail( address)?|(tele)?phone( number| no)?|(" + people +
                 ") ?name"),
      std::regex(common),
      std::regex("(.+ )?(" + people +
                 ") ?(id|ids|uid|uuid|guid|identifier|no|nr|nbr|num|number|key|code|ref)|"
                 "(id|no|nr) (" +
                 people + ")|usubjid|mrn|ssn|nhs (no|number)|medical record (no|number)")};
  const std::string words = words_of(name);
  for (int rank = std::ssize(patterns); rank > 0; --rank) {
    if (std::regex_match(words, patterns.at(rank - 1))) return rank;
  }
  return 0;
}

bool names_an_identifier(std::string_view name) {
  static const std::regex identifier(
      "(.+ )?(id|uuid|guid|ssn|mrn|email)|[cpsu]id|ref|who|(account|case|record)( no| nr| nbr| "
      "number)|account");
  return person_rank(name) > 0 || std::regex_match(words_of(name), identifier);
}

std::optional<std::size_t> default_person(const std::vector<std::string>& names) {
  std::vector<int> ranks(names.size());
  std::ranges::transform(names, ranks.begin(), person_rank);
  const auto best = std::ranges::max_element(ranks);
  return best == ranks.end() || *best < 2 ? std::nullopt
                                          : std::optional<std::size_t>(best - ranks.begin());
}

std::uint64_t person_id(std::string_view text) {
  text = trimmed(text);
  // As a number, a long id would lose its last digits.
  const bool is_long = text.size() > 15 && std::ranges::all_of(text, is_digit);
  if (!is_long) return record_hash(parse_name(text).by_value());
  return record_hash(text.substr(std::min(text.find_first_not_of('0'), text.size() - 1)));
}

std::size_t Units::add_to_person(std::uint64_t row_hash, std::uint64_t id, bool is_in_test_file) {
  if (is_in_test_file && is_test_public_) {
    // Dropping a public test row would reveal that its person is in the private file.
    in_both_files_ += seen_.contains(id) ? 1 : 0;
    id = ~id;
  }
  const auto [entry, is_new] = seen_.try_emplace(id, std::ssize(people_));
  if (is_new) {
    const std::size_t side = is_in_test_file || (holds_out_fifth_ && is_held_out(id)) ? 1 : 0;
    people_.push_back({side, rows(), row_hash});
    ++counts_.at(side);
  }
  Person& person = people_[persons_.back() = entry->second];
  if (is_in_test_file && person.side == 0) {
    ++in_both_files_;
    return left_out;
  }
  if (row_hash < person.row_hash) person = {person.side, rows(), row_hash};
  return person.side;
}

std::size_t Units::add(std::uint64_t row_hash, std::optional<std::uint64_t> id,
                       bool is_in_test_file, std::uint64_t spelling) {
  std::size_t side = is_in_test_file ? 1 : 0;
  if (has_persons_) {
    persons_.push_back(-1);
    without_id_ += id ? 0 : 1;
    side = id ? add_to_person(row_hash, *id, is_in_test_file) : left_out;
  } else {
    if (holds_out_fifth_) {
      // Each copy of a row is hashed with its number, so that identical rows fall on both sides.
      // Adding a row renumbers only the rows that are identical to it.
      const std::int64_t number = seen_[row_hash + spelling]++;
      if (number > 0) row_hash = record_hash(fmt::format("{} {}", row_hash, number));
      side = is_held_out(row_hash) ? 1 : 0;
    }
    ++counts_.at(side);
  }
  sides_.push_back(static_cast<std::uint8_t>(side));
  return side;
}

void Units::describe(DataSummary& summary) const {
  summary.unit = has_persons_ ? "person" : "row";
  summary.train_records = counts_[0];
  summary.test_records = counts_[1];
  if (!has_persons_) return;
  const std::string column = in_quotes(summary.person);
  summary.remarks.push_back({fmt::format(
      "{} names the person, so ε protects each of {} people with all their rows; data.person "
      "changes that.",
      column, format_count(counts_[0] + counts_[1]))});
  if (without_id_ > 0) {
    summary.remarks.push_back({fmt::format("Left out for having no {}, and so no known person: {}.",
                                           column, counted(without_id_, "row")),
                               true});
  }
  if (in_both_files_ > 0) {
    summary.remarks.push_back(
        {fmt::format("{} the test file, {} their people are trained on: {}.",
                     is_test_public_ ? "Kept in" : "Left out of",
                     is_test_public_ ? "and likely to flatter the scores, although" : "since",
                     counted(in_both_files_, "row")),
         true});
  }
}

std::string question_of_repeats(const std::string& name, std::vector<std::uint64_t> ids) {
  const std::int64_t rows = std::ssize(ids);
  const std::vector<std::int64_t> counts = multiplicities(std::move(ids));
  const std::int64_t repeats = rows - std::ssize(counts);
  // An id such as "admission_type_id" names a category, and codes can repeat by chance.
  static const std::regex kind(".*\\b(type|category|class|status|source|disposition)\\b.*");
  const std::int64_t least = rows / (names_an_identifier(name) ? 100 : 3);
  if (repeats <= std::max<std::int64_t>(least, 2) || std::regex_match(words_of(name), kind))
    return {};
  return fmt::format(
      "The identifier {} repeats, in up to {} rows. If it names a person, ε has to cover all their "
      "rows. {}.",
      in_quotes(name), format_count(std::ranges::max(counts)), what_to_answer);
}

bool BlockCheck::add(std::uint64_t value) {
  ++rows_;
  if (std::exchange(last_, value) != value && !values_.insert(value).second) ++returns_;
  return returns_ <= 5 + std::ssize(values_) / 20 && std::ssize(values_) <= 1000 + rows_ / 2;
}

std::string BlockCheck::question(const std::string& name) const {
  if (values_.size() < 30 || rows_ < 2 * std::ssize(values_)) return {};
  return fmt::format(
      "Each of the {} values of {} has a block of rows, as a person would. If it names a person, ε "
      "has to cover all their rows. {}.",
      format_count(std::ssize(values_)), in_quotes(name), what_to_answer);
}

std::string question_of_copies(std::vector<std::uint64_t> rows) {
  const std::vector<std::int64_t> counts = multiplicities(std::move(rows));
  const auto single = std::ranges::count(counts, 1);
  const auto twice = std::ranges::count(counts, 2);
  const auto many = std::ranges::count_if(counts, [](std::int64_t count) { return count >= 4; });
  // Rows that are equal by chance occur twice more often than they occur many times.
  const bool are_chance = 10 * twice > single || (twice > many && 200 * twice > single);
  if (many < 3 || single < 20 || are_chance) return {};
  return fmt::format(
      "{} different rows each stand up to {} times, and the other rows do not repeat, as in a file "
      "that was oversampled. ε would not cover a person's copies. Remove the copies. Or else: {}.",
      format_count(many), format_count(std::ranges::max(counts)), what_to_answer);
}

}  // namespace noisefloor
