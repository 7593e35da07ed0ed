#include <QElapsedTimer>

#include "engine/data/text/word_piece.h"
#include "engine/spec/experiment_file.h"
#include "engine/zoo/pretrained/base_model.h"
#include "engine/zoo/pretrained/source.h"
#include "tests/support/tiny_models.h"

namespace noisefloor::testing {
namespace {

using pretrained::download;
using pretrained::find_source;

/// A piece of a second text has a + before it.
QString pieces(const WordPiece& tokenizer, std::string_view first,
               std::optional<std::string_view> second = {}, int room = 200) {
  std::vector<std::int32_t> ids(room);
  tokenizer.encode(first, second, ids);
  QStringList words;
  for (const std::int32_t id : ids) {
    if (id >= 0)
      words << (id < tokenizer.size() ? "" : "+") + tiny_vocabulary()[id % tokenizer.size()];
  }
  return words.join(' ');
}

QString failure_of(const std::function<void()>& action) {
  try {
    action();
  } catch (const std::exception& error) {
    return error.what();
  }
  return "(nothing was thrown)";
}

class HubTest : public QObject {
  Q_OBJECT

  fs::path repository() const { return *cache_ / "models--maker--tiny"; }

  std::optional<Scratch> cache_;
  Files files_ = tiny_encoder();

 private Q_SLOTS:
  void init() { qputenv("HF_HUB_CACHE", (cache_.emplace() / "").c_str()); }

  // The expected pieces are those of transformers 5, for this vocabulary.
  void the_tokenizer_gives_the_pieces_of_transformers() {
    const fs::path folder = write_model(*cache_ / "model", files_);
    const WordPiece lower(folder, tiny_vocabulary().size(), 24);
    QCOMPARE(pieces(lower, "The CAFÉ's films, playing!"),
             "[CLS] the cafe ' [UNK] film ##s , play ##ing ! [SEP]");
    QCOMPARE(pieces(lower, "a你好a 한 ΟΔΟΣ"), "[CLS] a 你 好 a ᄒ ##ᅡ ##ᆫ οδοσ [SEP]");
    QCOMPARE(pieces(lower, "😀 😀😀 🙂$a"), "[CLS] 😀 [UNK] [UNK] $ a [SEP]");
    QCOMPARE(pieces(lower, "fi\u200Blm\u00A0a\x07\tgood[SEP]bad [sep]"),
             "[CLS] film a good [SEP] bad [UNK] [UNK] [UNK] [SEP]");
    QCOMPARE(pieces(lower, "unables unplay"), "[CLS] un ##able ##s [UNK] [SEP]");
    QCOMPARE(pieces(lower, std::string(100, 'x')).count("x"), 100);
    QCOMPARE(pieces(lower, std::string(101, 'x')), "[CLS] [UNK] [SEP]");
    QCOMPARE(pieces(lower, ""), "[CLS] [SEP]");
    QCOMPARE(pieces(lower, "a good film", {}, 4), "[CLS] a good [SEP]");
    QCOMPARE(pieces(lower, "a good film", "the bad play", 8),
             "[CLS] a good [SEP] +the +bad +play +[SEP]");
    QCOMPARE(pieces(lower, "a very good film", "the bad play", 8),
             "[CLS] a very good [SEP] +the +bad +[SEP]");
    QCOMPARE(pieces(lower, "a", "the very bad play", 7), "[CLS] a [SEP] +the +very +bad +[SEP]");
    write_file(folder / "tokenizer_config.json", R"({"do_lower_case": false})");
    QCOMPARE(pieces(WordPiece(folder, tiny_vocabulary().size(), 24), "Café café The"),
             "[CLS] Café café [UNK] [SEP]");
    write_file(folder / "tokenizer_config.json",
               R"({"added_tokens_decoder": {"30": {"content": "[E1]", "special": true}}})");
    QCOMPARE(pieces(WordPiece(folder, tiny_vocabulary().size(), 24), "a[E1]film"),
             "[CLS] a x film [SEP]");
    write_file(folder / "added_tokens.json", R"({"covid": 31})");
    VERIFY_REFUSES(WordPiece(folder, tiny_vocabulary().size(), 24), "it adds the word");
  }

  void any_bytes_give_tokens_in_range() {
    const WordPiece tokenizer(write_model(*cache_ / "model", files_), tiny_vocabulary().size(), 24);
    std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
    for (int trial = 0; trial < 500; ++trial) {
      std::string text(random() % 60, 0);
      for (char& byte : text)
        byte = static_cast<char>(random() % 3 == 0 ? random() : "ax ["[random() % 4]);
      const QString all = pieces(tokenizer, text, text, 3 + trial % 20);
      QVERIFY2(
          all.startsWith("[CLS] ") && all.endsWith(" +[SEP]") && all.count(' ') < 3 + trial % 20,
          qPrintable(all));
    }
  }

