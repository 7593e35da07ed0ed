#include "engine/data/catalogue.h"

#include <algorithm>
#include <random>

#include "engine/base/checksum.h"
#include "engine/base/fetch.h"
#include "engine/base/text.h"
#include "engine/platform/system.h"

namespace noisefloor {
namespace {

constexpr const char* fashion_credit =
    "Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf (Zalando Research)";

std::vector<std::string> fashion_classes() {
  return {"T-shirt", "Trouser", "Pullover", "Dress", "Coat",
          "Sandal",  "Shirt",   "Sneaker",  "Bag",   "Ankle boot"};
}

bool is_right(const fs::path& path, const RemoteFile& file, const Monitor& monitor) {
  try {
    return file_sha256(path, file.is_of_content, monitor) == file.sha256;
  } catch (const InputError&) {
    return false;
  }
}

bool holds(const fs::path& folder, const RemoteFile& file, const Monitor& monitor) {
  // The reader takes an unpacked file before a packed one.
  const fs::path unpacked = folder / fs::path(file.name).stem();
  std::error_code ignored;
  return is_right(
      file.is_of_content && fs::exists(unpacked, ignored) ? unpacked : folder / file.name, file,
      monitor);
}

fs::path entry_point(const BuiltinData& data, const fs::path& folder) {
  return data.remote.size() == 1 ? folder / data.remote[0].name : folder;
}

std::vector<fs::path> likely_folders(const BuiltinData& data) {
  const fs::path home = platform::home_folder();
  std::vector<fs::path> folders{data_cache() / data.name};
  for (const fs::path& root :
       {fs::path("/usr/share/datasets"), home / ".keras" / "datasets", home / "data",
        home / "datasets", home / "Downloads", fs::path("data")}) {
    folders.push_back(root / data.name);
    for (const std::string& name : data.usual_folders) folders.push_back(root / name);
    folders.push_back(root);
  }
  return folders;
}

}  // namespace

std::int64_t BuiltinData::download_bytes() const {
  std::int64_t bytes = 0;
  for (const RemoteFile& part : remote) bytes += part.bytes;
  return bytes;
}

const std::vector<BuiltinData>& builtin_data() {
  static const std::vector<BuiltinData> data{
      {"fashion-mnist-10k", fashion_credit, "fashion-mnist-10k", fashion_classes()},
      {"digits", "Handwritten digits, by E. Alpaydin and C. Kaynak (UCI)", "digits.csv"},
      {"breast-cancer",
       "Breast Cancer Wisconsin, by W. H. Wolberg, W. N. Street and O. L. Mangasarian (UCI)",
       "breast-cancer.csv"},
      {"earnings",
       "The Current Population Survey (US Census Bureau), as drawn by Robert LaLonde, Rajeev "
       "Dehejia and Sadek Wahba",
       "earnings.csv.gz"},
      {"definitions",
       "Definitions from WordNet 3.0, by George A. Miller, Christiane Fellbaum and colleagues "
       "(Princeton University)",
       "definitions.tsv.gz"},
      {.name = "mnist",
       .credit = "MNIST, by Yann LeCun, Corinna Cortes and Christopher Burges",
       .address = "https://storage.googleapis.com/cvdf-datasets/mnist/",
       .remote = {{"train-images-idx3-ubyte.gz", 9'912'422,
                   "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db"},
                  {"train-labels-idx1-ubyte.gz", 28'881,
                   "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5"},
                  {"t10k-images-idx3-ubyte.gz", 1'648'877,
                   "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7"},
                  {"t10k-labels-idx1-ubyte.gz", 4542,
                   "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2"}},
       .usual_folders = {"MNIST/raw", "MNIST"}},
      {.name = "fashion-mnist",
       .credit = fashion_credit,
       .class_names = fashion_classes(),
       .address = "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
       .remote = {{"train-images-idx3-ubyte.gz", 26'421'880,
                   "c59f468a2f672dc815687fe0f83887768d799fd8a3f3276145d20f83aa44d888"},
                  {"train-labels-idx1-ubyte.gz", 29'515,
                   "bad3541b69d912435c50bb6ba87bec294ff4f6a2e1246121d8633921760443d9"},
                  {"t10k-images-idx3-ubyte.gz", 4'422'102,
                   "5b4141f0afbad91edebe8549f8fcffe087ea10ca49f1dbef5c9a5cd8815ce37b"},
                  {"t10k-labels-idx1-ubyte.gz", 5148,
                   "0402a96d92fd2663957122ceb108a494c5af83dab82d92729df917d7dec38c34"}},
       .usual_folders = {"FashionMNIST/raw", "fashion"}},
      {.name = "cifar-10",
       .credit = "CIFAR-10, by Alex Krizhevsky, Vinod Nair and Geoffrey Hinton",
       .address = "https://www.cs.toronto.edu/~kriz/",
       .remote = {{"cifar-10-binary.tar.gz", 170'052'171,
                   "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd", false}},
       .usual_folders = {"cifar10"}}};
  return data;
}

const BuiltinData& find_builtin(const std::string& name) {
  std::vector<std::string> names;
  for (const BuiltinData& data : builtin_data()) {
    if (data.name == name) return data;
    names.push_back(data.name);
  }
  refuse_key("data.builtin", "there is no built-in data named {}; there are {}", in_quotes(name),
             joined(names));
}

fs::path data_cache() {
  if (fs::path chosen = environment_variable("NOISEFLOOR_DATA_CACHE"); !chosen.empty())
    return chosen;
  return user_folder("XDG_CACHE_HOME", ".cache") / "data";
}

fs::path find_copy(const BuiltinData& data, const Monitor& monitor) {
  if (data.remote.empty()) return resource_folder() / "data" / data.file;
  for (const fs::path& folder : likely_folders(data)) {
    if (std::ranges::all_of(data.remote,
                            [&](const RemoteFile& file) { return holds(folder, file, monitor); }))
      return fs::absolute(entry_point(data, folder));
  }
  return {};
}

fs::path download(const BuiltinData& data, const Monitor& monitor) {
  if (fs::path copy = find_copy(data, monitor); !copy.empty()) return copy;
  const fs::path folder = data_cache() / data.name;
  check_writable(folder);
  const std::string mirror = environment_variable("NOISEFLOOR_DATA_MIRROR");
  const std::string address =
      mirror.empty() ? data.address
                     : fmt::format("{}{}{}/", mirror, mirror.ends_with('/') ? "" : "/", data.name);
  std::int64_t done = 0;
  for (const RemoteFile& file : data.remote) {
    const auto progress = [&, before = std::exchange(done, done + file.bytes)](std::int64_t bytes) {
      monitor("Downloading " + file.name,
              std::min(1.0, static_cast<double>(before + bytes) /
                                static_cast<double>(data.download_bytes())));
    };
    if (holds(folder, file, monitor)) continue;
    const fs::path partial = folder / fmt::format(".{:x}.part", std::random_device{}());
    try {
      // A mirror may have packed the same content less tightly.
      fetch({address + file.name}, partial, 2 * file.bytes + 4096, progress);
      if (!is_right(partial, file, monitor))
        throw std::runtime_error(
            fmt::format("{}{} has the wrong checksum, so it was not kept", address, file.name));
      fs::rename(partial, folder / file.name);
    } catch (...) {
      std::error_code ignored;
      fs::remove(partial, ignored);
      throw;
    }
  }
  return entry_point(data, folder);
}

}  // namespace noisefloor
