#include "engine/compute/kernels/dispatch.h"
#include "engine/export/export.h"
#include "engine/export/prediction.h"
#include "engine/runs/sweeps/sweep_kinds.h"
#include "engine/zoo/pretrained/base_model.h"
#include "engine/zoo/pretrained/expected_time.h"
#include "tests/engine/workspace_fixture.h"
#include "tests/engine/zoo/hub_oracle.h"
#include "tests/support/stand_in_gpu.h"
#include "tests/support/tiny_models.h"

namespace noisefloor::testing {
namespace {

Tensor oracle(const NamedTensors& weights, const Tensor& record) {
  if (record.dim() == 3) return oracle_resnet(weights, record.to(at::kDouble));
  const Tensor tokens = record.masked_select(record >= 0);
  const std::int64_t words = tiny_vocabulary().size();
  return oracle_encoder(weights, tokens.remainder(words), (tokens >= words).to(at::kLong));
}

NamedTensors in_double(NamedTensors weights) {
  for (auto& [name, tensor] : weights) tensor = tensor.to(at::kDouble).contiguous();
  return weights;
}

/// The last column of the first rows of a file of predictions.
Tensor last_chances(const Predictions& predictions, int count) {
  const QStringList lines = QString::fromStdString(predictions.csv).split('\n');
  std::vector<double> chances;
  for (const QString& line : lines.sliced(1, count))
    chances.push_back(line.section(',', -1).toDouble());
  return at::tensor(chances);
}

class PretrainedTest : public QObject {
  Q_OBJECT

  /// A seeded run of a few steps.
  Experiment on(const std::string& model, const std::string& train,
                const Json& settings = Json::object()) {
    if (!fs::exists(scratch_ / model))
      write_model(scratch_ / model, model.starts_with("resnet")
                                        ? random_resnet(std::stoi(model.substr(6)))
                                        : tiny_encoder(model == "distilbert"));
    Experiment experiment{.model = {.pretrained = scratch_ / model, .train = train},
                          .privacy = {.noise_multiplier = 0.5},
                          .training = {.batch_size = 16, .steps = 6, .seed = 1}};
    if (model.starts_with("resnet")) {
      experiment.data.builtin = "fashion-mnist-10k";
      experiment.model.image_size = 64;
    } else {
      experiment.data.train = pairs_;
    }
    for (const auto& [key, value] : settings.items()) set_setting(experiment, key, value);
    return experiment;
  }

  Scratch scratch_;
  fs::path pairs_ = scratch_.write("pairs.tsv", reviews(200, true));

 private Q_SLOTS:
  void matches_the_oracle_data() {
    QTest::addColumn<QString>("name");
    QTest::addColumn<QString>("train");
    QTest::addColumn<int>("trainable");
    // By hand, for width 16, inner width 40, 32 words, 24 positions, rank 8 and 2 classes.
    constexpr int head = 2 * 17;
    constexpr int block = 4 * 16 * 17 + 40 * 17 + 16 * 41 + 4 * 16;
    for (const char* name : {"bert", "distilbert"}) {
      const int tables = 16 * (32 + 24 + 2) + (name == QString("bert") ? 2 * 16 : 0);
      for (const auto& [train, count] :
           std::map<QString, int>{{"head", 0},
                                  {"last_block", block + 16 * 17},
                                  {"bias", 2 * (7 * 16 + 40) + 2 * 16},
                                  {"lora", 2 * 8 * (4 * 32 + 2 * 56)},
                                  {"all", tables + 2 * block + 16 * 17}})
        QTest::addRow("%s %s", name, qPrintable(train)) << name << train << head + count;
    }
    // timm's resnet18 has 11,176,512 parameters without its head, of which 4,800 are BatchNorm's
    // scales.
    QTest::newRow("resnet18 all") << "resnet18" << "all" << 11'176'512 - 4800 + 5130;
    QTest::newRow("resnet18 bias") << "resnet18" << "bias" << 4800 + 5130;
    QTest::newRow("resnet18 lora")
        << "resnet18" << "lora" << 8 * (9 * (128 + 4 * 256 + 3 * 512) + 4 * (256 + 512)) + 5130;
    QTest::newRow("resnet50 last_block")
        << "resnet50" << "last_block" << 512 * (2 * 2048 + 9 * 512) + 3072 + 20'490;
  }

