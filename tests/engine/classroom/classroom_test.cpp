#include <random>

#include "engine/classroom/lesson.h"
#include "engine/compute/random/poisson_sampler.h"
#include "engine/compute/random/stream.h"
#include "tests/support/testing.h"

namespace noisefloor::testing {
namespace {

using namespace classroom;

Scene scene_of(View view, const Json& settings) {
  Scene scene(view);
  for (const auto& [key, value] : settings.items()) scene.set(key, value);
  return scene;
}

fs::path fixture() { return fs::path(NOISEFLOOR_SOURCE) / "tests/data/lesson-v1.md"; }

class ClassroomTest : public QObject {
  Q_OBJECT

  Lesson lesson_from(const std::string& text) const {
    return read_lesson(scratch_.write("mine.md", text));
  }

  Scratch scratch_;

 private Q_SLOTS:
  void a_playground_accounts_for_every_setting_that_it_has_had() {
    Playground playground;
    Scene scene;
    playground.advance(scene, 100);
    scene.set("noise_multiplier", 1);
    scene.set("batch_size", 200);
    scene.points.push_back({0.9F, 0.9F, 1});
    const PlaygroundFrame running = playground.advance(scene, 50);
    const PlaygroundFrame paused = playground.advance(scene, 0);
    const double truth = epsilon({{2, 64.0 / 800, 100}, {1, 200.0 / 801, 50}}, 1e-5);
    QCOMPARE(paused.steps, 150);
    VERIFY_NEAR(paused.epsilon, 1.01 * truth, 0.011 * truth);
    QCOMPARE_GE(running.epsilon, paused.epsilon);
    scene.set("noise_multiplier", 0);
    QVERIFY(std::isinf(playground.advance(scene, 1).epsilon));
  }

  void a_change_of_settings_keeps_the_weights() {
    Playground playground;
    Scene scene;
    const PlaygroundFrame before = playground.advance(scene, 200);
    scene.set("max_grad_norm", 5);
    QCOMPARE(playground.advance(scene, 0).with_privacy.log_odds, before.with_privacy.log_odds);
    // The regions are those of the points that are drawn over them.
    int right = 0;
    for (const Point& point : before.points) {
      const auto cell = [](double place) {
        return static_cast<int>((place + 1) / 2 * Regions::side);
      };
      const float odds = before.plain.log_odds[cell(-point.y) * Regions::side + cell(point.x)];
      right += (odds > 0) == (point.label == 1) ? 1 : 0;
    }
    QCOMPARE_GT(right, 780);
  }

  void a_slow_step_is_least_squares_clipped_summed_and_noised() {
    double squares = 0;
    constexpr int steps = 60;
    for (int number = 1; number <= steps; ++number) {
      const SlowStep step = slow_step(scene_of(
          View::step, {{"step", number}, {"max_grad_norm", 0.5}, {"noise_multiplier", 3}}));
      Vector sum{};
      for (const SlowStep::ExampleGradient& example : step.batch) {
        const Point& at = step.points[example.point];
        const double error = step.weights[0] * at.x + step.weights[1] * at.y - (2 * at.label - 1);
        const Vector gradient{2 * error * at.x, 2 * error * at.y};
        for (const int i : {0, 1}) {
          VERIFY_NEAR(example.gradient[i], gradient[i], 1e-5);
          VERIFY_NEAR(example.clipped[i], gradient[i] * std::min(0.5 / length(gradient), 1.0),
                      1e-5);
          sum[i] += example.clipped[i];
        }
      }
      for (const int i : {0, 1}) {
        VERIFY_NEAR(step.sum[i], sum[i], 1e-4);
        VERIFY_NEAR(step.next_weights[i], step.weights[i] - 0.5 * step.noisy_sum[i] / 10, 1e-5);
        squares += std::pow(step.noisy_sum[i] - sum[i], 2);
      }
      QCOMPARE(step.batch_sizes[0], std::ssize(step.batch));
    }
    VERIFY_NEAR(std::sqrt(squares / (2 * steps)), 1.5, 0.3);
  }

