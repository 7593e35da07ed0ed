#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include <QTemporaryDir>
#include <QTest>

#include "engine/base/files.h"
#include "engine/base/json.h"

namespace noisefloor::testing {

using Suites = std::map<std::string, std::function<std::unique_ptr<QObject>()>>;

inline Suites& suites() {
  static Suites all;
  return all;
}

/// Registers a test class under its file's name.
template <typename Suite>
bool add_suite(const char* file) noexcept {
  return suites()
      .emplace(fs::path(file).stem().string(), [] { return std::make_unique<Suite>(); })
      .second;
}

/// A folder that goes with the test.
class Scratch {
 public:
  fs::path operator/(const std::string& name) const {
    return fs::path(folder_.path().toStdString()) / name;
  }

  fs::path write(const std::string& name, std::string_view content) const {
    write_file(*this / name, content);
    return *this / name;
  }

 private:
  QTemporaryDir folder_;
};

/// The message that `action` refuses with, or a note that it does not.
inline QString refusal(const std::function<void()>& action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(nothing was refused)";
}

inline QByteArray values(double a, double b) {
  return QByteArray::number(a, 'g', 12) + " against " + QByteArray::number(b, 'g', 12);
}

}  // namespace noisefloor::testing

/// Lets QCOMPARE print JSON values.
template <>
inline char* QTest::toString(const noisefloor::Json& t) {
  return qstrdup(t.dump().c_str());
}

#define NOISEFLOOR_SUITE(Suite) \
  [[maybe_unused]] const bool registered = noisefloor::testing::add_suite<Suite>(__FILE__)

#define VERIFY_NEAR(actual, expected, tolerance)                      \
  do {                                                                \
    const double got_ = (actual);                                     \
    const double wanted_ = (expected);                                \
    QVERIFY2(std::abs(got_ - wanted_) <= (tolerance),                 \
             noisefloor::testing::values(got_, wanted_).constData()); \
  } while (false)

#define VERIFY_CONTAINS(text, part)                          \
  do {                                                       \
    const QString& whole_ = QString(text);                   \
    QVERIFY2(whole_.contains(part), qUtf8Printable(whole_)); \
  } while (false)

#define VERIFY_REFUSES(statement, part) \
  VERIFY_CONTAINS(noisefloor::testing::refusal([&] { statement; }), part)