  void matches_the_oracle() {
    QFETCH(QString, name);
    QFETCH(QString, train);
    QFETCH(int, trainable);
    const bool is_text = name.endsWith("bert");
    Experiment experiment = on(name.toStdString(), train.toStdString());
    if (is_text)
      set_setting(experiment, "model.lora_targets", "query, key,value,output,feed_forward");
    const RunData data = load_run_data(experiment);
    const RunPlan plan = plan_run(experiment, data.summary);
    QCOMPARE(plan.model.trainable, trainable);
    const Key key = Key::from_seed(1);
    const Model model(plan.layers, data.summary.input, key, at::kCPU, {},
                      pretrained::initial_weights(*data.base, plan.layers));
    // At their starting zeros, the head and each B would hide the gradients before them.
    NamedTensors weights = in_double(data.base->weights);
    std::vector<std::pair<const Parameter*, std::vector<std::string>>> leaves;
    for (const Parameter& parameter : model.parameters()) {
      if (!parameter.trainable) continue;
      parameter.value.add_(normal(parameter.value.sizes().vec(), leaves.size()),
                           is_text ? 0.1 : 0.001);
      const std::vector<std::string> names =
          pretrained::origin_of(parameter.names[0], plan.layers, data.base->config).names;
      const auto parts = parameter.to_pytorch(parameter.value).chunk(std::ssize(names));
      for (std::size_t i = 0; i < names.size(); ++i)
        weights[names[i]] = parts[i].to(at::kDouble).contiguous().requires_grad_();
      leaves.emplace_back(&parameter, names);
    }

    const std::int64_t n = is_text ? 9 : 2;
    const Tensor batch = at::arange(n);
    const Records rows = data.train.rows(batch);
    const Tensor gradients = at::zeros({n, trainable}, at::kDouble);
    Pass evaluation;
    const Tensor outputs = model.forward(rows.x, evaluation);
    for (std::int64_t i = 0; i < n; ++i) {
      const Tensor expected = oracle(weights, rows.x[i]);
      QCOMPARE_LE(distance(outputs[i], expected.detach()), 1e-4);
      (-expected.log_softmax(0)[rows.y[i].item<std::int64_t>()]).backward();
      for (const auto& [parameter, names] : leaves) {
        std::vector<Tensor> parts;
        for (const std::string& one : names)
          parts.push_back(std::exchange(weights[one].mutable_grad(), {}));
        parameter->part_of(gradients[i]).copy_(at::cat(parts));
      }
    }
    const Tensor norms = gradients.norm(2, 1);
    const auto bound = norms.median().item<double>();
    for (const auto& [chunk_size, shards] : {std::pair(1, 2), {64, 1}}) {
      const PortableKernels kernels(shards == 1);
      const ComputeConfig compute{
          .device = "cpu", .shards = shards, .chunk_size = chunk_size, .memory_limit = 1 << 30};
      const Shards threads(compute);
      const Loss loss = find_loss("", data.summary);
      ClippedSum sum(model, data.train, loss, threads, plan.experiment, compute);
      QCOMPARE_LE(
          distance(sum.compute({&key, 0, batch}, bound).squared_norms().sum(0).sqrt() / norms,
                   at::ones({n})),
          1e-4);
      QCOMPARE_LE(distance(sum.sums().sum(0), (bound / norms).clamp_max(1).matmul(gradients)),
                  1e-3);
    }
  }

