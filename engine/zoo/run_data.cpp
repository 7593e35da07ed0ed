#include "engine/zoo/run_data.h"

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

}  // namespace

RunData load_run_data(const Experiment& experiment, const Monitor& monitor) {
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
