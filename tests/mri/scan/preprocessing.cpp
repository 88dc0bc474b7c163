#include <numbers>
#include <vector>

#include "mri/fixtures.hpp"
#include "support/approx.hpp"

namespace mcdrop::mri::test {

TEST_CASE("a slice is z-scored with divisor n - 1, and clamped to 6") {
  const Normalisation normalisation = normalisation_of(std::vector<float>{1, 3, 5});
  CHECK(normalisation.apply(5) == Approx(1));
  CHECK(normalisation.apply(100) == 6);
  CHECK(normalisation.apply(-100) == -6);
  CHECK(normalisation.undo(-2) == Approx(-1));
}

TEST_CASE("normalising and padding, then restoring, gives back a scan of any size") {
  Random random(2);
  for (int trial = 0; trial < 40; ++trial) {
    const Index depth = 1 + random.below(4);
    const Scan scan = phantom(2 + random.below(40), 1 + random.below(40), 3, trial);
    const Framing whole{whole_plane(scan.voxels.shape())};
    const SliceBatch batch(scan, varying_planes(scan, whole), depth, whole);
    CHECK(std::min(batch.input().shape()[2], batch.input().shape()[3]) >= std::pow(2, depth + 1));
    Scan restored = blank_like(scan);
    batch.restore_values(batch.input(), restored);
    CHECK(largest_difference(restored.voxels.values(), scan.voxels.values()) < 1e-3);
  }
}

TEST_CASE("a robust window leaves out its tails") {
  std::vector<float> values;
  for (const Index value : Random(1).permutation(101)) values.push_back(value);
  CHECK(robust_range(values, 0.02).low == 2);
  CHECK(robust_range(values, 0.02).high == 98);
  CHECK(robust_range(values, 0).high == 100);
}

TEST_CASE("a phantom's tissue is its disc, despite one very bright voxel") {
  Scan scan = phantom(100, 100, 1);
  scan.voxels[5050] = 1e6;
  const SliceFigures figures = slice_figures(scan, scan, tissue_of(scan, framing_of(scan)), 0, 8);
  CHECK(figures.whole.voxels == 10000);
  CHECK(figures.tissue.voxels == Approx(std::numbers::pi * 35 * 35).epsilon(0.01));
}

TEST_CASE("the tissue's mean SD is in units of the tissue's own SD, whatever the air") {
  const Scan image{Tensor<float>({1, 1, 1, 5}, {0, 100, 104, 108, 1})},
      sd{Tensor<float>({1, 1, 1, 5}, {9, 1, 2, 3, 9})};
  CHECK(slice_figures(image, sd, {{false, true, true, true, false}}, 0, 8).tissue_mean_sd_z == Approx(0.5));
}

TEST_CASE("relative error is the ratio of Euclidean norms") {
  const Scan truth{Tensor<float>({1, 1, 1, 2}, {3, 4})}, estimate{Tensor<float>({1, 1, 1, 2}, {3, 5})};
  CHECK(relative_error(estimate, truth) == Approx(0.2));
  CHECK_THROWS_AS(relative_error(phantom(2, 2, 1), truth), ShapeError);
}

}  // namespace mcdrop::mri::test
