
#include <ATen/ops/fft_fft2.h>
#include <ATen/ops/fft_ifft2.h>
#include <ATen/ops/linalg_eigh.h>
#include <ATen/ops/polar.h>
#include <ATen/ops/reflection_pad2d.h>
#include <ATen/ops/view_as_real.h>

#include "engine/nn/layers/layer.h"

// The wavelet scattering transform of depth two at two scales (Bruna and Mallat 2013), with the
// Morlet filters, the padding and the order of channels that Tramèr and Boneh (2021) train on.
namespace noisefloor {
namespace {

constexpr std::int64_t angles = 8;
constexpr std::int64_t reduction = 4;  ///< 2^J
constexpr std::int64_t paths = 1 + 2 * angles + angles * angles;
constexpr double base_width = 0.8;

std::int64_t padded_size(std::int64_t size) { return (size / reduction + 2) * reduction; }

/// Each index's signed distance from 0 on a circle of `size`.
Tensor offsets(std::int64_t size) {
  return (at::arange(size, at::kDouble) + size / 2).remainder(size) - size / 2;
}

/// The Fourier transform of the Morlet wavelet at scale 2^j and one angle, which is real.
Tensor wavelet(std::int64_t height, std::int64_t width, int j, std::int64_t angle) {
  using std::numbers::pi;
  const double sigma = base_width * std::exp2(j);
  const double slant = 4.0 / angles;
  const double theta = (angles / 2.0 - 1 - static_cast<double>(angle)) * pi / angles;
  const Tensor rows = offsets(height).unsqueeze(1);
  const Tensor along = rows * std::cos(theta) + offsets(width) * std::sin(theta);
  const Tensor across = offsets(width) * std::cos(theta) - rows * std::sin(theta);
  const Tensor envelope =
      ((along.square() + (across * slant).square()) / (-2 * sigma * sigma)).exp() *
      (slant / (2 * pi * sigma * sigma));
  const Tensor wave = at::polar(envelope, along * (0.75 * pi / std::exp2(j)));
  // Taking some of the envelope away gives it a mean of zero.
  return at::view_as_real(at::fft_fft2(wave - envelope * (wave.sum() / envelope.sum())))
      .select(2, 0);
}

/// [size / step, outputs]: blurs an axis that is sampled every `step` pixels, and keeps every
/// fourth pixel but the two in the padding.
Tensor blur(std::int64_t size, std::int64_t step) {
  const double sigma = base_width * reduction / 2;
  const Tensor centres = at::arange(1, size / reduction - 1, at::kDouble) * reduction;
  const Tensor distance =
      (at::arange(0, size, step, at::kDouble).unsqueeze(1) - centres + size / 2).remainder(size) -
      size / 2;
  const Tensor weights = (distance.square() / (-2 * sigma * sigma)).exp();
  return weights / weights.sum(0, true);
}

Tensor modulus(const Tensor& z) {
  const Tensor squares = at::view_as_real(z).square();
  return (squares.select(-1, 0) + squares.select(-1, 1)).sqrt_();
}

class Transform {
 public:
  /// For pictures of channels × height × width.
  Transform(Shape input, at::Device device) : input_(std::move(input)) {
    const std::int64_t height = padded_size(input_[1]);
    const std::int64_t width = padded_size(input_[2]);
    for (int j = 0; j < 2; ++j) {
      std::vector<Tensor> bank(angles);
      for (std::int64_t angle = 0; angle < angles; ++angle)
        bank[angle] = wavelet(height, width, j, angle);
      wavelets_.at(j) = at::stack(bank).to(device, at::kComplexFloat);
      row_blurs_.at(j) = blur(height, j + 1).t().to(device, at::kFloat);
      column_blurs_.at(j) = blur(width, j + 1).to(device, at::kFloat);
    }
  }

  Tensor of(const Tensor& x) const {
    const std::int64_t extra_rows = padded_size(input_[1]) - input_[1];
    const std::int64_t extra_columns = padded_size(input_[2]) - input_[2];
    const Tensor image = at::reflection_pad2d(x, {extra_columns / 2, (extra_columns + 1) / 2,
                                                  extra_rows / 2, (extra_rows + 1) / 2})
                             .flatten(0, 1)
                             .unsqueeze(1);
    const Tensor spectrum = at::fft_fft2(image);
    const Tensor fine = modulus(at::fft_ifft2(spectrum * wavelets_[0]));
    const Tensor second = coarse(at::fft_fft2(fine).unsqueeze(2)).flatten(1, 2);
    const Tensor all = at::cat(
        {blurred(image, 0), blurred(fine, 0), blurred(coarse(spectrum), 1), blurred(second, 1)}, 1);
    return all.view({x.size(0), -1, all.size(2), all.size(3)});
  }