  void a_head_that_trains_first_trains_as_a_head_alone_does() {
    const auto settings = [](int steps, double share, double rate) {
      return Json{{"optimizer.name", "adam"},   {"optimizer.learning_rate", rate},
                  {"privacy.max_grad_norm", 1}, {"training.ema_decay", 0.5},
                  {"training.steps", steps},    {"model.head_share", share},
                  {"model.head_rate", 0.05}};
    };
    const Experiment alone = on("bert", "head", settings(4, 0, 0.05));
    const auto head = make_trainer(alone, load_run_data(alone));
    while (head->step()) {
    }
    const NamedTensors expected = head->weights();
    for (const char* train : {"last_block", "bias", "lora", "all"}) {
      const Experiment experiment = on("bert", train, settings(8, 0.5, 1e-3));
      const auto trainer = make_trainer(experiment, load_run_data(experiment));
      const NamedTensors start = trainer->weights();
      for (int step = 0; step < 4; ++step) trainer->step();
      for (const auto& [name, value] : trainer->weights())
        QCOMPARE_LE(distance(value, (expected.contains(name) ? expected : start).at(name)), 1e-4);
      // Adam's first step moves every weight by the learning rate.
      const Tensor before = trainer->model().values().clone();
      trainer->step();
      const Tensor moves =
          (trainer->model().values() - before).abs().slice(0, 0, -flat(expected).size(0));
      VERIFY_NEAR(moves.median().item<double>(), 1e-3, 1e-5);
    }
  }

  void a_heads_default_rate_is_tuned_and_is_never_saved_as_typed() {
    const Experiment text = on("bert", "lora", {{"model.head_share", 0.5}});
    const DataSummary data = load_run_data(text).summary;
    QCOMPARE(plan_run(text, data).experiment.model.head_rate,
             plan_run(on("bert", "head"), data).experiment.optimizer.learning_rate);
    const Experiment pictures = on("resnet18", "lora", {{"training.steps", 500}});
    QVERIFY(
        !suggestion_sweep(pictures, load_run_data(pictures).summary).experiment.model.head_rate);
  }

  void a_run_resumes_before_and_after_the_head_is_joined() {
    Bench bench;
    const Experiment experiment =
        on("bert", "lora", {{"model.head_share", 0.5}, {"model.head_rate", 0.05}});
    const auto weights = [](const RunResult& run) {
      return flat(read_safetensors(run.folder / "model.safetensors"));
    };
    const Tensor whole = weights(bench.run(experiment));
    for (const int step : {3, 4, 6}) {
      const RunResult stopped = bench.run(experiment, at_step(step, {RunCommand::Pace::stop}));
      QVERIFY(weights(bench.resume(stopped.id)).equal(whole));
    }
    StandInGpu::install();
    bench.options.device = "cuda";
    QCOMPARE_LE(distance(weights(bench.run(experiment)), whole), 1e-3);
  }

  void a_frozen_front_is_computed_once_and_changes_nothing() {
    for (const char* train : {"head", "last_block"}) {
      const Experiment experiment =
          on("bert", train, {{"optimizer.name", "sgd"}, {"optimizer.learning_rate", 1}});
      RunData data = load_run_data(experiment);
      const RunPlan plan = plan_run(experiment, data.summary);
      const Tensor kept = trained(experiment, data);
      QCOMPARE(data.features->tokens.defined(), train == std::string("last_block"));
      QVERIFY(pretrained::expected_time(plan, data.summary).features > 0);
      int passes = 0;
      const Trainer again(plan, data, choose_compute(plan, {.device = "cpu"}),
                          [&](std::string_view, double) { ++passes; });
      QCOMPARE(passes, 0);

      // This leaves room for a step on a few records, and none for the features of all.
      const std::int64_t records = train == std::string("head") ? 40'000 : 1000;
      const Tensor all = at::arange(records).remainder(data.train.size());
      data.test = {data.train.x.index_select(0, all), data.train.y.index_select(0, all),
                   data.train.lengths.index_select(0, all)};
      *data.features = {};
      QCOMPARE_LE(
          distance(trained(experiment, data, {.threads = 1, .memory_limit = 1 << 20}), kept), 1e-4);
      QVERIFY(!data.features->train.defined());
    }
  }

  void a_gpu_trains_to_the_same_weights() {
    StandInGpu::install();
    for (const char* train : {"lora", "last_block", "all"}) {
      const Experiment experiment =
          on("bert", train,
             {{"optimizer.name", "sgd"}, {"optimizer.learning_rate", 1}, {"training.steps", 3}});
      const RunData data = load_run_data(experiment);
      QCOMPARE_LE(
          distance(trained(experiment, data, {.device = "cuda"}), trained(experiment, data)), 1e-4);
    }
  }

