#pragma once

#include "engine/spec/data_summary.h"
#include "engine/spec/experiment.h"

namespace noisefloor::ui {

/// Whether a setting has any effect, given the others and the data, which may be unread.
bool isRelevant(std::string_view key, const Experiment& experiment, const DataSummary* data);

/// Whether a setting says how data is read, and so has its field in the import dialog.
bool isImportSetting(std::string_view key);

}  // namespace noisefloor::ui
