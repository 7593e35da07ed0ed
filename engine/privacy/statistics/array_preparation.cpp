
#include "engine/data/arrays/array_contributions.h"
#include "engine/privacy/statistics/noisy_column.h"
#include "engine/privacy/statistics/preparation.h"

namespace noisefloor {
namespace {

std::vector<std::string> known_classes(const ArrayContributions& arrays,
                                       const PreparationSettings& settings) {
  if (arrays.spec.task == "regression") return {};
  if (!arrays.layout.classes.empty()) return arrays.layout.classes;
  if (arrays.layout.targets > 1 && arrays.spec.task == "classification")
    return numbered_classes(arrays.layout.targets);
  const bool are_classes = arrays.layout.has_whole_type || arrays.spec.task == "classification";
  return arrays.layout.targets == 1 && are_classes && settings.model_outputs > 1
             ? numbered_classes(settings.model_outputs)
             : std::vector<std::string>();
}

bool needs_input_queries(const ArrayContributions& arrays, const PreparationSettings& settings) {
  if (arrays.layout.shape.empty()) return !arrays.spec.image_size || arrays.spec.colour == "auto";
  return arrays.layout.kind == DataSummary::Kind::tokens && settings.model_outputs == 0;
}

void describe_pictures(const ArrayContributions& arrays, Queries& queries, double units,
                       DataSummary& prepared) {
  Shape common;
  if (!arrays.spec.image_size) {
    for (const auto& [size, count] : queries.select(arrays.sizes, 0.15, other_names_delta).counts) {
      if (count > 0.6 * units) common = {std::stoll(size), std::stoll(size.substr(size.find(' ')))};
    }
  }
  bool has_colour = arrays.spec.colour == "colour";
  if (arrays.spec.colour == "auto") {
    const double count = queries.sums({arrays.in_colour}, 1, 0.1)[0];
    has_colour = count > std::min(std::max(4 * queries.noise(0.1), 0.02 * units), units / 2);
  }
  prepared.input.shape = picture_size(arrays.spec, common, arrays.layout.picture_side);
  prepared.input.shape.insert(prepared.input.shape.begin(), has_colour ? 3 : 1);
}

void describe_tokens(const ArrayContributions& arrays, Queries& queries, DataSummary& prepared) {
  const std::vector<double> counts = queries.sums(arrays.token_bits, 1, 0.3);
  std::size_t bits = 8;
  for (std::size_t i = bits; i < counts.size(); ++i) {
    if (counts[i] > 4.5 * queries.noise(0.3)) bits = i;
  }
  // The few token ids beyond this vocabulary wrap round.
  prepared.encoding["vocabulary"] = prepared.input.vocabulary = prepared.vocabulary =
      std::int64_t{1} << bits;
}

bool holds_classes(const ArrayContributions& arrays, Queries& queries, double units) {
  if (arrays.layout.targets == 0 || arrays.spec.task != "auto")
    return arrays.spec.task != "regression";
  if (arrays.layout.targets == 1 && arrays.layout.has_whole_type) return true;
  return 2 * queries.sums({arrays.class_like_labels}, 1, 0.15)[0] > units;
}

/// Whether the labels are floats that are whole, and mostly too large to be plainly class numbers.
bool may_be_quantity(const ArrayContributions& arrays, Queries& queries, double units) {
  if (arrays.layout.targets != 1 || arrays.layout.has_whole_type || arrays.spec.task != "auto")
    return false;
  const double small = arrays.targets[0].types[ColumnContributions::small_whole];
  return 2 * queries.sums({small}, 1, 0.1)[0] < units;
}

void describe_targets(const ArrayContributions& arrays, Queries& queries, double units,
                      DataSummary& prepared) {
  const double share = queries.left() / static_cast<double>(arrays.targets.size());
  Json means;
  double squares = 0;
  for (const ColumnContributions& target : arrays.targets) {
    const auto scale = column_scale(target, {}, units, queries, share);
    if (!scale) {
      refuse_key("privacy.target_epsilon",
                 "the data is too small to find the scale of y under noise. Raise ε, or give the "
                 "model as model.layers, which takes y as it is");
    }
    means.push_back(scale->mean);
    squares += scale->deviation * scale->deviation;
  }
  prepared.target_scale = std::sqrt(squares / static_cast<double>(arrays.targets.size()));
  prepared.encoding["target"] = {{"mean", means}, {"scale", prepared.target_scale}};
}

void describe_labels(const ArrayContributions& arrays, Queries& queries,
                     const PreparationSettings& settings, double units, DataSummary& prepared) {
  prepared.classes = known_classes(arrays, settings);
  const bool has_one_output = arrays.layout.targets == 1 && settings.model_outputs == 1;
  if (!prepared.classes.empty() || has_one_output) return;
  if (!holds_classes(arrays, queries, units)) {
    if (settings.model_outputs == 0) describe_targets(arrays, queries, units, prepared);
  } else if (arrays.layout.targets > 1 ||
             (arrays.layout.targets == 1 && settings.model_outputs > 1)) {
    prepared.classes = numbered_classes(arrays.layout.targets > 1 ? arrays.layout.targets
                                                                  : settings.model_outputs);
  } else if (may_be_quantity(arrays, queries, units)) {
    prepared.classes = fill_class_gaps(
        common_classes(arrays.targets[0], units, settings.epsilon, queries, queries.left() / 2));
    if (prepared.is_regression()) describe_targets(arrays, queries, units, prepared);
  } else {
    prepared.classes =
        common_classes(arrays.targets[0], {}, settings.epsilon, queries, queries.left());
    if (arrays.layout.targets == 1) prepared.classes = fill_class_gaps(prepared.classes);
  }
}

}  // namespace

bool needs_queries(const ArrayContributions& arrays, const PreparationSettings& settings) {
  const bool keeps_targets = settings.model_outputs > 0 && arrays.layout.targets > 0 &&
                             (arrays.spec.task == "regression" ||
                              (arrays.layout.targets == 1 && settings.model_outputs == 1));
  return needs_input_queries(arrays, settings) || (known_classes(arrays, settings).empty() &&
                                                   !keeps_targets && !arrays.spec.has_array_task());
}

void prepare_arrays(const ArrayContributions& arrays, Queries& queries,
                    const PreparationSettings& settings, DataSummary& prepared) {
  const double units =
      needs_queries(arrays, settings) ? std::max(queries.sums({arrays.units}, 1, 0.08)[0], 1.0) : 1;
  prepared.kind = arrays.layout.kind;
  prepared.encoding = arrays.layout.encoding;
  prepared.input = {arrays.layout.shape, arrays.layout.kind == DataSummary::Kind::tokens};
  if (arrays.layout.shape.empty()) {
    describe_pictures(arrays, queries, units, prepared);
  } else if (needs_input_queries(arrays, settings)) {
    describe_tokens(arrays, queries, prepared);
  }
  if (arrays.spec.has_array_task()) {
    describe_array_task(arrays.layout.targets, prepared);
  } else {
    describe_labels(arrays, queries, settings, units, prepared);
    prepared.outputs =
        prepared.is_regression() ? arrays.layout.targets : std::ssize(prepared.classes);
  }
  prepared.columns = {
      {.name = "x", .values = format_shape(prepared.input.shape)},
      {.name = "y",
       .kind = prepared.is_regression() ? "number" : "category",
       .values =
           prepared.task() != "classification" ? "" : format_count(prepared.outputs) + " classes"}};
  prepared.label = 1;
}

}  // namespace noisefloor
