#include "engine/export/results.h"

#include "engine/export/prediction.h"
#include "engine/export/report.h"
#include "engine/zoo/defaults.h"
#include "tests/engine/workspace_fixture.h"
#include "tests/support/made_up_admissions.h"

namespace noisefloor::testing {
namespace {

class ResultsTest : public QObject {
  Q_OBJECT

  /// Every default, but for a seed. Every row is protected.
  Experiment on(const std::string& table, const Json& settings = Json::object()) const {
    Experiment experiment{.data = {.train = bench_.scratch.write("own.csv", table)},
                          .training = {.seed = 1}};
    for (const auto& [key, value] : settings.items()) set_setting(experiment, key, value);
    return experiment;
  }
  Experiment on_admissions(int rows, Json settings = Json::object()) const {
    settings.emplace("data.label", "readmitted");
    settings.emplace("data.schema", parse_json(without_bill));
    return on(admissions(rows), settings);
  }
  StoredRun stored(const Experiment& experiment) const {
    return bench_.workspace().run(bench_.run(experiment).id);
  }

  /// The cells of one column of what `predict` gives for these rows.
  QStringList predicted(const fs::path& model, const std::string& rows, int column) const {
    const std::string csv =
        predict_file(model, {.train = bench_.scratch.write("new.csv", rows)}, bench_.options).csv;
    QStringList cells;
    for (const QString& line : QString::fromStdString(csv).trimmed().split('\n').mid(1))
      cells << line.section(',', column, column);
    return cells;
  }

  /// Two inputs whose sum decides the label. `written` spells the first.
  static std::string separable(int rows,
                               const std::function<std::string(int row, double value)>& written,
                               int more = 0) {
    std::mt19937 random(4);
    std::normal_distribution<double> normal;
    std::string text = "a,b,";
    for (int i = 0; i < more; ++i) text += fmt::format("x{},", i);
    text += "label\n";
    for (int row = 0; row < rows; ++row) {
      const double a = normal(random);
      const double b = normal(random);
      text += fmt::format("{},{:.3f},", written(row, a), b);
      for (int i = 0; i < more; ++i) text += fmt::format("{:.2f},", normal(random));
      text += 3 * a + b > 0 ? "1\n" : "0\n";
    }
    return text;
  }

  Bench bench_;

