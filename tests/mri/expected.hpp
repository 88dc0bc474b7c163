#pragma once

// What nibabel, pydicom and dcm2niix read from the real files.

#include <nlohmann/json.hpp>
#include <numeric>
#include <vector>

#include "mri/fixtures.hpp"
#include "support/approx.hpp"
#include "support/data.hpp"

namespace mcdrop::mri::test {

inline nlohmann::json expected_values(const char* reader) {
  return nlohmann::json::parse(read_file(data_path("mri/formats/expected.json")))[reader];
}

inline void check_voxels(const Scan& scan, const nlohmann::json& expected) {
  auto shape = expected["shape"].get<std::vector<Index>>();
  shape.resize(4, 1);
  REQUIRE(shape == std::vector{scan.width(), scan.height(), scan.slices(), scan.volumes});
  const auto values = scan.voxels.values();
  CHECK(std::accumulate(values.begin(), values.end(), 0.0) == Approx(expected["sum"].get<double>()).epsilon(1e-7));
  CHECK(std::ranges::max(values) == Approx(expected["max"].get<double>()));
  if (scan.missing == 0) CHECK(std::ranges::min(values) == Approx(expected["min"].get<double>()));
  CHECK(scan.missing == expected["nans"].get<Index>());
  for (const auto& probe : expected["probes"]) {
    auto at = probe[0].get<std::vector<Index>>();
    at.resize(4, 0);
    CHECK(scan.plane(at[3] * scan.slices() + at[2])[at[1] * scan.width() + at[0]] == Approx(probe[1].get<double>()));
  }
}

inline void check_placement(const Geometry& geometry, const nlohmann::json& expected) {
  CHECK(geometry.qform.code == expected.value("qform_code", 0));
  CHECK(geometry.sform.code == expected.value("sform_code", 0));
  if (expected.value("qform_code", 0) + expected.value("sform_code", 0) == 0) {  // nibabel's affine is a guess.
    CHECK_FALSE(axis_codes(geometry));
    return;
  }
  CHECK(axis_codes(geometry).value_or("none") == expected["axcodes"].get<std::string>());
  for (int i = 0; i < 16; ++i) {
    CHECK(std::abs(geometry.placement().matrix(i / 4, i % 4) - expected["affine"][i / 4][i % 4].get<double>()) < 1e-4);
  }
}

}  // namespace mcdrop::mri::test
