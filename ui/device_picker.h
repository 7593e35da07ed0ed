#pragma once

#include <QComboBox>

#include "engine/spec/progress.h"
#include "ui/base/latest_job.h"

namespace noisefloor::ui {

/// Chooses where a run trains: the best device, one GPU (listed with its free memory), the CPU with
/// a number of threads, or several worker processes.
class DevicePicker : public QComboBox {
  Q_OBJECT

 public:
  DevicePicker();

  /// Options with only the device, threads and workers set.
  RunOptions options() const;

  void showPopup() override;

 private:
  void addDevice(int place, const QString& text, const QString& device, int threads = 0);
  void addWorkers(const QString& text, const QString& device, int workers);
  void listGpus(const std::vector<std::string>& texts);
  void fitPopup();

  LatestJob search_;
};

}  // namespace noisefloor::ui
