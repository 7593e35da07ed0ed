#include "engine/spec/changes.h"

#include "engine/base/text.h"
#include "engine/spec/settings.h"

namespace noisefloor {
namespace {

struct Field {
  const char* section;
  const char* key;
  double Change::* member;
  const char* symbol;
};

constexpr std::array fields{Field{"privacy.", "noise_multiplier", &Change::noise_multiplier, "σ"},
                            Field{"privacy.", "max_grad_norm", &Change::max_grad_norm, "C"},
                            Field{"optimizer.", "learning_rate", &Change::learning_rate, "rate"}};

Change read_change(const Json& entry, std::int64_t earliest) {
  check_keys(entry, {"step", fields[0].key, fields[1].key, fields[2].key}, "it");
  Change change{checked(
      {.key = "step", .kind = Setting::Kind::integer, .least = static_cast<double>(earliest)},
      entry.value("step", Json()))};
  for (const auto& [section, key, member, symbol] : fields) {
    if (entry.contains(key))
      change.*member = checked(experiment_setting(std::string(section) + key), entry[key]);
  }
  if (change.noise_multiplier == 0) refuse("noise_multiplier cannot go to 0 during a run");
  return change;
}

}  // namespace

std::vector<Change> read_changes(const Json& changes) {
  std::vector<Change> list;
  for (const Json& entry : changes) {
    try {
      list.push_back(read_change(entry, list.empty() ? 1 : list.back().step));
    } catch (const InputError& error) {
      refuse_key("training.changes", "training.changes, entry {}: {}", list.size() + 1,
                 error.what());
    }
  }
  return list;
}

Json changes_to_json(const std::vector<Change>& changes) {
  Json list;
  for (const Change& change : changes) {
    Json entry{{"step", change.step}};
    for (const Field& field : fields) {
      if (!std::isnan(change.*field.member)) entry[field.key] = change.*field.member;
    }
    list.push_back(entry);
  }
  return list;
}

std::string describe_changes(const std::vector<Change>& changes, std::size_t most) {
  std::vector<std::string> parts;
  for (std::size_t i = 0; i < std::min(changes.size(), most); ++i) {
    std::vector<std::string> values;
    for (const Field& field : fields) {
      if (const double value = changes[i].*field.member; !std::isnan(value))
        values.push_back(fmt::format("{} {}", field.symbol, format_number(value)));
    }
    parts.push_back(
        fmt::format("from step {}, {}", format_count(changes[i].step), joined(values, " and ")));
  }
  if (changes.size() > most) parts.push_back(fmt::format("and {} more", changes.size() - most));
  return joined(parts, "; ");
}

}  // namespace noisefloor
