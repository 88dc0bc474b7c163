#pragma once

#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <thread>

#include "common/console.hpp"
#include "mcdrop/core/team.hpp"

#ifdef MCDROP_MPI
#include "mcdrop/mpi.hpp"
#endif

namespace mcdrop::tools {

/// The processes that `mpirun` or `srun` started with one command line in one folder. Without a launcher MPI is never
/// started.
class Launch {
 public:
  Launch([[maybe_unused]] const std::string& command_line, const Console& console) {
#ifdef MCDROP_MPI
    if (several("OMPI_COMM_WORLD_SIZE") || several("PMI_SIZE") ||
        (several("SLURM_STEP_NUM_TASKS") && std::getenv("PMIX_RANK"))) {
      int provided = 0;
      MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
      const std::string job = text(std::filesystem::current_path(), command_line);
      if (count_like(world_.emplace(), job) == world_->size()) team_ = &*world_;
      if (world_->size() > 1) return;
    }
#endif
    if (several("OMPI_COMM_WORLD_SIZE") || several("PMI_SIZE") || several("SLURM_STEP_NUM_TASKS")) {
      console.warn(
          "each task works alone; sharing a job takes a build with MPI, and its own mpirun or srun --mpi=pmix");
    }
  }

  Launch(const Launch&) = delete;
  Launch& operator=(const Launch&) = delete;

  /// Other tasks have jobs of their own.
  const Team& team() const { return *team_; }

  /// By default; 0 stands for all cores. Members that are not bound to cores of their own divide the machine's.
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

  static int count_like(const Team& team, const std::string& own) {
    return static_cast<int>(std::ranges::count(team.gather(own), own));
  }

#ifdef MCDROP_MPI
  std::optional<MpiTeam> world_;
#endif
  const Team* team_ = &alone;
};

}  // namespace mcdrop::tools
