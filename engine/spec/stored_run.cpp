#include "engine/spec/stored_run.h"

#include "engine/base/text.h"

namespace noisefloor {

std::string RunEntry::title() const {
  if (!name.empty()) return name;
  return fmt::format("Run {} · {}", number,
                     !parent.empty()      ? "branch at step " + format_count(shared_steps)
                     : mode == "plain"    ? "no privacy"
                     : mode == "clipping" ? "clip only"
                                          : model.substr(model.rfind('/') + 1));
}

}  // namespace noisefloor
