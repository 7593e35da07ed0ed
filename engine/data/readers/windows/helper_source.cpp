#include "engine/data/readers/readers.h"

namespace noisefloor {

std::unique_ptr<RowSource> open_with_helper(const fs::path& /*path*/, Format format,
                                            const std::string& /*encoding*/,
                                            const Monitor& /*monitor*/) {
  refuse("it is {} data, which is not read on Windows; save it as CSV", format_name(format));
}

}  // namespace noisefloor
