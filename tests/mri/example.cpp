#include <doctest/doctest.h>

#include "mri/fixtures.hpp"

#define main map_scan_example
#include "../../examples/map_scan.cpp"
#undef main

namespace mcdrop::mri::test {

TEST_CASE("the example maps a scan") {
  const Scratch scratch;
  const std::string scan = scratch / "scan.nii", map = scratch / "sd.nii.gz";
  write_nifti(scan, phantom(24, 20, 3));
  REQUIRE(map_scan_example(3, std::array{"map_scan", scan.c_str(), map.c_str()}.data()) == 0);
  const ClibImage sd = clib_read(map);
  CHECK(sd->nvox == 24 * 20 * 3);
  CHECK(std::ranges::min(clib_voxels(sd)) > 0);
}

}  // namespace mcdrop::mri::test
