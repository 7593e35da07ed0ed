#include "engine/data/table/table_profile.h"

#include "engine/base/unicode.h"
#include "engine/data/records/label_set.h"
#include "engine/data/records/persons.h"

namespace noisefloor {
namespace {

using enum Column::Kind;

bool could_be_classes(const ColumnProfile& column) {
  return column.distinct() > 1 &&
         (column.kind() == category ||
          (column.kind() == number && column.is_whole() && column.distinct() <= 20));
}

/// Whether a first or last column of this name is the label, though elsewhere it may be an input.
bool names_an_outcome(const std::string& name) {
  constexpr std::array names{"labels",  "response",  "result",  "churn",      "churned",
                             "default", "diagnosis", "fraud",   "readmitted", "sentiment",
                             "spam",    "species",   "survived"};
  const std::string word = lower_case(name);
  return std::ranges::count(names, word) > 0 || word.ends_with("label") ||
         word.ends_with("target") || word.ends_with("outcome");
}

/// Asks about a first row that could be a record, if one of its cells would give a column its role.
/// That one record would otherwise decide what the whole model predicts, or whom it protects.
std::optional<Remark> question_of_header(const Table::Layout& layout) {
  const auto telling = std::ranges::find_if(layout.names, [](const std::string& name) {
    return usual_label({name}) || names_an_outcome(name) || names_an_identifier(name) ||
           names_free_text(name);
  });
  if (telling == layout.names.end()) return {};
  return Remark{fmt::format("{}: the first row, which holds {}, could be a header or a record; set "
                            "data.header to its line, or to 0 if there is no header",
                            layout.owner, in_quotes(*telling)),
                true, "data.header"};
}

}  // namespace

std::optional<std::size_t> usual_label(const std::vector<std::string>& names) {
  for (const char* usual : {"label", "target", "class", "y", "outcome"}) {
    const auto found = std::ranges::find(names, usual, lower_case);
    if (found != names.end()) return found - names.begin();
  }
  return {};
}

std::size_t find_column(const char* key, const Json& wanted,
                        const std::vector<std::string>& names) {
  const std::string name = wanted.is_string()
                               ? std::string(trimmed(wanted.get_ref<const std::string&>()))
                               : wanted.dump();
  if (wanted.is_string()) {
    auto found = std::ranges::find(names, name);
    if (found == names.end()) found = std::ranges::find(names, folded(name), folded);
    if (found != names.end()) {
      if (std::ranges::count(names, *found) == 1) return found - names.begin();
      refuse_key(key, "two columns are named {}; give {} as a number from 1", in_quotes(name), key);
    }
  }
  const auto place = parse_number(name);
  if (place && *place >= 1 && *place <= static_cast<double>(names.size()) &&
      *place == std::floor(*place))
    return static_cast<std::size_t>(*place) - 1;
  if (place)
    refuse_key(key, "{} is {}, but the columns are numbered 1 to {}", key, name, names.size());
  refuse_key(key, "there is no column {}; the nearest is {}, and a number from 1 works too",
             in_quotes(name), in_quotes(nearest(name, names)));
}

TableProfile::TableProfile(const DataSpec& spec, const Table& table)
    : spec_(spec), layout_(table.layout()), has_confirmed_names_(!table.has_guessed_header()) {
  // Entries of one name go to the columns of that name, in order.
  std::multimap<std::string, Column> given;
  for (Column& entry : schema_from_json(spec.schema))
    given.emplace(folded(trimmed(entry.name)), std::move(entry));
  for (const std::string& name : layout_.names) {
    const auto [found, end] = given.equal_range(folded(name));
    Column column = found == end ? Column() : std::move(given.extract(found).mapped());
    column.name = name;
    if (!column.kind && columns_.size() < table.first_data_column()) column.kind = ignore;
    if (column.order == DateOrder::unknown && spec.date_order != "auto")
      column.order = spec.date_order == "day_first" ? DateOrder::day_first : DateOrder::month_first;
    if (!column.last_year && spec.last_year) column.last_year = static_cast<int>(*spec.last_year);
    if (table.is_folder() && name == "text" && !column.kind) column.kind = text;
    columns_.emplace_back(std::move(column));
  }
  for (const auto& [key, wanted] : {std::pair("data.label", spec.label),
                                    {"data.person", spec.person},
                                    {"data.group", spec.group}}) {
    if (wanted.is_string() && !parse_number(wanted.get<std::string>()))
      columns_[find_column(key, wanted, layout_.names)].given().is_named = true;
  }
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    const bool is_made_up = layout_.names[i] == name_by_place(i);
    has_confirmed_names_ = has_confirmed_names_ || (columns_[i].given().is_named && !is_made_up);
  }
  settle_repeated_names();
  if (!question_ && table.has_doubtful_header() && !has_confirmed_names_ &&
      spec.protection() != Protection::none)
    question_ = question_of_header(layout_);
  find_person();
  if (given.empty()) return;
  const std::string& unknown = given.begin()->second.name;
  refuse_key(
      "data.schema",
      "data.schema has an entry for {}, but no column is left of that name; the nearest is {}",
      in_quotes(unknown), in_quotes(nearest(unknown, layout_.names)));
}

