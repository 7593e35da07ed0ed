#include <set>

#include <QImage>

#include "engine/data/load.h"
#include "engine/privacy/statistics/noisy_ramps.h"
#include "engine/privacy/statistics/noisy_scale.h"
#include "engine/privacy/statistics/noisy_scores.h"
#include "engine/privacy/statistics/preparation.h"
#include "engine/training/planning.h"
#include "tests/engine/data_files.h"
#include "tests/engine/fixtures.h"
#include "tests/support/made_up_people.h"

namespace noisefloor::testing {
namespace {

/// A question as it was put, and its answer.
struct Exchange {
  Queries::Counts exact;
  double sensitivity = 1;
  double share = 0;
  std::vector<double> sums;
  Queries::Selection selection;
};

/// Keeps its exchanges. Given earlier ones, it repeats their answers, which holds the noise fixed.
class Transcript final : public Queries {
 public:
  Transcript(std::int64_t seed, const Transcript* earlier = nullptr)
      : Queries(Key::from_seed(seed), Purpose::preparation, 1.5, 1e-6), earlier_(earlier) {}

  std::vector<double> sums(std::vector<double> exact, double sensitivity, double share) override {
    Exchange exchange{.sensitivity = sensitivity, .share = share};
    for (std::size_t i = 0; i < exact.size(); ++i) exchange.exact[std::to_string(i)] = exact[i];
    exchange.sums = Queries::sums(exact, sensitivity, share);
    return keep(exchange).sums;
  }

  Selection select(const Counts& exact, double share, double delta_share, int most) override {
    return keep({.exact = exact,
                 .share = share,
                 .selection = Queries::select(exact, share, delta_share, most)})
        .selection;
  }

  /// The most that a question moved, as a multiple of its sensitivity; infinite if they differ.
  double greatest_move() const {
    if (exchanges_.size() != earlier_->exchanges_.size()) return INFINITY;
    double greatest = 0;
    for (auto other = earlier_->exchanges_.begin(); const Exchange& own : exchanges_) {
      if (own.share != other->share || own.sensitivity != other->sensitivity) return INFINITY;
      Counts moves = own.exact;
      for (const auto& [name, count] : (other++)->exact) moves[name] -= count;
      double squares = 0;
      for (const auto& [name, move] : moves) squares += move * move;
      greatest = std::max(greatest, std::sqrt(squares) / own.sensitivity);
    }
    return greatest;
  }

 private:
  const Exchange& keep(Exchange exchange) {
    exchanges_.push_back(std::move(exchange));
    return (earlier_ != nullptr ? earlier_ : this)->exchanges_.at(exchanges_.size() - 1);
  }

  const Transcript* earlier_;
  std::vector<Exchange> exchanges_;
};

/// How many distinct units of `a` are not units of `b`, with the same rows, on the same side.
std::size_t units_apart(const Dataset& a, const Dataset& b) {
  const auto units = [](const Dataset& data) {
    std::multiset<std::string> all;
    for (const Records* split : {&data.train, &data.test}) {
      for (std::int64_t i = 0; i < split->units(); ++i) {
        const auto start = [&](std::int64_t unit) {
          return split->starts.defined() ? elements<const std::int64_t>(split->starts)[unit] : unit;
        };
        all.insert((split == &data.train ? "0" : "1") +
                   bytes_of(split->x.slice(0, start(i), start(i + 1))) +
                   bytes_of(split->y.slice(0, start(i), start(i + 1))));
      }
    }
    return all;
  };
  std::vector<std::string> apart;
  std::ranges::set_symmetric_difference(units(a), units(b), std::back_inserter(apart));
  return apart.size();
}

class SensitivityTest : public QObject {
  Q_OBJECT

  /// A cell that is as unlike the others as it can be.
  std::string wild() {
    return std::array{"1e300", "-1e-300", "0",          "",    "Atlantis",
                      "OSLO.", "ILL",     "1999-12-31", "0.5", "none"}
        .at(random_() % 10);
  }

  std::string wild_row() { return fmt::format("{},{},{},{}\n", wild(), wild(), wild(), wild()); }

  /// Puts `more` between two lines of `text`, after the first.
  std::string with_lines(std::string text, const std::string& more) {
    return text.insert(text.find('\n', random_() % text.size()) + 1, more);
  }

  std::string npz(const char* name, const Entries& arrays) {
    return write_zip(scratch_ / name, arrays);
  }

