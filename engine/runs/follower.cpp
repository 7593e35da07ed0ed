#include "engine/runs/follower.h"

#include "engine/base/record_files.h"
#include "engine/runs/sweeps/remote_trials.h"
#include "engine/runs/workers/data_parallel.h"
#include "engine/spec/experiment_file.h"

namespace noisefloor::workers {

void follow(ProcessGroup& group, const RunOptions& options,
            const std::function<Experiment()>& own) {
  // The only message that the leader sends to a busy worker is one that stops it.
  const Monitor monitor = [&](std::string_view /*activity*/, double /*fraction*/) {
    if (group.has_message(0)) throw Cancelled();
  };
  const RecordFolder records(options.workspace);
  // All the runs of a job use the same data, so it is read once.
  std::optional<RunData> data;
  const FollowerRun::Load load = [&](const Experiment& experiment) -> const RunData& {
    if (!data) data = load_run_data(experiment, monitor);
    return *data;
  };
  std::optional<FollowerRun> run;
  const auto prepare = [&](const Json& command) -> Json {
    const std::optional<Experiment> experiment = own ? std::optional(own()) : std::nullopt;
    if (command["do"] == "join") {
      run.emplace(group, command, experiment, load, options, monitor);
      return Json::object();
    }
    return run_assigned_trial(
        group, command, experiment,
        load(experiment ? *experiment : experiment_from_json(command.at("experiment"), {})),
        options, monitor);
  };

  for (Json command = group.receive(0); command.at("do") != "end"; command = group.receive(0)) {
    if (command["do"] == "stop") continue;
    if (command["do"] != "join" && command["do"] != "trial") {
      run.value().handle(command);
      continue;
    }
    Json reply = Json::object();
    try {
      reply = prepare(command);
    } catch (const Cancelled&) {
      reply["cancelled"] = true;
    } catch (const std::exception&) {
      reply = failure_reply();
    }
    group.send(0, reply);
  }
  group.send(0, {{"bye", true}});
  group.leave();
}

}  // namespace noisefloor::workers
