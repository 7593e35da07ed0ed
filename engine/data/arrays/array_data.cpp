#include "engine/data/arrays/array_data.h"

#include "engine/base/encoding.h"
#include "engine/data/arrays/array_contributions.h"
#include "engine/data/records/identity.h"
#include "engine/data/records/large_tensor.h"

namespace noisefloor {
namespace {

/// Checks the labels, and returns them as doubles of shape [n, outputs].
Tensor checked_labels(const Tensor& raw, std::int64_t records) {
  if (raw.dim() < 1 || raw.dim() > 2 || raw.size(0) != records || raw.numel() == 0) {
    refuse("x has {} records, so y must be {} labels, but it is {}", records, records,
           format_shape(raw.sizes()));
  }
  const Tensor y = raw.to(at::kDouble).view({records, -1});
  if (const Tensor bad = y.isfinite().all(1).logical_not(); bad.any().item<bool>()) {
    refuse("the label of record {} is not a finite number",
           bad.nonzero()[0].item<std::int64_t>() + 1);
  }
  return y.contiguous();
}

RawRecords tidy(const fs::path& path, RawRecords raw, const DataSpec& spec) {
  in_file(path, [&] {
    if (raw.y.defined()) {
      raw.y = checked_labels(raw.y, raw.x.size(0));
    } else if (std::ssize(raw.words) != raw.x.size(0)) {
      refuse("x has {} records, but y has {} labels", raw.x.size(0), raw.words.size());
    }
    if (spec.task == "multi_label" &&
        (!raw.y.defined() || !((raw.y == 0) | (raw.y == 1)).all().item<bool>()))
      refuse_key("data.task", "multi_label needs y to have a row of 0s and 1s for each record");
  });
  return raw;
}

/// The hash of each record's input and label.
std::vector<std::uint64_t> record_hashes(const RawRecords& records) {
  const std::int64_t count = records.x.size(0);
  const Tensor x = records.x.contiguous();
  const std::size_t width = x.nbytes() / count;
  std::vector<std::uint64_t> hashes(count);
  at::parallel_for(0, count, 1024, [&](std::int64_t begin, std::int64_t end) {
    std::string bytes;
    for (std::int64_t i = begin; i < end; ++i) {
      bytes.assign(static_cast<const char*>(x.const_data_ptr()) + i * width, width);
      if (records.y.defined()) {
        auto label =
            elements<const double>(records.y).subspan(i * records.y.size(1), records.y.size(1));
        const auto hot = one_hot_index(label);
        const auto place = static_cast<double>(hot.value_or(0));
        if (hot) label = {&place, 1};
        bytes.append(reinterpret_cast<const char*>(label.data()), label.size_bytes());
      }
      if (!records.words.empty()) bytes += parse_name(records.words[i]).by_value();
      hashes[i] = record_hash(bytes);
    }
  });
  return hashes;
}

/// Lets the ledger know the records again under other labels or further inputs, cut to another
/// length, or scaled in another way. `width` is the size of the first input.
void add_input_views(const Tensor& x, std::int64_t width, DataIdentity& identity) {
  constexpr std::int64_t start = 8;
  constexpr std::int64_t least_pattern = 32;
  std::array<Sketch, 3> views;
  const auto hash_of = [](const auto& values) {
    return record_hash(
        {reinterpret_cast<const char*>(values.data()), values.size() * sizeof values[0]});
  };
  // The middle third of a colour picture is one channel, so no scaling changes its ups and downs.
  std::vector<signed char> pattern(std::min<std::int64_t>(width / 3, 1024) -
                                   std::min<std::int64_t>(width / 3, 1));
  for (const Tensor& some : in_blocks(x.reshape({x.size(0), -1}).narrow(1, 0, width))) {
    const Tensor floats = some.to(at::kFloat).contiguous();
    for (std::int64_t i = 0; i < floats.size(0); ++i) {
      const auto row = elements<const float>(floats).subspan(i * width, width);
      const auto middle = row.subspan(width / 3);
      for (std::size_t j = 0; j < pattern.size(); ++j)
        pattern[j] = static_cast<signed char>(middle[j] < middle[j + 1]   ? 1
                                              : middle[j] > middle[j + 1] ? -1
                                                                          : 0);
      views[0].add(hash_of(row));
      views[1].add(hash_of(row.first(std::min(start, width))));
      if (std::ssize(pattern) >= least_pattern) views[2].add(hash_of(pattern));
    }
  }
  for (Sketch& view : views) {
    if (view.is_varied(x.size(0))) identity.views.push_back(view.hashes());
  }
}

/// Token ids come in long rows and from a large vocabulary. Other integers could be counts. The
/// answer is exact, so it may stop a run but never decides how the data is read.
std::string question_of_integers(const Tensor& x) {
  if (x.scalar_type() != at::kInt) return {};
  const auto greatest = x.max().item<std::int64_t>();
  if (x[0].numel() >= 16 && greatest >= 256) return {};
  return fmt::format(
      R"(x has rows of {} integers up to {}, which could be measurements or the ids of tokens; set data.integers to "numbers" or "tokens")",
      format_count(x[0].numel()), format_count(greatest));
}

bool is_finite(const Records& records) {
  const Tensor sums =
      convert_rows(records.x, [](const Tensor& some) { return some.flatten(1).sum(1); });
  return (records.places.defined() ? sums.index_select(0, records.places) : sums)
      .isfinite()
      .all()
      .item<bool>();
}

void check_alike(const fs::path& path, const RawSplits& splits) {
  const auto form = [](const RawRecords& records) {
    return fmt::format("{} values of type {} with labels of the form {}",
                       format_shape(records.x.sizes().slice(1)),
                       c10::toString(records.x.scalar_type()),
                       records.y.defined() ? format_shape(records.y.sizes().slice(1)) : "text");
  };
  if (form(splits.train) == form(splits.test)) return;
  refuse("{}: a test record is {}, but a training record is {}", path.string(), form(splits.test),
         form(splits.train));
}

}  // namespace

RawSplits read_arrays(const fs::path& path, bool needs_labels, const Monitor& monitor,
                      const Json& person) {
  const Format format = in_file(path, [&] { return format_of(path); });
  if (format != Format::numpy && !person.is_null() && person != false)
    refuse_key("data.person", "{}: this format has no place for a person's id", path.string());
  if (format == Format::cifar) return read_cifar_splits(path, monitor);
  return format == Format::idx ? read_idx_splits(path, needs_labels, monitor)
                               : read_numpy_splits(path, needs_labels, person, monitor);
}

Tensor as_model_inputs(const Tensor& raw, const std::string& channels, bool are_numbers) {
  if (raw.dim() == 0 || raw.numel() == 0) refuse("x is empty");
  Tensor x = raw.dim() == 1 ? raw.unsqueeze(1) : raw;
  const bool is_pixels = x.scalar_type() == at::kByte && !are_numbers;
  if (!is_pixels && !are_numbers && !x.is_floating_point()) {
    return convert_rows(x, [](const Tensor& some) {
      const Tensor ids = some.to(at::kLong);
      if (ids.min().item<std::int64_t>() < 0 || ids.max().item<std::int64_t>() >= 10'000'000) {
        refuse(
            "x holds integers, which are read as token ids, but some are negative or past 10 "
            "million; set data.integers to \"numbers\", or save pixels as uint8");
      }
      return ids.to(at::kInt);
    });
  }
  if (!is_pixels && x.scalar_type() != at::kFloat)
    x = convert_rows(x, [](const Tensor& some) { return some.to(at::kFloat); });
  if (is_pixels && x.dim() == 3) return x.unsqueeze(1);
  if (x.dim() != 4 || channels == "first") return x;
  const bool looks_last =
      x.size(1) > 4 && (x.size(3) == 1 || x.size(3) == 3 || (is_pixels && x.size(3) == 4));
  return channels == "last" || looks_last ? convert_rows(x.movedim(3, 1), std::identity()) : x;
}

Dataset load_array_data(const DataSpec& spec, const std::vector<ModelInput>& inputs,
                        const Monitor& monitor) {
  RawSplits splits = read_model_arrays(spec.train, spec, inputs, true, monitor);
  if (!spec.test.empty()) {
    DataSpec for_test = spec;
    for_test.person = splits.person.empty() ? Json(false) : Json(splits.person);
    RawSplits other = read_model_arrays(spec.test, for_test, inputs, true, monitor);
    splits.test = std::move(other.test.x.defined() ? other.test : other.train);
  }
  if (!spec.holds_out()) splits.test = {};
  for (RawRecords* records : {&splits.train, &splits.test}) {
    for (std::string& word : records->words)
      word = in_file(spec.train, [&] { return name_as_utf8(word, spec.encoding); });
  }
  const bool has_test = splits.test.x.defined();
  splits.has_whole_labels = splits.train.y.defined() && !splits.train.y.is_floating_point();
  splits.train = tidy(spec.train, std::move(splits.train), spec);
  if (has_test) {
    const fs::path& test_path = spec.test.empty() ? spec.train : spec.test;
    splits.test = tidy(test_path, std::move(splits.test), spec);
    check_alike(test_path, splits);
  }

  Units units(spec, !splits.person.empty(), has_test);
  SplitHashes hashes;
  for (std::size_t file = 0; file < (has_test ? 2U : 1U); ++file) {
    const RawRecords& records = file == 0 ? splits.train : splits.test;
    hashes.at(file) = record_hashes(records);
    for (std::size_t i = 0; i < hashes.at(file).size(); ++i) {
      units.add(hashes.at(file)[i],
                units.has_persons() ? std::optional(records.persons.at(i)) : std::nullopt,
                file == 1);
    }
  }
  Dataset data = assemble_array_data(spec, splits, units);
  data.input_shapes = splits.input_shapes;
  if (spec.integers == "auto" && inputs.empty() && spec.task != "next_token")
    data.summary.input_question = question_of_integers(splits.train.x);
  if (!splits.notice.empty()) data.summary.remarks.push_back({splits.notice});
  for (const Records* split : {&data.train, &data.test}) {
    if (!split->x.is_floating_point() || is_finite(*split)) continue;
    data.summary.remarks.push_back(
        {.text = split == &data.train
                     ? "Some training records hold NaN or infinity, and will count as zero."
                     : "Some held-out records hold NaN or infinity, so their loss has no value.",
         .is_warning = true});
  }
  describe_split(std::move(hashes), has_test || !spec.holds_out(), data.summary);
  const Tensor& x = splits.train.x;
  data.summary.identity.form =
      x.dim() > 2 ? "arrays of " + format_shape(x.sizes().slice(1)) : "rows of numbers";
  if (spec.protection() != Protection::none) {
    add_input_views(
        x, splits.input_shapes.empty() ? x[0].numel() : element_count(splits.input_shapes[0]),
        data.summary.identity);
  }
  return data;
}

}  // namespace noisefloor
