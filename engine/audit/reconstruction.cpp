#include "engine/audit/reconstruction.h"

#include "engine/audit/attack_setup.h"
#include "engine/base/text.h"
#include "engine/data/images/image_file.h"

namespace noisefloor::audit {
namespace {

constexpr int search_steps = 300;
constexpr int steps_per_frame = 10;

TensorSpec with_gradient(TensorSpec input) {
  input.needs_gradient = true;
  return input;
}

/// The model under attack, at its starting weights, with the one record that it trains on.
class TargetModel {
 public:
  TargetModel(const RunPlan& plan, const RunData& data, std::int64_t record)
      : key_(Key::from(plan.experiment.training.seed)),
        privacy_(plan.experiment.privacy),
        model_(plan.layers, with_gradient(data.summary.input), key_, at::kCPU),
        loss_(find_loss(plan.experiment.model.loss, data.summary)),
        record_(data.train.rows(at::full({1}, record, at::kLong))) {
    if (const fs::path& path = plan.experiment.model.weights; !path.empty())
      in_file(path, [&] { model_.load(read_safetensors(path)); });
  }

  const Tensor& picture() const { return record_.x; }
  const Tensor& label() const { return record_.y; }

  /// The loss's gradient for the weights, if `x` were the record.
  Tensor gradient(const Tensor& x) const {
    Pass pass(draw());
    backpropagate(x, pass);
    Tensor flat = at::zeros_like(model_.values());
    for (const auto& [parameter, gradients] : pass.entries())
      gradients->add_weighted(at::ones({1}), flat.narrow(0, parameter->offset, parameter->size()));
    return flat;
  }

  /// The gradient for `x` of gradient(x)·direction. Layers have no second derivatives, so it is a
  /// central difference of the loss's gradient for `x`, along a unit `direction` of the weights.
  Tensor input_gradient(const Tensor& x, const Tensor& direction) const {
    // Over a short step, a few of ReLU's and pooling's kinks would drown everything else.
    constexpr double step_size = 0.5;
    const Tensor start = model_.values().clone();
    const auto at_offset = [&](double offset) {
      model_.values().copy_(start).add_(direction, offset);
      Pass pass(draw());
      return backpropagate(x, pass);
    };
    const Tensor ahead = at_offset(step_size);
    const Tensor behind = at_offset(-step_size);
    model_.values().copy_(start);
    return (ahead - behind) / (2 * step_size);
  }

  /// What a private step would release for a batch of this record alone.
  Tensor released(double noise_multiplier, const ComputeConfig& compute) const {
    const Shards shards(compute);
    ClippedSum sum(model_, record_, loss_, shards, {.privacy = privacy_}, compute);
    sum.compute(draw(), *privacy_.max_grad_norm);
    Tensor result = at::zeros_like(model_.values());
    const auto deviation = static_cast<float>(noise_multiplier * *privacy_.max_grad_norm);
    noisy_update(sum.sums(), StepNoise(false).begin(key_, 0),
                 {.deviation = deviation, .rate = -1, .values = result.data_ptr<float>()});
    return result;
  }

 private:
  Draw draw() const { return {&key_, 0, at::zeros({1}, at::kLong)}; }

  Tensor backpropagate(const Tensor& x, Pass& pass) const {
    return model_.layers().backward(loss_(model_.forward(x, pass), record_.y).gradient, pass);
  }

