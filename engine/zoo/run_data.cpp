#include "engine/zoo/run_data.h"

#include "engine/data/arrays/array_contributions.h"
#include "engine/data/load.h"
#include "engine/data/records/length_groups.h"
#include "engine/zoo/data_summary.h"

namespace noisefloor {
namespace {

/// Fits the model's head to the classes, and describes the model in the summary. Refuses data of
/// the wrong kind.
void attach_base(RunData& data) {
  pretrained::BaseModel model = *data.unfitted_base;
  DataSummary& summary = data.summary;
  model.fit_head(summary.classes, summary.outputs);
  const auto base = std::make_shared<const pretrained::BaseModel>(std::move(model));
  const Shape& shape = summary.input.shape;
  const bool reads_text = base->config.reads_text();
  const bool are_pictures =
      !summary.input.is_tokens && shape.size() == 3 && (shape[0] == 1 || shape[0] == 3);
  if (reads_text ? summary.kind != DataSummary::Kind::text : !are_pictures) {
    refuse_key("model.pretrained", "{} reads {}, but a record here is {} {}", base->source.name,
               reads_text ? "text" : "grey or colour pictures", format_shape(shape),
               summary.input.is_tokens ? "tokens" : "values");
  }
  data.base = base;
  summary.input.is_pretrained = true;
  summary.pretrained = {{"source", base->source.pinned()},
                        {"name", base->source.name},
                        {"revision", base->source.commit},
                        {"fingerprint", base->fingerprint},
                        {"config", base->config.json}};
  if (!reads_text) return;
  data.train.lengths = lengths_of(data.train.x);
  data.test.lengths = lengths_of(data.test.x);
  if (data.test.size() > 0)
    summary.pretrained["mean_length"] = data.test.lengths.to(at::kDouble).mean().item<double>();
}

/// Runs `read`, whose errors are about model.file unless they name another setting.
template <typename Read>
auto about_model_file(const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError(error.what(), error.key().empty() ? "model.file" : error.key());
  }
}

/// A folder's pictures take the size and the colours that the model has.
DataSpec fitted_to(DataSpec spec, const Shape& input) {
  if (input.size() != 3) return spec;
  if (!spec.image_size && input[1] == input[2] && input[1] > 0) spec.image_size = input[1];
  if (spec.colour == "auto") spec.colour = input[0] == 1 ? "grey" : "colour";
  return spec;
}

/// A model that was traced on all the records would carry their exact number into an export.
void check_example_batch(const graph::Program& program, const Dataset& data) {
  constexpr std::int64_t usual_batch = 16;
  const Json& batch = program.graph.at("batch");
  if (batch.is_null() || batch <= usual_batch || data.summary.protection == Protection::none)
    return;
  for (const std::int64_t count : {data.summary.rows, data.train.size(), data.test.size(),
                                   data.train.size() + data.test.size()}) {
    if (batch == count)
      refuse(
          "its example batch is as large as the data, and that size becomes part of an export; "
          "save it with 2 records");
  }
}

/// A model of dynamic sizes is checked at the size of the exact records, so no record may decide
/// that size. A table's encoded width and the usual size of a folder's pictures depend on them.
void check_size_is_public(const DataSummary& data, const DataSpec& spec) {
  if (data.protection != Protection::all) return;
  if (data.kind == DataSummary::Kind::table && data.has_schema())
    refuse_key("model.file",
               "a model of a private table needs a fixed width; save it with only the batch as a "
               "dynamic axis");
  const auto* arrays = dynamic_cast<const ArrayContributions*>(data.contributions.get());
  if (arrays != nullptr && arrays->layout.shape.empty() && !spec.image_size)
    refuse_key("data.image_size",
               "the model takes pictures of any size; set data.image_size to the one to train on");
}

/// Refuses a token id that the model has no embedding or no output for.
void check_tokens(const RunData& data) {
  const Shape output = data.summary.imported.at("output");
  for (const Records* split : {&data.train, &data.test}) {
    if (!data.input_shapes.empty() || data.summary.input.is_tokens)
      data.imported->check_tokens(split->x);
    if (!data.summary.predicts_tokens() || output.size() != 2 || split->size() == 0) continue;
    if (const auto id = split->y.max().item<std::int64_t>(); id >= output[1])
      refuse("the model scores {} tokens, but the data has the token id {}", output[1], id);
  }
}

RunData load_with_own_model(const Experiment& experiment, const Monitor& monitor) {
  const fs::path& file = experiment.model.file;
  monitor("Reading the model", 0);
  const auto program = std::make_shared<const graph::Program>(
      about_model_file([&] { return graph::read_pt2(file); }));
  const auto import = [&](const std::vector<Shape>& shapes) {
    monitor("Checking the model", 0);
    const graph::ImportedModel::Options options{shapes, experiment.model.batch_norm,
                                                experiment.data.task};
    return about_model_file([&] {
      return in_file(
          file, [&] { return std::make_shared<const graph::ImportedModel>(program, options); });
    });
  };
  const std::vector<ModelInput> inputs = program->inputs();
  std::vector<Shape> shapes(inputs.size());
  std::ranges::transform(inputs, shapes.begin(), &ModelInput::shape);
  DataSpec spec = fitted_to(experiment.data, shapes.at(0));

  // A model of fixed sizes is checked first, so that its faults show whatever the data is.
  std::shared_ptr<const graph::ImportedModel> model;
  if (std::ranges::none_of(shapes,
                           [](const Shape& shape) { return std::ranges::count(shape, -1) > 0; })) {
    model = import(shapes);
    const Shape output = model->description().at("output");
    const bool scores_each_token =
        inputs[0].type != at::kFloat && output.size() == 2 && shapes[0] == Shape{output[0]};
    if (spec.task == "auto" && scores_each_token) spec.task = "next_token";
  }
  RunData data = load_dataset(spec, monitor, {.inputs = inputs});
  const Shape& record = data.summary.input.shape;
  if (!model) {
    check_size_is_public(data.summary, spec);
    model = import(data.input_shapes.empty()
                       ? std::vector<Shape>{inputs[0].fitted(record).value_or(record)}
                       : data.input_shapes);
  }
  data.imported = model;
  data.summary.imported = model->description();
  about_model_file([&] {
    in_file(file, [&] {
      check_example_batch(*program, data);
      check_tokens(data);
    });
  });
  return data;
}

}  // namespace

RunData load_run_data(const Experiment& experiment, const Monitor& monitor) {
  if (!experiment.model.file.empty()) return load_with_own_model(experiment, monitor);
  if (experiment.model.pretrained.empty()) return load_dataset(experiment.data, monitor);
  const auto base = std::make_shared<const pretrained::BaseModel>(
      pretrained::load_base(experiment.model.pretrained, monitor));
  // A pretrained model expects larger pictures than a model trained from scratch can afford.
  RunData data = load_dataset(experiment.data, monitor, {base->tokenizer, /*picture_side=*/224});
  data.unfitted_base = base;
  attach_base(data);
  return data;
}

RunData encode_as(const RunData& read, DataSummary prepared, const Monitor& monitor) {
  RunData data = read;
  const Dataset& records = read;
  static_cast<Dataset&>(data) = encode_as(records, std::move(prepared), monitor);
  if (data.base && !data.train.x.is_same(read.train.x)) attach_base(data);
  return data;
}

DataSummary summarise_data(const Experiment& experiment, const Monitor& monitor) {
  return load_run_data(experiment, monitor).summary;
}

}  // namespace noisefloor
