// Trains many experiments in one process, so that each data set is read only once. presets.py
// drives it.
//
//   trials DEVICE TRIALS_AT_ONCE THREADS_FOR_EACH
//
// Each line of standard input is {"id": …, "experiment": {…}}. Each line of output has that id and
// either the run's scores or an error, in the order in which the runs end.

#include <iostream>
#include <list>
#include <mutex>
#include <thread>

#include "engine/runs/loop/run_experiment.h"
#include "engine/spec/experiment_file.h"

namespace noisefloor {
namespace {

class DataSets {
 public:
  /// The copy shares the records.
  RunData get(const Experiment& experiment) {
    const std::scoped_lock lock(mutex_);
    for (const auto& [known, data] : loaded_) {
      if (reads_same_data(known, experiment)) return data;
    }
    return loaded_.emplace_back(experiment, load_run_data(experiment)).second;
  }

 private:
  std::mutex mutex_;
  std::list<std::pair<Experiment, RunData>> loaded_;
};

Json train(const Experiment& experiment, const RunData& data, const RunOptions& options) {
  const RunResult result = run_experiment(experiment, data, options, {.wants_curves = false});
  return {{"accuracy", result.evaluation.accuracy},
          {"loss", result.evaluation.loss},
          {"auc", result.evaluation.auc},
          {"seconds", result.seconds},
          {"steps", result.plan.steps},
          {"records", result.plan.records},
          {"trainable", result.plan.model.trainable},
          {"settings", experiment_to_json(result.plan.experiment, {})}};
}

void serve(DataSets& sets, const RunOptions& options) {
  static std::mutex input;
  static std::mutex output;
  const auto next = [](std::string& line) {
    const std::scoped_lock lock(input);
    return static_cast<bool>(std::getline(std::cin, line));
  };
  const auto features = std::make_shared<FixedFeatures>();
  for (std::string line; next(line);) {
    const Json request = parse_json(line);
    Json answer;
    try {
      const Experiment experiment = experiment_from_json(request["experiment"], fs::current_path());
      RunData data = sets.get(experiment);
      data.features = features;
      answer = train(experiment, data, options);
    } catch (const std::exception& error) {
      answer["error"] = error.what();
    }
    answer["id"] = request["id"];
    const std::scoped_lock lock(output);
    std::cout << answer.dump() << '\n' << std::flush;
  }
}

}  // namespace
}  // namespace noisefloor

int main(int count, char** words) try {
  if (count != 4) throw std::runtime_error("usage: trials DEVICE TRIALS_AT_ONCE THREADS_FOR_EACH");
  const noisefloor::RunOptions options{.device = words[1], .threads = std::stoi(words[3])};
  noisefloor::DataSets sets;
  std::cin.tie(nullptr);
  std::vector<std::jthread> threads(std::stoi(words[2]));
  for (std::jthread& one : threads) one = std::jthread([&] { noisefloor::serve(sets, options); });
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
