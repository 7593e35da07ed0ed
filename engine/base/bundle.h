#pragma once

namespace noisefloor {

/// In a package that carries its own libraries, tells them where their files are. A program calls
/// it first, before it has threads. A variable that the user has set is left alone.
void use_bundled_files();

}  // namespace noisefloor
