#include <cstdio>

#include <QApplication>

#include "tests/support/testing.h"

// usage: PROGRAM SUITE [Qt Test's arguments]
int main(int argc, char** argv) {
  const auto& suites = noisefloor::testing::suites();
  const auto suite = suites.find(argc > 1 ? argv[1] : "");
  if (suite == suites.end()) {
    std::fputs("Name one of these suites:\n", stderr);
    for (const auto& [name, make] : suites) std::fprintf(stderr, "  %s\n", name.c_str());
    return 2;
  }
  // Tests need no display, and leave the user's settings and workspace alone.
  const QTemporaryDir home;
  qputenv("XDG_CONFIG_HOME", home.filePath("config").toUtf8());
  qputenv("NOISEFLOOR_WORKSPACE", home.filePath("workspace").toUtf8());
  qputenv("HF_HOME", home.filePath("huggingface").toUtf8());
  for (const char* variable :
       {"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE", "HF_TOKEN", "HF_TOKEN_PATH"})
    qunsetenv(variable);
  qputenv("HF_HUB_OFFLINE", "1");
  qputenv("QT_QPA_PLATFORM",
          qEnvironmentVariable("NOISEFLOOR_TEST_PLATFORM", "offscreen").toUtf8());
  const QApplication application(argc, argv);
  QApplication::setOrganizationName("noisefloor-tests");
  QStringList arguments = QApplication::arguments();
  arguments.removeAt(1);
  return QTest::qExec(suite->second().get(), arguments);
}
