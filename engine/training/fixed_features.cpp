#include "engine/training/fixed_features.h"

#include "engine/training/evaluation.h"

namespace noisefloor {
namespace {

/// Texts that are still sequences after the front are kept without their padding.
bool keeps_tokens(const Records& records, const Shape& shape) {
  return records.lengths.defined() && shape.size() == 2;
}

std::int64_t token_count(const Records& records) {
  return records.lengths.sum().item<std::int64_t>();
}

class TokenLookup final : public Layer {
 public:
  explicit TokenLookup(Tensor tokens) : tokens_(std::move(tokens)) {}

  Tensor forward(const Tensor& x, Pass& pass) const override {
    pass.mask = x >= 0;
    // Padding repeats the text's own first token, so that nothing of another record comes near it.
    return tokens_.index_select(0, at::where(pass.mask, x, x.narrow(1, 0, 1)).flatten())
        .unflatten(0, x.sizes());
  }
  Tensor backward(const Tensor& /*grad_output*/, Pass& /*pass*/) const override { return {}; }

 private:
  Tensor tokens_;
};

}  // namespace

std::int64_t feature_bytes(const Dataset& data, const Shape& shape, bool is_certified) {
  if (!is_certified && keeps_tokens(data.train, shape))
    return 4 * shape[1] * (token_count(data.train) + token_count(data.test));
  return 4 * element_count(shape) * (data.train.size() + data.test.size());
}

FixedFeatures compute_features(const Sequence& front, const Shape& shape, const Records& train,
                               const Records& test, const Lanes& lanes, std::int64_t chunk_size,
                               const Monitor& monitor) {
  FixedFeatures features;
  if (keeps_tokens(train, shape))
    features.tokens = at::empty({token_count(train) + token_count(test), shape[1]},
                                train.x.options().dtype(at::kFloat));
  const auto transformed = [&](const Records& records, std::string_view activity,
                               bool is_second) -> Tensor {
    if (records.size() == 0) return records.x;
    const auto progress = [&](double share) { monitor(activity, share); };
    if (!features.tokens.defined()) return predict(front, records, lanes, chunk_size, progress);
    const Tensor is_real = records.x >= 0;
    const Tensor counted =
        is_real.flatten().cumsum(0).view(is_real.sizes()) + (is_second ? token_count(train) : 0);
    Tensor rows = at::where(is_real, counted - 1, -1);
    predict_by_length(front, records, lanes, chunk_size, progress,
                      [&](const Tensor& numbers, const Tensor& outputs) {
                        const Tensor places =
                            rows.narrow(1, 0, outputs.size(1)).index_select(0, numbers).flatten();
                        const Tensor real = (places >= 0).nonzero().flatten();
                        features.tokens.index_copy_(0, places.index_select(0, real),
                                                    outputs.flatten(0, 1).index_select(0, real));
                      });
    return rows;
  };
  features.train = transformed(train, "Computing features", false);
  features.test = transformed(test, "Computing held-out features", true);
  return features;
}

std::unique_ptr<Layer> token_lookup(Tensor tokens) {
  return std::make_unique<TokenLookup>(std::move(tokens));
}

}  // namespace noisefloor
