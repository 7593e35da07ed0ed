#include <random>

#include <QSvgRenderer>

#include "tests/support/testing.h"
#include "ui/charts/chart_view.h"

namespace noisefloor::testing {
namespace {

using namespace ui;

Trace noise(int count) {
  std::mt19937 random(count);
  Trace trace;
  for (int i = 0; i < count; ++i)
    trace.append({static_cast<double>(i), std::normal_distribution()(random)});
  return trace;
}

class ChartTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void thinning_keeps_order_and_every_spike() {
    for (const int count : {1, 7, 999, 100'000, static_cast<int>(Trace::maxPoints) + 5}) {
      const Trace trace = noise(count);
      const QList<QPointF> thin = trace.thinned(0, count, 300);
      QCOMPARE_LE(thin.size(), 310);
      QCOMPARE_LE(trace.points().size(), Trace::maxPoints);
      QVERIFY(std::ranges::is_sorted(thin, {}, &QPointF::x));
      QCOMPARE(std::ranges::max(thin, {}, &QPointF::y),
               std::ranges::max(trace.points(), {}, &QPointF::y));
      QCOMPARE(std::ranges::min(thin, {}, &QPointF::y),
               std::ranges::min(trace.points(), {}, &QPointF::y));
      QCOMPARE(thin.back().x(), count - 1.0);
    }
  }

  void a_long_run_draws_no_more_points_than_pixels() {
    ChartView view({.series = {{.trace = noise(100'000)}}});
    view.show();
    QCOMPARE_LE(view.drawnPoints(), view.plotArea().width() + 10);
    QCOMPARE_GE(view.drawnPoints(), view.plotArea().width() / 3);
  }

  void values_that_a_log_axis_cannot_show_are_passed_over() {
    ChartView view({.y = {.isLog = true}, .series = {{}}});
    view.edit().series[0].trace.assign(
        {{0, 1}, {1, 0}, {2, NAN}, {3, -5}, {4, INFINITY}, {5, 100}});
    view.show();
    QCOMPARE(view.drawnPoints(), 2);
    QVERIFY(view.content().y.low <= 0 && view.content().y.high >= 2);
  }

  void a_short_axis_still_has_a_scale() {
    std::mt19937 random(1);
    std::uniform_real_distribution place(-3.0, 3.0);
    for (int i = 0; i < 2000; ++i) {
      Axis axis{.isLog = i % 2 == 0, .low = place(random)};
      axis.high = axis.low + std::pow(10.0, place(random) / 2);
      const std::vector<double> ticks = axis.ticks(2);
      QCOMPARE_GE(std::ssize(ticks), 2);
      QCOMPARE_LE(std::ssize(ticks), 5);
      QCOMPARE_GE(axis.position(ticks.front()), axis.low - 1e-6);
      QCOMPARE_LE(axis.position(ticks.back()), axis.high + 1e-6);
    }
  }

  void it_zooms_and_resets() {
    ChartView view({.series = {{.trace = noise(1001)}}});
    view.show();
    const auto at = [&](double x) {
      return view.content().toPixel({x, 0}, view.plotArea()).toPoint();
    };
    const QPoint end = at(400);
    QTest::mousePress(view.viewport(), Qt::LeftButton, {}, at(200));
    QTest::mouseRelease(view.viewport(), Qt::LeftButton, {}, end);
    VERIFY_NEAR(view.content().x.low, 200, 3);
    VERIFY_NEAR(view.content().x.high, 400, 3);
    QTest::keyClick(&view, Qt::Key_0);
    QCOMPARE(view.content().x.high, 1000.0);
  }

  void a_map_of_tied_cells_has_their_one_value() {
    HeatMap heat{.values = {92, 92, NAN, 92}, .isTable = true};
    QCOMPARE(heat.range(), std::pair(92.0, 92.0));
    heat.values[0] = 0;
    QCOMPARE(heat.range(), std::pair(0.0, 92.0));
  }

  void it_exports() {
    const Scratch scratch;
    ChartView view(
        {.title = "<b>", .x = {"step"}, .y = {"ε"}, .series = {{.name = "=1+\"2\"", .width = 4}}});
    view.edit().series[0].trace.assign({{1, 0.1}, {2, 1.0 / 3}});
    view.show();
    view.saveCsv((scratch / "c.csv").c_str());
    for (const char* name : {"c.svg", "c.png"})
      savePicture(view.picture(), {3 * view.size(), 3}, (scratch / name).c_str());
    QCOMPARE(QString::fromStdString(read_file(scratch / "c.csv")).section('\n', 2),
             "\"'=1+\"\"2\"\"\",2,0.3333333333333333\n");
    QVERIFY(QSvgRenderer(QString((scratch / "c.svg").c_str())).isValid());
    VERIFY_CONTAINS(QString::fromStdString(read_file(scratch / "c.svg")), "&lt;b&gt;");
    VERIFY_CONTAINS(QString::fromStdString(read_file(scratch / "c.svg")), ", sans-serif\"");
    // The line is where the axes say that it is.
    const QPointF middle = view.content().toPixel({1.5, (0.1 + 1.0 / 3) / 2}, view.plotArea());
    QCOMPARE(QImage((scratch / "c.png").c_str()).pixelColor((middle * 3).toPoint()),
             color(Ink::blue));
  }
};

NOISEFLOOR_SUITE(ChartTest);

}  // namespace
}  // namespace noisefloor::testing

#include "chart_test.moc"
