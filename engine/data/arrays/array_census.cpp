#include "engine/data/arrays/array_census.h"

#include <algorithm>
#include <bit>

#include "engine/base/text.h"

namespace noisefloor {

std::optional<std::size_t> hot_place(std::span<const double> numbers) {
  const auto one = std::ranges::find(numbers, 1.0);
  const bool is_hot = numbers.size() > 1 && one != numbers.end() &&
                      std::ranges::count(numbers, 0.0) + 1 == std::ssize(numbers);
  return is_hot ? std::optional<std::size_t>(one - numbers.begin()) : std::nullopt;
}

std::vector<std::string> numbered_classes(std::int64_t count) {
  std::vector<std::string> classes(count);
  for (std::int64_t i = 0; i < count; ++i) classes[i] = std::to_string(i);
  return classes;
}

std::vector<std::string> without_gaps(std::vector<std::string> classes) {
  double greatest = 1;
  for (const std::string& name : classes) {
    const auto number = parse_number(name);
    if (!number || *number < 0 || *number >= max_classes || *number != std::floor(*number))
      return classes;
    greatest = std::max(greatest, *number);
  }
  return classes.empty() ? classes : numbered_classes(std::llround(greatest) + 1);
}

Shape picture_size(const DataSpec& spec, const Shape& common) {
  if (!spec.image_size && !common.empty() && std::ranges::max(common) <= longest_kept_side)
    return common;
  // A pretrained model has learnt from larger pictures than one that starts afresh can afford.
  const std::int64_t side = spec.image_size.value_or(spec.pretrained.empty() ? 64 : 224);
  return {side, side};
}

ArrayCensus::ArrayCensus(DataSpec spec, Layout layout)
    : spec_(std::move(spec)),
      layout_(std::move(layout)),
      targets_(std::max<std::int64_t>(layout_.targets, 1), ColumnCensus({.name = "y"})) {}

void ArrayCensus::add_label(std::string_view word) {
  ++units_;
  targets_[0].add(parse_name(word));
}

void ArrayCensus::add_label(std::span<const double> numbers) {
  ++units_;
  const bool is_whole = numbers.size() == 1 && numbers[0] == std::floor(numbers[0]);
  classes_like_ += is_whole || hot_place(numbers) ? 1 : 0;
  for (std::size_t i = 0; i < numbers.size(); ++i)
    targets_[i].add({.type = Cell::Type::number, .number = numbers[i]});
}

void ArrayCensus::add_tokens(std::int64_t greatest) {
  ++token_bits_.at(std::bit_width(static_cast<std::uint64_t>(greatest)));
}

void ArrayCensus::add_picture(const Shape& size, bool has_colour) {
  ++sizes_[fmt::format("{} {}", size[0], size[1])];
  in_colour_ += has_colour ? 1 : 0;
}

std::vector<std::string> ArrayCensus::known_classes(const PreparationSettings& settings) const {
  if (spec_.task == "regression") return {};
  if (!layout_.classes.empty()) return layout_.classes;
  if (layout_.targets > 1 && spec_.task == "classification")
    return numbered_classes(layout_.targets);
  const bool are_classes = layout_.has_whole_type || spec_.task == "classification";
  return layout_.targets == 1 && are_classes && settings.own_outputs > 1
             ? numbered_classes(settings.own_outputs)
             : std::vector<std::string>();
}

bool ArrayCensus::asks_of_inputs(const PreparationSettings& settings) const {
  if (layout_.shape.empty()) return !spec_.image_size || spec_.colour == "auto";
  return layout_.kind == DataSummary::Kind::tokens && settings.own_outputs == 0;
}

bool ArrayCensus::has_questions(const PreparationSettings& settings) const {
  const bool keeps_targets =
      settings.own_outputs > 0 && layout_.targets > 0 &&
      (spec_.task == "regression" || (layout_.targets == 1 && settings.own_outputs == 1));
  return asks_of_inputs(settings) || (known_classes(settings).empty() && !keeps_targets);
}

void ArrayCensus::describe_pictures(Queries& queries, double units, DataSummary& prepared) const {
  Shape common;
  if (!spec_.image_size) {
    for (const auto& [size, count] : queries.select(sizes_, 0.15, other_names_delta).counts) {
      if (count > 0.6 * units) common = {std::stoll(size), std::stoll(size.substr(size.find(' ')))};
    }
  }
  bool has_colour = spec_.colour == "colour";
  if (spec_.colour == "auto") {
    const double count = queries.sums({in_colour_}, 1, 0.1)[0];
    has_colour = count > std::min(std::max(4 * queries.noise(0.1), 0.02 * units), units / 2);
  }
  prepared.input.shape = picture_size(spec_, common);
  prepared.input.shape.insert(prepared.input.shape.begin(), has_colour ? 3 : 1);
}

void ArrayCensus::describe_tokens(Queries& queries, DataSummary& prepared) const {
  const std::vector<double> counts = queries.sums(token_bits_, 1, 0.3);
  std::size_t bits = 8;
  for (std::size_t i = bits; i < counts.size(); ++i) {
    if (counts[i] > 4.5 * queries.noise(0.3)) bits = i;
  }
  // The few ids that are greater wrap round.
  prepared.encoding["vocabulary"] = prepared.input.vocabulary = prepared.vocabulary =
      std::int64_t{1} << bits;
}

bool ArrayCensus::holds_classes(Queries& queries, double units) const {
  if (layout_.targets == 0 || spec_.task != "auto") return spec_.task != "regression";
  if (layout_.targets == 1 && layout_.has_whole_type) return true;
  return 2 * queries.sums({classes_like_}, 1, 0.15)[0] > units;
}

void ArrayCensus::describe_targets(Queries& queries, double units, DataSummary& prepared) const {
  const double share = queries.left() / static_cast<double>(targets_.size());
  Json means;
  double squares = 0;
  for (const ColumnCensus& target : targets_) {
    const auto scale = target.scale({}, units, queries, share);
    if (!scale) {
      refuse_key("privacy.target_epsilon",
                 "the data is too small to find the scale of y under noise. Raise ε, or give the "
                 "model as model.layers, which takes y as it is");
    }
    means.push_back(scale->mean);
    squares += scale->deviation * scale->deviation;
  }
  prepared.target_scale = std::sqrt(squares / static_cast<double>(targets_.size()));
  prepared.encoding["target"] = {{"mean", means}, {"scale", prepared.target_scale}};
}

void ArrayCensus::describe_labels(Queries& queries, const PreparationSettings& settings,
                                  double units, DataSummary& prepared) const {
  prepared.classes = known_classes(settings);
  const bool has_one_output = layout_.targets == 1 && settings.own_outputs == 1;
  if (!prepared.classes.empty() || has_one_output) return;
  if (!holds_classes(queries, units)) {
    if (settings.own_outputs == 0) describe_targets(queries, units, prepared);
  } else if (layout_.targets > 1 || (layout_.targets == 1 && settings.own_outputs > 1)) {
    prepared.classes =
        numbered_classes(layout_.targets > 1 ? layout_.targets : settings.own_outputs);
  } else {
    prepared.classes = targets_[0].classes({}, settings.epsilon, queries, queries.left());
    if (layout_.targets == 1) prepared.classes = without_gaps(prepared.classes);
  }
}

void ArrayCensus::describe(Queries& queries, const PreparationSettings& settings,
                           DataSummary& prepared) const {
  const double units =
      has_questions(settings) ? std::max(queries.sums({units_}, 1, 0.08)[0], 1.0) : 1;
  prepared.kind = layout_.kind;
  prepared.encoding = layout_.encoding;
  prepared.input = {layout_.shape, layout_.kind == DataSummary::Kind::tokens};
  if (layout_.shape.empty()) {
    describe_pictures(queries, units, prepared);
  } else if (asks_of_inputs(settings)) {
    describe_tokens(queries, prepared);
  }
  describe_labels(queries, settings, units, prepared);
  prepared.outputs = prepared.is_regression() ? layout_.targets : std::ssize(prepared.classes);
  prepared.columns = {
      {.name = "x", .values = format_shape(prepared.input.shape)},
      {.name = "y",
       .kind = prepared.is_regression() ? "number" : "category",
       .values = prepared.is_regression() ? "" : format_count(prepared.outputs) + " classes"}};
  prepared.label = 1;
}

}  // namespace noisefloor
