#pragma once

// NAME.html. Each picture is a PNG of 256 levels, which the page's script colours.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "common/html.hpp"
#include "common/png.hpp"
#include "embedded/mri/page.css.hpp"
#include "embedded/mri/page.html.hpp"
#include "embedded/mri/page.js.hpp"
#include "mcdrop/mri/map/maps.hpp"
#include "mri/description.hpp"
#include "mri/view.hpp"

namespace mcdrop::mri::tool {

/// The share of voxels that may lie beyond each end of a colour bar.
inline constexpr double clipped_share = 0.005;

inline std::uint8_t level_in(const IntensityRange& window, double value) {
  if (value <= window.low) return 0;
  return value >= window.high ? 255 : std::lrint(255 * (value - window.low) / (window.high - window.low));
}

/// The SD is often highest in air, so its colours are spread over the tissue's values.
inline IntensityRange sd_window(const Maps& maps) {
  std::vector<float> tissue = maps.tissue.select(maps.sd.voxels.values());
  return tissue.empty() ? robust_range(maps.sd, clipped_share) : robust_range(std::move(tissue), clipped_share);
}

/// Intensity runs to the right and SD upwards, and the level is the logarithm of the count.
inline nlohmann::json region_data(const RegionFigures& region) {
  const JointHistogram& histogram = region.histogram;
  const Index peak = std::ranges::max(histogram.counts);
  std::vector<std::uint8_t> pixels;
  for (Index j = histogram.y.count - 1; j >= 0; --j) {
    for (Index i = 0; i < histogram.x.count; ++i) {
      pixels.push_back(level_in({0, std::log1p(peak)}, std::log1p(histogram(i, j))));
    }
  }
  return {{"histogram", tools::grey_png_url(pixels, histogram.x.count)},
          {"peak", peak},
          {"x", {histogram.x.low, histogram.x.high}},
          {"y", {histogram.y.low, histogram.y.high}},
          {"entropyImage", region.information.entropy_x},
          {"entropySd", region.information.entropy_y},
          {"mutual", region.information.mutual},
          {"explained", region.information.explained()},
          {"meanSd", region.mean_sd},
          {"voxels", region.voxels}};
}

inline nlohmann::json page_data(const Maps& maps, Index first_slice) {
  const View view(maps.image);
  const IntensityRange intensity = robust_range(maps.image, clipped_share), sd = sd_window(maps);
  nlohmann::json data{{"firstSlice", first_slice},
                      {"slices", maps.image.slices()},
                      {"aspect", view.aspect()},
                      {"sides", view.sides()},
                      {"intensityWindow", {intensity.low, intensity.high}},
                      {"sdWindow", {sd.low, sd.high}},
                      {"threshold", maps.tissue.threshold ? nlohmann::json(*maps.tissue.threshold) : nlohmann::json()}};
  for (Index n = 0; n < maps.image.planes(); ++n) {
    const Index first = n * maps.image.width() * maps.image.height();
    const auto picture = [&](const Scan& scan, const auto& level) {
      return tools::grey_png_url(view.pixels([&](Index i) { return level(scan.voxels[first + i]); }), view.width());
    };
    const auto intensity_level = [&](float value) { return level_in(intensity, value); };
    data["planes"].push_back(
        {{"image", picture(maps.image, intensity_level)},
         {"mean", picture(maps.mean, intensity_level)},
         {"sd", picture(maps.sd, [&](float value) { return level_in(sd, value); })},
         {"mask", tools::grey_png_url(view.pixels([&](Index i) { return maps.tissue.inside[first + i] ? 255 : 0; }),
                                      view.width())},
         {"whole", region_data(maps.figures[n].whole)},
         {"tissue", region_data(maps.figures[n].tissue)}});
  }
  return data;
}

/// The middle slice, small, within a black square.
inline std::string thumbnail(const Scan& scan) {
  constexpr Index side = 80;
  const View view(scan);
  const auto plane = scan.plane(scan.slices() / 2);
  const IntensityRange window = robust_range({plane.begin(), plane.end()}, clipped_share);
  const std::vector<std::uint8_t> large = view.pixels([&](Index i) { return level_in(window, plane[i]); });
  const auto fitted = [](double share) {
    return share < 1 ? std::max<Index>(std::lround(side * share), 1) : Index{side};
  };
  const Index width = fitted(view.aspect()), height = fitted(1 / view.aspect());
  std::vector<std::uint8_t> pixels(side * side);
  for (Index y = 0; y < height; ++y) {
    for (Index x = 0; x < width; ++x) {
      pixels[(y + (side - height) / 2) * side + x + (side - width) / 2] =
          large[y * view.height() / height * view.width() + x * view.width() / width];
    }
  }
  return tools::grey_png_url(pixels, side);
}

inline std::string render_page(const Maps& maps, const MapDescription& run) {
  const std::string body =
      text(describe(run), embedded::mri_page_html, tools::json_element("data", page_data(maps, run.first_slice)));
  return tools::render({run.name, body, embedded::mri_page_css, embedded::mri_page_js});
}

}  // namespace mcdrop::mri::tool
