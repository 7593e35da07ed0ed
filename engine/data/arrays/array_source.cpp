#include <bit>
#include <set>

#include "engine/data/arrays/array_contributions.h"
#include "engine/data/arrays/array_data.h"
#include "engine/data/records/label_set.h"
#include "engine/data/records/large_tensor.h"

namespace noisefloor {
namespace {

std::span<const double> row_of(const Tensor& y, std::int64_t row) {
  return elements<const double>(y).subspan(row * y.size(1), y.size(1));
}

/// The training records or the held-out ones, before they are encoded.
struct Side {
  RawRecords records;
  Tensor places;                  ///< See Records::places.
  std::vector<std::size_t> rows;  ///< Their row numbers, counted through both files.
  std::vector<std::int64_t> persons;
  std::vector<fs::path> files;
};

Side side_of(std::size_t wanted, const RawSplits& files, const Units& units,
             const std::vector<PictureFile>& pictures) {
  // Held-out records come from the test file if there is one, and all others from the training
  // file.
  const bool is_test_file = wanted == 1 && files.test.x.defined();
  const RawRecords& file = is_test_file ? files.test : files.train;
  const std::size_t first = is_test_file ? files.train.x.size(0) : 0;
  Side side;
  std::vector<std::int64_t> places;
  for (std::int64_t place = 0; place < file.x.size(0); ++place) {
    const std::size_t row = first + place;
    if (units.side(row) != wanted) continue;
    places.push_back(place);
    side.rows.push_back(row);
    if (units.has_persons()) side.persons.push_back(units.person(row));
    if (!pictures.empty()) side.files.push_back(pictures[row].path);
    if (!file.words.empty()) side.records.words.push_back(file.words[place]);
  }
  const Tensor indices = at::tensor(places, at::kLong);
  // Pictures may be read again at another size, into a tensor of their own.
  const Records chosen = Records{file.x, file.y}.only(indices, /*may_share=*/pictures.empty());
  side.records.x = chosen.x;
  side.records.y = chosen.y;
  side.places = chosen.places;
  return side;
}

class ArraySource final : public Source {
 public:
  ArraySource(std::array<Side, 2> sides, std::vector<std::string> class_names)
      : sides(std::move(sides)), class_names_(std::move(class_names)) {}

  void encode(Dataset& data, const Monitor& monitor) const override {
    const DataSummary prepared = data.summary;
    encode(data, LabelSet(prepared.classes), prepared.is_regression(), false, monitor);
    data.summary = prepared;
  }

  /// Also sets the summary's classes. With `fits_held_out`, only held-out labels become classes.
  void encode(Dataset& data, LabelSet labels, bool is_regression, bool fits_held_out,
              const Monitor& monitor) const {
    const Json& encoding = data.summary.encoding;
    const std::array splits{&data.train, &data.test};
    for (std::size_t i = 0; i < 2; ++i) {
      const Side& side = sides.at(i);
      Tensor x = side.records.x;
      if (const Shape& shape = data.summary.input.shape;
          x.sizes().slice(1) != at::IntArrayRef(shape))
        x = read_images(side.files, shape, bit_depth_in(encoding), monitor).x;
      if (encoding.contains("vocabulary"))
        x = convert_rows(x, [&](const Tensor& some) {
          return some.remainder(encoding["vocabulary"].get<std::int64_t>());
        });
      if (x.scalar_type() == at::kInt && x.numel() > 0)
        data.greatest_token = std::max(data.greatest_token, x.max().item<std::int64_t>());
      *splits.at(i) = {x, is_regression || encoding.contains("task")
                              ? targets(side.records.y, encoding)
                              : numbered(side, labels, i == 1 || !fits_held_out)};
      splits.at(i)->places = side.places;
    }
    if (encoding.contains("task")) return arrange_rows(data, {sides[0].persons, sides[1].persons});
    const std::vector<std::int64_t> classes = labels.finalize(data.summary);
    for (std::size_t i = 0; i < 2 && !is_regression; ++i) {
      for (std::int64_t& label : elements<std::int64_t>(splits.at(i)->y))
        label = label < 0 ? -1 : classes[label];
    }
    arrange_rows(data, {sides[0].persons, sides[1].persons});
  }

