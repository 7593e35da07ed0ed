#include <numeric>
#include <random>

#include "engine/compute/kernels/dispatch.h"
#include "engine/compute/kernels/norms.h"
#include "engine/compute/kernels/simd_gemm.h"
#include "engine/nn/layer_edits.h"
#include "engine/nn/layers/fallback.h"
#include "engine/nn/summarise.h"
#include "engine/zoo/presets/presets.h"
#include "tests/engine/fixtures.h"
#include "tests/engine/oracle.h"
#include "tests/support/testing.h"

namespace noisefloor::testing {
namespace {

class Gate final : public FallbackLayer {
 public:
  explicit Gate(LayerBuilder& builder) : FallbackLayer(builder) {
    declare(builder, "weight", builder.input().shape, Start::for_fan_in(1));
  }
  Tensor apply(const Tensor& x, const std::vector<Tensor>& parameters) const override {
    return x * x.dot(parameters[0]).sigmoid();
  }
};

std::vector<selftest::LayerCase> oracle_cases() {
  auto cases = selftest::layer_cases();
  cases.push_back({"a layer with no rule of its own",
                   {5},
                   R"({"type":"gate"}, {"type":"linear","out_features":4}, {"type":"gate"})"});
  return cases;
}

/// A model with no weight at its plain starting value of 0 or 1, where errors could hide.
struct Bench {
  Bench(Json list, Dataset records)
      : layers(std::move(list)),
        data(std::move(records)),
        model(layers, data.summary.input, key, at::kCPU) {
    model.values().add_(normal({model.values().size(0)}, 9), 0.1);
    batch.resize(data.train.size());
    std::iota(batch.begin(), batch.end(), 0);
  }

  std::pair<BatchValues, Tensor> clipped_sum(double bound, const ComputeConfig& compute,
                                             const Json& settings = Json::object()) const {
    const Experiment experiment = experiment_on(layers, settings);
    const Shards shards(compute);
    const Loss loss = find_loss("", data.summary);
    ClippedSum sum(model, data.train, loss, shards, experiment, compute);
    const BatchValues values = sum.compute({&key, 0, at::tensor(batch, at::kLong)}, bound);
    return {values, sum.sums().sum(0)};
  }

  Key key = Key::from_seed(3);
  Json layers;
  Dataset data;
  Model model;
  std::vector<std::int64_t> batch;
};

ComputeConfig chunks(std::int64_t size, int shards = 1, bool padded = false) {
  return {.device = "cpu",
          .shards = shards,
          .chunk_size = size,
          .pads_chunks = padded,
          .memory_limit = 1 << 30};
}

class LayersTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void initTestCase() { register_layer({"gate", "A test layer.", {}, maker<Gate>(), true}); }

  void match_the_oracle_data() {
    QTest::addColumn<int>("row");
    for (int row = 0; const auto& one : oracle_cases()) QTest::newRow(one.name) << row++;
  }

