#pragma once

#include "engine/data/arrays/model_inputs.h"
#include "engine/data/files/format.h"
#include "engine/data/records/dataset.h"
#include "engine/data/records/holdout.h"
#include "engine/data/records/persons.h"

namespace noisefloor {

/// Reads a file or folder in any of the array formats. `person` is data.person.
RawSplits read_arrays(const fs::path& path, bool needs_labels, const Monitor& monitor,
                      const Json& person = false);

/// Inputs as a model takes them: float32, uint8 pixels or int32 tokens, with channels first.
/// `channels` is data.channels. With `are_numbers`, integers of any width become float32 too.
Tensor as_model_inputs(const Tensor& raw, const std::string& channels, bool are_numbers);

/// `inputs` are those of a user's own model, or none.
Dataset load_array_data(const DataSpec& spec, const std::vector<ModelInput>& inputs,
                        const Monitor& monitor);

/// What is known of one picture of a folder, apart from its pixels.
struct PictureFile {
  fs::path path;
  Shape size;  ///< Its height and width in the file.
  bool has_colour = false;
};

/// Builds a data set from arrays in the form that as_model_inputs gives. `units` must have seen the
/// training file's rows, then the test file's. For a folder, `pictures` has an entry for each row.
Dataset assemble_array_data(const DataSpec& spec, const RawSplits& files, const Units& units,
                            const std::vector<PictureFile>& pictures = {},
                            std::int64_t picture_side = 0);

/// Gives numbered classes these names, if there is one for each.
void name_classes(DataSummary& summary, const std::vector<std::string>& names);

/// A data set from a folder of pictures for each class, and from a second one if `spec` names it.
Dataset load_image_data(const DataSpec& spec, std::int64_t usual_side, const Monitor& monitor);

struct Pictures {
  /// Bytes; or floats from 0 to 1, if any picture has 16 bits.
  Tensor x;
  std::optional<Remark>
      question;  ///< About the bit depth, if it was not given and seems less than 16.
};

/// Reads pictures in `shape` (channels × height × width), scaled as for training.
Pictures read_images(const std::vector<fs::path>& files, const Shape& shape,
                     std::optional<std::int64_t> bit_depth, const Monitor& monitor);

/// The bit depth that an encoding names.
inline std::optional<std::int64_t> bit_depth_in(const Json& encoding) {
  return encoding.contains("bit_depth") ? std::optional(encoding["bit_depth"].get<std::int64_t>())
                                        : std::nullopt;
}

/// Removes all but PNG and JPEG files from `files`. Returns a remark if it removed any.
std::string keep_images(std::vector<fs::path>& files, const Monitor& monitor);

}  // namespace noisefloor
