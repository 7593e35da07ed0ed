#include <numeric>
#include <set>

#include "engine/accounting/normal.h"
#include "engine/compute/hardened_noise.h"
#include "engine/compute/kernels/dispatch.h"
#include "engine/compute/random/poisson_sampler.h"
#include "engine/privacy/noisy_update.h"
#include "tests/engine/fixtures.h"
#include "tests/support/testing.h"

namespace noisefloor::testing {
namespace {

QByteArray keystream(const Key::Bytes& key, const Stream& place, std::int64_t block) {
  const Key secret(key);
  std::array<std::uint32_t, 16> words{};
  const Stream stream{&secret, place.purpose, place.step, place.part, place.record};
  fill_words(stream, block, words);
  if (chacha20(keyed(stream, block), block) != words) return "the kernels' own ChaCha20 differs";
  return QByteArray(reinterpret_cast<const char*>(words.data()), sizeof words).toHex();
}

class RandomTest : public QObject {
  Q_OBJECT

  Key key_ = Key::from_seed(1);

 private Q_SLOTS:
  void the_stream_is_rfc_8439() {
    Key::Bytes counting{};
    std::iota(counting.begin(), counting.end(), 0);
    // Section 2.3.2, whose nonce is 00 00 00 09 00 00 00 4a 00 00 00 00.
    QCOMPARE(keystream(counting, {nullptr, Purpose{}, 0x4a000000, 0x090000, 0}, 1),
             "10f1e7e4d13b5915500fdd1fa32071c4c7d1f4c733c068030422aa9ac3d46c4e"
             "d2826446079faa0914c2d705d98b02a2b5129cd1de164eb9cbd083e8a2503c4e");
    // Appendix A.1, vectors 1 and 5.
    QCOMPARE(keystream({}, {}, 0),
             "76b8e0ada0f13d90405d6ae55386bd28bdd219b8a08ded1aa836efcc8b770dc7"
             "da41597c5157488d7724e03fb8d84a376a43b8f41518a11cc387b669b2ee6586");
    QCOMPARE(keystream({}, {.record = 0x02000000}, 0),
             "c2c64d378cd536374ae204b9ef933fcd1a8b2288b3dfa49672ab765b54ee27c7"
             "8a970e0e955c14f3a88e741b97c286f75f8fc299e8148362fa198a39531bed6d");
  }

  void system_keys_differ_and_seeds_repeat() {
    const auto first = [](const Key& key) { return gaussian_tensor({&key, Purpose::noise}, 0, 8); };
    QVERIFY(!first(Key::from_system()).equal(first(Key::from_system())));
    QVERIFY(first(Key::from_seed(1)).equal(first(key_)));
    QVERIFY(!first(Key::from_seed(2)).equal(first(key_)));
  }