  void match_the_oracle() {
    QFETCH(int, row);
    const auto one = oracle_cases()[row];
    constexpr std::int64_t n = 11;
    Bench bench(with_head(one.layers), random_data(n, one.input, one.vocabulary));
    const Model& model = bench.model;
    std::vector<std::vector<std::string>> ties;
    for (const Parameter& parameter : model.parameters()) ties.push_back(parameter.names);

    const Tensor gradients = at::zeros({n, model.values().size(0)}, at::kDouble);
    const Tensor squares = at::zeros({model.group_count(), n}, at::kDouble);
    for (std::int64_t i = 0; i < n; ++i) {
      const NamedTensors example = oracle_gradient(bench.layers, model.weights(), ties,
                                                   bench.data.train.x[i], bench.data.train.y[i]);
      for (const Parameter& parameter : model.parameters()) {
        if (!parameter.trainable) continue;
        parameter.part_of(gradients[i]).copy_(example.at(parameter.names[0]));
        squares[parameter.group][i].add_(example.at(parameter.names[0]).square().sum());
      }
    }
    const Tensor norms = squares.sum(0).sqrt();
    const auto bound = norms.median().item<double>();
    const Tensor expected = (bound / norms).clamp_max(1).matmul(gradients);

    for (const bool portable : {false, true}) {
      const PortableKernels kernels(portable);
      for (const ComputeConfig& compute :
           {chunks(1), chunks(4, 1, true), chunks(3, 2), chunks(64)}) {
        const auto [values, sum] = bench.clipped_sum(bound, compute);
        for (std::int64_t group = 0; group < model.group_count(); ++group) {
          QCOMPARE_LE(distance(values.squared_norms()[group].sqrt(), squares[group].sqrt()), 1e-4);
        }
        QCOMPARE_LE(distance(values.squared_norms().sum(0).sqrt() / norms, at::ones({n})), 1e-4);
        for (const Parameter& parameter : model.parameters()) {
          if (parameter.trainable)
            QVERIFY2(distance(parameter.part_of(sum), parameter.part_of(expected)) <= 1e-4,
                     parameter.names[0].c_str());
        }
      }
    }

    // The same rows as five persons', each of whom is the mean of theirs, clipped once.
    const std::vector<std::int64_t> starts{0, 2, 3, 8, 10, 11};
    std::vector<Tensor> each;
    for (std::size_t i = 1; i < starts.size(); ++i)
      each.push_back(gradients.slice(0, starts[i - 1], starts[i]).mean(0));
    const Tensor means = at::stack(each);
    const Tensor lengths = means.square().sum(1).sqrt();
    const auto person_bound = lengths.median().item<double>();
    bench.data.train.starts = at::tensor(starts, at::kLong);
    bench.batch.resize(each.size());
    for (const bool portable : {false, true}) {
      const PortableKernels kernels(portable);
      for (const ComputeConfig& compute :
           {chunks(1), chunks(4, 1, true), chunks(3, 2), chunks(64)}) {
        const auto [values, sum] = bench.clipped_sum(person_bound, compute);
        QCOMPARE_LE(distance(values.squared_norms().sum(0).sqrt() / lengths, at::ones({5})), 3e-4);
        QCOMPARE_LE(distance(sum, (person_bound / lengths).clamp_max(1).matmul(means)), 1e-4);
      }
    }
    Pass evaluation;
    QCOMPARE_LE(distance(model.forward(bench.data.train.x, evaluation)[2],
                         oracle_forward(bench.layers, model.weights(), bench.data.train.x[2])),
                1e-5);
    bench.batch.clear();
    QCOMPARE(bench.clipped_sum(bound, chunks(4, 2, true)).second.abs().sum().item<double>(), 0.0);
  }

  void the_vector_product_is_right_at_every_edge() {
    std::mt19937 random(1);
    const auto size = [&](int most) {
      return std::uniform_int_distribution<std::int64_t>(1, most)(random);
    };
    for (int trial = 0; trial < 200; ++trial) {
      const Shape mnk{size(trial % 5 == 0 ? 700 : 30), size(trial % 10 == 0 ? 400 : 140),
                      trial % 2 == 0 ? 4 * size(80) : size(300)};
      const auto matrix = [&](std::int64_t rows, std::int64_t columns) {
        return size(2) == 1 ? normal({rows, columns + 3}, random()).narrow(1, 1, columns)
                            : normal({columns, rows}, random()).t();
      };
      const Tensor a = matrix(mnk[0], mnk[2]);
      const Tensor b = matrix(mnk[2], mnk[1]);
      const Tensor c = normal({mnk[0], mnk[1] + 2}, 3);
      const bool accumulates = trial % 3 == 0;
      const Tensor expected = c.to(at::kDouble);
      expected.narrow(1, 0, mnk[1])
          .addmm_(a.to(at::kDouble), b.to(at::kDouble), accumulates ? 1 : 0);
      const auto view = [](const Tensor& t) {
        return simd::MatrixView{t.data_ptr<float>(), t.stride(0), t.stride(1)};
      };
      simd::gemm(mnk[0], mnk[1], mnk[2], view(a), view(b),
                 {c.data_ptr<float>(), c.stride(0), accumulates ? c.data_ptr<float>() : nullptr,
                  c.stride(0)});
      QCOMPARE_LE(distance(c, expected), 1e-5);
    }
  }

