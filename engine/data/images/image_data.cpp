#include "engine/data/images/image_data.h"

#include <algorithm>

#include <ATen/ops/_upsample_bilinear2d_aa.h>

#include "engine/base/text.h"
#include "engine/data/arrays/array_data.h"
#include "engine/data/folders.h"
#include "engine/data/images/image_file.h"
#include "engine/data/table/cell.h"

namespace noisefloor {
namespace {

constexpr std::int64_t usual_size = 64;
constexpr std::int64_t pretrained_size = 224;
/// Pictures that all have one size keep it, if no side is longer than this.
constexpr std::int64_t longest_kept_side = 128;
constexpr std::int64_t max_image_file_bytes = 512 << 20;

/// Cuts the middle of `picture` to the shape of the target, and scales it with antialiasing.
Tensor resized(const Tensor& picture, std::int64_t height, std::int64_t width) {
  const std::int64_t rows = picture.size(1);
  const std::int64_t columns = picture.size(2);
  if (rows == height && columns == width) return picture;
  const std::int64_t kept_rows = std::clamp<std::int64_t>(columns * height / width, 1, rows);
  const std::int64_t kept_columns = std::clamp<std::int64_t>(rows * width / height, 1, columns);
  const Tensor middle = picture.narrow(1, (rows - kept_rows) / 2, kept_rows)
                            .narrow(2, (columns - kept_columns) / 2, kept_columns);
  return at::_upsample_bilinear2d_aa(middle.unsqueeze(0).contiguous(at::MemoryFormat::ChannelsLast),
                                     {height, width}, false)[0];
}

void place(const Tensor& picture, const Tensor& target) {
  Tensor fitted = resized(picture, target.size(1), target.size(2));
  if (fitted.size(0) > target.size(0)) {
    // The luma of ITU-R BT.601.
    fitted = (fitted[0] * 0.299 + fitted[1] * 0.587 + fitted[2] * 0.114).round();
  }
  target.copy_(fitted);
}

struct Picture {
  Tensor pixels;  ///< Channels × height × width, and no larger than it can end up.
  Shape size;     ///< Its height and width in the file.
  std::uint64_t hash = 0;
};

/// A picture with a side over `longest_kept` is brought to `target` at once, to save memory.
Picture read_picture(const fs::path& path, std::int64_t longest_kept, const Shape& target) {
  Image image = in_file(path, [&] { return decode_image(read_file(path, max_image_file_bytes)); });
  Tensor pixels =
      at::from_blob(image.pixels.data(), {image.height, image.width, image.channels}, at::kByte)
          .permute({2, 0, 1});
  if (std::max(image.height, image.width) > longest_kept)
    pixels = resized(pixels, target[0], target[1]);
  return {pixels.clone(),
          {image.height, image.width},
          record_hash({reinterpret_cast<const char*>(image.pixels.data()), image.pixels.size()})};
}

void for_each_index(std::size_t count, const Monitor& monitor, const char* activity,
                    const std::function<void(std::int64_t)>& work) {
  constexpr std::size_t stretch = 64;
  for (std::size_t done = 0; done < count; done += stretch) {
    monitor(activity, static_cast<double>(done) / static_cast<double>(count));
    at::parallel_for(static_cast<std::int64_t>(done),
                     static_cast<std::int64_t>(std::min(done + stretch, count)), 1,
                     [&](std::int64_t begin, std::int64_t end) {
                       for (std::int64_t i = begin; i < end; ++i) work(i);
                     });
  }
}

Tensor room_for(std::size_t count, Shape shape) {
  shape.insert(shape.begin(), static_cast<std::int64_t>(count));
  if (element_count(shape) > max_file_bytes)
    refuse_key("data.image_size", "{} pixels are past the limit of {} MB; lower data.image_size",
               format_shape(shape), max_file_bytes >> 20);
  return at::empty(shape, at::kByte);
}

class ImageLoader {
 public:
  ImageLoader(const DataSpec& spec, const Monitor& monitor) : spec_(spec), monitor_(monitor) {}

  Dataset load() {
    read_folder(spec_.train,
                spec_.test.empty() && spec_.holds_out() ? std::nullopt : std::optional(0));
    if (!spec_.test.empty()) read_folder(spec_.test, 1);
    const Shape shape = choose_shape();
    const std::array sides{&splits_.train, &splits_.test};
    SplitHashes hashes;
    for (std::size_t side = 0; side < 2; ++side) {
      std::vector<Picture>& pictures = pictures_.at(side);
      const Tensor x = sides.at(side)->x = room_for(pictures.size(), shape);
      for_each_index(pictures.size(), monitor_, "Sizing pictures",
                     [&](std::int64_t i) { place(std::exchange(pictures[i].pixels, {}), x[i]); });
      for (const Picture& picture : pictures) hashes.at(side).push_back(picture.hash);
    }
    Dataset data = assemble_array_data(spec_, splits_);
    data.summary.rows = data.train.size() + (spec_.test.empty() ? data.test.size() : 0);
    data.summary.remarks.insert(data.summary.remarks.end(), remarks_.begin(), remarks_.end());
    describe_split(std::move(hashes), !spec_.test.empty(), data.summary);
    return data;
  }