  /// Files of this kind, with one more unit or without.
  DataSpec files(const QString& kind, bool has_more) {
    const auto table = [&](const char* name, const std::string& text, const std::string& more) {
      return scratch_.write(name, has_more ? with_lines(text, more) : text);
    };
    if (kind == "table")
      return {.train = table("a.csv", patients(500), wild_row()), .group = "town"};
    if (kind == "test file") {
      return {.train = scratch_.write("a.csv", patients(400)),
              .test = table("b.csv", patients(100, 2), wild_row()),
              .label = "dose"};
    }
    if (kind == "persons") {
      std::string rows;
      for (int i = 0; i < 30; ++i) rows += "Nemo," + wild_row();
      return {.train = table("a.csv", "name,"s + patient_columns + patient_rows(300, 1, 3), rows)};
    }
    if (kind == "ticks") {
      // Rows that differ only in which box is ticked. The added one comes first.
      std::string text = has_more ? "a,b,c,label\nx,,,1\n" : "a,b,c,label\n";
      for (int i = 0; i < 900; ++i)
        text += fmt::format("{},{}\n", std::array{"x,,", ",x,", ",,x"}.at(i % 3), i % 2);
      return {.train = scratch_.write("a.csv", text), .label = "label"};
    }
    if (kind == "test keys") {
      std::string train = has_more ? "{\"zip\": 1, \"size\": 2, \"label\": 0}\n" : "";
      std::string test;
      for (int i = 0; i < 400; ++i) {
        train += fmt::format("{{\"size\": {}, \"label\": {}}}\n", i % 97, i % 2);
        test += fmt::format("{{\"size\": {}, \"zip\": 7, \"label\": {}}}\n", i % 89, i % 2);
      }
      return {.train = scratch_.write("a.jsonl", train), .test = scratch_.write("b.jsonl", test)};
    }
    std::string text = kind == "dates" ? "when,year,label\n" : kind == "text" ? "label,text\n" : "";
    for (int i = 0; i < 500; ++i) {
      text += kind == "survey" ? fmt::format("{},{}\n", "abc"[i % 3], i % 2)
              : kind == "dates"
                  ? fmt::format("{}/{}/2021,{},{}\n", 1 + i % 28, 1 + i % 12, 2015 + i % 7, i % 2)
              : kind == "text" ? fmt::format("{},a text of number {} and more\n", "ab"[i % 2], i)
                               : fmt::format(R"({{"size": {}, "label": {}}})"
                                             "\n",
                                             i * 37 % 101, i % 2);
    }
    if (kind == "survey") return {.train = table("a.csv", text, "a,0\n")};
    if (kind == "dates")
      return {.train = table("a.csv", text, fmt::format("31/12/1066,{},{}\n", wild(), wild()))};
    if (kind == "text") return {.train = table("a.csv", text, wild() + ",x\n")};
    if (kind == "keys")
      return {.train = table("a.jsonl", text,
                             R"({"a": {"secret": 1}, "zip": "x", "label": 7})"
                             "\n")};
    return kind == "pictures" ? pictures(has_more) : arrays(kind == "tokens", has_more);
  }

  DataSpec arrays(bool are_tokens, bool has_more) {
    const std::int64_t n = has_more ? 401 : 400;
    const Tensor x = normal({401, 3}, 1).abs().mul(100).to(are_tokens ? at::kInt : at::kFloat);
    const Tensor y =
        are_tokens ? at::arange(401).remainder(3).to(at::kFloat) : normal({401}, 2) * 1000 + 5e4;
    x[400].fill_(9e6);
    y[400].fill_(are_tokens ? 2.5 : -1e30);
    return {.train =
                npz("a.npz",
                    {{"x.npy", npy(are_tokens ? "<i4" : "<f4", fmt::format("({}, 3)", n),
                                   bytes_of(x.slice(0, 0, n)))},
                     {"y.npy", npy("<f4", fmt::format("({},)", n), bytes_of(y.slice(0, 0, n)))}})};
  }

  DataSpec pictures(bool has_more) {
    fs::remove_all(scratch_ / "set/odd");
    for (int i = 0; i < 200 && !fs::exists(scratch_ / "set/b/199.png"); ++i) {
      QImage image(6, 5, QImage::Format_RGB32);
      image.fill(QColor(i, i, i));
      scratch_.write(fmt::format("set/{}/{}.png", "ab"[i % 2], i), saved(image, "PNG"));
    }
    QImage large(static_cast<int>(3 + random_() % 300), 40, QImage::Format_RGB32);
    large.fill(Qt::red);
    if (has_more) scratch_.write("set/odd/one.png", saved(large, "PNG"));
    return {.train = scratch_ / "set"};
  }

