#include "engine/base/posix/child_process.h"
#include "engine/base/text.h"
#include "engine/data/files/folders.h"
#include "engine/data/readers/binary_cursor.h"
#include "engine/data/readers/helper_protocol.h"
#include "engine/data/readers/readers.h"

namespace noisefloor {
namespace {

using helper::Frame;
using helper::Tag;

class HelperSource final : public RowSource {
 public:
  HelperSource(const fs::path& path, Format format, const std::string& encoding, Monitor monitor)
      : format_(format_name(format)),
        request_(fmt::format("{}\n{}\n", format_, printable(encoding))),
        monitor_(std::move(monitor)) {
    if (std::error_code ignored; !fs::exists(program(), ignored))
      refuse("it is {} data, which this build of Noisefloor does not read; save it as CSV",
             format_);
    const bool has_parts = noisefloor::is_folder(path);
    std::vector<fs::path> files = has_parts ? parts_under(path, monitor_) : std::vector{path};
    files.insert(files.begin(), has_parts ? path : path.parent_path());
    for (const fs::path& file : files) {
      request_ += ' ';
      for (const unsigned char byte : file.string()) request_ += fmt::format("{:02x}", byte);
      request_ += '\n';
    }
    start();
  }

  void rewind() override {
    if (has_moved_) start();
  }

  bool next(RowBatch& batch) override {
    has_moved_ = true;
    is_at_end_ = is_at_end_ || read_frame(batch.text) == Frame::end;
    if (is_at_end_) return false;
    BinaryCursor content{batch.text};
    fraction_ = content.read<double>();
    while (!content.rest.empty()) {
      const std::size_t first = batch.cells.size();
      batch.cells.resize(first + width);
      for (std::size_t i = first; i < first + width; ++i) {
        const auto tag = content.read<Tag>();
        const double number =
            tag == Tag::number || tag == Tag::labelled ? content.read<double>() : 0;
        if (tag == Tag::number) batch.set_number(i, number);
        if (tag == Tag::missing || tag == Tag::number) continue;
        using Type = StoredCell::Type;
        batch.set(i, trimmed(content.take(content.read<std::uint32_t>())),
                  {tag == Tag::labelled ? Type::labelled
                   : tag == Tag::string ? Type::string
                                        : Type::written,
                   number});
      }
      batch.end_row(++row_);
    }
    return true;
  }

  double fraction() const override { return fraction_; }
  std::string where(std::int64_t place) const override { return fmt::format("row {}", place); }

 private:
  static fs::path program() { return library_folder() / NOISEFLOOR_READER_FROM_LIBRARY; }

  void start() {
    process_.emplace(std::vector{program().string()});
    process_->write_line(request_);
    row_ = 0;
    has_moved_ = is_at_end_ = false;
    std::string content;
    if (read_frame(content) != Frame::names) refuse("it has no columns");
    const std::vector<std::string> found = parse_json(content);
    if (!names.empty() && found != names) refuse("it has changed while it was being read");
    names = found;
    width = names.size();
  }

  /// The next frame that is neither a notice nor an error.
  Frame read_frame(std::string& content) {
    constexpr std::size_t header_bytes = 5;
    constexpr std::chrono::seconds patience(120);
    const auto began = std::chrono::steady_clock::now();
    while (true) {
      std::string& bytes = process_->output();
      if (bytes.size() < header_bytes ||
          bytes.size() < header_bytes + BinaryCursor{bytes}.from(1).read<std::uint32_t>()) {
        if (process_->has_ended())
          refuse("it is damaged, or takes too much memory: the reader of {} data crashed on it",
                 format_);
        const auto waited = std::chrono::steady_clock::now() - began;
        if (waited > patience)
          refuse("it is damaged: the reader of {} data found no row in {} seconds", format_,
                 patience.count());
        if (waited > std::chrono::milliseconds(100)) monitor_("Reading rows", fraction_);
        process_->read_some(std::chrono::milliseconds(20));
        continue;
      }
      const auto frame = static_cast<Frame>(bytes[0]);
      content.assign(bytes, header_bytes, BinaryCursor{bytes}.from(1).read<std::uint32_t>());
      bytes.erase(0, header_bytes + content.size());
      if (frame == Frame::error) {
        const Json error = parse_json(content);
        throw InputError(error.at(0), error.at(1));
      }
      if (frame != Frame::notice) return frame;
      note(content);
    }
  }

  std::string format_;
  std::string request_;
  Monitor monitor_;
  std::optional<ChildProcess> process_;
  std::int64_t row_ = 0;
  double fraction_ = 0;
  bool has_moved_ = false;
  bool is_at_end_ = false;
};

}  // namespace

std::unique_ptr<RowSource> open_with_helper(const fs::path& path, Format format,
                                            const std::string& encoding, const Monitor& monitor) {
  return std::make_unique<HelperSource>(path, format, encoding, monitor);
}

}  // namespace noisefloor
