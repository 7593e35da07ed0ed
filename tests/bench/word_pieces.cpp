#include <iostream>

#include "engine/base/json.h"
#include "engine/data/text/word_piece.h"
#include "engine/zoo/pretrained/config.h"
#include "engine/zoo/pretrained/source.h"

// For pretrained_models.py. It reads lines of JSON, [room, text] or [room, text, second text], and
// prints what WordPiece::encode gives for the model that its argument names.
int main(int argc, char** argv) try {
  using namespace noisefloor;
  const fs::path folder = pretrained::download(argc > 1 ? argv[1] : "").folder;
  const pretrained::Config config = pretrained::read_config(folder);
  const WordPiece tokenizer(folder, config.words, config.positions);
  for (std::string line; std::getline(std::cin, line);) {
    const Json job = Json::parse(line);
    std::vector<std::int32_t> ids(job.at(0).get<std::size_t>());
    const std::string second = job.back();
    tokenizer.encode(job.at(1).get<std::string>(),
                     job.size() > 2 ? std::optional<std::string_view>(second) : std::nullopt, ids);
    std::cout << Json(ids) << '\n';
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