void TableProfile::settle_repeated_names() {
  if (layout_.is_keyed || spec_.repeated_names == "all") return;
  std::map<std::string, std::vector<std::size_t>> places;
  for (std::size_t i = 0; i < columns_.size(); ++i) places[folded(layout_.names[i])].push_back(i);
  for (const auto& [name, copies] : places) {
    if (copies.size() == 1) continue;
    for (const std::size_t i : copies) {
      Column& column = columns_[i].given();
      if (column.is_named) continue;
      if (spec_.repeated_names == "ask") {
        question_ = {
            fmt::format(
                R"({}: {} columns are named {}; rename one, or set data.repeated_names to "first", "last" or "all")",
                layout_.owner, copies.size(), in_quotes(column.name)),
            true, "data.repeated_names"};
      } else if (i != (spec_.repeated_names == "first" ? copies.front() : copies.back())) {
        column.kind = ignore;
      }
    }
  }
}

std::optional<std::size_t> TableProfile::named_label() const {
  if (!spec_.label.is_null()) return find_column("data.label", spec_.label, layout_.names);
  return layout_.is_keyed ? std::nullopt : usual_label(layout_.names);
}

void TableProfile::find_person() {
  if (spec_.person == false) return;
  std::optional<std::size_t> label;
  if (!spec_.label.is_null()) label = find_column("data.label", spec_.label, layout_.names);
  if (!spec_.person.is_null()) {
    person_ = find_column("data.person", spec_.person, layout_.names);
    if (person_ == label) refuse_key("data.person", "data.person and data.label are one column");
  } else if (columns_.size() > 2) {
    // Of two columns, one is the label and the other is what it is predicted from.
    std::vector<std::string> names = layout_.names;
    if (label) names[*label].clear();
    person_ = default_person(names);
  }
  if (!person_) return;
  Column& column = columns_[*person_].given();
  column = {.name = column.name, .kind = identifier, .is_named = column.is_named};
}

std::vector<Column> TableProfile::given() const {
  std::vector<Column> entries;
  entries.reserve(columns_.size());
  for (const ColumnProfile& column : columns_) entries.push_back(column.given());
  return entries;
}

bool TableProfile::expects_text() const {
  int texts = 0;
  int others = 0;
  for (const ColumnProfile& profile : columns_) {
    // In JSON Lines the keys depend on the records, so only those in the settings count.
    const Column& column = profile.given();
    if (layout_.is_keyed && !column.is_named) continue;
    const bool is_text = column.kind ? column.kind == text : names_free_text(column.name);
    const bool is_unused = column.kind ? column.kind == ignore || column.kind == identifier
                                       : columns_.size() > 2 && names_an_identifier(column.name);
    texts += is_text ? 1 : 0;
    others += is_text || is_unused ? 0 : 1;
  }
  return texts > 0 ? others <= 1 : others == 2 && !layout_.is_keyed;
}

void TableProfile::observe(const Table::Row& row) {
  for (std::size_t i = 0; i < columns_.size(); ++i) columns_[i].observe(row[i]);
  if (std::cmp_greater_equal(observed_++, preview_samples)) return;
  DataSummary::Sample& sample = samples_.emplace_back();
  for (const Cell& cell : row.cells) sample.cells.emplace_back(cut_to(cell.written(), 200));
}

std::size_t infer_label(const std::vector<LabelCandidate>& columns, bool is_keyed) {
  std::vector<std::string> names(columns.size());
  std::ranges::transform(columns, names.begin(), &LabelCandidate::name);
  if (const auto usual = usual_label(names)) return *usual;
  std::size_t last = columns.size() - 1;
  while (last > 0 && columns[last].kind == ignore) --last;
  if (!is_keyed && columns[last].could_be_classes) return last;
  if (!is_keyed && columns[0].could_be_classes) return 0;
  if (!is_keyed && columns[last].kind == number) return last;
  if (std::ranges::count_if(columns, &LabelCandidate::could_be_classes) == 1)
    return std::ranges::find_if(columns, &LabelCandidate::could_be_classes) - columns.begin();
  refuse_key("data.label",
             "no column is evidently the label; set data.label to its name or number");
}

