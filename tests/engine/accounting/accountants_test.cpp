#include <algorithm>
#include <random>

#include "engine/accounting/accountant.h"
#include "engine/accounting/gdp.h"
#include "engine/accounting/normal.h"
#include "engine/accounting/rdp.h"
#include "engine/accounting/risk.h"
#include "engine/base/text.h"
#include "tests/support/testing.h"

namespace noisefloor {
namespace {

constexpr std::array accountants{Accountant::prv, Accountant::rdp, Accountant::gdp};

/// δ(ε) of one sampled step, in closed form: the best test is a threshold on the output.
double one_step_delta(double sigma, double q, double epsilon) {
  const double x = sigma * sigma * std::log((std::exp(epsilon) - 1 + q) / q) + 0.5;
  return q * normal_tail((x - 1) / sigma) - (std::exp(epsilon) - 1 + q) * normal_tail(x / sigma);
}

class AccountantsTest : public QObject {
  Q_OBJECT

  double log_uniform(double least, double most) {
    return least * std::pow(most / least, std::uniform_real_distribution()(random_));
  }
  Phase random_phase() {
    return {log_uniform(0.6, 20), log_uniform(1e-3, 0.7), std::llround(log_uniform(2, 3000))};
  }

  std::mt19937_64 random_{2024};

 private Q_SLOTS:
  void agree_with_the_reference_data() {
    QTest::addColumn<QStringList>("row");
    const QString text =
        QString::fromStdString(read_file(NOISEFLOOR_SOURCE "/tests/data/accounting-reference.csv"));
    for (const QString& line : text.split('\n', Qt::SkipEmptyParts).sliced(1))
      QTest::newRow(qPrintable(line.left(32))) << line.split(',');
  }

  void agree_with_the_reference() {
    QFETCH(QStringList, row);
    const History history = parse_history(row[0].toStdString());
    const double delta = row[1].toDouble();
    const double true_lower = row[2].toDouble();
    const double pld_upper = row[3].toDouble();
    constexpr double printed = 1e-7;  // The table has eight digits.

    const PrvResult prv = prv_epsilon(history, delta);
    QCOMPARE_GE(prv.epsilon, true_lower);
    QCOMPARE_LE(prv.epsilon, pld_upper + std::max(0.001, 0.001 * pld_upper));
    QCOMPARE(prv.note, "");
    const double lower = prv_epsilon_lower(history, delta);
    QCOMPARE_LE(lower, std::min(prv.epsilon, pld_upper * (1 + printed)));
    QCOMPARE_GE(lower, prv.epsilon * 0.999);
    QCOMPARE_GE(epsilon(history, delta, Accountant::prv, Effort::preview), lower);
    QCOMPARE_LE(prv_delta(history, prv.epsilon), delta * 1.01);
    if (prv.epsilon > 0) QCOMPARE_GE(prv_delta(history, lower), delta);

    const double rdp = epsilon(history, delta, Accountant::rdp);
    QCOMPARE_GE(rdp, prv.epsilon);
    QCOMPARE_LE(rdp, std::min(row[4].toDouble(), row[5].toDouble()) * (1 + printed));
    std::vector<double> orders;
    for (int tenths = 11; tenths < 640; tenths += tenths < 109 ? 1 : tenths == 109 ? 11 : 10)
      orders.push_back(tenths / 10.0);
    VERIFY_NEAR(rdp_epsilon(history, delta, orders).epsilon, row[4].toDouble(),
                1e-6 * row[4].toDouble());
    VERIFY_NEAR(epsilon(history, delta, Accountant::gdp), row[6].toDouble(),
                1e-6 * row[6].toDouble());
  }

  void one_step_is_bracketed_by_its_closed_form() {
    for (int trial = 0; trial < 20; ++trial) {
      const History step{{log_uniform(0.4, 10), log_uniform(1e-2, 0.9), 1}};
      const double delta = log_uniform(1e-12, 1e-4);
      const auto truth = [&](double at) {
        return one_step_delta(step[0].noise_multiplier, step[0].sample_rate, at);
      };
      QCOMPARE_LE(truth(epsilon(step, delta)), delta);
      QCOMPARE_GE(truth(epsilon(step, delta) * 0.999), delta);
      QCOMPARE_GE(truth(prv_epsilon_lower(step, delta)), delta);
      const PrivacyProfile profile = privacy_profile(step);
      for (std::size_t i = 0; i < profile.delta.size(); i += 97)
        QCOMPARE_GE(profile.delta[i], truth(static_cast<double>(i) * profile.spacing));
    }
  }

