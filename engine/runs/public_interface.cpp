#include "engine/base/text.h"
#include "engine/data/records/holdout.h"
#include "engine/runs/loop/run_loop.h"
#include "engine/spec/experiment_file.h"
#include "engine/training/compute_config.h"
#include "engine/training/inference.h"
#include "engine/training/planning.h"
#include "engine/training/selftest/selftest.h"
#include "noisefloor/training.h"

namespace noisefloor {
namespace {

bool are_tokens(const Tensor& x) { return !x.is_floating_point() && x.scalar_type() != at::kByte; }

bool is_within(const Tensor& numbers, std::int64_t count) {
  return (numbers >= 0).logical_and(numbers < count).all().item<bool>();
}

Tensor inputs_of(const Tensor& x, const TensorSpec& input, const char* name) {
  if (!x.defined() || x.dim() < 2 || x.sizes().slice(1) != at::IntArrayRef(input.shape) ||
      are_tokens(x) != input.is_tokens)
    refuse("{} must have rows of {} {}", name, format_shape(input.shape),
           input.is_tokens ? "token ids" : "floats or bytes");
  if (input.is_tokens && !is_within(x, input.vocabulary))
    refuse("{} holds token ids, which must be from 0 to below TrainingData::vocabulary ({})", name,
           input.vocabulary);
  return x.detach()
      .to(at::kCPU, x.is_floating_point() ? at::kFloat
                    : input.is_tokens     ? at::kLong
                                          : at::kByte)
      .contiguous();
}

Records records_of(const Examples& examples, const DataSummary& summary, const std::string& name) {
  const Tensor x = inputs_of(examples.x, summary.input, (name + ".x").c_str());
  const Tensor& y = examples.y;
  const std::int64_t count = x.size(0);
  if (!y.defined() || y.dim() == 0 || y.size(0) != count)
    refuse("{0}.y must have a row for each of the {1} rows of {0}.x", name, count);
  if (summary.is_regression()) {
    if (!y.is_floating_point() || y.numel() != count * summary.outputs)
      refuse(
          "{}.y must be {} a row for regression; for class numbers, set "
          "TrainingData::classes",
          name, counted(summary.outputs, "float"));
    return {x, y.detach().to(at::kCPU, at::kFloat).reshape({count, summary.outputs}).contiguous()};
  }
  if (y.is_floating_point() || y.dim() != 1 || !is_within(y, summary.outputs))
    refuse("{}.y must be one whole number a row, from 0 to {}", name, summary.outputs - 1);
  return {x, y.to(at::kCPU, at::kLong).contiguous()};
}

std::vector<std::uint64_t> row_hashes(const Tensor& x) {
  std::vector<std::uint64_t> hashes(x.size(0));
  const std::size_t bytes = x.nbytes() / std::max<std::size_t>(hashes.size(), 1);
  for (std::size_t i = 0; i < hashes.size(); ++i)
    hashes[i] = record_hash({static_cast<const char*>(x.const_data_ptr()) + i * bytes, bytes});
  return hashes;
}

Dataset dataset_of(const TrainingData& given) {
  const auto& [x, y] = given.train;
  if (!x.defined() || x.dim() < 2 || x.numel() == 0)
    refuse("train.x must have a row of values for each record");
  if (given.classes < 0 || given.classes == 1 || given.classes > max_classes)
    refuse("classes must be 0, or from 2 to {}", max_classes);
  Dataset data;
  DataSummary& summary = data.summary;
  summary.input = {x.sizes().slice(1).vec(), are_tokens(x), are_tokens(x) ? given.vocabulary : 0};
  summary.kind = are_tokens(x)  ? DataSummary::Kind::tokens
                 : x.dim() == 4 ? DataSummary::Kind::image
                                : DataSummary::Kind::array;
  summary.vocabulary = summary.input.vocabulary;
  data.greatest_token = summary.vocabulary - 1;
  for (std::int64_t i = 0; i < given.classes; ++i) summary.classes.push_back(std::to_string(i));
  summary.outputs = given.classes > 0 ? given.classes : y.defined() && y.dim() == 2 ? y.size(1) : 1;
  data.train = records_of(given.train, summary, "train");
  data.test = given.test.x.defined()
                  ? records_of(given.test, summary, "test")
                  : Records{data.train.x.slice(0, 0, 0), data.train.y.slice(0, 0, 0)};
  summary.train_records = data.train.size();
  summary.test_records = data.test.size();
  if (data.test.size() > 0)
    describe_split({row_hashes(data.train.x), row_hashes(data.test.x)}, true, summary);
  return data;
}

Experiment experiment_of(std::string_view settings) {
  Json json = parse_json(settings);
  if (!json.is_object() || json.contains("data"))
    refuse(R"(the settings must be a JSON object with no "data")");
  // The caller knows that the count and the test records are not protected.
  json["data"] = {{"train", "tensors"}, {"public", "held_out"}};
  Experiment experiment = experiment_from_json(json, fs::current_path());
  if (!experiment.model.file.empty() || experiment.data.has_array_task())
    refuse("model.file, next_token and multi_label need their data in files");
  if (!experiment.model.pretrained.empty())
    refuse("model.pretrained needs its data in files, which it encodes itself");
  return experiment;
}

}  // namespace

TrainedModel train_privately(std::string_view settings, const TrainingData& data,
                             const TrainingOptions& options) {
  const Dataset dataset = dataset_of(data);
  const RunPlan plan = plan_run(experiment_of(settings), dataset.summary);
  const ComputeConfig compute =
      choose_compute(plan, {.device = options.device, .threads = options.threads});
  const ComputeScope scope = selftest::use_tested_device(compute, unmonitored);
  Trainer trainer(plan, dataset, compute);
  std::int64_t reported_steps = 0;
  const auto next_command = [&](bool /*wait*/) {
    const std::int64_t taken = trainer.steps_taken();
    const bool is_new_step = options.on_step && std::exchange(reported_steps, taken) != taken;
    return RunCommand{is_new_step && !options.on_step(taken, plan.steps) ? RunCommand::Pace::stop
                                                                         : RunCommand::Pace::go};
  };
  const Evaluation test = run_loop(trainer, {.next_command = next_command, .wants_curves = false},
                                   {.plan = plan, .compute = compute})
                              .evaluation;
  next_command(false);  // Calls on_step for the last step.
  TrainedModel result{.weights = trainer.weights(),
                      .epsilon = trainer.epsilon(),
                      .delta = plan.delta(),
                      .test_accuracy = test.accuracy,
                      .test_loss = test.loss,
                      .warnings = plan.notices};
  for (const Phase& phase : plan.certificate ? plan.certificate->history : trainer.history())
    result.history.push_back({phase.noise_multiplier, phase.sample_rate, phase.steps});
  for (const Remark& remark : dataset.summary.remarks) {
    if (remark.is_warning) result.warnings.push_back(remark.text);
  }
  // `predict` gets a copy of the model, which holds neither the records nor the key.
  const auto model =
      std::make_shared<Model>(plan.layers, dataset.summary.input, Key::from_seed(0), at::kCPU);
  model->load(result.weights);
  result.predict = [model, input = dataset.summary.input,
                    outputs = dataset.summary.outputs](const Tensor& x) {
    const Records records{inputs_of(x, input, "x")};
    return records.size() == 0
               ? at::empty({0, outputs}, at::kFloat)
               : predict(model->layers(), records, Shards(choose_compute({.device = "cpu"})), 128);
  };
  return result;
}

}  // namespace noisefloor
