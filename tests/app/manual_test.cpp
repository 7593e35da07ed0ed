#include <QDir>
#include <QRegularExpression>

#include "engine/runs/workers/process_group.h"
#include "engine/spec/experiment_file.h"
#include "tests/app/program.h"
#include "tests/support/made_up_people.h"

namespace noisefloor::testing {
namespace {

QStringList pages() {
  QStringList all{"README.md"};
  for (const QString& name : QDir(NOISEFLOOR_SOURCE "/docs").entryList({"*.md"}))
    all << "docs/" + name;
  return all;
}

QString textOf(const QString& page) {
  return QString::fromStdString(read_file(fs::path(NOISEFLOOR_SOURCE) / page.toStdString()));
}

QStringList blocks(const QString& page, const QString& language) {
  QStringList found;
  for (const auto& match : QRegularExpression("```" + language + "\n(.*?)```",
                                              QRegularExpression::DotMatchesEverythingOption)
                               .globalMatch(textOf(page)))
    found << match.captured(1);
  return found;
}

class ManualTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void every_link_leads_somewhere() {
    int links = 0;
    for (const QString& page : pages()) {
      for (const auto& match :
           QRegularExpression(R"(\]\(([^)#:]*)#?([^):]*)\))").globalMatch(textOf(page))) {
        const QString target =
            match.captured(1).isEmpty() ? page : QFileInfo(page).path() + '/' + match.captured(1);
        QVERIFY2(QFileInfo::exists(NOISEFLOOR_SOURCE "/" + target),
                 qPrintable(page + ": " + match.captured()));
        const QString words = match.captured(2).replace('-', "[-,.` ]+");
        QVERIFY2(words.isEmpty() ||
                     textOf(target).contains(QRegularExpression(
                         "\n#+ `?" + words + "`?\n", QRegularExpression::CaseInsensitiveOption)),
                 qPrintable(page + ": " + match.captured()));
        ++links;
      }
    }
    QCOMPARE_GT(links, 50);
  }

  void every_experiment_is_valid() {
    int experiments = 0;
    for (const QString& page : pages()) {
      for (const QString& block : blocks(page, "json").filter("data")) {
        QCOMPARE(refusal([&] { experiment_from_json(parse_json(block.toStdString()), "/"); }),
                 refusal([] {}));
        ++experiments;
      }
    }
    QCOMPARE_GE(experiments, 3);
  }

  /// The files that they name are small stand-ins. What needs a server or another machine is left
  /// out.
  void every_command_runs() {
    const Scratch folder;
    std::string table = "age,dose,outcome\n";
    for (int i = 0; i < 400; ++i)
      table +=
          fmt::format("{},{},{}\n", 20 + i % 61, i * 7 % 100, i * 7 % 100 > 50 ? "well" : "ill");
    folder.write("patients.csv", table);
    folder.write("new-patients.csv", table);
    folder.write("trial.csv", patients(5000));
    folder.write("experiment.json",
                 R"({"data": {"train": "patients.csv"}, "training": {"steps": 10}})");
    Json pictures = parse_json(textOf("resources/examples/fashion-cnn.json").toStdString());
    // Without a seed, a sound audit refutes its claim up to once in 1,000 times.
    pictures.merge_patch({{"model", {{"preset", "linear"}}},
                          {"training", {{"epochs", nullptr}, {"steps", 5}, {"seed", 1}}}});
    folder.write("resources/examples/fashion-cnn.json", pictures.dump());
    QDir::setCurrent((folder / "").c_str());
    const QString run = QString::fromStdString(cli("train experiment.json --json").json()["id"]);

    const auto newest = [] {
      return QString::fromStdString(cli("runs --json").json()["runs"][0]["id"]);
    };
    int commands = 0;
    const QRegularExpression command(R"(^(?:build/release/bin/)?noisefloor-cli ([^#\n]*))",
                                     QRegularExpression::MultilineOption);
    const QRegularExpression saved(R"([Ss]ave this as `([\w.-]+)`[^`]*```json\n([^`]*)```)");
    for (const QString& page : pages()) {
      for (const auto& match : saved.globalMatch(textOf(page)))
        folder.write(match.captured(1).toStdString(), match.captured(2).toStdString());
      for (const auto& match : command.globalMatch(blocks(page, "sh").join('\n'))) {
        // A branch is of the run that its page has just trained.
        const QString words = match.captured(1).replace(
            "RUN", match.captured(1).startsWith("branch") ? newest() : run);
        if (words.startsWith("download") ||
            (words.contains("--workers") && !workers::why_no_mpi().empty()))
          continue;
        const Outcome outcome = cli(words);
        QVERIFY2(outcome.status == 0, qPrintable(page + ": " + words + '\n' + outcome.error));
        ++commands;
      }
    }
    QDir::setCurrent(NOISEFLOOR_SOURCE);
    QCOMPARE_GE(commands, 25);
  }
};

NOISEFLOOR_SUITE(ManualTest);

}  // namespace
}  // namespace noisefloor::testing

#include "manual_test.moc"
