#pragma once

#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>
#include <string>
#include <thread>

#include "common/console.hpp"
#include "mcdrop/core/team.hpp"
#include "mcdrop/io/text.hpp"

#ifdef MCDROP_MPI
#include "mcdrop/mpi.hpp"
#endif

namespace mcdrop::tools {

/// The processes that `mpirun` or `srun` started with one command line in one folder. Without a launcher MPI is never
/// started.
class Launch {
 public:
  /// A task may start MPI only once, and then all others must too. Nothing promises that of a script, so a program that
  /// a script calls works alone, unless the user says whether to `share` the job.
  Launch(std::optional<bool> share, [[maybe_unused]] const std::string& command_line, const Console& console) {
    const bool speaks_mpi = several("OMPI_COMM_WORLD_SIZE") || several("PMI_SIZE") ||
                            (several("SLURM_STEP_NUM_TASKS") && std::getenv("PMIX_RANK"));
    cut_off_ = speaks_mpi || several("SLURM_STEP_NUM_TASKS");
    if (!cut_off_ || share == false) return;
    if (!share && called_by_script()) {
      if (!console.quiet) console.warn("called by a script, so each task works alone; --mpi shares the job among them");
      return;
    }
#ifdef MCDROP_MPI
    if (speaks_mpi) {
      int provided = 0;
      MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
      const std::string job = text(std::filesystem::current_path(), command_line);
      if (count_like(world_.emplace(), job) == world_->size()) team_ = &*world_;
      cut_off_ = world_->size() == 1;
    }
#endif
    if (cut_off_)
      console.warn(
          "each task works alone; sharing a job takes a build with MPI, and its own mpirun or srun --mpi=pmix");
  }

  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  /// Whether there are other tasks that this one cannot talk to. They may be running the same command.
  bool is_cut_off() const { return cut_off_; }

  /// This process alone, if other tasks have other jobs.
  const Team& team() const { return *team_; }

  /// The default number of threads, where 0 stands for all cores. Members that are not bound to cores of their own
  /// divide the machine's.
  int threads() const {
    if (team_->size() == 1) return 0;
    std::array<char, 256> host{};
    gethostname(host.data(), host.size() - 1);
    const int share = static_cast<int>(std::thread::hardware_concurrency()) / count_like(*team_, host.data());
    return std::clamp(share, 1, omp_get_max_threads());
  }

  /// After an error of this process alone, the others may be waiting for it: that ends them all.
  void end([[maybe_unused]] bool in_step) {
#ifdef MCDROP_MPI
    if (world_) in_step || team_->size() == 1 ? MPI_Finalize() : MPI_Abort(MPI_COMM_WORLD, 1);
#endif
  }

 private:
  static bool several(const char* variable) {
    const char* count = std::getenv(variable);
    return count && std::string_view(count) != "1";
  }

  /// Whether a process between the launcher and this one is part of the task, other than a wrapper that runs one
  /// command.
  static bool called_by_script() {
    std::error_code none;  // Bash may turn into the last command of a script, but names it in this variable first.
    if (const char* last = std::getenv("_"); last && std::filesystem::equivalent(last, "/proc/self/exe", none))
      return true;
    constexpr std::array wrappers{"time", "timeout", "starter", "starter-suid", "strace", "perf", "nsys"};
    for (std::string parent = text(getppid());;) {
      const auto about = [&](const char* file) {
        return text(std::ifstream(text("/proc/", parent, '/', file)).rdbuf());
      };
      const std::string environment = '\0' + about("environ"), status = about("stat");
      const auto has = [&](const char* name) {
        return std::getenv(name) &&
               environment.find(text('\0', name, '=', std::getenv(name), '\0')) != std::string::npos;
      };
      if (!has("OMPI_COMM_WORLD_RANK") && !has("PMI_RANK") && !has("PMIX_RANK")) return false;
      if (std::ranges::count(wrappers, trimmed(about("comm"))) == 0) return true;
      parent = split(std::string_view(status).substr(status.rfind(')')), ' ').at(2);
    }
  }

  static int count_like(const Team& team, const std::string& own) {
    return static_cast<int>(std::ranges::count(team.gather(own), own));
  }

#ifdef MCDROP_MPI
  std::optional<MpiTeam> world_;
#endif
  const Team* team_ = &alone;
  bool cut_off_ = false;
};

}  // namespace mcdrop::tools