std::size_t TableProfile::infer_label() const {
  std::vector<LabelCandidate> candidates;
  candidates.reserve(columns_.size());
  for (const ColumnProfile& column : columns_) {
    candidates.push_back({column.given().name, column.distinct() < 2 ? ignore : column.kind(),
                          could_be_classes(column)});
  }
  const std::size_t guess = noisefloor::infer_label(candidates, layout_.is_keyed);
  const auto is_used = [](const LabelCandidate& one) {
    return one.kind != ignore && one.kind != identifier;
  };
  const bool is_only_choice =
      std::ranges::count_if(candidates, is_used) <= 2 ||
      (candidates[guess].could_be_classes &&
       std::ranges::count_if(candidates, &LabelCandidate::could_be_classes) == 1);
  // A file without names follows the custom of having its label at one end.
  const bool has_names = layout_.has_header && !parse_number(layout_.names[guess]);
  if (!spec_.builtin.empty() || !has_names || is_only_choice || usual_label(layout_.names) ||
      names_an_outcome(layout_.names[guess]))
    return guess;
  std::vector<std::string> likely;
  for (std::size_t i = 0; i < columns_.size(); ++i) {
    if (i == guess || (candidates[i].could_be_classes && columns_[i].distinct() == 2))
      likely.push_back(in_quotes(layout_.names[i]));
  }
  refuse_key("data.label",
             "no column is evidently the label; set data.label to the one to predict, such as {}",
             shortened_list(likely, 8));
}

Column::Kind TableProfile::label_kind(DataSummary& summary) const {
  const ColumnProfile& label = columns_[label_];
  if (spec_.task == "classification") return category;
  if (spec_.task == "regression") {
    if (label.holds_words())
      refuse_key("data.task", "regression needs numbers in the label {}",
                 in_quotes(label.given().name));
    return number;
  }
  if (label.given().kind == number || label.given().kind == category) return *label.given().kind;
  if (!label.holds_numbers() ||
      (label.is_whole() && label.distinct() <= max_inferred_classes && !label.is_mostly_distinct()))
    return category;
  summary.remarks.push_back(
      {"The label is a quantity, so this is regression; data.task changes that."});
  return number;
}

/// Short texts such as titles look like identifiers. If there is no other input, one becomes text.
void TableProfile::take_words_as_text(std::vector<Column::Kind>& kinds) const {
  std::optional<std::size_t> candidate;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    if (i == label_ || kinds[i] == ignore) continue;
    const bool is_open = !columns_[i].given().kind && columns_[i].holds_words();
    if (is_open && names_free_text(layout_.names[i])) kinds[i] = text;
    if (kinds[i] != identifier) return;
    if (is_open) candidate = i;
  }
  if (candidate) kinds[*candidate] = text;
}

void TableProfile::check_is_complete(const std::vector<Column::Kind>& kinds) const {
  constexpr std::size_t most = 6;
  std::vector<std::string> needs;
  for (std::size_t i = 0; i < kinds.size() && needs.size() <= most; ++i) {
    const Column& given = columns_[i].given();
    if (layout_.is_keyed && kinds[i] == ignore) continue;
    const bool is_quantity = kinds[i] == number || kinds[i] == date;
    const char* lack = !given.kind && (i != label_ || spec_.task == "auto") ? "its kind"
                       : is_quantity && !(given.min && given.max) && !(given.mean && given.scale)
                           ? "its min and max"
                       : kinds[i] == category && !given.categories && i != label_ ? "its categories"
                                                                                  : nullptr;
    if (lack == nullptr) continue;
    needs.push_back(needs.size() < most
                        ? fmt::format("column {} needs {}", in_quotes(given.name), lack)
                        : "and so do others");
  }
  if (needs.empty()) return;
  refuse_key("data.schema",
             "with a public schema nothing is fitted to the records, so in data.schema {}",
             joined(needs));
}

void TableProfile::check_is_no_list_of_pictures(const std::vector<Column::Kind>& kinds) const {
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    const std::string word = lower_case(columns_[i].example());
    if (kinds[i] != text || columns_[i].given().kind ||
        !(word.ends_with(".png") || word.ends_with(".jpg") || word.ends_with(".jpeg")))
      continue;
    refuse_key("data.train",
               "its column {} names pictures; open the pictures' folder, and give this table as "
               "data.labels",
               in_quotes(layout_.names[i]));
  }
}

