#include "engine/runs/run_thread.h"

#include "engine/base/record_files.h"
#include "engine/runs/local_workers.h"
#include "engine/runs/sweeps/sweep_loop.h"
#include "engine/spec/experiment_file.h"
#include "engine/store/snapshots.h"
#include "engine/training/failure.h"

namespace noisefloor {
namespace {

void report_data(const RunData& data, const RunContext& context) {
  context.report(DataReady{std::make_shared<DataSummary>(data.summary)});
}

}  // namespace

/// The data that was read last, for as long as its files are unchanged.
class RunThread::DataCache {
 public:
  const RunData& get(const Experiment& experiment, const Monitor& monitor) {
    const Stamps stamps = stamps_of(experiment, monitor);
    if (!data_ || !reads_same_data(experiment, read_for_) || stamps != stamps_) {
      data_.reset();
      data_ = load_run_data(experiment, monitor);
      read_for_ = experiment;
      stamps_ = stamps;
    }
    return *data_;
  }

 private:
  using Stamps = std::map<fs::path, std::pair<fs::file_time_type, std::uintmax_t>>;

  static Stamps stamps_of(const Experiment& experiment, const Monitor& monitor) {
    Stamps stamps;
    std::error_code ignored;
    const auto stamp = [&](const fs::path& path) {
      stamps[path] = {fs::last_write_time(path, ignored), fs::file_size(path, ignored)};
    };
    for (const fs::path& path :
         {experiment.data.train, experiment.data.test, experiment.data.labels,
          experiment.data.stand_in, fs::path(experiment.model.pretrained), experiment.model.file}) {
      stamp(path);
      fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied,
                                             ignored);
      for (; entry != fs::end(entry); entry.increment(ignored)) {
        if (stamps.size() % 4096 == 0) monitor("Listing files", 0);
        stamp(entry->path());
      }
    }
    return stamps;
  }

  std::optional<RunData> data_;
  Experiment read_for_;
  Stamps stamps_;
};

RunThread::RunThread(std::shared_ptr<workers::ProcessGroup> group)
    : group_(std::move(group)), thread_([this] { serve(); }) {}

RunThread::~RunThread() {
  command([&] { is_stopped_ = is_closing_ = true; });
  thread_.join();
}

template <typename Edit>
void RunThread::command(const Edit& edit) {
  const std::scoped_lock lock(mutex_);
  edit();
  commanded_.notify_all();
}

RunThread::Job RunThread::submit(Work work, bool paused, const std::optional<Steering>& first) {
  Job job = 0;
  command([&] {
    job = ++latest_;
    requests_.push_back({job, std::move(work)});
    is_paused_ = paused;
    is_stopped_ = false;
    single_steps_ = 0;
    steering_ = first;
  });
  return job;
}

RunThread::Job RunThread::load(const Experiment& experiment, const fs::path& workspace,
                               bool may_download) {
  return submit([=](DataCache& cache, const RunContext& context) {
    const std::string& model = experiment.model.pretrained;
    if (!may_download && !model.empty() && !pretrained::find_source(model))
      refuse_key(pretrained::needs_download_key, "{} is not on this machine yet", model);
    const RecordFolder records(workspace);
    report_data(cache.get(experiment, context.monitor), context);
  });
}

RunThread::Job RunThread::start(Experiment experiment, const RunOptions& options, bool paused,
                                const std::optional<Steering>& first) {
  if (options.is_for_export || experiment.privacy.mode == "release")
    experiment.data.stand_in.clear();
  const auto work = [=](DataCache& cache, const RunContext& context) {
    const RecordFolder records(options.workspace);
    const RunData& data = cache.get(experiment, context.monitor);
    report_data(data, context);
    if (options.workers > 1)
      return workers::run_on_workers({{"train", experiment_to_json(experiment, {})}}, options,
                                     context);
    context.report(run_experiment(experiment, data, options, context));
  };
  return submit(work, paused, first);
}

void RunThread::go_on(const std::string& id, const RunOptions& options, DataCache& cache,
                      const RunContext& context) {
  const StoredRun run = Workspace(options.workspace).run(id, false);
  const RecordFolder records(options.workspace);
  const RunData& data = cache.get(as_pinned(run), context.monitor);
  report_data(data, context);
  if (options.workers > 1) return workers::run_on_workers({{"resume", id}}, options, context);
  context.report(resume_run(id, data, options, context));
}

