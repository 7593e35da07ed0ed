#include "engine/spec/builtin_data.h"

#include "engine/base/text.h"

namespace noisefloor {
namespace {

constexpr const char* fashion_credit =
    "Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf (Zalando Research)";

std::vector<std::string> fashion_classes() {
  return {"T-shirt", "Trouser", "Pullover", "Dress", "Coat",
          "Sandal",  "Shirt",   "Sneaker",  "Bag",   "Ankle boot"};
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
       "The Current Population Survey (US Census Bureau), as drawn by Robert LaLonde, "
       "Rajeev Dehejia and Sadek Wahba",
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

}  // namespace noisefloor
