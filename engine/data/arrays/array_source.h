#pragma once

#include "engine/data/arrays/raw_array.h"
#include "engine/data/dataset.h"
#include "engine/data/persons.h"

namespace noisefloor {

/// What a folder of pictures knows of each, beside its pixels.
struct PictureFile {
  fs::path path;
  Shape size;  ///< Its height and width in the file.
  bool has_colour = false;
};

/// A data set from tidy arrays, whose rows `units` has seen: the training file's, and then the test
/// file's. `pictures` has an entry for each row if they come from a folder.
Dataset assemble_array_data(const DataSpec& spec, const RawSplits& files, const Units& units,
                            const std::vector<PictureFile>& pictures = {});

/// Gives numbered classes these names, if there is one for each.
void name_classes(DataSummary& summary, const std::vector<std::string>& names);

}  // namespace noisefloor
