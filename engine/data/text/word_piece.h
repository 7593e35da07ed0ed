#pragma once

#include <memory>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "engine/base/files.h"

namespace noisefloor {

inline constexpr const char* vocabulary_file = "vocab.txt";
inline constexpr const char* added_tokens_file = "added_tokens.json";
inline constexpr const char* tokenizer_file = "tokenizer.json";
inline constexpr const char* tokenizer_config_file = "tokenizer_config.json";

/// BERT's tokenizer. It gives the ids that transformers gives.
class WordPiece {
 public:
  /// Reads vocab.txt or tokenizer.json, and tokenizer_config.json, for a model with a table of
  /// `size` words that reads up to `longest` tokens.
  WordPiece(const fs::path& folder, std::int64_t size, std::int64_t longest);

  std::int64_t size() const { return size_; }
  std::int64_t longest() const { return longest_; }
  /// A hash of the vocabulary and the settings, whichever files they were read from.
  std::string fingerprint() const;

  /// Fills `ids`, which has 3 places or more, with [CLS] first [SEP], then second [SEP] if there is
  /// one, and then -1. A token of the second text is its id plus size(). If the texts do not fit,
  /// the longer one is truncated first.
  void encode(std::string_view first, std::optional<std::string_view> second,
              std::span<std::int32_t> ids) const;

 private:
  using Ids = std::vector<std::int32_t>;

  void read_tokenizer_json(const std::string& text);
  void read_vocabulary(const std::string& text);
  void read_settings(const std::string& text);
  void read_added_tokens(const std::string& text);
  void add_token(const std::string& content, std::int64_t id, bool is_special);
  void add_piece(std::string piece, std::int64_t id);

  Ids tokenize(std::string_view text) const;
  std::u32string normalised(std::string_view text) const;
  void add_word(std::u32string_view word, Ids& ids) const;

  std::int64_t size_;
  std::int64_t longest_;
  std::unordered_map<std::string, std::int32_t> ids_;
  /// Unknown, start, separator, padding, mask and any others. In a text, each is kept as one token.
  std::vector<std::string> special_tokens_{"[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"};
  bool lowers_case_ = true;
  std::optional<bool> strips_accents_;  ///< As lowers_case_, if it is not given.
  bool splits_ideographs_ = true;
};

using Tokenizer = std::shared_ptr<const WordPiece>;

}  // namespace noisefloor