  void a_rate_near_one_composes_like_a_gaussian_at_any_delta() {
    for (const double delta : {1e-3, 1e-9, 1e-18, 1e-40}) {
      const double exact = gaussian_epsilon(std::sqrt(500.0) / 8, delta);
      const History history{{8, 1 - 1e-9, 500}};
      QCOMPARE_GE(epsilon(history, delta), exact * (1 - 1e-8));
      QCOMPARE_LE(epsilon(history, delta), exact * 1.001);
      QCOMPARE_LE(prv_epsilon_lower(history, delta), exact);
    }
  }

  void settings_that_stopped_a_peer() {
    VERIFY_NEAR(epsilon({{0.8, 0.125, 1000}}, 1e-6), 56.72, 0.01);
    VERIFY_NEAR(epsilon({{1, 0.2, 10}}, 1e-5), 4.984, 0.001);
  }

  void renyi_is_stable_at_fractional_orders() {
    VERIFY_NEAR(renyi_divergence(12, 0.4, 59.5), 0.036716, 1e-6);
    VERIFY_NEAR(epsilon({{1, 0.00105, 1}}, 1e-3, Accountant::rdp), 0.25, 0.005);
    QCOMPARE_GT(renyi_divergence(1, 0.00105, 1 + 1e-6), 5e-7);
    QCOMPARE(epsilon({{1, 0.00105, 1}}, 1e-3), 0.0);
  }

  void renyi_matches_the_binomial_sum_at_whole_orders() {
    for (int trial = 0; trial < 100; ++trial) {
      const double sigma = log_uniform(0.05, 100);
      const double q = log_uniform(1e-7, 0.99);
      const int order = static_cast<int>(log_uniform(2, 200));
      double log_excess = -INFINITY;
      for (int k = 2; k <= order; ++k) {
        const double growth = k * (k - 1) / (2 * sigma * sigma);
        log_excess = log_add(log_excess, std::lgamma(order + 1) - std::lgamma(k + 1) -
                                             std::lgamma(order - k + 1) + k * std::log(q) +
                                             (order - k) * std::log1p(-q) + growth +
                                             std::log(-std::expm1(-growth)));
      }
      VERIFY_NEAR(renyi_divergence(sigma, q, order) / (log_add(0, log_excess) / (order - 1)), 1,
                  1e-8);
    }
  }

  void renyi_orders_widen_by_themselves() {
    const RdpResult result = rdp_epsilon({{50, 0.01, 1000}}, 1e-5);
    QCOMPARE_LE(result.epsilon, 0.0187);
    QCOMPARE_GT(result.order, 63);
  }

  void a_tiny_delta_is_monotone_and_below_renyi() {
    const History history{{4, 0.00033, 10000}};
    double previous = 0;
    for (int step = 0; step < 30; ++step) {
      const double delta = 1e-14 * std::pow(0.6, step);
      const double value = epsilon(history, delta);
      QCOMPARE_GT(value, previous);
      QCOMPARE_LE(value, epsilon(history, delta, Accountant::rdp));
      previous = value;
    }
  }

