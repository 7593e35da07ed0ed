#include "engine/nn/graph/backward_rule.h"

#include <torch/csrc/autograd/custom_function.h>

namespace noisefloor::graph {
namespace {

using torch::autograd::AutogradContext;

struct Computed final : torch::CustomClassHolder {
  Tensor result;
  BackwardRule backward;
  std::size_t inputs = 0;
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): on Windows, LibTorch's base class needs it external.
struct OwnRule : torch::autograd::Function<OwnRule> {
  static Tensor forward(AutogradContext* context, at::TensorList /*inputs*/, Computed* computed) {
    context->saved_data["rule"] =
        c10::IValue::make_capsule(c10::intrusive_ptr<Computed>::reclaim_copy(computed));
    return std::move(computed->result);
  }

  static std::vector<Tensor> backward(AutogradContext* context, std::vector<Tensor> gradients) {
    auto& computed = dynamic_cast<Computed&>(*context->saved_data["rule"].toCapsule());
    const at::AutoDispatchBelowADInplaceOrView unseen;
    gradients = std::exchange(computed.backward, {})(gradients.at(0));
    // One for each input, the anchor and `computed`.
    gradients.resize(computed.inputs + 2);
    return gradients;
  }
};

Tensor with_backward_rule(const std::vector<Tensor>& inputs,
                          const std::function<Tensor(const std::vector<Tensor>&)>& forward,
                          BackwardRule backward) {
  const auto computed = c10::make_intrusive<Computed>();
  computed->backward = std::move(backward);
  computed->inputs = inputs.size();
  std::vector<Tensor> all = inputs;
  {
    const at::AutoDispatchBelowADInplaceOrView unseen;
    for (Tensor& input : all) input = input.alias();
    computed->result = forward(all).alias();
  }
  // An input that needs a gradient, and never gets one, keeps the rule in autograd's graph.
  static thread_local const Tensor anchor = at::from_blob(nullptr, {0}).requires_grad_();
  all = inputs;
  all.push_back(anchor);
  return OwnRule::apply(at::TensorList(all), computed.get());
}

void run_backward(const Tensor& output, const Tensor& grad_output) {
  c10::AutogradState& state = c10::AutogradState::get_tls_state();
  const bool was_threaded = state.get_multithreading_enabled();
  const std::shared_ptr<void> restore(
      nullptr, [&](void*) { state.set_multithreading_enabled(was_threaded); });
  state.set_multithreading_enabled(false);
  output.backward(grad_output);
}

}  // namespace noisefloor::graph