  std::array<Side, 2> sides;

 private:
  static Tensor targets(const Tensor& y, const Json& encoding) {
    if (encoding.value("task", "") == "next_token") {
      const Tensor tokens = y.to(at::kLong);
      return encoding.contains("vocabulary")
                 ? tokens.fmod(encoding["vocabulary"].get<std::int64_t>())
                 : tokens;
    }
    if (!encoding.contains("target")) return y.to(at::kFloat);
    const Json& target = encoding["target"];
    const Tensor means = at::tensor(target.at("mean").get<std::vector<double>>(), at::kDouble);
    return ((y - means) / target.at("scale").get<double>()).to(at::kFloat);
  }

  Tensor numbered(const Side& side, LabelSet& labels, bool is_fitted) const {
    const RawRecords& records = side.records;
    std::vector<std::int64_t> numbers(side.rows.size(), -1);
    for (std::int64_t i = 0; i < std::ssize(numbers); ++i) {
      if (!records.y.defined()) {
        numbers[i] = labels.add(parse_name(records.words[i]), is_fitted);
        continue;
      }
      const auto row = row_of(records.y, i);
      const auto hot = one_hot_index(row);
      if (row.size() > 1 && !hot) continue;
      const double label = hot ? static_cast<double>(*hot) : row[0];
      const bool has_name = label >= 0 && label < static_cast<double>(class_names_.size());
      numbers[i] = labels.add(has_name ? parse_name(class_names_[static_cast<std::size_t>(label)])
                                       : Cell{.type = Cell::Type::number, .number = label},
                              is_fitted);
    }
    return at::tensor(numbers, at::kLong);
  }

