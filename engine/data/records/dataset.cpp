#include "engine/data/records/dataset.h"

#include <numeric>

#include "engine/base/record_files.h"
#include "engine/compute/gpu/driver.h"
#include "engine/compute/kernels/dispatch.h"
#include "engine/data/records/holdout.h"
#include "engine/data/records/large_tensor.h"

namespace noisefloor {

Tensor OneHot::expanded(const Tensor& stored) const {
  if (!uses_simd(stored)) {
    const Tensor values = stored.index_select(1, sources);
    return at::where(numbers > 0, (values == numbers).to(at::kFloat), values);
  }
  const std::int64_t width = sources.size(0);
  const auto columns = elements<const std::int64_t>(sources);
  const auto categories = elements<const float>(numbers);
  Tensor inputs = at::zeros({stored.size(0), width}, stored.options());
  const auto from = elements<const float>(stored);
  const auto to = elements<float>(inputs);
  const std::size_t stride = stored.size(1);
  for (std::int64_t first = 0; first < width; ++first) {
    if (categories[first] > 1) continue;
    for (std::size_t i = columns[first], place = first; i < from.size();
         i += stride, place += width) {
      if (categories[first] == 0) {
        to[place] = from[i];
      } else if (from[i] > 0) {
        to[place + static_cast<std::size_t>(from[i]) - 1] = 1;
      }
    }
  }
  return inputs;
}

Records Records::to(at::Device device, bool leaves_inputs) const {
  Records moved = *this;
  for (Tensor* part :
       {&moved.x, &moved.places, &moved.y, &moved.one_hot.sources, &moved.one_hot.numbers}) {
    const bool stays = leaves_inputs && (part == &moved.x || part == &moved.places);
    if (part->defined() && !stays) *part = part->to(device);
  }
  return moved;
}

Tensor Records::stored(const Tensor& indices, std::int64_t length) const {
  const Tensor own = gpu::upload(indices, x.device());
  return (length > 0 ? x.narrow(1, 0, length) : x)
      .index_select(0, places.defined() ? places.index_select(0, own) : own);
}

Records Records::only(const Tensor& indices, bool may_share) const {
  const auto chosen = [&](const Tensor& all) {
    return all.defined() ? all.index_select(0, indices) : all;
  };
  Records some{.x = x,
               .y = chosen(y),
               .lengths = chosen(lengths),
               .places = chosen(places),
               .one_hot = one_hot};
  if (places.defined() || (indices.size(0) == size() && indices.equal(at::arange(size()))))
    return some;
  const bool are_tokens = !x.is_floating_point() && x.scalar_type() != at::kByte;
  if (may_share && !are_tokens && std::cmp_greater(x.nbytes(), RecordFolder::sizes().least_kept)) {
    some.places = indices;
  } else {
    some.x = convert_rows(indices, [&](const Tensor& part) { return x.index_select(0, part); });
  }
  return some;
}

Records Records::rows(const Tensor& indices, std::int64_t length) const {
  Tensor inputs = gpu::upload(stored(indices, length), device());
  if (one_hot) inputs = one_hot.expanded(inputs);
  if (inputs.scalar_type() == at::kByte) {
    inputs = inputs.to(at::kFloat).div_(255);
  } else if (!inputs.is_floating_point()) {
    inputs = inputs.to(at::kLong);
  }
  return {inputs, y.defined() ? y.index_select(0, gpu::upload(indices, device())) : y};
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
    const Tensor starts = split.starts;
    split = split.only(at::tensor(order, at::kLong));
    split.starts = starts;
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
  const Tensor& own_test =
      data.test.x.is_same(data.train.x) && data.test.places.defined() ? Tensor() : data.test.x;
  for (const Tensor& part :
       {data.train.x, data.train.y, own_test, data.test.y, data.train.starts, data.test.starts,
        data.train.places, data.test.places, data.train.one_hot.numbers}) {
    if (!part.defined()) continue;
    const Tensor dense = part.contiguous();
    hash += fmt::format(
        "{:016x}", record_hash({static_cast<const char*>(dense.const_data_ptr()), dense.nbytes()}));
  }
  return hash;
}

std::string expanded_hash(const Dataset& data) {
  const auto expanded = [](const Records& records) {
    return records.with_inputs(convert_rows(at::arange(records.size()), [&](const Tensor& indices) {
      return records.one_hot ? records.rows(indices).x : records.stored(indices);
    }));
  };
  return encoded_hash({expanded(data.train), expanded(data.test)});
}

}  // namespace noisefloor
