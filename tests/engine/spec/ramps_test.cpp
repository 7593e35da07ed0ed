#include "engine/spec/ramps.h"

#include <random>

#include "tests/support/testing.h"

namespace noisefloor::testing {
namespace {

GridWeights weighed(const std::vector<double>& values) {
  std::vector<double> points;
  for (int i = 0; i <= 600; ++i) points.push_back(i / 50.0);
  GridWeights weights(points);
  for (const double value : values) weights.add(value);
  return weights;
}

class RampsTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void knots_are_quantiles_and_means_are_those_of_the_values() {
    std::mt19937 random(1);
    std::vector<double> values(20'000);
    for (double& value : values) value = -std::log1p(-static_cast<double>(random()) / 0x1p32);
    const Ramps ramps = quantile_ramps(weighed(values));
    QCOMPARE(ramps.means.size(), 16U);
    QCOMPARE(ramps.scale, 0.5);
    for (std::size_t i = 1; i < 16; ++i)
      VERIFY_NEAR(-std::expm1(-ramps.knots[i]), static_cast<double>(i) / 16, 0.02);

    std::vector<double> weights(16);
    for (double& weight : weights) weight = 1 + static_cast<double>(random() % 9) / 8;
    double sum = 0;
    double squares = 0;
    for (const double value : values) {
      double output = 0;
      for (std::size_t i = 0; i < 16; ++i) {
        const double risen = (value - ramps.knots[i]) / (ramps.knots[i + 1] - ramps.knots[i]);
        output += weights[i] * (std::clamp(risen, 0.0, 1.0) - ramps.means[i]) * ramps.scale;
      }
      sum += output;
      squares += output * output;
    }
    VERIFY_NEAR(sum / 20'000, 0, 1e-9);
    VERIFY_NEAR(ramps.variance(weights) / (squares / 20'000), 1, 0.03);
  }

  void a_value_that_fills_most_rows_leaves_knots_for_the_others() {
    std::vector<double> values(9000, 0.0);
    for (int i = 0; i < 1000; ++i) values.push_back(2 + i / 500.0);
    const Ramps ramps = quantile_ramps(weighed(values));
    QCOMPARE(ramps.knots[0], 0);
    QCOMPARE_GE(std::ranges::count_if(ramps.knots, [](double knot) { return knot > 1.9; }), 10);
    QCOMPARE(quantile_ramps(weighed({3, 3, 3})).means.size(), 1U);
  }

  void a_damaged_entry_is_refused() {
    VERIFY_REFUSES(
        ramps_in(parse_json(R"({"ramps": [{"knots": [1, 1], "means": [0], "scale": 1}]})")),
        "input 1 need rising knots");
  }
};

NOISEFLOOR_SUITE(RampsTest);

}  // namespace
}  // namespace noisefloor::testing

#include "ramps_test.moc"
