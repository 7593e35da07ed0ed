#pragma once

#include "engine/data/dataset.h"
#include "engine/models/model.h"
#include "engine/pretrained/config.h"
#include "engine/pretrained/source.h"
#include "engine/pretrained/word_piece.h"

namespace noisefloor::pretrained {

/// A pretrained model as it was read.
struct BaseModel {
  Source source;
  Config config;
  Tokenizer tokenizer;  ///< Null for pictures.
  /// Under the names of the classifier that transformers or timm makes of it.
  NamedTensors weights;
  std::string
      fingerprint;  ///< Of its config, tokenizer and weights, to tell when a folder has changed.
  /// Of the classifier in its file, by which a ledger knows a model that one of its runs has
  /// trained. Empty without one.
  std::string classifier_hash;

  /// Keeps a head that was trained for these classes. Otherwise the classifier starts at zero, and
  /// an encoder's pooler passes [CLS] on unchanged: a pretrained one was made for another task, or
  /// not at all.
  void fit_head(const std::vector<std::string>& classes, std::int64_t outputs);
  /// Refuses a model that is not the one of `description`, a DataSummary::pretrained.
  void check_is(const Json& description) const;
};

/// Downloads the model first, if it is a hub's that the cache lacks.
BaseModel load_base(const std::string& wanted, const Monitor& monitor = unmonitored);

/// Refuses data of the wrong kind. Sets DataSummary::pretrained to {source, name, revision,
/// fingerprint, config, mean_length}, of which the source may be a path, and the last is for texts.
void attach(const std::shared_ptr<const BaseModel>& unfitted, Dataset& data);

/// What a parameter of a layer list is called in a BaseModel.
struct Origin {
  std::vector<std::string> names;  ///< Several where it is their rows, one after the other.
  bool is_adapter = false;         ///< If so its name is peft's, and no BaseModel has it.
};
Origin origin_of(const std::string& parameter, const Json& layers, const Config& config);

/// The base's weights for `layers`; it keeps references to both. Refuses weights that are missing,
/// or that the config does not describe.
Supply supply_of(const BaseModel& base, const Json& layers);

}  // namespace noisefloor::pretrained
