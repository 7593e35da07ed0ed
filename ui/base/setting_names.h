#pragma once

#include <string>

#include <QString>

// The engine's messages name a setting by its key in an experiment file, such as data.label.
namespace noisefloor::ui {

/// `message` with each key replaced by the name that the window gives that setting.
QString withSettingNames(QString message);

/// The first setting that `message` names, or empty.
std::string settingIn(const QString& message);

}  // namespace noisefloor::ui
