
#include <bit>
#include <set>

#include <ATen/ops/_upsample_bilinear2d_aa.h>

#include "engine/data/arrays/array_contributions.h"
#include "engine/data/arrays/array_data.h"
#include "engine/data/arrays/picture_labels.h"
#include "engine/data/files/folders.h"
#include "engine/data/images/image_file.h"
#include "engine/data/records/large_tensor.h"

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
    fitted = fitted[0] * 0.299 + fitted[1] * 0.587 + fitted[2] * 0.114;
  }
  if (picture.is_floating_point()) {
    target.copy_(fitted);
    return;
  }
  target.copy_(fitted.is_floating_point() ? fitted.round() : fitted);
  if (target.is_floating_point()) target.div_(255);
}

struct Picture {
  Tensor pixels;  ///< Channels × height × width. A large picture is already scaled down.
  Shape size;     ///< Its height and width in the file.
  std::uint64_t hash = 0;
  std::uint32_t brightest = 0;  ///< For a 16-bit picture, whose pixels are floats from 0 to 1.
};

/// A picture with a side over `longest_kept` is brought to `target` at once, to save memory.
Picture read_picture(const fs::path& path, std::int64_t longest_kept, const Shape& target,
                     std::optional<std::int64_t> bit_depth) {
  Image image = in_file(path, [&] { return decode_image(read_file(path, max_image_file_bytes)); });
  Tensor pixels = at::from_blob(image.pixels.data(), {image.height, image.width, image.channels},
                                image.value_bytes == 2 ? at::kUInt16 : at::kByte)
                      .permute({2, 0, 1});
  std::uint32_t brightest = 0;
  if (image.value_bytes == 2) {
    pixels = pixels.to(at::kFloat);
    brightest = static_cast<std::uint32_t>(pixels.max().item<float>());
    const std::uint32_t white = (1U << std::clamp<std::int64_t>(bit_depth.value_or(16), 1, 16)) - 1;
    if (brightest > white)
      refuse_key("data.bit_depth",
                 "{}: it has values up to {}, which do not fit {} bits; see data.bit_depth",
                 path.string(), brightest, *bit_depth);
    pixels.div_(static_cast<double>(white));
  }
  if (std::max(image.height, image.width) > longest_kept)
    pixels = resized(pixels, target[0], target[1]);
  return {pixels.clone(),
          {image.height, image.width},
          record_hash({reinterpret_cast<const char*>(image.pixels.data()), image.pixels.size()}),
          brightest};
}

