#pragma once

#include "engine/data/records/dataset.h"
#include "engine/data/table/row_encoder.h"

namespace noisefloor {

/// Sets the summary's ramps and class shares from these encoded rows, exactly. Without rows it
/// changes nothing.
void fit_exactly(const RowEncoder& encoder, const Records& rows, DataSummary& summary);

}  // namespace noisefloor
