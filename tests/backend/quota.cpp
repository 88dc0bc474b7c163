#include "mcdrop/backend/cpu/quota.hpp"

#include <doctest/doctest.h>

#include "mcdrop/io/file.hpp"
#include "support/scratch.hpp"

namespace mcdrop::test {

TEST_CASE("the tightest quota of a process's control groups limits its processors") {
  const Scratch root;
  std::filesystem::create_directories(root / "job/step");
  std::filesystem::create_directories(root / "cpu,cpuacct");
  const auto quota = [&](std::string_view groups) {
    write_file(root / "groups", groups);
    return cpu::quota_of_processors(root / "groups", root / "");
  };
  write_file(root / "job/step/cpu.max", "max 100000\n");
  CHECK(quota("0::/job/step\n") > 10'000);
  write_file(root / "job/cpu.max", "250000 100000\n");
  CHECK(quota("0::/job/step\n") == 3);

  // Under version 1, a container sees its own group at the root.
  write_file(root / "cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  write_file(root / "cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  CHECK(quota("4:cpu,cpuacct:/docker/abc\n") > 10'000);
  write_file(root / "cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  CHECK(quota("5:memory:/docker/abc\n4:cpu,cpuacct:/docker/abc\n") == 1);
}

}  // namespace mcdrop::test
