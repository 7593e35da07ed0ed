#include "engine/training/selftest/selftest.h"

#include <mutex>
#include <set>

#include "engine/compute/kernels/norms.h"
#include "engine/privacy/noisy_update.h"
#include "engine/training/clipped_sum.h"
#include "engine/training/failure.h"
#include "engine/training/selftest/backend.h"
#include "engine/training/selftest/run_checks.h"

namespace noisefloor::selftest {
namespace {

Check check_noise(const std::string& device, bool is_hardened) {
  const Key key = Key::from_seed(1);
  return identical(both(device, [&](const Backend& backend) {
    Tensor values = at::zeros({100'003}, at::TensorOptions(backend.device()));
    StepNoise noise(is_hardened);
    noise.begin(key, 7);
    noisy_update(at::zeros_like(values).unsqueeze(0), noise,
                 {.deviation = 1, .rate = -1, .values = values.data_ptr<float>()});
    return values;
  }));
}

Check check_products(const std::string& device) {
  const Tensor a = normal({256, 256}, 1);
  const Tensor on_device = a.to(device_named(device));
  const Tensor exact = a.to(at::kDouble);
  {
    // The layers' TF32, which is out by 3e-4 here, must not last into the norms and sums.
    const ReducedPrecision layers(Precision::tf32);
    product(on_device, on_device);
  }
  return within(distance(product(on_device, on_device).cpu(), exact.mm(exact)), 1e-5);
}

/// Rows of one repeated value are the worst case, since each addition rounds the same way.
Check check_long_rows(const std::string& device) {
  const Tensor levels = at::arange(0.1, 1.7, 0.1, at::kFloat).view({-1, 1, 1});
  const Tensor a = levels.repeat({1, 3, 20'000});
  const Tensor g = levels.repeat({1, 3, 50});
  const Tensor exact = levels.flatten().to(at::kDouble).square();
  const Tensor norms = Backend{device, true}.compute([&](const Backend& backend) {
    const Tensor on_device = a.to(backend.device());
    return at::cat({squared_row_norms(on_device.flatten(1)),
                    squared_ghost_norms(on_device, g.to(backend.device()))});
  });
  const auto least = (norms / at::cat({exact * 60'000, exact.square() * 9e6})).min().item<double>();
  return {
      {}, least >= 1 - 6e-6, fmt::format("their squares are {:.6f} of the truth at least", least)};
}

/// A model and its records on one backend.
struct Fixture {
  Fixture(const Backend& backend, const LayerCase& one, const Dataset& data,
          const std::string& precision)
      : determinism(hold_determinism(backend.device())),
        model(one.layers == nullptr
                  ? imported_model()->make_model(backend.device())
                  : Model(data.summary.input.is_pretrained ? parse_json(one.layers)
                                                           : with_head(one.layers),
                          data.summary.input, key, backend.device())),
        records(data.train.to(backend.device())),
        loss(find_loss("", data.summary)),
        shards(backend.compute()),
        sum(model, records, loss, shards, {.training = {.precision = precision}},
            backend.compute()) {
    // Errors could hide at a weight's plain starting value of 0 or 1.
    model.values().add_(normal({model.values().size(0)}, 9).to(backend.device()), 0.1);
  }

  BatchValues compute(std::int64_t begin, std::int64_t end, double bound) {
    sum.sums().zero_();
    return sum.compute({&key, 0, at::arange(begin, end)}, bound);
  }

  Key key = Key::from_seed(3);
  std::shared_ptr<void> determinism;
  Model model;
  Records records;
  Loss loss;
  Shards shards;
  ClippedSum sum;
};

Check check_gradients(const std::string& device, const LayerCase& one, const Dataset& data,
                      const std::string& precision) {
  std::vector<Tensor> norms;
  bool replays = false;
  std::string recording_failure;
  const auto [actual, expected] = both(device, [&](const Backend& backend) {
    Fixture fixture(backend, one, data, precision);
    norms.push_back(fixture.compute(0, 11, 1).all.sqrt().cpu());
    replays = replays || fixture.sum.replays();
    recording_failure += fixture.sum.recording_failure();
    return fixture.sum.sums();
  });
  double gap = distance(actual, expected);
  for (std::int64_t row = 0; row < norms[0].size(0); ++row) {
    if (const double other = distance(norms[0][row], norms[1][row]); !(other <= gap)) gap = other;
    if (std::isnan(gap)) break;
  }
  Check check = within(actual.isfinite().all().item<bool>() ? gap : NAN,
                       precision == "float32" ? 1e-3 : 3e-2);
  if (device != "cpu" && !data.train.lengths.defined())
    check.detail += replays ? "; replayed as a graph" : "; not replayed: " + recording_failure;
  return check;
}

Check check_layers(const std::string& device, const LayerCase& one, const std::string& precision) {
  return check_gradients(device, one, random_data(11, one.input, one.vocabulary), precision);
}

Check check_pretrained(const std::string& device) {
  const auto [layers, data] = small_encoder();
  return check_gradients(device, {"", {}, layers.dump().c_str()}, data, "float32");
}

Check check_bound(const std::string& device, const std::string& precision) {
  const LayerCase model{"", {4, 64}, R"({"type":"linear","out_features":96}, {"type":"tanh"},
      {"type":"linear","out_features":2}, {"type":"layer_norm"})"};
  const Dataset data = random_data(13, model.input);
  data.train.x[12][1].fill_(NAN);
  const Tensor lengths = Backend{device, true}.compute([&](const Backend& backend) {
    Fixture fixture(backend, model, data, precision);
    std::vector<Tensor> each;
    for (int record = 0; record < 13; ++record) {
      const double bound = 1e-4 * (record + 1);
      fixture.compute(record, record + 1, bound);
      each.push_back(fixture.sum.sums().cpu().to(at::kDouble).norm() / bound);
    }
    return at::stack(each);
  });
  const auto least = lengths.slice(0, 0, 12).min().item<double>();
  const auto most = lengths.slice(0, 0, 12).max().item<double>();
  const auto broken = lengths[12].item<double>();
  return {{},
          least > 0.99 && most <= 1 && broken == 0,
          fmt::format("lengths from {:.6f} to {:.6f} times C, and {} for a record with NaN", least,
                      most, broken)};
}

/// A check that has not been run yet. `run` leaves the name of its result empty.
struct PlannedCheck {
  std::string name;
  std::function<Check(const std::string& device)> run;
};

std::vector<PlannedCheck> planned_checks(Form form) {
  std::vector<PlannedCheck> all;
  const auto add = [&](std::string name, auto check, const auto&... arguments) {
    all.push_back(
        {std::move(name), [=](const std::string& device) { return check(device, arguments...); }});
  };
  add("noise", check_noise, false);
  add("hardened noise", check_noise, true);
  add("float32 products", check_products);
  add("norms of long rows", check_long_rows);
  add("clipping", check_bound, std::string("float32"));
  add("clipping in TF32", check_bound, std::string("auto"));
  add("a run with dropout, augmentation and schedules", check_run,
      Json{{"training.flip", true},
           {"training.crop_padding", 1},
           {"training.augmentation_multiplicity", 2},
           {"training.ema_decay", 0.5},
           {"optimizer.momentum", 0.5},
           {"privacy.clip_schedule.type", "cosine"}});
  add("a seeded run on pictures, twice", check_repeat, pictures(), 0);

  // These layers are smooth. At a kink, such as ReLU's, rounding could change a gradient a lot.
  const std::set<std::string> brief{"conv2d, ghost", "group_norm", "lstm",
                                    "self_attention on unequal lengths"};
  for (const LayerCase& one : layer_cases()) {
    if (form == Form::full || brief.contains(one.name))
      add(one.name, check_layers, one, std::string("float32"));
    if (form == Form::full && brief.contains(one.name))
      add(fmt::format("{}, in TF32", one.name), check_layers, one, std::string("auto"));
  }
  if (form == Form::brief) return all;

  add("an imported model", check_layers, LayerCase{"", {5, 8}, nullptr}, std::string("float32"));
  add("a pretrained text model with LoRA", check_pretrained);
  add("scattering", check_layers,
      LayerCase{"", {1, 12, 12}, R"({"type":"scattering","whiten":true})"}, std::string("float32"));
  add("clipping in bfloat16", check_bound, std::string("bfloat16"));
  for (const char* name : {"adam", "adamw", "rmsprop"}) {
    add(fmt::format("a run with {}", name), check_run,
        Json{{"optimizer.name", name}, {"optimizer.weight_decay", 0.1}});
  }
  for (const char* rule : {"per_layer", "automatic", "adaptive"})
    add(fmt::format("a run with {} clipping", rule), check_run, Json{{"privacy.clipping", rule}});
  add("a seeded run on tokens, twice", check_repeat,
      LayerCase{"",
                {9},
                R"({"type":"embedding","num_embeddings":90,"embedding_dim":16},
          {"type":"self_attention","num_heads":2,"dropout":0.1}, {"type":"gru","hidden_size":8})",
                4},
      0);
  add("a run that is resumed", check_repeat, pictures(), 3);
  add("regression", check_regression);
  add("persons with several rows", check_persons);
  add("a table with categories", check_categories);
  return all;
}

}  // namespace

bool Result::passed() const { return std::ranges::all_of(checks, &Check::passed); }

std::string Result::verdict() const {
  if (passed()) return fmt::format("All {} checks passed on {}.", checks.size(), device);
  return fmt::format("{} of {} checks failed on {}. Do not train on it.",
                     std::ranges::count(checks, false, &Check::passed), checks.size(), device);
}

std::string Result::table() const {
  std::string text;
  for (const Check& check : checks)
    text +=
        fmt::format("{:<6}  {}: {}\n", check.passed ? "ok" : "FAILED", check.name, check.detail);
  return text;
}

Result run(const std::string& device, Form form, const Monitor& monitor) {
  Result result{choose_device(device)};
  const ComputeScope scope({.device = result.device, .threads = at::get_num_threads()});
  const auto all = planned_checks(form);
  for (const PlannedCheck& planned : all) {
    monitor("Testing " + result.device,
            static_cast<double>(result.checks.size()) / static_cast<double>(all.size()));
    Check& check = result.checks.emplace_back();
    try {
      check = planned.run(result.device);
    } catch (const std::exception&) {
      check.detail = current_failure().message;
    }
    check.name = planned.name;
  }
  return result;
}

ComputeScope use_tested_device(const ComputeConfig& compute, const Monitor& monitor) {
  const std::string& device = compute.device;
  if (device == "cpu") return ComputeScope(compute);
  static std::mutex mutex;
  static std::set<std::string> passed;
  const std::scoped_lock lock(mutex);
  if (passed.contains(device)) return ComputeScope(compute);
  for (const Check& check : run(device, Form::brief, monitor).checks) {
    if (check.passed) continue;
    throw std::runtime_error(fmt::format(
        "the GPU {0} failed its self-test, so it is not used ({1}: {2}). Choose the CPU (--device "
        "cpu); `noisefloor-cli selftest --device {0}` lists every check",
        device, check.name, check.detail));
  }
  passed.insert(device);
  return ComputeScope(compute);
}

}  // namespace noisefloor::selftest
