#include "engine/data/arrays/model_inputs.h"

#include "engine/base/text.h"
#include "engine/data/arrays/array_data.h"

namespace noisefloor {
namespace {

/// The greatest whole number up to which a float32 holds them all.
constexpr double exact_in_float = 1 << 24;

Shape record_shape(const Tensor& array) { return array.sizes().slice(1).vec(); }

std::string format_input(const ModelInput& input) {
  std::vector<std::string> sizes;
  for (const std::int64_t size : input.shape)
    sizes.push_back(size < 0 ? "any" : std::to_string(size));
  return sizes.empty() ? "1" : joined(sizes, "×");
}

/// The labels of next_token. `given` may repeat the tokens, with a negative number for each that is
/// not to be predicted, as Hugging Face's `labels` do.
Tensor next_token_labels(const Tensor& tokens, const Tensor& is_real, const Tensor& given) {
  if (tokens.dim() != 2 || tokens.is_floating_point() || tokens.size(1) < 2) {
    refuse_key("data.task",
               "next_token needs a row of two or more integer token ids for each record, but a "
               "record is {} {}",
               format_shape(record_shape(tokens)),
               tokens.is_floating_point() ? "floats" : "integers");
  }
  Tensor labels = at::where(is_real, tokens, -1);
  if (!given.defined() || given.dim() < 2) return labels;
  if (given.sizes() != tokens.sizes() ||
      ((given.to(at::kLong) >= 0) & is_real & (given.to(at::kLong) != tokens)).any().item<bool>()) {
    refuse_key(
        "data.task",
        "for next_token, each token is predicted from those before it, so the labels must be left "
        "out, or else repeat the tokens with -100 for those that are not to be predicted. Other "
        "labels for each token are not supported");
  }
  return at::where(given.to(at::kLong) < 0, -1, labels);
}

/// Replaces negative token ids, which are padding, and makes the arrays that follow from the
/// tokens.
void mark_padding(RawRecords& records, const DataSpec& spec,
                  const std::vector<ModelInput>& inputs) {
  const bool predicts_tokens = spec.task == "next_token";
  const Tensor tokens = records.x.is_floating_point() ? records.x : records.x.to(at::kLong);
  Tensor is_real = (tokens >= 0) & (tokens != spec.padding.value_or(-1));
  for (std::size_t i = 1; i < inputs.size(); ++i) {
    Tensor& array = records.others.at(i - 1);
    if (inputs[i].name == "token_type_ids" && !array.defined()) array = at::zeros_like(tokens);
    if (inputs[i].name != "attention_mask") continue;
    if (!array.defined() && (predicts_tokens || spec.padding)) array = is_real.to(at::kLong);
  }
  const bool is_masked = records.mask.defined() && records.mask.sizes() == tokens.sizes();
  if (is_masked) is_real = is_real & (records.mask.to(at::kLong) != 0);
  if (predicts_tokens) {
    records.y = next_token_labels(tokens, is_real, records.y);
    records.words.clear();
  }
  if (predicts_tokens || (is_masked && !tokens.is_floating_point()))
    records.x = at::where(tokens < 0, std::max<std::int64_t>(spec.padding.value_or(0), 0), tokens);
}

/// An array as `Records` holds it for this input.
Tensor as_input(const Tensor& raw, const ModelInput& input, const DataSpec& spec) {
  if (raw.dim() == 0 || raw.numel() == 0)
    refuse("the array for {} is empty", in_quotes(input.name));
  if (input.type != at::kFloat) {
    const Tensor values = raw.to(at::kDouble);
    if (!((values == values.round()) & (values.abs() < exact_in_float)).all().item<bool>())
      refuse_key("model.file",
                 "the model takes whole numbers below 16,777,216 for {}, but the array has others",
                 in_quotes(input.name));
    return raw.to(at::kFloat);
  }
  const bool is_pixels = raw.scalar_type() == at::kByte && spec.integers != "numbers";
  return as_model_inputs(
      raw, spec.channels == "auto" && input.fitted(record_shape(raw)) ? "first" : spec.channels,
      !is_pixels);
}

/// Returns the shape of each input.
std::vector<Shape> fit(RawRecords& records, const DataSpec& spec,
                       const std::vector<ModelInput>& inputs) {
  std::vector<Shape> shapes;
  std::vector<Tensor> parts;
  for (const ModelInput& input : inputs) {
    const Tensor& raw = parts.empty() ? records.x : records.others.at(parts.size() - 1);
    if (!raw.defined())
      refuse_key("model.file", "the model takes {0} too, but there is no array {0}{1}",
                 in_quotes(input.name),
                 input.name == "attention_mask"
                     ? "; add it, or set data.padding to the padding token's id"
                     : "");
    const Tensor array = as_input(raw, input, spec);
    const std::optional<Shape> shape = input.fitted(record_shape(array));
    if (!shape)
      refuse_key("model.file", "the model takes {} values for {}, but a record has {}",
                 format_input(input), in_quotes(input.name), format_shape(record_shape(raw)));
    if (array.size(0) != records.x.size(0))
      refuse("{} has {} records, but {} has {}", in_quotes(input.name), array.size(0),
             in_quotes(inputs[0].name), records.x.size(0));
    shapes.push_back(*shape);
    parts.push_back(array);
  }
  if (parts.size() == 1) {
    const bool are_tokens = inputs[0].type != at::kFloat && parts[0].min().item<double>() >= 0;
    if (inputs[0].type != at::kFloat && !are_tokens)
      refuse_key("model.file",
                 "the model takes token ids for {}, but the array has negative numbers",
                 in_quotes(inputs[0].name));
    records.x =
        are_tokens ? as_model_inputs(parts[0].to(at::kInt), spec.channels, false) : parts[0];
    return shapes;
  }
  for (Tensor& part : parts)
    part = (part.scalar_type() == at::kByte ? part.to(at::kFloat).div_(255) : part)
               .reshape({part.size(0), -1});
  records.x = at::cat(parts, 1);
  return shapes;
}

}  // namespace

std::optional<Shape> ModelInput::fitted(const Shape& record) const {
  const auto agrees = [](std::int64_t wanted, std::int64_t size) {
    return wanted < 0 || wanted == size;
  };
  if (std::ranges::equal(shape, record, agrees)) return record;
  if (shape.size() == 1 && shape[0] == element_count(record)) return shape;
  Shape sizes = record;
  std::erase(sizes, 1);
  Shape result;
  auto next = sizes.begin();
  for (const std::int64_t wanted : shape) {
    if (wanted != 1 && (next == sizes.end() || !agrees(wanted, *next))) return {};
    result.push_back(wanted == 1 ? 1 : *next++);
  }
  return next == sizes.end() ? std::optional(result) : std::nullopt;
}

RawSplits read_model_arrays(const fs::path& path, const DataSpec& spec,
                            const std::vector<ModelInput>& inputs, bool needs_labels,
                            const Monitor& monitor) {
  const bool predicts_tokens = spec.task == "next_token";
  std::vector<std::string> names;
  names.reserve(inputs.size());
  for (const ModelInput& input : inputs) names.push_back(lower_case(input.name));
  std::optional<RawSplits> splits;
  if ((predicts_tokens || !inputs.empty()) &&
      in_file(path, [&] { return format_of(path); }) == Format::numpy)
    splits = read_named_splits(path, names, needs_labels && !predicts_tokens, spec.person, monitor);
  if (!splits) splits = read_arrays(path, needs_labels && !predicts_tokens, monitor, spec.person);
  in_file(path, [&] {
    for (RawRecords* records : {&splits->train, &splits->test}) {
      if (!records->x.defined()) continue;
      records->others.resize(std::max<std::size_t>(inputs.size(), 1) - 1);
      if (predicts_tokens || inputs.size() > 1) mark_padding(*records, spec, inputs);
      if (inputs.empty()) {
        records->x = as_model_inputs(records->x, spec.channels,
                                     spec.integers == "numbers" && !predicts_tokens);
        continue;
      }
      const std::vector<Shape> shapes = fit(*records, spec, inputs);
      if (records == &splits->train) splits->input_shapes = shapes;
      if (shapes != splits->input_shapes)
        refuse("its training records and its test records differ in shape");
    }
  });
  return *splits;
}

}  // namespace noisefloor
