#pragma once

#include "engine/spec/data_summary.h"

namespace noisefloor {

enum class Format {
  delimited,
  json_lines,
  json_list,
  xlsx,
  xls,
  ods,
  sqlite,
  parquet,
  arrow,
  spss,
  stata,
  sas,
  sas_transport,
  text_folder,
  idx,
  numpy,
  cifar,
  image,
  image_folder,
  zip  ///< Of any of the others.
};

/// For a format that noisefloor-read reads, its name, such as "Parquet"; or else nothing.
std::string_view format_name(Format format);

/// Detects the format from the content, since files get renamed. Errors do not name the file.
Format format_of(const fs::path& path);

inline bool is_table(Format format) { return format <= Format::text_folder; }

bool is_image_file(const fs::path& path);
bool is_named_as_table(const fs::path& path);

/// The Parquet or Arrow files in a folder and under it, which together are one table.
std::vector<fs::path> parts_under(const fs::path& folder, const Monitor& monitor);

/// If data.train is a folder that only wraps the data, or that holds a training and a test part,
/// this returns `spec` with the paths of what is inside.
DataSpec with_splits_found(DataSpec spec, std::vector<Remark>& remarks);

}  // namespace noisefloor
