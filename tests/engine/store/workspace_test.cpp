#include <csignal>
#include <random>
#include <thread>

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "engine/export/export.h"
#include "tests/engine/workspace_fixture.h"

namespace noisefloor::testing {
namespace {

/// Does `work` in another process, which exits with 1 if it throws.
pid_t in_child(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child != 0) return child;
  try {
    work();
  } catch (const std::exception&) {
    _exit(1);
  }
  _exit(0);
}

int wait_for(pid_t child) {
  int status = 0;
  waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

/// Starts or resumes the bench's newest run in another process, and kills that at a random moment.
class Killer {
 public:
  explicit Killer(Bench& bench) : bench_(bench) { bench.options.checkpoint_seconds = 0.004; }
  ~Killer() { munmap(steps_, sizeof *steps_); }
  Killer(const Killer&) = delete;
  Killer& operator=(const Killer&) = delete;

  /// The steps that have really been taken, in all lives.
  std::int64_t steps() const { return *steps_; }

  void live_once(const Experiment& experiment, const std::string& id) {
    const std::int64_t target = steps() + static_cast<std::int64_t>(random_() % 60);
    const pid_t child = in_child([&] {
      const RunContext link{.report = [&](const Progress& progress) {
        *steps_ += std::holds_alternative<StepReport>(progress) ? 1 : 0;
      }};
      id.empty() ? bench_.run(experiment, link) : bench_.resume(id, link);
    });
    for (const QDeadlineTimer patience(5000);
         steps() < target + (id.empty() ? 1 : 0) && !patience.hasExpired();)
      usleep(50);
    usleep(random_() % 3000);
    kill(child, SIGKILL);
    wait_for(child);
  }

 private:
  Bench& bench_;
  std::atomic<std::int64_t>* steps_ =
      new (mmap(nullptr, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0))
          std::atomic<std::int64_t>();
  std::mt19937 random_{5};
};

std::string weights_of(const RunResult& result) {
  return read_file(result.folder / "model.safetensors");
}

class WorkspaceTest : public QObject {
  Q_OBJECT

 private Q_SLOTS:
  void fifty_kills_lose_no_charge_and_never_raise_epsilon_data() {
    QTest::addColumn<std::string>("settings");
    QTest::newRow("calibrated")
        << R"({"privacy.target_epsilon": 2, "privacy.noise_schedule.type": "step"})"s;
    QTest::newRow("ended by its budget")
        << R"({"privacy.target_epsilon": 2, "privacy.noise_multiplier": 25})"s;
    QTest::newRow("release") << R"({"privacy.target_epsilon": 2, "privacy.mode": "release"})"s;
  }

  void fifty_kills_lose_no_charge_and_never_raise_epsilon() {
    QFETCH(std::string, settings);
    Bench bench;
    Killer killer(bench);
    Experiment experiment = bench.experiment(parse_json(settings));
    experiment.training.steps = 20'000;
    std::string id;
    for (int life = 0; life < 50; ++life) {
      killer.live_once(experiment, id);
      const Workspace workspace = bench.workspace();
      QCOMPARE(workspace.database().value("PRAGMA integrity_check"), "ok");
      const RunEntry run = workspace.runs().at(0);
      id = run.id;
      QCOMPARE(run.status, "interrupted");
      QCOMPARE_GE(run.steps, killer.steps());
      QCOMPARE_LE(run.epsilon, 2);
    }
    std::int64_t steps = killer.steps();
    bench.options.checkpoint_seconds = 3;
    const RunResult result =
        bench.resume(id, {.report = [&](const Progress& progress) {
                       steps += std::holds_alternative<StepReport>(progress) ? 1 : 0;
                     }});
    QCOMPARE_GE(total_steps(result.history), steps);
    QCOMPARE_GT(result.lost_steps, 0);
    QCOMPARE_LE(total_steps(result.history), 20'000);
    VERIFY_NEAR(epsilon(result.history, 1e-5), 1.999, 0.001);
    QCOMPARE(bench.ledger().charges.size(), 1);
    QCOMPARE(std::distance(fs::directory_iterator(result.folder), {}), 2);
  }

  void a_seeded_run_resumes_to_the_same_bits() {
    Bench bench;
    bench.options.threads = 2;
    const Experiment experiment = bench.experiment(
        parse_json(R"({"training.seed": 4, "training.steps": 1500, "optimizer.name": "adam",
        "privacy.clipping": "adaptive", "privacy.noise_multiplier": 2, "training.changes": [{"step": 200, "noise_multiplier": 1, "max_grad_norm": 3}],
        "model.layers": [{"type": "linear", "out_features": 9, "frozen": true}, {"type": "dropout"}, {"type": "linear", "out_features": 2}]})"));
    Killer killer(bench);
    killer.live_once(experiment, {});
    const std::string id = bench.workspace().runs().at(0).id;
    bench.options.threads = 1;
    for (int life = 0; life < 10; ++life) killer.live_once(experiment, id);
    QCOMPARE(bench.resume(id, at_step(9, {RunCommand::Pace::stop})).status,
             RunResult::Status::stopped);
    const RunResult resumed = bench.resume(id);
    bench.options.threads = 2;
    const RunResult whole = bench.run(experiment);
    QVERIFY(weights_of(resumed) == weights_of(whole));
    QVERIFY(resumed.history == whole.history && resumed.lost_steps == 0);
    QCOMPARE(bench.workspace().run(id).steps.size(), 1500);
    VERIFY_REFUSES(bench.resume(id), "is over");
  }

  void a_full_disk_interrupts_a_run() {
    Bench bench;
    bench.options.checkpoint_seconds = 0.004;
    const Experiment experiment = bench.experiment({{"training.steps", 2000}});
    const int status = wait_for(in_child([&] {
      const rlimit room{250'000, 250'000};
      std::signal(SIGXFSZ, SIG_IGN);
      setrlimit(RLIMIT_FSIZE, &room);
      bench.run(experiment);
    }));
    QCOMPARE(status, 1);
    const RunEntry run = bench.workspace().runs().at(0);
    QCOMPARE(run.status, "interrupted");
    VERIFY_REFUSES(bench.write(run.id, bench.scratch / "out"), "resume it first");
    bench.options.checkpoint_seconds = 3;
    QCOMPARE(total_steps(bench.resume(run.id).history), 2000);
  }

  void changed_data_is_noticed() {
    const Bench bench;
    const std::string id = bench.run(bench.experiment(), at_step(5, {RunCommand::Pace::stop})).id;
    QStringList lines = people(200).split('\n');
    std::reverse(lines.begin() + 1, lines.end());
    for (const QString& text : {people(200).replace("20,1.501", "21,1.501"), lines.join('\n')}) {
      write_file(bench.table, text.toStdString());
      VERIFY_REFUSES(bench.resume(id), "people.csv has changed since");
      QCOMPARE(bench.workspace().runs().at(0).status, "stopped");
    }
    write_file(bench.table, people(200).replace(',', ';').toStdString());
    QCOMPARE(bench.resume(id).status, RunResult::Status::finished);
  }

  void programs_share_a_workspace() {
    const Bench bench;
    std::vector<pid_t> children(4);
    for (pid_t& child : children)
      child = in_child([&] { bench.run(bench.experiment({{"privacy.mode", "release"}})); });
    for (const pid_t child : children) QCOMPARE(wait_for(child), 0);
    QCOMPARE(bench.ledger().charged_runs(), 4);

    QStringList seen;
    bench.run(bench.experiment(), {.report = [&](const Progress& progress) {
                const auto* started = std::get_if<Started>(&progress);
                if (started == nullptr) return;
                seen << bench.workspace().runs().at(0).status.c_str()
                     << refusal([&] { bench.resume(started->id); })
                     << refusal([&] { bench.workspace().remove(started->id); });
              }});
    QCOMPARE(seen.at(0), "running");
    QCOMPARE(seen.filter("is going").size(), 2);
  }

  void a_run_is_kept_with_its_steering() {
    const Bench bench;
    const RunResult result =
        bench.run(bench.experiment({{"training.seed", 1}, {"privacy.noise_multiplier", 3}}),
                  at_step(11, {.steering = Steering{.noise_multiplier = 2, .learning_rate = 0.1}}));
    const Workspace workspace = bench.workspace();
    workspace.rename(result.id, "'; DROP TABLE runs; --");
    const StoredRun run = workspace.run(workspace.find_run("'; DROP TABLE runs; --"));
    QVERIFY(run.entry.steered && run.charged == result.history &&
            run.plan.experiment == result.plan.experiment);
    QCOMPARE(run.entry.epsilon, result.epsilon);
    QCOMPARE(run.evaluation.confusion, result.evaluation.confusion);
    QCOMPARE(run.steps.at(10).noise_multiplier, 2);
    QCOMPARE(as_steered(run).training.changes,
             parse_json(R"([{"step": 11, "noise_multiplier": 2, "learning_rate": 0.1}])"));

    const RunResult again = bench.run(as_steered(run));
    QVERIFY(weights_of(again) == weights_of(result) && !again.steered);
    QCOMPARE(differences({run.plan.experiment, again.plan.experiment}).size(), 1);
    workspace.remove(result.id);
    QVERIFY(!fs::exists(result.folder) && workspace.runs().size() == 1);
    VERIFY_REFUSES(workspace.find_run(result.id), "no run has");
    VERIFY_REFUSES(workspace.remove("../x"), "is not an id");
  }

  void a_workspace_of_version_1_opens_whole() {
    const Scratch scratch;
    fs::create_directories(scratch / "old");
    Database(scratch / "old/workspace.sqlite")
        .run_script(read_file(NOISEFLOOR_SOURCE "/tests/data/workspace-v1.sql").c_str());
    const Workspace workspace(scratch / "old");
    const StoredRun run = workspace.run(workspace.find_run("kept"));
    QVERIFY(run.entry.is_pinned && run.entry.status == "finished" && run.plan.certificate &&
            run.steps.size() == 3);
    // The stored ε stays as it was, although today's accountant has another grid.
    QCOMPARE(run.entry.epsilon, 2.999700043367102);
    VERIFY_NEAR(epsilon(run.charged, run.plan.delta()), run.entry.epsilon, 2e-5);
    QCOMPARE(run.data.classes, (std::vector<std::string>{"benign", "malignant"}));
    const Ledger ledger = Ledgers(workspace).all().at(0);
    QVERIFY(ledger.cap == 9 && ledger.charges.at(0).history == run.charged);

    workspace.database().query("PRAGMA user_version = 3");
    VERIFY_REFUSES(Workspace(scratch / "old").runs(), "from a newer Noisefloor");
  }
};

NOISEFLOOR_SUITE(WorkspaceTest);

}  // namespace
}  // namespace noisefloor::testing

#include "workspace_test.moc"
