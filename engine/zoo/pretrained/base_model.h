#pragma once

#include "engine/data/text/word_piece.h"
#include "engine/nn/model.h"
#include "engine/zoo/pretrained/config.h"
#include "engine/zoo/pretrained/source.h"

namespace noisefloor::pretrained {

/// A pretrained model as it was read.
struct BaseModel {
  Source source;
  Config config;
  Tokenizer tokenizer;  ///< Null for pictures.
  /// Named as in the classifier that transformers or timm builds from this model.
  NamedTensors weights;
  std::string fingerprint;  ///< A hash of the config, tokenizer and weights, to detect changes.
  /// A hash of the classifier's weights, or empty if the file has none. A ledger uses it to
  /// recognise a model that one of its runs has trained.
  std::string classifier_hash;

  /// Keeps a head that was trained for these classes. Otherwise the classifier starts at zero, and
  /// an encoder's pooler passes [CLS] on unchanged: a pretrained one was made for another task, or
  /// not at all.
  void fit_head(const std::vector<std::string>& classes, std::int64_t outputs);
  /// Refuses a model that is not the one of `description`, a DataSummary::pretrained.
  void check_is(const Json& description) const;
};

/// Reads a folder or a hub model, which it downloads first if it is not in the cache.
BaseModel load_base(const std::string& wanted, const Monitor& monitor = unmonitored);

/// What a parameter of a layer list is called in a BaseModel.
struct Origin {
  std::vector<std::string> names;  ///< Several if the parameter is their concatenation.
  bool is_adapter = false;         ///< A LoRA weight: named as in peft, and in no BaseModel.
};
Origin origin_of(const std::string& parameter, const Json& layers, const Config& config);

/// The base's weights for `layers`; it keeps references to both. Refuses weights that are missing,
/// or that the config does not describe.
InitialWeights initial_weights(const BaseModel& base, const Json& layers);

}  // namespace noisefloor::pretrained