  void an_export_is_the_model_that_was_trained_data() {
    QTest::addColumn<QString>("name");
    QTest::addColumn<QString>("train");
    QTest::newRow("bert") << "bert" << "lora";
    QTest::newRow("bert, all") << "bert" << "all";
    QTest::newRow("distilbert") << "distilbert" << "lora";
  }

  void an_export_is_the_model_that_was_trained() {
    QFETCH(QString, name);
    QFETCH(QString, train);
    Bench bench;
    const Experiment experiment = on(name.toStdString(), train.toStdString(),
                                     {{"privacy.accountant", "rdp"},
                                      {"privacy.noise_multiplier", 0.02},
                                      {"training.steps", 60},
                                      {"optimizer.learning_rate", 0.01},
                                      {"data.test", pairs_}});
    const RunResult stopped = bench.run(experiment, at_step(30, {RunCommand::Pace::stop}));
    const RunResult result = bench.resume(stopped.id);
    QCOMPARE_GT(result.evaluation.accuracy, 0.9);
    QCOMPARE(result.evaluation.loss, bench.run(experiment).evaluation.loss);
    const fs::path out = bench.scratch / "out";
    bench.write(result.id, out);
    for (const char* file : {"model.json", "config.json", "report.html"})
      QVERIFY2(!QString::fromStdString(read_file(out / file))
                    .contains(QRegularExpression("/tmp/|/home/")),
               file);

    const RunData data = load_run_data(experiment);
    const auto chances = [&](const NamedTensors& weights) {
      std::vector<Tensor> each;
      for (const Tensor& record : data.test.rows(at::arange(8)).x.unbind())
        each.push_back(oracle(in_double(weights), record).softmax(0)[1]);
      return at::stack(each);
    };
    const Tensor merged = chances(read_safetensors(out / "model.safetensors"));
    for (const fs::path& folder : {result.folder, out}) {
      const Predictions predictions = predict_file(folder, {.train = pairs_}, bench.options);
      QCOMPARE(predictions.accuracy, result.evaluation.accuracy);
      QCOMPARE_LE(distance(last_chances(predictions, 8), merged), 1e-4);
    }
    QCOMPARE(fs::exists(out / "adapter"), train == "lora");
    if (train != "lora") return;
    NamedTensors adapted = data.base->weights;
    for (const auto& [key, tensor] : read_safetensors(out / "adapter/adapter_model.safetensors"))
      adapted[key.substr(std::size("base_model.model"))] = tensor;
    QCOMPARE_LE(distance(chances(adapted), merged), 1e-4);
    QCOMPARE(parse_json(read_file(out / "adapter/adapter_config.json"))["target_modules"].size(),
             4);

    bench.write(bench.run(bench.experiment()).id, out);
    QVERIFY(!fs::exists(out / "adapter/adapter_model.safetensors") &&
            !fs::exists(out / "config.json"));
  }

