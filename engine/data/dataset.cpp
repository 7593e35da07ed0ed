#include "engine/data/dataset.h"

#include <numeric>

#include "engine/base/text.h"
#include "engine/data/arrays/array_data.h"
#include "engine/data/catalogue.h"
#include "engine/data/description.h"
#include "engine/data/holdout.h"
#include "engine/data/images/image_data.h"
#include "engine/data/summarise.h"
#include "engine/data/table/table_data.h"
#include "engine/pretrained/base_model.h"

namespace noisefloor {
namespace {

Dataset read_dataset(const DataSpec& spec, const Tokenizer& tokenizer, const Monitor& monitor) {
  const auto family = [](const fs::path& path) {
    const Format format = in_file(path, [&] { return format_of(path); });
    if (format == Format::image)
      refuse("{}: it is one picture; open the folder that has a folder for each class",
             path.string());
    return is_table(format)                 ? Format::delimited
           : format == Format::image_folder ? format
                                            : Format::numpy;
  };
  const Format format = family(spec.train);
  if (!spec.test.empty() && family(spec.test) != format)
    refuse_key("data.test", "{} and {} must both be tables, pictures or arrays",
               spec.train.string(), spec.test.string());
  if (format == Format::delimited) return load_table_data(spec, monitor, tokenizer);
  const bool declares_classes = spec.schema.size() == 1 && spec.schema[0].contains("categories");
  for (const auto& [key, value] : {std::pair("data.label", spec.label),
                                   {"data.schema", declares_classes ? Json() : spec.schema},
                                   {"data.group", spec.group}}) {
    if (!value.is_null())
      refuse_key(key, "{} is about columns, but {} is not a table", key, spec.train.string());
  }
  return format == Format::image_folder ? load_image_data(spec, monitor)
                                        : load_array_data(spec, monitor);
}

Dataset read_own(const DataSpec& spec, const Tokenizer& tokenizer, const Monitor& monitor) {
  std::vector<Remark> remarks;
  DataSpec found = with_splits_found(spec, remarks);
  Dataset data;
  try {
    data = read_dataset(found, tokenizer, monitor);
  } catch (const InputError& error) {
    // A contest's test file has no labels.
    if (error.key() != "data.test" || !spec.test.empty()) throw;
    remarks.push_back({fmt::format("The folder's test file is left out: {}.", error.what())});
    found.test.clear();
    data = read_dataset(found, tokenizer, monitor);
  }
  data.summary.remarks.insert(data.summary.remarks.end(), remarks.begin(), remarks.end());
  return data;
}

Dataset read_builtin(DataSpec spec, const Tokenizer& tokenizer, const Monitor& monitor) {
  const BuiltinData& builtin = find_builtin(spec.builtin);
  spec.train = find_copy(builtin, monitor);
  if (spec.train.empty()) {
    refuse_key(needs_download_key,
               "{0} is not on this machine yet ({1} MB); press Download, or run: noisefloor-cli "
               "download {0}",
               builtin.name, builtin.download_megabytes());
  }
  Dataset data = read_dataset(spec, tokenizer, monitor);

  data.summary.credit = builtin.credit;
  name_classes(data.summary, builtin.class_names);
  return data;
}

}  // namespace

Records Records::rows(const Tensor& indices, std::int64_t length) const {
  Tensor inputs = (length > 0 ? x.narrow(1, 0, length) : x).index_select(0, indices);
  if (inputs.scalar_type() == at::kByte) {
    inputs = inputs.to(at::kFloat).div_(255);
  } else if (!inputs.is_floating_point()) {
    inputs = inputs.to(at::kLong);
  }
  return {inputs, y.defined() ? y.index_select(0, indices) : y};
}

Tensor Records::weights() const {
  Tensor result = at::ones({size()}, at::kDouble);
  if (!starts.defined()) return result;
  const auto firsts = elements<const std::int64_t>(starts);
  for (std::size_t i = 1; i < firsts.size(); ++i) {
    const std::int64_t count = firsts[i] - firsts[i - 1];
    std::fill_n(result.data_ptr<double>() + firsts[i - 1], count, 1 / static_cast<double>(count));
  }
  return result;
}

void arrange_rows(Dataset& data, const std::array<std::vector<std::int64_t>, 2>& persons) {
  for (std::size_t side = 0; side < 2; ++side) {
    Records& split = side == 0 ? data.train : data.test;
    const std::vector<std::int64_t>& person = persons.at(side);
    std::vector<std::int64_t> order(split.size());
    std::iota(order.begin(), order.end(), 0);
    if (!split.y.is_floating_point()) {
      const auto labels = elements<const std::int64_t>(split.y);
      std::erase_if(order, [&](std::int64_t row) { return labels[row] < 0; });
    }
    if (!person.empty()) {
      std::ranges::stable_sort(order, {}, [&](std::int64_t row) { return person[row]; });
      std::vector<std::int64_t> starts;
      for (std::int64_t i = 0; i < std::ssize(order); ++i) {
        if (i == 0 || person[order[i]] != person[order[i - 1]]) starts.push_back(i);
      }
      starts.push_back(std::ssize(order));
      if (starts.size() <= order.size()) split.starts = at::tensor(starts, at::kLong);
    }
    if (std::ssize(order) == split.size() && std::ranges::is_sorted(order)) continue;
    const Tensor places = at::tensor(order, at::kLong);
    split.x = split.x.index_select(0, places);
    split.y = split.y.index_select(0, places);
    if (side == 0 || data.test_groups.empty()) continue;
    for (std::int64_t& row : order) row = data.test_groups[row];
    data.test_groups = std::move(order);
  }
}

Dataset encode_as(const Dataset& read, DataSummary prepared, const Monitor& monitor) {
  const DataSummary& exact = read.summary;
  const bool is_same = prepared.encoding == exact.encoding && prepared.classes == exact.classes &&
                       prepared.groups == exact.groups;
  Dataset data = is_same ? read : Dataset{.features = read.features, .source = read.source};
  data.summary = std::move(prepared);
  data.summary.identity = exact.identity;
  if (is_same) return data;
  read.source->encode(data, monitor);
  if (read.unfitted_base) pretrained::attach(read.unfitted_base, data);
  return data;
}

std::string encoded_hash(const Dataset& data) {
  std::string hash;
  for (const Tensor& part : {data.train.x, data.train.y, data.test.x, data.test.y,
                             data.train.starts, data.test.starts}) {
    if (!part.defined()) continue;
    const Tensor dense = part.contiguous();
    hash += fmt::format(
        "{:016x}", record_hash({static_cast<const char*>(dense.const_data_ptr()), dense.nbytes()}));
  }
  return hash;
}

Dataset load_dataset(const DataSpec& spec, const Monitor& monitor) {
  if (!spec.holds_out() && !spec.test.empty())
    refuse_key(
        "data.public",
        R"(with data.public set to "schema" every record is trained on, so there is no test file; leave one of the two out)");
  std::shared_ptr<const pretrained::BaseModel> base;
  if (!spec.pretrained.empty())
    base = std::make_shared<pretrained::BaseModel>(pretrained::load_base(spec.pretrained, monitor));
  const Tokenizer tokenizer = base ? base->tokenizer : nullptr;
  Dataset data = spec.builtin.empty() ? read_own(spec, tokenizer, monitor)
                                      : read_builtin(spec, tokenizer, monitor);
  if (base) pretrained::attach(base, data);
  DataSummary& summary = data.summary;
  summary.name = data_name(spec);
  summary.protection = spec.protection();
  summary.holds_out = spec.holds_out();
  summary.encoding["input_shape"] = summary.input.shape;
  const std::string source = spec.builtin.empty() ? spec.train.string() : spec.builtin;
  if (data.train.size() == 0) refuse("{}: no record is left to train on", source);
  if (summary.classes.size() == 1) {
    throw TableError(
        InputError(fmt::format(
            "{}: every record has the label {}, so there is nothing to learn; see data.label",
            source, in_quotes(summary.classes[0]))),
        std::make_shared<DataSummary>(summary));
  }
  if (summary.protection == Protection::none) {
    summary.train_records = data.train.units();
    summary.test_records = data.test.units();
    summary.person_question.clear();
  }
  if (!summary.person_question.empty())
    summary.remarks.push_back({summary.person_question, true, "data.person"});
  summary.class_counts.resize(summary.classes.size());
  if (!summary.is_regression()) {
    for (const std::int64_t label : elements<const std::int64_t>(data.test.y))
      ++summary.class_counts[label];
  }
  return data;
}

DataSummary summarise_data(const DataSpec& spec, const Monitor& monitor) {
  return load_dataset(spec, monitor).summary;
}

}  // namespace noisefloor
