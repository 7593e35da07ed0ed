#include "engine/nn/graph/call.h"

#include <ATen/ScalarOps.h>
#include <ATen/functorch/BatchedFallback.h>
#include <ATen/functorch/BatchedTensorImpl.h>
#include <ATen/functorch/DynamicLayer.h>

namespace noisefloor::graph {
namespace {

bool is_operand(const IValue& value) { return value.isTensor() && value.toTensor().defined(); }

Tensors tensors_in(const std::vector<IValue>& values) {
  Tensors all;
  for (const IValue& value : values) {
    for (const IValue& item : value.isList() ? value.toListRef() : c10::ArrayRef(value)) {
      if (is_operand(item)) all.push_back(item.toTensor());
    }
  }
  return all;
}

/// While it lives, operators on this thread map over the examples of tensors that have its level.
struct VmapLevel {
  explicit VmapLevel(std::int64_t examples)
      : level(at::functorch::initAndPushDynamicLayer(at::functorch::TransformType::Vmap, examples,
                                                     at::functorch::RandomnessType::Error)) {}
  ~VmapLevel() { at::functorch::popDynamicLayerAndDeleteMetadata(); }
  VmapLevel(const VmapLevel&) = delete;
  VmapLevel& operator=(const VmapLevel&) = delete;

  std::int64_t level;
};

}  // namespace

std::string Call::name() const {
  const std::string& qualified = op.schema().name();
  return qualified.substr(qualified.rfind(':') + 1);
}

const IValue& Call::operator[](std::string_view argument) const {
  static const IValue none;
  const auto index = op.schema().argumentIndexWithName(argument);
  return index ? arguments.at(*index) : none;
}

Tensor Call::tensor(std::string_view argument) const {
  return (*this)[argument].isNone() ? Tensor() : (*this)[argument].toTensor();
}

Shape Call::integers(std::string_view argument) const {
  const IValue& value = (*this)[argument];
  return value.isNone() ? Shape() : value.isInt() ? Shape{value.toInt()} : value.toIntVector();
}

Tensors Call::operands() const { return tensors_in(arguments); }

Call Call::with(const Tensors& operands) const {
  Call call = *this;
  auto next = operands.begin();
  for (IValue& value : call.arguments) {
    if (is_operand(value)) value = *next++;
    if (!value.isList() || std::ranges::none_of(value.toListRef(), is_operand)) continue;
    c10::impl::GenericList list(value.toList().elementType());
    for (const IValue& item : value.toListRef()) list.push_back(is_operand(item) ? *next++ : item);
    value = list;
  }
  return call;
}

Tensors Call::run() const {
  std::vector<IValue> stack = arguments;
  op.callBoxed(stack);
  return tensors_in(stack);
}

Tensors Call::run_for_each(const std::vector<bool>& have_examples) const {
  // An operator with no rule for batches is run in a loop, which is slow but needs no warning.
  static std::once_flag once;
  std::call_once(once, [] { at::functorch::setVmapFallbackWarningEnabled(false); });
  Tensors all = operands();
  const std::int64_t examples =
      all.at(std::ranges::find(have_examples, true) - have_examples.begin()).size(0);
  {
    const VmapLevel vmap(examples);
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (have_examples[i]) all[i] = at::functorch::makeBatched(all[i], 0, vmap.level);
    }
    all = with(all).run();
  }
  for (Tensor& result : all) {
    if (const auto* batched = at::functorch::maybeGetBatchedImpl(result)) {
      result =
          batched->bdim() == 0 ? batched->value() : batched->value().movedim(batched->bdim(), 0);
    } else {
      Shape sizes = result.sizes().vec();
      sizes.insert(sizes.begin(), examples);
      result = result.expand(sizes);
    }
  }
  return all;
}

std::optional<c10::OperatorHandle> find_operator(const std::string& name) {
  const std::size_t dot = name.find('.');
  const std::string overload = dot == std::string::npos ? "" : name.substr(dot + 1);
  return c10::Dispatcher::singleton().findSchema(
      {"aten::" + name.substr(0, dot), overload == "default" ? "" : overload});
}

Call make_call(const c10::OperatorHandle& op, std::vector<IValue> arguments) {
  const auto& declared = op.schema().arguments();
  for (std::size_t i = arguments.size(); i < declared.size(); ++i)
    arguments.push_back(declared[i].default_value().value_or(IValue()));
  for (std::size_t i = 0; i < declared.size(); ++i) {
    if (declared[i].type()->kind() == c10::TensorType::Kind && arguments[i].isScalar())
      arguments[i] = at::native::wrapped_scalar_tensor(arguments[i].toScalar());
  }
  return {op, std::move(arguments)};
}

Call make_call(const std::string& name, std::vector<IValue> arguments) {
  return make_call(find_operator(name).value(), std::move(arguments));
}

}  // namespace noisefloor::graph
