#include "engine/training/selftest/selftest.h"

#include <mutex>
#include <set>

#include "engine/compute/gpu/driver.h"
#include "engine/compute/kernels/dispatch.h"
#include "engine/compute/kernels/norms.h"
#include "engine/spec/settings.h"
#include "engine/training/failure.h"
#include "engine/training/planning.h"
#include "engine/training/selftest/cases.h"
#include "engine/training/trainer.h"

namespace noisefloor::selftest {
namespace {

/// Where a computation runs: on the device that is tested, or on the CPU for reference.
struct Backend {
  std::string name = "cpu";
  bool is_tested = false;

  at::Device device() const { return device_named(name); }

  ComputeConfig compute() const {
    return {.device = name,
            .chunk_size = 4,
            .pads_chunks = is_tested,
            .is_repeatable = true,
            .memory_limit = 1 << 30};
  }

  Tensor compute(const std::function<Tensor(const Backend&)>& work) const {
    const PortableKernels kernels(is_tested);
    return work(*this).cpu();
  }
};

/// The device's result, and then the CPU's.
std::pair<Tensor, Tensor> both(const std::string& device,
                               const std::function<Tensor(const Backend&)>& work) {
  return {Backend{device, true}.compute(work), Backend{}.compute(work)};
}

Check identical(const std::pair<Tensor, Tensor>& results) {
  const bool is_same = results.first.equal(results.second);
  return {{}, is_same, is_same ? "the same bits" : "the values differ"};
}

Check within(double gap, double tolerance) {
  return {
      {}, gap <= tolerance, fmt::format("differs by {:.1e}, of {:.0e} allowed", gap, tolerance)};
}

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

Check check_sampler(const std::string& device) {
  const Key key = Key::from_seed(1);
  return identical(both(device, [&](const Backend& backend) {
    std::vector<Tensor> batches;
    // The second rate is so low that the sampler's tie-break decides every member.
    for (const auto& [records, rate] : {std::pair(1001, 0.3), {50'003, 1e-5}, {33, 1.0}}) {
      Sampler sampler(records, rate, backend.device());
      for (int step = 3; step < 300; step += 7)
        batches.push_back(sampler.batch(key, step) * 300 + step);
    }
    return at::cat(batches);
  }));
}

Check check_products(const std::string& device) {
  const Tensor a = normal({256, 256}, 1);
  const Tensor on_device = a.to(device_named(device));
  const Tensor exact = a.to(at::kDouble);
  // TF32 is out by 3e-4 here.
  return within(distance(on_device.mm(on_device).cpu(), exact.mm(exact)), 1e-5);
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
          const Experiment& experiment)
      : determinism(hold_determinism(backend.device())),
        model(one.layers == nullptr
                  ? imported_model()->make_model(backend.device())
                  : Model(with_head(one.layers), data.summary.input, key, backend.device())),
        records(data.train.to(backend.device())),
        loss(find_loss("", data.summary)),
        shards(backend.compute()),
        sum(model, records, loss, shards, experiment, backend.compute()) {
    // Errors could hide at a weight's plain starting value of 0 or 1.
    model.values().add_(normal({model.values().size(0)}, 9).to(backend.device()), 0.1);
  }

  BatchValues compute(std::int64_t begin, std::int64_t end, double bound) {
    sum.sums().zero_();
    return sum.compute({&key, 0, at::arange(begin, end, records.y.options())}, bound);
  }

  Key key = Key::from_seed(3);
  std::shared_ptr<void> determinism;
  Model model;
  Records records;
  Loss loss;
  Shards shards;
  ClippedSum sum;
};

Check check_layers(const std::string& device, const LayerCase& one) {
  const Dataset data = random_data(11, one.input, one.vocabulary);
  std::vector<Tensor> norms;
  bool replays = false;
  std::string recording_failure;
  const auto [actual, expected] = both(device, [&](const Backend& backend) {
    Fixture fixture(backend, one, data, {});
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
  Check check = within(actual.isfinite().all().item<bool>() ? gap : NAN, 1e-3);
  if (device != "cpu")
    check.detail += replays ? "; replayed as a graph" : "; not replayed: " + recording_failure;
  return check;
}

Check check_bound(const std::string& device, const std::string& precision) {
  const LayerCase model{"", {4, 64}, R"({"type":"linear","out_features":96}, {"type":"tanh"},
      {"type":"linear","out_features":2}, {"type":"layer_norm"})"};
  const Dataset data = random_data(13, model.input);
  data.train.x[12][1].fill_(NAN);
  const Tensor lengths = Backend{device, true}.compute([&](const Backend& backend) {
    Fixture fixture(backend, model, data, {.training = {.precision = precision}});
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

/// How far six noisy steps move each weight.
Tensor weight_changes(const Backend& backend, const LayerCase& one, const Json& settings) {
  Experiment experiment;
  experiment.data.builtin = "digits";
  experiment.model.layers = with_head(one.layers);
  experiment.privacy.noise_multiplier = 0.5;
  experiment.training = {.batch_size = 7, .steps = 6, .seed = 1};
  for (const auto& [key, value] : settings.items()) set_setting(experiment, key, value);
  const Dataset data = random_data(30, one.input, one.vocabulary);
  Trainer trainer(plan_run(experiment, data.summary), data, backend.compute());
  const NamedTensors start = trainer.weights();
  while (trainer.take_step()) {
  }
  std::vector<Tensor> moves;
  for (const auto& [name, value] : trainer.weights())
    moves.push_back((value - start.at(name)).flatten());
  return at::cat(moves);
}

LayerCase pictures() {
  return {"", {2, 6, 6}, R"({"type":"conv2d","out_channels":5,"kernel_size":3}, {"type":"tanh"},
      {"type":"dropout","p":0.2})"};
}

Check check_run(const std::string& device, const Json& settings) {
  const auto [actual, expected] = both(device, [&](const Backend& backend) {
    return weight_changes(backend, pictures(), settings);
  });
  return within(distance(actual, expected), 1e-3);
}

Check check_repeat(const std::string& device, const LayerCase& one) {
  const auto once = [&] {
    return Backend{device, true}.compute(
        [&](const Backend& backend) { return weight_changes(backend, one, Json::object()); });
  };
  return identical({once(), once()});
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
  add("sampling", check_sampler);
  add("float32 products", check_products);
  add("norms of long rows", check_long_rows);
  add("clipping", check_bound, std::string("float32"));
  add("a run with dropout, augmentation and schedules", check_run,
      Json{{"training.flip", true},
           {"training.crop_padding", 1},
           {"training.augmentation_multiplicity", 2},
           {"training.ema_decay", 0.5},
           {"optimizer.momentum", 0.5},
           {"privacy.clip_schedule.type", "cosine"}});
  add("a seeded run on pictures, twice", check_repeat, pictures());

  // These layers are smooth. At a kink, such as ReLU's, rounding could change a gradient a lot.
  const std::set<std::string> brief{"conv2d, ghost", "group_norm", "lstm",
                                    "self_attention on unequal lengths"};
  for (const LayerCase& one : layer_cases()) {
    if (form == Form::full || brief.contains(one.name)) add(one.name, check_layers, one);
  }
  if (form == Form::brief) return all;

  add("an imported model", check_layers, LayerCase{"", {5, 8}, nullptr});
  add("scattering", check_layers,
      LayerCase{"", {1, 12, 12}, R"({"type":"scattering","whiten":true})"});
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
                4});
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
