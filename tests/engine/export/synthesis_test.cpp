#include <QRegularExpression>
#include <c10/core/GradMode.h>

#include "engine/export/synthetic_table.h"
#include "engine/export/table_comparison.h"
#include "engine/privacy/statistics/noisy_ranges.h"
#include "tests/engine/workspace_fixture.h"
#include "tests/support/made_up_people.h"

namespace noisefloor::testing {
namespace {

using Rows = QList<QStringList>;

/// Orders, as a European spreadsheet saves them. The price follows the size.
std::string orders(int count) {
  std::mt19937 random(5);
  std::string text = "order_id;size;price;placed;year;weight;remark\n";
  for (int i = 0; i < count; ++i) {
    const auto size = random() % 3;
    text += fmt::format(
        "A{};{};{}.{:03},{}0 €;{:02}.{:02}.2021;{};{};a remark that only order {} has\n", i,
        std::array{"Small", "Medium", "=Large"}.at(size), 1 + 2 * size, random() % 1000,
        random() % 10, 1 + random() % 28, 1 + random() % 12, 1990 + random() % 30,
        random() % 5 == 0 ? "NA" : std::to_string(5 * (1 + random() % 200)), i);
  }
  return text;
}

Rows rows_of(const std::string& text, char separator) {
  Rows rows;
  for (const QString& line : QString::fromStdString(text).split('\n', Qt::SkipEmptyParts))
    rows << line.split(separator);
  return rows;
}

double share_of(const Rows& rows, const std::function<bool(const QStringList&)>& holds) {
  return static_cast<double>(std::ranges::count_if(rows, holds)) / static_cast<double>(rows.size());
}

class SynthesisTest : public QObject {
  Q_OBJECT

  static Experiment on(const Bench& bench, const char* name, const std::string& text,
                       const Json& settings = Json::object()) {
    Experiment made{.data = {.train = bench.scratch.write(name, text), .task = "synthesis"},
                    .training = {.seed = 1}};
    for (const auto& [key, value] : settings.items()) set_setting(made, key, value);
    return made;
  }

  static ExportFiles exported(const Bench& bench, const RunResult& result) {
    return export_files(publish(bench.workspace(), bench.workspace().run(result.id)));
  }

 private Q_SLOTS:
  void the_rows_have_the_files_spellings_and_associations() {
    const Bench bench;
    const RunResult result =
        bench.run(on(bench, "a.csv", orders(8000), {{"data.header", 1}, {"data.person", false}}));
    Rows rows = rows_of(exported(bench, result).at(synthetic_file), ';');
    QCOMPARE(rows.takeFirst(), (QStringList{"size", "price", "placed", "year", "weight"}));
    VERIFY_NEAR(static_cast<double>(rows.size()), 8000, 150);
    const QRegularExpression form(
        "^(Small|Medium|\"'=Large\");(\\d\\.)?\\d{3},\\d0 "
        "€;\\d\\d\\.\\d\\d\\.202[012];(19|20)\\d\\d;"
        "(NA|\\d*[05])$");
    for (const QStringList& row : rows)
      QVERIFY2(row.join(';').contains(form), qPrintable(row.join(';')));
    VERIFY_NEAR(share_of(rows, [](const auto& row) { return row[4] == "NA"; }), 0.2, 0.02);
    VERIFY_NEAR(share_of(rows, [](const auto& row) { return row[3].toInt() < 2000; }), 1.0 / 3,
                0.04);
    QCOMPARE_GT(
        share_of(rows, [](const auto& row) { return (row[0] == "Small") == (row[1] < "2.5"); }),
        0.9);

    const TableComparison seen =
        compare_with_real(bench.workspace(), bench.workspace().run(result.id));
    QCOMPARE_LT(seen.column_distance, 0.04);
    QCOMPARE_GT(std::min(seen.real_associations[0][1], seen.synthetic_associations[0][1]), 0.8);
    QCOMPARE_LT(std::max(seen.real_associations[0][3], seen.synthetic_associations[0][3]), 0.15);
    const auto& weights = seen.columns[4];
    QCOMPARE(weights.bins[0], "NA");
    QCOMPARE(std::llround(8000 * weights.real[0]),
             QString::fromStdString(orders(8000)).count(";NA;"));
  }

