#include "engine/nn/graph/decompositions.h"

#include <set>

#include "engine/nn/graph/program.h"
#include "engine/nn/layers/normalization.h"

namespace noisefloor::graph {
namespace {

/// What is added to a score that attention may not read. It is finite, so that no row is all NaN.
constexpr double masked_score = -1e30;

Tensors cast(Tracer& t, const Call& call) {
  const Tensor other = call.tensor("other");
  if (other.defined()) return {t.cast(call.self(), other.scalar_type())};
  return {call["dtype"].isNone() ? call.self() : t.cast(call.self(), call["dtype"].toScalarType())};
}

Tensor broadcast(Tracer& t, const Tensor& x, const Tensor& like) {
  return x.sizes() == like.sizes() ? x : t("expand", {x, like.sizes().vec()});
}

Tensors copy(Tracer& t, const Call& call) {
  const Tensor source = call.arguments.at(1).isTensor()
                            ? call.arguments[1].toTensor()
                            : at::full({}, call.arguments[1].toScalar(), call.self().options());
  return {broadcast(t, t.cast(source, call.self().scalar_type()), call.self())};
}

/// Repeats each axis by a new axis beside it, which comes `after` it to repeat single entries.
Tensor repeated(Tracer& t, const Tensor& x, Shape times, bool after) {
  Shape shape = x.sizes().vec();
  if (times.size() < shape.size()) times.insert(times.begin(), shape.size() - times.size(), 1);
  shape.insert(shape.begin(), times.size() - shape.size(), 1);
  Shape spread;
  Shape expanded;
  for (std::size_t i = 0; i < shape.size(); ++i) {
    spread.insert(spread.end(), {after ? shape[i] : 1, after ? 1 : shape[i]});
    expanded.insert(expanded.end(), {after ? shape[i] : times[i], after ? times[i] : shape[i]});
    shape[i] = element_count(Shape{shape[i], times[i]});
  }
  return t.reshape(t("expand", {t.reshape(x, spread), expanded}), shape);
}

Tensors repeat(Tracer& t, const Call& call) {
  return {repeated(t, call.self(), call.arguments.at(1).toIntVector(), false)};
}

Tensors repeat_interleave(Tracer& t, const Call& call) {
  if (!call["repeats"].isInt() || call["dim"].isNone()) return t.record(call);
  Shape times(call.self().dim(), 1);
  times.at(wrapped(call["dim"].toInt(), call.self().dim())) = call["repeats"].toInt();
  return {repeated(t, call.self(), times, true)};
}

/// An empty tensor of one axis may be joined to any others, and adds nothing.
Tensors concatenate(Tracer& t, const Call& call) {
  Tensors parts = call.operands();
  std::erase_if(parts, [](const Tensor& part) { return part.dim() == 1 && part.numel() == 0; });
  if (parts.size() == 1) return {t.reshape(parts[0], parts[0].sizes().vec())};
  return parts.empty() ? t.record(call) : Tensors{t("cat", {parts, call["dim"]})};
}

/// A product with a matrix on the right is a linear layer, for which there is a quick rule.
Tensor multiplied(Tracer& t, const Tensor& a, const Tensor& b, const Tensor& bias = {}) {
  return b.dim() == 2 ? t("linear", {a, t.transpose(b, 0, 1), bias.defined() ? bias : IValue()})
                      : t("matmul", {a, b});
}

Tensors matrix_product(Tracer& t, const Call& call) {
  return {multiplied(t, call.self(), call.arguments.at(1).toTensor())};
}

Tensors added_product(Tracer& t, const Call& call) {
  const Tensors all = call.operands();
  const double beta = call["beta"].toScalar().toDouble();
  const double alpha = call["alpha"].toScalar().toDouble();
  if (alpha == 1 && beta == 1 && all.at(2).dim() == 2 && all[0].sizes() == all[2].sizes().slice(1))
    return {multiplied(t, all[1], all[2], all[0])};
  const Tensor scaled = t.mul(multiplied(t, all.at(1), all.at(2)), alpha);
  return {beta == 0 ? scaled : t("add.Tensor", {scaled, all[0], beta})};
}

Tensors attention(Tracer& t, const Call& call) {
  const Tensor query = call.tensor("query");
  const auto for_each_head = [&](const Tensor& x) {
    if (!call["enable_gqa"].toBool() || x.size(-3) == query.size(-3)) return x;
    Shape times(x.dim(), 1);
    times.at(x.dim() - 3) = query.size(-3) / std::max<std::int64_t>(x.size(-3), 1);
    return repeated(t, x, times, true);
  };
  const Tensor key = for_each_head(call.tensor("key"));
  const double scale = call["scale"].isNone() ? 1 / std::sqrt(static_cast<double>(query.size(-1)))
                                              : call["scale"].toDouble();
  Tensor scores = t("matmul", {t.mul(query, scale), t.transpose(key, -1, -2)});
  Tensor mask = call["is_causal"].toBool()
                    ? at::ones({query.size(-2), key.size(-2)}, at::kBool).tril()
                    : call.tensor("attn_mask");
  Tensor reads_any;
  if (mask.defined()) {
    const bool is_bool = mask.scalar_type() == at::kBool;
    reads_any =
        t("any.dim", {is_bool ? mask : t("ne.Scalar", {mask, -double{INFINITY}}), -1, true});
    mask = is_bool ? t("where.Scalar", {mask, 0.0, masked_score})
                   : t("clamp_min", {mask, masked_score});
    scores = t.add(scores, mask);
  }
  const Tensor weights = t.dropout(t("softmax.int", {scores, -1}), call["dropout_p"].toDouble());
  const Tensor result = t("matmul", {weights, for_each_head(call.tensor("value"))});
  // PyTorch gives zeros for a position that may read nothing.
  if (!mask.defined() || (t.is_constant(reads_any) && reads_any.all().item<bool>()))
    return {result};
  return {t.mul(result, t.cast(reads_any, at::kFloat))};
}

Tensors dropout(Tracer& t, const Call& call) {
  const bool is_on = call["train"].isNone() || call["train"].toBool();
  return {t.dropout(call.self(), is_on ? call["p"].toDouble() : 0)};
}

Tensors channel_dropout(Tracer& t, const Call& call) {
  if (!call["train"].toBool()) return {call.self()};
  Shape shape = call.self().sizes().vec();
  std::fill(shape.begin() + std::min<std::int64_t>(2, std::ssize(shape)), shape.end(), 1);
  return {t.mul(call.self(), t.dropout(at::ones(shape, at::kFloat), call["p"].toDouble()))};
}

/// Outside training, each random value is its mean.
Tensors random_values(Tracer& t, const Call& call) {
  const std::string name = call.name();
  const Shape shape = call["size"].isNone() ? call.self().sizes().vec() : call.integers("size");
  if (element_count(shape) > max_tensor_values)
    t.origin.refuse("makes a tensor of over 2^31 values");
  const auto drawn = [&](const char* op, double mean) {
    return t.record_as(make_call(op, {shape}), at::full(shape, mean, at::kFloat));
  };
  const auto number = [&](const char* key, double usual) {
    return call[key].isNone() ? usual : call[key].toDouble();
  };
  if (name == "bernoulli") {
    if (call["p"].isDouble()) {
      const double p = call["p"].toDouble();
      return {t.mul(t.dropout(at::ones(shape, at::kFloat), 1 - p), p)};
    }
    const Tensor chance = call["p"].isTensor() ? call.tensor("p") : call.self();
    return {t.cast(t("lt.Tensor", {drawn("rand", 0.5), chance}), at::kFloat)};
  }
  if (name.starts_with("randn") || name.starts_with("normal"))
    return {t.add(t.mul(drawn("randn", 0), number("std", 1)), number("mean", 0))};
  return {t.add(t.mul(drawn("rand", 0.5), number("to", 1) - number("from", 0)), number("from", 0))};
}

Tensors layer_norm(Tracer& t, const Call& call) {
  return {t("layer_norm",
            {call.self(), call["normalized_shape"], call["weight"], call["bias"], call["eps"]})};
}

Tensors group_norm(Tracer& t, const Call& call) {
  return {t("group_norm", {call.self(), call["group"], call["weight"], call["bias"], call["eps"]})};
}

Tensor with_frozen_statistics(Tracer& t, const Call& call) {
  const Tensor& x = call.self();
  if (call["running_mean"].isNone()) {
    t.origin.refuse(R"(has no running statistics to freeze; set model.batch_norm to "group_norm")",
                    "model.batch_norm");
  }
  Tensor scale = t("rsqrt", {t.add(call["running_var"], call["eps"])});
  if (!call["weight"].isNone()) scale = t.mul(scale, call["weight"]);
  Tensor shift = t("neg", {t.mul(scale, call["running_mean"])});
  if (!call["bias"].isNone()) shift = t.add(shift, call["bias"]);
  Shape shape(x.dim() - 1, 1);
  shape.at(0) = x.size(1);
  return t.add(t.mul(x, t.reshape(scale, shape)), t.reshape(shift, shape));
}

/// The results after the first are the batch's statistics, which nothing may read.
Tensors batch_norm(Tracer& t, const Call& call) {
  const Tensor& x = call.self();
  if (call["training"].isNone() || !call["training"].toBool() || t.batch_norm == "frozen")
    return {with_frozen_statistics(t, call)};
  if (t.batch_norm != "group_norm") {
    t.origin.refuse(
        "mixes the examples of a batch, and its running statistics leak the records; either breaks "
        R"(the guarantee. Set model.batch_norm to "group_norm", which suits a new model, or to )"
        R"("frozen", which keeps the statistics of a pretrained one)",
        "model.batch_norm");
  }
  // The user's model has to get the same replacement, which is clear only for the plain modules.
  if (!t.origin.type.starts_with("BatchNorm") ||
      t.origin.type.size() != std::string_view("BatchNorm1d").size())
    t.origin.refuse(
        R"(is not in a plain BatchNorm module, so it cannot be replaced; replace it yourself, or set model.batch_norm to "frozen")",
        "model.batch_norm");
  const std::int64_t positions = element_count(x.sizes().slice(2));
  if (x.size(1) * positions <= 1) {
    t.origin.refuse("has one value for each example, which GroupNorm would erase; remove it",
                    "model.batch_norm");
  }
  const std::int64_t groups =
      t.group_norms.try_emplace(t.origin.module, suggested_groups(x.size(1), positions))
          .first->second;
  return {t("group_norm", {x, groups, call["weight"], call["bias"], call["eps"]})};
}

Tensors instance_norm(Tracer& t, const Call& call) {
  if (!call["use_input_stats"].toBool()) return {with_frozen_statistics(t, call)};
  if (!call["running_mean"].isNone()) {
    t.origin.refuse(
        "copies the records into running statistics without noise, which breaks the guarantee; set "
        "its track_running_stats to False");
  }
  return {t("group_norm",
            {call.self(), call.self().size(1), call["weight"], call["bias"], call["eps"]})};
}

Tensors rms_norm(Tracer& t, const Call& call) {
  const Tensor& x = call.self();
  Shape axes;
  for (std::int64_t i = std::ssize(call.integers("normalized_shape")); i > 0; --i)
    axes.push_back(-i);
  const double eps =
      call["eps"].isNone() ? std::numeric_limits<float>::epsilon() : call["eps"].toDouble();
  const Tensor normal =
      t.mul(x, t("rsqrt", {t.add(t("mean.dim", {t.mul(x, x), axes, true}), eps)}));
  return {call["weight"].isNone() ? normal : t.mul(normal, call["weight"])};
}

/// Each row of a matrix of ids is a bag, which PyTorch passes flat, with evenly spaced offsets.
Tensors embedding_bag(Tracer& t, const Call& call) {
  const Tensor ids = call.tensor("indices");
  const Tensor offsets = call.tensor("offsets");
  const std::int64_t bags = offsets.numel();
  const std::int64_t padding = call["padding_idx"].isNone() ? -1 : call["padding_idx"].toInt();
  const std::int64_t mode = call["mode"].toInt();
  if (!t.is_constant(offsets) || bags == 0 || call["include_last_offset"].toBool() ||
      !offsets.equal(at::arange(bags, offsets.options()) * (ids.numel() / bags)) ||
      (mode == 2 && padding >= 0))
    t.origin.refuse(
        "has bags that may span several examples; give it a matrix of ids, with a row for each");
  const Tensor rows = t.reshape(ids, {bags, ids.numel() / bags});
  const Tensor is_real = t.unsqueeze(t.cast(t("ne.Scalar", {rows, padding}), at::kFloat), -1);
  Tensor vectors = t("embedding", {call.self(), rows, padding});
  if (mode == 2) return {t("amax", {vectors, Shape{1}})};
  if (const Tensor weights = call.tensor("per_sample_weights"); weights.defined())
    vectors = t.mul(vectors, t.reshape(weights, is_real.sizes().vec()));
  const Tensor sums = t("sum.dim_IntList", {t.mul(vectors, is_real), Shape{1}});
  if (mode == 0) return {sums};
  return {t("div.Tensor", {sums, t("clamp_min", {t("sum.dim_IntList", {is_real, Shape{1}}), 1})})};
}

Tensors embedding(Tracer& t, const Call& call) {
  if (call["scale_grad_by_freq"].toBool())
    t.origin.refuse(
        "scales its gradient by how often a token is in the whole batch, which mixes the examples");
  return {t("embedding", {call.self(), call["indices"], call["padding_idx"]})};
}

/// torch.nn.utils.weight_norm's `g · v / ‖v‖`.
Tensors weight_norm(Tracer& t, const Call& call) {
  const Tensor& v = call.self();
  Shape axes;
  for (std::int64_t axis = 0; axis < v.dim(); ++axis) {
    if (axis != call["dim"].toInt()) axes.push_back(axis);
  }
  return {
      t.mul(v, t.mul(call["g"], t("rsqrt", {t("sum.dim_IntList", {t.mul(v, v), axes, true})})))};
}

using Decomposition = Tensors (*)(Tracer&, const Call&);

std::map<std::string, Decomposition> all_decompositions() {
  std::map<std::string, Decomposition> table;
  const auto add = [&](Decomposition decomposition, std::initializer_list<const char*> names) {
    for (const char* name : names) table[name] = decomposition;
  };
  add(cast, {"to", "_to_copy", "type_as"});
  add(copy, {"copy", "fill"});
  add(repeat, {"repeat", "tile"});
  add(repeat_interleave, {"repeat_interleave"});
  add(concatenate, {"cat", "concat", "concatenate"});
  add(matrix_product, {"matmul", "mm", "bmm", "mv", "dot"});
  add(added_product, {"addmm", "baddbmm"});
  add(attention, {"scaled_dot_product_attention"});
  add(dropout, {"dropout", "native_dropout"});
  add(channel_dropout, {"feature_dropout"});
  add(random_values,
      {"rand", "randn", "rand_like", "randn_like", "bernoulli", "uniform", "normal_functional"});
  add(layer_norm, {"native_layer_norm"});
  add(group_norm, {"native_group_norm"});
  add(batch_norm, {"batch_norm", "native_batch_norm", "_native_batch_norm_legit",
                   "_native_batch_norm_legit_functional", "_native_batch_norm_legit_no_training"});
  add(instance_norm, {"instance_norm"});
  add(rms_norm, {"rms_norm"});
  add(embedding, {"embedding"});
  add(embedding_bag, {"embedding_bag", "_embedding_bag"});
  add(weight_norm, {"_weight_norm"});
  add(trace_recurrence, {"lstm", "gru", "rnn_tanh", "rnn_relu"});
  add(trace_recurrent_cell, {"lstm_cell", "gru_cell", "rnn_tanh_cell", "rnn_relu_cell"});
  return table;
}

}  // namespace

bool is_factory(const Call& call) {
  static const std::set<std::string> names{
      "zeros",          "ones",      "full",      "empty",      "empty_strided",
      "empty_permuted", "arange",    "eye",       "linspace",   "scalar_tensor",
      "zeros_like",     "ones_like", "full_like", "empty_like", "new_zeros",
      "new_ones",       "new_full",  "new_empty", "zero"};
  return names.contains(call.name()) && !call.op.schema().is_mutable();
}

Tensors trace_call(Tracer& tracer, const Call& call) {
  if (is_factory(call)) {
    // Only the first operand of `zeros_like` and its kind is there for its shape.
    const Tensors operands = call.operands();
    if (operands.size() > (call["self"].isNone() ? 0U : 1U)) return tracer.record(call);
    if (element_count(call.integers("size")) > max_tensor_values)
      tracer.origin.refuse("makes a tensor of over 2^31 values");
    const Tensor made = call.run().at(0);
    return {call.name().find("empty") == std::string::npos ? made : made.zero_()};
  }
  static const std::map<std::string, Decomposition> decompositions = all_decompositions();
  const auto found = decompositions.find(call.name());
  return found == decompositions.end() ? tracer.record(call) : found->second(tracer, call);
}

}  // namespace noisefloor::graph
