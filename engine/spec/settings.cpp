#include "engine/spec/settings.h"

#include <algorithm>

#include "engine/base/encoding.h"
#include "engine/spec/builtin_data.h"

namespace noisefloor {
namespace {

using enum Setting::Kind;

template <typename T>
Json encode(const T& value) {
  if constexpr (requires { value.has_value(); }) {
    return value ? Json(*value) : Json();
  } else if constexpr (!std::is_same_v<T, Json> && requires { value.empty(); }) {
    return value.empty() ? Json() : Json(value);
  } else {
    return value;
  }
}

template <typename T>
void decode(const Json& value, T& field) {
  if constexpr (std::is_same_v<T, Json>) {
    field = value;
  } else if (value.is_null()) {
    field = T();
  } else if constexpr (requires { field.has_value(); }) {
    field = value.get<typename T::value_type>();
  } else if constexpr (std::is_same_v<T, std::string>) {
    field = value.is_string() ? value.get<std::string>() : value.dump();
  } else {
    field = value.get<T>();
  }
}

class SettingTable {
 public:
  /// `path` is the chain of members that leads from an Experiment to the field.
  template <typename... Members>
  SettingTable& add(std::string key, std::string label, Setting::Kind kind, std::string help,
                    Members... path) {
    ExperimentSetting& setting = all.emplace_back();
    setting.key = std::move(key);
    setting.label = std::move(label);
    setting.kind = kind;
    setting.help = std::move(help);
    setting.get = [=](const Experiment& experiment) { return encode((experiment.*....*path)); };
    setting.set = [=](Experiment& experiment, const Json& value) {
      decode(value, (experiment.*....*path));
    };
    setting.fallback = setting.get({});
    return *this;
  }

  SettingTable& range(double least, double most) {
    all.back().least = least;
    all.back().most = most;
    return *this;
  }
  void usually(double least, double most) {
    all.back().usual_least = least;
    all.back().usual_most = most;
  }
  void among(std::vector<std::string> choices) { all.back().choices = std::move(choices); }

  template <typename... Members>
  void add_schedule(const std::string& key, const std::string& what, Members... path) {
    add(key + ".type", what + " schedule", choice, "How " + what + " moves over the run.", path...,
        &Schedule::type)
        .among(schedule_types());
    add(key + ".final_ratio", "Final ratio", number, "The last value as a multiple of the first.",
        path..., &Schedule::final_ratio)
        .range(1 / max_schedule_ratio, max_schedule_ratio);
    add(key + ".stages", "Stages", integer, "The number of plateaus of a step schedule.", path...,
        &Schedule::stages)
        .range(2, max_schedule_stages);
  }

