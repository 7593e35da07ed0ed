#include "app/cli/run_watch.h"

#include <thread>

#include "app/cli/data_flags.h"
#include "app/cli/interrupt.h"
#include "app/cli/plan_flags.h"
#include "app/cli/progress_bar.h"
#include "app/cli/workers.h"
#include "engine/base/text.h"
#include "engine/export/export.h"
#include "engine/export/publish.h"
#include "engine/export/results.h"
#include "engine/export/synthetic_table.h"
#include "engine/privacy/statistics/preparation.h"
#include "engine/store/workspace.h"
#include "engine/training/compute_config.h"

namespace noisefloor::cli {
namespace {

/// Turns the run thread's progress into lines on standard error.
class ProgressPrinter {
 public:
  ProgressPrinter(Output& output, double log_seconds) : output_(output), bar_(log_seconds) {}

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
    may_pass_budget_ = started.earlier && !started.earlier->entry.parent.empty();
    for (const std::string& text : plan_.notices) (*this)(Notice{text});
    bar_.clear();
    if (const std::string parts = describe_budget_split(
            plan_.overhead,
            plan_.epsilon(plan_.upcoming(0, plan_.noise_multiplier), Effort::preview),
            plan_.delta());
        !parts.empty())
      fmt::print(stderr, "{}\n", parts);
    fmt::print(stderr, "Run {} on {}: {}{} {}, {} parameters, {} steps at σ = {}, on {}{}\n", id,
               printable(data->name), plan_.overhead.count_epsilon > 0 ? "about " : "",
               format_count(plan_.records), plan_.unit == "person" ? "people" : "records",
               format_count(plan_.model.trainable), format_count(plan_.steps),
               format_number(plan_.noise_multiplier), started.compute.device,
               started.compute.workers > 1
                   ? fmt::format(" with {} workers", started.compute.workers)
                   : "");
  }
  void operator()(const StepReport& report) {
    append(history_, {report.noise_multiplier, plan_.sample_rate, 1});
    if (!bar_.is_due()) return;
    double spent =
        plan_.overhead.epsilon(history_, plan_.delta(), plan_.accountant(), Effort::preview);
    // A preview can be a little above the budget that the run keeps to.
    if (plan_.budget && !may_pass_budget_) spent = std::min(spent, plan_.budget->value);
    const double done = static_cast<double>(report.step) / static_cast<double>(plan_.steps);
    bar_.show(done,
              fmt::format("ε {}  {}{}  {} left", format_epsilon(spent),
                          std::isnan(report.loss) ? "" : fmt::format("loss {:.3f}  ", report.loss),
                          quality_, format_duration(report.seconds * (1 - done) / done)));
  }
  void operator()(const Evaluation& test) {
    quality_ = quality(test.accuracy, test.has_rare_outcome() ? test.auc : NAN, test.rmse,
                       test.perplexity);
  }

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
  bool may_pass_budget_ = false;
  std::string quality_;
};

std::string guarantee_lines(const Publication& publication, bool is_exported,
                            bool needs_to_finish) {
  const Guarantee& guarantee = publication.guarantee;
  if (is_exported && !guarantee.claims_epsilon())
    return "It has no privacy guarantee, and claims no ε.";
  std::string line = epsilon_line(guarantee.epsilon, guarantee.delta,
                                  parse_accountant(guarantee.privacy.accountant));
  if (std::isinf(guarantee.epsilon)) return line;
  if (guarantee.is_public)
    return line + "\nThe data is public, so that is the cost of the training alone.";
  if (!guarantee.is_certified && needs_to_finish)
    return line + "\nIt is certified and exported only once it has reached its end.";
  if (!guarantee.is_certified)
    return line +
           "\nThe run is not certified, so that is no guarantee; `noisefloor-cli export` gives a "
           "model that has one.";
  return fmt::format("{}\nIt is certified, for each {}.", line,
                     publication.data->unit == "person" ? "person with all their rows" : "row");
}

/// Describes the run in `output`. With `exported` it gives the export's figures; otherwise it gives
/// those that the data's owner may see, which can be exact. `written` is what went into --out.
void describe_run(const StoredRun& run, const Publication* exported, const Publication* written,
                  const RunFlags& flags, Output& output) {
  const fs::path& folder = written != nullptr ? flags.out : run.folder;
  constexpr std::array endings{"finished", "stopped at its budget", "was stopped", "failed"};
  const RunResult result = result_of(run);
  const Publication shown = exported != nullptr ? *exported : publish(run);
  output.text =
      fmt::format("Run {} {} after {} steps, in {}.\n{}", result.id,
                  endings.at(static_cast<std::size_t>(result.status)),
                  format_count(total_steps(result.history)), format_duration(result.seconds),
                  guarantee_lines(shown, exported != nullptr, run.plan.certificate.has_value()));
  if (result.lost_steps > 0)
    output.text += fmt::format("\n{} of its steps were lost in a crash, and are still counted.",
                               format_count(result.lost_steps));
  const Scores scores = exported == nullptr && !run.plan.is_release() ? exact_scores(run)
                        : shown.scores                                ? **shown.scores
                                                                      : Scores();
  output.text += score_lines(scores, *shown.data);
  warn(output, weakness_of(scores, *shown.data));
  if (written != nullptr && written->rows > 0)
    output.text += fmt::format("\n{} has {}.", (folder / synthetic_file).string(),
                               counted(written->rows, "row"));
  if (written != nullptr && written->ledger.covers_tuning)
    output.text += "\nThat ε includes the stand-in's, and covers the tuning too.";
  output.text += fmt::format("\nThe model is in {}", folder.string());
  if (run.entry.can_resume())
    output.text += fmt::format("\n`noisefloor-cli resume {}` goes on with it.", run.entry.id);
  const Json warnings = output.json.is_null() ? Json::array() : output.json["warnings"];
  output.json = result_to_json(run, exported);
  output.json["warnings"] = warnings;
  if (written == nullptr) return;
  output.json["covers_tuning"] = written->ledger.covers_tuning;
  if (written->rows > 0) output.json["rows"] = written->rows;
}

Publication write_out(const StoredRun& run, const RunFlags& flags, bool as_it_is, Output& output) {
  const Workspace workspace(flags.options.workspace);
  Publication publication = publish(workspace, run, as_it_is);
  if (synthesizes(publication)) publication.rows = flags.rows.value_or(publication.rows);
  write_export(export_files(publication), flags.out, flags.rules_for(run.plan.experiment));
  note_merged_weights(workspace, run, flags.out);
  if (!publication.guarantee.claims_epsilon())
    warn(output, "The export has no privacy guarantee, and claims no ε.");
  return publication;
}

}  // namespace

