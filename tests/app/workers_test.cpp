#include <csignal>
#include <cstring>
#include <numeric>
#include <set>

#include "engine/runs/workers/process_group.h"
#include "engine/store/ledger.h"
#include "tests/app/program.h"

namespace noisefloor::testing {
namespace {

std::vector<float> weights_in(const fs::path& folder) {
  const std::string bytes = read_file(folder / "model.safetensors");
  std::uint64_t header = 0;
  std::memcpy(&header, bytes.data(), sizeof header);
  std::vector<float> values((bytes.size() - sizeof header - header) / sizeof(float));
  std::memcpy(values.data(), &bytes[sizeof header + header], values.size() * sizeof(float));
  return values;
}

double greatest_gap(const std::vector<float>& a, const std::vector<float>& b) {
  double gap = a.size() == b.size() && !a.empty() ? 0 : INFINITY;
  for (std::size_t i = 0; i < std::min(a.size(), b.size()); ++i)
    gap = std::isnan(a[i] - b[i]) ? INFINITY : std::max<double>(gap, std::abs(a[i] - b[i]));
  return gap;
}

/// The process of this rank among the descendants of `parent`, or 0.
int worker_under(qint64 parent, int rank) {
  const auto content = [](const fs::path& path) {
    QFile file(path);
    return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
  };
  const fs::path process = fmt::format("/proc/{}", parent);
  if (content(process / "environ")
          .split(0)
          .contains("OMPI_COMM_WORLD_RANK=" + QByteArray::number(rank)))
    return static_cast<int>(parent);
  std::error_code ignored;
  for (const fs::path& other : fs::directory_iterator("/proc", ignored)) {
    if (!content(other / "status").contains("\nPPid:\t" + QByteArray::number(parent) + '\n'))
      continue;
    if (const int found = worker_under(QByteArray(other.filename().c_str()).toInt(), rank);
        found != 0)
      return found;
  }
  return 0;
}

class WorkersTest : public QObject {
  Q_OBJECT

  /// A seeded experiment on the digits, with `changes` merged in. Returns its path.
  QString experiment(const std::string& changes, const char* name = "e.json") const {
    Json json = parse_json(
        R"({"data": {"builtin": "digits"}, "privacy": {"noise_multiplier": 1}, "optimizer": {"learning_rate": 0.1},
      "model": {"layers": [{"type": "linear", "out_features": 16}, {"type": "dropout", "p": 0.2}, {"type": "tanh"}, {"type": "linear", "out_features": 10}]},
      "training": {"batch_size": 64, "steps": 20, "seed": 1}})");
    json.merge_patch(parse_json(changes));
    return scratch_->write(name, json.dump()).c_str();
  }

  QString flags(const QString& out) const {
    return QString(" --json --device cpu --out %1").arg((*scratch_ / out.toStdString()).c_str());
  }

  /// `programs` are what follows -n. They talk over TCP on loopback, as they would between
  /// machines.
  static QStringList over_loopback(QString programs) {
    return QProcess::splitCommand(
        "--allow-run-as-root --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 --mca pml "
        "ob1 --mca btl self,tcp --mca btl_tcp_if_include lo -n " +
        programs.replace("CLI", "\"" NOISEFLOOR_CLI "\""));
  }
  static Outcome mpirun(const QString& programs) {
    QProcess process;
    process.start(NOISEFLOOR_MPIRUN, over_loopback(programs));
    return finish(process);
  }

  std::optional<Scratch> scratch_;

 private Q_SLOTS:
  void initTestCase() {
    if (const std::string lack = workers::why_no_mpi(); !lack.empty()) QSKIP(lack.c_str());
  }
  void init() { qputenv("NOISEFLOOR_WORKSPACE", (scratch_.emplace() / "workspace").c_str()); }

