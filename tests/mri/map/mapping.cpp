#include <Eigen/Core>
#include <vector>

#include "mri/fixtures.hpp"

namespace mcdrop::mri::test {
namespace {

const MapOptions few_passes{
    .sampling = {.passes = 8, .dropout = 0.5, .masks = Masks::independent, .seed = 4, .threads = 1}};

}  // namespace

TEST_CASE("the maps are the mean and SD of the network's passes on the z-scored slice, scaled back") {
  const Model<> model = small_model();
  const Scan scan = phantom(21, 17, 1);
  const Eigen::ArrayXf voxels = Eigen::Map<const Eigen::ArrayXf>(scan.voxels.data(), 21 * 17);
  const float centre = voxels.mean(), scale = std::sqrt((voxels - centre).square().sum() / (21 * 17 - 1));
  const Eigen::ArrayXf z = (voxels - centre) / scale;
  const auto outputs =
      sample(model.members[0], Tensor<float>({1, 1, 17, 21}, {z.data(), 21 * 17}), few_passes.sampling);
  const Eigen::ArrayXXf passes = centre + scale * Eigen::Map<const Eigen::ArrayXXf>(outputs.data(), 21 * 17, 8);
  const Eigen::ArrayXf mean = passes.rowwise().mean();
  const Eigen::ArrayXf sd = ((passes.colwise() - mean).square().rowwise().sum() / 7).sqrt();

  const Maps maps = map_scan(model, scan, few_passes);
  REQUIRE(sd.minCoeff() > 1);
  CHECK(largest_difference(maps.mean.plane(0), {mean.data(), 21 * 17}) < 0.01);
  CHECK(largest_difference(maps.sd.plane(0), {sd.data(), 21 * 17}) < 0.01);
}

TEST_CASE("scans of any size are mapped, and a constant slice gives that constant, SD 0 and 0 bits") {
  const Model<> model = small_model(3);
  for (const auto& [width, height] : {std::pair{2, 1}, {5, 40}, {33, 7}, {19, 23}}) {
    Scan scan = phantom(width, height, 3);
    std::ranges::fill(scan.plane(1), 0.1F);
    const Maps maps = map_scan(model, scan, few_passes);
    REQUIRE(maps.sd.voxels.shape() == scan.voxels.shape());
    CHECK_NOTHROW(validate(maps.mean));
    CHECK(std::ranges::min(maps.sd.plane(2)) > 0);
    CHECK(std::ranges::equal(maps.mean.plane(1), scan.plane(1)));
    CHECK(std::ranges::count(maps.sd.plane(1), 0) == width * height);
    const Information bits = maps.figures[1].whole.information;
    CHECK(bits.entropy_x + bits.entropy_y + bits.mutual == 0);
  }
}

TEST_CASE("a slice's maps depend neither on the selection, nor on the threads, nor on the scanner's gain") {
  const Model<> model = small_model();
  Scan scan = phantom(24, 20, 5);
  const Maps whole = map_scan(model, scan, few_passes);

  MapOptions options = few_passes;
  options.slices = {2, 4};
  options.sampling.threads = 2;
  for (float& value : scan.voxels.values()) value *= 0x1p-20F;
  Maps part = map_scan(model, scan, options);
  for (float& value : part.sd.voxels.values()) value *= 0x1p20F;
  REQUIRE(part.sd.planes() == 2);
  CHECK(largest_difference(part.sd.plane(1), whole.sd.plane(3)) < 0.01);
  CHECK(part.figures[1].tissue.voxels == whole.figures[3].tissue.voxels);
}

TEST_CASE("a scan that takes several batches reports steady progress, and each slice lands in its place") {
  const Model<> model = small_model(1);
  const Scan scan = phantom(256, 256, 18);
  std::vector<Index> seen;
  MapOptions options{.sampling = {.passes = 2, .dropout = 0.25, .threads = 1}};
  options.sampling.progress = [&](Index done, Index total) { seen.push_back(100 * done / total); };
  const Maps whole = map_scan(model, scan, options);
  CHECK(std::ranges::is_sorted(seen));
  CHECK(seen.back() == 100);
  options.slices = {17, 18};
  CHECK(largest_difference(map_scan(model, scan, options).mean.plane(0), whole.mean.plane(17)) < 0.01);
}

TEST_CASE("mapping refuses bad settings and scans, also where there is nothing to sample") {
  const Model<> model = small_model();
  Scan flat{Tensor<float>({2, 1, 8, 8})};
  CHECK_THROWS_AS(map_scan(model, flat, {.sampling = {.passes = 1}}), ArgumentError);
  CHECK_THROWS_AS(map_scan(model, flat, {.sampling = {.dropout = 1}}), ArgumentError);
  CHECK_THROWS_AS(map_scan(model, flat, {.slices = SliceRange{1, 3}}), ArgumentError);
  CHECK_THROWS_AS(map_scan(model, flat, {.bins = 1}), ArgumentError);
  CHECK_THROWS_AS(map_scan(model, Scan{Tensor<float>({8, 8})}), ShapeError);
  flat.voxels[3] = NAN;
  CHECK_THROWS_AS(map_scan(model, flat), ArgumentError);
}

}  // namespace mcdrop::mri::test