  void a_download_is_laid_out_as_the_hubs_clients_do() {
    QCOMPARE(git_blob_name("hello\n"), "ce013625030ba8dba906f756967f9e9ca394464a");
    const std::string commit(40, 'a');
    QVERIFY(!find_source("maker/tiny"));
    VERIFY_REFUSES(download("maker/tiny"), "HF_HUB_OFFLINE is set");
    {
      const WebServer hub = hub_with(files_, files_);
      qputenv("HF_TOKEN", "secret");
      QCOMPARE(download("maker/tiny").pinned(), "maker/tiny@" + commit);
      qunsetenv("HF_TOKEN");
      QCOMPARE(hub.requests_with_token.load(), hub.requests.load());
      QCOMPARE(read_file(repository() / "refs/main"), commit);
      const fs::path weights = repository() / "snapshots" / commit / "model.safetensors";
      QCOMPARE(fs::read_symlink(weights), "../../blobs/" + sha256(files_["model.safetensors"]));
      // Asking again mends a file that was damaged in the cache.
      write_file(fs::canonical(weights), "damaged");
      download("maker/tiny");
      QVERIFY(read_file(weights) == files_["model.safetensors"]);
      VERIFY_REFUSES(download("maker/other"), "the hub has no such model");
    }
    const WebServer later = hub_with(files_, files_, 'b');
    QCOMPARE(find_source("maker/tiny")->commit, commit);
    QCOMPARE(later.requests.load(), 0);
    download("maker/tiny");
    QCOMPARE(find_source("maker/tiny")->commit, std::string(40, 'b'));
    QCOMPARE(find_source("maker/tiny@" + commit)->commit, commit);
    // Until the cache knows whether there are settings, it cannot know whether case counts.
    fs::remove_all(repository() / ".no_exist");
    QVERIFY(!find_source("maker/tiny"));
  }

  void a_download_that_fails_leaves_no_model() {
    for (const auto& [file, content, message] :
         std::vector<std::array<const char*, 3>>{{"model.safetensors", "other", "wrong checksum"},
                                                 {"vocab.txt", "other", "wrong checksum"},
                                                 {"model.safetensors", "stall", "cancelled"}}) {
      init();
      Files served = files_;
      served[file] = content;
      const WebServer hub = hub_with(served, files_);
      const bool stalls = served[file] == "stall";
      const auto cancel = [&](std::string_view activity, double) {
        if (activity == "Downloading model.safetensors" && stalls) throw Cancelled();
      };
      VERIFY_CONTAINS(failure_of([&] { download("maker/tiny", cancel); }), message);
      QVERIFY(!find_source("maker/tiny"));
      for (const fs::path& blob : fs::directory_iterator(repository() / "blobs"))
        QVERIFY(git_blob_name(read_file(blob)) == blob.filename() ||
                (stalls && blob.extension() == ".incomplete"));
    }
    const Files other{{"config.json", R"({"model_type": "roberta"})"},
                      {"model.safetensors", "large"}};
    const WebServer hub = hub_with(other, other);
    VERIFY_REFUSES(download("maker/tiny"), "DistilBERT");
    QCOMPARE(hub.requests.load(), 2);
    for (const char* wrong : {"maker/../tiny", "a/b/c", "maker/tiny@../x", "two words", "maker/"})
      VERIFY_REFUSES(download(wrong), "neither a folder nor a name");
  }

  void a_download_waits_and_goes_on_where_it_broke() {
    const std::string weights = files_["model.safetensors"];
    WebServer hub = hub_with(files_, files_);
    std::vector<std::size_t> starts;
    hub.tamper = [&](const std::string& request, std::string& reply) {
      if (hub.requests == 1) reply = "HTTP/1.0 429 Slow down\r\nRetry-After: 1\r\n\r\n";
      if (hub.requests == 2) reply = "HTTP/1.0 503 Busy\r\n\r\n";
      if (!request.starts_with("GET") || request.find("model.safetensors") == std::string::npos)
        return;
      const std::size_t range = request.find("Range: bytes=");
      const std::size_t start = starts.emplace_back(
          range == std::string::npos ? 0 : std::stoul(request.substr(range + 13)));
      reply = fmt::format(
          "HTTP/1.0 206 Part\r\nContent-Range: bytes {}-{}/{}\r\nContent-Length: {}\r\n\r\n{}",
          start, weights.size() - 1, weights.size(), weights.size() - start,
          weights.substr(start, start < 2000 ? 1000 : weights.size()));
    };
    QElapsedTimer waited;
    waited.start();
    const pretrained::Source source = download("maker/tiny@refs/pr/3");
    QCOMPARE_GE(waited.elapsed(), 1000);
    QCOMPARE(starts, (std::vector<std::size_t>{0, 1000, 2000}));
    QVERIFY(read_file(source.folder / "model.safetensors") == weights);
    QCOMPARE(find_source("maker/tiny@refs/pr/3").value().commit, source.commit);
  }

