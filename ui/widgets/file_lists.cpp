#include "ui/widgets/file_lists.h"

#include <QDir>
#include <QSettings>

#include "engine/base/files.h"
#include "ui/base/text.h"

namespace noisefloor::ui {
namespace {

constexpr const char* recentKey = "recentFiles";
constexpr int mostRecent = 8;

QStringList recentFiles() { return QSettings().value(recentKey).toStringList(); }

}  // namespace

void noteRecentFile(const QString& path) {
  QStringList paths = recentFiles();
  paths.removeAll(path);
  paths.prepend(path);
  QSettings().setValue(recentKey, paths.mid(0, mostRecent));
}

QAction* addRecentFiles(QMenu* menu, const OpenPath& open) {
  QMenu* list = menu->addMenu("Open &recent");
  list->setObjectName("recent");
  QObject::connect(list, &QMenu::aboutToShow, list, [=] {
    list->clear();
    for (const QString& path : recentFiles()) {
      const QFileInfo file(path);
      // Ampersands are doubled, because a single one marks a mnemonic in a menu.
      const QString text =
          (file.fileName() + "  (in " + file.dir().dirName() + ')').replace('&', "&&");
      if (file.exists()) list->addAction(text, list, [=] { open(path); })->setStatusTip(path);
    }
    if (list->isEmpty()) return list->addAction("Nothing yet")->setEnabled(false);
    list->addSeparator();
    list->addAction("&Clear this list", list, [] { QSettings().remove(recentKey); });
  });
  return list->menuAction();
}

QAction* addExamples(QMenu* menu, const OpenPath& open) {
  QMenu* list = menu->addMenu("Open e&xample");
  list->setObjectName("examples");
  for (const QFileInfo& file :
       QDir(qs((resource_folder() / "examples").string())).entryInfoList({"*.json"}))
    list->addAction(file.baseName(), list, [=] { open(file.filePath()); });
  return list->menuAction();
}

}  // namespace noisefloor::ui