  Key key_;
  PrivacySpec privacy_;
  Model model_;
  Loss loss_;
  Records record_;
};

/// The gradient of the mean absolute difference between neighbouring pixels.
Tensor total_variation_gradient(const Tensor& x) {
  Tensor gradient = at::zeros_like(x);
  for (const int axis : {2, 3}) {
    const Tensor slope = (x.slice(axis, 1) - x.slice(axis, 0, -1)).sign_();
    gradient.slice(axis, 1).add_(slope);
    gradient.slice(axis, 0, -1).sub_(slope);
  }
  return gradient / static_cast<double>(x.numel());
}

struct Range {
  double least = 0;
  double most = 1;
};

/// Searches with Adam for a picture whose gradient has the highest cosine with `target`.
void search(const TargetModel& model, const Tensor& target, Range range,
            const std::function<void(const Tensor& guess, int steps)>& watch) {
  constexpr double smoothness = 0.1;
  const double width = range.most - range.least;
  const Tensor unit_target = target / target.norm().clamp_min(1e-30);
  const Tensor guess = at::full(model.picture().sizes(), range.least + width / 2);
  const Optimizer adam({.name = "adam", .momentum = 0, .weight_decay = 0, .eps = 1e-12}, 0, guess);
  const StepNoise no_noise(false);
  for (int step = 0; step < search_steps; ++step) {
    const Tensor gradient = model.gradient(guess);
    const Tensor length = gradient.norm().clamp_min(1e-30);
    const Tensor orthogonal =
        unit_target - gradient * (gradient.dot(unit_target) / length.square());
    const Tensor orthogonal_norm = orthogonal.norm().clamp_min(1e-30);
    const Tensor slope =
        total_variation_gradient(guess) * (smoothness / width) -
        model.input_gradient(guess, orthogonal / orthogonal_norm) * (orthogonal_norm / length);
    const double rate = 0.05 * width * (1 + std::cos(std::numbers::pi * step / search_steps));
    noisy_update(slope.nan_to_num(0, 0, 0).contiguous().view({1, -1}), no_noise,
                 adam.rule(step, rate));
    guess.clamp_(range.least, range.most);
    if ((step + 1) % steps_per_frame == 0) watch(guess, step + 1);
  }
}

void set_picture(Picture& picture, const Tensor& x, const Tensor& record, Range range) {
  const Tensor levels = (x[0] - range.least) * (255 / (range.most - range.least));
  const Tensor bytes = levels.round().clamp(0, 255).to(at::kByte).movedim(0, -1).contiguous();
  const auto pixels = elements<const std::uint8_t>(bytes);
  picture.pixels.assign(pixels.begin(), pixels.end());
  const Tensor a = (x - x.mean()).flatten();
  const Tensor b = (record - record.mean()).flatten();
  picture.correlation = (a.dot(b) / (a.norm() * b.norm()).clamp_min(1e-30)).item<double>();
}

void check_supported(const RunPlan& plan, const RunData& data, std::int64_t record) {
  const TensorSpec& input = data.summary.input;
  if (input.is_tokens || input.shape.size() != 3 || (input.shape[0] != 1 && input.shape[0] != 3)) {
    refuse("reconstruction needs grey or colour pictures, but a record of {} is {} values",
           printable(data.summary.name), format_shape(input.shape));
  }
  if (data.summary.has_many_labels()) refuse("reconstruction needs one label for each record");
  if (plan.model.has_own_weights())
    refuse(
        "reconstruction cannot search through a pretrained or imported model; choose one such as "
        "cnn or mlp");
  if (std::ranges::count(plan.model.layers, "scattering", &LayerSummary::type) > 0)
    refuse("reconstruction cannot search through scattering; choose a model such as cnn or mlp");
  if (checked(record_setting(), record) > data.train.size()) {
    refuse_key(record_setting().key, "there is no record {}; there are {} training records",
               format_count(record), format_count(data.train.size()));
  }
}

}  // namespace

const Setting& record_setting() {
  static const Setting setting{
      "record", Setting::Kind::integer, "Which training picture to recover, from 1.", 1, 1, 1e9};
  return setting;
}

Reconstruction reconstruct(const Experiment& experiment, const RunData& data, std::int64_t record,
                           const Monitor& monitor,
                           const std::function<void(const Reconstruction&)>& watch) {
  monitor("Calibrating the noise", 0);
  const RunPlan plan = plan_run(as_noisy_exploration(experiment), data.summary);
  check_supported(plan, data, record);
  // One record at a time gives further threads too little to do.
  const ComputeConfig compute = choose_compute({.device = "cpu", .threads = 1});
  const ComputeScope scope(compute);
  const TargetModel model(plan, data, record - 1);
  Range range;
  if (data.train.x.is_floating_point()) {
    range.least = model.picture().min().item<double>();
    range.most = std::max(model.picture().max().item<double>(), range.least + 1e-6);
  }

  const double sigma = plan.noise_multiplier;
  const auto noisy = [](double noise) {
    return Picture{"Noise at σ = " + format_number(noise, 2)};
  };
  const Tensor gradient = model.gradient(model.picture());
  Reconstruction result{data.summary.input.shape,
                        data.summary.is_regression()
                            ? ""
                            : data.summary.classes.at(model.label().item<std::int64_t>()),
                        gradient.norm().item<double>(),
                        *plan.experiment.privacy.max_grad_norm,
                        sigma,
                        {{"The record"},
                         {"From its gradient"},
                         {"Clipped"},
                         noisy(sigma / 1000),
                         noisy(sigma / 100),
                         noisy(sigma)}};
  set_picture(result.pictures[0], model.picture(), model.picture(), range);
  const std::array noises{0.0, 0.0, sigma / 1000, sigma / 100, sigma};
  for (std::size_t i = 0; i < noises.size(); ++i) {
    const Tensor target = i == 0 ? gradient : model.released(noises.at(i), compute);
    search(model, target, range, [&](const Tensor& guess, int steps) {
      set_picture(result.pictures[i + 1], guess, model.picture(), range);
      monitor("Searching", (static_cast<double>(i) + 1.0 * steps / search_steps) / noises.size());
      if (watch) watch(result);
    });
  }
  return result;
}

std::string as_png(const Reconstruction& reconstruction) {
  const Shape& shape = reconstruction.shape;
  const std::int64_t line = shape[0] * shape[2];
  Image strip{shape[1], shape[2] * std::ssize(reconstruction.pictures), shape[0]};
  for (std::int64_t row = 0; row < strip.height; ++row) {
    for (const Picture& picture : reconstruction.pictures) {
      const auto first = picture.pixels.begin() + row * line;
      strip.pixels.insert(strip.pixels.end(), first, first + line);
    }
  }
  return encode_png(strip);
}

}  // namespace noisefloor::audit
