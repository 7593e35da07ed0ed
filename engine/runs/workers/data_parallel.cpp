#include "engine/runs/workers/data_parallel.h"

#include <thread>

#include "engine/base/text.h"
#include "engine/compute/gpu/driver.h"
#include "engine/spec/experiment_file.h"
#include "engine/spec/settings.h"
#include "engine/store/workspace.h"
#include "engine/training/compute_config.h"
#include "engine/training/planning.h"
#include "engine/training/selftest/selftest.h"
#include "engine/zoo/defaults.h"

namespace noisefloor::workers {
namespace {

std::string starting_weights_hash(const Experiment& experiment, const RunData& data) {
  if (data.base) return data.base->fingerprint;
  if (data.imported) return data.imported->description().at("fingerprint");
  const fs::path& path = experiment.model.weights;
  return path.empty() ? "" : weights_hash(read_safetensors(path));
}

[[noreturn]] void refuse_other_data(const RunData& data) {
  refuse(
      "its {} is not the same as the first worker's; give all the same records, in the same order",
      printable(data.summary.name));
}

/// Files may lie in other places on other machines; their content is checked instead.
void check_settings(Experiment own, const Experiment& leaders) {
  own.data.train = leaders.data.train;
  own.data.test = leaders.data.test;
  own.data.labels = leaders.data.labels;
  own.model.pretrained = leaders.model.pretrained;
  own.model.weights = leaders.model.weights;
  own.model.file = leaders.model.file;
  if (const auto found = differences({own, leaders}); !found.empty()) {
    const auto& [key, values] = found[0];
    refuse("its {} is {}, but the first worker's is {}; give all the same experiment", key,
           describe(values[0]), describe(values[1]));
  }
}

/// Gives every worker the leader's frozen weights. Without a seed, each has initialised them with a
/// key of its own.
void begin(ProcessGroup& group, const Model& model, bool is_pretrained, const std::string& device) {
  group.use_device(device);
  for (const Parameter& parameter : model.parameters()) {
    if (!parameter.trainable && !is_pretrained) group.broadcast(parameter.value);
  }
}

/// Clips and sums this worker's part of the batch. The per-unit values have the size of the whole
/// batch, and are zero for the other workers' units.
ClippedBatch clip_own_part(ProcessGroup& group, Replica& replica, GradientSource::Request request) {
  const std::int64_t size = request.units.size(0);
  const std::int64_t first = size * group.rank / group.size;
  const std::int64_t end = size * (group.rank + 1) / group.size;
  request.units = request.units.slice(0, first, end);
  ClippedBatch batch = replica.clipped_sum(request);
  const Tensor own = std::exchange(
      batch.values.all, at::zeros({batch.values.all.size(0), size}, batch.values.all.options()));
  batch.values.all.slice(1, first, end).copy_(own);
  return batch;
}

void broadcast_step(ProcessGroup& group, const Model& model, const Tensor& units) {
  group.broadcast(model.values());
  group.broadcast(units);
}

void reduce_sums(ProcessGroup& group, const ClippedBatch& batch) {
  for (const Tensor& shards : {batch.sums, batch.unclipped}) {
    if (!shards.defined()) continue;
    for (std::int64_t shard = 1; shard < shards.size(0); ++shard) shards[0].add_(shards[shard]);
    group.reduce(shards[0]);
    shards.slice(0, group.leads() ? 1 : 0).zero_();
  }
  group.reduce(batch.values.all);
}

/// Sends `command` to the followers, and does the leader's part of the collective operation that it
/// starts.
void run_collective(ProcessGroup& group, const Json& command, const std::function<void()>& work) {
  group.is_in_collective = true;
  group.send_to_all(command);
  work();
  group.is_in_collective = false;
}

/// The leader's clipped sums, to which every worker adds its part.
class DataParallel final : public GradientSource {
 public:
  DataParallel(ProcessGroup& group, Replica& replica) : group_(group), replica_(replica) {}

  ClippedBatch clipped_sum(const Request& request) override {
    const Json command{{"do", "step"},
                       {"step", request.step},
                       {"size", request.units.size(0)},
                       {"bound", request.max_grad_norm},
                       {"with_unclipped", request.with_unclipped},
                       {"is_head_alone", request.is_head_alone}};
    run_collective(group_, command,
                   [&] { broadcast_step(group_, replica_.model(), request.units); });
    ClippedBatch batch = clip_own_part(group_, replica_, request);
    for (int from = 1; from < group_.size; ++from) {
      while (!group_.has_message(from) && request.idle_work()) {
      }
      ProcessGroup::check(group_.receive(from), from);
    }
    run_collective(group_, {{"do", "reduce"}}, [&] { reduce_sums(group_, batch); });
    return batch;
  }

