#include <ATen/ops/cat.h>

#include "engine/nn/layers/layer.h"

namespace noisefloor {
namespace {

/// A model of a table's rows. Each column's bin has a softmax over a linear function of the earlier
/// columns' bins. Its input is each column's bin, and its output is the row's negative
/// log-likelihood.
///
/// The bins' noisy shares centre the inputs and offset the logits. With weights of zero the columns
/// are independent and have those shares, so the training has only the associations left to learn.
class Autoregressive final : public Layer {
 public:
  explicit Autoregressive(LayerBuilder& builder) : Layer(builder) {
    for (const std::vector<double>& shares : *builder.input().bins) {
      const std::string number = std::to_string(columns_.size());
      Part part{std::ssize(shares_), std::ssize(shares)};
      if (part.first > 0)
        part.weight =
            builder.matrix("weight_" + number, {part.bins, part.first}, Start::constant(0), 1);
      part.bias = builder.parameter("bias_" + number, {part.bins}, Start::constant(0));
      columns_.push_back(part);
      shares_.insert(shares_.end(), shares.begin(), shares.end());
    }
    builder.count_memory(5 * std::ssize(shares_));
    builder.output().shape = {1};
  }

  void prepare(at::Device device) override {
    std::vector<std::int64_t> firsts(columns_.size());
    std::ranges::transform(columns_, firsts.begin(), &Part::first);
    firsts_ = at::tensor(firsts, at::kLong).to(device);
    means_ = at::tensor(shares_, at::kDouble).to(device, at::kFloat);
    offsets_ = means_.clamp_min(least_bin_share).log_();
  }

  Tensor forward(const Tensor& x, Pass& pass) const override {
    const Tensor places = x.to(at::kLong) + firsts_;
    const Tensor one_hot =
        at::zeros({x.size(0), means_.size(0)}, means_.options()).scatter_(1, places, 1);
    const Tensor inputs = one_hot - means_;
    std::vector<Tensor> parts;
    for (const auto& [first, bins, weight, bias] : columns_) {
      const Tensor start = bias->value + offsets_.narrow(0, first, bins);
      parts.push_back(weight == nullptr
                          ? start.log_softmax(0).expand({x.size(0), bins})
                          : product(inputs.narrow(1, 0, first), weight->value.t(), start)
                                .to(start.scalar_type())
                                .log_softmax(1));
    }
    Tensor logs = at::cat(parts, 1);
    Tensor losses = logs.gather(1, places).sum(1, true).neg_();
    if (pass.training()) pass.save(*this, {inputs, logs.exp_().sub_(one_hot)});
    return losses;
  }

  Tensor backward(const Tensor& grad_output, Pass& pass) const override {
    const std::vector<Tensor> saved = pass.take(*this);
    for (const auto& [first, bins, weight, bias] : columns_) {
      const Tensor errors = saved[1].narrow(1, first, bins) * grad_output;
      pass.record_outer(weight, saved[0].narrow(1, 0, first), errors);
      pass.record(bias, errors);
    }
    return {};
  }

 private:
  struct Part {
    std::int64_t first;  ///< The number of bins in all earlier columns.
    std::int64_t bins;
    const Parameter* weight = nullptr;
    const Parameter* bias = nullptr;
  };

  std::vector<Part> columns_;
  std::vector<double> shares_;
  Tensor firsts_;
  Tensor means_;
  Tensor offsets_;
};

}  // namespace

const LayerType& autoregressive_layer() {
  static const LayerType type{.name = "autoregressive",
                              .summary = "Gives each column's chances from the columns before it.",
                              .make = maker<Autoregressive>(),
                              .is_built_in = true};
  return type;
}

}  // namespace noisefloor
