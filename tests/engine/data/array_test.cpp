#include <set>

#include <QImageReader>
#include <QPainter>

#include "engine/data/arrays/raw_array.h"
#include "engine/data/images/image_file.h"
#include "engine/data/load.h"
#include "tests/engine/data_files.h"
#include "tests/engine/fixtures.h"

namespace noisefloor::testing {
namespace {

QImage gradient(int width, int height, int blue) {
  QImage image(width, height, QImage::Format_RGB32);
  for (int i = 0; i < width * height; ++i)
    image.setPixel(i % width, i / width, qRgb(i % width * 10, i / width * 15, blue));
  return image;
}

class ArrayTest : public QObject {
  Q_OBJECT

  Tensor parse_npy(const std::string& bytes) const {
    return read_npy(*open_file(scratch_.write("array", bytes))).x;
  }

  Scratch scratch_;

 private Q_SLOTS:
  void idx_is_read_gzipped_or_not() {
    const std::string shorts = "\0\0\x0B\2\0\0\0\2\0\0\0\1\1\2\xFF\xFE"s;
    const Tensor expected = at::tensor({258, -2}, at::kShort).view({2, 1});
    QVERIFY(read_idx(scratch_.write("plain", shorts)).equal(expected));
    QVERIFY(read_idx(write_gzip(scratch_ / "packed", shorts)).equal(expected));
    VERIFY_REFUSES(read_idx(scratch_.write("short", shorts.substr(0, 15))),
                   "short: its header promises 2×1 values");
    VERIFY_REFUSES(read_idx(scratch_.write("huge", "\0\0\x08\3"s + std::string(12, '\xFF'))),
                   "past the limit");
    fs::resize_file(scratch_ / "packed", fs::file_size(scratch_ / "packed") - 6);
    VERIFY_REFUSES(read_idx(scratch_ / "packed"), "cut short");

    scratch_.write("half/train-images-idx3-ubyte", shorts);
    VERIFY_REFUSES(load_dataset({.train = scratch_ / "half"}), "no file named like train-labels");
  }

  void npy_is_read_in_either_order() {
    QVERIFY(parse_npy(npy(">i2", "(2, 3)", "\0\1\0\2\0\3\0\4\0\5\0\6"s, true))
                .equal(at::tensor({1, 3, 5, 2, 4, 6}, at::kShort).view({2, 3})));
    VERIFY_REFUSES(parse_npy(npy("|O", "(1,)", "12345678")), "pickled");
    VERIFY_REFUSES(parse_npy(npy("<f4", "(1000000000,)", "1234")), "cut short");
  }

  void an_npz_is_floats_pixels_or_tokens() {
    const Tensor values = at::arange(2 * 48).view({2, 48});
    const auto load_x = [&](const std::string& descr, const std::string& shape,
                            at::ScalarType type) {
      const fs::path path =
          write_zip(scratch_ / "set.npz", {{"x.npy", npy(descr, shape, bytes_of(values.to(type)))},
                                           {"y.npy", npy("|u1", "(2,)", "\3\0"s)}});
      return load_dataset({.train = path, .test = path});
    };
    const Tensor both = at::arange(2);
    QVERIFY(load_x("<f8", "(2, 48)", at::kDouble).train.rows(both).x.equal(values.to(at::kFloat)));
    QVERIFY(load_x("|u1", "(2, 6, 8)", at::kByte)
                .train.rows(both)
                .x.equal(values.view({2, 1, 6, 8}) / 255));
    QVERIFY(load_x("|u1", "(2, 8, 2, 3)", at::kByte)
                .train.rows(both)
                .x.equal(values.view({2, 8, 2, 3}).movedim(3, 1) / 255));
    const Dataset tokens = load_x("<i4", "(2, 48)", at::kInt);
    QVERIFY(tokens.summary.input.is_tokens && tokens.train.rows(both).x.equal(values));
    QVERIFY(tokens.train.y.equal(at::tensor({3, 0}, at::kLong)));
    VERIFY_REFUSES(load_x("<i4", "(4, 24)", at::kInt), "x has 4 records");
    VERIFY_REFUSES(load_dataset({.train = write_zip(scratch_ / "other.npz", {{"images.npy", ""}})}),
                   R"(but the arrays are "images")");
  }

