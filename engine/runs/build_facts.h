#pragma once

#include <string>

namespace noisefloor {

/// Such as "LibTorch 2.10.0 for the CPU, with MPI".
std::string build_facts();

}  // namespace noisefloor
