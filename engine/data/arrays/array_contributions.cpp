#include "engine/data/arrays/array_contributions.h"

#include <bit>

namespace noisefloor {

std::optional<std::size_t> one_hot_index(std::span<const double> numbers) {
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

std::vector<std::string> fill_class_gaps(std::vector<std::string> classes) {
  double greatest = 1;
  for (const std::string& name : classes) {
    const auto number = parse_number(name);
    if (!number || *number < 0 || *number >= max_classes || *number != std::floor(*number))
      return classes;
    greatest = std::max(greatest, *number);
  }
  return classes.empty() ? classes : numbered_classes(std::llround(greatest) + 1);
}

void describe_array_task(std::int64_t labels, DataSummary& summary) {
  summary.outputs = summary.predicts_tokens() ? summary.vocabulary : labels;
  if (summary.has_many_labels()) summary.classes = {"no", "yes"};
}

Shape picture_size(const DataSpec& spec, const Shape& common, std::int64_t usual_side) {
  if (!spec.image_size && !common.empty() && std::ranges::max(common) <= longest_kept_side)
    return common;
  const std::int64_t side = spec.image_size.value_or(usual_side);
  return {side, side};
}

void ArrayContributions::add_label(std::string_view word) {
  ++units;
  targets[0].add(parse_name(word));
}

void ArrayContributions::add_label(std::span<const double> numbers) {
  ++units;
  const bool is_whole = numbers.size() == 1 && numbers[0] == std::floor(numbers[0]);
  class_like_labels += is_whole || one_hot_index(numbers) ? 1 : 0;
  for (std::size_t i = 0; i < numbers.size(); ++i)
    targets[i].add({.type = Cell::Type::number, .number = numbers[i]});
}

void ArrayContributions::add_tokens(std::int64_t greatest) {
  ++token_bits.at(std::bit_width(static_cast<std::uint64_t>(greatest)));
}

void ArrayContributions::add_picture(const Shape& size, bool has_colour) {
  ++sizes[fmt::format("{} {}", size[0], size[1])];
  in_colour += has_colour ? 1 : 0;
}

}  // namespace noisefloor