  void weights_go_out_and_come_back() {
    const Json layers = parse_json(
        R"([{"type":"residual","body":[{"type":"conv2d","out_channels":2,"kernel_size":[3,1],"padding":"same"}]}])");
    const Model source(layers, {{2, 4, 4}}, Key::from_seed(1), at::kCPU);
    Model target(layers, {{2, 4, 4}}, Key::from_seed(2), at::kCPU);
    write_safetensors(scratch_ / "w.safetensors", source.weights());
    NamedTensors read = read_safetensors(scratch_ / "w.safetensors");
    QCOMPARE(read.at("0.body.0.weight").sizes().vec(), (Shape{2, 2, 3, 1}));
    target.load(read);
    QVERIFY(target.values().equal(source.values()));
    read["0.body.0.bias"] = at::zeros({3});
    VERIFY_REFUSES(target.load(read), "is 3, but the model's is 2");
    read.erase("0.body.0.bias");
    VERIFY_REFUSES(target.load(read), R"(no tensor "0.body.0.bias")");

    const std::string header = R"({"w":{"dtype":"BF16","shape":[2],"data_offsets":[0,4]}})";
    const std::string file =
        static_cast<char>(header.size()) + std::string(7, '\0') + header + "\x80\x3F\x00\xC0"s;
    QVERIFY(
        read_safetensors(scratch_.write("bf16", file)).at("w").equal(at::tensor({1.0F, -2.0F})));
    VERIFY_REFUSES(read_safetensors(scratch_.write("cut", file.substr(0, file.size() - 1))),
                   R"(cut: tensor "w": its data_offsets)");
  }

  void arrays_are_found_by_their_usual_names() {
    const Tensor pixels = at::arange(3 * 75).to(at::kByte).view({3, 5, 5, 3});
    const std::string x = npy("|u1", "(3, 5, 5, 3)", bytes_of(pixels));
    const std::string y = npy("<U2", "(3,)", "\xE9\0\0\0\0\0\0\0b\0\0\0c\0\0\0\xC9\0\0\0.\0\0\0"s);
    const Entries keras{
        {"x_train.npy", x}, {"y_train.npy", y}, {"x_test.npy", x}, {"y_test.npy", y}};
    for (const auto& [name, content] : keras) scratch_.write("loose/" + name, content);
    for (const DataSpec& spec :
         {DataSpec{.train = write_zip(scratch_ / "keras.npz", keras)},
          {.train = scratch_ / "loose"},
          {.train = scratch_ / "loose/x_train.npy", .test = scratch_ / "loose/x_test.npy"}}) {
      const Dataset data = load_dataset(spec);
      QVERIFY(data.train.x.equal(pixels.movedim(3, 1)) && data.test.x.equal(data.train.x));
      QCOMPARE(data.summary.classes, (std::vector<std::string>{"bc", "É."}));
      QVERIFY(data.train.y.equal(at::tensor({1, 0, 1}, at::kLong)));
    }
    QVERIFY(load_dataset({.train = scratch_ / "loose", .channels = "first"}).train.x.equal(pixels));
  }

  void cifar_is_read_from_its_batches_or_its_archive() {
    const Tensor batch = (normal({6, 3073}, 1).abs() * 60).to(at::kByte);
    batch.select(1, 0).copy_(at::arange(6).remainder(2));
    const Entries files{{"cifar/batches.meta.txt", "plane\ncar\n\n"},
                        {"cifar/data_batch_1.bin", bytes_of(batch.slice(0, 0, 2))},
                        {"cifar/data_batch_2.bin", bytes_of(batch.slice(0, 2, 5))},
                        {"cifar/test_batch.bin", bytes_of(batch.slice(0, 5))}};
    for (const auto& [name, content] : files) scratch_.write(name, content);
    for (const fs::path& path :
         {scratch_ / "cifar", write_gzip(scratch_ / "cifar.tar.gz", tar(files))}) {
      const Dataset data = load_dataset({.train = path});
      QVERIFY(
          at::cat({data.train.x, data.test.x}).equal(batch.slice(1, 1).reshape({6, 3, 32, 32})));
      QCOMPARE(data.summary.classes.at(data.test.y.item<int>()), "car");
    }
    VERIFY_REFUSES(load_dataset({.train = scratch_.write("cut.bin", bytes_of(batch).substr(9))}),
                   "may be cut short");
    VERIFY_REFUSES(load_dataset({.train = scratch_.write("cut.tar", tar(files).substr(0, 5000))}),
                   "cut.tar: the archive is cut short");
  }