void RunFlags::add_to(CLI::App& app) {
  app.add_option("--out", out, "A folder to export the model and its report to.");
  app.add_option("--rows", rows,
                 "The rows of a synthetic table; by default a noisy count of the real ones.")
      ->check(CLI::Range(std::int64_t{1}, max_synthetic_cells));
  add_overwrite_flag(app, rules);
  add_run_options(app, options);
  add_workers_option(app, options);
  app.add_option_function<std::int64_t>(
         "--memory-limit",
         [this](std::int64_t megabytes) { options.memory_limit = megabytes << 20; },
         "Megabytes for a step's working tensors on the CPU; by default half of the machine's.")
      ->check(CLI::Range(1, 1 << 30));
  app.add_option("--progress-seconds", progress_seconds,
                 "The time between two lines of progress, where standard error is not a terminal.")
      ->check(CLI::Range(0.01, 1e6))
      ->capture_default_str();
  app.add_option("--checkpoint-seconds", options.checkpoint_seconds,
                 "The work between two checkpoints.")
      ->check(CLI::Range(0.01, 1e6))
      ->capture_default_str();
}

OutputRules RunFlags::rules_for(const Experiment& experiment) const {
  OutputRules all = rules;
  std::ranges::copy(inputs_of(experiment), std::back_inserter(all.inputs));
  all.inputs.push_back(options.workspace / "runs");
  return all;
}

