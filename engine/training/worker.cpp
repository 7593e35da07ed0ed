#include "engine/training/worker.h"

#include <map>
#include <utility>

#include "engine/data/dataset.h"
#include "engine/pretrained/source.h"
#include "engine/sweeps/sweep_loop.h"
#include "engine/training/experiment_file.h"
#include "engine/workers/relay.h"

namespace noisefloor {
namespace {

/// The data that was read last, for as long as its files are unchanged.
class DataCache {
 public:
  const Dataset& get(const DataSpec& spec, const Monitor& monitor) {
    const Stamps stamps = stamps_of(spec, monitor);
    if (!data_ || spec != spec_ || stamps != stamps_) {
      data_.reset();
      data_ = load_dataset(spec, monitor);
      spec_ = spec;
      stamps_ = stamps;
    }
    return *data_;
  }

 private:
  using Stamps = std::map<fs::path, std::pair<fs::file_time_type, std::uintmax_t>>;

  static Stamps stamps_of(const DataSpec& spec, const Monitor& monitor) {
    Stamps stamps;
    std::error_code ignored;
    const auto stamp = [&](const fs::path& path) {
      stamps[path] = {fs::last_write_time(path, ignored), fs::file_size(path, ignored)};
    };
    for (const fs::path& path : {spec.train, spec.test, fs::path(spec.pretrained)}) {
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

  std::optional<Dataset> data_;
  DataSpec spec_;
  Stamps stamps_;
};

void announce(const Dataset& data, const RunLink& link) {
  link.report(DataReady{std::make_shared<DataSummary>(data.summary)});
}

}  // namespace

Worker::Worker() : thread_([this] { serve(); }) {}

Worker::~Worker() {
  command([&] { is_stopped_ = is_closing_ = true; });
  thread_.join();
}

template <typename Edit>
void Worker::command(const Edit& edit) {
  const std::scoped_lock lock(mutex_);
  edit();
  commanded_.notify_all();
}

Worker::Job Worker::submit(Work work, bool paused) {
  Job job = 0;
  command([&] {
    job = ++latest_;
    requests_.push_back({job, std::move(work)});
    is_paused_ = paused;
    is_stopped_ = false;
    single_steps_ = 0;
    steering_.reset();
  });
  return job;
}

Worker::Job Worker::load(const DataSpec& data, bool may_download) {
  return submit([=](const Load& read, const RunLink& link) {
    if (!may_download && !data.pretrained.empty() && !pretrained::find_source(data.pretrained))
      refuse_key(pretrained::needs_download_key, "{} is not on this machine yet", data.pretrained);
    announce(read(data), link);
  });
}

Worker::Job Worker::start(const Experiment& experiment, const RunOptions& options, bool paused) {
  const auto work = [=](const Load& read, const RunLink& link) {
    const Dataset& data = read(experiment.data);
    announce(data, link);
    if (options.workers > 1)
      return workers::run_on_workers({{"train", experiment_to_json(experiment, {})}}, options,
                                     link);
    link.report(run_experiment(experiment, data, options, link));
  };
  return submit(work, paused);
}

Worker::Job Worker::take_up(const std::string& id, const RunOptions& options) {
  return submit([=](const Load& read, const RunLink& link) {
    const StoredRun run = Workspace(options.workspace).run(id, false);
    const Dataset& data = read(run.pinned_data());
    announce(data, link);
    if (options.workers > 1) return workers::run_on_workers({{"resume", id}}, options, link);
    link.report(resume_run(id, data, options, link));
  });
}

Worker::Job Worker::sweep(const std::string& id, const RunOptions& options) {
  return submit([=](const Load& read, const RunLink& link) {
    if (options.workers > 1) return workers::run_on_workers({{"sweep", id}}, options, link);
    link.report(run_sweep(id, read(read_sweep(Workspace(options.workspace), id).experiment.data),
                          options, link));
  });
}

void Worker::pause() {
  command([&] { is_paused_ = true; });
}

void Worker::resume() {
  command([&] {
    is_paused_ = false;
    single_steps_ = 0;
  });
}

void Worker::step() {
  command([&] {
    is_paused_ = true;
    ++single_steps_;
  });
}

void Worker::stop() {
  command([&] { is_stopped_ = true; });
}

void Worker::steer(const Steering& steering) {
  command([&] {
    if (!steering_) steering_.emplace();
    for (const auto field :
         {&Steering::noise_multiplier, &Steering::max_grad_norm, &Steering::learning_rate}) {
      if (steering.*field) (*steering_).*field = steering.*field;
    }
    if (steering.measure_turn) steering_->measure_turn = steering.measure_turn;
  });
}

std::vector<Worker::Event> Worker::drain() {
  const std::scoped_lock lock(mutex_);
  return std::exchange(events_, {});
}

void Worker::post(Job job, Progress progress) {
  const std::scoped_lock lock(mutex_);
  events_.push_back({job, std::move(progress)});
}

Orders Worker::next_orders(Job job, bool wait) {
  std::unique_lock lock(mutex_);
  if (wait)
    commanded_.wait(lock, [&] { return is_cancelled(job) || !is_paused_ || single_steps_ > 0; });
  if (is_cancelled(job)) return {Orders::Pace::stop};
  Orders orders{is_paused_ ? Orders::Pace::wait : Orders::Pace::go,
                std::exchange(steering_, std::nullopt)};
  if (single_steps_ > 0) {
    --single_steps_;
    orders.pace = Orders::Pace::go;
    orders.is_single_step = true;
  }
  return orders;
}

void Worker::serve() {
  DataCache cache;
  while (true) {
    std::unique_lock lock(mutex_);
    commanded_.wait(lock, [&] { return is_closing_ || !requests_.empty(); });
    if (is_closing_) return;
    const Request request = std::move(requests_.front());
    requests_.pop_front();
    lock.unlock();

    const Job job = request.job;
    const RunLink link{[&](bool wait) { return next_orders(job, wait); },
                       [&](Progress progress) { post(job, std::move(progress)); },
                       [&](std::string_view text, double fraction) {
                         if (const std::scoped_lock held(mutex_); is_cancelled(job))
                           throw Cancelled();
                         post(job, Activity{std::string(text), fraction});
                       }};
    try {
      link.monitor("Reading", 0);
      request.work(
          [&](const DataSpec& spec) -> const Dataset& { return cache.get(spec, link.monitor); },
          link);
    } catch (const Cancelled&) {
      post(job, Abandoned{});
    } catch (const std::exception&) {
      post(job, current_failure());
    }
  }
}

}  // namespace noisefloor
