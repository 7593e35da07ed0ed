
#include <set>

#include <ATen/ops/_upsample_bilinear2d_aa.h>

#include "engine/data/arrays/array_contributions.h"
#include "engine/data/arrays/array_data.h"
#include "engine/data/files/folders.h"
#include "engine/data/images/image_file.h"

namespace noisefloor {
namespace {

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
  Tensor pixels;  ///< Channels × height × width. A large picture is already scaled down.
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
  constexpr std::size_t chunk = 64;
  for (std::size_t done = 0; done < count; done += chunk) {
    monitor(activity, static_cast<double>(done) / static_cast<double>(count));
    at::parallel_for(static_cast<std::int64_t>(done),
                     static_cast<std::int64_t>(std::min(done + chunk, count)), 1,
                     [&](std::int64_t begin, std::int64_t end) {
                       for (std::int64_t i = begin; i < end; ++i) work(i);
                     });
  }
}

Tensor allocate_pixels(std::size_t count, Shape shape) {
  shape.insert(shape.begin(), static_cast<std::int64_t>(count));
  if (element_count(shape) > max_file_bytes)
    refuse_key("data.image_size", "{} pixels are past the limit of {} MB; lower data.image_size",
               format_shape(shape), max_file_bytes >> 20);
  return at::empty(shape, at::kByte);
}

class ImageLoader {
 public:
  ImageLoader(const DataSpec& spec, std::int64_t usual_side, const Monitor& monitor)
      : spec_(spec),
        usual_side_(usual_side),
        monitor_(monitor),
        splits_{.person = file_grouping(spec.person)},
        units_(spec, !splits_.person.empty(), !spec.test.empty()) {}

  Dataset load() {
    read_folder(spec_.train, 0);
    if (!spec_.test.empty()) read_folder(spec_.test, 1);
    const Tensor x = allocate_pixels(pixels_.size(), choose_shape());
    for_each_index(pixels_.size(), monitor_, "Sizing pictures",
                   [&](std::int64_t i) { place(std::exchange(pixels_[i], {}), x[i]); });
    splits_.train.x = x.slice(0, 0, std::ssize(hashes_[0]));
    if (!spec_.test.empty()) splits_.test.x = x.slice(0, std::ssize(hashes_[0]));
    Dataset data = assemble_array_data(spec_, splits_, units_, files_, usual_side_);
    data.summary.remarks.insert(data.summary.remarks.end(), remarks_.begin(), remarks_.end());
    data.summary.person_question = question_;
    describe_split(std::move(hashes_), !spec_.test.empty() || !spec_.holds_out(), data.summary);
    return data;
  }

 private:
  /// `file` is 0 for the training folder, and 1 for the test folder.
  void read_folder(const fs::path& folder, std::size_t file) {
    const ClassListing listing =
        in_file(folder, [&] { return list_classes(folder, spec_.encoding, monitor_); });
    if (spec_.person.is_null() && question_.empty()) question_ = listing.person_question();
    std::vector<fs::path> paths;
    paths.reserve(listing.files.size());
    for (const auto& listed : listing.files) paths.push_back(listed.path);
    for (const std::string& text : {listing.notice(), keep_images(paths, monitor_)}) {
      if (!text.empty()) remarks_.push_back({text, true});
    }
    if (paths.empty())
      refuse(
          "{}: pictures get their labels from their folders, so put each class in a folder of its "
          "own",
          folder.string());

    std::vector<Picture> pictures(paths.size());
    for_each_index(paths.size(), monitor_, "Reading pictures", [&](std::int64_t i) {
      pictures[i] = read_picture(paths[i], spec_.image_size ? 0 : longest_kept_side,
                                 picture_size(spec_, {}, usual_side_));
    });
    auto listed = listing.files.begin();
    for (std::size_t i = 0; i < paths.size(); ++i) {
      while (listed->path != paths[i]) ++listed;
      Picture& picture = pictures[i];
      const std::uint64_t hash =
          record_hash(fmt::format("{} {}", picture.hash, parse_name(listed->label).canonical()));
      units_.add(hash,
                 units_.has_persons()
                     ? std::optional(person_id(listed->person(splits_.person, spec_.encoding)))
                     : std::nullopt,
                 file == 1);
      hashes_.at(file).push_back(hash);
      (file == 0 ? splits_.train : splits_.test).words.push_back(listed->label);
      files_.push_back({paths[i], picture.size, picture.pixels.size(0) == 3});
      pixels_.push_back(std::move(picture.pixels));
    }
  }

  /// Chooses the inputs' shape. If only the held-out pictures are public, it looks at those alone.
  Shape choose_shape() {
    std::set<Shape> sizes;
    bool has_colour = false;
    for (std::size_t i = 0; i < files_.size(); ++i) {
      if (spec_.protection() == Protection::training && units_.side(i) != 1) continue;
      sizes.insert(files_[i].size);
      has_colour = has_colour || files_[i].has_colour;
    }
    const Shape common = sizes.size() == 1 ? *sizes.begin() : Shape();
    const Shape size = picture_size(spec_, common, usual_side_);
    if (!spec_.image_size && size != common) {
      remarks_.push_back({fmt::format(
          "Pictures are cut square and scaled to {0}×{0}; data.image_size changes that.",
          size[0])});
    }
    return {spec_.colour == "colour" || (spec_.colour == "auto" && has_colour) ? 3 : 1, size[0],
            size[1]};
  }

  const DataSpec& spec_;
  std::int64_t usual_side_;
  const Monitor& monitor_;
  RawSplits splits_;
  Units units_;
  std::vector<Tensor> pixels_;
  std::vector<PictureFile> files_;
  SplitHashes hashes_;
  std::vector<Remark> remarks_;
  std::string question_;
};

}  // namespace

Dataset load_image_data(const DataSpec& spec, std::int64_t usual_side, const Monitor& monitor) {
  return ImageLoader(spec, usual_side, monitor).load();
}

Tensor read_images(const std::vector<fs::path>& files, const Shape& shape, const Monitor& monitor) {
  Tensor x = allocate_pixels(files.size(), shape);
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
