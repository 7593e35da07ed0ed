#include <map>
#include <regex>
#include <sstream>

#include "engine/base/archive.h"
#include "engine/base/text.h"
#include "engine/base/unicode.h"
#include "engine/data/arrays/raw_array.h"
#include "engine/data/files/folders.h"
#include "engine/data/records/large_tensor.h"
#include "engine/data/records/persons.h"

namespace noisefloor {
namespace {

/// What stands between `open` and `close` after `key` in the header's Python dictionary.
std::string_view field(std::string_view header, std::string_view key, char open,
                       std::string_view close) {
  const std::size_t name = header.find(fmt::format("'{}'", key));
  const std::size_t begin =
      name == std::string_view::npos ? name : header.find(open, name + key.size() + 2);
  const std::size_t end =
      begin == std::string_view::npos ? begin : header.find_first_of(close, begin + 1);
  if (end == std::string_view::npos) refuse("its header has no {}", key);
  return trimmed(header.substr(begin + 1, end - begin - 1));
}

at::ScalarType element_type(std::string_view descr) {
  static const std::map<std::string_view, at::ScalarType> types{
      {"f2", at::kHalf},   {"f4", at::kFloat},  {"f8", at::kDouble}, {"i1", at::kChar},
      {"i2", at::kShort},  {"i4", at::kInt},    {"i8", at::kLong},   {"u1", at::kByte},
      {"u2", at::kUInt16}, {"u4", at::kUInt32}, {"u8", at::kUInt64}, {"b1", at::kByte}};
  const auto found = descr.empty() ? types.end() : types.find(descr.substr(1));
  if (found == types.end()) {
    refuse("its type is {}; only numbers and strings are read, not records or pickled objects",
           in_quotes(descr));
  }
  return found->second;
}

Shape parse_shape(std::string_view text) {
  Shape shape;
  std::istringstream sizes{std::string(text)};
  for (std::string word; std::getline(sizes, word, ',');) {
    if (word.ends_with('L')) word.pop_back();
    const auto size = parse_number(trimmed(word));
    if (!size || !(*size >= 0 && *size < 1e15) || *size != std::floor(*size)) {
      refuse("its shape ({}) is not valid", in_quotes(text));
    }
    shape.push_back(static_cast<std::int64_t>(*size));
  }
  return shape;
}

/// Strings of a fixed length, in bytes ('S') or in UTF-32 ('U').
std::vector<std::string> read_words(ByteStream& stream, std::string_view descr, const Shape& shape,
                                    const Monitor& monitor) {
  const double length = parse_number(descr.substr(2)).value_or(0);
  if (!(length >= 1 && length <= 1000))
    refuse("its type is {}; a label has 1 to 1,000 characters", in_quotes(descr));
  const std::size_t unit = descr[1] == 'U' ? 4 : 1;
  const std::size_t width = unit * static_cast<std::size_t>(length);
  const std::string bytes = read_values(stream, shape, static_cast<std::int64_t>(width), monitor);
  std::vector<std::string> words(bytes.size() / width);
  for (std::size_t at = 0; at < bytes.size(); at += unit) {
    char32_t code = 0;
    for (std::size_t i = 0; i < unit; ++i)
      code =
          code << 8 | static_cast<unsigned char>(bytes[at + (descr[0] == '>' ? i : unit - 1 - i)]);
    if (code != 0 && unit == 4) append_utf8(words[at / width], code);
    if (code != 0 && unit == 1) words[at / width] += static_cast<char>(code);
  }

  return words;
}

/// Arrays by their names in lower case, less ".npy".
class NamedArrays {
 public:
  explicit NamedArrays(const fs::path& path) {
    const bool is_folder = fs::is_directory(path);
    if (!is_folder && !read_start(path, 6).starts_with("\x93NUMPY")) {
      archive_ = path;
      for (const std::string& name : files_in_archive(path)) add(name);
      return;
    }
    for (const fs::path& file :
         visible_entries(is_folder ? path : fs::absolute(path).parent_path())) {
      if (file.filename().string().find(".npy") != std::string::npos) add(file);
    }
    if (!is_folder) chosen = add(path);
  }

  bool has(const std::string& name) const { return entries_.contains(name); }

  RawRecords read(const std::string& name, const Monitor& monitor) const {
    const fs::path& entry = entries_.at(name);
    return in_file("array " + name, [&] {
      const RecordOrigin origin =
          archive_.empty() ? RecordOrigin(entry, "") : RecordOrigin(archive_, name);
      return read_npy(*(archive_.empty() ? open_file(entry)
                                         : open_in_archive(archive_, entry.generic_string())),
                      monitor, origin);
    });
  }

  std::vector<std::string> names() const {
    std::vector<std::string> names;
    names.reserve(entries_.size());
    for (const auto& [name, entry] : entries_) names.push_back(name);
    return names;
  }

  std::string chosen;  ///< The array that the user named, if the path is one .npy file.

 private:
  std::string add(const fs::path& entry) {
    std::string name = lower_case(entry.filename().string());
    name.resize(std::min(name.size(), name.rfind(".npy")));
    entries_[name] = entry;
    return name;
  }