  void two_worlds_are_those_that_the_sampler_and_the_noise_make() {
    const TwoWorlds worlds = two_worlds(
        scene_of(View::worlds, {{"sample_rate", 0.2}, {"steps", 9}, {"noise_multiplier", 0.5}}));
    const Key key = Key::from_seed(1);
    constexpr int trials = 20'000;
    int above = 0;
    for (std::uint32_t trial = 0; trial < trials; ++trial) {
      std::array<float, 9> noise{};
      fill_gaussian({&key, Purpose::noise, trial}, 0, noise);
      auto sum = static_cast<double>(PoissonSampler(9, 0.2).batch(key, trial).size());
      for (const float value : noise) sum += 0.5 * value;
      above += sum > 2 * worlds.deviation ? 1 : 0;
    }
    VERIFY_NEAR(worlds.found(2), static_cast<double>(above) / trials, 0.01);
  }

  void no_threshold_passes_the_bounds() {
    std::mt19937 random(3);
    std::uniform_real_distribution<> share;
    for (int trial = 0; trial < 12; ++trial) {
      const Scene scene =
          trial == 0 ? scene_of(View::worlds, {{"steps", 10'000}, {"threshold", 50}})
                     : scene_of(View::worlds, {{"noise_multiplier", 0.4 + 4 * share(random)},
                                               {"sample_rate", trial % 3 == 0 ? 1 : share(random)},
                                               {"steps", 1 + random() % 30},
                                               {"threshold", 6 * share(random) - 2}});
      const Measures found = measure(two_worlds(scene));
      for (const char* bound : {"found_at_most", "allowed_by_epsilon"})
        QCOMPARE_LE(find_measure(found, "found").value, find_measure(found, bound).value + 1e-12);
    }
  }

  void a_version_1_lesson_opens_whole() {
    const Lesson lesson = read_lesson(fixture());
    QCOMPARE(lesson.title, "Every part of a lesson");
    QCOMPARE(lesson.steps.size(), 7U);
    const LessonStep& first = lesson.steps[0];
    VERIFY_CONTAINS(first.text.c_str(), "Words before the first step.");
    QCOMPARE(first.choices[0].text, "<b>This</b>");
    QVERIFY(!first.choices[0].is_right && first.choices[1].is_right);
    Scene wanted = scene_of(View::playground, {{"pattern", "drawn"},
                                               {"outlier", true},
                                               {"noise_multiplier", 0.5},
                                               {"max_grad_norm", 2},
                                               {"batch_size", 3},
                                               {"steps", 50},
                                               {"seed", 7}});
    wanted.points = {{-0.5, 0.25, 0}, {0.5, -0.25, 1}};
    QVERIFY(lesson.steps[1].scene == wanted);
    VERIFY_CONTAINS(lesson.steps[1].text.c_str(), "## Not a heading");
    QCOMPARE(lesson.steps[3].scene["threshold"], -1);
    QCOMPARE(lesson.steps[6].scene.experiment->data.builtin, "digits");
    const Findings findings{measure(compute_scene(wanted, {})),
                            measure(compute_scene(first.scene, {}))};
    QCOMPARE(fill_placeholders(lesson.steps[1].result, findings), "From 40 to 50.");
    QVERIFY(lesson.steps[1].claims[0].holds(findings));
    QVERIFY(!first.claims[0].holds(findings));
  }

  void a_saved_scene_comes_back() {
    for (const LessonStep& step : read_lesson(fixture()).steps) {
      write_scene(scratch_ / "saved.md", step.scene);
      QVERIFY(read_lesson(scratch_ / "saved.md").steps.at(0).scene == step.scene);
    }
  }

  void a_lesson_saved_by_notepad_is_the_same() {
    QString text = QString::fromStdString(read_file(fixture())).replace("\n", "\r\n");
    text = QChar(0xFEFF) + text.replace(" Every", "\u00A0Évery");
    const Lesson lesson = lesson_from(
        {reinterpret_cast<const char*>(text.utf16()), 2 * static_cast<std::size_t>(text.size())});
    QCOMPARE(lesson.title, "Évery part of a lesson");
    QVERIFY(lesson.steps[1].scene == read_lesson(fixture()).steps[1].scene);
  }

  void a_lesson_may_be_written_loosely() {
    const Lesson lesson = lesson_from(
        "# Title\n# One\n1. [x] Yes,\n   surely\n2) [ ] No\n\n```settings\nview = "
        "audit\ntarget_epsilon = 2\n```\n## Results:\n{epsilon}\n"
        "<!--\n## Not yet\n-->\n# Two\n```experiment\n{\"data\": {\"builtin\": "
        "\"digits\"}}\n```\n");
    QCOMPARE(lesson.steps.size(), 2U);
    QCOMPARE(lesson.steps[0].choices.size(), 2U);
    QCOMPARE(lesson.steps[0].choices[0].text, "Yes, surely");
    QCOMPARE(lesson.steps[0].result, "{epsilon}");
    QVERIFY(lesson.steps[1].scene["target_epsilon"].is_null());
  }

  void only_the_plain_model_bends_to_an_outlier() {
    for (const char* pattern : {"moons", "spirals", "minority"}) {
      const Measures found = measure(compute_scene(
          scene_of(View::playground, {{"pattern", pattern}, {"outlier", true}, {"steps", 1500}}),
          {}));
      QVERIFY2(find_measure(found, "plain_outlier").value > 0.5 &&
                   find_measure(found, "private_outlier").value < 0.5,
               as_json(found).dump().c_str());
    }
  }

  void checks_compare_sums() {
    const Findings findings{{{"found", 0.25}, {"none", NAN}}, {{"found", 0.5}}};
    const auto holds = [&](const char* text) {
      return Claim(text, {"found", "none", "previous.found"}).holds(findings);
    };
    for (const char* text : {"found<previous.found-0.2", "found + found = previous.found",
                             "25% >= found", "-found < 1e-3"})
      QVERIFY2(holds(text), text);
    for (const char* text : {"found < 0.25", "found > 25%", "none < 1", "none >= 1"})
      QVERIFY2(!holds(text), text);
    for (const char* text : {"found", "found <", "found <> 1", "0 < found < 1", "found > 0,5"})
      VERIFY_REFUSES(holds(text), "is not a check");
  }

  void a_fault_in_a_lesson_is_named_with_its_line() {
    const auto with = [&](const std::string& settings, const std::string& more = "") {
      lesson_from("# Mine\n```settings\n" + settings + "\n```\n" + more);
    };
    VERIFY_REFUSES(with("sigma = 2"), "mine.md: line 3: the playground view has no setting");
    VERIFY_REFUSES(with("seed = 1\nnoise_multiplier = 0,5"),
                   "line 4: noise_multiplier must be a number");
    VERIFY_REFUSES(with("view = sandbox"), "line 3: view must be one of playground");
    VERIFY_REFUSES(with("seed = 1\nseed = 2"), "is set twice");
    VERIFY_REFUSES(with("version = 2"), "needs a later Noisefloor");
    VERIFY_REFUSES(with("points = [[0, 0]]"), "a point must be");
    VERIFY_REFUSES(with("points = " + std::string(100'000, '[')), "line 3");
    VERIFY_REFUSES(with("", "### Result\n{epsilom}"), "line 6: this step has no measure");
    VERIFY_REFUSES(with("", "```check\nprevious.steps > 1\n```"),
                   "line 6: this step has no measure");
    VERIFY_REFUSES(with("", "```check\nsteps > 1"), "line 5: the block that begins here");
    VERIFY_REFUSES(with("", "```experiment\n{\n,}\n```"), "line 7");
    VERIFY_REFUSES(with("", QString("## a\n").repeated(101).toStdString()), "100 steps at most");
    VERIFY_REFUSES(with("", std::string(3 << 20, '\n')), "limit of 2 MB");
    VERIFY_REFUSES(with("", "It is {epsilon}."), "line 5: a measure is known only after");
    VERIFY_REFUSES(lesson_from("# Notes\n"), "not a lesson");
  }
};

NOISEFLOOR_SUITE(ClassroomTest);

}  // namespace
}  // namespace noisefloor::testing

#include "classroom_test.moc"
