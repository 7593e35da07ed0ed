#include "engine/data/load.h"

#include "engine/data/arrays/array_data.h"
#include "engine/data/files/downloads.h"
#include "engine/data/files/unpacked.h"
#include "engine/data/records/identity.h"
#include "engine/data/table/table_source.h"
#include "engine/spec/data_description.h"

namespace noisefloor {
namespace {

/// Keeps the unpacked files for as long as their records may be encoded again.
class UnpackedSource final : public Source {
 public:
  UnpackedSource(std::shared_ptr<const Source> source, std::shared_ptr<const Unpacked> files)
      : source_(std::move(source)), files_(std::move(files)) {}

  void encode(Dataset& data, const Monitor& monitor) const override try {
    source_->encode(data, monitor);
  } catch (const InputError& error) {
    throw InputError(files_->in_users_paths(error.what()), error.key());
  }

 private:
  std::shared_ptr<const Source> source_;
  std::shared_ptr<const Unpacked> files_;
};

Dataset read_dataset(const DataSpec& spec, const InputFormat& wanted, const Monitor& monitor) {
  const auto family = [](const fs::path& path) {
    const Format format = in_file(path, [&] { return format_of(path); });
    if (format == Format::image)
      refuse("{}: it is one picture; open the folder that has a folder for each class",
             path.string());
    if (format == Format::zip)
      refuse("{}: it is a zip archive inside another, or inside a folder; open it by itself",
             path.string());
    return is_table(format)                 ? Format::delimited
           : format == Format::image_folder ? format
                                            : Format::numpy;
  };
  const Format format = family(spec.train);
  if (!spec.test.empty() && family(spec.test) != format)
    refuse_key("data.test", "{} and {} must both be tables, pictures or arrays",
               spec.train.string(), spec.test.string());
  if (!spec.labels.empty() && format != Format::image_folder)
    refuse_key("data.labels", "data.labels is for a folder of pictures, which {} is not",
               spec.train.string());
  if (format != Format::numpy && spec.has_array_task())
    refuse_key("data.task",
               "data.task is {}, which needs arrays, as in an .npz file, but {} is not one",
               spec.task, spec.train.string());
  if (format != Format::delimited && spec.synthesizes())
    refuse_key("data.task", "synthesis needs a table, but {} is not one",
               spec.train.filename().string());
  if (format != Format::numpy && wanted.inputs.size() > 1)
    refuse_key(
        "model.file",
        "the model has {} inputs, so it needs an .npz file with an array for each, which {} is not",
        wanted.inputs.size(), spec.train.string());
  if (format == Format::delimited) return load_table_data(spec, monitor, wanted.tokenizer);
  const bool declares_classes = spec.schema.size() == 1 && spec.schema[0].contains("categories");
  for (const auto& [key, value] :
       {std::pair("data.label", format == Format::image_folder ? Json() : spec.label),
        {"data.schema", declares_classes ? Json() : spec.schema},
        {"data.group", spec.group}}) {
    if (!value.is_null())
      refuse_key(key, "{} is about columns, but {} is not a table", key, spec.train.string());
  }
  return format == Format::image_folder ? load_image_data(spec, wanted.picture_side, monitor)
                                        : load_array_data(spec, wanted.inputs, monitor);
}

Dataset read_plain(const DataSpec& spec, const InputFormat& wanted, const Monitor& monitor) {
  std::vector<Remark> remarks;
  DataSpec found = with_splits_found(spec, remarks);
  Dataset data;
  try {
    data = read_dataset(found, wanted, monitor);
  } catch (const InputError& error) {
    // A test file that was found in the folder may have no labels, as in a Kaggle competition.
    if (error.key() != "data.test" || !spec.test.empty()) throw;
    remarks.push_back({fmt::format("The folder's test file is left out: {}.", error.what())});
    found.test.clear();
    data = read_dataset(found, wanted, monitor);
  }
  data.summary.remarks.insert(data.summary.remarks.end(), remarks.begin(), remarks.end());
  return data;
}

Dataset read_own(DataSpec spec, const InputFormat& wanted, const Monitor& monitor) {
  const auto files = std::make_shared<Unpacked>();
  const auto reworded = [&](const InputError& error) {
    return InputError(files->in_users_paths(error.what()), error.key());
  };
  try {
    for (fs::path* path : {&spec.train, &spec.test, &spec.labels})
      *path = files->open(*path, monitor);
    Dataset data = read_plain(spec, wanted, monitor);
    for (Remark& remark : data.summary.remarks) remark.text = files->in_users_paths(remark.text);
    data.source = std::make_shared<UnpackedSource>(data.source, files);
    return data;
  } catch (const TableError& error) {
    throw TableError(reworded(error), error.profile);
  } catch (const InputError& error) {
    throw reworded(error);
  }
}

Dataset read_builtin(DataSpec spec, const InputFormat& wanted, const Monitor& monitor) {
  const BuiltinData& builtin = find_builtin(spec.builtin);
  spec.train = find_copy(builtin, monitor);
  if (spec.train.empty()) {
    refuse_key(needs_download_key,
               "{0} is not on this machine yet ({1} MB); press Download, or run: noisefloor-cli "
               "download {0}",
               builtin.name, builtin.download_megabytes());
  }
  Dataset data = read_dataset(spec, wanted, monitor);

  data.summary.credit = builtin.credit;
  name_classes(data.summary, builtin.class_names);
  return data;
}

/// The stand-in is read as the real data would be, so that its runs predict a real one.
Dataset load_stand_in(const DataSpec& real, const Monitor& monitor, const InputFormat& wanted) {
  // Any other file could hold real records, and a look at those would not be listed.
  if (real.stand_in.filename() != stand_in_file ||
      real.stand_in.parent_path().filename() != real.tuned_on)
    refuse_key("data.stand_in",
               "data.stand_in must be the file {} in the folder of run {}, which made it",
               stand_in_file, in_quotes(real.tuned_on));
  DataSpec spec = real;
  spec.train = std::exchange(spec.stand_in, {});
  spec.test.clear();
  spec.sheet.clear();
  spec.person = false;
  spec.encoding = DataSpec().encoding;
  if (spec.header > 0) spec.header = 1;
  Dataset data = load_dataset(spec, monitor, wanted);
  data.summary.name = data_name(real);
  // Its rows are nobody's, however many of them match real ones, so it has a ledger of its own.
  data.summary.identity = {.fingerprint =
                               data.summary.identity.fingerprint + stand_in_mark + real.tuned_on};
  return data;
}

}  // namespace

Dataset load_dataset(const DataSpec& spec, const Monitor& monitor, const InputFormat& wanted) {
  if (!spec.stand_in.empty()) return load_stand_in(spec, monitor, wanted);
  if (spec.synthesizes() && !spec.test.empty())
    refuse_key("data.test",
               "synthesis holds nothing out, so it takes no test file; leave data.test out");
  if (!spec.holds_out() && !spec.test.empty())
    refuse_key(
        "data.public",
        R"(with data.public set to "schema" every record is trained on, so there is no test file; leave one of the two out)");
  Dataset data =
      spec.builtin.empty() ? read_own(spec, wanted, monitor) : read_builtin(spec, wanted, monitor);
  DataSummary& summary = data.summary;
  summary.name = data_name(spec);
  summary.protection = spec.protection();
  summary.holds_out = spec.holds_out();
  summary.encoding["input_shape"] = summary.input.shape;
  const std::string source = spec.builtin.empty() ? spec.train.string() : spec.builtin;
  if (data.train.size() == 0) refuse("{}: no record is left to train on", source);
  if (summary.classes.size() == 1) {
    throw TableError(
        InputError(fmt::format(
            "{}: every record has the label {}, so there is nothing to learn; see data.label",
            source, in_quotes(summary.classes[0]))),
        std::make_shared<DataSummary>(summary));
  }
  if (summary.protection == Protection::none) {
    summary.train_records = data.train.units();
    summary.test_records = data.test.units();
    summary.person_question.clear();
  }
  if (!summary.person_question.empty())
    summary.remarks.push_back({summary.person_question, true, "data.person"});
  summary.class_counts.resize(summary.classes.size());
  if (summary.task() == "classification") {
    for (const std::int64_t label : elements<const std::int64_t>(data.test.y))
      ++summary.class_counts[label];
  }
  return data;
}

}  // namespace noisefloor