  void a_value_depends_on_its_index_alone() {
    const Stream stream{&key_, Purpose::noise, 7};
    const Tensor whole = gaussian_tensor(stream, 0, 100'000);
    for (const auto& [first, count] : {std::pair(1, 1), {31, 2}, {2047, 5000}, {33'333, 66'667}}) {
      QVERIFY(gaussian_tensor(stream, first, count).equal(whole.narrow(0, first, count)));
    }
  }

  void noise_is_standard_normal() {
    constexpr double n = 4e6;
    const Tensor z =
        gaussian_tensor({&key_, Purpose::noise}, 0, static_cast<std::int64_t>(n)).to(at::kDouble);
    VERIFY_NEAR(z.mean().item<double>(), 0, 4 / std::sqrt(n));
    VERIFY_NEAR(z.square().mean().item<double>(), 1, 4 * std::sqrt(2 / n));
    VERIFY_NEAR(z.pow(4).mean().item<double>(), 3, 4 * std::sqrt(96 / n));
    for (int quarter = -18; quarter <= 18; ++quarter) {
      const double share = normal_tail(quarter / 4.0);
      VERIFY_NEAR(z.gt(quarter / 4.0).sum().item<double>(), n * share,
                  4 * std::sqrt(n * share * (1 - share)));
    }
  }

  void streams_and_neighbours_are_independent() {
    constexpr std::int64_t n = 1'000'000;
    const Tensor base = gaussian_tensor({&key_, Purpose::noise}, 0, n);
    // Values 16 apart share a radius, so their squares are tested too.
    for (const Tensor& other : {gaussian_tensor({&key_, Purpose::noise}, 1, n),
                                gaussian_tensor({&key_, Purpose::noise}, 16, n),
                                gaussian_tensor({&key_, Purpose::noise, 1}, 0, n),
                                gaussian_tensor({&key_, Purpose::weights}, 0, n),
                                gaussian_tensor({&key_, Purpose::noise, 0, 1}, 0, n)}) {
      VERIFY_NEAR((base * other).mean().item<double>(), 0, 4e-3);
      VERIFY_NEAR(((base.square() - 1) * (other.square() - 1)).mean().item<double>(), 0, 8e-3);
    }
  }

  /// No sample reaches 8σ, so this feeds the transform the rare words itself.
  void the_tail_is_right_past_eight_sigma() {
    for (int bit = 0; bit < 62; ++bit) {
      const std::uint64_t uniform = (std::uint64_t{3} << bit) - 3;
      const std::uint32_t turn = 0x1234'5678U * bit;
      const auto [cosine, sine] = normal_pair(uniform >> 32, uniform & 0xFFFF'FFFF, turn);
      const double radius =
          std::sqrt(-2 * std::log((static_cast<double>(uniform) + 0.5) * 0x1p-64));
      const double angle = turn * 0x1p-31 * std::numbers::pi;
      VERIFY_NEAR(cosine, radius * std::cos(angle), 1e-5);
      VERIFY_NEAR(sine, radius * std::sin(angle), 1e-5);
    }
    QCOMPARE_GT(normal_pair(0, 0, 0).cosine, 9.4);
    QCOMPARE(normal_pair(0xFFFF'FFFF, 0xFFFF'FFFF, 0).cosine, 0);
  }

  void gaussians_match_box_muller_in_double_precision() {
    std::vector<std::uint32_t> words(3000 * gaussian_group_words);
    fill_words({&key_, Purpose::noise}, 0, words);
    const Tensor values = gaussian_tensor({&key_, Purpose::noise}, 0, 3000 * gaussian_group_values);
    const auto actual = elements<const float>(values);
    for (std::int64_t pair = 0; pair < 3000 * block_words; ++pair) {
      const std::uint32_t* own = &words[pair / 16 * gaussian_group_words + pair % 16];
      const double radius = std::sqrt(-2 * std::log(own[0] * 0x1p-32 + (own[16] + 0.5) * 0x1p-64));
      const double angle = own[32] * 0x1p-31 * std::numbers::pi;
      // Rounding the uniform number to a float moves a small radius most.
      const double tolerance = 4e-7 * radius + 1e-7 / radius;
      VERIFY_NEAR(actual[pair / 16 * 16 + pair], radius * std::cos(angle), tolerance);
      VERIFY_NEAR(actual[pair / 16 * 16 + pair + 16], radius * std::sin(angle), tolerance);
    }
  }

  void hardened_noise_is_box_muller_to_double_precision() {
    // Two of these four million pairs are expected to be far enough out to need more bits.
    constexpr std::int64_t groups = 1 << 18;
    const Stream stream{&key_, Purpose::noise};
    std::vector<std::uint32_t> words(groups * hardened_group_blocks * block_words);
    fill_words(stream, 0, words);
    std::vector<double> values(groups * gaussian_group_values);
    fill_gaussian(stream, 0, values);
    int far_out = 0;
    double worst = 0;
    for (std::int64_t pair = 0; pair < groups * block_words; ++pair) {
      const std::int64_t group = pair / 16;
      const std::uint32_t* own = &words[group * 64 + pair % 16];
      Block more{};
      if (own[0] < 4096) fill_words({&key_, Purpose::noise, 0, 1}, pair, more);
      far_out += own[0] < 4096 ? 1 : 0;
      const double further = own[0] < 4096 ? more[15] * 0x1p-32 : 0.5;
      const double radius =
          std::sqrt(-2 * std::log(own[0] * 0x1p-32 + (own[16] + further) * 0x1p-64));
      const double angle = (own[32] * 0x1p-31 + own[48] * 0x1p-63 - 0.25) * std::numbers::pi;
      const std::int64_t place = group / 16 * 512 + pair % 16 * 16 + group % 16;
      worst = std::max({worst, std::abs(values[place] - radius * std::cos(angle)),
                        std::abs(values[place + 256] - radius * std::sin(angle))});
    }
    QCOMPARE_GT(far_out, 0);
    QCOMPARE_LT(worst, 0x1p-42);
    std::array<double, 2> furthest{};
    precise_pair(0, 0, 1U << 29, 0, 0x1p-513, furthest[0], furthest[1]);
    QCOMPARE_GT(furthest[0], 28);

    // A GPU's kernel draws the same values, those that are far out too.
    const PortableKernels portable(true);
    const Tensor noisy = at::zeros({std::ssize(values)});
    noisy_update(at::zeros_like(noisy).unsqueeze(0), StepNoise(true).begin(key_, 0),
                 {.deviation = 1, .rate = -1, .values = noisy.data_ptr<float>()});
    QVERIFY(noisy.equal(at::tensor(values, at::kDouble).mul(256).round().div(256).to(at::kFloat)));
  }

  /// The attack on floating-point noise looks for an output that only one of two sums can give.
  void hardened_noise_gives_neighbouring_sums_the_same_outputs() {
    std::vector<double> normals(1 << 21);
    fill_gaussian({&key_, Purpose::noise}, 0, normals);
    const UpdateRule rule{.deviation = 1.1F};
    std::array<std::set<float>, 2> outputs;
    for (std::size_t i = 0; i < normals.size(); ++i) {
      const float sum = i % 2 == 0 ? 0 : 0.3337F;
      if (const float noisy = rule.noisy(sum, normals[i]); std::abs(noisy) < 2)
        outputs.at(i % 2).insert(noisy);
    }
    QCOMPARE(outputs[0].size(), 4 * 256 - 1U);
    QVERIFY(outputs[0] == outputs[1]);
  }

  /// All 2⁶ batches of six records have their exact chances, so the records are independent.
  void every_batch_has_its_chance() {
    constexpr int steps = 100'000;
    for (const double q : {0.07, 0.2, 0.5, 0.83}) {
      const PoissonSampler sampler(6, q);
      std::array<double, 64> counts{};
      for (int step = 0; step < steps; ++step) {
        unsigned members = 0;
        for (const std::int64_t record : sampler.batch(key_, step)) members |= 1U << record;
        ++counts.at(members);
      }
      for (unsigned members = 0; members < 64; ++members) {
        const int size = std::popcount(members);
        const double expected = steps * std::pow(q, size) * std::pow(1 - q, 6 - size);
        VERIFY_NEAR(counts.at(members), expected, 4.5 * std::sqrt(expected) + 2);
      }
    }
  }

  void a_batch_costs_nothing_for_the_records_that_it_skips() {
    const auto batch = PoissonSampler(1'000'000'000'000'000, 1e-10).batch(key_, 0);
    VERIFY_NEAR(static_cast<double>(batch.size()), 1e5, 4 * std::sqrt(1e5));
    const auto odd =
        std::ranges::count_if(batch, [](std::int64_t record) { return record % 2 == 1; });
    VERIFY_NEAR(static_cast<double>(odd), 5e4, 4 * std::sqrt(5e4));
  }

  void batches_are_poisson() {
    constexpr int records = 5001;
    constexpr int steps = 2000;
    constexpr double q = 0.03;
    std::vector<double> joins(records);
    double squared_deviation = 0;
    double repeats = 0;
    std::set<std::int64_t> last;
    for (int step = 0; step < steps; ++step) {
      const auto batch = PoissonSampler(records, q).batch(key_, step);
      squared_deviation += std::pow(static_cast<double>(batch.size()) - records * q, 2);
      for (const std::int64_t record : batch) {
        ++joins.at(record);
        repeats += last.contains(record) ? 1 : 0;
      }
      last = {batch.begin(), batch.end()};
      QCOMPARE(last.size(), batch.size());
    }
    const double total = records * steps * q;
    VERIFY_NEAR(std::accumulate(joins.begin(), joins.end(), 0.0), total, 4 * std::sqrt(total));
    VERIFY_NEAR(squared_deviation / steps / (records * q * (1 - q)), 1, 4 * std::sqrt(2.0 / steps));
    VERIFY_NEAR(repeats, total * q, 4 * std::sqrt(total * q));
    double chi_squared = 0;
    for (const double count : joins)
      chi_squared += std::pow(count - steps * q, 2) / (steps * q * (1 - q));
    VERIFY_NEAR(chi_squared, records, 4 * std::sqrt(2.0 * records));
  }

  void rates_at_the_ends_are_exact() {
    QCOMPARE(PoissonSampler(100'000, 1).batch(key_, 0).size(), 100'000U);
    QVERIFY(PoissonSampler(1'000'000, 0).batch(key_, 0).empty());
    VERIFY_NEAR(static_cast<double>(PoissonSampler(100'000'000, 5e-6).batch(key_, 0).size()), 500,
                4 * std::sqrt(500));
  }
};

NOISEFLOOR_SUITE(RandomTest);

}  // namespace
}  // namespace noisefloor::testing

#include "random_test.moc"