void TableProfile::describe(const std::vector<Column::Kind>& kinds, DataSummary& summary) const {
  for (std::size_t i = 0; i < kinds.size(); ++i)
    summary.columns[i] = columns_[i].summary(kinds[i], spec_.protection() == Protection::none);
  summary.label = label_;
  if (declared_classes().empty()) summary.columns[label_].schema.erase("categories");
  for (DataSummary::Sample& sample : summary.samples) sample.label = sample.cells[label_];
}

void TableProfile::explain_kinds(const std::vector<Column::Kind>& kinds,
                                 DataSummary& summary) const {
  std::map<std::string, std::vector<std::string>> columns;
  int unread = 0;
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    const ColumnProfile& column = columns_[i];
    const std::string name = in_quotes(layout_.names[i]);
    if (i == person_ || i == label_ || (column.given().kind && kinds[i] != identifier)) continue;
    if (kinds[i] == identifier && !column.given().kind && column.unread_kind() != nullptr) {
      if (++unread > 10) continue;
      summary.remarks.push_back(
          {fmt::format(
               "Left out, since its cells look like {} in a form that is not read: {}, with cells "
               "such as {}. Rewrite them as {}.",
               column.unread_kind(), name, in_quotes(column.example()),
               column.unread_kind() == std::string("dates") ? "2020-01-31" : "plain numbers"),
           true});
    } else if (kinds[i] == identifier) {
      columns[column.given().kind || !column.holds_codes() || names_an_identifier(layout_.names[i])
                  ? "Left out as identifiers"
                  : "Left out as codes that seldom repeat"]
          .push_back(name);
    } else if (kinds[i] == ignore && layout_.is_needed[i]) {
      columns["Left out as all but empty"].push_back(name);
    } else if (kinds[i] == category && column.holds_codes()) {
      columns
          ["Taken as codes, for their leading zeros or for being stored as text; set the kind to "
           "number for a quantity"]
              .push_back(name);
    }
  }
  for (const auto& [reason, names] : columns)
    summary.remarks.push_back({fmt::format("{}: {}.", reason, shortened_list(names, 10))});
}

RowEncoder TableProfile::finalize(DataSummary& summary) {
  std::vector<Column::Kind> kinds;
  for (const ColumnProfile& column : columns_) {
    kinds.push_back(column.kind());
    summary.columns.push_back(column.summary(kinds.back(), false));
  }
  summary.samples = samples_;
  if (observed_ == 0 && spec_.protection() == Protection::training) {
    refuse(
        "there are no held-out rows, and the columns' scales and categories come from those; add "
        "rows, or give a data.test file that has some");
  }
  label_ =
      spec_.label.is_null() ? infer_label() : find_column("data.label", spec_.label, layout_.names);
  if (spec_.label.is_null())
    summary.remarks.push_back(
        {fmt::format("The label is taken to be {}.", in_quotes(layout_.names[label_]))});
  kinds[label_] = label_kind(summary);
  take_words_as_text(kinds);
  describe(kinds, summary);
  explain_kinds(kinds, summary);
  check_is_no_list_of_pictures(kinds);
  if (!spec_.holds_out()) check_is_complete(kinds);

  std::vector<Column> entries;
  entries.reserve(kinds.size());
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    entries.push_back(spec_.holds_out() ? columns_[i].fitted(kinds[i], i == label_)
                                        : ColumnProfile(columns_[i].given()).fitted(kinds[i]));
  }
  // The classes are in DataSummary::classes, so the label's entry lists none.
  entries[label_].categories.emplace();
  entries[label_].spellings.clear();
  return {std::move(entries), label_, layout_.has_header, spec_};
}

std::vector<Column> TableProfile::finalize_without_label(DataSummary& summary) {
  // The preview leads with this column.
  label_ = named_label().value_or(columns_.size() - 1);
  std::vector<Column> entries;
  for (const ColumnProfile& column : columns_) {
    entries.push_back(column.fitted(column.kind()));
    summary.columns.push_back(column.summary(column.kind(), false));
  }
  summary.label = label_;
  summary.samples = samples_;
  for (DataSummary::Sample& sample : summary.samples) sample.label = sample.cells[label_];
  return entries;
}

std::vector<std::string> TableProfile::declared_classes() const {
  return spec_.task == "regression" ? std::vector<std::string>()
                                    : as_classes(columns_[label_].given().spellings);
}

std::vector<std::size_t> TableProfile::distinct_values() const {
  std::vector<std::size_t> counts(columns_.size());
  std::ranges::transform(columns_, counts.begin(), &ColumnProfile::distinct);
  return counts;
}

}  // namespace noisefloor
