#include "engine/nn/graph/axis_rules.h"

#include <cctype>
#include <map>
#include <numeric>
#include <set>
#include <sstream>

namespace noisefloor::graph {
namespace {

/// What a rule reads, and the map that it fills in. Every axis starts as crossed.
struct Rule {
  const Node& node;
  const Graph& graph;
  const Call& call = node.call;
  std::int64_t result_rank = std::ssize(graph.values[node.results.at(0)].shape);
  AxisMap map;

  std::int64_t rank(std::size_t operand) const { return std::ssize(map.operands.at(operand)); }

  /// Sends `count` axes of an operand, from `first` on, to the result's axes from `to` on.
  void keep(std::size_t operand, std::int64_t first, std::int64_t count, std::int64_t to) {
    for (std::int64_t i = 0; i < count; ++i) map.operands.at(operand).at(first + i) = to + i;
  }
  /// Lines an operand's axes up with the result's from the right, as broadcasting does. The last
  /// `own` of its axes and the last `of_result` of the result's take no part.
  void broadcast(std::size_t operand, std::int64_t own = 0, std::int64_t of_result = 0) {
    const std::int64_t count = rank(operand) - own;
    keep(operand, 0, count, result_rank - of_result - count);
  }
  /// Keeps an operand's axes in order, but for `axes`, which a result of lower rank lacks.
  void keep_all_but(std::size_t operand, const Shape& axes) {
    std::set<std::int64_t> skipped;
    for (const std::int64_t axis : axes) skipped.insert(wrapped(axis, rank(operand)));
    for (std::int64_t axis = 0, to = 0; axis < rank(operand); ++axis) {
      if (!skipped.contains(axis)) keep(operand, axis, 1, to);
      to += !skipped.contains(axis) || result_rank >= rank(operand) ? 1 : 0;
    }
  }
};

void pointwise(Rule& r) {
  for (std::size_t i = 0; i < r.map.operands.size(); ++i) r.broadcast(i);
}

/// Works along the axes in its argument `dim` or `dims`, and along all if that names none.
void along_axes(Rule& r) {
  const Shape axes = r.call.integers(r.call["dims"].isNone() ? "dim" : "dims");
  for (std::size_t i = 0; i < r.map.operands.size() && !axes.empty(); ++i) {
    if (r.rank(i) == r.rank(0)) {
      r.keep_all_but(i, axes);
    } else if (r.call.name() == "select_scatter") {
      const std::int64_t axis = axes[0];
      r.keep(i, 0, axis, 0);
      r.keep(i, axis, r.rank(i) - axis, axis + 1);
    }
  }
}

/// The index's own axis goes where the axis that it picks from was.
void index_select(Rule& r) {
  const std::int64_t axis = wrapped(r.call["dim"].toInt(), r.rank(0));
  r.keep_all_but(0, {axis});
  r.keep(1, 0, r.rank(1), axis);
}

void gather(Rule& r) {
  r.keep_all_but(0, r.call.integers("dim"));
  r.broadcast(1);
}

void stack(Rule& r) {
  const std::int64_t axis = wrapped(r.call["dim"].toInt(), r.result_rank);
  for (std::size_t i = 0; i < r.map.operands.size(); ++i) {
    r.keep(i, 0, axis, 0);
    r.keep(i, axis, r.rank(i) - axis, axis + 1);
  }
}

void permute(Rule& r) {
  for (std::int64_t to = 0; const std::int64_t axis : r.call.integers("dims"))
    r.keep(0, axis, 1, to++);
}

void diagonal(Rule& r) { r.keep_all_but(0, {r.call["dim1"].toInt(), r.call["dim2"].toInt()}); }

void unfold(Rule& r) { r.keep_all_but(0, r.call.integers("dimension")); }

void keep_all_but_last(Rule& r, std::int64_t count) {
  r.keep(0, 0, std::max<std::int64_t>(r.rank(0) - count, 0), 0);
}

template <int count>
void on_last_axes(Rule& r) {
  keep_all_but_last(r, count);
}

/// Pools, pads or resamples as many last axes as its name says, as max_pool2d does two.
void on_spatial_axes(Rule& r) {
  const std::string name = r.call.name();
  keep_all_but_last(r, name.at(name.find_first_of("123")) - '0');
}

void pad(Rule& r) {
  const Shape widths = r.call.integers("pad");
  for (std::int64_t axis = 0; axis < r.rank(0); ++axis) {
    const auto at = static_cast<std::size_t>(2 * (r.rank(0) - 1 - axis));
    if (at >= widths.size() || (widths[at] == 0 && widths.at(at + 1) == 0))
      r.keep(0, axis, 1, axis);
  }
}

void layer_norm(Rule& r) { keep_all_but_last(r, std::ssize(r.call.integers("normalized_shape"))); }

void on_each_first_entry(Rule& r) { r.keep(0, 0, 1, 0); }

/// Without an axis of its own for the batch, a convolution takes the first for its channels.
void convolution(Rule& r) {
  if (r.rank(0) == r.rank(1)) on_each_first_entry(r);
}

void grid_sample(Rule& r) {
  r.keep(0, 0, 1, 0);
  r.keep(1, 0, 1, 0);
}

void embedding(Rule& r) { r.keep(1, 0, r.rank(1), 0); }

void prelu(Rule& r) { r.broadcast(0); }

void linear(Rule& r) {
  keep_all_but_last(r, 1);
  if (r.rank(1) != 2) return;
  r.keep(1, 0, 1, r.result_rank - 1);
  if (r.map.operands.size() > 2) r.broadcast(2);
}

void bilinear(Rule& r) {
  r.broadcast(0, 1, 1);
  r.broadcast(1, 1, 1);
}

void matmul(Rule& r) {
  const std::int64_t rows = r.rank(0) > 1 ? 1 : 0;
  const std::int64_t columns = r.rank(1) > 1 ? 1 : 0;
  r.broadcast(0, 1 + rows, rows + columns);
  r.broadcast(1, 1 + columns, rows + columns);
  r.keep(0, r.rank(0) - 2, rows, r.result_rank - 1 - columns);
  r.keep(1, r.rank(1) - 1, columns, r.result_rank - 1);
}

void distances(Rule& r) {
  r.broadcast(0, 1, 1);
  r.broadcast(1, 2, 2);
  r.keep(1, r.rank(1) - 2, 1, r.result_rank - 1);
}

/// For operators such as cosine_similarity, which broadcast and then reduce along `dim`.
void between_pairs(Rule& r) {
  if (r.rank(0) != r.rank(1)) return;
  const std::int64_t axis = r.call["dim"].isNone() ? -1 : r.call["dim"].toInt();
  r.keep_all_but(0, {axis});
  r.keep_all_but(1, {axis});
}

/// A term's letters, with a digit for each axis that "..." stands for, counted from the right.
std::string subscripts(std::string term, std::int64_t rank) {
  const std::size_t dots = term.find("...");
  if (dots == std::string::npos) return term;
  std::string digits;
  for (std::int64_t i = rank - (std::ssize(term) - 3); i > 0; --i)
    digits += static_cast<char>('0' + i);
  return term.replace(dots, 3, digits);
}

void einsum(Rule& r) {
  std::string equation = r.call["equation"].toStringRef();
  std::erase(equation, ' ');
  const std::size_t arrow = equation.find("->");
  std::string result = arrow == std::string::npos ? "" : equation.substr(arrow + 2);
  if (arrow == std::string::npos) {
    for (const char letter : equation) {
      if (std::isalpha(static_cast<unsigned char>(letter)) != 0 &&
          std::ranges::count(equation, letter) == 1)
        result += letter;
    }
    std::ranges::sort(result);
    result.insert(0, "...");
  }
  result = subscripts(result, r.result_rank);
  std::istringstream terms(equation.substr(0, arrow));
  std::size_t operand = 0;
  for (std::string term; std::getline(terms, term, ','); ++operand) {
    term = subscripts(term, r.rank(operand));
    for (std::int64_t axis = 0; axis < std::ssize(term); ++axis) {
      const std::size_t to = result.find(term[axis]);
      if (to != std::string::npos && std::ranges::count(term, term[axis]) == 1)
        r.keep(operand, axis, 1, static_cast<std::int64_t>(to));
    }
  }
}

/// The axis along which a constant index counts from 0 to `size` − 1, and is otherwise of size 1.
std::optional<std::int64_t> counting_axis(const Tensor& index, std::int64_t size) {
  if (!index.defined() || index.numel() != size ||
      !index.flatten().equal(at::arange(size, index.options())))
    return {};
  const Shape sizes = index.sizes().vec();
  const auto found = std::ranges::find(sizes, size);
  return found == sizes.end() ? std::nullopt : std::optional(found - sizes.begin());
}

/// The map of `self[indices]`, whose result has `rank` axes, for operand 0 and the indices.
void advanced_index(Rule& r, std::int64_t rank) {
  std::map<std::int64_t, std::size_t> operand_at;
  std::int64_t index_rank = 0;
  for (std::int64_t axis = 0; const IValue& index : r.call["indices"].toListRef()) {
    if (index.isTensor() && index.toTensor().defined()) {
      if (index.toTensor().scalar_type() == at::kBool ||
          index.toTensor().scalar_type() == at::kByte)
        r.node.origin.refuse(
            "picks entries by a mask, which joins those of all the examples; use torch.where");
      operand_at[axis] = r.node.index_of(index.toTensor());
      index_rank = std::max(index_rank, index.toTensor().dim());
    }
    ++axis;
  }
  if (operand_at.empty()) return;
  // The indices' axes stand where the indexed ones stood if those are adjacent, and else first.
  const bool are_adjacent =
      operand_at.rbegin()->first - operand_at.begin()->first + 1 == std::ssize(operand_at);
  const std::int64_t start = are_adjacent ? operand_at.begin()->first : 0;
  for (std::int64_t axis = 0, to = 0; axis < r.rank(0); ++axis) {
    if (!operand_at.contains(axis)) {
      if (to == start) to += index_rank;
      r.keep(0, axis, 1, std::min(to++, rank - 1));
      continue;
    }
    const std::size_t operand = operand_at[axis];
    const std::int64_t first = start + index_rank - r.rank(operand);
    r.keep(operand, 0, r.rank(operand), first);
    if (const auto counts = counting_axis(r.graph.values[r.node.operands[operand]].constant,
                                          r.call.self().size(axis))) {
      r.keep(0, axis, 1, first + *counts);
      r.map.counters.push_back(operand);
    }
  }
}

void index(Rule& r) { advanced_index(r, r.result_rank); }

/// `self[indices] = values`. An axis of the selection goes back to the axis of self that it is
/// from.
void index_put(Rule& r) {
  std::int64_t rank = r.rank(0);
  std::int64_t index_rank = 0;
  const std::size_t values = r.map.operands.size() - 1;
  for (std::size_t i = 1; i < values; ++i, --rank) index_rank = std::max(index_rank, r.rank(i));
  advanced_index(r, rank + index_rank);
  r.keep(values, 0, r.rank(values), rank + index_rank - r.rank(values));
  const Shape of_self = r.map.operands[0];
  for (Shape& axes : r.map.operands) {
    for (std::int64_t& axis : axes) {
      const auto found = std::ranges::find(of_self, axis);
      axis = axis == crossed || found == of_self.end() ? crossed : found - of_self.begin();
    }
  }
}

/// Reads across every axis. It is allowed on weights and constants.
void across_all(Rule& /*rule*/) {}

using Fill = void (*)(Rule&);

std::map<std::string, Fill> all_rules() {
  std::map<std::string, Fill> table;
  const auto add = [&](Fill fill, const std::string& names) {
    std::istringstream words(names);
    for (std::string name; words >> name;) table[name] = fill;
  };
  // Most pointwise operators are known by their tag.
  add(pointwise,
      "expand to detach dropout rand randn where masked_fill gelu hardswish hardsigmoid hardtanh "
      "relu6 "
      "leaky_relu elu selu celu silu mish softplus softshrink hardshrink log_sigmoid threshold "
      "rsub "
      "floor_divide __and__ __or__ __xor__ __lshift__ __rshift__ isfinite isclose multiply divide "
      "subtract negative absolute clip square greater less not_equal greater_equal less_equal "
      "special_erf special_expit polar complex real imag arctan");
  add(along_axes,
      "sum mean prod amax amin max min argmax argmin any all var std var_mean std_mean logsumexp "
      "nansum nanmean median mode kthvalue aminmax count_nonzero norm linalg_vector_norm "
      "linalg_norm "
      "softmax _softmax _safe_softmax log_softmax _log_softmax glu cumsum cumprod cummax cummin "
      "logcumsumexp diff sort argsort topk flip roll cat slice select slice_scatter select_scatter "
      "scatter scatter_add scatter_reduce take_along_dim index_add index_copy index_fill fft_fft "
      "fft_ifft fft_rfft fft_irfft fft_fft2 fft_ifft2 fft_rfft2 fft_irfft2 fft_fftn fft_ifftn "
      "fft_rfftn "
      "fft_irfftn _fft_r2c _fft_c2r _fft_c2c");
  add(on_spatial_axes,
      "max_pool1d max_pool2d max_pool3d max_pool1d_with_indices max_pool2d_with_indices "
      "max_pool3d_with_indices avg_pool1d avg_pool2d avg_pool3d adaptive_avg_pool1d "
      "adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d "
      "adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d reflection_pad1d "
      "reflection_pad2d "
      "reflection_pad3d replication_pad1d replication_pad2d replication_pad3d upsample_nearest1d "
      "upsample_nearest2d upsample_nearest3d _upsample_nearest_exact2d upsample_linear1d "
      "upsample_bilinear2d upsample_bicubic2d upsample_trilinear3d _upsample_bilinear2d_aa "
      "_upsample_bicubic2d_aa");
  add(convolution,
      "conv1d conv2d conv3d convolution conv_transpose1d conv_transpose2d conv_transpose3d");
  add(on_each_first_entry, "group_norm channel_shuffle lstm gru rnn_tanh rnn_relu");
  add(on_last_axes<0>, "one_hot view_as_real");
  add(on_last_axes<1>, "view_as_complex");
  add(on_last_axes<2>, "tril triu col2im");
  add(on_last_axes<3>, "im2col pixel_shuffle pixel_unshuffle");
  add(pad, "pad constant_pad_nd");
  add(grid_sample, "grid_sampler grid_sampler_2d grid_sampler_3d");
  add(distances, "cdist _cdist_forward");
  add(between_pairs, "cosine_similarity pairwise_distance");
  add(across_all,
      "reshape as_strided masked_scatter _pdist_forward pdist outer meshgrid trace diag "
      "repeat_interleave");
  table.insert({{"index_select", index_select},
                {"gather", gather},
                {"stack", stack},
                {"permute", permute},
                {"diagonal", diagonal},
                {"unfold", unfold},
                {"layer_norm", layer_norm},
                {"embedding", embedding},
                {"prelu", prelu},
                {"linear", linear},
                {"bilinear", bilinear},
                {"matmul", matmul},
                {"einsum", einsum},
                {"index", index},
                {"_unsafe_index", index},
                {"index_put", index_put}});
  return table;
}

Fill find_rule(const Call& call) {
  static const std::map<std::string, Fill> rules = all_rules();
  const c10::FunctionSchema& schema = call.op.schema();
  const bool has_one_tensor =
      schema.returns().size() == 1 && schema.returns()[0].type()->kind() == c10::TensorType::Kind;
  if (schema.is_mutable() || (call.name() == "where" && !has_one_tensor)) return nullptr;
  if (has_one_tensor && call.op.hasTag(at::Tag::pointwise) &&
      !call.op.hasTag(at::Tag::nondeterministic_seeded))
    return pointwise;
  const auto found = rules.find(call.name());
  return found == rules.end() ? nullptr : found->second;
}

}  // namespace

void refuse_unknown(const Origin& origin) {
  origin.refuse("is not one that Noisefloor can follow the examples through");
}

void check_has_rule(const Call& call, const Origin& origin) {
  if (find_rule(call) != nullptr) return;
  if (call.op.hasTag(at::Tag::dynamic_output_shape) ||
      call.op.hasTag(at::Tag::data_dependent_output) || call.name() == "item")
    origin.refuse("gives a size or a number that depends on the values of the whole batch");
  refuse_unknown(origin);
}

AxisMap axis_map(const Node& node, const Graph& graph) {
  Rule rule{node, graph};
  for (const ValueId operand : node.operands)
    rule.map.operands.emplace_back(graph.values[operand].shape.size(), crossed);
  find_rule(node.call)(rule);
  return std::move(rule.map);
}

}  // namespace noisefloor::graph