 private:
  ProcessGroup& group_;
  Replica& replica_;
};

}  // namespace

Json input_hashes(const Experiment& experiment, const RunData& data) {
  return {{"version", NOISEFLOOR_VERSION},
          {"data", encoded_hash(data)},
          {"weights", starting_weights_hash(experiment, data)}};
}

void check_input_hashes(const Experiment& experiment, const RunData& data, const Json& leaders) {
  const Json own = input_hashes(experiment, data);
  if (own["version"] != leaders.at("version"))
    refuse("it is Noisefloor {}, but the first worker is {}", own["version"].dump(),
           leaders["version"].dump());
  if (own["data"] != leaders.at("data")) refuse_other_data(data);
  if (own["weights"] != leaders.at("weights"))
    refuse("its starting weights are not the same as the first worker's");
}

void send_setup(ProcessGroup& group, const RunPlan& plan, const RunData& data,
                const ComputeConfig* repeated) {
  Experiment experiment = plan.experiment;
  if (data.base) experiment.model.pretrained = data.base->source.pinned();
  Json command{{"do", "join"},
               {"experiment", experiment_to_json(experiment, {})},
               {"layers", plan.layers},
               {"fingerprint", data.summary.identity.fingerprint},
               {"data", data_to_json(data.summary)},
               {"holdings", input_hashes(experiment, data)}};
  if (repeated != nullptr)
    command.update({{"threads", repeated->threads}, {"memory_limit", repeated->memory_limit}});
  group.send_to_all(command);
}

void lead(ProcessGroup& group, Trainer& trainer, const std::string& device,
          const Monitor& monitor) {
  for (int from = 1; from < group.size; ++from) {
    for (; !group.has_message(from); std::this_thread::sleep_for(std::chrono::milliseconds(20)))
      monitor("Waiting for the workers", static_cast<double>(from) / group.size);
    ProcessGroup::check(group.receive(from), from);
  }
  run_collective(group, {{"do", "begin"}}, [&] {
    begin(group, trainer.model(), trainer.plan().model.has_own_weights(), device);
  });
  trainer.use_gradients(std::make_unique<DataParallel>(group, trainer.replica()));
}

FollowerRun::FollowerRun(ProcessGroup& group, const Json& setup,
                         const std::optional<Experiment>& own, const Load& load, RunOptions options,
                         const Monitor& monitor)
    : group_(group) {
  RunPlan plan{.experiment = experiment_from_json(setup.at("experiment"), {}),
               .layers = setup.at("layers")};
  const RunData& read = load(own.value_or(plan.experiment));
  DataSummary prepared = data_from_json(setup.at("data"));
  if (read.summary.identity.fingerprint != setup.at("fingerprint").get<std::string>())
    refuse_other_data(read);
  const RunData data = encode_as(read, std::move(prepared), monitor);
  check_input_hashes(own.value_or(plan.experiment), data, setup.at("holdings"));
  if (own) check_settings(with_defaults(*own, data.summary), plan.experiment);

  // A follower is sent the leader's weights, so it does not need the weights file.
  plan.experiment.model.weights.clear();
  plan.records = data.summary.train_records;
  complete_plan(plan, data.summary);
  options.threads = setup.value("threads", options.threads);
  options.memory_limit = setup.value("memory_limit", options.memory_limit);
  const ComputeConfig compute = choose_compute(plan, options, group.size);
  device_ = compute.device;
  is_pretrained_ = plan.model.has_own_weights();
  std::ignore = selftest::use_tested_device(compute, monitor);
  scope_.emplace(compute);
  replica_.emplace(plan, data, Task(data, plan).training_loss(device_named(compute.device)),
                   compute, monitor);
}

void FollowerRun::handle(const Json& command) {
  if (command.at("do") == "begin") return begin(group_, replica_->model(), is_pretrained_, device_);
  if (command.at("do") == "reduce") return reduce_sums(group_, batch_);
  const Tensor units = at::empty({command.at("size").get<std::int64_t>()}, at::kLong);
  broadcast_step(group_, replica_->model(), units);
  Json reply = Json::object();
  try {
    batch_ = clip_own_part(group_, *replica_,
                           {command.at("step"),
                            units,
                            command.at("bound"),
                            command.at("with_unclipped"),
                            {},
                            command.at("is_head_alone")});
  } catch (const std::exception&) {
    reply = failure_reply();
  }
  group_.send(0, reply);
}

}  // namespace noisefloor::workers