/// A scanner often fills only 12 of the 16 bits, and its pictures would be nearly black.
std::optional<Remark> question_of_depth(const std::vector<Picture>& pictures) {
  std::uint32_t brightest = 0;
  for (const Picture& picture : pictures) brightest = std::max(brightest, picture.brightest);
  const auto bits = static_cast<int>(std::bit_width(brightest));
  if (bits == 0 || bits > 14) return {};
  return Remark{fmt::format("the 16-bit pictures have values only up to {}, so they would be "
                            "nearly black; set data.bit_depth to {}, or to 16 if they are dark",
                            brightest, std::max(bits + bits % 2, 8)),
                true, "data.bit_depth"};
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

void check_pixels_fit(std::size_t count, Shape shape, std::int64_t value_bytes) {
  shape.insert(shape.begin(), static_cast<std::int64_t>(count));
  if (element_count(shape) > max_file_bytes / value_bytes)
    refuse_key("data.image_size", "{} pixels are past the limit of {} MB; lower data.image_size",
               format_shape(shape), max_file_bytes >> 20);
}

/// One tensor of all the pictures, whose own pixels are freed.
Tensor stacked(std::vector<Picture>& pictures, Shape shape, const Monitor& monitor) {
  const bool is_deep = std::ranges::any_of(
      pictures, [](const Picture& one) { return one.pixels.is_floating_point(); });
  check_pixels_fit(pictures.size(), shape, is_deep ? 4 : 1);
  shape.insert(shape.begin(), std::ssize(pictures));
  Tensor x = empty_large(shape, is_deep ? at::kFloat : at::kByte);
  for_each_index(pictures.size(), monitor, "Sizing pictures",
                 [&](std::int64_t i) { place(std::exchange(pictures[i].pixels, {}), x[i]); });
  return x;
}

class ImageLoader {
 public:
  ImageLoader(const DataSpec& spec, std::int64_t usual_side, const Monitor& monitor)
      : spec_(spec),
        usual_side_(usual_side),
        monitor_(monitor),
        labels_(labels_for(spec.train)),
        splits_{.person = labels_ ? labels_->person() : file_grouping(spec.person)},
        units_(spec, !splits_.person.empty(), !spec.test.empty()) {
    if (!labels_ && !spec.label.is_null())
      refuse_key("data.label", "data.label is about columns, but {} is not a table",
                 spec.train.string());
  }

  Dataset load() {
    read_folder(spec_.train, 0);
    const bool has_table = labels_.has_value();
    if (has_table) splits_.other_arrays = labels_->other_columns();
    if (!spec_.test.empty() && spec_.labels.empty()) {
      if (has_table) labels_->remark(remarks_);
      labels_ = labels_for(spec_.test);
      if (!splits_.person.empty() &&
          (has_table != labels_.has_value() || (has_table && labels_->person().empty())))
        refuse_key("data.test", "{} must name its persons as {} does", spec_.test.string(),
                   spec_.train.string());
    }
    if (!spec_.test.empty()) read_folder(spec_.test, 1);
    if (labels_) labels_->remark(remarks_);
    const Tensor x = stacked(pictures_, choose_shape(), monitor_);
    splits_.train.x = x.slice(0, 0, std::ssize(hashes_[0]));
    if (!spec_.test.empty()) splits_.test.x = x.slice(0, std::ssize(hashes_[0]));
    Dataset data = assemble_array_data(spec_, splits_, units_, files_, usual_side_);
    data.summary.remarks.insert(data.summary.remarks.end(), remarks_.begin(), remarks_.end());
    data.summary.person_question = question_;
    data.summary.is_folder_of_files = !has_table;
    if (!spec_.bit_depth) data.summary.question = question_of_depth(pictures_);
    describe_split(std::move(hashes_), !spec_.test.empty() || !spec_.holds_out(), data.summary);
    data.summary.identity.form = "picture files of " + format_shape(median_size());
    return data;
  }

 private:
  Shape median_size() const {
    std::vector<Shape> sizes(files_.size());
    std::ranges::transform(files_, sizes.begin(), &PictureFile::size);
    const auto middle = sizes.begin() + std::ssize(sizes) / 2;
    std::ranges::nth_element(sizes, middle);
    return *middle;
  }

  std::optional<PictureLabels> labels_for(const fs::path& folder) const {
    const fs::path table = spec_.labels.empty() ? find_label_table(folder) : spec_.labels;
    return table.empty() ? std::nullopt : std::optional(PictureLabels(table, spec_, monitor_));
  }

  ClassListing list(const fs::path& folder) {
    if (!labels_)
      return in_file(folder, [&] { return list_classes(folder, spec_.encoding, monitor_); });
    std::vector<fs::path> files = in_file(folder, [&] { return files_under(folder, monitor_); });
    std::erase_if(files, is_named_as_table);
    if (std::string text = keep_images(files, monitor_); !text.empty())
      remarks_.push_back({text, true});
    return labels_->match(folder, files);
  }

  std::optional<std::uint64_t> person_of(const ClassListing::File& file) const {
    if (!units_.has_persons() || (labels_ && file.folder.empty())) return {};
    return person_id(labels_ ? file.folder : file.person(splits_.person, spec_.encoding));
  }

  /// `file` is 0 for the training folder, and 1 for the test folder.
  void read_folder(const fs::path& folder, std::size_t file) {
    const ClassListing listing = list(folder);
    if (spec_.person.is_null() && question_.empty())
      question_ = labels_ ? labels_->person_question() : listing.person_question();
    std::vector<fs::path> paths;
    paths.reserve(listing.files.size());
    for (const auto& listed : listing.files) paths.push_back(listed.path);
    for (const std::string& text : {listing.notice(), keep_images(paths, monitor_)}) {
      if (!text.empty()) remarks_.push_back({text, true});
    }
    if (paths.empty())
      refuse_key(
          "data.labels",
          "{}: pictures get their labels from their folders, so put each class in a folder of its "
          "own; or give a table of file names and labels as data.labels",
          folder.string());

    std::vector<Picture> pictures(paths.size());
    for_each_index(paths.size(), monitor_, "Reading pictures", [&](std::int64_t i) {
      pictures[i] = read_picture(paths[i], spec_.image_size ? 0 : longest_kept_side,
                                 picture_size(spec_, {}, usual_side_), spec_.bit_depth);
    });
    auto listed = listing.files.begin();
    for (std::size_t i = 0; i < paths.size(); ++i) {
      while (listed->path != paths[i]) ++listed;
      Picture& picture = pictures[i];
      const std::uint64_t hash =
          record_hash(fmt::format("{} {}", picture.hash, parse_name(listed->label).by_value()));
      units_.add(hash, person_of(*listed), file == 1);
      hashes_.at(file).push_back(hash);
      (file == 0 ? splits_.train : splits_.test).words.push_back(listed->label);
      files_.push_back({paths[i], picture.size, picture.pixels.size(0) == 3});
      pictures_.push_back(std::move(picture));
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
  std::optional<PictureLabels> labels_;
  RawSplits splits_;
  Units units_;
  std::vector<Picture> pictures_;
  std::vector<PictureFile> files_;
  SplitHashes hashes_;
  std::vector<Remark> remarks_;
  std::string question_;
};

}  // namespace

Dataset load_image_data(const DataSpec& spec, std::int64_t usual_side, const Monitor& monitor) {
  return ImageLoader(spec, usual_side, monitor).load();
}

Pictures read_images(const std::vector<fs::path>& files, const Shape& shape,
                     std::optional<std::int64_t> bit_depth, const Monitor& monitor) {
  check_pixels_fit(files.size(), shape, 1);
  std::vector<Picture> pictures(files.size());
  for_each_index(files.size(), monitor, "Reading pictures", [&](std::int64_t i) {
    pictures[i] = read_picture(files[i], 0, {shape[1], shape[2]}, bit_depth);
  });
  return {stacked(pictures, shape, monitor),
          bit_depth ? std::nullopt : question_of_depth(pictures)};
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
