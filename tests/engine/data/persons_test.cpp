#include "engine/data/records/persons.h"

#include <set>

#include <QImage>

#include "tests/engine/workspace_fixture.h"
#include "tests/support/made_up_people.h"
#include "tests/support/stand_in_gpu.h"

namespace noisefloor::testing {
namespace {

class PersonsTest : public QObject {
  Q_OBJECT

  Dataset load(const std::string& text, const Json& person = {}) const {
    return load_dataset({.train = scratch_.write("table.csv", text), .person = person});
  }

  Scratch scratch_;

 private Q_SLOTS:
  void the_default_comes_from_the_header_s_words() {
    for (const char* name : {"patient_nbr", "Customer No", "subject#", "subject", "USUBJID", "name",
                             "PassengerId", "customerID", "userid", "Full Name", "E-mail", "MRN"})
      QVERIFY2(default_person({"id", "age", name, "label"}) == 2U, name);
    for (const char* name :
         {"admission_type_id", "encounter_id", "id", "student", "product name", "patient_age",
          "customer_type", "paid", "number", "Surname", "first_name"})
      QVERIFY2(!default_person({"age", name, "label"}), name);
    QVERIFY(default_person({"Surname", "name", "CustomerId"}) == 2U);
  }

  void a_person_s_rows_stay_together() {
    // The age tells whose a row is. Ids differ in how they are written.
    std::string table = "subject,age,label\n";
    for (int i = 0; i < 1000; ++i)
      table += fmt::format("{}{},{},{}\n", i % 3 == 0 ? "00" : "", i % 200, i % 200, i % 7 % 2);
    const Dataset data = load(table + ",5,1\n");
    QCOMPARE(data.summary.unit, "person");
    QCOMPARE(data.summary.input.shape, Shape{1});
    QCOMPARE(data.train.units() + data.test.units(), 200);
    for (const Records* split : {&data.train, &data.test}) {
      QVERIFY(split->starts.equal(at::arange(0, split->size() + 1, 5)));
      QVERIFY(split->x.view({-1, 5}).std(1).max().item<float>() == 0);
    }
    VERIFY_CONTAINS(remarks_of(data), "no known person: 1 row");
    QCOMPARE(load(table, false).summary.unit, "row");

    const Dataset both = load_dataset(
        {.train = scratch_.write("a.csv", table),
         .test = scratch_.write("b.csv", "subject,age,label\n7,7,0\n900,9,1\n900,8,0\n")});
    QVERIFY(both.train.units() == 200 && both.test.units() == 1 && both.test.size() == 2);
    // Public rows stay, whoever is in the private file.
    const Dataset open = load_dataset(
        {.train = scratch_ / "a.csv", .test = scratch_ / "b.csv", .declared_public = "held_out"});
    QVERIFY(open.train.units() == 200 && open.test.size() == 3);
  }

  void namesakes_are_not_one_person() {
    const auto table = [](int people) {
      std::string text = "first_name,surname,age,label\n";
      for (int i = 0; i < 600; ++i)
        text += fmt::format("f{},s{},{}.5,{}\n", i % people % 30, i % people / 30, i, i % 2);
      return text;
    };
    const DataSummary apart = load(table(600)).summary;
    QVERIFY(apart.unit == "row" && apart.person_question.empty());
    VERIFY_CONTAINS(QString::fromStdString(load(table(60)).summary.person_question),
                    "repeats, in up to 10 rows");
  }

  void one_record_s_key_decides_nothing() {
    std::string lines;
    for (int i = 0; i < 300; ++i)
      lines += fmt::format("{{\"age\": {}, \"label\": {}}}\n", i, i % 2);
    const auto with = [&](const std::string& key) {
      return load_dataset(
          {.train = scratch_.write("a.jsonl",
                                   fmt::format("{}{{\"{}\": 1, \"label\": 0}}\n", lines, key))});
    };
    VERIFY_REFUSES(with("Age"), "\"Age\" and \"age\" differ only");
    VERIFY_REFUSES(with("user_id"), "missing from 300 records");
  }

