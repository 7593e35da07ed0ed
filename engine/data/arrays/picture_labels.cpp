#include "engine/data/arrays/picture_labels.h"

#include <regex>

#include "engine/base/unicode.h"
#include "engine/data/files/format.h"
#include "engine/data/records/label_set.h"
#include "engine/data/records/persons.h"
#include "engine/data/table/table_profile.h"

namespace noisefloor {
namespace {

std::string picture_key(std::string name) {
  std::ranges::replace(name, '\\', '/');
  return composed(name.starts_with("./") ? name.substr(2) : name);
}

/// It is found by its name, or else is the first, since no single row may decide it.
std::size_t file_column(const std::vector<std::string>& names) {
  const std::regex usual(
      "(image|img|picture|photo|file)[ _]?(file|index|id|name|path|file_?name)?|fname|path");
  const auto found = std::ranges::find_if(names, [&](const std::string& name) {
    return std::regex_match(lower_case(cut_to(name, 40)), usual);
  });
  return found == names.end() ? 0 : found - names.begin();
}

}  // namespace

fs::path find_label_table(const fs::path& folder) {
  const std::vector<fs::path> entries = visible_entries(folder);
  if (std::ranges::count_if(entries, is_named_as_table) != 1) return {};
  fs::path table = *std::ranges::find_if(entries, is_named_as_table);
  return std::ranges::count_if(entries, is_folder) < 2 ||
                 lower_case(table.stem().string()) == "labels"
             ? table
             : fs::path();
}

PictureLabels::PictureLabels(const fs::path& path, const DataSpec& spec, const Monitor& monitor)
    : path_(path) {
  DataSpec own = spec;
  // A header above words alone cannot be told from a record, and is the more usual.
  if (!own.header) own.header = 1;
  Table table(path, own, monitor);
  std::vector<std::string> names = table.layout().names;
  const std::size_t file = std::max(file_column(names), table.first_data_column());
  const std::size_t label = in_file(path, [&] {
    if (!spec.label.is_null()) return find_column("data.label", spec.label, names);
    if (const auto usual = usual_label(names)) return *usual;
    if (names.size() != 2)
      refuse_key("data.label", "no column is evidently the label; set data.label to one of {}",
                 shortened_list(names, 8));
    return 1 - file;
  });
  if (label == file || file >= names.size())
    refuse_key("data.label", "{}: it needs a column of file names beside the label", path.string());
  remarks_.push_back(
      {fmt::format("The labels are column {} of {}, by the file names in column {}.",
                   in_quotes(names[label]), path.filename().string(), in_quotes(names[file]))});
  names[file].clear();
  names[label].clear();
  std::ranges::copy_if(names, std::back_inserter(other_columns_), std::not_fn(&std::string::empty));
  const auto person = spec.person == false ? std::nullopt
                      : spec.person.is_null()
                          ? default_person(names)
                          : in_file(path, [&] {
                              return find_column("data.person", spec.person, table.layout().names);
                            });
  if (person) person_ = table.layout().names[*person];

  std::map<std::size_t, std::vector<std::uint64_t>> identifiers;
  for (std::size_t i = 0; !person && spec.person.is_null() && i < names.size(); ++i) {
    if (names_an_identifier(names[i])) identifiers[i];
  }
  table.for_each(monitor, [&](const Table::Row& cells) {
    if (cells[file].is_missing() ||
        (cells[label].is_missing() && !is_class_mark(cells[label].text)))
      return;
    for (auto& [column, ids] : identifiers) ids.push_back(person_id(cells[column].written()));
    const Row row{cells[label].written(),
                  person && !cells[*person].is_missing() ? cells[*person].written() : ""};
    const auto [entry, is_new] = rows_.emplace(picture_key(cells[file].written()), row);
    if (entry->second.label != row.label || entry->second.person != row.person)
      refuse("an earlier row names {} too, with another label or person", in_quotes(entry->first));
  });
  for (auto& [column, ids] : identifiers) {
    if (person_question_.empty() && !ids.empty())
      person_question_ = question_of_repeats(names[column], std::move(ids));
  }
}

ClassListing PictureLabels::match(const fs::path& folder, const std::vector<fs::path>& pictures) {
  ClassListing listing;
  for (const fs::path& picture : pictures) {
    auto found = rows_.end();
    for (const fs::path& name :
         {picture.lexically_relative(path_.parent_path()), picture.lexically_relative(folder),
          folder.filename() / picture.lexically_relative(folder), picture.filename(),
          picture.stem()}) {
      if (found == rows_.end()) found = rows_.find(picture_key(name.generic_string()));
    }
    if (found == rows_.end()) {
      unlabelled_.push_back(picture.filename().string());
      continue;
    }
    Row& row = found->second;
    if (!row.picture.empty()) {
      refuse("{}: {} could be {} or {}; give each file's folder too", path_.string(),
             in_quotes(found->first), row.picture.string(), picture.string());
    }
    row.picture = picture;
    listing.files.push_back({picture, row.label, row.person});
  }
  if (listing.files.empty() && !pictures.empty()) {
    refuse_key("data.labels", "{}: none of its rows names a picture in {}, such as {}",
               path_.string(), folder.string(), in_quotes(unlabelled_.back()));
  }
  return listing;
}

void PictureLabels::remark(std::vector<Remark>& remarks) const {
  remarks.insert(remarks.end(), remarks_.begin(), remarks_.end());
  if (!unlabelled_.empty()) {
    remarks.push_back(
        {fmt::format("Left out for having no label in the table: {}, such as {}.",
                     counted(std::ssize(unlabelled_), "picture"), in_quotes(unlabelled_[0])),
         true});
  }
  const auto is_unmatched = [](const auto& row) { return row.second.picture.empty(); };
  if (const auto count = std::ranges::count_if(rows_, is_unmatched); count > 0) {
    remarks.push_back({fmt::format("Left out for having no picture: {} of the table, such as {}.",
                                   counted(count, "row"),
                                   in_quotes(std::ranges::find_if(rows_, is_unmatched)->first)),
                       true});
  }
}

}  // namespace noisefloor
