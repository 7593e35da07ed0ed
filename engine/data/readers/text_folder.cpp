
#include "engine/base/text.h"
#include "engine/base/text_stream.h"
#include "engine/data/files/folders.h"
#include "engine/data/readers/readers.h"

namespace noisefloor {
namespace {

class TextFolderSource : public RowSource {
 public:
  TextFolderSource(const fs::path& folder, bool needs_no_labels, const DataSpec& spec,
                   const Monitor& monitor)
      : folder_(folder),
        encoding_(spec.encoding),
        listing_(list_classes(folder, encoding_, monitor)),
        grouping_(file_grouping(spec.person)) {
    names = {"label", "text"};
    if (!grouping_.empty()) names.push_back(grouping_);
    width = names.size();
    is_folder = true;
    person_question = listing_.person_question();
    if (needs_no_labels) {
      for (fs::path& file : std::exchange(listing_.loose, {}))
        listing_.files.push_back({std::move(file)});
    }
    has_file_for_class_ = listing_.files.empty();
    if (!has_file_for_class_) {
      note(listing_.notice());
      return;
    }
    for (const fs::path& file : listing_.loose) {
      const fs::path name = file.extension() == ".gz" ? file.stem() : file.filename();
      listing_.files.push_back(
          {file,
           name_as_utf8((name.extension() == ".txt" ? name.stem() : name).string(), encoding_)});
    }
    note("Each file is taken as a class, and each of its lines as a record.");
  }

  void rewind() override {
    done_ = 0;
    text_.reset();
  }

  bool next(RowBatch& batch) override {
    for (std::size_t bytes = 0; done_ < listing_.files.size() && bytes < 1 << 18;) {
      const ClassListing::File& listed = listing_.files[done_];
      const fs::path& path = listed.path;
      std::string lines;
      in_file(path.lexically_relative(folder_), [&] {
        if (!text_) text_.emplace(path, encoding_);
        text_->append_lines(lines);
      });
      bytes += lines.size() + 256;
      const auto add = [&](std::string_view text) {
        if (has_file_for_class_ && trimmed(text).empty()) return;
        batch.cells.insert(batch.cells.end(), {listed.label, trimmed(text)});
        if (!grouping_.empty())
          batch.cells.push_back(batch.keep(listed.person(grouping_, encoding_)));
        batch.end_row(static_cast<std::int64_t>(done_));
      };
      const std::string_view kept = batch.keep(std::move(lines));
      has_file_for_class_ ? for_each_line(kept, add) : add(kept);
      // A file that is one record is cut after its first block, which is more than a model reads.
      if (has_file_for_class_ && !text_->is_at_end()) continue;
      text_.reset();
      ++done_;
    }
    return !batch.other_text.empty();
  }

  double fraction() const override {
    return static_cast<double>(done_) / static_cast<double>(listing_.files.size() + 1);
  }
  std::string where(std::int64_t place) const override {
    return listing_.files[place].path.lexically_relative(folder_).string();
  }

 private:
  fs::path folder_;
  std::string encoding_;
  ClassListing listing_;
  std::string grouping_;
  bool has_file_for_class_ = false;
  std::size_t done_ = 0;
  std::optional<TextStream> text_;
};

}  // namespace

std::unique_ptr<RowSource> open_text_folder(const fs::path& folder, bool needs_no_labels,
                                            const DataSpec& spec, const Monitor& monitor) {
  return std::make_unique<TextFolderSource>(folder, needs_no_labels, spec, monitor);
}

}  // namespace noisefloor
