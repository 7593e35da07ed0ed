#include "engine/data/images/image_file.h"

#include <algorithm>
#include <cstring>
#include <memory>

#include <libexif/exif-data.h>
#include <png.h>
#include <turbojpeg.h>

#include "engine/spec/data_spec.h"

namespace noisefloor {
namespace {

const unsigned char* unsigned_bytes(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(std::to_address(bytes.begin()));
}

void check_size(std::int64_t width, std::int64_t height, std::int64_t file_bytes) {
  if (width * height > max_image_pixels)
    refuse("it is {}×{}, which is past the limit of {} million pixels", width, height,
           max_image_pixels / 1'000'000);
  // Deflate compresses at most 1,032 to 1, and a pixel takes at least one bit.
  if (width * height > 8300 * file_bytes)
    refuse("its header promises {}×{} pixels, which {} bytes cannot hold", width, height,
           file_bytes);
}

/// Calls `visit` with the type and the whole of each chunk.
void for_each_chunk(std::string_view png,
                    const std::function<void(std::string_view, std::string_view)>& visit) {
  for (std::size_t at = 8; at + 12 <= png.size();) {
    const std::string_view chunk =
        png.substr(at, std::size_t{12} + png_get_uint_32(unsigned_bytes(png) + at));
    visit(chunk.substr(4, 4), chunk);
    at += chunk.size();
  }
}

/// From values that are multiplied by their alpha, which comes fourth.
void lay_on_white(const std::vector<std::uint16_t>& values, Image& image) {
  image.value_bytes = 2;
  image.pixels.resize(values.size() / 4 * 6);
  for (std::size_t i = 0; i < image.pixels.size() / 2; ++i) {
    const auto value =
        static_cast<std::uint16_t>(values[i / 3 * 4 + i % 3] + 0xFFFF - values[i / 3 * 4 + 3]);
    std::memcpy(&image.pixels[2 * i], &value, 2);
  }
}

Image decode_png(std::string_view bytes) {
  const bool is_deep = bytes.size() > 24 && bytes[24] == 16;
  // libpng leaves 16-bit values as they are only if no chunk describes their colour space.
  std::string bare(bytes.substr(0, is_deep ? 8 : 0));
  if (is_deep) {
    for_each_chunk(bytes, [&](std::string_view type, std::string_view chunk) {
      if (type[0] == 'I' || type == "tRNS") bare += chunk;
    });
    bytes = bare;
  }
  png_image png{.version = PNG_IMAGE_VERSION};
  const std::unique_ptr<png_image, decltype(&png_image_free)> owner(&png, &png_image_free);
  const auto check = [&](int succeeded) {
    if (succeeded == 0) refuse("it is a damaged PNG image, or is cut short: {}", png.message);
  };
  check(png_image_begin_read_from_memory(&png, unsigned_bytes(bytes), bytes.size()));
  check_size(png.width, png.height, std::ssize(bytes));
  png.format = is_deep ? PNG_FORMAT_LINEAR_RGB_ALPHA : PNG_FORMAT_RGB;
  Image image{png.height, png.width};
  if (is_deep) {
    std::vector<std::uint16_t> values(4 * image.height * image.width);
    check(png_image_finish_read(&png, nullptr, values.data(), 0, nullptr));
    lay_on_white(values, image);
    return image;
  }
  image.pixels.resize(3 * image.height * image.width);
  const png_color white{255, 255, 255};
  check(png_image_finish_read(&png, &white, image.pixels.data(), 0, nullptr));
  return image;
}

Image decode_jpeg(std::string_view bytes) {
  const std::unique_ptr<void, decltype(&tjDestroy)> decoder(tjInitDecompress(), &tjDestroy);
  if (!decoder) throw std::bad_alloc();
  const auto check = [&](int status) {
    if (status == 0) return;
    // Camera files often cause harmless warnings. The only fatal one is for a truncated file.
    const std::string reason = tjGetErrorStr2(decoder.get());
    if (tjGetErrorCode(decoder.get()) != TJERR_WARNING ||
        reason.find("remature end") != std::string::npos)
      refuse("it is a damaged JPEG image, or is cut short: {}", reason);
  };
  int width = 0;
  int height = 0;
  int sampling = 0;
  int colours = 0;
  check(tjDecompressHeader3(decoder.get(), unsigned_bytes(bytes), bytes.size(), &width, &height,
                            &sampling, &colours));
  if (width <= 0 || height <= 0) refuse("it is a JPEG file with no picture in it");
  check_size(width, height, std::ssize(bytes));
  // A large JPEG is decoded at a fraction of its size, but no smaller than max_image_size.
  for (int halvings = 0; halvings < 3 && std::min(width, height) >= 2 * max_image_size;
       ++halvings) {
    width = (width + 1) / 2;
    height = (height + 1) / 2;
  }
  const bool is_cmyk = colours == TJCS_CMYK || colours == TJCS_YCCK;
  Image image{height, width};
  auto& pixels = image.pixels;
  pixels.resize((is_cmyk ? 4 : 3) * image.height * image.width);
  check(tjDecompress2(decoder.get(), unsigned_bytes(bytes), bytes.size(), pixels.data(), width, 0,
                      height, is_cmyk ? TJPF_CMYK : TJPF_RGB,
                      TJFLAG_LIMITSCANS | TJFLAG_ACCURATEDCT));
  // Adobe's CMYK is stored inverted, so each colour is its ink's value times black's.
  for (std::int64_t i = 0; is_cmyk && i < 3 * image.height * image.width; ++i)
    pixels[i] = static_cast<std::uint8_t>(pixels[i / 3 * 4 + i % 3] * pixels[i / 3 * 4 + 3] / 255);
  pixels.resize(3 * image.height * image.width);
  return image;
}

/// The content of a PNG's eXIf chunk, with the header that libexif expects from a JPEG.
std::string exif_of_png(std::string_view bytes) {
  std::string exif;
  for_each_chunk(bytes, [&](std::string_view type, std::string_view chunk) {
    if (type == "eXIf")
      exif = std::string("Exif\0\0", 6).append(chunk.substr(8, chunk.size() - 12));
  });
  return exif;
}

int orientation_in(std::string_view bytes) {
  if (bytes.empty()) return 1;
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(unsigned_bytes(bytes), static_cast<unsigned>(bytes.size())),
      &exif_data_unref);
  const ExifEntry* entry =
      exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int value = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return value >= 1 && value <= 8 ? value : 1;
}

Image upright(Image stored, int orientation) {
  bool is_grey = true;
  const std::int64_t bytes = stored.value_bytes;
  for (auto red = stored.pixels.begin(); is_grey && red != stored.pixels.end(); red += 3 * bytes)
    is_grey = std::equal(red, red + 2 * bytes, red + bytes);
  if (orientation == 1 && !is_grey) return stored;

  const bool swaps_axes = orientation >= 5;
  const bool reverses_columns = orientation == 2 || orientation == 3 || orientation >= 7;
  const bool reverses_rows =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  Image image{swaps_axes ? stored.width : stored.height,
              swaps_axes ? stored.height : stored.width,
              is_grey ? 1 : 3,
              {},
              bytes};
  image.pixels.resize(image.height * image.width * image.channels * bytes);
  auto next = image.pixels.begin();
  for (std::int64_t y = 0; y < image.height; ++y) {
    for (std::int64_t x = 0; x < image.width; ++x) {
      auto [row, column] = swaps_axes ? std::pair(x, y) : std::pair(y, x);
      if (reverses_rows) row = stored.height - 1 - row;
      if (reverses_columns) column = stored.width - 1 - column;
      next = std::copy_n(&stored.pixels[3 * bytes * (row * stored.width + column)],
                         image.channels * bytes, next);
    }
  }
  return image;
}

}  // namespace

Image decode_image(std::string_view bytes) {
  if (!bytes.starts_with("\x89PNG")) return upright(decode_jpeg(bytes), orientation_in(bytes));
  return upright(decode_png(bytes), orientation_in(exif_of_png(bytes)));
}

std::string encode_png(const Image& image) {
  png_image png{.version = PNG_IMAGE_VERSION,
                .width = static_cast<png_uint_32>(image.width),
                .height = static_cast<png_uint_32>(image.height),
                .format = image.channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_GRAY};
  png_alloc_size_t size = PNG_IMAGE_PNG_SIZE_MAX(png);
  std::string bytes(size, 0);
  if (png_image_write_to_memory(&png, bytes.data(), &size, 0, image.pixels.data(), 0, nullptr) == 0)
    throw std::runtime_error(fmt::format("a picture could not be encoded: {}", png.message));
  bytes.resize(size);
  return bytes;
}

}  // namespace noisefloor
