#include "engine/runs/workers/process_group.h"

#ifdef __linux__
#include <sched.h>
#endif

#include "engine/base/system.h"
#include "engine/base/text.h"
#include "engine/training/compute_config.h"
#include "engine/training/failure.h"

namespace noisefloor::workers {
namespace {

/// MPI is in a library of its own, since loading it hooks the process's memory and signals.
fs::path mpi_library() { return library_folder() / NOISEFLOOR_MPI_LIBRARY; }

int launched_size() {
  for (const char* variable : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (const auto size = parse_number(environment_variable(variable));
        size && *size >= 1 && *size < 1e9)
      return static_cast<int>(*size);
  }
  return 1;
}

void end_followers(ProcessGroup& group) {
  // Followers in a collective operation read no command. The launcher or the heartbeat ends them.
  if (group.is_in_collective) return;
  group.send_to_all({{"do", "end"}});
  for (int from = 1; from < group.size; ++from) {
    while (!group.receive(from).contains("bye")) {
    }
  }
  group.leave();
}

/// The number of cores that a launcher has bound this process to.
int allowed_cores() {
#ifdef __linux__
  if (cpu_set_t set; sched_getaffinity(0, sizeof set, &set) == 0) return CPU_COUNT(&set);
#endif
  return max_threads;
}

}  // namespace

void ProcessGroup::send_to_all(const Json& command) {
  for (int to = 1; to < size; ++to) send(to, command);
}

void ProcessGroup::check(const Json& reply, int from) {
  if (!reply.contains("failure")) return;
  const std::string message =
      fmt::format("worker {}: {}", from, reply["failure"].get<std::string>());
  if (reply.at("is_bad_input") == true) throw InputError(message);
  throw std::runtime_error(message);
}

Json failure_reply() {
  const Failure failure = current_failure();
  return {
      {"failure", failure.message}, {"key", failure.key}, {"is_bad_input", failure.is_bad_input}};
}

std::string why_no_mpi() {
  std::error_code ignored;
  if (fs::exists(mpi_library(), ignored)) return "";
  return "this build has no MPI, which several workers need; "
         "build it again with Open MPI installed, on Linux or macOS";
}

std::shared_ptr<ProcessGroup> join_process_group() {
  const int size = launched_size();
  if (size == 1) return nullptr;
  if (const std::string lack = why_no_mpi(); !lack.empty())
    refuse("{} processes were started, but {}", size, lack);
  void* maker = platform::load_function(mpi_library(), "noisefloor_mpi_group");
  // The group is never deleted: it lives as long as the process.
  ProcessGroup* group = reinterpret_cast<ProcessGroup* (*)()>(maker)();
  if (group->size != size) {
    refuse(
        "{} processes were started, but MPI finds {}, so each would train alone and spend ε again; "
        "use Open MPI's mpirun, or srun --mpi=pmix",
        size, group->size);
  }
  return {group, [](ProcessGroup* own) {
            if (own->leads()) end_followers(*own);
          }};
}

RunOptions options_for_worker(RunOptions options, const ProcessGroup& group) {
  options.workers = 1;
  if (options.threads == 0)
    options.threads = std::clamp(default_thread_count() / group.local_size, 1, allowed_cores());
  if (options.memory_limit == 0)
    options.memory_limit = choose_compute({.device = "cpu"}).memory_limit / group.local_size;
  if ((options.device == "auto" || options.device == "cuda") && gpu_count() > 0)
    options.device = fmt::format("cuda:{}", group.local_rank % gpu_count());
  return options;
}

}  // namespace noisefloor::workers
