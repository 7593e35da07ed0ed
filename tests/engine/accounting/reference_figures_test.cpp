#include "engine/accounting/overhead.h"
#include "engine/accounting/rows_per_person.h"
#include "engine/base/files.h"
#include "tests/support/testing.h"

namespace noisefloor::testing {
namespace {

/// The figures of a file under tests/data, less its header. An empty cell is 0.
std::vector<std::vector<double>> figures(const char* name) {
  std::vector<std::vector<double>> rows;
  const QString text = read_file(fs::path(NOISEFLOOR_SOURCE) / "tests/data" / name).c_str();
  for (const QString& line : text.trimmed().split('\n').mid(1)) {
    rows.emplace_back();
    for (const QString& cell : line.split(',')) rows.back().push_back(cell.toDouble());
  }
  return rows;
}

class ReferenceFiguresTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void epsilon_matches_the_reference_figures() {
    for (const auto& row : figures("accounting-rows-per-person.csv")) {
      const double found =
          epsilon_for_rows({{row[0], row[1], std::llround(row[2])}}, row[4], std::llround(row[3]));
      QVERIFY2(found > row[5] - 0.002 && found < 1.005 * row[5], values(found, row[5]));
    }
    // Where every row is in every batch, k rows are one Gaussian of k times the sensitivity.
    VERIFY_NEAR(epsilon_for_rows({{40, 1, 9}}, 1e-5, 5), epsilon({{8, 1, 9}}, 1e-5), 1e-3);
    for (const auto& row : figures("accounting-with-gaussians.csv")) {
      const Overhead overhead{.preparation_sigma =
                                  row[4] > 0 ? 1 / std::hypot(1 / row[3], 1 / row[4]) : row[3]};
      const double found =
          overhead.epsilon({{row[0], row[1], std::llround(row[2])}}, row[5], Accountant::prv);
      QVERIFY2(found > row[6] - 0.002 && found < 1.005 * row[6], values(found, row[6]));
    }
  }
};

NOISEFLOOR_SUITE(ReferenceFiguresTest);

}  // namespace
}  // namespace noisefloor::testing

#include "reference_figures_test.moc"