  void any_number_gives_the_same_weights_data() {
    QTest::addColumn<QString>("changes");
    QTest::newRow("flat") << "{}";
    QTest::newRow("per layer")
        << R"({"privacy": {"clipping": "per_layer"}, "optimizer": {"momentum": 0.9}})";
    QTest::newRow("adaptive") << R"({"privacy": {"clipping": "adaptive"}})";
    QTest::newRow("empty shares and batches") << R"({"training": {"batch_size": 1}})";
    QTest::newRow("given, frozen weights")
        << R"({"model": {"weights": "start/model.safetensors", "layers": [
        {"type": "linear", "out_features": 16, "frozen": true}, {"type": "dropout"}, {"type": "tanh"}, {"type": "linear", "out_features": 10}]}})";
  }

  void any_number_gives_the_same_weights() {
    QFETCH(QString, changes);
    QCOMPARE(cli("train " + experiment(R"({"training": {"seed": 2, "steps": 0}})") + flags("start"))
                 .status,
             0);
    const QString train = "train " + experiment(changes.toStdString());
    const Json one = cli(train + flags("1")).json();
    const std::vector<float> expected = weights_in(*scratch_ / "1");
    for (const int count : {2, 3}) {
      const QString out = QString::number(count);
      const Outcome outcome = count == 2 ? cli(train + flags(out) + " --workers 2 --threads 2")
                                         : mpirun("3 CLI " + train + flags(out));
      QVERIFY2(outcome.status == 0, qPrintable(outcome.error));
      QCOMPARE(outcome.json()["workers"], count);
      QCOMPARE(outcome.json()["history"], one["history"]);
      QCOMPARE(outcome.json()["epsilon"], one["epsilon"]);
      QCOMPARE_LE(greatest_gap(weights_in(*scratch_ / out.toStdString()), expected), 1e-5);
    }
    const Workspace workspace(default_workspace());
    const StoredRun shared = workspace.run(workspace.runs().at(0).id);
    const StoredRun alone = workspace.run(one["id"]);
    for (std::size_t step = 0; step < 20; ++step) {
      QCOMPARE(shared.steps.at(step).drawn, alone.steps.at(step).drawn);
      VERIFY_NEAR(shared.steps[step].signal, alone.steps[step].signal, 1e-4);
    }
    if (changes != "{}") return;
    QCOMPARE(mpirun("3 CLI " + train + flags("again")).status, 0);
    QCOMPARE(greatest_gap(weights_in(*scratch_ / "again"), weights_in(*scratch_ / "3")), 0);
  }

  void the_noise_is_added_once() {
    // One step moves each weight by N(0, (1000 σC/B)²), beside which the rest is nothing.
    const QString file = experiment(
        R"({"model": {"layers": [{"type": "linear", "out_features": 300}, {"type": "linear", "out_features": 10}]},
        "privacy": {"noise_multiplier": 64, "max_grad_norm": 1, "mode": "release"}, "optimizer": {"learning_rate": 1000}, "training": {"seed": null, "steps": 1}})");
    QCOMPARE(cli("train " + file + flags("out") + " --workers 3").status, 0);
    const std::vector<float> weights = weights_in(*scratch_ / "out");
    VERIFY_NEAR(std::sqrt(std::inner_product(weights.begin(), weights.end(), weights.begin(), 0.0) /
                          static_cast<double>(weights.size())),
                1000, 30);
    const Workspace workspace(default_workspace());
    QCOMPARE(workspace.database().value("SELECT count(*) FROM charges"), 1);
  }

  void workers_that_differ_are_refused_before_any_charge() {
    for (const int seed : {2, 3})
      cli("train " +
          experiment(fmt::format(R"({{"training": {{"seed": {}, "steps": 0}}}})", seed)) +
          flags(QString::number(seed)));
    const auto refusal = [&](const std::string& first, const std::string& second) {
      const Outcome outcome = mpirun("1 CLI train " + experiment(first) + " : -n 1 CLI train " +
                                     experiment(second, "other.json"));
      return outcome.status == 2 ? outcome.error : QString("status %1").arg(outcome.status);
    };
    VERIFY_CONTAINS(refusal("{}", R"({"data": {"builtin": "breast-cancer"}})"),
                    "worker 1: its breast-cancer is not the same");
    VERIFY_CONTAINS(refusal("{}", R"({"privacy": {"max_grad_norm": 2}})"),
                    "its privacy.max_grad_norm is 2");
    VERIFY_CONTAINS(refusal(R"({"model": {"weights": "2/model.safetensors"}})",
                            R"({"model": {"weights": "3/model.safetensors"}})"),
                    "its starting weights are not");
    VERIFY_CONTAINS(refusal("{}", R"({"privacy": {"dleta": 2}})"), "other.json");
    VERIFY_CONTAINS(refusal(R"({"training": {"batch_size": 99999}})", "{}"), "there are only");
    QCOMPARE(Workspace(default_workspace()).runs().size(), 2U);
  }

  void a_job_ends_with_any_worker_and_is_resumed_data() {
    QTest::addColumn<int>("rank");
    QTest::addColumn<int>("signal");
    QTest::addColumn<QString>("cause");
    QTest::newRow("a follower dies") << 2 << SIGKILL << "worker 2 was ended by signal 9";
    QTest::newRow("the leader dies") << 0 << SIGKILL << "worker 0 was ended by signal 9";
    QTest::newRow("a follower hangs") << 1 << SIGSTOP << "worker 1 has been silent for 4 s";
  }

  void a_job_ends_with_any_worker_and_is_resumed() {
    QFETCH(int, rank);
    QFETCH(int, signal);
    QFETCH(QString, cause);
    const bool is_seeded = rank == 2;
    const QString train =
        "train " +
        experiment(fmt::format(
            R"({{"training": {{"steps": 4000, "seed": {}}}, "optimizer": {{"learning_rate": 0.003}}}})",
            is_seeded ? "1" : "null"));
    QProcess process;
    qputenv("NOISEFLOOR_WORKER_TIMEOUT", "4");
    process.start(NOISEFLOOR_CLI, QProcess::splitCommand(train + flags("out") +
                                                         " --workers 3 --checkpoint-seconds 0.01"));
    QVERIFY(process.waitForStarted());
    qunsetenv("NOISEFLOOR_WORKER_TIMEOUT");
    const Workspace workspace(default_workspace());
    QVERIFY(QTest::qWaitFor(
        [&] {
          return !workspace.runs().empty() &&
                 workspace.run(workspace.runs()[0].id, false).checkpoint;
        },
        120'000));
    const int victim = worker_under(process.processId(), rank);
    QVERIFY(victim > 0 && kill(victim, signal) == 0);
    const Outcome outcome = finish(process);
    QCOMPARE(outcome.status, 1);
    const StoredRun run = workspace.run(workspace.runs()[0].id);
    VERIFY_CONTAINS(outcome.error, cause);
    VERIFY_CONTAINS(outcome.error, QString::fromStdString("run " + run.entry.id + " is kept"));
    QCOMPARE(run.entry.status, "interrupted");

    const Json resumed =
        cli(QString::fromStdString("resume " + run.entry.id) + flags("out") + " --workers 2")
            .json();
    QCOMPARE(resumed["workers"], 2);
    QCOMPARE(resumed["steps"], 4000);
    QCOMPARE(resumed["lost_steps"], is_seeded ? 0 : run.entry.steps - run.checkpoint->updates);
    QCOMPARE(resumed["epsilon"], cli(train + flags("whole")).json()["epsilon"]);
    if (is_seeded)
      QCOMPARE_LE(greatest_gap(weights_in(*scratch_ / "out"), weights_in(*scratch_ / "whole")),
                  1e-4);
  }

  void a_sweep_gives_the_same_on_several() {
    const QString sweep =
        "sweep " + experiment("{}") +
        " --json --threads 1 --adaptive --learning-rate 0.01,0.1,0.3,1,1.5,2 --epsilon 4,8,0.0001";
    const auto points = [](const Outcome& outcome) {
      Json all = outcome.json()["points"];
      for (Json& point : all) point.erase("runs");
      return all;
    };
    const Json alone = points(cli(sweep));
    QVERIFY(!alone.empty());
    const Workspace workspace(default_workspace());
    const std::size_t runs = workspace.runs().size();
    QCOMPARE(points(cli(sweep + " --workers 2")), alone);
    QCOMPARE(points(mpirun("3 CLI " + sweep)), alone);
    QCOMPARE(workspace.runs().size(), 3 * runs);
    QCOMPARE(workspace.database().value("SELECT count(*) FROM charges"), 3 * runs);
    QVERIFY(fs::is_empty(workspace.folder() / "trials"));

    // The threads tell which worker has run a trial.
    const QString grid =
        "CLI sweep " + experiment("{}") + " --json --learning-rate 0.1,0.2 --threads ";
    std::multiset<int> threads;
    for (const RunEntry& run :
         workspace.runs(mpirun("1 " + grid + "1 : -n 1 " + grid + "2").json()["id"]))
      threads.insert(workspace.run(run.id).compute.threads);
    QCOMPARE(threads, std::multiset({1, 2}));
  }

  void processes_that_cannot_meet_do_not_train_alone() {
    const QStringList train = QProcess::splitCommand("train " + experiment("{}"));
    const auto refusal = [&](const QString& variable, const QString& value,
                             const QStringList& more = {}) {
      QProcess process;
      process.setEnvironment(QProcess::systemEnvironment()
                             << variable + '=' + value << "OMPI_MCA_btl=self"
                             << "OMPI_MCA_pml=ob1");
      process.start(NOISEFLOOR_CLI, train + more);
      return finish(process).error;
    };
    VERIFY_CONTAINS(refusal("SLURM_STEP_NUM_TASKS", "4"),
                    "4 processes were started, but MPI finds 1");
    VERIFY_CONTAINS(refusal("NOISEFLOOR_MPIRUN", "no-such-launcher", {"--workers", "2"}),
                    "no-such-launcher could not be started");
    // The engine looks for its MPI library beside this one, and a build without MPI has none there.
    fs::copy_file(library_folder() / "libnoisefloor_accounting.so", *scratch_ / "engine.so");
    qputenv("NOISEFLOOR_RESOURCES", resource_folder().c_str());
    VERIFY_CONTAINS(refusal("LD_PRELOAD", (*scratch_ / "engine.so").c_str(), {"--workers", "2"}),
                    "this build has no MPI");
    QVERIFY(Workspace(default_workspace()).runs().empty());
  }
};

NOISEFLOOR_SUITE(WorkersTest);

}  // namespace
}  // namespace noisefloor::testing

#include "workers_test.moc"
