#pragma once

#include <QComboBox>

#include "engine/training/progress.h"
#include "ui/latest_job.h"

namespace noisefloor::ui {

/// The best device, each GPU with its free memory, the CPU with a number of threads, or several
/// workers.
class DevicePicker : public QComboBox {
  Q_OBJECT

 public:
  DevicePicker();

  /// With its device, threads and workers.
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
