#include "engine/spec/experiment_file.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "engine/base/system.h"
#include "engine/base/text.h"
#include "engine/base/text_stream.h"
#include "engine/base/unicode.h"
#include "engine/spec/settings.h"

namespace noisefloor {
namespace {

constexpr std::int64_t max_experiment_bytes = 16 << 20;

/// The keys that may stand in the object at `prefix`, which is empty or ends in a full stop.
std::vector<std::string> keys_under(const std::string& prefix) {
  std::vector<std::string> keys;
  for (const Setting& setting : experiment_settings()) {
    if (!setting.key.starts_with(prefix)) continue;
    const std::string rest = setting.key.substr(prefix.size());
    keys.push_back(rest.substr(0, rest.find('.')));
  }
  return keys;
}

fs::path resolved(std::string text, const fs::path& folder) {
  if (text.empty()) return {};
  const std::string home = platform::home_folder().string();
  if (text.starts_with("~/") && !home.empty()) text = home + text.substr(1);
  std::error_code ignored;
  // A file that was written on Windows has backslashes.
  if (!fs::exists(folder / text, ignored)) std::ranges::replace(text, '\\', '/');
  const fs::path whole = fs::absolute(folder / text);
  // Only the file system knows where ".." leads from a link.
  const fs::path plain = text.starts_with("..") ? fs::weakly_canonical(whole, ignored) : whole;
  return plain.empty() ? whole : plain;
}

/// model.pretrained is a path if it looks like one, or if there is such a folder; else a hub name.
bool is_path(const std::string& key, const Json& value, const fs::path& folder) {
  if (!value.is_string()) return false;
  if (key != "model.pretrained") return experiment_setting(key).kind == Setting::Kind::path;
  const auto& text = value.get_ref<const std::string&>();
  std::error_code ignored;
  return text.starts_with('.') || text.starts_with('~') || fs::path(text).is_absolute() ||
         (!folder.empty() && fs::is_directory(folder / text, ignored));
}

void read_section(const Json& object, const std::string& prefix, const fs::path& folder,
                  Experiment& experiment) {
  const std::vector<std::string> known = keys_under(prefix);
  const std::string where = prefix.empty() ? "the experiment" : prefix.substr(0, prefix.size() - 1);
  for (const auto& [name, value] : object.items()) {
    if (std::ranges::count(known, name) > 0 || !object.is_object()) continue;
    for (const Setting& setting : experiment_settings()) {
      if (setting.key.ends_with("." + name) && std::ranges::count(setting.key, '.') == 1) {
        refuse("{} has an unknown key {}; the nearest known one is \"{}\"", where, in_quotes(name),
               setting.key);
      }
    }
  }
  check_keys(object, known, where);
  for (const auto& [name, value] : object.items()) {
    const std::string key = prefix + name;
    if (keys_under(key + ".").empty()) {
      set_setting(experiment, key,
                  is_path(key, value, folder) ? Json(resolved(value, folder).string()) : value);
    } else if (value.is_string() && key.ends_with("schedule")) {
      set_setting(experiment, key + ".type", value);
    } else if (!value.is_null()) {
      read_section(value, key + ".", folder, experiment);
    }
  }
}

std::string portable(const fs::path& path, const fs::path& folder) {
  std::error_code error;
  const fs::path relative = folder.empty() ? fs::path() : fs::relative(path, folder, error);
  const bool is_near = !relative.empty() && std::count(relative.begin(), relative.end(), "..") <= 1;
  return (is_near ? relative : path).generic_string();
}

using Encodings = std::set<std::string>;

/// Adds to `found` the encodings that version 1 read the file's lines in, ignoring ASCII lines.
void detect_encodings(const fs::path& file, Encodings& found) try {
  const auto stream = open_file(file);
  std::string bytes = stream->read(1 << 12);
  for (const char* mark : {"\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"}) {
    if (bytes.starts_with(mark)) return;
  }
  if (bytes.find('\0') != std::string::npos) {
    const auto is_ascii_in_16_bits = [&](std::size_t low) {
      return bytes.size() >= 4 && bytes[low] != 0 && bytes[low + 2] != 0 && bytes[1 - low] == 0 &&
             bytes[3 - low] == 0;
    };
    if (is_ascii_in_16_bits(0)) found.insert("utf-16le");
    if (is_ascii_in_16_bits(1)) found.insert("utf-16be");
    return;
  }
  for (bool has_more = true; has_more && bytes.size() < max_line_bytes;) {
    has_more = stream->append_to(bytes, 1 << 18) > 0;
    const std::size_t end = has_more ? bytes.find_last_of("\r\n") + 1 : bytes.size();
    for_each_line(std::string_view(bytes).substr(0, end), [&](std::string_view line) {
      if (!is_ascii(line))
        found.insert(utf8_prefix_length(line) == line.size() ? "utf-8" : "windows-1252");
    });
    bytes.erase(0, end);
  }
} catch (const InputError&) {  // NOLINT(bugprone-empty-catch): loading the data reports this.
}

/// The encodings of a file, or of a folder's text files. A workspace has many runs on one file, so
/// each answer is cached for as long as the file is unchanged.
Encodings cached_encodings(const fs::path& path) {
  static std::mutex mutex;
  static std::map<std::pair<fs::path, fs::file_time_type>, Encodings> known;
  const std::scoped_lock lock(mutex);
  std::error_code error;
  const auto [entry, is_new] = known.try_emplace({path, fs::last_write_time(path, error)});
  if (!is_new) return entry->second;
  detect_encodings(path, entry->second);
  for (fs::recursive_directory_iterator file(path, error); file != fs::end(file);
       file.increment(error)) {
    const std::string name = lower_case(file->path().filename().string());
    for (const char* ending : {".txt", ".csv", ".tsv", ".jsonl"}) {
      if (name.find(ending) != std::string::npos) detect_encodings(file->path(), entry->second);
    }
  }
  return entry->second;
}

/// Version 1 had no data.encoding. It took text with zero bytes for UTF-16, and any line that was
/// not UTF-8 for Windows-1252. If the data files need one of those, this names it in data.encoding.
/// Files that mix encodings get none, so that reading them names the first line that is not UTF-8.
void name_encoding(DataSpec& data) {
  if (data.encoding != DataSpec().encoding) return;
  Encodings found = cached_encodings(data.train);
  found.merge(cached_encodings(data.test));
  if (found.size() == 1) data.encoding = *found.begin();
}

void migrate_from_version_1(Experiment& experiment) {
  name_encoding(experiment.data);
  // Version 1 gave another network this name, and never trained a pretrained model's head first.
  ModelSpec& model = experiment.model;
  if (model.preset == "cnn") model.preset = "tanh-cnn";
  if (!model.pretrained.empty()) model.head_share = 0;
}

}  // namespace

Experiment experiment_from_json(const Json& json, const fs::path& folder) {
  Json sections = json;
  if (json.is_object() && json.contains("version")) {
    const Json& version = json["version"];
    if (version.is_number() && version > experiment_version) {
      refuse("it is in format version {}, from a newer Noisefloor; this one reads up to version {}",
             version.dump(), experiment_version);
    }
    if (version != 1 && version != experiment_version)
      refuse("version must be 1 or {}, but is {}", experiment_version, describe(version));
    sections.erase("version");
  }
  Experiment experiment;
  read_section(sections, "", folder, experiment);
  check_experiment(experiment);
  if (json.value("version", Json()) == 1) migrate_from_version_1(experiment);
  return experiment;
}

Json experiment_to_json(const Experiment& experiment, const fs::path& folder) {
  Json json{{"version", experiment_version}};
  for (const ExperimentSetting& setting : experiment_settings()) {
    Json value = setting.get(experiment);
    if (value == setting.fallback) continue;
    if (is_path(setting.key, value, {})) {
      const fs::path path = portable(value.get<std::string>(), folder);
      const bool looks_like_a_name = !is_path(setting.key, path.string(), {});
      value = (looks_like_a_name ? "./" : "") + path.generic_string();
    }
    std::string pointer = "/" + setting.key;
    std::ranges::replace(pointer, '.', '/');
    json[Json::json_pointer(pointer)] = value;
  }
  return json;
}

void check_is_not_a_model(const fs::path& path) {
  if (lower_case(path.extension().string()) != ".pt2") return;
  refuse(
      R"({}: it is a PyTorch model. Name it in an experiment, as {{"data": {{"train": "records.npz"}}, "model": {{"file": "model.pt2"}}}}, and train that)",
      path.string());
}

Experiment read_experiment(const fs::path& path) {
  check_is_not_a_model(path);
  return in_file(path, [&] {
    const std::string text = as_utf8(read_file(path, max_experiment_bytes));
    return experiment_from_json(parse_json(text), fs::absolute(path).parent_path());
  });
}

bool is_experiment_file(const fs::path& path) {
  if (lower_case(path.extension().string()) != ".json") return false;
  try {
    // JSON Lines often has this ending too, and a whole object on its first line.
    std::string start = read_start(path, 1 << 16);
    // Only its ASCII matters here, which is the same in every encoding.
    std::erase_if(start, [](char c) { return static_cast<signed char>(c) <= 0; });
    const std::string_view text = trimmed(start);
    const std::size_t end = text.find('\n');
    return !text.starts_with('[') &&
           (text.size() < 2000 || text.find("\"data\"") != std::string_view::npos) &&
           (end == std::string_view::npos || !Json::accept(text.substr(0, end)));
  } catch (const InputError&) {
    return true;
  }
}

std::string experiment_text(const fs::path& path, const Experiment& experiment) {
  return json_text(experiment_to_json(experiment, fs::absolute(path).parent_path()));
}

void write_experiment(const fs::path& path, const Experiment& experiment) {
  write_file(path, experiment_text(path, experiment));
}

}  // namespace noisefloor
