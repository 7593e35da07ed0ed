#include "engine/compute/kernels/dispatch.h"
#include "engine/nn/layers/layer.h"

namespace noisefloor {
namespace {

/// Makes the features of engine/spec/ramps.h. Its knots come with the data's encoding, and are not
/// arguments, so that nothing that was fitted can be saved in an experiment as if it were typed.
class RampFeatures final : public Layer {
 public:
  explicit RampFeatures(LayerBuilder& builder) : Layer(builder), inputs_(builder.input().ramps) {
    if (!inputs_ || builder.input().shape != Shape{std::ssize(*inputs_)})
      refuse("it must be the first layer, and the data must be a table of numbers or categories");
    for (const Ramps& ramps : *inputs_) width_ += std::ssize(ramps.means);
    builder.output().shape = {width_};
  }

  Caching caching() const override { return Caching::harmless; }

  void prepare(at::Device device) override {
    std::vector<std::int64_t> sources;
    std::vector<float> terms;
    for (std::int64_t input = 0; const Ramps& ramps : *inputs_) {
      for (std::size_t i = 0; i < ramps.means.size(); ++i) {
        sources.push_back(input);
        for (const double term : {ramps.knots[i], 1 / (ramps.knots[i + 1] - ramps.knots[i]),
                                  ramps.means[i], ramps.scale})
          terms.push_back(static_cast<float>(term));
      }
      ++input;
    }
    sources_ = at::tensor(sources, at::kLong).to(device);
    terms_ = at::tensor(terms, at::kFloat).view({width_, 4}).t().contiguous().to(device);
  }

  Tensor forward(const Tensor& x, Pass& /*pass*/) const override {
    if (!uses_simd(x) || x.scalar_type() != at::kFloat) {
      return ((x.index_select(1, sources_) - terms_[0]) * terms_[1])
          .clamp_(0, 1)
          .sub_(terms_[2])
          .mul_(terms_[3]);
    }
    const Tensor dense = x.contiguous();
    Tensor y = at::empty({x.size(0), width_}, x.options());
    const auto* sources = sources_.const_data_ptr<std::int64_t>();
    const auto* knots = terms_.const_data_ptr<float>();
    const float* slopes = knots + width_;
    const float* means = slopes + width_;
    const float* scales = means + width_;
    for (std::int64_t row = 0; row < x.size(0); ++row) {
      const float* in = dense.const_data_ptr<float>() + row * x.size(1);
      float* out = y.data_ptr<float>() + row * width_;
      for (std::int64_t i = 0; i < width_; ++i) out[i] = in[sources[i]];
      for (std::int64_t i = 0; i < width_; ++i) {
        const float risen = std::max((out[i] - knots[i]) * slopes[i], 0.0F);
        out[i] = (std::min(risen, 1.0F) - means[i]) * scales[i];
      }
    }
    return y;
  }

  Tensor backward(const Tensor& /*grad_output*/, Pass& /*pass*/) const override { return {}; }

 private:
  TableRamps inputs_;
  std::int64_t width_ = 0;
  Tensor sources_;  ///< The input of each feature.
  Tensor terms_;    ///< [4, features]: the first knot, the slope, the mean and the scale.
};

}  // namespace

std::vector<LayerType> ramp_layers() {
  return {{"ramps",
           "Turns each number of a table into ramps between its quantiles, and centres all inputs.",
           {},
           maker<RampFeatures>()}};
}

}  // namespace noisefloor