  void the_vector_tanh_is_right_to_its_last_digits() {
    const Tensor sizes = at::arange(-60, 5, 0.001, at::kFloat).exp();
    const Tensor x = at::cat({sizes, -sizes});
    QCOMPARE_LE(distance(fast_tanh(x) / x.to(at::kDouble).tanh(), at::ones({1})), 4e-7);
    const Tensor ends = fast_tanh(at::tensor({0.0F, INFINITY, -INFINITY, NAN}));
    QVERIFY(ends.nan_to_num(7).equal(at::tensor({0.0F, 1.0F, -1.0F, 7.0F})));
  }

  void ghost_norms_are_right_at_every_edge() {
    std::mt19937 random(1);
    for (std::int64_t positions = 1; positions < 30; ++positions) {
      const auto rows = [&](std::int64_t most) {
        return normal({3, positions, std::uniform_int_distribution<std::int64_t>(1, most)(random)},
                      random());
      };
      const Tensor a = rows(1200);
      const Tensor g = rows(40);
      const Tensor exact = g.to(at::kDouble).mT().bmm(a.to(at::kDouble)).flatten(1).square().sum(1);
      QCOMPARE_LE(distance(squared_ghost_norms(a, g), exact), 5e-5);
    }
  }

  void every_layer_has_a_row() {
    QString all;
    for (const auto& one : oracle_cases()) all += one.layers;
    for (const LayerType& type : layer_types()) {
      // These are refused, or have no gradient and a test of their own.
      if (type.name.starts_with("batch_norm") || type.name == "scattering" || type.name == "ramps")
        continue;
      QVERIFY2(all.contains(QString(R"("type":"%1")").arg(type.name.c_str())), type.name.c_str());
    }
  }

  void no_record_moves_the_sum_by_more_than_c_data() {
    QTest::addColumn<QString>("rule");
    for (const char* rule : {"flat", "per_layer", "automatic"}) QTest::newRow(rule) << rule;
  }

  void no_record_moves_the_sum_by_more_than_c() {
    QFETCH(QString, rule);
    const Json layers = with_head(
        R"({"type":"conv1d","out_channels":20,"kernel_size":3}, {"type":"relu"}, {"type":"max_pool1d","kernel_size":2,"stride":1},
                                     {"type":"conv1d","out_channels":30,"kernel_size":2})");
    for (const float extreme : {1.0F, 1e4F, 1e18F, 1e38F, -INFINITY, NAN}) {
      for (const bool portable : {false, true}) {
        const PortableKernels kernels(portable);
        Bench bench(layers, random_data(6, {2, 7}));
        bench.data.train.x[5][1].mul_(extreme);
        const Json settings{{"privacy.clipping", rule.toStdString()}};
        const Tensor with = bench.clipped_sum(0.01, chunks(4, 1, true), settings).second;
        bench.batch.pop_back();
        const auto moved = (with - bench.clipped_sum(0.01, chunks(4, 1, true), settings).second)
                               .norm()
                               .item<double>();
        QCOMPARE_LE(moved, 0.01 * (1 + 1e-5));
        if (extreme == 1) QCOMPARE_GE(moved, 0.0099);
        if (!std::isfinite(extreme)) QCOMPARE_LE(moved, 1e-8);
      }
    }
  }

  void a_ghost_norm_is_not_lost_to_cancellation_or_underflow() {
    const Tensor a = normal({50, 1, 40}, 1).repeat({1, 2, 1}) * 1e4;
    const Tensor g = normal({50, 1, 40}, 2);
    const Tensor opposed = at::cat({g, -g * (1 + 1e-4)}, 1);
    for (const auto& [input, grad] :
         {std::pair(a, opposed), {a.narrow(1, 0, 1) * 1e14, g * 1e-24}}) {
      const Tensor exact =
          grad.to(at::kDouble).mT().bmm(input.to(at::kDouble)).flatten(1).square().sum(1);
      for (const bool portable : {false, true}) {
        const PortableKernels kernels(portable);
        QVERIFY(squared_ghost_norms(input, grad).ge(exact).all().item<bool>());
      }
    }
  }

