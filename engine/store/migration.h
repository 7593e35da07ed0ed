#pragma once

#include "engine/store/database.h"

namespace noisefloor {

/// Brings the tables and the runs of format version 1 to version 2, inside a transaction. A run
/// keeps its encoding, its figures and its charge, and gets RunEntry::has_narrow_guarantee.
void migrate_from_version_1(const Database& database);

}  // namespace noisefloor