 private Q_SLOTS:
  void the_default_finds_a_rare_outcome_and_its_causes() {
    const StoredRun run = stored(on_admissions(20'000, {{"data.group", "ward"}}));
    QCOMPARE(run.entry.model, "additive");
    const Results results = results_of(run);
    const Scores& scores = results.scores;
    QCOMPARE(headline_of(scores).name, "AUC");
    // A straight line in each column reaches about 0.73 here.
    QCOMPARE_GT(scores.auc.value, 0.78);
    QCOMPARE_LT(scores.loss.value, 0.83 * scores.guess_loss.value);
    VERIFY_NEAR(mean_risk(scores.risks) / (1 - scores.guess_accuracy.value), 1, 0.1);
    QCOMPARE_GT(scores.class_accuracy[1].value, 0.25);
    QCOMPARE(weakness_of(scores, results.data), "");
    QCOMPARE(describe_groups(scores, results.data).size(), 4U);

    std::map<std::string, ColumnEffect> effects;
    for (const ColumnEffect& effect : results.effects) effects[effect.name] = effect;
    // The true effects have these standard deviations.
    VERIFY_NEAR(effects["prior"].importance, 0.82, 0.2);
    VERIFY_NEAR(effects["sodium"].importance, 0.75, 0.15);
    VERIFY_NEAR(effects["ward"].importance, 0.35, 0.1);
    QCOMPARE_LT(effects["shoe"].importance + effects["admitted"].importance, 0.3);

    // A curve is what `predict` does when only that column changes.
    const ColumnEffect& sodium = effects["sodium"];
    std::string rows = "prior,sodium,ward,admitted,shoe\n";
    for (const double value : sodium.values) rows += fmt::format("1,{},B,2021-05-05,40\n", value);
    const QStringList risks = predicted(run.folder, rows, -1);
    for (int i = 1; i < risks.size(); ++i)
      VERIFY_NEAR(logit(risks[i].toDouble()) - logit(risks[0].toDouble()),
                  sodium.curves[0][i] - sodium.curves[0][0], 1e-3);
  }

  void the_rate_follows_the_budget_and_is_not_saved() {
    const Experiment experiment = on_admissions(3000);
    const DataSummary exact = load_dataset(experiment.data).summary;
    const auto [data, plan] = forecast(experiment, exact);
    Experiment saved = with_size_independent_defaults(experiment, data);
    QVERIFY(!saved.optimizer.learning_rate && !saved.privacy.max_grad_norm);
    saved.privacy.target_epsilon = 1;
    QCOMPARE_LT(*forecast(saved, exact).plan.experiment.optimizer.learning_rate,
                *plan.experiment.optimizer.learning_rate / 2);
  }

  void the_settings_that_an_edited_preset_keeps_do_not_follow_the_records() {
    for (const char* preset : {"", "additive", "linear", "mlp"}) {
      Experiment experiment = on_admissions(3000);
      experiment.model.preset = preset;
      auto [data, plan] = forecast(experiment, load_dataset(experiment.data).summary);
      const Experiment first = with_presets_settings(experiment, data);
      data.train_records = 700'000;
      data.class_shares = {0.6, 0.4};
      data.encoding["columns"][1]["kind"] = "ignore";
      QVERIFY(with_presets_settings(experiment, data) == first);

      // The edited model is still trained as the preset would be.
      experiment = first;
      experiment.model = {.layers = model_layers(experiment, data)};
      QCOMPARE_GT(*with_defaults(experiment, data).privacy.max_grad_norm, 2);
    }
  }

  void codes_for_unknown_do_not_erase_a_column_data() {
    QTest::addColumn<int>("every");
    QTest::addColumn<QString>("code");
    QTest::addColumn<QString>("declared");
    QTest::addColumn<double>("least");
    for (const char* declared : {"nothing", "all"}) {
      QTest::addRow("a few, %s public", declared) << 200 << "999999999" << declared << 0.98;
      QTest::addRow("a sixth, %s public", declared) << 6 << "-999" << declared << 0.93;
    }
  }

  void codes_for_unknown_do_not_erase_a_column() {
    QFETCH(int, every);
    QFETCH(QString, code);
    QFETCH(QString, declared);
    QFETCH(double, least);
    const auto written = [&](int row, double value) {
      return row % every == 0 ? code.toStdString() : fmt::format("{:.1f}", 50 + 10 * value);
    };
    QCOMPARE_GT(bench_.run(on(separable(5000, written), {{"data.public", declared.toStdString()}}))
                    .evaluation.auc,
                least);
  }

  void wide_tables_and_columns_of_many_categories_are_learnt() {
    const auto plain = [](int, double value) { return fmt::format("{:.3f}", value); };
    QCOMPARE_GT(bench_.run(on(separable(5000, plain, 200))).evaluation.auc, 0.93);
    // Half of the rows have one of a few common codes, and the others one of thousands.
    const auto coded = [](int row, double value) {
      return row % 2 == 0 ? fmt::format("C{:.0f}", 2 * value)
                          : fmt::format("R{}", row * 7919 % 6007);
    };
    const RunResult result = bench_.run(on(separable(12'000, coded), {{"data.person", false}}));
    QCOMPARE_GT(result.evaluation.auc, 0.84);
    QCOMPARE_LT(result.plan.model.trainable, 200);
  }

  void regression_is_in_the_labels_units_and_releases_a_grid() {
    const StoredRun run = stored(on(admissions(8000), {{"data.label", "bill"},
                                                       {"data.schema", parse_json(without_outcome)},
                                                       {"data.group", "ward"}}));
    // What cannot be learnt is even over 1,000, and so has a deviation of 289.
    VERIFY_NEAR(run.evaluation.rmse, 400, 120);
    VERIFY_NEAR(run.evaluation.guess_rmse, 1620, 100);
    QCOMPARE(run.evaluation.group_rmse.size(), 4U);
    const Scores& noisy = **run.scores;
    VERIFY_NEAR(noisy.rmse.value, run.evaluation.rmse, 1.5 * noisy.rmse.margin);
    QCOMPARE(beats_a_guess(noisy), true);
    double near = 0;
    double all = 0;
    for (std::int64_t x = 0; x < std::ssize(noisy.grid.counts); ++x) {
      for (std::int64_t y = 0; y < std::ssize(noisy.grid.counts); ++y) {
        all += noisy.grid.counts[x][y];
        near += std::abs(x - y) <= 1 ? noisy.grid.counts[x][y] : 0;
      }
    }
    VERIFY_NEAR(all / run.evaluation.units, 1, 0.15);
    QCOMPARE_GT(near / all, 0.9);
  }

  void a_label_that_cannot_be_learnt_is_reported() {
    const StoredRun run =
        stored(on(admissions(4000), {{"data.label", "shoe"}, {"data.task", "regression"}}));
    VERIFY_CONTAINS(report_text(make_report(publish(run))).c_str(), "no better than a guess");
    QCOMPARE(result_to_json(run)["beats_a_guess"], false);
  }

  void class_weights_find_more_and_keep_the_probabilities_and_epsilon() {
    const Json linear{{"model.preset", "linear"}};
    const RunResult plain = bench_.run(on_admissions(10'000, linear));
    const RunResult balanced = bench_.run(
        on_admissions(10'000, {{"model.preset", "linear"}, {"training.balance_classes", true}}));
    QCOMPARE(balanced.history, plain.history);
    QCOMPARE_GT(balanced.evaluation.class_accuracy[1], plain.evaluation.class_accuracy[1] + 0.3);
    VERIFY_NEAR(mean_risk(balanced.evaluation.risks) / (1 - balanced.evaluation.guess_accuracy), 1,
                0.2);
    QCOMPARE(bench_.run(on_admissions(3000, {{"training.class_weights", {1, 4}}})).threshold, 0.2);
    VERIFY_REFUSES(bench_.run(on_admissions(3000, {{"training.class_weights", {1, 2, 3}}})),
                   "has 3 numbers, but there are 2 classes");
  }

  void a_weighted_gradient_is_clipped_like_any_other() {
    const RunData data = random_data(40, {5});
    const auto step = [&](const Json& weights) {
      const auto trainer = make_trainer(
          experiment_on(one_linear_layer(),
                        {{"training.class_weights", weights}, {"privacy.max_grad_norm", 0.5}}),
          data);
      const Tensor one = at::tensor({3}, at::kLong);
      return trainer->replica()
          .clipped_sum({.units = one, .max_grad_norm = 50})
          .sums.sum(0)
          .norm()
          .item<double>();
    };
    VERIFY_NEAR(step({3, 3, 3}) / step({1, 1, 1}), 3, 1e-4);
    VERIFY_NEAR(step({1000, 1000, 1000}), 50, 1e-3);
  }

  void a_threshold_is_saved_and_a_certified_one_comes_from_the_release() {
    Experiment experiment = on_admissions(6000);
    experiment.training.seed.reset();
    const Workspace workspace = bench_.workspace();
    const std::string explored = bench_.run(experiment).id;
    set_threshold(workspace, explored, 0.0123);
    VERIFY_CONTAINS(reason_to_train_again(workspace.run(explored)).c_str(),
                    "it is not carried over");
    VERIFY_REFUSES(set_threshold(workspace, explored, 1), "between 0 and 1");

    const StoredRun run = stored(as_release(as_steered(workspace.run(explored))));
    const Results results = results_of(run);
    QVERIFY(results.is_noisy && results.scores.risks.noise > 0 && results.scores.auc.margin > 0);
    QCOMPARE(run.threshold, default_threshold((*run.scores)->risks));
    QCOMPARE(run.evaluation.risks.positives, (*run.scores)->risks.positives);

    set_threshold(workspace, run.entry.id, 0.03);
    const fs::path out = bench_.scratch / "export";
    bench_.write(run.entry.id, out);
    const Json card = parse_json(read_file(out / model_card_file));
    QVERIFY(card["privacy"]["certified"] == true && card["scores"]["threshold"] == 0.03);
    const std::string rows = admissions(300, 9);
    for (const fs::path& model : {out, run.folder}) {
      const QStringList calls = predicted(model, rows, -3);
      const QStringList risks = predicted(model, rows, -1);
      QVERIFY(calls.contains("\"yes\"") && calls.contains("\"no\""));
      for (int i = 0; i < calls.size(); ++i) {
        // A risk that is printed as the threshold may lie on either side of it.
        if (risks[i] != "0.03") QCOMPARE(calls[i] == "\"yes\"", risks[i].toDouble() > 0.03);
      }
    }
    const QString report = QString::fromStdString(read_file(out / "report.html"));
    for (const char* part :
         {"a guess scores 0.5", "probability of 3%", "<title>ROC<", "<title>Calibration<",
          "<title>Precision against recall<", "<title>Importance<", "Effect of \"sodium\""})
      VERIFY_CONTAINS(report, part);
  }

  void predictions_keep_every_identifier() {
    const StoredRun run = stored(on_admissions(3000));
    const std::string rows =
        "Patient No,prior,sodium,ward,admitted,shoe,note,admission "
        "id,email\n007,1,140,B,2021-05-05,40,x,A1,a@b.c\n";
    VERIFY_CONTAINS(
        predict_file(run.folder, {.train = bench_.scratch.write("new.csv", rows)}, bench_.options)
            .csv.c_str(),
        R"("line 2","A1","007","a@b.c","no",)");
  }

  void arrays_of_whole_floats_and_of_counts_are_not_misread() {
    const Tensor x = normal({1500, 3}, 1);
    const Tensor y = (150 + 40 * x.select(1, 0)).round();
    const auto arrays = [&](const Tensor& inputs, const char* input_type, const Tensor& labels,
                            const char* label_type) {
      return Experiment{
          .data = {.train = write_zip(bench_.scratch / "a.npz",
                                      {{"x.npy", npy(input_type, "(1500, 3)", bytes_of(inputs))},
                                       {"y.npy", npy(label_type, "(1500,)", bytes_of(labels))}})},
          .training = {.seed = 1}};
    };
    QCOMPARE_LT(bench_.run(arrays(x, "<f4", y, "<f4")).evaluation.rmse, 8);
    VERIFY_REFUSES(bench_.run(arrays(x, "<f4", y.to(at::kLong), "<i8")),
                   R"(set data.task to "regression")");

    const Tensor counts = (50 + 15 * x).clamp_min(0).to(at::kLong);
    Experiment experiment =
        arrays(counts, "<i8", (counts.select(1, 0) > counts.select(1, 1)).to(at::kLong), "<i8");
    VERIFY_REFUSES(bench_.run(experiment), R"(set data.integers to "numbers" or "tokens")");
    experiment.data.integers = "numbers";
    const RunResult result = bench_.run(experiment);
    QCOMPARE_GT(result.evaluation.accuracy, 0.93);
    QCOMPARE(predict_file(result.folder, experiment.data, bench_.options).rows, 1500);
  }
};

NOISEFLOOR_SUITE(ResultsTest);

}  // namespace
}  // namespace noisefloor::testing

#include "results_test.moc"
