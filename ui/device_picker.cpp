#include "ui/device_picker.h"

#include <QAbstractItemView>
#include <QStandardItemModel>

#include "engine/compute/devices/device.h"
#include "engine/runs/workers/process_group.h"
#include "engine/training/compute_config.h"
#include "ui/base/text.h"
#include "ui/base/theme.h"
#include "ui/widgets/labels.h"

namespace noisefloor::ui {
namespace {

constexpr int threadsRole = Qt::UserRole + 1;
constexpr int workersRole = Qt::UserRole + 2;

}  // namespace

DevicePicker::DevicePicker() {
  setObjectName("device");
  setAccessibleName("Device");
  setToolTip("Where the next run trains");
  setSizeAdjustPolicy(AdjustToContents);
  // A GPU's name can be long, and the toolbar has to fit a small window.
  setMaximumWidth(30 * gap);
  addDevice(0, "Best device", "auto");
  for (int threads = default_thread_count(); threads > 0; threads /= 2) {
    addDevice(count(), QString("CPU, %1 thread%2").arg(threads).arg(threads == 1 ? "" : "s"), "cpu",
              threads);
  }
  for (int count = 2; count <= std::clamp(default_thread_count(), 2, 8); count *= 2)
    addWorkers(QString("CPU, %1 workers").arg(count), "cpu", count);
  // Asking the driver can take a second, so the window does not wait for it.
  search_.submit([](const LatestJob::IsStale&) { return gpu_names(); },
                 [this](const std::vector<std::string>& names, bool /*isCurrent*/) {
                   listGpus(names);
                   if (names.size() > 1)
                     addWorkers(QString("All %1 GPUs").arg(names.size()), "cuda",
                                static_cast<int>(names.size()));
                   setItemText(0, "Auto: " + (names.empty() ? itemText(1) : qs(names[0])));
                 });
}

RunOptions DevicePicker::options() const {
  return {.device = currentData().toString().toStdString(),
          .threads = currentData(threadsRole).toInt(),
          .workers = std::max(currentData(workersRole).toInt(), 1)};
}

void DevicePicker::showPopup() {
  // Free memory is queried only when the list opens, because the query holds memory on each GPU.
  const auto describe = [](const LatestJob::IsStale&) {
    std::vector<std::string> texts;
    for (const GpuInfo& gpu : list_gpus()) texts.push_back(gpu.describe());
    return texts;
  };
  if (!search_.isBusy())
    search_.submit(describe, [this](const auto& texts, bool /*isCurrent*/) { listGpus(texts); });
  fitPopup();
  QComboBox::showPopup();
}

void DevicePicker::addDevice(int place, const QString& text, const QString& device, int threads) {
  insertItem(place, text, device);
  setItemData(place, threads, threadsRole);
}

void DevicePicker::addWorkers(const QString& text, const QString& device, int workers) {
  const int place = count();
  addDevice(place, text, device);
  setItemData(place, workers, workersRole);
  const std::string lack = workers::why_no_mpi();
  setItemData(
      place,
      toolTipText(
          lack.empty()
              ? "A process for each, which share every batch of a run, or the trials of a sweep."
              : qs("Not here: " + lack + '.')),
      Qt::ToolTipRole);
  qobject_cast<QStandardItemModel*>(model())->item(place)->setEnabled(lack.empty());
}

void DevicePicker::listGpus(const std::vector<std::string>& texts) {
  for (int number = 0; number < std::ssize(texts); ++number) {
    const QString device = QString("cuda:%1").arg(number);
    if (findData(device) < 0) addDevice(1 + number, {}, device);
    setItemText(1 + number, QString("GPU %1: %2").arg(number).arg(qs(texts[number])));
  }
  if (!view()->isVisible()) return;
  fitPopup();
  QComboBox::showPopup();
}

void DevicePicker::fitPopup() { view()->setMinimumWidth(view()->sizeHintForColumn(0) + 4 * gap); }

}  // namespace noisefloor::ui