  Scratch scratch_;
  std::mt19937 random_{11};

 private Q_SLOTS:
  void one_unit_moves_no_query_past_its_sensitivity_data() {
    QTest::addColumn<QString>("kind");
    QTest::addColumn<bool>("synthesizes");
    for (const char* kind : {"table", "test file", "persons", "survey", "ticks", "test keys",
                             "dates", "text", "keys", "targets", "tokens", "pictures"})
      QTest::newRow(kind) << kind << false;
    for (const char* kind : {"table", "persons", "survey", "ticks", "dates", "text", "keys"})
      QTest::addRow("synthesis of %s", kind) << kind << true;
  }

  void one_unit_moves_no_query_past_its_sensitivity() {
    QFETCH(QString, kind);
    QFETCH(bool, synthesizes);
    const auto described = [&](bool has_more, Transcript& queries) {
      DataSpec spec = files(kind, has_more);
      if (synthesizes) spec.task = "synthesis";
      const Dataset read = load_dataset(spec);
      // This stands for the noisy count, which only synthesis reads.
      DataSummary prepared{.train_records = kind == "persons" ? 300 : 500};
      query_contributions(*read.summary.contributions, queries, {.epsilon = 3, .fits_ramps = true},
                          prepared);
      prepared.encoding["input_shape"] = prepared.input.shape;
      prepared.train_records = read.summary.train_records + read.summary.test_records;
      return encode_as(read, prepared);
    };
    std::int64_t all_added = 0;
    for (int seed = 0; seed < 8; ++seed) {
      Transcript first(seed);
      const Dataset without = described(false, first);
      Transcript second(seed, &first);
      const Dataset with = described(true, second);
      // A row with no label is left out, and then moves nothing.
      const std::int64_t added = with.summary.train_records - without.summary.train_records;
      QVERIFY(added == 0 || added == 1);
      all_added += added;
      VERIFY_NEAR(second.greatest_move(), static_cast<double>(added), 1e-9);
      QCOMPARE(with.summary.encoding, without.summary.encoding);
      if (const TableRamps& ramps = with.summary.input.ramps)
        QCOMPARE(ramps_to_json(*ramps), ramps_to_json(*without.summary.input.ramps));
      QCOMPARE(with.summary.class_shares, without.summary.class_shares);
      QCOMPARE(with.summary.classes, without.summary.classes);
      QCOMPARE(with.summary.groups, without.summary.groups);
      QCOMPARE_LE(units_apart(with, without), 1U);
    }
    QCOMPARE_GE(all_added, 4);
  }

  void one_unit_moves_no_score_past_its_sensitivity() {
    for (int seed = 0; seed < 60; ++seed) {
      const ScoredTask task{.classes = std::array{0, 2, 5}.at(seed % 3),
                            .tokens = seed % 6 == 3 ? 50 : 0,
                            .groups = seed % 4,
                            .units = 100,
                            .target_mean = 0,
                            .threshold = NAN,
                            .corrects = seed % 3 != 2 && seed % 5 < 3};
      const auto outcome = [&](double weight) {
        const auto number = [&] {
          return std::array{0.3, 7.0, 1e300, std::nan("")}.at(random_() % 4);
        };
        const auto below = [&](std::int64_t end) {
          return static_cast<std::int64_t>(random_() % std::max<std::int64_t>(end, 1));
        };
        return Outcome{weight,
                       number(),
                       number(),
                       below(task.classes),
                       below(task.classes),
                       number() - 3,
                       below(task.groups + 1) - 1,
                       number() - 1,
                       number(),
                       number()};
      };
      std::vector<Outcome> outcomes(100);
      for (Outcome& one : outcomes) one = outcome(1);
      Transcript first(seed);
      noisy_scores(outcomes, task, first);
      const int rows = 1 + seed % 7;
      for (int i = 0; i < rows; ++i) outcomes.push_back(outcome(1.0 / rows));
      Transcript second(seed, &first);
      noisy_scores(outcomes, task, second);
      QCOMPARE_LE(second.greatest_move(), 1 + 1e-9);
      QCOMPARE_GT(second.greatest_move(), 0.3);
    }
  }