  std::vector<std::string> class_names_;
};

/// The classes of labels that are numbers, or none if they are quantities.
std::vector<std::string> exact_classes(const Tensor& y, bool has_whole_type,
                                       const std::string& task) {
  if (task == "regression") return {};
  std::set<double> distinct;
  for (std::int64_t i = 0; i < y.size(0); ++i) {
    const auto row = row_of(y, i);
    if (row.size() == 1 ? row[0] != std::floor(row[0]) : !one_hot_index(row)) {
      if (task == "auto") return {};
      refuse("classification needs one whole number for each label");
    }
    if (std::ssize(distinct) <= max_classes) distinct.insert(row[0] + 0.0);
  }
  if (y.size(1) > 1) return numbered_classes(y.size(1));
  if (task == "auto" && distinct.size() > max_inferred_classes) {
    if (!has_whole_type) return {};
    // Class numbers start at 0 or 1, and have few gaps.
    if (*distinct.begin() < 0 || *distinct.rbegin() > 1.1 * static_cast<double>(distinct.size())) {
      refuse_key(
          "data.task",
          R"(y has {} different integers from {} to {}; set data.task to "regression", or to "classification" if they really are classes)",
          format_count(std::ssize(distinct)), *distinct.begin(), *distinct.rbegin());
    }
  }
  if (std::ssize(distinct) > max_classes) {
    refuse("y has over {} different labels; for a quantity, set data.task to \"regression\"",
           max_classes);
  }
  check_class_count(std::ssize(distinct), y.size(0), task);
  std::vector<std::string> classes;
  classes.reserve(distinct.size());
  for (const double label : distinct) classes.push_back(fmt::format("{}", label));
  return fill_class_gaps(classes);
}

/// `fitted` are the inputs that a vocabulary may be fitted to.
void describe_inputs(const Tensor& x, const std::vector<Tensor>& fitted, DataSummary& summary) {
  summary.input.shape = x.sizes().slice(1).vec();
  summary.encoding = {{"input", "as given"}};
  if (x.scalar_type() == at::kByte) summary.encoding["input"] = "pixels / 255";
  if (x.scalar_type() != at::kInt) {
    summary.kind = x.dim() == 4 ? DataSummary::Kind::image : DataSummary::Kind::array;
    return;
  }
  summary.kind = DataSummary::Kind::tokens;
  summary.encoding["input"] = "token ids";
  summary.expects_text = summary.input.is_tokens = true;
  // Rounding up leaves room for ids that the fitted records lack.
  summary.input.vocabulary = 1;
  for (const Tensor& ids : fitted) {
    if (ids.numel() > 0)
      summary.input.vocabulary =
          std::max(summary.input.vocabulary, ids.max().item<std::int64_t>() + 1);
  }
  summary.vocabulary = static_cast<std::int64_t>(std::bit_ceil(
      static_cast<std::uint64_t>(std::max<std::int64_t>(summary.input.vocabulary * 9 / 8, 256))));
}

std::shared_ptr<const Contributions> contributions_of(const DataSpec& spec,
                                                      ArrayContributions::Layout layout,
                                                      const std::array<Side, 2>& sides,
                                                      const Units& units,
                                                      const std::vector<PictureFile>& pictures) {
  const bool are_tokens = layout.kind == DataSummary::Kind::tokens;
  if (!pictures.empty()) layout.shape.clear();
  const auto contributions = std::make_shared<ArrayContributions>();
  contributions->spec = spec;
  // The labels of next_token and multi_label are used as they are, so nothing is asked about them.
  const bool asks_labels = !layout.encoding.contains("task");
  contributions->targets.resize(asks_labels ? std::max<std::int64_t>(layout.targets, 1) : 0,
                                {{.name = "y"}});
  contributions->layout = std::move(layout);
  for (const Side& side : sides) {
    const RawRecords& records = side.records;
    const Tensor greatest = are_tokens ? records.x.flatten(1).amax(1) : Tensor();
    for (std::int64_t i = 0; i < std::ssize(side.rows); ++i) {
      const std::size_t row = side.rows[i];
      if (!units.is_representative(row)) continue;
      records.y.defined()
          ? contributions->add_label(row_of(records.y, i).first(contributions->targets.size()))
          : contributions->add_label(records.words[i]);
      if (are_tokens) contributions->add_tokens(elements<const std::int32_t>(greatest)[i]);
      if (!pictures.empty())
        contributions->add_picture(pictures[row].size, pictures[row].has_colour);
    }
  }
  return contributions;
}

void take_samples(Dataset& data) {
  DataSummary& summary = data.summary;
  const bool is_image = summary.kind == DataSummary::Kind::image;
  summary.columns = {{"x", is_image                  ? "image"
                           : summary.input.is_tokens ? "tokens"
                                                     : "array"},
                     {"y", summary.is_regression() ? "number" : "category"}};
  summary.label = 1;
  // Files are often sorted by class, so the samples are spread over all of them.
  const std::int64_t count = std::min<std::int64_t>(preview_samples, data.test.size());
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t turn = std::cmp_equal(count, preview_samples) ? i * 7 % count : i;
    const std::int64_t row = turn * data.test.size() / count;
    DataSummary::Sample& sample = summary.samples.emplace_back();
    const auto label = data.test.y[row].flatten()[0].item<double>();
    sample.label =
        summary.predicts_tokens() ? "each next token"
        : summary.has_many_labels()
            ? fmt::format("{} of {}", data.test.y[row].sum().item<double>(), summary.outputs)
        : summary.is_regression() ? format_number(label)
                                  : summary.classes[static_cast<std::size_t>(label)];
    Tensor x = data.test.stored(at::tensor(row, at::kLong)).flatten();
    std::vector<std::string> values(std::min<std::size_t>(x.numel(), 12));
    for (std::int64_t j = 0; j < std::ssize(values); ++j)
      values[j] = format_number(x[j].item<double>());
    sample.cells = {joined(values, "  "), sample.label};
    if (!is_image) continue;
    if (x.is_floating_point())
      x = ((x - x.min()) / (x.max() - x.min()) * 255).nan_to_num().to(at::kByte);
    const auto pixels = elements<const std::uint8_t>(x);
    sample.pixels.assign(pixels.begin(), pixels.end());
  }
}

}  // namespace

