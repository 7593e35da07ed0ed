#include "engine/workers/shared_run.h"

#include <thread>

#include "engine/base/text.h"
#include "engine/pretrained/base_model.h"
#include "engine/selftest/selftest.h"
#include "engine/training/device.h"
#include "engine/training/experiment_file.h"
#include "engine/workspace/workspace.h"

namespace noisefloor::workers {
namespace {

std::string weights_held(const Experiment& experiment, const Dataset& data) {
  if (data.base) return data.base->fingerprint;
  const fs::path& path = experiment.model.weights;
  return path.empty() ? "" : weights_hash(read_safetensors(path));
}

[[noreturn]] void refuse_other_data(const Dataset& data) {
  refuse(
      "its {} is not the same as the first worker's; give all the same records, in the same order",
      printable(data.summary.name));
}

/// Files may lie in other places on other machines; their content is checked instead.
void check_settings(Experiment own, const Experiment& leaders) {
  own.data.train = leaders.data.train;
  own.data.test = leaders.data.test;
  own.data.pretrained = leaders.data.pretrained;
  own.model.weights = leaders.model.weights;
  if (const auto found = differences({own, leaders}); !found.empty()) {
    const auto& [key, values] = found[0];
    refuse("its {} is {}, but the first worker's is {}; give all the same experiment", key,
           describe(values[0]), describe(values[1]));
  }
}

/// Without a seed, each worker has started its frozen weights from a key of its own.
void begin(Team& team, const Trainer& trainer, const std::string& device) {
  team.use_device(device);
  for (const Parameter& parameter : trainer.model().parameters()) {
    if (!parameter.trainable && !trainer.plan().model.is_pretrained)
      team.broadcast(parameter.value);
  }
}

/// The whole batch's values, which are zero but for this worker's records.
BatchValues clip_own_share(Team& team, Trainer& trainer, const Json& order, const Tensor& batch,
                           const std::function<bool()>& meanwhile = {}) {
  const std::int64_t size = batch.size(0);
  const std::int64_t first = size * team.rank / team.size;
  const std::int64_t end = size * (team.rank + 1) / team.size;
  const Draw draw = trainer.draw(order.at("step"),
                                 batch.slice(0, first, end).to(trainer.model().values().device()));
  const BatchValues own =
      trainer.clipped_sum().compute(draw, order.at("bound"), order.at("with_unclipped"), meanwhile);
  BatchValues values{at::zeros({own.all.size(0), size}, at::kFloat)};
  values.all.slice(1, first, end).copy_(own.all);
  return values;
}

void hand_out(Team& team, const Trainer& trainer, const Tensor& batch) {
  team.broadcast(trainer.model().values());
  team.broadcast(batch);
}

void add_up(Team& team, const ClippedSum& sum, const BatchValues& values) {
  for (const Tensor& lanes : {sum.sums(), sum.unclipped()}) {
    if (!lanes.defined()) continue;
    for (std::int64_t lane = 1; lane < lanes.size(0); ++lane) lanes[0].add_(lanes[lane]);
    team.reduce(lanes[0]);
    lanes.slice(0, team.leads() ? 1 : 0).zero_();
  }
  team.reduce(values.all);
}

/// Gives an order that every worker must then carry out together.
void together(Team& team, const Json& order, const std::function<void()>& work) {
  team.is_awaited = true;
  team.tell_all(order);
  work();
  team.is_awaited = false;
}

}  // namespace

Json holdings(const Experiment& experiment, const Dataset& data) {
  return {{"version", NOISEFLOOR_VERSION},
          {"data", encoded_hash(data)},
          {"weights", weights_held(experiment, data)}};
}

void check_holdings(const Experiment& experiment, const Dataset& data, const Json& leaders) {
  const Json own = holdings(experiment, data);
  if (own["version"] != leaders.at("version"))
    refuse("it is Noisefloor {}, but the first worker is {}", own["version"].dump(),
           leaders["version"].dump());
  if (own["data"] != leaders.at("data")) refuse_other_data(data);
  if (own["weights"] != leaders.at("weights"))
    refuse("its starting weights are not the same as the first worker's");
}

void invite(Team& team, const RunPlan& plan, const Dataset& data, const Arrangement* repeated) {
  Experiment experiment = plan.experiment;
  if (data.base) experiment.data.pretrained = data.base->source.pinned();
  Json order{{"do", "join"},
             {"experiment", experiment_to_json(experiment, {})},
             {"layers", plan.layers},
             {"fingerprint", data.summary.identity.fingerprint},
             {"data", data_to_json(data.summary)},
             {"holdings", holdings(experiment, data)}};
  if (repeated != nullptr)
    order.update({{"threads", repeated->threads}, {"memory_limit", repeated->memory_limit}});
  team.tell_all(order);
}

void lead(Team& team, Trainer& trainer, const std::string& device, const Monitor& monitor) {
  for (int from = 1; from < team.size; ++from) {
    for (; !team.has_message(from); std::this_thread::sleep_for(std::chrono::milliseconds(20)))
      monitor("Waiting for the workers", static_cast<double>(from) / team.size);
    Team::check(team.receive(from), from);
  }
  together(team, {{"do", "begin"}}, [&] { begin(team, trainer, device); });
  trainer.sum_with([&team, &trainer](const Draw& draw, double bound, bool with_unclipped,
                                     const std::function<bool()>& meanwhile) {
    const Tensor batch = draw.records.cpu();
    const Json order{{"do", "step"},
                     {"step", draw.step},
                     {"size", draw.size()},
                     {"bound", bound},
                     {"with_unclipped", with_unclipped}};
    together(team, order, [&] { hand_out(team, trainer, batch); });
    BatchValues values = clip_own_share(team, trainer, order, batch, meanwhile);
    for (int from = 1; from < team.size; ++from) {
      while (!team.has_message(from) && meanwhile()) {
      }
      Team::check(team.receive(from), from);
    }
    together(team, {{"do", "reduce"}}, [&] { add_up(team, trainer.clipped_sum(), values); });
    return values;
  });
}

Share::Share(Team& team, const Json& invitation, const std::optional<Experiment>& own,
             const Load& load, RunOptions options, const Monitor& monitor)
    : team_(team) {
  RunPlan plan{.experiment = experiment_from_json(invitation.at("experiment"), {}),
               .layers = invitation.at("layers")};
  const Dataset& read = load(own ? own->data : plan.experiment.data);
  DataSummary prepared = data_from_json(invitation.at("data"));
  if (read.summary.identity.fingerprint != invitation.at("fingerprint").get<std::string>())
    refuse_other_data(read);
  const Dataset& data = data_.emplace(encode_as(read, std::move(prepared), monitor));
  check_holdings(own.value_or(plan.experiment), data, invitation.at("holdings"));
  if (own) check_settings(with_defaults(*own, data.summary), plan.experiment);

  // It takes no step of its own, and is sent all the weights that a file would give.
  plan.experiment.model.weights.clear();
  plan.records = data.summary.train_records;
  complete_plan(plan, data.summary);
  options.threads = invitation.value("threads", options.threads);
  options.memory_limit = invitation.value("memory_limit", options.memory_limit);
  const Arrangement arrangement = arrange(plan, options);
  device_ = arrangement.device;
  selftest::vet(device_, monitor);
  adopt(arrangement);
  trainer_.emplace(std::move(plan), data, arrangement, monitor);
}

void Share::obey(const Json& order) {
  if (order.at("do") == "begin") return begin(team_, *trainer_, device_);
  if (order.at("do") == "reduce") return add_up(team_, trainer_->clipped_sum(), values_);
  const Tensor batch = at::empty({order.at("size").get<std::int64_t>()}, at::kLong);
  hand_out(team_, *trainer_, batch);
  Json reply = Json::object();
  try {
    values_ = clip_own_share(team_, *trainer_, order, batch);
  } catch (const std::exception&) {
    reply = failure_reply();
  }
  team_.send(0, reply);
}

}  // namespace noisefloor::workers
