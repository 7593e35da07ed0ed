#include "engine/data/records/label_set.h"

#include "engine/base/category_index.h"
#include "engine/base/text.h"

namespace noisefloor {

bool is_class_mark(std::string_view text) {
  return text == "-" || (text.size() == 4 && lower_case(text) == "none") ||
         (text.size() == 7 && lower_case(text) == "missing");
}

std::vector<std::string> as_classes(const std::vector<std::string>& labels) {
  std::map<std::pair<std::optional<double>, std::string>, std::string> ordered;
  for (const std::string& label : labels) {
    const Cell cell = parse_name(label);
    const std::string name = cell.is_number() ? cell.canonical() : std::string(cell.text);
    const auto number = cell.is_number() ? std::optional(cell.number) : std::nullopt;
    // The spelling that sorts first names the class, so the records' order does not matter.
    std::string& kept = ordered.try_emplace({number, cell.canonical()}, name).first->second;
    kept = std::min(kept, name);
  }
  std::vector<std::string> classes;
  classes.reserve(ordered.size());
  for (auto& [place, name] : ordered) classes.push_back(std::move(name));
  return classes;
}

std::int64_t LabelSet::add(const Cell& cell, bool is_fitted) {
  const auto [entry, is_new] = labels_.try_emplace(cell.canonical());
  Label& found = entry->second;
  if (is_new) found.index = std::ssize(labels_) - 1;
  ++found.records;
  if (fixed_.empty() && std::ssize(labels_) > max_classes) {
    refuse_key("data.label",
               "the label has over {} different values; choose another data.label, or set "
               "data.task to \"regression\"",
               max_classes);
  }
  const std::string_view name = cell.is_number() ? std::string_view(entry->first) : cell.text;
  if (!is_fitted || name == found.name) return found.index;
  if (!found.name.empty()) found.other_spelling = std::max<std::string_view>(found.name, name);
  if (found.name.empty() || name < found.name) found.name = name;
  return found.index;
}

std::vector<std::int64_t> LabelSet::finalize(DataSummary& summary) const {
  std::vector<std::string> names;
  std::vector<std::string> merged;
  for (const auto& [key, found] : labels_) {
    if (!found.name.empty()) names.push_back(found.name);
    if (!found.other_spelling.empty() && merged.size() < 3)
      merged.push_back(
          fmt::format("{} with {}", in_quotes(found.other_spelling), in_quotes(found.name)));
  }
  summary.classes = fixed_.empty() ? as_classes(names) : fixed_;
  summary.outputs = std::ssize(summary.classes);

  std::vector<std::int64_t> numbers(labels_.size(), -1);
  const CategoryIndex classes(summary.classes, CategoryIndex::Zeros::as_listed);
  std::string scratch;
  for (const auto& [key, found] : labels_)
    numbers[found.index] = classes.find(parse_name(key), scratch);
  std::int64_t others = 0;
  std::string example;
  for (const auto& [key, found] : labels_) {
    if (numbers[found.index] >= 0) continue;
    others += found.records;
    example = key;
  }
  if (others > 0) {
    summary.remarks.push_back(
        {fmt::format("Left out for a label such as {}, which {}: {}.", in_quotes(example),
                     fixed_.empty() ? "no held-out record has" : "is not a declared class",
                     counted(others, "row")),
         true, "data.schema"});
  }
  if (!merged.empty()) {
    summary.remarks.push_back({fmt::format(
        "Labels that differ only in case, spaces or a full stop are merged: {}.", joined(merged))});
  }
  return numbers;
}

}  // namespace noisefloor
