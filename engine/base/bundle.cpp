#include "engine/base/bundle.h"

#include "engine/base/files.h"
#include "engine/platform/system.h"

namespace noisefloor {

void use_bundled_files() {
  const fs::path root = library_folder().parent_path();
  const fs::path fonts = root / "share/noisefloor/fonts/fonts.conf";
  if (std::error_code ignored; !fs::exists(fonts, ignored)) return;
  const auto set = [](const char* variable, const fs::path& path) {
    platform::default_variable(variable, path.string());
  };
  set("FONTCONFIG_FILE", fonts);
  set("XLOCALEDIR", "/usr/share/X11/locale");
  for (const char* variable : {"OPAL_PREFIX", "PMIX_PREFIX", "PRTE_PREFIX"}) set(variable, root);
  set("NOISEFLOOR_MPIRUN", root / "libexec/mpirun");
  set("OMPI_PRTERUN", root / "libexec/prterun");
}

}  // namespace noisefloor