 private:
  /// Without a `side`, each picture's hash decides.
  void read_folder(const fs::path& folder, std::optional<std::size_t> side) {
    const ClassListing listing = in_file(folder, [&] { return list_classes(folder, monitor_); });
    std::vector<fs::path> files;
    files.reserve(listing.files.size());
    for (const auto& file : listing.files) files.push_back(file.path);
    for (const std::string& text : {listing.notice(), keep_images(files, monitor_)}) {
      if (!text.empty()) remarks_.push_back({.text = text, .is_warning = true, .is_exact = true});
    }
    if (files.empty())
      refuse(
          "{}: pictures get their labels from their folders, so put each class in a folder of its "
          "own",
          folder.string());

    std::vector<Picture> pictures(files.size());
    const std::int64_t size = spec_.image_size.value_or(default_size());
    for_each_index(files.size(), monitor_, "Reading pictures", [&](std::int64_t i) {
      pictures[i] = read_picture(files[i], spec_.image_size ? 0 : longest_kept_side, {size, size});
    });
    auto listed = listing.files.begin();
    for (std::size_t i = 0; i < files.size(); ++i) {
      while (listed->path != files[i]) ++listed;
      Picture& picture = pictures[i];
      picture.hash =
          record_hash(fmt::format("{} {}", picture.hash, parse_name(listed->label).canonical()));
      const std::size_t chosen = side.value_or(is_held_out(picture.hash) ? 1 : 0);
      (chosen == 0 ? splits_.train : splits_.test).words.push_back(listed->label);
      pictures_.at(chosen).push_back(std::move(picture));
    }
  }

  /// From the settings and the held-out pictures alone.
  Shape choose_shape() {
    const std::vector<Picture>& seen = pictures_[1];
    const bool has_colour = seen.empty() || std::ranges::any_of(seen, [](const Picture& one) {
                              return one.pixels.size(0) == 3;
                            });
    const std::int64_t channels =
        spec_.colour == "colour" || (spec_.colour == "auto" && has_colour) ? 3 : 1;
    if (spec_.image_size) return {channels, *spec_.image_size, *spec_.image_size};
    const bool are_alike = !seen.empty() && std::ranges::all_of(seen, [&](const Picture& one) {
      return one.size == seen[0].size;
    });
    if (are_alike && std::ranges::max(seen[0].size) <= longest_kept_side)
      return {channels, seen[0].size[0], seen[0].size[1]};
    remarks_.push_back(
        {fmt::format("Pictures are cut square and scaled to {0}×{0}; data.image_size changes that.",
                     default_size())});
    return {channels, default_size(), default_size()};
  }

  /// A pretrained model has learnt from larger pictures than one that starts afresh can afford.
  std::int64_t default_size() const {
    return spec_.pretrained.empty() ? usual_size : pretrained_size;
  }

  const DataSpec& spec_;
  const Monitor& monitor_;
  std::array<std::vector<Picture>, 2> pictures_;
  RawSplits splits_;
  std::vector<Remark> remarks_;
};

}  // namespace

Dataset load_image_data(const DataSpec& spec, const Monitor& monitor) {
  return ImageLoader(spec, monitor).load();
}

Tensor read_images(const std::vector<fs::path>& files, const Shape& shape, const Monitor& monitor) {
  Tensor x = room_for(files.size(), shape);
  for_each_index(files.size(), monitor, "Reading pictures", [&](std::int64_t i) {
    place(read_picture(files[i], 0, {shape[1], shape[2]}).pixels, x[i]);
  });
  return x;
}

std::string keep_images(std::vector<fs::path>& files, const Monitor& monitor) {
  std::size_t checked = 0;
  fs::path example;
  const std::size_t others = std::erase_if(files, [&](const fs::path& file) {
    if (++checked % 1024 == 0)
      monitor("Listing files", static_cast<double>(checked) / static_cast<double>(files.size()));
    if (in_file(file, [&] { return is_image_file(file); })) return false;
    if (example.empty()) example = file.filename();
    return true;
  });
  if (others == 0) return {};
  return fmt::format("Left out as neither PNG nor JPEG: {}, such as {}.", counted(others, "file"),
                     in_quotes(example.string()));
}

}  // namespace noisefloor
