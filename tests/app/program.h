#pragma once

#include <QProcess>

#include "tests/support/testing.h"

namespace noisefloor::testing {

struct Outcome {
  int status;
  QString out;
  QString error;

  Json json() const { return Json::parse(out.toStdString()); }
  double number(const char* key) const { return json().at(key).get<double>(); }
};

inline Outcome finish(QProcess& process) {
  process.waitForFinished(300'000);
  return {process.exitStatus() == QProcess::NormalExit ? process.exitCode() : -1,
          process.readAllStandardOutput(), process.readAllStandardError()};
}

inline Outcome cli(const QString& command) {
  QProcess process;
  process.start(NOISEFLOOR_CLI, QProcess::splitCommand(command));
  return finish(process);
}

}  // namespace noisefloor::testing