void RunFlags::check(const Experiment& experiment, const RunOptions& chosen) const {
  choose_device(chosen.device);
  check_writable(chosen.workspace);
  if (!out.empty()) check_export_folder(experiment, out, rules_for(experiment));
}

void follow(RunThread& thread, const std::string& source,
            const std::function<bool(const Progress&)>& handle) {
  catch_interrupts();
  while (true) {
    if (is_interrupted()) thread.stop();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
    for (const auto& [job, progress] : thread.drain()) {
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

StoredRun watch_run(RunThread& thread, const RunFlags& flags, const std::string& source,
                    Output& output) {
  ProgressPrinter printer(output, flags.progress_seconds);
  follow(thread, source, [&](const Progress& progress) {
    std::visit(printer, progress);
    return std::holds_alternative<RunResult>(progress);
  });
  StoredRun run = Workspace(flags.options.workspace).run(printer.id, !flags.out.empty());
  output.exit_status = run.entry.can_resume() ? 1 : 0;
  return run;
}

void report_and_export(const StoredRun& run, const RunFlags& flags, Output& output) {
  const bool is_ready = !flags.out.empty() && (run.entry.is_certified || exports_as_it_is(run) ||
                                               run.plan.experiment.training.seed);
  if (!is_ready && !flags.out.empty() && !run.entry.can_resume())
    return export_run(run, flags, false, output);
  std::optional<Publication> written;
  if (is_ready) {
    written = write_out(run, flags, false, output);
  } else if (!flags.out.empty()) {
    warn(output, "Nothing was exported, since the run was stopped. Resume it with --out.");
  }
  // A synthesizer has no scores for its owner, so the result is that of its export.
  const Publication* files = written ? &*written : nullptr;
  describe_run(run, run.data.synthesizes() ? files : nullptr, files, flags, output);
}

void export_run(StoredRun run, const RunFlags& flags, bool as_it_is, Output& output) {
  if (const std::string reason = as_it_is ? "" : reason_to_train_again(run); !reason.empty()) {
    if (auto earlier = trained_again(Workspace(flags.options.workspace), run)) {
      warn(output,
           fmt::format("It has been trained once more already, as run {}, which is exported.",
                       earlier->entry.id));
      run = std::move(*earlier);
    } else {
      warn(output, reason);
      const Experiment experiment = as_release(as_steered(run));
      RunOptions options = flags.options;
      options.replays = run.entry.id;
      flags.check(experiment, options);
      RunThread thread;
      thread.start(experiment, options);
      run = watch_run(thread, flags, run.entry.id, output);
    }
  }
  const Publication publication = write_out(run, flags, as_it_is, output);
  describe_run(run, &publication, &publication, flags, output);
}

std::string score_lines(const Scores& scores, const Prepared& data) {
  std::string text;
  for (const Headline& figure : all_scores(scores))
    text += fmt::format("\nHeld-out {} {}", figure.name, beside_guess(figure));
  return scores.risks.empty()
             ? text
             : text + '\n' + describe_threshold(scores.risks, scores.threshold, data);
}

std::string quality(double accuracy, double rare_outcome_auc, double rmse, double perplexity) {
  if (std::isfinite(perplexity)) return "perplexity " + format_number(perplexity);
  if (std::isfinite(rare_outcome_auc)) return fmt::format("AUC {:.3f}", rare_outcome_auc);
  if (std::isfinite(rmse)) return "RMSE " + format_number(rmse);
  return std::isfinite(accuracy) ? fmt::format("accuracy {:.1f}%", 100 * accuracy) : "";
}

}  // namespace noisefloor::cli