 private:
  /// The moduli of the coarse wavelet responses, at every second pixel. Subsampling an image by two
  /// sums the four quarters of its spectrum.
  Tensor coarse(const Tensor& spectrum) const {
    const auto quarter = [](const Tensor& t, int i) {
      return t.chunk(2, -2)[i / 2].chunk(2, -1)[i % 2].contiguous();
    };
    const Tensor folded = quarter(spectrum, 0) * quarter(wavelets_[1], 0);
    for (int i = 1; i < 4; ++i) {
      // On a GPU, a complex addcmul is compiled at run time, by a library that may be missing.
      const auto [a, b] = std::pair(quarter(spectrum, i), quarter(wavelets_[1], i));
      folded.is_cpu() ? folded.addcmul_(a, b) : folded.add_(a * b);
    }
    return modulus(at::fft_ifft2(folded)).div_(4);
  }

  Tensor blurred(const Tensor& maps, int j) const {
    return product(product(maps, column_blurs_.at(j)).mT().contiguous(), row_blurs_.at(j).t()).mT();
  }

  Shape input_;
  std::array<Tensor, 2> wavelets_;
  std::array<Tensor, 2> row_blurs_;
  std::array<Tensor, 2> column_blurs_;
};

/// [n·channels, paths, positions], with each three neighbouring paths of a map normalised together.
Tensor normalised_paths(const Tensor& features) {
  const std::int64_t positions = features.size(2) * features.size(3);
  const Tensor groups = features.reshape({-1, 3 * positions});
  const Tensor centred = groups - groups.mean(1, true);
  return (centred * centred.square().mean(1, true).add_(1e-5).rsqrt_())
      .view({-1, paths, positions});
}

/// Made-up pictures of grey discs that cover each other. Their edges have about the statistics of
/// natural pictures (Lee, Mumford and Huang 2001). The discs come from a fixed sequence of evenly
/// spread numbers, so that an export's load_model.py can make the same ones.
Tensor dead_leaves() {
  constexpr std::int64_t count = 256;
  constexpr std::int64_t discs = 12;
  constexpr std::int64_t side = 28;
  const Tensor numbers =
      at::arange(1, count * discs + 1, at::kDouble).square().view({count, discs, 1, 1});
  const auto uniform = [&](double prime) { return (numbers * std::sqrt(prime)).frac(); };
  const Tensor places = at::arange(side, at::kDouble);
  const Tensor is_inside =
      (places.unsqueeze(1) - uniform(2) * side).square() + (places - uniform(3) * side).square() <
      (uniform(5).square() * 12 + 2).square();
  const Tensor greys = uniform(7);
  Tensor pictures = at::zeros({count, side, side}, at::kDouble);
  for (std::int64_t disc = 0; disc < discs; ++disc)
    pictures = at::where(is_inside.select(1, disc), greys.select(1, disc), pictures);
  return pictures.unsqueeze(1).to(at::kFloat);
}

/// [paths, paths]: the paths' covariance to the power −¼, which takes them half of the way to being
/// uncorrelated. A few directions would otherwise take up most of C. No record is used to find it.
const Tensor& whitening() {
  static const Tensor matrix = [] {
    const Tensor maps =
        normalised_paths(Transform({1, 28, 28}, at::kCPU).of(dead_leaves())).to(at::kDouble);
    const Tensor centred = (maps - maps.mean(0)).transpose(0, 1).flatten(1);
    const auto [values, vectors] = at::linalg_eigh(centred.mm(centred.t()));
    const Tensor unscaled = (vectors * (values + values.mean() * 0.01).pow(-0.25)).mm(vectors.t());
    return (unscaled / unscaled.matmul(maps).square().mean().sqrt()).to(at::kFloat);
  }();
  return matrix;
}

class Scattering final : public Layer {
 public:
  explicit Scattering(LayerBuilder& builder)
      : Layer(builder),
        input_(builder.expect_axes(3, 3, "channels × height × width")),
        whitens_(builder.get<bool>("whiten")) {
    if (needs_input_gradient())
      refuse("it is a fixed transform, and must come before any layer that trains");
    if (std::min(input_[1], input_[2]) < 8)
      refuse("it needs images of 8×8 or more, but they are {}", format_shape(input_));
    builder.output().shape = {input_[0] * paths, input_[1] / reduction, input_[2] / reduction};
    builder.count_memory(3 * paths * input_[0] * padded_size(input_[1]) * padded_size(input_[2]));
  }

  Caching caching() const override { return Caching::worthwhile; }

  void prepare(at::Device device) override {
    transform_.emplace(input_, device);
    if (whitens_) whitening_ = whitening().to(device);
  }

  Tensor forward(const Tensor& x, Pass& /*pass*/) const override {
    Tensor features = transform_->of(x);
    if (!whitens_) return features;
    return product(normalised_paths(features).mT(), whitening_).mT().reshape(features.sizes());
  }

  Tensor backward(const Tensor& /*grad_output*/, Pass& /*pass*/) const override {
    throw std::logic_error("scattering: nothing before it trains, so it has no backward pass");
  }

 private:
  Shape input_;
  bool whitens_;
  std::optional<Transform> transform_;
  Tensor whitening_;
};

}  // namespace

std::vector<LayerType> scattering_layers() {
  return {{"scattering",
           "Fixed wavelet features: 81 maps for each channel, at a quarter of the size.",
           {argument::flag(
               "whiten",
               "Whether the maps are normalised and made less alike, which helps a linear layer.",
               false)},
           maker<Scattering>()}};
}

}  // namespace noisefloor
