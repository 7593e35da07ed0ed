#include "engine/workers/trials.h"

#include <chrono>

#include "engine/training/experiment_file.h"
#include "engine/workers/shared_run.h"
#include "engine/workspace/transfer.h"

namespace noisefloor::workers {
namespace {

/// Only its user can read it, and it goes with this object.
struct PrivateFolder {
  PrivateFolder() {
    std::string name = (fs::temp_directory_path() / "noisefloor-trial-XXXXXX").string();
    if (mkdtemp(name.data()) == nullptr) throw std::runtime_error(name + " could not be made");
    path = name;
  }
  ~PrivateFolder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
  PrivateFolder(const PrivateFolder&) = delete;
  PrivateFolder& operator=(const PrivateFolder&) = delete;

  fs::path path;
};

}  // namespace

Loans::Loans(std::shared_ptr<Team> team, const Workspace& workspace, const Dataset& data)
    : team_(std::move(team)),
      workspace_(workspace),
      data_(data),
      data_hash_(team_ ? encoded_hash(data) : "") {}

void Loans::lend(const Trial& trial, const Experiment& experiment, const std::string& run) {
  int worker = 1;
  while (lent_.contains(worker)) ++worker;
  lent_[worker] = trial.number;
  team_->send(worker,
              {{"do", "trial"},
               {"experiment", experiment_to_json(experiment, {})},
               {"data", data_hash_},
               {"pretrained", data_.base ? data_.summary.pretrained.at("fingerprint") : Json()},
               {"sweep", trial.sweep},
               {"number", trial.number},
               {"share", trial.share},
               {"run", run.empty() ? Json() : packed_run(workspace_, run)}});
}

void Loans::recall() {
  if (team_ && !std::exchange(is_recalled_, true)) team_->tell_all({{"do", "stop"}});
}

std::vector<Loans::News> Loans::news() {
  std::vector<News> all;
  for (const auto& [worker, trial] : std::map(lent_)) {
    while (lent_.contains(worker) && team_->has_message(worker)) {
      const Json reply = team_->receive(worker);
      News& one = all.emplace_back(News{trial, reply.value("done", std::nan(""))});
      if (reply.contains("done")) continue;
      lent_.erase(worker);
      if (reply.contains("run")) {
        one.run = unpack_run(workspace_, reply["run"], data_.summary);
      } else if (reply.contains("refusal")) {
        one.refusal = reply["refusal"];
      } else {
        Team::check(reply, worker);
      }
    }
  }
  return all;
}

Json borrow(Team& team, const Json& order, const Dataset& data, RunOptions options,
            const Monitor& monitor) {
  check_data(data, order.at("data"));
  if (data.base && order.at("pretrained") != data.summary.pretrained.at("fingerprint"))
    refuse("its pretrained model is not the same as the first worker's");
  const PrivateFolder folder;
  options.workspace = folder.path;
  options.team.reset();
  const Workspace workspace(folder.path);
  const Trial trial{order.at("sweep"), order.at("number"), order.at("share")};

  double steps = 1;
  auto reported = std::chrono::steady_clock::now();
  const RunLink link{
      [&](bool) { return Orders{team.has_message(0) ? Orders::Pace::stop : Orders::Pace::go}; },
      [&](const Progress& event) {
        if (const auto* started = std::get_if<Started>(&event))
          steps = static_cast<double>(started->plan.steps);
        const auto* step = std::get_if<StepReport>(&event);
        if (step == nullptr ||
            std::chrono::steady_clock::now() < reported + std::chrono::milliseconds(200))
          return;
        reported = std::chrono::steady_clock::now();
        team.send(0, {{"done", static_cast<double>(step->step) / steps}});
      },
      monitor};
  try {
    const RunResult result = order.at("run").is_null()
                                 ? run_experiment(experiment_from_json(order.at("experiment"), {}),
                                                  data, options, link, trial)
                                 : resume_run(unpack_run(workspace, order["run"], data.summary),
                                              data, options, link, trial);
    return {{"run", packed_run(workspace, result.id)}};
  } catch (const InputError& error) {
    if (error.key().empty()) throw;
    return {{"refusal", error.what()}};
  }
}

}  // namespace noisefloor::workers
