#include "engine/export/prediction.h"

#include "engine/base/encoding.h"
#include "engine/compute/gpu/driver.h"
#include "engine/data/arrays/array_data.h"
#include "engine/data/files/folders.h"
#include "engine/data/files/unpacked.h"
#include "engine/data/records/length_groups.h"
#include "engine/data/table/decimal_by_scale.h"
#include "engine/data/table/table_source.h"
#include "engine/data/table/unusable_cells.h"
#include "engine/export/hub_export.h"
#include "engine/export/model_card.h"
#include "engine/nn/graph/imported_model.h"
#include "engine/nn/loss.h"
#include "engine/store/ledger.h"
#include "engine/training/compute_config.h"
#include "engine/training/inference.h"
#include "engine/training/selftest/selftest.h"
#include "engine/zoo/pretrained/base_model.h"

namespace noisefloor {
namespace {

/// What model.json says.
struct Card {
  Json layers;
  std::vector<std::string> classes;
  TensorSpec input;
  std::string channels;
  std::optional<RowEncoder> encoder;
  std::string guarantee;
  Json encoding;
  std::vector<double> decision_weights;
  std::int64_t padding = -1;
  std::shared_ptr<const graph::ImportedModel> imported;

  std::string task() const {
    return encoding.value("task", classes.empty() ? "regression" : "classification");
  }
};

std::shared_ptr<const graph::ImportedModel> imported_model(const fs::path& folder,
                                                           const Json& fitting) {
  return std::make_shared<const graph::ImportedModel>(
      std::make_shared<const graph::Program>(graph::read_program(folder, folder / weights_file)),
      graph::ImportedModel::Options{fitting.at("inputs"), fitting.at("batch_norm"),
                                    fitting.at("task")});
}

std::string describe_guarantee(const Json& privacy) {
  if (privacy.at("epsilon").is_null()) return "The model has no privacy guarantee.";
  const std::string pair = fmt::format("ε = {} at δ = {}", format_epsilon(privacy.at("epsilon")),
                                       format_number(privacy.at("delta")));
  if (!privacy.contains("certified"))
    return fmt::format(
        "The model is from an earlier version, whose {} covers only one training row.", pair);
  return fmt::format(privacy["certified"] == true
                         ? fmt::runtime("The model is certified, with {}.")
                         : fmt::runtime("The model was trained on public data, with {}."),
                     pair);
}

Card read_card(const fs::path& path, const DataSpec& source) {
  return in_file(path, [&] {
    const Json json = parse_json(as_utf8(read_file(path, 256 << 20)));
    try {
      if (json.at("version") != model_card_version)
        refuse("its format version is {}, but this Noisefloor reads version {}",
               describe(json["version"]), model_card_version);
      const Json& encoding = json.at("encoding");
      if (encoding.contains("bins"))
        refuse(
            "its model makes synthetic rows, and predicts nothing; `noisefloor-cli synthesize` "
            "draws more of them");
      Card card{json.at("layers"),
                json.at("classes"),
                {encoding.at("input_shape")},
                encoding.value("channels", "auto")};
      card.encoding = encoding;
      card.decision_weights = decision_weights(json);
      card.input.ramps = ramps_in(encoding);
      if (encoding.contains("columns")) card.encoder.emplace(encoding, source);
      card.input.is_tokens =
          encoding.at("input") == "token ids" || (card.encoder && card.encoder->gives_tokens());
      card.input.is_pretrained = json.contains("pretrained");
      card.padding = json.value("padding", -1);
      if (json.contains("imported"))
        card.imported = imported_model(path.parent_path(), json["imported"]);
      if (json.contains("privacy")) card.guarantee = describe_guarantee(json["privacy"]);
      return card;
    } catch (const Json::exception& error) {
      refuse("it is not the model.json of an export: {}", error.what());
    }
  });
}

/// Loads the pretrained model. An export holds it, merged with the trained weights. A run's folder
/// holds only the trained weights, and its base.json says where the others are.
pretrained::BaseModel base_of(const fs::path& folder, const Card& card, bool is_run,
                              const Monitor& monitor) {
  if (!is_run) return pretrained::load_base(fs::absolute(folder).string(), monitor);
  const Json description =
      in_file(folder / base_file, [&] { return parse_json(read_file(folder / base_file)); });
  pretrained::BaseModel base = pretrained::load_base(description.at("source"), monitor);
  base.check_is(description);
  base.fit_head(card.classes, card.layers.at(card.layers.size() - 1).at("out_features"));
  return base;
}

/// The records to predict for.
struct Inputs {
  Tensor x;
  std::string heading;
  std::vector<std::string> names;   ///< The cells that start each record's row.
  std::vector<std::string> labels;  ///< In canonical form, for a table; empty where there is none.
  Tensor tokens;                    ///< The labels of next_token.
  OneHot one_hot;
};

Inputs read_table(const RowEncoder& encoder, DataSpec spec, const Monitor& monitor,
                  Predictions& result) {
  if (spec.decimal == "auto")
    spec.decimal = decimal_by_scale(encoder, spec, monitor).value_or(encoder.spec().decimal);
  const Table::Layout layout = encoder.layout();
  Table table(spec.train, spec, monitor, &layout);
  const auto& columns = encoder.columns();
  std::vector<std::size_t> identifiers;
  Inputs inputs{.heading = "place"};
  // The table's columns are the model's, and then any of the file's own that name a record.
  for (std::size_t i = 0; i < table.layout().names.size(); ++i) {
    const std::string& name = table.layout().names[i];
    const bool is_kept = i >= columns.size() || columns[i].kind == Column::Kind::identifier ||
                         (columns[i].kind == Column::Kind::ignore && names_an_identifier(name));
    if (!is_kept) continue;
    identifiers.push_back(i);
    inputs.heading += ',' + csv_cell(name);
  }
  std::int64_t rows = 0;
  table.for_each(monitor, [&](const Table::Row&) { ++rows; });
  if (const auto question = table.question()) throw InputError(question->text, question->key);
  const Records records = in_file(spec.train, [&] { return allocate_rows(encoder, rows); });
  inputs.x = records.x;
  inputs.one_hot = records.one_hot;
  UnusableCells gaps(encoder);
  table.for_each(monitor, [&](const Table::Row& row) {
    encode_row(encoder, row, inputs.x, std::ssize(inputs.names));
    gaps.add(table, row);
    inputs.names.push_back(csv_cell(table.where(row)));
    for (const std::size_t i : identifiers) inputs.names.back() += ',' + csv_cell(row[i].written());
    const Cell& label = row[encoder.label()];
    inputs.labels.push_back((label.is_missing() ? parse_name(label.text) : label).canonical());
  });
  inputs.x = inputs.x.slice(0, 0, std::ssize(inputs.names));
  const auto is_far_out = [&](const Tensor& some) {
    return records.rows(some).x.abs().amax(1).gt(20);
  };
  std::int64_t far_out = 0;
  for (const Tensor& some : at::arange(encoder.gives_tokens() ? 0 : inputs.x.size(0)).split(1024))
    far_out += some.size(0) > 0 ? is_far_out(some).sum().item<std::int64_t>() : 0;
  if (far_out > rows / 2) {
    result.remarks.emplace_back(
        "Most rows have a number far outside the training data's range. Check its unit and its "
        "decimal mark.");
  }
  gaps.remark(result.remarks);
  if (!layout.has_header && table.has_guessed_header()) {
    result.remarks.emplace_back(
        "The model's columns are numbered, so this file's are taken in their order, whatever their "
        "names.");
  }
  DataSummary summary;
  table.remark(summary);
  for (const Remark& remark : summary.remarks) result.remarks.push_back(remark.text);
  return inputs;
}

Inputs read_pictures(const Card& card, const DataSpec& source, const Monitor& monitor,
                     Predictions& result) {
  const fs::path& path = source.train;
  const Shape& shape = card.input.shape;
  if (shape.size() != 3 || (shape[0] != 1 && shape[0] != 3))
    refuse("{}: these are pictures, but the model takes {} values", path.string(),
           format_shape(shape));
  const bool is_folder = fs::is_directory(path);
  std::vector<fs::path> files =
      is_folder ? in_file(path, [&] { return files_under(path, monitor); }) : std::vector{path};
  if (std::string remark = keep_images(files, monitor); !remark.empty())
    result.remarks.push_back(std::move(remark));
  const auto [x, question] = read_images(
      files, shape, source.bit_depth ? source.bit_depth : bit_depth_in(card.encoding), monitor);
  if (question) refuse_key(question->key, "{}: {}", path.string(), question->text);
  Inputs inputs{x, "file"};
  for (const fs::path& file : files)
    inputs.names.push_back(
        csv_cell((is_folder ? file.lexically_relative(path) : file.filename()).string()));
  return inputs;
}

Inputs read_plain_inputs(const Card& card, const DataSpec& source, const Monitor& monitor,
                         Predictions& result) {
  if (card.encoder) return read_table(*card.encoder, source, monitor, result);
  const fs::path& path = source.train;
  const Format format = in_file(path, [&] { return format_of(path); });
  if (is_table(format))
    refuse("{}: it is a table or text, but the model was trained on pictures or arrays",
           path.string());
  if (format == Format::image || format == Format::image_folder)
    return read_pictures(card, source, monitor, result);
  DataSpec spec{.person = false, .task = card.task(), .channels = card.channels};
  if (card.encoding.contains("padding")) spec.padding = card.encoding["padding"];
  if (card.encoding.at("input") == "as given") spec.integers = "numbers";
  const RawSplits splits = read_model_arrays(
      path, spec, card.imported ? card.imported->program().inputs() : std::vector<ModelInput>(),
      false, monitor);
  if (splits.test.x.defined())
    result.remarks.emplace_back(
        "The file has a training and a test split; these are for the test split.");
  return in_file(path, [&] {
    const RawRecords& records = splits.test.x.defined() ? splits.test : splits.train;
    Inputs inputs{.x = records.x, .heading = "record"};
    if (spec.task == "next_token") inputs.tokens = records.y;
    if (const bool are_tokens = inputs.x.scalar_type() == at::kInt;
        inputs.x.sizes().slice(1) != at::IntArrayRef(card.input.shape) ||
        are_tokens != card.input.is_tokens) {
      refuse("a record is {} {}, but the model takes {} {}",
             format_shape(inputs.x.sizes().slice(1)), are_tokens ? "token ids" : "values",
             format_shape(card.input.shape), card.input.is_tokens ? "token ids" : "values");
    }
    if (card.encoding.contains("vocabulary")) {
      const auto size = std::max(card.encoding["vocabulary"].get<std::int64_t>(), std::int64_t{1});
      inputs.x = inputs.x.remainder(size);
      if (inputs.tokens.defined()) inputs.tokens = inputs.tokens.fmod(size);
    }
    if (card.imported) card.imported->check_tokens(inputs.x);
    for (std::int64_t i = 1; i <= inputs.x.size(0); ++i) inputs.names.push_back(std::to_string(i));
    return inputs;
  });
}

Inputs read_inputs(const Card& card, DataSpec source, const Monitor& monitor, Predictions& result) {
  Unpacked files;
  try {
    if (const fs::path plain = files.open(source.train, monitor); plain != source.train) {
      source.train = plain;
      std::vector<Remark> remarks;
      source = with_splits_found(source, remarks);
      if (!source.test.empty()) {
        source.train = source.test;
        remarks.push_back(
            {"The file has a training and a test split; these are for the test split."});
      }
      for (const Remark& remark : remarks) result.remarks.push_back(remark.text);
    }
    return read_plain_inputs(card, source, monitor, result);
  } catch (const InputError& error) {
    throw InputError(files.in_users_paths(error.what()), error.key());
  }
}

void write_classes(const Card& card, const Inputs& inputs, const Tensor& outputs,
                   Predictions& result) {
  const std::int64_t classes = std::ssize(card.classes);
  if (outputs.size(1) < classes)
    refuse("the model has {} outputs for its {} classes", outputs.size(1), classes);
  const Tensor probabilities = outputs.slice(1, 0, classes).softmax(1).contiguous();
  const Tensor guesses = (probabilities * at::tensor(card.decision_weights, at::kDouble)).argmax(1);
  result.csv = inputs.heading + ",prediction";
  for (const std::string& name : card.classes) result.csv += ',' + csv_cell("P(" + name + ")");
  double labelled = 0;
  double right = 0;
  const CategoryIndex places(card.classes);
  std::string scratch;
  for (std::int64_t i = 0; i < result.rows; ++i) {
    const auto row = elements<const float>(probabilities).subspan(i * classes, classes);
    const std::string& guess = card.classes[elements<const std::int64_t>(guesses)[i]];
    result.csv += fmt::format("\n{},{},{:.6g}", inputs.names[i],
                              std::isnan(row[0]) ? "" : csv_cell(guess), fmt::join(row, ","));
    if (inputs.labels.empty()) continue;
    const bool is_right = places.find(parse_name(inputs.labels[i]), scratch) ==
                          elements<const std::int64_t>(guesses)[i];
    right += is_right ? 1 : 0;
    labelled += is_right || !parse_cell(inputs.labels[i]).is_missing() ? 1 : 0;
  }
  result.accuracy = right / labelled;
}

void write_regression(const Card& card, const Inputs& inputs, const Tensor& outputs,
                      Predictions& result) {
  const Column label = card.encoder ? card.encoder->columns()[card.encoder->label()] : Column();
  const Json target = card.encoding.value(
      "target",
      Json{{"mean", Json::array({label.mean.value_or(0)})}, {"scale", label.scale.value_or(1)}});
  const Tensor values = (outputs.to(at::kDouble) * target.at("scale").get<double>() +
                         at::tensor(target.at("mean").get<std::vector<double>>(), at::kDouble))
                            .contiguous();
  const std::int64_t width = values.size(1);
  result.csv = inputs.heading + ",prediction";
  for (std::int64_t i = 2; i <= width; ++i) result.csv += fmt::format(",prediction {}", i);
  double labelled = 0;
  double squares = 0;
  for (std::int64_t i = 0; i < result.rows; ++i) {
    const auto row = elements<const double>(values).subspan(i * width, width);
    result.csv += fmt::format("\n{},{:.7g}", inputs.names[i], fmt::join(row, ","));
    if (const auto truth = inputs.labels.empty() ? std::nullopt : parse_number(inputs.labels[i]);
        truth && std::isfinite(*truth)) {
      ++labelled;
      squares += (row[0] - *truth) * (row[0] - *truth);
    }
  }
  result.rmse = std::sqrt(squares / labelled);
}

void write_labels(const Card& card, const Inputs& inputs, const Tensor& outputs,
                  Predictions& result) {
  const Tensor probabilities = outputs.sigmoid().contiguous();
  const std::int64_t width = outputs.size(1);
  result.csv = inputs.heading + ",prediction";
  for (std::int64_t label = 0; label < width; ++label) result.csv += fmt::format(",P({})", label);
  for (std::int64_t i = 0; i < result.rows; ++i) {
    const auto row = elements<const float>(probabilities).subspan(i * width, width);
    std::vector<std::int64_t> found;
    for (std::int64_t label = 0; label < width; ++label) {
      if (row[label] >=
          card.decision_weights.at(0) / (card.decision_weights[0] + card.decision_weights.at(1)))
        found.push_back(label);
    }
    result.csv +=
        fmt::format("\n{},{},{:.6g}", inputs.names[i], fmt::join(found, " "), fmt::join(row, ","));
  }
}

/// For each record: the likeliest token after its last, and its perplexity.
Condense next_and_perplexity(std::int64_t padding) {
  return [=](const Tensor& outputs, const Tensor& tokens) {
    if (tokens.max().item<std::int64_t>() >= outputs.size(2))
      refuse("the model scores {} tokens, but the data has the token id {}", outputs.size(2),
             tokens.max().item<std::int64_t>());
    const Tensor is_real = (tokens >= 0) & (tokens != padding);
    const Tensor last = (is_real * at::arange(tokens.size(1), tokens.options())).amax(1, true);
    const Loss loss = find_loss("", {.encoding = {{"task", "next_token"}}}, padding);
    return at::stack({outputs.argmax(2).gather(1, last).squeeze(1).to(at::kFloat),
                      loss(outputs, tokens).losses.exp()},
                     1);
  };
}

void write_tokens(const Card& /*card*/, const Inputs& inputs, const Tensor& outputs,
                  Predictions& result) {
  result.csv = inputs.heading + ",prediction,perplexity";
  for (std::int64_t i = 0; i < result.rows; ++i) {
    result.csv += fmt::format("\n{},{:.0f},{:.6g}", inputs.names[i], outputs[i][0].item<double>(),
                              outputs[i][1].item<double>());
  }
}

/// To score a stand-in's model on labelled rows is to tune on them, so the ledger must know.
void note_look(const fs::path& folder, const RunOptions& options) {
  if (std::error_code ignored; !fs::equivalent(folder / "..", options.workspace / "runs", ignored))
    return;
  const Workspace workspace(options.workspace);
  const DataSpec data =
      workspace.run(fs::canonical(folder).filename().string(), false).plan.experiment.data;
  if (!data.stand_in.empty()) Ledgers(workspace).note_comparison(data.tuned_on);
}

}  // namespace

Predictions predict_file(const fs::path& folder, const DataSpec& source, const RunOptions& options,
                         const Monitor& monitor) try {
  const ComputeConfig compute = choose_compute(options);
  const ComputeScope scope = selftest::use_tested_device(compute, monitor);
  const at::Device device = device_named(compute.device);
  Card card = read_card(folder / model_card_file, source);
  const bool is_merged = card.input.is_pretrained && !fs::exists(folder / base_file);
  std::optional<pretrained::BaseModel> base;
  if (card.input.is_pretrained) base = base_of(folder, card, !is_merged, monitor);
  if (base && base->tokenizer && card.encoder) card.encoder->use(base->tokenizer);
  Predictions result{.guarantee = card.guarantee};
  const Inputs inputs = read_inputs(card, source, monitor, result);
  result.rows = inputs.x.size(0);
  if (result.rows == 0) refuse("{}: it has no records", source.train.string());
  if (card.input.is_tokens) card.input.vocabulary = inputs.x.max().item<std::int64_t>() + 1;

  const NamedTensors weights =
      is_merged || card.imported ? NamedTensors() : read_safetensors(folder / weights_file);
  const Records records =
      Records{.x = inputs.x,
              .y = inputs.tokens,
              .lengths = base && base->tokenizer ? lengths_of(inputs.x) : Tensor(),
              .one_hot = inputs.one_hot}
          .to(device);
  const Tensor outputs = in_file(folder, [&] {
    // A new adapter adds zero, so a merged model can be built with its adapter layers left in.
    Model model = card.imported ? card.imported->make_model(device)
                                : Model(card.layers, card.input, Key::from_seed(0), device, {},
                                        base ? pretrained::initial_weights(*base, card.layers)
                                             : InitialWeights());
    if (!is_merged && !card.imported) model.load(weights);
    return predict(
        model.layers(), records, Shards(compute), base || card.imported ? 16 : 128,
        [&](double share) { monitor("Predicting", share); },
        inputs.tokens.defined() ? next_and_perplexity(card.padding) : Condense());
  });
  const auto write = card.task() == "next_token"    ? write_tokens
                     : card.task() == "multi_label" ? write_labels
                     : card.classes.empty()         ? write_regression
                                                    : write_classes;
  write(card, inputs, outputs.cpu().flatten(1), result);
  result.csv += '\n';
  if (std::isfinite(result.accuracy) || std::isfinite(result.rmse)) note_look(folder, options);
  if (!outputs.isfinite().all().item<bool>())
    result.remarks.emplace_back(
        "Some predictions are not numbers. Look for NaN or huge values in those records.");
  return result;
} catch (const Json::exception& error) {
  refuse("{}: its {} or {} is damaged: {}", folder.string(), model_card_file, base_file,
         error.what());
}

std::string describe_predictions(const Predictions& result, const fs::path& file) {
  std::string text =
      fmt::format("{} predictions are in {}.", format_count(result.rows), file.string());
  if (std::isfinite(result.accuracy))
    text +=
        fmt::format(" Of the rows that have a label, {:.1f}% are right.", 100 * result.accuracy);
  if (std::isfinite(result.rmse))
    text +=
        fmt::format(" On the rows that have a label, the RMSE is {}.", format_number(result.rmse));
  return result.guarantee.empty() ? text : text + ' ' + result.guarantee;
}

std::vector<fs::path> prediction_inputs(const fs::path& folder, const fs::path& source) {
  std::vector<fs::path> inputs{source,
                               folder / model_card_file,
                               folder / weights_file,
                               folder / base_file,
                               folder / graph::graph_file,
                               folder / graph::constants_file};
  for (const std::string& name : pretrained::hub_file_names()) inputs.push_back(folder / name);
  return inputs;
}

}  // namespace noisefloor
