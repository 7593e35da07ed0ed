#include <cstdio>

#include <QApplication>
#include <QCommandLineParser>

#include "engine/base/files.h"
#include "engine/store/workspace.h"
#include "ui/main_window.h"

namespace {

/// Without a display Qt aborts with a page about plugins.
bool hasDisplay() {
#ifdef Q_OS_LINUX
  return !qEnvironmentVariableIsEmpty("DISPLAY") ||
         !qEnvironmentVariableIsEmpty("WAYLAND_DISPLAY") ||
         !qEnvironmentVariableIsEmpty("QT_QPA_PLATFORM");
#else
  return true;
#endif
}

}  // namespace

int main(int argc, char** argv) {
  noisefloor::use_bundled_files();
  const bool canShow = hasDisplay();
  if (!canShow) qputenv("QT_QPA_PLATFORM", "offscreen");
  const QApplication application(argc, argv);
  QApplication::setOrganizationName("noisefloor");
  QApplication::setApplicationName("noisefloor");
  QApplication::setApplicationVersion(NOISEFLOOR_VERSION);
  QApplication::setDesktopFileName("noisefloor");

  QCommandLineParser parser;
  parser.setApplicationDescription("A workbench for training with differential privacy.");
  parser.addHelpOption();
  parser.addVersionOption();
  parser.addPositionalArgument("experiment",
                               "An experiment or a lesson to open, or a file or folder of data.",
                               "[EXPERIMENT.json]");
  parser.addOption({"run", "Start the experiment at once."});
  parser.addOption({"workspace", "The folder that keeps runs.", "DIR"});
  parser.process(application);
  if (!canShow) {
    std::fputs(
        "error: there is no display to open the window on; noisefloor-cli trains without one\n",
        stderr);
    return 1;
  }

  noisefloor::ui::MainWindow window(
      parser.isSet("workspace") ? noisefloor::fs::path(parser.value("workspace").toStdString())
                                : noisefloor::default_workspace());
  window.show();
  const QString path = parser.positionalArguments().value(0);
  if ((path.isEmpty() || window.openPath(path)) && parser.isSet("run")) window.run();
  return QApplication::exec();
}
