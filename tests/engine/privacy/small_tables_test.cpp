#include "engine/training/planning.h"
#include "tests/engine/owner_fixture.h"

namespace noisefloor::testing {
namespace {

class SmallTablesTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void a_tiny_table_s_model_reads_its_own_file() {
    Owner owner;
    const Experiment experiment = owner.on(
        patients(40),
        {{"privacy.target_epsilon", 1},
         {"data.label", "outcome"},
         {"data.schema", parse_json(R"([{"name": "outcome", "categories": ["Ill", "Well"]}])")}});
    const DataSummary exact = load_dataset(experiment.data).summary;
    int misfits = 0;
    for (int seed = 0; seed < 40; ++seed) {
      const DataSummary data = prepare(exact, {.epsilon = 1}, Key::from_seed(seed));
      const Json& town = data.encoding["columns"][2];
      misfits += town["kind"] == "date" ||
                         (town["kind"] == "number" && !town.contains("words_are_missing"))
                     ? 1
                     : 0;
    }
    QCOMPARE_LE(misfits, 1);
  }

  void a_small_table_keeps_its_accuracy() {
    Owner owner;
    Experiment experiment{.data = {.train = resource_folder() / "data/breast-cancer.csv"}};
    const Dataset data = load_dataset(experiment.data);
    double sum = 0;
    for (int seed = 0; seed < 20; ++seed) {
      experiment.training.seed = seed;
      sum += run_experiment(experiment, data, {.device = "cpu", .threads = 1}).evaluation.accuracy;
    }
    QCOMPARE_GE(sum / 20, 0.96);
  }
};

NOISEFLOOR_SUITE(SmallTablesTest);

}  // namespace
}  // namespace noisefloor::testing

#include "small_tables_test.moc"
