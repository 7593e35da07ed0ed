#include "app/cli/run_watch.h"

#include <thread>

#include "app/cli/data_flags.h"
#include "app/cli/interrupt.h"
#include "app/cli/plan_flags.h"
#include "app/cli/progress_bar.h"
#include "app/cli/teamwork.h"
#include "engine/base/text.h"
#include "engine/export/export.h"
#include "engine/export/model_card.h"
#include "engine/training/device.h"
#include "engine/workspace/workspace.h"

namespace noisefloor::cli {
namespace {

/// Turns the worker's progress into lines on standard error.
class Watcher {
 public:
  explicit Watcher(Output& output) : output_(output) {}

  void operator()(const Activity& activity) {
    if (bar_.is_due()) bar_.show(activity.fraction, activity.text);
  }
  void operator()(const DataReady& ready) {
    data = ready.summary;
    for (const Remark& remark : data->remarks) (*this)(Notice{remark.text});
  }
  void operator()(const Started& started) {
    plan_ = started.plan;
    id = started.id;
    if (started.earlier) history_ = started.earlier->charged;
    for (const std::string& text : plan_.notices) (*this)(Notice{text});
    bar_.clear();
    fmt::print(stderr, "Run {} on {}: {} records, {} parameters, {} steps at σ = {}, on {}{}\n", id,
               printable(data->name), format_count(plan_.records),
               format_count(plan_.model.trainable), format_count(plan_.steps),
               format_number(plan_.noise_multiplier), started.arrangement.device,
               started.arrangement.workers > 1
                   ? fmt::format(" with {} workers", started.arrangement.workers)
                   : "");
  }
  void operator()(const StepReport& report) {
    append(history_, {report.noise_multiplier, plan_.sample_rate, 1});
    if (!bar_.is_due()) return;
    double spent = epsilon(history_, plan_.delta(), plan_.accountant(), Effort::preview);
    if (plan_.budget) spent = std::min(spent, plan_.budget->value);
    const double done = static_cast<double>(report.step) / static_cast<double>(plan_.steps);
    bar_.show(done,
              fmt::format("ε {}  {}{}  {} left", format_epsilon(spent),
                          std::isnan(report.loss) ? "" : fmt::format("loss {:.3f}  ", report.loss),
                          quality_, format_duration(report.seconds * (1 - done) / done)));
  }
  void operator()(const Evaluation& test) { quality_ = quality(test.accuracy, test.rmse); }

  void operator()(const Notice& notice) {
    bar_.clear();
    warn(output_, notice.text);
  }
  void operator()(const auto& /*other*/) {}

  std::shared_ptr<const DataSummary> data;
  std::string id;

 private:
  Output& output_;
  ProgressBar bar_;
  RunPlan plan_;
  History history_;
  std::string quality_;
};

std::string summary(const RunResult& result) {
  constexpr std::array endings{"finished", "stopped at its budget", "was stopped"};
  std::string text =
      fmt::format("Run {} {} after {} steps, in {}.\n{}", result.id,
                  endings.at(static_cast<std::size_t>(result.status)),
                  format_count(total_steps(result.history)), format_duration(result.seconds),
                  epsilon_line(result.epsilon, result.plan.delta(), result.plan.accountant()));
  if (std::isfinite(result.epsilon)) {
    text +=
        "\nIt protects one training record. The number of records, the columns and the labels "
        "count as public.";
  }
  if (result.plan.certificate)
    text += "\nIt is a Release run, so that is the cost of its whole plan.";
  if (result.lost_steps > 0)
    text += fmt::format("\n{} of its steps were lost in a crash, and are still counted.",
                        format_count(result.lost_steps));
  if (const std::string held_out = quality(result.evaluation.accuracy, result.evaluation.rmse);
      !held_out.empty())
    text += "\nHeld-out " + held_out;
  if (std::isfinite(result.evaluation.auc))
    text += fmt::format(", AUC {:.3f}", result.evaluation.auc);
  return text;
}

}  // namespace

void RunFlags::add_to(CLI::App& app) {
  app.add_option("--out", out, "A folder to export the model and its report to.");
  add_run_options(app, options);
  add_workers_option(app, options);
  app.add_option_function<std::int64_t>(
         "--memory-limit",
         [this](std::int64_t megabytes) { options.memory_limit = megabytes << 20; },
         "Megabytes for a step's working tensors on the CPU; by default half of the machine's.")
      ->check(CLI::Range(1, 1 << 30));
  app.add_option("--checkpoint-seconds", options.checkpoint_seconds,
                 "The work between two checkpoints.")
      ->check(CLI::Range(0.01, 1e6))
      ->capture_default_str();
}

void RunFlags::check(const RunOptions& chosen) const {
  choose_device(chosen.device);
  check_writable(chosen.workspace);
  if (!out.empty()) check_writable(out);
}

void follow(Worker& worker, const std::string& source,
            const std::function<bool(const Progress&)>& handle) {
  catch_interrupts();
  while (true) {
    if (is_interrupted()) worker.stop();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    for (const auto& [job, progress] : worker.drain()) {
      if (std::holds_alternative<Abandoned>(progress))
        throw std::runtime_error("interrupted before a run's first step");
      if (const auto* failure = std::get_if<Failure>(&progress)) {
        if (!failure->is_bad_input) throw std::runtime_error(failure->message);
        // A message that names a key is about the experiment.
        throw InputError(failure->key.empty() || source.empty() ? failure->message
                                                                : source + ": " + failure->message);
      }
      if (handle(progress)) return;
    }
  }
}

Output watch_run(Worker& worker, const RunFlags& flags, const std::string& source) {
  Output output;
  Watcher watcher(output);
  follow(worker, source, [&](const Progress& progress) {
    std::visit(watcher, progress);
    return std::holds_alternative<RunResult>(progress);
  });
  const StoredRun run = Workspace(flags.options.workspace).run(watcher.id, !flags.out.empty());
  conclude(run, flags.out, output);
  output.exit_status = run.entry.can_resume() ? 1 : 0;
  return output;
}

void conclude(const StoredRun& run, const fs::path& out, Output& output) {
  if (!out.empty()) export_run(run, out);
  const Json warnings = output.json.is_null() ? Json::array() : output.json["warnings"];
  output.json = result_to_json(run.result(), run.data);
  output.json["warnings"] = warnings;
  output.text = fmt::format("{}\nThe model is in {}", summary(run.result()),
                            (out.empty() ? run.folder : out).string());
  if (run.entry.can_resume())
    output.text += fmt::format("\n`noisefloor-cli resume {}` goes on with it.", run.entry.id);
}

std::string quality(double accuracy, double rmse) {
  if (std::isfinite(rmse)) return "RMSE " + format_number(rmse);
  return std::isfinite(accuracy) ? fmt::format("accuracy {:.1f}%", 100 * accuracy) : "";
}

}  // namespace noisefloor::cli