  void nothing_that_one_person_alone_has_is_exported() {
    const Bench bench;
    std::string text = "name,"s + patient_columns + patient_rows(2500, 1, 2);
    for (int i = 0; i < 400; ++i) text += "Nemo,7319428,£9876541.32,Atlantis,Zombie\n";
    Experiment experiment = as_release(on(bench, "a.csv", text, {{"data.person", "name"}}));
    const RunResult result = bench.run(experiment);
    QVERIFY(result.is_certified && result.plan.unit == "person");
    const ExportFiles files = exported(bench, result);
    for (const auto& [name, bytes] : files) {
      for (const char* secret :
           {"Nemo", "Someone", "Atlantis", "Zombie", "£", "7319428", "9876541"})
        QVERIFY2(
            name == "report.pdf" || name == weights_file || bytes.find(secret) == std::string::npos,
            (name + secret).c_str());
    }
    VERIFY_CONTAINS(files.at("report.html").c_str(), "one row of one person");
    VERIFY_NEAR(static_cast<double>(rows_of(files.at(synthetic_file), ',').size()), 2500, 300);
    QCOMPARE(bench.ledger().spent(), result.epsilon);
  }

  void a_separator_at_the_end_of_each_line_adds_no_column() {
    const Bench bench;
    const std::string text =
        QString::fromStdString(patients(2000)).replace("\n", ",\n").toStdString();
    const RunResult result = bench.run(on(bench, "a.csv", text, {{"data.header", 1}}));
    QCOMPARE(rows_of(exported(bench, result).at(synthetic_file), ',').first(),
             rows_of(patient_columns, ',').first());
  }

  void a_guessed_header_is_not_exported() {
    const Bench bench;
    for (const auto& [name, bytes] : exported(bench, bench.run(on(bench, "a.csv", patients(2000)))))
      QVERIFY2(bytes.find("dose") == std::string::npos, name.c_str());
  }

  void a_guessed_header_decides_no_bin_and_no_order() {
    const Bench bench;
    const auto encoding = [&](const std::string& header) {
      const Experiment experiment =
          on(bench, "a.csv", header + patient_rows(2000), {{"data.person", false}});
      return forecast(experiment, load_dataset(experiment.data).summary).data.encoding;
    };
    QCOMPARE(encoding("class,id,town,state\n"), encoding("age,dose,town,state\n"));
  }

  void declared_categories_and_bounds_hold() {
    const Bench bench;
    const Json schema =
        Json::array({{{"name", "town"}, {"categories", {"OSLO", "Rome", "Lima", "Kyiv"}}},
                     {{"name", "age"}, {"min", 30}, {"max", 60}},
                     {{"name", "dose"}, {"kind", "ignore"}}});
    Rows rows = rows_of(
        exported(bench, bench.run(on(bench, "a.csv", patients(1500), {{"data.schema", schema}})))
            .at(synthetic_file),
        ',');
    QCOMPARE(rows.takeFirst(), (QStringList{"age", "town", "outcome"}));
    QCOMPARE(share_of(rows,
                      [](const auto& row) { return row[0].toInt() >= 30 && row[0].toInt() <= 60; }),
             1.0);
    VERIFY_NEAR(share_of(rows, [](const auto& row) { return row[1] == "OSLO"; }), 1.0 / 3, 0.05);
  }

  void what_cannot_be_synthesized_is_refused() {
    const Bench bench;
    VERIFY_REFUSES(bench.run(on(bench, "a.csv", patients(12), {{"privacy.target_epsilon", 0.5}})),
                   "too small");
    VERIFY_REFUSES(bench.run(on(bench, "a.csv", patients(900), {{"model.preset", "mlp"}})),
                   "does not go with synthesis");
    VERIFY_REFUSES(bench.run(on(bench, "a.csv", patients(900), {{"privacy.enabled", false}})),
                   "needs noise");
    VERIFY_REFUSES(load_dataset({.builtin = "fashion-mnist-10k", .task = "synthesis"}),
                   "needs a table");
  }

