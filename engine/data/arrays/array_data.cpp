#include "engine/data/arrays/array_data.h"

#include <algorithm>
#include <bit>
#include <set>

#include "engine/base/text.h"
#include "engine/data/arrays/cifar.h"
#include "engine/data/arrays/idx.h"
#include "engine/data/arrays/numpy.h"
#include "engine/data/label_set.h"

namespace noisefloor {
namespace {

/// As doubles, [n] or [n, outputs].
Tensor tidy_labels(const Tensor& raw, std::int64_t records, const std::string& task) {
  if (raw.dim() < 1 || raw.dim() > 2 || raw.size(0) != records || raw.numel() == 0) {
    refuse("x has {} records, so y must be {} labels, but it is {}", records, records,
           format_shape(raw.sizes()));
  }
  const Tensor y = raw.to(at::kDouble).view({records, -1});
  if (const Tensor bad = y.isfinite().all(1).logical_not(); bad.any().item<bool>()) {
    refuse("the label of record {} is not a finite number",
           bad.nonzero()[0].item<std::int64_t>() + 1);
  }
  if (y.size(1) == 1) return y.squeeze(1);
  const bool is_one_hot =
      (y.eq(0) | y.eq(1)).all().item<bool>() && y.sum(1).eq(1).all().item<bool>();
  return is_one_hot && task != "regression" ? y.argmax(1).to(at::kDouble) : y;
}

RawRecords tidy(const fs::path& path, RawRecords raw, const DataSpec& spec) {
  in_file(path, [&] {
    raw.x = tidy_inputs(raw.x, spec.channels);
    if (raw.y.defined()) {
      raw.y = tidy_labels(raw.y, raw.x.size(0), spec.task);
    } else if (std::ssize(raw.words) != raw.x.size(0)) {
      refuse("x has {} records, but y has {} labels", raw.x.size(0), raw.words.size());
    }
  });
  return raw;
}

/// The hash of each record's input and label.
std::vector<std::uint64_t> record_hashes(const RawRecords& records) {
  const std::int64_t count = records.x.size(0);
  std::vector parts{records.x.contiguous()};
  if (records.y.defined()) parts.push_back(records.y.contiguous());
  std::vector<std::uint64_t> hashes(count);
  at::parallel_for(0, count, 1024, [&](std::int64_t begin, std::int64_t end) {
    std::string bytes;
    for (std::int64_t i = begin; i < end; ++i) {
      bytes.clear();
      for (const Tensor& part : parts) {
        const std::size_t width = part.nbytes() / count;
        bytes.append(static_cast<const char*>(part.const_data_ptr()) + i * width, width);
      }
      if (!records.words.empty()) bytes += parse_name(records.words[i]).canonical();
      hashes[i] = record_hash(bytes);
    }
  });
  return hashes;
}

RawRecords chosen(const RawRecords& all, const std::vector<std::int64_t>& rows) {
  const Tensor indices = at::tensor(rows, at::kLong);
  RawRecords some{all.x.index_select(0, indices),
                  all.y.defined() ? all.y.index_select(0, indices) : all.y};
  for (std::size_t i = 0; !all.words.empty() && i < rows.size(); ++i)
    some.words.push_back(all.words[rows[i]]);
  return some;
}

void hold_out(RawSplits& splits, SplitHashes& hashes) {
  std::array<std::vector<std::int64_t>, 2> rows;
  for (std::int64_t row = 0; const std::uint64_t hash : std::exchange(hashes[0], {})) {
    rows.at(is_held_out(hash) ? 1 : 0).push_back(row++);
    hashes.at(is_held_out(hash) ? 1 : 0).push_back(hash);
  }
  splits.test = chosen(splits.train, rows[1]);
  splits.train = chosen(splits.train, rows[0]);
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

void encode_words(const RawSplits& splits, const std::string& task, Dataset& data) {
  if (task == "regression") refuse_key("data.task", "regression needs numbers for labels");
  LabelSet labels;
  std::vector<std::int64_t> all;
  for (const RawRecords* split : {&splits.train, &splits.test}) {
    for (const std::string& word : split->words) all.push_back(labels.add(parse_name(word)));
  }
  const std::vector<std::int64_t> numbers = labels.settle(data.summary);
  check_class_count(data.summary.outputs, std::ssize(all), task);
  for (std::int64_t& label : all) label = numbers[label];
  const Tensor both = at::tensor(all, at::kLong);
  data.train.y = both.slice(0, 0, data.train.size());
  data.test.y = both.slice(0, data.train.size());
}

/// Labels 0 to K − 1 stand for themselves, as in PyTorch. Any others are numbered in order.
void encode_labels(Dataset& data, const std::string& task) {
  const Tensor all = at::cat({data.train.y, data.test.y});
  const bool are_whole = all.dim() == 1 && all.eq(all.round()).all().item<bool>();
  if (task == "regression" || (task == "auto" && !are_whole)) {
    data.summary.outputs = all.numel() / all.size(0);
    for (Records* split : {&data.train, &data.test}) {
      split->y = split->y.to(at::kFloat).view({split->size(), data.summary.outputs});
    }
    return;
  }
  if (!are_whole) refuse("classification needs one whole number for each label");
  std::set<double> distinct;
  for (const double label : elements<const double>(all)) {
    if (distinct.insert(label).second && std::ssize(distinct) > max_classes) {
      refuse("y has over {} different labels; for a quantity, set data.task to \"regression\"",
             max_classes);
    }
  }
  check_class_count(std::ssize(distinct), all.size(0), task);
  if (*distinct.begin() >= 0 && *distinct.rbegin() < max_classes) {
    for (int label = 0; label < std::max(*distinct.rbegin(), 2.0); ++label) distinct.insert(label);
  }
  const std::vector<double> labels(distinct.begin(), distinct.end());
  for (const double label : labels) data.summary.classes.push_back(fmt::format("{}", label + 0.0));
  data.summary.outputs = std::ssize(labels);
  for (Records* split : {&data.train, &data.test}) {
    std::vector<std::int64_t> numbers;
    for (const double label : elements<const double>(split->y)) {
      numbers.push_back(std::ranges::lower_bound(labels, label) - labels.begin());
    }
    split->y = at::tensor(numbers, at::kLong);
  }
}

void describe_inputs(Dataset& data) {
  DataSummary& summary = data.summary;
  const Tensor& x = data.train.x;
  summary.input.shape = x.sizes().slice(1).vec();
  summary.encoding = {{"input", "as given"}};
  if (x.scalar_type() == at::kByte) summary.encoding["input"] = "pixels / 255";
  if (x.scalar_type() != at::kInt) {
    summary.kind = x.dim() == 4 ? DataSummary::Kind::image : DataSummary::Kind::array;
    return;
  }
  const auto greatest = [](const Tensor& ids) {
    return ids.numel() > 0 ? ids.max().item<std::int64_t>() : 0;
  };
  summary.kind = DataSummary::Kind::tokens;
  summary.encoding["input"] = "token ids";
  summary.input.is_tokens = true;
  // Only the held-out records may size a model. Rounding up leaves room for ids that they lack.
  summary.input.vocabulary = greatest(data.test.x) + 1;
  summary.vocabulary = static_cast<std::int64_t>(std::bit_ceil(
      static_cast<std::uint64_t>(std::max<std::int64_t>(summary.input.vocabulary * 9 / 8, 256))));
  data.greatest_token = std::max(greatest(x), greatest(data.test.x));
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
    sample.label = summary.is_regression() ? format_number(label)
                                           : summary.classes[static_cast<std::size_t>(label)];
    Tensor x = data.test.x[row].flatten();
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

RawSplits read_arrays(const fs::path& path, bool needs_labels, const Monitor& monitor) {
  const Format format = in_file(path, [&] { return format_of(path); });
  if (format == Format::cifar) return read_cifar_splits(path, monitor);
  return format == Format::idx ? read_idx_splits(path, needs_labels, monitor)
                               : read_numpy_splits(path, needs_labels, monitor);
}

Tensor tidy_inputs(const Tensor& raw, const std::string& channels) {
  if (raw.dim() == 0 || raw.numel() == 0) refuse("x is empty");
  Tensor x = raw.dim() == 1 ? raw.unsqueeze(1) : raw;
  const bool is_pixels = x.scalar_type() == at::kByte;
  if (!is_pixels && !x.is_floating_point()) {
    const Tensor ids = x.to(at::kLong);
    if (ids.min().item<std::int64_t>() < 0 || ids.max().item<std::int64_t>() >= 10'000'000) {
      refuse(
          "x holds integers, which are read as token ids, but some are negative or past 10 "
          "million; "
          "save measurements as floats and pixels as uint8");
    }
    return ids.to(at::kInt);
  }
  if (!is_pixels) x = x.to(at::kFloat);
  if (is_pixels && x.dim() == 3) return x.unsqueeze(1);
  if (x.dim() != 4 || channels == "first") return x;
  const bool looks_last =
      x.size(1) > 4 && (x.size(3) == 1 || x.size(3) == 3 || (is_pixels && x.size(3) == 4));
  return channels == "last" || looks_last ? x.movedim(3, 1).contiguous() : x;
}

Dataset load_array_data(const DataSpec& spec, const Monitor& monitor) {
  RawSplits splits = read_arrays(spec.train, true, monitor);
  if (!spec.test.empty()) {
    RawSplits other = read_arrays(spec.test, true, monitor);
    splits.test = std::move(other.test.x.defined() ? other.test : other.train);
  }
  const fs::path& test_path = spec.test.empty() ? spec.train : spec.test;
  const bool has_test = splits.test.x.defined() && spec.holds_out();
  splits.train = tidy(spec.train, std::move(splits.train), spec);
  const std::int64_t rows = splits.train.x.size(0);
  SplitHashes hashes{record_hashes(splits.train)};
  if (has_test) {
    splits.test = tidy(test_path, std::move(splits.test), spec);
    check_alike(test_path, splits);
    hashes[1] = record_hashes(splits.test);
  } else if (spec.holds_out()) {
    hold_out(splits, hashes);
  } else {
    splits.test = chosen(splits.train, {});
  }
  Dataset data = assemble_array_data(spec, splits);
  data.summary.rows = rows;
  if (!splits.notice.empty()) data.summary.remarks.push_back({splits.notice});
  for (const Records* split : {&data.train, &data.test}) {
    if (!split->x.is_floating_point() || split->x.sum().isfinite().item<bool>()) continue;
    data.summary.remarks.push_back(
        {.text = split == &data.train
                     ? "Some training records hold NaN or infinity, and will count as zero."
                     : "Some held-out records hold NaN or infinity, so their loss has no value.",
         .is_warning = true,
         .is_exact = true});
  }
  data.summary.encoding["channels"] = spec.channels;
  describe_split(std::move(hashes), has_test, data.summary);
  return data;
}

Dataset assemble_array_data(const DataSpec& spec, const RawSplits& splits) {
  Dataset data{{splits.train.x, splits.train.y}, {splits.test.x, splits.test.y}};
  in_file(spec.train, [&] {
    splits.train.y.defined() ? encode_labels(data, spec.task)
                             : encode_words(splits, spec.task, data);
  });
  describe_inputs(data);
  take_samples(data);
  name_classes(data.summary, splits.class_names);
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
