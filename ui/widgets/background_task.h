#pragma once

#include <QWidget>

#include "engine/base/monitor.h"

namespace noisefloor::ui {

/// Runs `work` on a background thread, behind a dialog with its progress and a Cancel button. If
/// `work` throws, shows `failure` and the cause. Returns whether the work finished.
bool runInBackground(QWidget* parent, const QString& title, const QString& failure,
                     const std::function<void(const Monitor&)>& work);

}  // namespace noisefloor::ui
