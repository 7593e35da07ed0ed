#include "engine/workers/team.h"

#include <algorithm>

#ifdef __linux__
#include <sched.h>
#endif

#include "engine/base/text.h"
#include "engine/gpu/gpu_info.h"
#include "engine/platform/system.h"
#include "engine/training/device.h"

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

void dismiss(Team& team) {
  // The launcher, or their silence, ends the others.
  if (team.is_awaited) return;
  team.tell_all({{"do", "end"}});
  for (int from = 1; from < team.size; ++from) {
    while (!team.receive(from).contains("bye")) {
    }
  }
  team.leave();
}

/// Those that a launcher has bound this process to.
int allowed_cores() {
#ifdef __linux__
  if (cpu_set_t set; sched_getaffinity(0, sizeof set, &set) == 0) return CPU_COUNT(&set);
#endif
  return max_threads;
}

}  // namespace

void Team::tell_all(const Json& order) {
  for (int to = 1; to < size; ++to) send(to, order);
}

void Team::check(const Json& reply, int from) {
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

std::string lack_of_mpi() {
  std::error_code ignored;
  if (fs::exists(mpi_library(), ignored)) return "";
  return "this build has no MPI, which several workers need; "
         "build it again with Open MPI installed, on Linux or macOS";
}

std::shared_ptr<Team> join_team() {
  const int size = launched_size();
  if (size == 1) return nullptr;
  if (const std::string lack = lack_of_mpi(); !lack.empty())
    refuse("{} processes were started, but {}", size, lack);
  void* maker = platform::load_function(mpi_library(), "noisefloor_mpi_team");
  // It lives as long as the process does.
  Team* team = reinterpret_cast<Team* (*)()>(maker)();
  if (team->size != size) {
    refuse(
        "{} processes were started, but MPI finds {}, so each would train alone and spend ε again; "
        "use Open MPI's mpirun, or srun --mpi=pmix",
        size, team->size);
  }
  return {team, [](Team* own) {
            if (own->leads()) dismiss(*own);
          }};
}

RunOptions as_member(RunOptions options, const std::shared_ptr<Team>& team) {
  options.team = team;
  options.workers = 1;
  if (options.threads == 0)
    options.threads = std::clamp(default_thread_count() / team->local_size, 1, allowed_cores());
  if (options.memory_limit == 0)
    options.memory_limit = arrange({.device = "cpu"}).memory_limit / team->local_size;
  if ((options.device == "auto" || options.device == "cuda") && gpu_count() > 0)
    options.device = fmt::format("cuda:{}", team->local_rank % gpu_count());
  return options;
}

}  // namespace noisefloor::workers