  void repeats_and_copies_are_a_question_and_never_a_default() {
    const std::string visits = "visit_id,"s + patient_columns + patient_rows(200, 1, 4);
    std::string copies = patients(700);
    for (int i = 0; i < 30; ++i) copies += patient_rows(6, 9);
    for (const auto& [table, question] :
         {std::pair(visits, "\"visit_id\" repeats"),
          {"pid,"s + patient_columns + patient_rows(200, 1, 4), "\"pid\" repeats"},
          {"seen,"s + patient_columns + patient_rows(40, 1, 75), "40 values of \"seen\""},
          {copies, "oversampled"}}) {
      Bench bench;
      Experiment experiment{.data = {.train = scratch_.write("asked.csv", table)},
                            .training = {.steps = 1}};
      VERIFY_REFUSES(bench.run(experiment), question);
      experiment.data.person = false;
      QCOMPARE(bench.run(experiment).plan.unit, "row");
    }

    std::string defaults = patients(700);
    std::string kinds = "admission_type_id,age,label\n";
    for (int i = 0; i < 700; ++i) {
      defaults += "0,0,Oslo,Well\n";
      kinds += fmt::format("{},{}.5,{}\n", i % 30, i, i % 2);
    }
    for (const std::string& table : {defaults, kinds})
      QCOMPARE(load(table).summary.person_question, "");
  }

  void a_survey_s_equal_rows_fall_on_both_sides() {
    std::string table = "region,smoker,outcome\n";
    for (int i = 0; i < 5000; ++i)
      table += fmt::format("{},{},{}\n", i % 3 == 0 ? "north" : "south", i % 2 == 0 ? "yes" : "no",
                           (i % 2 == 0) != (i % 11 == 0) ? "ill" : "well");
    const Bench bench;
    const Dataset data = load(table);
    VERIFY_NEAR(static_cast<double>(data.test.size()), 1000, 100);
    VERIFY_NEAR(bench.run({.data = {.train = scratch_ / "table.csv"}, .training = {.seed = 1}})
                    .evaluation.accuracy,
                10.0 / 11, 0.03);
  }

  void arrays_pictures_and_documents_are_grouped_too() {
    const Tensor ids = at::arange(120).remainder(40);
    const fs::path archive = write_zip(
        scratch_ / "a.npz", {{"x.npy", npy("<f4", "(120, 2)", bytes_of(normal({120, 2}, 1)))},
                             {"y.npy", npy("<i8", "(120,)", bytes_of(ids.remainder(2)))},
                             {"owner.npy", npy("<i8", "(120,)", bytes_of(ids))}});
    for (int i = 0; i < 120; ++i) {
      QImage image(4, 4, QImage::Format_RGB32);
      image.fill(QColor(i, 0, 0));
      const std::string name = fmt::format("{}/p{}/p{}_{}", "ab"[i / 60], i % 40, i % 40, i);
      scratch_.write("pictures/" + name + ".png", saved(image, "PNG"));
      scratch_.write("documents/" + name + ".txt", "a note about " + name);
    }
    for (const DataSpec& spec : {DataSpec{.train = archive, .person = "owner"},
                                 {.train = scratch_ / "pictures", .person = "folder"},
                                 {.train = scratch_ / "pictures", .person = "prefix"},
                                 {.train = scratch_ / "documents", .person = "folder"},
                                 {.train = scratch_ / "documents", .person = "prefix"}}) {
      const Dataset data = load_dataset(spec);
      QVERIFY2(data.train.units() + data.test.units() == 40 &&
                   data.train.size() == 3 * data.train.units(),
               spec.train.c_str());
    }
    for (const char* folder : {"pictures", "documents"})
      VERIFY_CONTAINS(load_dataset({.train = scratch_ / folder}).summary.person_question.c_str(),
                      "folders inside them");
    VERIFY_REFUSES(load_dataset({.train = archive, .person = "whose"}), R"(no array "whose")");
  }

  /// Copies of a row average to that row, so they must train as the row alone does.
  void a_person_weighs_as_one_row_on_any_device() {
    StandInGpu::install();
    const Dataset rows = random_data(40, {6});
    Dataset persons = rows;
    const Tensor counts = at::arange(40).remainder(9) + 1;
    persons.train = {.x = rows.train.x.repeat_interleave(counts, 0),
                     .y = rows.train.y.repeat_interleave(counts, 0),
                     .starts = at::cat({at::zeros({1}, at::kLong), counts.cumsum(0)})};
    persons.summary.unit = "person";
    for (const char* clipping : {"flat", "per_layer", "adaptive"}) {
      const Experiment experiment =
          experiment_on(with_head(R"({"type":"linear","out_features":40}, {"type":"tanh"})"),
                        {{"privacy.clipping", clipping}, {"training.physical_batch_size", 7}});
      for (const char* device : {"cpu", "cuda"})
        QCOMPARE_LE(
            distance(trained(experiment, persons, {.device = device}), trained(experiment, rows)),
            1e-4);
    }
  }
};

NOISEFLOOR_SUITE(PersonsTest);

}  // namespace
}  // namespace noisefloor::testing

#include "persons_test.moc"
