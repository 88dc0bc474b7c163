#pragma once

// How many processors a container lets this process use. OpenMP sees all of the machine's, and more threads than the
// quota only wait for each other.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <limits>
#include <string>

namespace mcdrop::cpu {

/// The tightest CPU quota of this process's control groups, of either version, and of the groups above them.
inline int quota_of_processors(const std::filesystem::path& groups = "/proc/self/cgroup",
                               const std::filesystem::path& root = "/sys/fs/cgroup") {
  double least = std::numeric_limits<int>::max();
  std::ifstream lines(groups);
  for (std::string id, controllers, path;
       getline(lines, id, ':') && getline(lines, controllers, ':') && getline(lines, path);) {
    for (std::filesystem::path group = std::filesystem::path(path).relative_path();; group = group.parent_path()) {
      const std::filesystem::path folder = root / controllers / group;
      double quota = 0, period = 0;  // A group without a limit has "max" or -1 as its quota.
      std::ifstream(folder / "cpu.max") >> quota >> period;
      std::ifstream(folder / "cpu.cfs_quota_us") >> quota;
      std::ifstream(folder / "cpu.cfs_period_us") >> period;
      if (quota > 0 && period > 0) least = std::min(least, std::ceil(quota / period));
      if (group.empty()) break;
    }
  }
  return static_cast<int>(least);
}

}  // namespace mcdrop::cpu