  void each_refusal_of_the_hub_has_its_own_message() {
    for (const auto& refusal_case : std::vector<std::array<std::string, 2>>{
             {"401 No\r\nX-Error-Code: GatedRepo", "is gated"},
             {"401 No\r\nX-Error-Code: RepoNotFound", "no such model"},
             {"404 No\r\nX-Error-Code: RevisionNotFound", "has no revision"},
             {"429 No\r\nRetry-After: 3000", "try again in 51 minutes"}}) {
      WebServer hub = hub_with(files_, files_);
      hub.tamper = [&](const std::string&, std::string& reply) {
        reply = fmt::format("HTTP/1.0 {}\r\n\r\n", refusal_case[0]);
      };
      VERIFY_CONTAINS(failure_of([&] { download("maker/tiny"); }), refusal_case[1].c_str());
    }
    // The last server is gone, and its address is still the hub's.
    qunsetenv("HF_HUB_OFFLINE");
    const QString offline = failure_of([&] { download("maker/tiny"); });
    qputenv("HF_HUB_OFFLINE", "1");
    VERIFY_CONTAINS(offline, "the hub does not answer");
  }

  void shards_make_the_same_model() {
    const fs::path whole = write_model(*cache_ / "whole", files_);
    std::map<std::string, NamedTensors> shards;
    Json index;
    for (const auto& [name, tensor] :
         read_safetensors(whole / "model.safetensors", Integers::skipped)) {
      const std::string shard = fmt::format("model-{}.safetensors", name.size() % 2);
      shards[shard][name] = tensor;
      index["weight_map"][name] = shard;
    }
    Files files = files_;
    files.erase("model.safetensors");
    files["model.safetensors.index.json"] = json_text(index);
    for (const auto& [name, tensors] : shards) files[name] = safetensors_bytes(tensors);
    const WebServer hub = hub_with(files, files);
    QCOMPARE(pretrained::load_base("maker/tiny").fingerprint,
             pretrained::load_base(whole.string()).fingerprint);
    QVERIFY(find_source("maker/tiny"));
    write_file(*cache_ / "bad/model.safetensors.index.json", R"({"weight_map": {"a": "../x"}})");
    VERIFY_REFUSES(pretrained::weight_files(*cache_ / "bad"), "where a file's name should be");
  }

  void case_is_folded_unless_the_settings_say_not() {
    const fs::path folder = write_model(*cache_ / "model", files_);
    Json tokenizer{{"model", {{"continuing_subword_prefix", "##"}}},
                   {"normalizer", {{"type", "BertNormalizer"}, {"lowercase", false}}}};
    for (int id = 0; const QString& piece : tiny_vocabulary())
      tokenizer["model"]["vocab"][piece.toStdString()] = id++;
    write_file(folder / "tokenizer.json", json_text(tokenizer));
    for (const auto& [name, expected] : {std::pair("BertTokenizer", "[CLS] cafe [SEP]"),
                                         {"PreTrainedTokenizerFast", "[CLS] Café [SEP]"}}) {
      write_file(folder / "tokenizer_config.json", json_text({{"tokenizer_class", name}}));
      QCOMPARE(pieces(WordPiece(folder, tiny_vocabulary().size(), 24), "Café"), expected);
    }
  }

  void an_experiment_tells_a_folder_from_a_name() {
    write_model(*cache_ / "maker/mine", files_);
    const auto read = [&](const char* source) {
      return experiment_from_json(
          {{"data", {{"builtin", "definitions"}}}, {"model", {{"pretrained", source}}}},
          *cache_ / "");
    };
    const auto written = [&](const char* source) {
      return experiment_to_json(read(source), *cache_ / "")["model"]["pretrained"];
    };
    QCOMPARE(read("maker/mine").model.pretrained, (*cache_ / "maker/mine").string());
    QCOMPARE(written("maker/mine"), "./maker/mine");
    QCOMPARE(written("maker/tiny"), "maker/tiny");
    VERIFY_REFUSES(find_source(read("./gone").model.pretrained), "there is no such folder");
  }
};

NOISEFLOOR_SUITE(HubTest);

}  // namespace
}  // namespace noisefloor::testing

#include "hub_test.moc"
