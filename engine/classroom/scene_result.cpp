#include "engine/classroom/scene_result.h"

#include "engine/zoo/run_data.h"

namespace noisefloor::classroom {
namespace {

std::optional<std::int64_t> count_if_given(const Json& value) {
  return value.is_null() ? std::nullopt : std::optional(value.get<std::int64_t>());
}

SceneResult train_playground(const Scene& scene, const Monitor& monitor) {
  constexpr std::int64_t stretch = 100;
  const std::int64_t last = count_if_given(scene["steps"]).value_or(usual_playground_steps);
  Playground playground;
  for (std::int64_t done = 0; done < last; done += stretch) {
    monitor("Training", static_cast<double>(done) / static_cast<double>(last));
    playground.advance(scene, stretch);
  }
  return playground.advance(scene, 0);
}

}  // namespace

SceneResult compute_scene(const Scene& scene, const RunOptions& options, const Monitor& monitor,
                          const std::function<void(const SceneResult&)>& watch) {
  if (scene.view() == View::playground) return train_playground(scene, monitor);
  if (scene.view() == View::step) return slow_step(scene);
  if (scene.view() == View::worlds) return two_worlds(scene);
  const Experiment experiment = attacked_experiment(scene);
  const RunData data = load_run_data(experiment, monitor);
  if (scene.view() == View::membership) {
    return audit::infer_membership(experiment, data, count_if_given(scene["members"]), options,
                                   monitor);
  }
  if (scene.view() == View::reconstruction)
    return audit::reconstruct(experiment, data, scene["record"], monitor, watch);
  return audit::audit_with_canaries(experiment, data, {scene["canaries"], scene["fault"]}, options,
                                    monitor);
}

}  // namespace noisefloor::classroom
