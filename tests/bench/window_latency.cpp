// Measures how fluid the window is: how long events wait while it trains, and what a long run costs
// to draw beside a short one. It needs a display, or QT_QPA_PLATFORM=offscreen.

#include <algorithm>
#include <cstdio>
#include <random>
#include <thread>

#include <QAction>
#include <QApplication>
#include <QElapsedTimer>
#include <QSlider>
#include <QTabBar>
#include <QTemporaryDir>

#include "engine/store/run_journal.h"
#include "engine/zoo/data_summary.h"
#include "ui/main_window.h"

namespace {

using namespace noisefloor;

double milliseconds(const QElapsedTimer& clock) {
  return static_cast<double>(clock.nsecsElapsed()) / 1e6;
}

/// The processor time of this thread.
double busy_milliseconds() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) * 1e3 + static_cast<double>(time.tv_nsec) / 1e6;
}

void report_waits(const char* name, const Experiment& experiment, bool steers) {
  const QTemporaryDir workspace;
  ui::MainWindow window(workspace.path().toStdString());
  window.show();
  ui::TrainPage& page = window.trainPage();
  page.open(experiment);
  while (!page.draft().plan()) QApplication::processEvents(QEventLoop::WaitForMoreEvents);

  // The first painting of the window loads fonts, and is no part of training.
  QEventLoop shown;
  QTimer::singleShot(500, &shown, &QEventLoop::quit);
  shown.exec();

  std::vector<double> waits;
  double worked = busy_milliseconds();
  double longest_work = 0;
  QElapsedTimer clock;
  QTimer probe;
  probe.setTimerType(Qt::PreciseTimer);
  probe.callOnTimeout([&] {
    waits.push_back(milliseconds(clock));
    const double now = busy_milliseconds();
    longest_work = std::max(longest_work, now - std::exchange(worked, now));
    clock.start();
  });
  QTimer hand;
  hand.callOnTimeout([&] {
    page.draft().set("privacy.noise_multiplier", 4 + static_cast<double>(waits.size()) * 1e-4);
  });
  // A shared machine can stop every thread at once, which no program can help.
  double machine = 0;
  std::jthread idler([&](const std::stop_token& stop) {
    for (QElapsedTimer nap; !stop.stop_requested();
         machine = std::max(machine, milliseconds(nap))) {
      nap.start();
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  });
  clock.start();
  probe.start(2);
  window.run();
  if (steers) hand.start(16);
  while (page.controller().isActive()) QApplication::processEvents(QEventLoop::WaitForMoreEvents);
  idler = {};
  std::ranges::sort(waits);
  std::printf(
      "%s: %.1f s, %zu values of σ; an event waits %.1f ms at the 99th percentile and %.1f ms at "
      "most. The window works for %.1f ms at most, and an idle thread waits %.1f ms at most\n",
      name, page.result()->seconds, page.result()->history.size(), waits[waits.size() * 99 / 100],
      waits.back(), longest_work, machine);
}

double frame_milliseconds(int steps) {
  ui::ChartView view({.series = {{.width = 1}, {.width = 1}, {.width = 1}}});
  view.resize(460, 290);
  view.show();
  QApplication::processEvents();
  std::mt19937 random(steps);
  for (ui::Series& series : view.edit().series) {
    for (int step = 0; step < steps; ++step)
      series.trace.append({static_cast<double>(step), std::normal_distribution()(random)});
  }
  std::vector<double> times;
  for (int frame = 0; frame < 101; ++frame) {
    QElapsedTimer clock;
    clock.start();
    view.resetZoom();
    view.grab();
    times.push_back(milliseconds(clock));
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

void report_opening() {
  const QTemporaryDir folder;
  const fs::path workspace = folder.path().toStdString();
  StoredRun run{.data = summarise_data(default_experiment())};
  run.plan = plan_run(default_experiment(), run.data);
  constexpr int runs = 1000;
  for (int i = 0; i < runs; ++i) {
    run.entry.id = new_id();
    RunJournal(workspace, run).charge(run.plan.upcoming(i % 300, run.plan.noise_multiplier));
  }
  QElapsedTimer clock;
  clock.start();
  ui::MainWindow window(workspace);
  window.show();
  while (window.trainPage().runs().rowCount() < runs)
    QApplication::processEvents(QEventLoop::WaitForMoreEvents);
  window.grab();
  std::printf("the window opens and draws a workspace of 1,000 runs in %.0f ms\n",
              milliseconds(clock));
}

/// Counts the paintings of a widget.
struct PaintCounter : QObject {
  bool eventFilter(QObject* /*watched*/, QEvent* event) override {
    if (event->type() == QEvent::Paint) ++count;
    return false;
  }
  int count = 0;
};

void report_playground() {
  const QTemporaryDir workspace;
  ui::MainWindow window(workspace.path().toStdString());
  window.show();
  window.findChild<QTabBar*>("pages")->setCurrentIndex(4);  // Learn
  PaintCounter paintings;
  window.findChild<QWidget*>("Private model")->installEventFilter(&paintings);
  const auto sliders =
      window.findChild<QWidget*>("playground.seed")->parent()->findChildren<QSlider*>();
  QElapsedTimer clock;
  QTimer hand;
  hand.callOnTimeout([&] {
    for (double phase = milliseconds(clock) / 700; QSlider* slider : sliders)
      slider->setValue(qRound(slider->maximum() * (0.5 + 0.3 * std::sin(++phase))));
  });
  const auto rate = [&] {
    paintings.count = 0;
    for (clock.start(); clock.elapsed() < 10'000;)
      QApplication::processEvents(QEventLoop::WaitForMoreEvents);
    return paintings.count / 10.0;
  };
  const double still = rate();
  hand.start(16);
  std::printf(
      "the playground draws %.0f frames a second, and %.0f while σ, C and the batch size all "
      "move\n",
      still, rate());
}

void measure() {
  report_playground();
  report_opening();
  report_waits("default experiment", default_experiment(), false);
  report_waits("the same, with σ moved 60 times a second", default_experiment(), true);
  Experiment many = default_experiment();
  many.data.builtin = "breast-cancer";
  many.model.preset = "linear";
  many.training = {.batch_size = 8, .steps = 100'000};
  report_waits("100,000 small steps", many, false);
  const double few = frame_milliseconds(1000);
  const double lots = frame_milliseconds(100'000);
  std::printf(
      "a frame of 1,000 steps takes %.2f ms and one of 100,000 takes %.2f ms: a ratio of %.2f\n",
      few, lots, lots / few);
}

}  // namespace

int main(int argc, char** argv) {
  const QApplication application(argc, argv);
  try {
    measure();
  } catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
  }
}