  void the_edges_have_plain_answers() {
    for (const Accountant accountant : accountants) {
      QCOMPARE(epsilon({{2, 0.01, 100}}, 0.5, accountant), 0.0);
      QCOMPARE(epsilon({{1, 0.1, 0}}, 1e-5, accountant), 0.0);
      QCOMPARE(epsilon({{0, 0, 5}}, 1e-5, accountant), 0.0);
      QVERIFY(std::isinf(epsilon({{1, 0.1, 10}, {0, 0.1, 1}}, 1e-5, accountant)));
      VERIFY_REFUSES(epsilon({{-1, 0.1, 1}}, 1e-5, accountant), "noise multiplier");
      VERIFY_REFUSES(epsilon({{1, 1.1, 1}}, 1e-5, accountant), "sample rate");
      VERIFY_REFUSES(epsilon({{1, NAN, 1}}, 1e-5, accountant), "sample rate");
      VERIFY_REFUSES(epsilon({{1, 0.1, -1}}, 1e-5, accountant), "steps");
      VERIFY_REFUSES(epsilon({{1, 0.1, 1}}, 0, accountant), "δ");
    }
    QCOMPARE(renyi_divergence(2, 1, 7.5), 7.5 / 8);
    VERIFY_CONTAINS(delta_warning(0.5, 100).c_str(), "not below 1/N");
    QCOMPARE(delta_warning(1e-5, 99'999), "");
  }

  void every_accountant_is_monotone() {
    for (int trial = 0; trial < 20; ++trial) {
      const auto [sigma, q, steps] = random_phase();
      const double delta = log_uniform(1e-10, 1e-5);
      for (const Accountant accountant : accountants) {
        const double base = epsilon({{sigma, q, steps}}, delta, accountant);
        QCOMPARE_LT(epsilon({{sigma * 1.01, q, steps}}, delta, accountant), base);
        QCOMPARE_GT(epsilon({{sigma, q * 1.01, steps}}, delta, accountant), base);
        QCOMPARE_GT(epsilon({{sigma, q, steps + 1 + steps / 50}}, delta, accountant), base);
        QCOMPARE_LT(epsilon({{sigma, q, steps}}, delta * 1.1, accountant), base);
      }
    }
  }

  void splitting_reordering_and_reading_change_nothing() {
    for (int trial = 0; trial < 8; ++trial) {
      const History history{random_phase(), random_phase(), random_phase()};
      History pieces;
      for (const auto& [sigma, q, steps] : history)
        pieces.insert(pieces.end(), {{sigma, q, steps / 3}, {sigma, q, steps - steps / 3}});
      std::ranges::shuffle(pieces, random_);
      const History before = pieces;
      for (const Accountant accountant : accountants) {
        const double whole = epsilon(history, 1e-6, accountant);
        QVERIFY(epsilon(pieces, 1e-6, accountant) == whole);
        for (const Phase& phase : history)
          QCOMPARE_GE(whole, epsilon({phase}, 1e-6, accountant) * (1 - 1e-4));
      }
      QVERIFY(pieces == before);
      QVERIFY(parse_history(format_history(history)) == history);
    }
  }

  void a_new_sigma_at_every_step_stays_valid_and_close() {
    History history;
    for (int step = 0; step < 10'000; ++step) history.push_back({2 - step * 1e-4, 0.01, 1});
    const PrvResult result = prv_epsilon(history, 1e-5);
    const double lower = prv_epsilon_lower(history, 1e-5);
    VERIFY_CONTAINS(result.note.c_str(), "merged");
    QCOMPARE_GE(result.epsilon, lower);
    QCOMPARE_LE(result.epsilon, lower * 1.015);
    QCOMPARE_GE(prv_epsilon(history, 1e-5, Effort::preview).epsilon, lower);
    QCOMPARE_GE(lower, epsilon({{2, 0.01, 10'000}}, 1e-5));
  }

  void past_its_limits_it_falls_back_and_says_so() {
    const History history{{1e-4, 0.01, 100}};
    const PrvResult result = prv_epsilon(history, 1e-5);
    VERIFY_CONTAINS(result.note.c_str(), "Rényi bound");
    QCOMPARE(result.epsilon, epsilon(history, 1e-5, Accountant::rdp));
    for (int trial = 0; trial < 12; ++trial) {
      const History extreme{
          {log_uniform(1e-3, 1e6), log_uniform(1e-12, 1), std::llround(log_uniform(1, 1e12))}};
      const double delta = log_uniform(1e-100, 0.9);
      const double upper = epsilon(extreme, delta);
      QVERIFY2(std::isfinite(upper) && upper >= prv_epsilon_lower(extreme, delta),
               format_history(extreme).c_str());
    }
  }

  void mu_bounds_the_whole_profile() {
    VERIFY_NEAR(bounding_mu(privacy_profile({{9.4, 0.328, 2000}})), 1.57, 0.005);
    const History heavy_tailed{{0.6, 0.004, 2000}};
    const double mu = bounding_mu(privacy_profile(heavy_tailed));
    for (const double delta : {1e-2, 1e-6, 1e-10})
      QCOMPARE_GE(gaussian_epsilon(mu, delta), prv_epsilon_lower(heavy_tailed, delta));
    QCOMPARE_LT(gaussian_epsilon(mu * 0.995, 1e-10), prv_epsilon_lower(heavy_tailed, 1e-10));
  }

  void risk_matches_the_gaussian_trade_off() {
    const double mu = 1.5;
    for (const double rate : {1.0, 1 - 1e-9}) {
      const PrivacyProfile profile = privacy_profile({{4, rate, 36}});
      VERIFY_NEAR(attack_advantage(profile), 1 - 2 * normal_tail(mu / 2), 1e-4);
      for (const double threshold : {-1.0, 0.0, 0.75, 2.3, 4.0}) {
        const double found = true_positive_rate(profile, normal_tail(threshold));
        QCOMPARE_GE(found, normal_tail(threshold - mu) - 1e-8);
        QCOMPARE_LE(found, normal_tail(threshold - mu) * 1.001);
      }
      QCOMPARE(
          risk_in_words(profile, 0.01),
          "An attacker who wrongly accuses 1 in 100 non-members finds at most 21 in 100 members.");
    }
  }

  void display_never_rounds_down() {
    QCOMPARE(format_epsilon(2.3801), "2.39");
    QCOMPARE(format_epsilon(3), "3.00");
    QCOMPARE(format_epsilon(9.9991), "10.0");
    for (int trial = 0; trial < 1000; ++trial) {
      const double value = log_uniform(1e-8, 1e8);
      const double shown = *parse_number(format_epsilon(value));
      QVERIFY(shown >= value && shown <= value * 1.0101);
    }
  }
};

NOISEFLOOR_SUITE(AccountantsTest);

}  // namespace
}  // namespace noisefloor

#include "accountants_test.moc"