  std::vector<ExperimentSetting> all;
};

void add_data(SettingTable& c) {
  const auto data = &Experiment::data;
  std::vector<std::string> builtin_names;
  for (const BuiltinData& set : builtin_data()) builtin_names.push_back(set.name);
  c.add("data.builtin", "Data", choice,
        "A data set that comes with Noisefloor, or that it downloads on request.", data,
        &DataSpec::builtin)
      .among(builtin_names);
  c.add("data.train", "Training file", path,
        "The records to protect: a table, text, arrays, or a folder for each class.", data,
        &DataSpec::train);
  c.add("data.test", "Test file", path,
        "Records to score the model on, which ε covers too; without it a fifth is held out.", data,
        &DataSpec::test);
  c.add(
      "data.labels", "Label table", path,
      "A table that names each picture's file and its label, in place of a folder for each class.",
      data, &DataSpec::labels);
  c.add("data.label", "Label", text, "The column to predict, by name or by number from 1.", data,
        &DataSpec::label);
  c.add("data.person", "Person", column,
        "The column that names the person, whose rows are protected together; false if each row is "
        "a different person.",
        data, &DataSpec::person);
  c.add("data.task", "Task", choice,
        "Whether the model predicts a class, a quantity, several yes-or-no labels or each next "
        "token, or makes a synthetic table.",
        data, &DataSpec::task)
      .among({"auto", "classification", "regression", "multi_label", "next_token", "synthesis"});
  c.add("data.padding", "Padding token", integer,
        "The id that fills out short sequences, and is never predicted; by default the padding_idx "
        "of the model's embedding.",
        data, &DataSpec::padding)
      .range(-1, 1e7);
  c.add("data.schema", "Schema", objects,
        "What is public knowledge of each column's kind, bounds and categories; the rest is found "
        "under noise.",
        data, &DataSpec::schema);
  c.add("data.public", "Public", choice,
        "What needs no protection: the held-out records, a complete schema with every record "
        "trained on, or all of the data.",
        data, &DataSpec::declared_public)
      .among({"nothing", "held_out", "schema", "all"});
  c.add("data.stand_in", "Stand-in", path,
        "A synthetic table that Explore runs read in place of the data.", data,
        &DataSpec::stand_in);
  c.add("data.tuned_on", "Tuned on", text,
        "The run that made the stand-in, whose ε and δ are added to an export's.", data,
        &DataSpec::tuned_on);
  c.add("data.group", "Group", text,
        "A column whose groups each get an accuracy of their own, to show who pays for privacy.",
        data, &DataSpec::group);
  c.add("data.sheet", "Sheet", text,
        "A workbook's sheet, a database's table or a zip's file, by name or by number from 1; by "
        "default the one with the data.",
        data, &DataSpec::sheet);
  c.add("data.encoding", "Encoding", text,
        "The encoding of a text file that has no byte-order mark, such as windows-1250.", data,
        &DataSpec::encoding);
  c.add("data.header", "Header line", integer,
        "The line that names the columns, or 0 for none; what is above it is passed over.", data,
        &DataSpec::header)
      .range(0, 1000);
  c.add("data.decimal", "Decimal mark", choice,
        "Whether 1.234 and 1,234 are fractions or thousands; needed only if a file can be read "
        "both ways.",
        data, &DataSpec::decimal)
      .among({"auto", "point", "comma"});
  c.add("data.date_order", "Dates", choice,
        "Whether 03/04/2020 is in April or in March; needed only if the dates do not tell.", data,
        &DataSpec::date_order)
      .among({"auto", "day_first", "month_first"});
  c.add("data.last_year", "Last year", integer,
        "The latest year that two digits can mean: with 2030, 1/31/55 is in 1955.", data,
        &DataSpec::last_year)
      .range(1000, 9999);
  c.add("data.damaged_rows", "Damaged rows", choice,
        "Whether a row with too many or too few cells stops the reading, or is left out.", data,
        &DataSpec::damaged_rows)
      .among({"refuse", "leave_out"});
  c.add("data.repeated_names", "Same names", choice,
        "Which of several columns with one name to use.", data, &DataSpec::repeated_names)
      .among({"ask", "first", "last", "all"});
  c.add("data.text", "Text as", choice,
        "Whether a text is read byte by byte, or as words that are hashed into buckets.", data,
        &DataSpec::text)
      .among({"bytes", "words"});
  c.add("data.max_length", "Text length", integer,
        "The most bytes, words or tokens of a text that the model reads, with its two end marks.",
        data, &DataSpec::max_length)
      .range(3, 8192);
  c.add("data.hash_buckets", "Buckets", integer,
        "How many buckets words are hashed into; a vocabulary would leak the records.", data,
        &DataSpec::hash_buckets)
      .range(16, 32'000);
  c.add("data.image_size", "Picture size", integer,
        "The side of the square that a folder's pictures are cut and scaled to.", data,
        &DataSpec::image_size)
      .range(4, max_image_size);
  c.add("data.colour", "Colour", choice,
        "Whether a folder's pictures are read in colour; by default if many have any.", data,
        &DataSpec::colour)
      .among({"auto", "grey", "colour"});
  c.add("data.bit_depth", "Bit depth", integer,
        "How many bits of a 16-bit picture are used, such as 12 for many scanners.", data,
        &DataSpec::bit_depth)
      .range(1, 16);
  c.add("data.channels", "Channels", choice,
        "Whether an array of pictures has its channels before or after its rows and columns.", data,
        &DataSpec::channels)
      .among({"auto", "first", "last"});
  c.add("data.integers", "Integers are", choice,
        "Whether an array of integers holds numbers, such as counts, or the ids of tokens.", data,
        &DataSpec::integers)
      .among({"auto", "numbers", "tokens"});
}

void add_model(SettingTable& c) {
  const auto model = &Experiment::model;
  c.add("model.preset", "Model", choice,
        "A model that sizes itself to the data and brings tuned settings; ε does not depend on it.",
        model, &ModelSpec::preset)
      .among({preset_names.begin(), preset_names.end()});
  c.add("model.layers", "Layers", layers, "The model as a list of layers.", model,
        &ModelSpec::layers);
  c.add("model.weights", "Weights", path,
        "A safetensors file to start from; ε does not cover the data that it was trained on.",
        model, &ModelSpec::weights);
  c.add("model.loss", "Loss", text, "cross_entropy, mse, or a loss that a program has registered.",
        model, &ModelSpec::loss);
  c.add("model.file", "Model file", path,
        "Your own PyTorch model, as a .pt2 from torch.export.save; ε does not cover the data that "
        "it was trained on.",
        model, &ModelSpec::file);
  c.add("model.batch_norm", "BatchNorm", choice,
        "What takes the place of BatchNorm, which mixes examples: GroupNorm, or its statistics "
        "frozen as they are.",
        model, &ModelSpec::batch_norm)
      .among({"refuse", "group_norm", "frozen"});
  c.add("model.pretrained", "Pretrained", text,
        "A folder or a huggingface.co name of a BERT or a ResNet to start from; ε does not cover "
        "the data that it was trained on.",
        model, &ModelSpec::pretrained);
  c.add("model.train", "Train", choice,
        "Which part of a pretrained model trains; the fewer the parameters, the less the noise "
        "hurts.",
        model, &ModelSpec::train)
      .among({"head", "last_block", "bias", "lora", "all"});
  c.add("model.head_share", "Head first", number,
        "The share of the steps in which the head trains alone, before the other layers join it.",
        model, &ModelSpec::head_share)
      .range(0, 1);
  c.add("model.head_rate", "Head's rate", number, "The learning rate while the head trains alone.",
        model, &ModelSpec::head_rate)
      .range(0, 1e6);
  c.add("model.lora_rank", "Rank", integer,
        "The rank of the change that LoRA learns for each weight.", model, &ModelSpec::lora_rank)
      .range(1, 1024);
  c.add("model.lora_alpha", "Alpha", number, "LoRA's change is scaled by this over the rank.",
        model, &ModelSpec::lora_alpha)
      .range(1e-6, 1e6);
  c.add("model.lora_targets", "Targets", words,
        "What LoRA adapts: query, key, value, output or feed_forward for text; layer1 to layer4 "
        "for pictures.",
        model, &ModelSpec::lora_targets)
      .among({lora_target_names.begin(), lora_target_names.end()});
  c.add("model.image_size", "Scaled to", integer,
        "The side of the square that a pretrained model sees; larger is more accurate, and slower.",
        model, &ModelSpec::image_size)
      .range(32, 512);
}

void add_optimizer(SettingTable& c) {
  const auto in = &Experiment::optimizer;
  c.add("optimizer.name", "Optimizer", choice,
        "The rule that turns noisy gradients into updates; it costs no privacy.", in,
        &OptimizerSpec::name)
      .among({"sgd", "adam", "adamw", "rmsprop"});
  c.add("optimizer.learning_rate", "Learning rate", number,
        "The size of an update; with SGD, halve it when you double C.", in,
        &OptimizerSpec::learning_rate)
      .range(0, 1e6)
      .usually(1e-4, 30);
  c.add("optimizer.momentum", "Momentum", number,
        "The share of the last update that SGD or RMSprop carries on.", in,
        &OptimizerSpec::momentum)
      .range(0, 0.9999);
  c.add("optimizer.weight_decay", "Weight decay", number,
        "How strongly weights are pulled towards zero.", in, &OptimizerSpec::weight_decay)
      .range(0, 1e3);
  c.add("optimizer.betas", "Betas", numbers, "How slowly Adam forgets the gradient and its square.",
        in, &OptimizerSpec::betas)
      .range(0, 0.999999);
  c.add("optimizer.alpha", "Alpha", number, "How slowly RMSprop forgets the gradient's square.", in,
        &OptimizerSpec::alpha)
      .range(0, 0.999999);
  c.add("optimizer.eps", "Stabiliser", number, "What Adam and RMSprop add to their divisor.", in,
        &OptimizerSpec::eps)
      .range(1e-30, 1);
  c.add_schedule("optimizer.schedule", "Rate", in, &OptimizerSpec::schedule);
}

void add_privacy(SettingTable& c) {
  const auto in = &Experiment::privacy;
  c.add("privacy.enabled", "Private", flag,
        "Whether gradients are clipped and noised at all; off gives the plain baseline.", in,
        &PrivacySpec::enabled);
  c.add("privacy.mode", "Mode", choice,
        "Explore shows exact training diagnostics, which are outside the guarantee; Release shows "
        "nothing of private records but through the noise.",
        in, &PrivacySpec::mode)
      .among({"explore", "release"});
  c.add("privacy.steerable", "Steerable", flag,
        "Lets you move σ during a Release run. The run then needs a little more noise.", in,
        &PrivacySpec::steerable);
  c.add("privacy.target_epsilon", "Budget ε", number,
        "The most that the run may reveal about one person; smaller is more private.", in,
        &PrivacySpec::target_epsilon)
      .range(1e-4, 1e6)
      .usually(0.1, 50);
  c.add("privacy.noise_multiplier", "Noise σ", number,
        "The noise's standard deviation as a multiple of C; 0 is clipping alone.", in,
        &PrivacySpec::noise_multiplier)
      .range(0, max_noise_multiplier)
      .usually(0.3, 30);
  c.add("privacy.delta", "δ", number,
        "A tiny chance of a leak that ε does not limit; keep it well below one over the number of "
        "records.",
        in, &PrivacySpec::delta)
      .range(min_delta, 0.999999)
      .usually(1e-12, 1e-2);
  c.add("privacy.delta_share", "Share of δ", number,
        "The part of δ that this run may use, where a stand-in takes the rest.", in,
        &PrivacySpec::delta_share)
      .range(0.001, 1);
  c.add("privacy.max_grad_norm", "Clip C", number,
        "The longest that one record's gradient may be; the noise is σ·C, so C moves accuracy and "
        "never ε.",
        in, &PrivacySpec::max_grad_norm)
      .range(1e-9, 1e12)
      .usually(0.01, 100);
  c.add("privacy.accountant", "Accountant", choice,
        "The bound that calibrates and stops the run; GDP is only an estimate, so it cannot.", in,
        &PrivacySpec::accountant)
      .among({"prv", "rdp"});
  c.add("privacy.clipping", "Clipping", choice,
        "Whether gradients are cut to C as a whole, by layer, by rescaling all of them, or with C "
        "following a quantile.",
        in, &PrivacySpec::clipping)
      .among({"flat", "per_layer", "automatic", "adaptive"});
  c.add(
       "privacy.layer_bounds", "Layer bounds", numbers,
       "One relative bound for each layer that trains; they are scaled so that their L2 norm is C.",
       in, &PrivacySpec::layer_bounds)
      .range(1e-9, 1e9);
  c.add("privacy.target_quantile", "Quantile", number,
        "The share of gradients that adaptive clipping aims to leave uncut.", in,
        &PrivacySpec::target_quantile)
      .range(0, 1);
  c.add("privacy.clip_learning_rate", "C's rate", number, "How fast adaptive clipping moves C.", in,
        &PrivacySpec::clip_learning_rate)
      .range(0, 10);
  c.add("privacy.count_noise", "Count noise", number,
        "The noise on adaptive clipping's count, which must pass σ/2; by default the larger of σ "
        "and B/20.",
        in, &PrivacySpec::count_noise)
      .range(0, 1e9);
  c.add_schedule("privacy.noise_schedule", "σ", in, &PrivacySpec::noise_schedule);
  c.add_schedule("privacy.clip_schedule", "C", in, &PrivacySpec::clip_schedule);
}

void add_training(SettingTable& c) {
  const auto in = &Experiment::training;
  c.add("training.batch_size", "Batch size", integer,
        "How many records a step uses on average; each is drawn at random, so the number varies.",
        in, &TrainingSpec::batch_size)
      .range(1, 1e9)
      .usually(8, 16384);
  c.add("training.epochs", "Epochs", number, "How many times each record is used, on average.", in,
        &TrainingSpec::epochs)
      .range(0, 1e9)
      .usually(1, 500);
  c.add("training.steps", "Steps", integer, "The run's length in steps, in place of epochs.", in,
        &TrainingSpec::steps)
      .range(0, 1e9);
  c.add("training.seed", "Seed", integer,
        "Makes the run repeatable; whoever knows the seed can remove the noise.", in,
        &TrainingSpec::seed)
      .range(-9e18, 9e18);
  c.add("training.physical_batch_size", "Chunk size", integer,
        "The most records that a thread takes at once; it changes speed and memory, not ε.", in,
        &TrainingSpec::physical_batch_size)
      .range(1, 1e9);
  c.add("training.precision", "Precision", choice,
        "The numbers in the layers' products: auto is TF32 on a GPU and float32 on the CPU, and "
        "norms, sums and noise are never rounded further than float32.",
        in, &TrainingSpec::precision)
      .among({"auto", "float32", "bfloat16"});
  c.add("training.ema_decay", "Averaging", number,
        "The model that is scored and exported is an average over recent steps; a value nearer to "
        "1 averages more of them, and 0 is off.",
        in, &TrainingSpec::ema_decay)
      .range(0, 0.999999);
  c.add("training.changes", "Changes", objects,
        "New values of σ, C or the learning rate from given steps on, as a steered run had them.",
        in, &TrainingSpec::changes);
  c.add("training.balance_classes", "Balance classes", flag,
        "Whether a table's rare classes weigh as much as its common ones, so that more of them are "
        "found.",
        in, &TrainingSpec::balance_classes);
  c.add("training.class_weights", "Class weights", numbers,
        "A weight on the loss of each class, in the classes' order; it comes before clipping, so ε "
        "is unchanged.",
        in, &TrainingSpec::class_weights)
      .range(1e-3, 1e3);
  c.add("training.flip", "Flip", flag, "Whether images are mirrored left to right at random.", in,
        &TrainingSpec::flip);
  c.add("training.crop_padding", "Crop shift", integer,
        "The most pixels that an image is shifted at random.", in, &TrainingSpec::crop_padding)
      .range(0, 256);
  c.add("training.augmentation_multiplicity", "Copies", integer,
        "The augmented copies of a record whose gradients are averaged before clipping.", in,
        &TrainingSpec::augmentation_multiplicity)
      .range(1, 256);
}

}  // namespace

const std::vector<ExperimentSetting>& experiment_settings() {
  static const std::vector<ExperimentSetting> all = [] {
    SettingTable table;
    add_data(table);
    add_model(table);
    add_optimizer(table);
    add_privacy(table);
    add_training(table);
    return table.all;
  }();
  return all;
}

const ExperimentSetting& experiment_setting(std::string_view key) {
  const auto found = std::ranges::find(experiment_settings(), key, &Setting::key);
  if (found == experiment_settings().end()) refuse("there is no setting \"{}\"", key);
  return *found;
}

void set_setting(Experiment& experiment, std::string_view key, const Json& value) {
  const ExperimentSetting& setting = experiment_setting(key);
  if (key == "privacy.accountant" && value == "gdp") {
    refuse_key(setting.key,
               "privacy.accountant cannot be gdp: it is an estimate that can be far too low, so it "
               "may not calibrate, stop or certify a run; use prv or rdp");
  }
  if (key == encoding_key && value.is_string()) check_encoding(value);
  setting.set(experiment, value.is_null() ? setting.fallback : checked(setting, value));
}

std::vector<std::pair<std::string, std::vector<Json>>> differences(
    const std::vector<Experiment>& experiments) {
  std::vector<std::pair<std::string, std::vector<Json>>> rows;
  for (const ExperimentSetting& setting : experiment_settings()) {
    std::vector<Json> values;
    values.reserve(experiments.size());
    for (const Experiment& experiment : experiments) values.push_back(setting.get(experiment));
    if (std::ranges::adjacent_find(values, std::not_equal_to()) != values.end())
      rows.emplace_back(setting.key, std::move(values));
  }
  return rows;
}

}  // namespace noisefloor
