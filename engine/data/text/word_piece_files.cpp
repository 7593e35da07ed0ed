#include <algorithm>
#include <set>
#include <sstream>

#include "engine/base/checksum.h"
#include "engine/base/encoding.h"
#include "engine/base/json.h"
#include "engine/base/text.h"
#include "engine/data/text/word_piece.h"

// Reading a tokenizer from a model's folder.
namespace noisefloor {

WordPiece::WordPiece(const fs::path& folder, std::int64_t size, std::int64_t longest)
    : size_(size), longest_(longest) {
  constexpr std::int64_t most_bytes = 64 << 20;
  std::error_code ignored;
  const auto read = [&](const char* file, void (WordPiece::*reader)(const std::string&)) {
    if (!fs::exists(folder / file, ignored)) return false;
    in_file(folder / file, [&] {
      try {
        (this->*reader)(as_utf8(read_file(folder / file, most_bytes)));
      } catch (const Json::exception& error) {
        refuse("it is not a tokenizer's file: {}", printable(cut_to(error.what(), 200)));
      }
    });
    return true;
  };
  if (!read(tokenizer_file, &WordPiece::read_tokenizer_json) &&
      !read(vocabulary_file, &WordPiece::read_vocabulary))
    refuse("{}: it has neither {} nor {}", folder.string(), vocabulary_file, tokenizer_file);
  if (!read(tokenizer_config_file, &WordPiece::read_settings)) read_settings("{}");
  read(added_tokens_file, &WordPiece::read_added_tokens);
  // encode needs [UNK], [CLS] and [SEP]. A vocabulary may lack the other special tokens.
  for (const std::string& special : std::span(special_tokens_).first(3)) {
    if (!ids_.contains(special))
      refuse("{}: its vocabulary has no {}", folder.string(), in_quotes(special));
  }
  std::erase_if(special_tokens_,
                [&](const std::string& special) { return !ids_.contains(special); });
  if (longest_ < 3) refuse("{}: the model has too few positions for a text", folder.string());
}

std::string WordPiece::fingerprint() const {
  std::vector<std::string> pieces(size_);
  for (const auto& [piece, id] : ids_) pieces[id] = std::max(pieces[id], piece);
  const std::set<std::string> special_tokens(special_tokens_.begin(), special_tokens_.end());
  return sha256(fmt::format("{} {} {} {} {}", joined(pieces, "\n"),
                            joined({special_tokens.begin(), special_tokens.end()}), lowers_case_,
                            strips_accents_.value_or(lowers_case_), splits_ideographs_));
}

void WordPiece::add_token(const std::string& content, std::int64_t id, bool is_special) {
  if (std::ranges::count(special_tokens_, content) > 0 && ids_.contains(content)) return;
  if (!is_special)
    refuse("it adds the word {} to the vocabulary, which is not supported", in_quotes(content));
  if (special_tokens_.size() > 1000) refuse("it has over 1,000 special tokens");
  add_piece(content, id);
  special_tokens_.push_back(content);
}

void WordPiece::read_added_tokens(const std::string& text) {
  const Json json = parse_json(text);
  for (const auto& [content, id] : json.items()) add_token(content, id, false);
}

void WordPiece::add_piece(std::string piece, std::int64_t id) {
  if (id < 0 || id >= size_)
    refuse("it has more words than the model's vocab_size of {}", format_count(size_));
  if (!piece.empty()) ids_[std::move(piece)] = static_cast<std::int32_t>(id);
}

void WordPiece::read_vocabulary(const std::string& text) {
  std::istringstream lines(text);
  std::int64_t id = 0;
  for (std::string line; std::getline(lines, line); ++id) {
    line.erase(line.find_last_not_of(" \t\r") + 1);
    if (!line.empty()) add_piece(line, id);
  }
}

void WordPiece::read_tokenizer_json(const std::string& text) {
  // The vocabulary is one object with many keys, which ordered_json would parse too slowly.
  using Unordered = nlohmann::json;
  const Unordered json =
      Unordered::parse(text, [](int depth, Unordered::parse_event_t, Unordered&) {
        if (depth > max_json_depth) refuse("it is nested more than {} deep", max_json_depth);
        return true;
      });
  const Unordered& model = json.at("model");
  // Old files name no type.
  if (model.value("type", "WordPiece") != "WordPiece" ||
      model.value("continuing_subword_prefix", "") != "##")
    refuse("its tokenizer is not BERT's WordPiece, which is the one that is supported");
  for (const auto& [piece, id] : model.at("vocab").items()) add_piece(piece, id);
  for (const Unordered& token : json.value("added_tokens", Unordered::array()))
    add_token(token.at("content"), token.at("id"), token.value("special", false));
  const Unordered& normalizer = json.at("normalizer");
  if (normalizer.value("type", "") != "BertNormalizer")
    refuse("its normalizer is not BERT's, which is the one that is supported");
  lowers_case_ = normalizer.value("lowercase", true);
  splits_ideographs_ = normalizer.value("handle_chinese_chars", true);
  if (const Unordered strips = normalizer.value("strip_accents", Unordered()); !strips.is_null())
    strips_accents_ = strips.get<bool>();
}

void WordPiece::read_settings(const std::string& text) {
  const Json json = parse_json(text);
  const Json kind = json.value("tokenizer_class", Json());
  const auto is_kind = [&](const char* start) {
    return kind.get<std::string>().starts_with(start);
  };
  if (!kind.is_null() &&
      !std::ranges::any_of(std::array{"BertTokenizer", "DistilBertTokenizer", "PreTrainedTokenizer",
                                      "TokenizersBackend"},
                           is_kind))
    refuse("its tokenizer_class is {}; BERT's WordPiece is the one that is supported",
           describe(kind));
  const Json added = json.value("added_tokens_decoder", Json::object());
  for (const auto& [id, token] : added.items())
    add_token(token.at("content"), std::strtoll(id.c_str(), nullptr, 10),
              token.value("special", false));
  // In transformers, BERT's own tokenizer classes replace tokenizer.json's normalizer with their
  // arguments, even where those are left at their defaults.
  if (kind.is_null() || is_kind("BertTokenizer") || is_kind("DistilBertTokenizer")) {
    lowers_case_ = splits_ideographs_ = true;
    strips_accents_.reset();
  }
  lowers_case_ = json.value("do_lower_case", lowers_case_);
  splits_ideographs_ = json.value("tokenize_chinese_chars", splits_ideographs_);
  if (const Json strips = json.value("strip_accents", Json()); !strips.is_null())
    strips_accents_ = strips.get<bool>();
  constexpr std::array keys{"unk_token", "cls_token", "sep_token", "pad_token", "mask_token"};
  for (std::size_t i = 0; i < keys.size(); ++i) {
    if (const Json special = json.value(keys.at(i), Json()); !special.is_null())
      special_tokens_[i] = special.is_object() ? special.at("content") : special;
  }
}

}  // namespace noisefloor
