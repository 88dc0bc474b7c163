#include "mri/map/view.hpp"

#include <vector>

#include "mri/fixtures.hpp"

namespace mcdrop::mri::test {

TEST_CASE("however a slice is stored, its right, front and top are drawn at the edges that say so") {
  Random random(6);
  for (int trial = 0; trial < 200; ++trial) {
    Scan scan = phantom(3, 4, 1);
    scan.geometry.sform = {1, Eigen::Matrix4d::Zero()};
    const std::vector<Index> directions = random.permutation(3);
    for (int axis = 0; axis < 3; ++axis) scan.geometry.sform.matrix(directions[axis], axis) = 2 * random.below(2) - 1;
    const tool::View view(scan);
    const std::string expected = std::array{"APSI", "RLSI", "RLAP"}[directions[2]];  // Sagittal, coronal, axial.
    REQUIRE(view.sides() == expected);

    // Each voxel holds how far it lies towards one side.
    const auto towards = [&](char side) {
      const Eigen::RowVector4d step = scan.geometry.sform.matrix.row(std::string("RAS").find(side));
      for (Index j = 0, n = 0; j < 4; ++j) {
        for (Index i = 0; i < 3; ++i) scan.voxels[n++] = 10 + step[0] * i + step[1] * j;
      }
      return view.pixels([&](Index i) { return scan.voxels[i]; });
    };
    const auto left = towards(expected[0]), top = towards(expected[2]);
    CHECK(left[0] == left[1] + 1);
    CHECK(top[0] == top[view.width()] + 1);
  }
}

TEST_CASE("a scan without an orientation is drawn with j upwards, in its proportions, and with no sides marked") {
  Scan scan{Tensor<float>({1, 1, 2, 3}, {1, 2, 3, 4, 5, 6})};
  scan.geometry.spacing = {1, 3, 1, 1};
  const tool::View view(scan);
  CHECK(view.sides().empty());
  CHECK(view.aspect() == 0.5);
  CHECK(view.pixels([&](Index i) { return scan.voxels[i]; }) == std::vector<std::uint8_t>{4, 5, 6, 1, 2, 3});
}

}  // namespace mcdrop::mri::test