  void a_release_run_refuses_a_model_that_was_tuned_on_its_data() {
    Bench bench;
    const fs::path base = write_model(bench.scratch / "base", tiny_encoder());
    Experiment experiment =
        on("bert", "lora", {{"model.pretrained", base}, {"data.public", "held_out"}});
    const RunResult first = bench.run(experiment);

    VERIFY_REFUSES(bench.write(first.id, base), "it is read by this work");
    VERIFY_REFUSES(
        bench.write(first.id, bench.scratch.write("mine/config.json", "{}").parent_path()),
        "not Noisefloor's own earlier output");
    bench.write(first.id, bench.scratch / "tuned");
    experiment.privacy.mode = "release";
    experiment.training.seed.reset();
    QCOMPARE(bench.run(experiment).status, RunResult::Status::finished);

    experiment.model.pretrained = bench.scratch / "tuned";
    VERIFY_REFUSES(bench.run(experiment), "were trained on this data");
    // Without the head, only the merged layers tell where the model came from.
    fs::copy(bench.scratch / "tuned", bench.scratch / "headless", fs::copy_options::recursive);
    NamedTensors merged = read_safetensors(bench.scratch / "tuned/model.safetensors");
    QCOMPARE(
        std::erase_if(merged, [](const auto& one) { return one.first.starts_with("classifier."); }),
        2U);
    write_safetensors(bench.scratch / "headless/model.safetensors", merged);
    Experiment headless = experiment;
    headless.model.pretrained = bench.scratch / "headless";
    VERIFY_REFUSES(bench.run(headless), "were trained on this data");
    headless.model.pretrained = base;
    QVERIFY(bench.run(headless).is_certified);
    // Its head was made for these classes, so an Explore run goes on from it.
    experiment.privacy.mode = "explore";
    experiment.training.steps = 0;
    VERIFY_NEAR(bench.run(experiment).evaluation.loss, first.evaluation.loss, 1e-5);

    for (const auto& [file, content] :
         Files{{"model.safetensors", read_file(bench.scratch / "tuned/model.safetensors")},
               {"tokenizer_config.json", R"({"do_lower_case": false})"}}) {
      write_file(write_model(base, tiny_encoder()) / file, content);
      VERIFY_REFUSES(bench.write(first.id, bench.scratch / "again"),
                     "has changed since the run began");
    }
  }

  void what_does_not_fit_is_refused() {
    const auto start = [&](const Experiment& experiment) {
      make_trainer(experiment, load_run_data(experiment));
    };
    VERIFY_REFUSES(start(on("bert", "lora", {{"model.lora_targets", "layer1"}})),
                   "may hold query, key");
    VERIFY_REFUSES(on("bert", "lora", {{"model.lora_targets", "qeury"}}), "must be one of query");
    VERIFY_REFUSES(start(on("bert", "lora", {{"model.preset", "mlp"}})),
                   "cannot go with model.pretrained");
    VERIFY_REFUSES(start(on("bert", "lora", {{"model.pretrained", nullptr}})),
                   "set model.pretrained too");
    VERIFY_REFUSES(start(on("bert", "lora", {{"data.train", nullptr}, {"data.builtin", "digits"}})),
                   "no column is of the kind");
    VERIFY_REFUSES(start(on("resnet18", "head", {{"data.builtin", "earnings"}})),
                   "reads grey or colour pictures");
    VERIFY_REFUSES(start(experiment_on(with_head(R"({"type": "first_step"})"))), "no layer type");

    const auto with = [&](const std::string& file, const std::string& content) {
      const Scratch folder;
      Files files = tiny_encoder();
      content.empty() ? void(files.erase(file)) : void(files[file] = content);
      start(on("bert", "head", {{"model.pretrained", write_model(folder / "model", files)}}));
    };
    Json config = parse_json(tiny_encoder()["config.json"]);
    config["intermediate_size"] = 41;
    VERIFY_REFUSES(with("config.json", config.dump()),
                   "is 40×16, but by config.json it should be 41×16");
    VERIFY_REFUSES(with("config.json", R"({"model_type": "gpt2"})"),
                   "timm's resnet18, resnet34 and resnet50");
    VERIFY_REFUSES(with("config.json", R"({"model_type": "bert", "hidden_size": "wide"})"),
                   "hidden_size must be a whole number");
    VERIFY_REFUSES(with("model.safetensors", ""), "can run code and is never read");
    VERIFY_REFUSES(with("model.safetensors", random_safetensors({{"other", {1}}})),
                   "it has no tensor");
    VERIFY_REFUSES(with("vocab.txt", "[UNK]\nword"), "its vocabulary has no");
    VERIFY_REFUSES(with("tokenizer.json", R"({"model": {"type": "Unigram"}})"),
                   "not BERT's WordPiece");
    VERIFY_REFUSES(with("tokenizer_config.json", R"({"do_lower_case": 3})"),
                   "not a tokenizer's file");
  }
};

NOISEFLOOR_SUITE(PretrainedTest);

}  // namespace
}  // namespace noisefloor::testing

#include "pretrained_test.moc"