  fs::path archive_;  ///< Empty for arrays in files of their own.
  std::map<std::string, fs::path> entries_;
};

/// The labels that go with the inputs `name`: y_train for x_train, test_labels for test_images.
std::string labels_for(const std::string& name, const NamedArrays& arrays) {
  for (const std::string_view inputs : {"x", "images", "data", "features", "inputs", "arr_0"}) {
    for (const std::string_view labels : {"y", "labels", "target", "targets", "arr_1"}) {
      for (const std::size_t at : {name.find(inputs), name.rfind(inputs)}) {
        if (at == std::string::npos) continue;
        if (std::string other = std::string(name).replace(at, inputs.size(), labels);
            arrays.has(other))
          return other;
      }
    }
  }
  return {};
}

/// An array's name without the word for its split: "patient" for patient_train or test_patient.
std::string stem_of(const std::string& name) {
  static const std::regex split("^(train|test|val)[a-z]*_|_(train|test|val)[a-z]*$");
  return std::regex_replace(name, split, "");
}

/// The stem of the arrays that name the persons, or nothing.
std::string persons_for(const Json& person, std::vector<std::string> names) {
  if (person == false) return {};
  if (!person.is_null())
    return stem_of(lower_case(person.is_string() ? person.get<std::string>() : person.dump()));
  std::ranges::transform(names, names.begin(), stem_of);
  const auto found = default_person(names);
  return found ? names[*found] : "";
}

/// The ids that go with the inputs `name`: patient_test for x_test, or patient for x.
std::vector<std::uint64_t> read_persons(const NamedArrays& arrays, const std::string& stem,
                                        const std::string& name, bool is_test, std::int64_t records,
                                        const Monitor& monitor) {
  std::string array = name;
  array.replace(name.find(stem_of(name)), stem_of(name).size(), stem);
  if (!arrays.has(array) && !is_test && arrays.has(stem)) array = stem;
  if (!arrays.has(array))
    refuse_key("data.person", "it has no array {} to say whose each of {} is", in_quotes(array),
               name);
  RawRecords ids = arrays.read(array, monitor);
  if (ids.x.defined()) {
    const Tensor numbers = ids.x.flatten();
    const Tensor wide = numbers.to(numbers.is_floating_point() ? at::kDouble : at::kLong);
    for (std::int64_t i = 0; i < wide.numel(); ++i) {
      ids.words.push_back(wide.is_floating_point()
                              ? fmt::format("{}", elements<double>(wide)[i])
                              : std::to_string(elements<std::int64_t>(wide)[i]));
    }
  }
  if (std::ssize(ids.words) != records)
    refuse_key("data.person", "{} has {} records, but {} has {} ids", name, records, array,
               ids.words.size());
  std::vector<std::uint64_t> persons(ids.words.size());
  std::ranges::transform(ids.words, persons.begin(), person_id);
  return persons;
}

}  // namespace

RawRecords read_npy(ByteStream& stream, const Monitor& monitor, const RecordOrigin& origin) {
  const std::string magic = stream.read(8);
  if (magic.size() < 8 || !magic.starts_with("\x93NUMPY") || magic[6] < 1 || magic[6] > 3)
    refuse("it is not a NumPy array of format 1, 2 or 3");
  const std::string size = stream.read(magic[6] == 1 ? 2 : 4);
  std::size_t length = 0;
  for (std::size_t at = size.size(); at-- > 0;)
    length = length << 8 | static_cast<unsigned char>(size[at]);
  const std::string header = stream.read(std::min<std::size_t>(length, 1 << 20));
  if (header.size() < length) refuse("it ends inside its header");

  const std::string_view descr = field(header, "descr", '\'', "'");
  const bool is_fortran = field(header, "fortran_order", ':', ",}") == "True";
  Shape shape = parse_shape(field(header, "shape", '(', ")"));
  if (descr.size() > 2 && (descr[1] == 'U' || descr[1] == 'S'))
    return {.words = read_words(stream, descr, shape, monitor)};
  if (is_fortran) std::ranges::reverse(shape);
  Tensor array =
      read_tensor(stream, shape, element_type(descr), descr.starts_with('>'), monitor, origin);
  if (descr.ends_with("b1"))
    array = convert_rows(array.view(-1), [](const Tensor& some) {
              return some.ne(0).to(at::kFloat);
            }).view(shape);
  if (!is_fortran || array.dim() < 2) return {array};
  Shape reversed;
  for (std::int64_t axis = array.dim(); axis-- > 0;) reversed.push_back(axis);
  return {convert_rows(array.permute(reversed), std::identity())};
}

std::optional<RawSplits> read_named_splits(const fs::path& path,
                                           const std::vector<std::string>& inputs,
                                           bool needs_labels, const Json& person,
                                           const Monitor& monitor) {
  return in_file(path, [&]() -> std::optional<RawSplits> {
    const NamedArrays arrays(path);
    const auto find = [&](const std::vector<std::string>& stems, const std::string& split) {
      for (const std::string& stem : stems) {
        for (const std::string& name :
             {fmt::format("{}_{}", stem, split), fmt::format("{}_{}", split, stem),
              split == "train" ? stem : ""}) {
          if (arrays.has(name)) return name;
        }
      }
      return std::string();
    };
    const std::vector<std::string> first{inputs.empty() ? "x" : inputs[0], "x", "input_ids"};
    std::vector<std::string> labels{"y", "labels", "label", "target", "targets"};
    for (const std::string& input : inputs) std::erase(labels, input);
    const bool is_usual = needs_labels && inputs.size() == 1 &&
                          (inputs[0] == "x" || find({inputs[0], "input_ids"}, "train").empty());
    if (is_usual || !arrays.chosen.empty() || find(first, "train").empty()) return {};
    std::vector<std::string> names = arrays.names();
    std::erase_if(names, [](const std::string& name) { return stem_of(name).ends_with("_ids"); });
    RawSplits splits{.person = persons_for(person, names)};
    const auto numbers = [&](const std::string& name) {
      const Tensor array = name.empty() ? Tensor() : arrays.read(name, monitor).x;
      if (!name.empty() && !array.defined())
        refuse("array {} holds strings; a model takes numbers", name);
      return array;
    };
    const auto read = [&](const std::string& split) {
      const std::string name = find(first, split);
      const std::string label = find(labels, split);
      if (needs_labels && label.empty())
        refuse("it has no array of labels, such as y, for {}", in_quotes(name));
      RawRecords records = label.empty() ? RawRecords() : arrays.read(label, monitor);
      records.y = std::exchange(records.x, numbers(name));
      records.mask = numbers(find({"attention_mask"}, split));
      for (std::size_t i = 1; i < inputs.size(); ++i)
        records.others.push_back(numbers(find({inputs[i]}, split)));
      if (!splits.person.empty() && records.x.dim() > 0)
        records.persons =
            read_persons(arrays, splits.person, name, split != "train", records.x.size(0), monitor);
      return records;
    };
    splits.train = read("train");
    for (const char* split : {"test", "val", "valid", "validation"}) {
      if (find(first, split).empty()) continue;
      if (splits.test.x.defined())
        splits.notice = fmt::format("The array {} is left out.", in_quotes(find(first, split)));
      if (!splits.test.x.defined()) splits.test = read(split);
    }
    for (const std::string& name : names) {
      const std::string stem = stem_of(name);
      if (std::ranges::count(first, stem) + std::ranges::count(labels, stem) +
              std::ranges::count(splits.other_arrays, stem) ==
          0)
        splits.other_arrays.push_back(stem);
    }
    return splits;
  });
}

RawSplits read_numpy_splits(const fs::path& path, bool needs_labels, const Json& person,
                            const Monitor& monitor) {
  return in_file(path, [&] {
    const NamedArrays arrays(path);
    std::vector<std::string> names = arrays.names();
    const auto find = [&](std::string_view split) {
      const auto found = std::ranges::find_if(names, [&](const std::string& name) {
        return name.find(split) != std::string::npos && !labels_for(name, arrays).empty();
      });
      return found == names.end() ? std::string() : *found;
    };
    const std::string persons = persons_for(person, names);
    const auto read = [&](const std::string& name, bool is_test) {
      RawRecords records = arrays.read(name, monitor);
      if (!records.x.defined())
        refuse("array {} holds strings; save text as CSV or JSON Lines", name);
      if (!needs_labels) return records;
      RawRecords labels = arrays.read(labels_for(name, arrays), monitor);
      records.y = labels.x;
      records.words = std::move(labels.words);
      if (!persons.empty() && records.x.dim() > 0)
        records.persons = read_persons(arrays, persons, name, is_test, records.x.size(0), monitor);
      return records;
    };
    std::string train = arrays.chosen;
    if (train.empty() && arrays.has("x")) train = "x";
    for (const char* split : {"train", ""}) train = train.empty() ? find(split) : train;
    if (train.empty() && !needs_labels && names.size() == 1) train = names[0];
    if (train.empty() || (needs_labels && labels_for(train, arrays).empty())) {
      names.resize(std::min<std::size_t>(names.size(), 8));
      for (std::string& name : names) name = in_quotes(name);
      refuse(
          "inputs and labels are found by names such as x and y, or x_train and y_train, but the "
          "arrays are {}",
          joined(names));
    }
    RawSplits splits{.train = read(train, false), .person = persons};
    for (const std::string& name : names) {
      const bool is_used =
          stem_of(name) == stem_of(train) || stem_of(name) == stem_of(labels_for(train, arrays));
      if (!is_used && std::ranges::count(splits.other_arrays, stem_of(name)) == 0)
        splits.other_arrays.push_back(stem_of(name));
    }
    std::string test = find("test");
    if (test.empty()) test = find("val");
    if (arrays.chosen.empty() && !test.empty() && test != train) splits.test = read(test, true);
    if (const std::string third = find("val");
        splits.test.x.defined() && !third.empty() && third != test)
      splits.notice = fmt::format("The array {} is left out.", in_quotes(third));
    return splits;
  });
}

}  // namespace noisefloor
