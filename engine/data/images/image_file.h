#pragma once

#include <vector>

#include "engine/base/files.h"

namespace noisefloor {

inline constexpr std::int64_t max_image_pixels = 120'000'000;

struct Image {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 3;         ///< 1 if every pixel is grey, however it was saved.
  std::vector<std::uint8_t> pixels;  ///< Height × width × channels × value_bytes.
  std::int64_t value_bytes = 1;      ///< 2 for a 16-bit picture, in the machine's byte order.
};

/// A PNG or JPEG, turned upright by its EXIF orientation, on white where it is transparent.
Image decode_image(std::string_view bytes);

std::string encode_png(const Image& image);

}  // namespace noisefloor
