#include "engine/data/records/dataset.h"

#include <numeric>

#include "engine/data/records/holdout.h"

namespace noisefloor {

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
    if (!split.y.is_floating_point() && split.y.dim() == 1) {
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
  // The model applies the ramps, so they change no encoded row.
  Json encoding = prepared.encoding;
  if (encoding.contains("ramps")) encoding.erase("ramps");
  const bool is_same = encoding == exact.encoding && prepared.classes == exact.classes &&
                       prepared.groups == exact.groups;
  Dataset data = is_same ? read : Dataset{.source = read.source};
  data.summary = std::move(prepared);
  data.summary.identity = exact.identity;
  if (!is_same) read.source->encode(data, monitor);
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

}  // namespace noisefloor