  void one_unit_moves_no_histogram_of_the_ramps_past_its_sensitivity() {
    for (int seed = 0; seed < 20; ++seed) {
      std::vector<double> values(seed % 2 == 0 ? 100 : 3000);
      for (double& value : values) value = std::normal_distribution()(random_);
      Transcript first(seed);
      const Ramps without = noisy_ramps(values, static_cast<double>(values.size()), first, 1);
      values.push_back(std::array{0.0, 0.37, -3e38, 12.0}.at(seed / 2 % 4));
      Transcript second(seed, &first);
      QCOMPARE(noisy_ramps(values, static_cast<double>(values.size() - 1), second, 1).knots,
               without.knots);
      QCOMPARE_LE(second.greatest_move(), 1 + 1e-9);
      QCOMPARE_GE(second.greatest_move(), 0.7);
    }
  }

  void answers_have_the_stated_noise_and_no_more_budget() {
    Queries queries(Key::from_seed(1), Purpose::preparation, 3, 0.02);
    const Tensor answers =
        at::tensor(queries.sums(std::vector<double>(40'000, 7), 2, 0.25), at::kDouble);
    VERIFY_NEAR(answers.mean().item<double>(), 7, 0.25);
    VERIFY_NEAR(answers.std().item<double>(), 2 * 3 / std::sqrt(0.25), 0.15);
    Queries::Counts singles;
    for (int i = 0; i < 40'000; ++i) singles[std::to_string(i)] = 1;
    // Half of δ = 0.02 lets one in a hundred through.
    VERIFY_NEAR(static_cast<double>(queries.select(singles, 0.5, 0.5).counts.size()), 400, 70);
    QVERIFY_THROWS_EXCEPTION(std::logic_error, queries.sums({0}, 1, 0.26));
    QVERIFY_THROWS_EXCEPTION(std::logic_error, queries.select(singles, 0.1, 0.51));

    // The chance of each count falls by e^ε from one to the next.
    std::map<std::int64_t, double> seen;
    for (std::uint32_t i = 0; i < 40'000; ++i) ++seen[noisy_count(10, 0.5, Key::from_seed(2), i)];
    for (const std::int64_t far : {8, 9, 11, 12})
      VERIFY_NEAR(std::log(seen[far + (far < 10 ? 1 : -1)] / seen[far]), 0.5, 0.08);
  }

  void margins_hold_nineteen_times_in_twenty() {
    std::vector<Outcome> outcomes;
    for (int i = 0; i < 2000; ++i) {
      const double odds = (i % 2 == 0 ? -1 : 1) + normal({1}, i).item<double>();
      outcomes.push_back({.label = i % 2, .guess = odds > 0 ? 1 : 0, .output = odds});
    }
    const auto right =
        static_cast<double>(std::ranges::count_if(outcomes, &Outcome::is_right)) / 2000;
    int inside = 0;
    for (int seed = 0; seed < 400; ++seed) {
      Queries queries(Key::from_seed(seed), Purpose::scores, 2);
      const Scores scores = *noisy_scores(outcomes, {.classes = 2, .units = 2000}, queries);
      inside += std::abs(scores.accuracy.value - right) < scores.accuracy.margin ? 1 : 0;
      // Two unit Gaussians that are 2 apart have an AUC of Φ(√2).
      VERIFY_NEAR(scores.auc.value, 0.921, 0.02 + 2 * scores.auc.margin);
    }
    VERIFY_NEAR(inside, 380, 14);
    Queries loud(Key::from_seed(1), Purpose::scores, 100);
    const Score withheld = noisy_scores(outcomes, {.classes = 2, .units = 2000}, loud)->accuracy;
    QVERIFY(std::isnan(withheld.value) && withheld.margin > 0.05);
  }

  void scales_are_found_at_any_size() {
    for (const auto& [mean, deviation] : {std::pair(0.0, 1.0),
                                          {40.0, 12.0},
                                          {2019.0, 3.0},
                                          {-119.5, 2.0},
                                          {1.7e9, 3e6},
                                          {3e-5, 1e-5}}) {
      const Tensor values = normal({5000}, 3).to(at::kDouble) * deviation + mean;
      for (int seed = 0; seed < 10; ++seed) {
        Queries queries(Key::from_seed(seed), Purpose::preparation, 8);
        const Scale scale = noisy_scale(elements<const double>(values), 5000, queries, 1).value();
        VERIFY_NEAR(scale.mean, mean, 0.3 * deviation);
        VERIFY_NEAR(std::log(scale.deviation / deviation), 0, 0.4);
      }
    }
  }
};

NOISEFLOOR_SUITE(SensitivityTest);

}  // namespace
}  // namespace noisefloor::testing

#include "sensitivity_test.moc"
