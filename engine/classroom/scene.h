#pragma once

#include "engine/classroom/points.h"
#include "engine/spec/settings.h"

namespace noisefloor::classroom {

enum class View : std::uint8_t { playground, step, worlds, membership, reconstruction, audit };
inline constexpr int view_count = 6;

/// Its choices are the views' names, in order.
const Setting& view_setting();
const std::string& view_name(View view);

/// A view's controls. Each one's `fallback` is its starting value.
const std::vector<ExperimentSetting>& controls(View view);

inline bool is_attack(View view) { return view >= View::membership; }

/// All that decides what the Learn page shows.
class Scene {
 public:
  explicit Scene(View view = View::playground);

  View view() const { return view_; }

  const Json& operator[](const std::string& key) const { return values_.at(key); }
  /// Refuses a key that the view lacks, and a value out of its range. Null is the default.
  void set(const std::string& key, const Json& value);

  /// The points that were drawn by hand, in addition to the pattern's.
  std::vector<Point> points;
  /// The experiment to attack, before the view's own settings are applied to it.
  std::optional<Experiment> experiment;

  bool operator==(const Scene&) const = default;

 private:
  View view_;
  Json values_;
};

/// The playground's points: the pattern's, those drawn by hand, and then any outlier.
std::vector<Point> all_points(const Scene& scene);

/// The scene's experiment, with the view's settings in place of its own.
Experiment attacked_experiment(const Scene& scene);

}  // namespace noisefloor::classroom