  void pictures_are_turned_upright_as_qt_turns_them() {
    for (int orientation = 1; orientation <= 8; ++orientation) {
      const std::string jpeg = with_orientation(saved(gradient(24, 16, 0), "JPEG"), orientation);
      QImageReader reader(QString::fromStdString(scratch_.write("turned.jpg", jpeg)));
      reader.setAutoTransform(true);
      const QImage expected = reader.read();
      const Image image = decode_image(jpeg);
      QCOMPARE(QSize(image.width, image.height), expected.size());
      for (int i = 0; i < 24 * 16; ++i) {
        const QColor colour = expected.pixelColor(i % expected.width(), i / expected.width());
        VERIFY_NEAR(image.pixels[3 * i], colour.red(), 4);
        VERIFY_NEAR(image.pixels[3 * i + 1], colour.green(), 4);
      }
    }
    QImage clear(2, 2, QImage::Format_ARGB32);
    clear.fill(Qt::transparent);
    QCOMPARE(decode_image(saved(clear, "PNG")).pixels, std::vector<std::uint8_t>(4, 255));
    const QImage grey = gradient(9, 7, 0).convertToFormat(QImage::Format_Grayscale8);
    std::vector<std::uint8_t> twice;
    for (const std::uint8_t value : decode_image(saved(grey, "PNG")).pixels)
      twice.insert(twice.end(), 2, value);
    QCOMPARE(decode_image(saved(grey.convertToFormat(QImage::Format_Grayscale16), "PNG")).pixels,
             twice);
  }

  void a_folder_of_pictures_takes_its_shape_from_the_held_out_ones() {
    for (int i = 0; i < 40; ++i) {
      const QImage grey = gradient(12, 10, 5 * i).convertToFormat(QImage::Format_Grayscale8);
      scratch_.write(fmt::format("pets/{}/{}.png", i % 2 == 0 ? "cat" : "Dog", 100 + i),
                     saved(grey, "PNG"));
    }
    scratch_.write("pets/cat/notes.txt", "no picture");
    scratch_.write("pets/cat/.DS_Store", "");
    const Dataset before =
        load_dataset({.train = scratch_ / "pets", .declared_public = "held_out"});
    QCOMPARE(before.summary.input.shape, (Shape{1, 10, 12}));
    QCOMPARE(before.summary.classes, (std::vector<std::string>{"cat", "Dog"}));
    QCOMPARE(before.summary.rows, 40);
    VERIFY_CONTAINS(remarks_of(before), "neither PNG nor JPEG: 1 file,");

    std::set<bool> sides;
    for (int i = 0; i < 16; ++i) {
      // The bars at its sides are cut off.
      QImage wide(900, 600, QImage::Format_RGB32);
      wide.fill(Qt::black);
      QPainter(&wide).fillRect(64, 0, 772, 600, QColor(200, 40 + 5 * i, 0));
      scratch_.write("pets/cat/zoo.JPG", saved(wide, "JPEG"));
      const Dataset after =
          load_dataset({.train = scratch_ / "pets", .declared_public = "held_out"});
      if (const bool is_held_out = after.test.size() > before.test.size();
          *sides.insert(is_held_out).first) {
        QCOMPARE(after.summary.input.shape, (Shape{3, 64, 64}));
        continue;
      }
      QVERIFY(after.train.x.slice(0, 0, -1).equal(before.train.x) &&
              after.test.x.equal(before.test.x));
      QCOMPARE_LE(
          (after.train.x[-1] - (0.299 * 200 + 0.587 * (40 + 5 * i))).abs().max().item<float>(), 3);
    }
    QCOMPARE(sides.size(), 2);
    QCOMPARE(load_dataset({.train = scratch_ / "pets", .image_size = 8, .colour = "colour"})
                 .summary.input.shape,
             (Shape{3, 8, 8}));
    fs::resize_file(scratch_ / "pets/cat/zoo.JPG", 2000);
    VERIFY_REFUSES(load_dataset({.train = scratch_ / "pets"}), "zoo.JPG: it is a damaged JPEG");
    VERIFY_REFUSES(load_dataset({.train = scratch_ / "pets/Dog"}), "put each class in a folder");
  }
};

NOISEFLOOR_SUITE(ArrayTest);

}  // namespace
}  // namespace noisefloor::testing

#include "array_test.moc"
