#include "engine/workers/follower.h"

#include "engine/training/experiment_file.h"
#include "engine/workers/shared_run.h"
#include "engine/workers/trials.h"

namespace noisefloor::workers {

void follow(Team& team, const RunOptions& options, const std::function<Experiment()>& own) {
  // The leader writes to a worker that is busy only to stop it.
  const Monitor monitor = [&](std::string_view /*activity*/, double /*fraction*/) {
    if (team.has_message(0)) throw Cancelled();
  };
  // A job has one set of data.
  std::optional<Dataset> data;
  const Share::Load load = [&](const DataSpec& spec) -> const Dataset& {
    if (!data) data = load_dataset(spec, monitor);
    return *data;
  };
  std::optional<Share> share;
  const auto prepare = [&](const Json& order) -> Json {
    const std::optional<Experiment> experiment = own ? std::optional(own()) : std::nullopt;
    if (order["do"] == "join") {
      share.emplace(team, order, experiment, load, options, monitor);
      return Json::object();
    }
    return borrow(
        team, order, experiment,
        load(experiment ? experiment->data : experiment_from_json(order.at("experiment"), {}).data),
        options, monitor);
  };

  for (Json order = team.receive(0); order.at("do") != "end"; order = team.receive(0)) {
    if (order["do"] == "stop") continue;
    if (order["do"] != "join" && order["do"] != "trial") {
      share.value().obey(order);
      continue;
    }
    Json reply = Json::object();
    try {
      reply = prepare(order);
    } catch (const Cancelled&) {
      reply["cancelled"] = true;
    } catch (const std::exception&) {
      reply = failure_reply();
    }
    team.send(0, reply);
  }
  team.send(0, {{"bye", true}});
  team.leave();
}

}  // namespace noisefloor::workers
