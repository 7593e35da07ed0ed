#pragma once

#include "engine/base/files.h"
#include "engine/base/json.h"

namespace noisefloor::pretrained {

/// What a model's config.json says.
struct Config {
  /// Refuses an architecture that is not supported, and lists those that are.
  explicit Config(Json whole);

  bool reads_text() const { return family != Family::resnet; }
  /// The names of the classes that its head was trained for, if it gives them.
  std::vector<std::string> labels() const;

  enum class Family : std::uint8_t { bert, distilbert, resnet };

  Json json;
  Family family = Family::bert;
  std::int64_t width = 0;  ///< The size of the classifier's input.

  std::int64_t words = 0;
  std::int64_t positions = 0;
  std::int64_t segments = 0;

  std::int64_t inner_width = 0;
  std::int64_t heads = 0;
  std::int64_t depth = 0;
  double eps = 1e-12;
  Json activation;  ///< As a layer.

  std::vector<int> blocks;  ///< In each of a ResNet's stages.
  bool has_bottlenecks = false;
  Json mean;
  Json deviation;
};

/// Errors begin with `name`, or with the folder if that is empty.
Config read_config(const fs::path& folder, const std::string& name = "");

}  // namespace noisefloor::pretrained
