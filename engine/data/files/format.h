#pragma once

#include "engine/spec/data_summary.h"

namespace noisefloor {

enum class Format {
  delimited,
  workbook,
  json_lines,
  text_folder,
  idx,
  numpy,
  cifar,
  image,
  image_folder
};

/// Detects the format from the content, since files get renamed. Errors do not name the file.
Format format_of(const fs::path& path);

inline bool is_table(Format format) { return format <= Format::text_folder; }

bool is_image_file(const fs::path& path);

/// If data.train is a folder that only wraps the data, or that holds a training and a test part,
/// this returns `spec` with the paths of what is inside.
DataSpec with_splits_found(DataSpec spec, std::vector<Remark>& remarks);

}  // namespace noisefloor
