#include "ui/widgets/background_task.h"

#include <atomic>
#include <future>

#include <QProgressDialog>
#include <QTimer>

#include "ui/base/text.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {

bool runInBackground(QWidget* parent, const QString& title, const QString& failure,
                     const std::function<void(const Monitor&)>& work) {
  QProgressDialog dialog({}, "Cancel", 0, 101, parent);
  dialog.setWindowTitle(title);
  dialog.setLabel(new Label(title));
  dialog.setMinimumWidth(48 * gap);
  dialog.setWindowModality(Qt::WindowModal);

  std::mutex mutex;
  std::pair<QString, double> latest(title, 0);
  std::atomic<bool> isCancelled = false;
  std::future<void> outcome = std::async(std::launch::async, [&] {
    work([&](std::string_view activity, double fraction) {
      if (isCancelled) throw Cancelled();
      const std::scoped_lock lock(mutex);
      latest = {qs(activity), fraction};
    });
  });

  // This event loop keeps the window responsive until the work ends, even after Cancel is pressed.
  QEventLoop loop;
  QTimer timer;
  QObject::connect(&dialog, &QProgressDialog::canceled, &loop, [&] { isCancelled = true; });
  timer.callOnTimeout([&] {
    if (outcome.wait_for(std::chrono::seconds(0)) == std::future_status::ready) return loop.quit();
    std::unique_lock lock(mutex);
    const auto [activity, fraction] = latest;
    lock.unlock();
    if (isCancelled) return;
    dialog.setLabelText(activity);
    dialog.setValue(qRound(100 * fraction));
  });
  timer.start(40);
  dialog.show();
  loop.exec();
  timer.stop();
  dialog.reset();
  return !isCancelled && reportFailure(parent, failure, [&] { outcome.get(); });
}

}  // namespace noisefloor::ui
