#include "mcdrop/mrs/study/tissue_maps.hpp"

#include <doctest/doctest.h>

#include <Eigen/Geometry>

#include "mcdrop/mrs/formats/read.hpp"
#include "mcdrop/mrs/quantify/study_quality.hpp"
#include "mrs/study/images.hpp"
#include "support/approx.hpp"
#include "support/data.hpp"
#include "support/scratch.hpp"

namespace mcdrop::test::tissue_maps {

using namespace mrs;

TEST_CASE_FIXTURE(Scratch, "a voxel has the same fractions in maps of any orientation, and its mask has its volume") {
  Random random(18);
  // It is turned about x, so 7 of its 10 mm along x lie on the right.
  const VoxelBox voxel{Eigen::AngleAxisd(0.5, Eigen::Vector3d::UnitX()) * Eigen::Vector3d(10, 20, 15).asDiagonal(),
                       {2, -5, 3}};
  for (int trial = 0; trial < 3; ++trial) {
    std::vector<PlacedImage> maps;
    for (int tissue = 0; tissue < 3; ++tissue) {
      const Eigen::Quaterniond turn(random.normal(0, 1), random.normal(0, 1), random.normal(0, 1), random.normal(0, 1));
      maps.emplace_back(write("map.nii", tissue_map_file(tissue, (trial == 1 ? -1 : 1) * turn.normalized().matrix())));
    }
    const auto [grey, white, csf] = tissue_in(voxel, maps);
    CHECK(grey == Approx(0.63).epsilon(0.01));
    CHECK(white == Approx(0.27).epsilon(0.02));
    CHECK(csf == Approx(0.1).epsilon(0.01));
    const imaging::Scan mask = maps[0].mask_of(voxel);
    CHECK(std::ranges::count(mask.voxels.values(), 1) == Approx(3000).epsilon(0.02));
  }
}

TEST_CASE_FIXTURE(Scratch, "maps that cannot give a voxel's fractions are refused") {
  const auto everywhere = [&](float value) {
    return std::vector(3, PlacedImage(write("map.nii", image_file([=](const auto&) { return value; }))));
  };
  const VoxelBox inside{20 * Eigen::Matrix3d::Identity(), {0, 0, 1}}, outside{inside.edges, {35, 0, 0}};
  check_mentions(error_of([&] { tissue_in(outside, everywhere(0.33F)); }),
                 {"map.nii", "25 % of the voxel lies outside"});
  check_mentions(error_of([&] { tissue_in(inside, everywhere(0)); }), {"outside the segmented brain"});
  check_mentions(error_of([&] { tissue_in(inside, everywhere(1)); }), {"probability map"});
  for (const auto& [space, cause] :
       {std::pair<short, const char*>{NIFTI_XFORM_MNI_152, "template"}, {0, "no position"}}) {
    const auto file = write("map.nii", image_file([](const auto&) { return 1; }, Eigen::Matrix3d::Identity(), space));
    check_mentions(error_of([&] { PlacedImage{file}; }), {cause});
  }
}

TEST_CASE_FIXTURE(Scratch, "maps are refused whose names say a template or another tissue, or that are blank") {
  const std::string half = image_file([](const auto&) { return 0.35F; });
  const auto refusal = [&](const std::array<const char*, 3>& names, const std::string& second) {
    return error_of([&] {
      tissue_in({20 * Eigen::Matrix3d::Identity(), {0, 0, 1}},
                {PlacedImage(write(names[0], half)), PlacedImage(write(names[1], second)),
                 PlacedImage(write(names[2], half))});
    });
  };
  CHECK(refusal({"t1_pve_1.nii", "t1_pve_2.nii", "t1_pve_0.nii"}, half).empty());
  CHECK(refusal({"space-T1w_label-GM.nii", "c2t1.nii", "third.nii"}, half).empty());
  check_mentions(refusal({"t1_pve_0.nii", "t1_pve_1.nii", "t1_pve_2.nii"}, half), {"name says CSF", "GM,WM,CSF"});
  check_mentions(refusal({"space-MNI152NLin2009cAsym_label-GM.nii", "b.nii", "c.nii"}, half), {"template"});
  check_mentions(refusal({"mwc1t1.nii", "b.nii", "c.nii"}, half), {"template"});
  check_mentions(refusal({"gm.nii", "wm.nii", "csf.nii"}, image_file([](const auto&) { return 0; })),
                 {"wm.nii", "zero everywhere"});
}

TEST_CASE("real voxels have the fractions that spec2nii's have in FAST's maps" * needs_data()) {
  std::vector<PlacedImage> maps;
  for (const char* name : {"gm", "wm", "csf"})
    maps.emplace_back(data_path("mrs/sites/siemens-tissue-maps") / text(name, ".nii.gz"));
  for (const auto& [name, expected] :
       {std::pair{"gray", Eigen::Array3d(0.51, 0.49, 0)}, {"white", {0, 1, 0}}, {"csf", {0.13, 0.04, 0.83}}}) {
    const Fid scan = read_fid(data_path("mrs/sites/siemens-tissue") / text(name, "_ws.rda"));
    const auto [grey, white, csf] = tissue_in(required_voxel(scan.acquisition), maps);
    CHECK((Eigen::Array3d(grey, white, csf) - expected).abs().maxCoeff() < 0.03);
  }
}

TEST_CASE("only a figure far on the worse side of a study's others is an outlier") {
  const std::vector<Quality> study{{40, 5}, {44, 5.5}, {38, 4.8}, {9, 5.2}, {41, 13}, {160, 2}, {36, 5}};
  CHECK(quality_outliers(study) == std::vector<std::string>{"", "", "", "low SNR", "broad lines", "", ""});
  CHECK(quality_outliers({study.begin(), study.begin() + 4}) == std::vector<std::string>(4));
}

}  // namespace mcdrop::test::tissue_maps