  void norms_are_not_too_low_over_many_positions_or_long_rows() {
    const Tensor signs = at::tensor({1.0F, -1.0F}).repeat({100}).view({1, 200, 1});
    const Tensor u = normal({12, 1, 1024}, 1);
    const Tensor a = at::cat({u, u * (1 + 3e-4)}, 1).repeat({1, 100, 1});
    const Tensor g = normal({12, 1, 256}, 2) * signs;
    const Tensor exact = g.to(at::kDouble).mT().bmm(a.to(at::kDouble)).flatten(1).square().sum(1);
    for (const bool portable : {false, true}) {
      const PortableKernels kernels(portable);
      QVERIFY(squared_ghost_norms(a, g).ge(exact).all().item<bool>());
      for (const float value : {0.7F, 0.1F, 1.3F}) {
        const Tensor row = at::full({1, 1'000'003}, value, at::kFloat);
        QCOMPARE_LE(
            distance(explicit_gradients(row)->squared_norms(), row.to(at::kDouble).square().sum()),
            4e-6);
      }
    }
  }

  void dropout_belongs_to_the_record_and_has_the_right_gradient() {
    Bench bench(
        with_head(
            R"({"type":"linear","out_features":6}, {"type":"dropout","p":0.3}, {"type":"self_attention","num_heads":2,"dropout":0.3},
                             {"type":"gru","hidden_size":4,"num_layers":2,"dropout":0.3})"),
        random_data(9, {4, 3}));
    const auto [values, sum] = bench.clipped_sum(1e9, chunks(9));
    QCOMPARE_LE(distance(bench.clipped_sum(1e9, chunks(2, 2, true)).second, sum), 1e-5);
    const auto loss_at = [&, direction = sum / sum.norm()](double shift) {
      bench.model.values().add_(direction, shift);
      const auto loss = bench.clipped_sum(1e9, chunks(9)).first.losses().sum().item<double>();
      bench.model.values().sub_(direction, shift);
      return loss;
    };
    VERIFY_NEAR((loss_at(0.005) - loss_at(-0.005)) / 0.01 / sum.norm().item<double>(), 1, 2e-3);

    const Model model(parse_json(R"([{"type": "dropout", "p": 0.25}])"), {{10'000}}, bench.key,
                      at::kCPU);
    Pass training({&bench.key, 0, at::arange(9)});
    const Tensor y = model.forward(at::ones({9, 10'000}), training);
    VERIFY_NEAR(y.eq(0).to(at::kDouble).mean().item<double>(), 0.25, 0.006);
    VERIFY_NEAR(y.mean().item<double>(), 1, 0.008);
    QVERIFY(!y[0].equal(y[1]));
    Pass evaluation;
    QVERIFY(model.forward(y, evaluation).equal(y));
  }

  void scattering_averages_and_sees_edges() {
    const Key key = Key::from_seed(1);
    const Model model(parse_json(R"([{"type": "scattering"}])"), {{1, 28, 28}}, key, at::kCPU);
    const Tensor stripes =
        (at::arange(28, at::kFloat) * (0.75 * std::numbers::pi)).cos().expand({28, 28});
    Pass pass;
    const Tensor y = model.forward(
        at::stack({at::full({28, 28}, 0.5), stripes, stripes.t()}).unsqueeze(1), pass);
    QCOMPARE(y.sizes().vec(), (Shape{3, 81, 7, 7}));
    QCOMPARE_LE(distance(y[0][0], at::full({7, 7}, 0.5)), 1e-5);
    QCOMPARE_LE(y[0].slice(0, 1).abs().max().item<double>(), 1e-5);
    // A cosine at a wavelet's own frequency is two waves of amplitude ½, and the wavelet passes
    // one.
    const Tensor centre = y.select(3, 3).select(2, 3);
    QCOMPARE(centre[1].slice(0, 1).argmax().item<int>(), 7);
    QCOMPARE(centre[2].slice(0, 1).argmax().item<int>(), 3);
    VERIFY_NEAR(centre[1][8].item<double>(), 0.5, 0.15);
  }

  void faults_name_their_layer_data() {
    QTest::addColumn<QString>("layers");
    QTest::addColumn<QString>("message");
    QTest::addColumn<bool>("fixable");
    const QString conv = R"({"type":"conv2d","out_channels":32,"kernel_size":6},)";
    QTest::newRow("batch norm") << conv + R"({"type":"batch_norm2d"})"
                                << "layer 1 (batch_norm2d): BatchNorm mixes the examples" << true;
    QTest::newRow("one value to a group") << conv + R"({"type":"group_norm","num_groups":32})"
                                          << "every input would be erased" << true;
    QTest::newRow("running statistics")
        << R"({"type":"instance_norm","track_running_stats":true})" << "running statistics" << true;
    QTest::newRow("nested") << R"({"type":"residual","body":[{"type":"batch_norm"}]})"
                            << "layer 0.body.0" << true;
    QTest::newRow("mixing examples")
        << R"({"type":"flatten","start_dim":0})" << "no layer may mix examples" << false;
    QTest::newRow("window") << conv + R"({"type":"max_pool2d","kernel_size":2})"
                            << "2×2 window does not fit its 1×1 input" << false;
    QTest::newRow("unknown type") << R"({"type":"conv2"})" << R"(the nearest is "conv2d")" << false;
    QTest::newRow("unknown key") << R"({"type":"linear","out_feature":2})" << R"("out_features")"
                                 << false;
    QTest::newRow("huge")
        << R"({"type":"conv2d","out_channels":1e7,"kernel_size":1e4,"padding":1e4})"
        << "layer 0 (conv2d)" << false;
  }

  void faults_name_their_layer() {
    QFETCH(QString, layers);
    QFETCH(QString, message);
    QFETCH(bool, fixable);
    const DataSummary data = random_data(4, {2, 6, 6}).summary;
    const Json list = with_head(layers.toStdString());
    const auto fault = summarise_model(list, data).fault;
    QVERIFY(fault.has_value());
    VERIFY_CONTAINS(fault->what(), message);
    QCOMPARE(!fault->fix.is_null(), fixable);
    if (fixable) QVERIFY(!summarise_model(with_fix(list, *fault), data).fault);
  }

  void edits_keep_ties_on_their_layers() {
    const Json layers =
        parse_json(R"([{"type":"relu"}, {"type":"linear"}, {"type":"linear","tied_to":1}])");
    QCOMPARE(spliced(layers, "0", 1, Json::array())[1]["tied_to"], "0");
    QCOMPARE(spliced(layers, "1", 0, Json::array({layers[0]}))[3]["tied_to"], "2");
    QCOMPARE(swapped(layers, "0")[2]["tied_to"], "0");
    QCOMPARE(spliced(layers, "1", 1, Json::array())[1]["tied_to"], "a removed layer");
  }

  void presets_fit_their_data() {
    for (const Preset& preset : presets()) {
      for (const Shape& shape : {Shape{1, 28, 28}, Shape{3, 64, 50}, Shape{8, 8}}) {
        const DataSummary data = random_data(4, shape).summary;
        const auto fault = summarise_model(preset.layers(data), data).fault;
        QVERIFY2(!fault, fault ? fault->what() : "");
      }
    }
    DataSummary cifar = random_data(4, {3, 32, 32}).summary;
    cifar.outputs = 10;
    // The count of torchvision's ResNet-18 with ten outputs.
    QCOMPARE(summarise_model(find_preset("resnet18").layers(cifar), cifar).parameters, 11'181'642);
    VERIFY_REFUSES(find_preset("cnn").layers(random_data(4, {30}).summary), "use linear or mlp");
  }
};

NOISEFLOOR_SUITE(LayersTest);

}  // namespace
}  // namespace noisefloor::testing

#include "layers_test.moc"