  void the_clipped_sum_is_that_of_autograd_on_each_row() {
    const std::vector<std::vector<double>> shares{{0.2, 0.8}, {0.5, 0.3, 0.2, 0}, {0.1, 0.6, 0.3}};
    constexpr std::int64_t count = 24;
    Dataset data;
    data.summary = {
        .kind = DataSummary::Kind::table,
        .input = {.shape = {3}, .bins = std::make_shared<std::vector<std::vector<double>>>(shares)},
        .outputs = 1,
        .train_records = count,
        .encoding = {{"task", "synthesis"}}};
    const Tensor bins = (normal({count, 3}, 1).abs() * 100).to(at::kLong) % at::tensor({2, 4, 3});
    data.train = {bins.to(at::kFloat), at::zeros({count, 1})};
    data.test = data.train.only(at::arange(0));
    constexpr double bound = 1.9;
    const auto trainer = make_trainer(experiment_on({}, {{"privacy.noise_multiplier", 0},
                                                         {"privacy.max_grad_norm", bound},
                                                         {"optimizer.name", "sgd"},
                                                         {"optimizer.learning_rate", 1},
                                                         {"training.batch_size", count},
                                                         {"training.ema_decay", 0}}),
                                      data);
    trainer->step();
    const NamedTensors before = trainer->weights();
    trainer->step();

    const c10::AutoGradMode with_autograd(true);
    Tensor sum = at::zeros_like(flat(before));
    int clipped = 0;
    for (std::int64_t row = 0; row < count; ++row) {
      NamedTensors own;
      for (const auto& [name, value] : before) own[name] = value.to(at::kDouble).requires_grad_();
      Tensor loss = at::zeros({}, at::kDouble);
      Tensor earlier = at::zeros({0}, at::kDouble);
      for (std::int64_t i = 0; i < 3; ++i) {
        const Tensor means = at::tensor(shares[i], at::kDouble);
        Tensor logits = own[fmt::format("0.bias_{}", i)] + means.clamp_min(1e-4).log();
        if (i > 0) logits = logits + own[fmt::format("0.weight_{}", i)].mv(earlier);
        loss = loss - logits.log_softmax(0)[bins[row][i].item<std::int64_t>()];
        earlier =
            at::cat({earlier, (at::arange(means.size(0)) == bins[row][i]).to(at::kDouble) - means});
      }
      loss.backward();
      for (auto& [name, value] : own) value = value.grad();
      const auto length = flat(own).norm().item<double>();
      clipped += length > bound ? 1 : 0;
      sum += flat(own) * std::min(bound / length, 1.0);
    }
    QVERIFY(clipped > 2 && clipped < count - 2);
    QCOMPARE_LT(distance(flat(before) - flat(trainer->weights()), sum / count), 1e-4);
  }

  void ranges_are_found_at_any_size() {
    for (const auto& [mean, deviation] : {std::pair(0.0, 50.0),
                                          {40.0, 12.0},
                                          {2019.0, 6.0},
                                          {-11950.0, 200.0},
                                          {1.7e9, 3e6},
                                          {5e20, 1e20}}) {
      const Tensor drawn = (normal({5000}, 3).to(at::kDouble) * deviation + mean).round();
      CountedValues values;
      for (const double value : elements<const double>(drawn)) values.emplace_back(value, 1);
      for (int seed = 0; seed < 10; ++seed) {
        Queries queries(Key::from_seed(seed), Purpose::preparation, 8);
        const Ranges ranges = noisy_ranges(values, {}, {}, queries, 1);
        QCOMPARE_GE(ranges.counts.size(), 10U);
        double below = 0;
        for (std::size_t i = 0; i < ranges.edges.size();
             below += i < ranges.counts.size() ? ranges.counts[i] : 0, ++i)
          VERIFY_NEAR(below, (drawn < ranges.edges[i]).sum().item<double>(), 300);
      }
    }
  }
};

NOISEFLOOR_SUITE(SynthesisTest);

}  // namespace
}  // namespace noisefloor::testing

#include "synthesis_test.moc"