RunThread::Job RunThread::resume_stored(const std::string& id, const RunOptions& options,
                                        bool paused, const std::optional<Steering>& first) {
  return submit(
      [=](DataCache& cache, const RunContext& context) { go_on(id, options, cache, context); },
      paused, first);
}

RunThread::Job RunThread::branch(const std::string& id, std::int64_t step,
                                 const RunOptions& options) {
  const auto work = [=](DataCache& cache, const RunContext& context) {
    const Workspace workspace(options.workspace);
    const std::string branch = store_branch(workspace, id, step);
    try {
      go_on(branch, options, cache, context);
    } catch (...) {
      // A branch that could not start, as on data that has changed, is not worth keeping.
      const RunEntry entry = workspace.run(branch, false).entry;
      if (entry.steps == entry.shared_steps) workspace.remove(branch);
      throw;
    }
  };
  return submit(work, true);
}

RunThread::Job RunThread::sweep(const std::string& id, const RunOptions& options) {
  return submit([=](DataCache& cache, const RunContext& context) {
    if (options.workers > 1) return workers::run_on_workers({{"sweep", id}}, options, context);
    const RecordFolder records(options.workspace);
    const Experiment experiment = read_sweep(Workspace(options.workspace), id).experiment;
    context.report(run_sweep(id, cache.get(experiment, context.monitor), options, context));
  });
}

void RunThread::pause() {
  command([&] { is_paused_ = true; });
}

void RunThread::resume() {
  command([&] {
    is_paused_ = false;
    single_steps_ = 0;
  });
}

void RunThread::step() {
  command([&] {
    is_paused_ = true;
    ++single_steps_;
  });
}

void RunThread::stop() {
  command([&] { is_stopped_ = true; });
}

void RunThread::steer(const Steering& steering) {
  command([&] {
    if (!steering_) steering_.emplace();
    for (const auto field : {&Steering::noise_multiplier, &Steering::max_grad_norm,
                             &Steering::learning_rate, &Steering::seconds_per_step}) {
      if (steering.*field) (*steering_).*field = steering.*field;
    }
    steering_->passes_budget = steering_->passes_budget || steering.passes_budget;
    if (steering.measure_clipping_angle)
      steering_->measure_clipping_angle = steering.measure_clipping_angle;
  });
}

std::vector<RunThread::Event> RunThread::drain() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(events_, {});
}

void RunThread::post(Job job, Progress progress) {
  const std::scoped_lock lock(mutex_);
  events_.push_back({job, std::move(progress)});
}

RunCommand RunThread::next_command(Job job, bool wait) {
  std::unique_lock lock(mutex_);
  if (wait)
    commanded_.wait(lock, [&] { return is_cancelled(job) || !is_paused_ || single_steps_ > 0; });
  if (is_cancelled(job)) return {RunCommand::Pace::stop};
  RunCommand command{is_paused_ ? RunCommand::Pace::wait : RunCommand::Pace::go,
                     std::exchange(steering_, std::nullopt)};
  if (single_steps_ > 0) {
    --single_steps_;
    command.pace = RunCommand::Pace::go;
    command.is_single_step = true;
  }
  return command;
}

void RunThread::serve() {
  DataCache cache;
  while (true) {
    std::unique_lock lock(mutex_);
    commanded_.wait(lock, [&] { return is_closing_ || !requests_.empty(); });
    if (is_closing_) return;
    const Request request = std::move(requests_.front());
    requests_.pop_front();
    lock.unlock();

    const Job job = request.job;
    const RunContext context{[&](bool wait) { return next_command(job, wait); },
                             [&](Progress progress) { post(job, std::move(progress)); },
                             [&](std::string_view text, double fraction) {
                               if (const std::scoped_lock held(mutex_); is_cancelled(job))
                                 throw Cancelled();
                               post(job, Activity{std::string(text), fraction});
                             },
                             group_};
    try {
      context.monitor("Reading", 0);
      request.work(cache, context);
    } catch (const Cancelled&) {
      post(job, Abandoned{});
    } catch (const std::exception&) {
      post(job, current_failure());
    }
  }
}

}  // namespace noisefloor
