#include "ui/base/setting_names.h"

#include <ranges>

#include <QRegularExpression>

#include "engine/spec/settings.h"
#include "ui/base/text.h"

namespace noisefloor::ui {
namespace {

struct Mention {
  qsizetype start;
  const ExperimentSetting* setting;
};

std::vector<Mention> mentionsIn(const QString& message) {
  // A user's own text is in quotation marks or in a path, and is left as it is.
  static const QRegularExpression key(
      R"re("[^"]*"|(?<![^\s(])((?:data|model|privacy|optimizer|training)(?:\.[a-z_]+)+)(?![\w/]|: ))re");
  std::vector<Mention> mentions;
  const auto& settings = experiment_settings();
  for (const QRegularExpressionMatch& match : key.globalMatch(message)) {
    const auto found =
        std::ranges::find(settings, match.captured(1).toStdString(), &ExperimentSetting::key);
    if (found != settings.end()) mentions.push_back({match.capturedStart(1), &*found});
  }
  return mentions;
}

}  // namespace

QString withSettingNames(QString message) {
  const std::vector<Mention> mentions = mentionsIn(message);
  for (const auto& [start, setting] : std::views::reverse(mentions))
    message.replace(start, std::ssize(setting->key), "“" + qs(setting->label) + "”");
  return message;
}

std::string settingIn(const QString& message) {
  const std::vector<Mention> mentions = mentionsIn(message);
  return mentions.empty() ? "" : mentions.front().setting->key;
}

}  // namespace noisefloor::ui