Dataset assemble_array_data(const DataSpec& spec, const RawSplits& files, const Units& units,
                            const std::vector<PictureFile>& pictures, std::int64_t picture_side) {
  const auto source = std::make_shared<ArraySource>(
      std::array{side_of(0, files, units, pictures), side_of(1, files, units, pictures)},
      files.class_names);
  const RawRecords& train = source->sides[0].records;
  const RawRecords& test = source->sides[1].records;
  const bool fits_held_out = spec.protection() == Protection::training;

  Dataset data{.source = source};
  DataSummary& summary = data.summary;
  summary.protection = spec.protection();
  summary.rows = files.train.x.size(0);
  summary.person = files.person;
  summary.other_arrays = files.other_arrays;
  summary.is_folder_of_files = !pictures.empty();
  units.describe(summary);
  describe_inputs(train.x, fits_held_out ? std::vector{test.x} : std::vector{train.x, test.x},
                  summary);
  if (pictures.empty()) summary.encoding["channels"] = spec.channels;
  // One 16-bit picture makes floats of them all, which changes no value and must not show here.
  if (!pictures.empty()) summary.encoding["input"] = "pixels / 255";
  if (!pictures.empty() && spec.bit_depth) summary.encoding["bit_depth"] = *spec.bit_depth;

  if (spec.has_array_task()) summary.encoding["task"] = spec.task;
  if (spec.padding) summary.encoding["padding"] = *spec.padding;

  std::vector<std::string> declared = files.class_names;
  if (declared.empty() && !spec.schema.empty())
    declared = as_classes(schema_from_json(spec.schema)[0].spellings);
  const std::int64_t targets = train.y.defined() ? train.y.size(1) : 0;
  if (summary.protection == Protection::all) {
    summary.contributions =
        contributions_of(spec,
                         {summary.kind, summary.input.shape, summary.encoding, targets,
                          files.has_whole_labels, declared, picture_side},
                         source->sides, units, pictures);
  }
  in_file(spec.train, [&] {
    if (spec.has_array_task()) {
      describe_array_task(targets, summary);
      return source->encode(data, unmonitored);
    }
    if (targets == 0 && spec.task == "regression")
      refuse_key("data.task", "regression needs numbers for labels");
    if (fits_held_out && source->sides[1].rows.empty())
      refuse("there are no held-out records, and the classes come from those; add records");
    const std::vector<std::string> classes =
        !declared.empty() && spec.task != "regression" ? declared
        : targets > 0 ? exact_classes(fits_held_out ? test.y : at::cat({train.y, test.y}),
                                      files.has_whole_labels, spec.task)
                      : std::vector<std::string>();
    source->encode(data, LabelSet(classes), targets > 0 && classes.empty(), fits_held_out,
                   unmonitored);
    if (summary.is_regression()) summary.outputs = targets;
    if (classes.empty())
      check_class_count(std::ssize(summary.classes),
                        std::ssize(train.words) + std::ssize(test.words), spec.task);
  });
  take_samples(data);
  return data;
}

void name_classes(DataSummary& summary, const std::vector<std::string>& names) {
  if (names.empty() || names.size() != summary.classes.size()) return;
  for (DataSummary::Sample& sample : summary.samples)
    sample.cells.back() = sample.label =
        names[std::ranges::find(summary.classes, sample.label) - summary.classes.begin()];
  summary.classes = names;
}

}  // namespace noisefloor
