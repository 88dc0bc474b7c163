#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "common/pages/png.hpp"
#include "mcdrop/mrs/signal/voxel_box.hpp"

namespace mcdrop::mrs::tool {

/// The corners, in order, of the polygon in which a plane through a box's centre cuts it. They count from that centre.
inline std::vector<Eigen::Vector2d> section_of(const VoxelBox& box, int across, int up) {
  const int normal = 3 - across - up;
  std::map<double, Eigen::Vector2d> by_angle;
  for (int edge = 0; edge < 12; ++edge) {
    const Eigen::Vector3d along = box.edges.col(edge % 3);
    const Eigen::Vector3d middle =
        (edge / 3 % 2 - 0.5) * box.edges.col((edge + 1) % 3) + (edge < 6 ? -0.5 : 0.5) * box.edges.col((edge + 2) % 3);
    if (along[normal] == 0 || std::abs(middle[normal] / along[normal]) > 0.5 + 1e-9) continue;
    const Eigen::Vector3d point = middle - middle[normal] / along[normal] * along;
    by_angle[std::atan2(point[up], point[across])] = {point[across], point[up]};
  }
  std::vector<Eigen::Vector2d> corners;
  corners.reserve(by_angle.size());
  for (const auto& [angle, corner] : by_angle) corners.push_back(corner);
  return corners;
}

/// A sagittal, a coronal and an axial slice through the voxel's centre, with its outline. `brightness` takes a point in
/// mm. Only the 120 mm round the voxel are shown, which seldom reach the face.
inline std::string voxel_figure(const VoxelBox& box, const std::function<float(const Eigen::Vector3d&)>& brightness) {
  constexpr int pixels = 240, mm = 120;
  struct View {
    int across, up;
    const char *left, *right, *top;
  };
  std::string figures;
  for (const View view : {View{1, 2, "P", "A", "S"}, {0, 2, "L", "R", "S"}, {0, 1, "L", "R", "A"}}) {
    std::vector<float> values;
    values.reserve(pixels * pixels);
    for (int row = 0; row < pixels; ++row) {
      for (int column = 0; column < pixels; ++column) {
        Eigen::Vector3d point = box.centre;
        point[view.across] += ((column + 0.5) / pixels - 0.5) * mm;
        point[view.up] -= ((row + 0.5) / pixels - 0.5) * mm;
        values.push_back(brightness(point));
      }
    }
    std::vector<float> sorted = values;
    const auto bright = sorted.end() - std::ssize(sorted) / 100;
    std::nth_element(sorted.begin(), bright, sorted.end());
    std::vector<std::uint8_t> levels(values.size());
    std::ranges::transform(values, levels.begin(), [&](float value) {
      return *bright > 0 ? std::lround(255 * std::clamp(value / *bright, 0.0F, 1.0F)) : 0;
    });
    std::string outline;
    for (const Eigen::Vector2d& corner : section_of(box, view.across, view.up))
      outline += text(mm / 2.0 + corner[0], ',', mm / 2.0 - corner[1], ' ');
    figures += text(
        R"(<svg viewBox="0 0 120 120" role="img" aria-label="The voxel in a slice"><image width="120" height="120" href=")",
        tools::grey_png_url(levels, pixels), R"("/><polygon points=")", outline, R"("/><text x="2" y="62">)", view.left,
        R"(</text><text x="113" y="62">)", view.right, R"(</text><text x="58" y="8">)", view.top, "</text></svg>\n");
  }
  return figures;
}

}  // namespace mcdrop::mrs::tool
