#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace noisefloor {

/// A stream at the top of a Microsoft compound file ([MS-CFB]), which is what an .xls file is.
/// `name` is in lower case.
std::optional<std::string> compound_file_stream(std::string_view file, std::string_view name);

}  // namespace noisefloor
