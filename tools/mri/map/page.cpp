// Each picture is a PNG of 256 levels, which the page's script colours.

#include "mri/map/page.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "common/pages/html.hpp"
#include "common/pages/png.hpp"
#include "embedded/mri/map/page.css.hpp"
#include "embedded/mri/map/page.html.hpp"
#include "embedded/mri/map/page.js.hpp"
#include "mri/map/view.hpp"

namespace mcdrop::mri::tool {

namespace {

/// The share of voxels that may lie beyond each end of a colour bar.
constexpr double clipped_share = 0.005;

std::uint8_t level_in(const IntensityRange& window, double value) {
  if (value <= window.low) return 0;
  return value >= window.high ? 255 : std::lrint(255 * (value - window.low) / (window.high - window.low));
}

/// The planes that a page shows. A browser cannot hold all of a large scan, so that is shown by evenly spaced slices
/// and volumes.
struct ShownPlanes {
  std::vector<Index> slices, volumes, planes;

  explicit ShownPlanes(const Scan& scan) {
    constexpr Index most_in_volume = 16 << 20, most_in_series = 4 << 20, least_in_plane = 64 * 64;
    const Index plane = std::max(scan.width() * scan.height(), least_in_plane);
    const auto spread = [](Index count, Index most) {
      std::vector<Index> some;
      for (Index i = 0; i < count; i += divide_up(count, std::max<Index>(most, 1))) some.push_back(i);
      return some;
    };
    slices = spread(scan.slices(), most_in_volume / plane);
    volumes = spread(scan.volumes, most_in_series / (plane * std::ssize(slices)));
    for (const Index volume : volumes) {
      for (const Index slice : slices) planes.push_back(volume * scan.slices() + slice);
    }
  }

  /// The range for a colour bar, over the values that `of(plane)` gives.
  IntensityRange range(const auto& of) const {
    std::vector<float> values;
    for (const Index plane : planes) std::ranges::copy(of(plane), std::back_inserter(values));
    return robust_range(std::move(values), clipped_share);
  }
};

/// Intensity runs to the right and SD upwards, and the level is the logarithm of the count.
nlohmann::json region_data(const RegionFigures& region, const JointHistogram& histogram) {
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

nlohmann::json page_data(const Maps& maps, const MapDescription& run) {
  const View view(maps.image);
  const ShownPlanes shown(maps.image);
  const IntensityRange intensity = shown.range([&](Index n) { return maps.image.plane(n); });
  // The SD is often highest in air, so its colours are spread over the tissue's values.
  IntensityRange sd = shown.range([&](Index n) { return maps.tissue.select(maps.sd, n); });
  if (sd.high == 0) sd = shown.range([&](Index n) { return maps.sd.plane(n); });
  nlohmann::json data{{"firstSlice", run.first_slice},
                      {"slices", shown.slices},
                      {"volumes", shown.volumes},
                      {"complete", std::ssize(shown.planes) == maps.image.planes()},
                      {"aspect", view.aspect()},
                      {"sides", view.sides()},
                      {"intensityWindow", {intensity.low, intensity.high}},
                      {"sdWindow", {sd.low, sd.high}},
                      {"threshold", maps.tissue.threshold ? nlohmann::json(*maps.tissue.threshold) : nlohmann::json()}};
  for (const Index n : shown.planes) {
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
         {"whole",
          region_data(maps.figures[n].whole, joint_histogram(maps.image.plane(n), maps.sd.plane(n), run.bins))},
         {"tissue",
          region_data(maps.figures[n].tissue, joint_histogram(winsorised(maps.image, maps.tissue, n),
                                                              winsorised(maps.sd, maps.tissue, n), run.bins))}});
  }
  return data;
}

}  // namespace

std::string thumbnail(const Scan& scan) {
  constexpr Index side = 80;
  const View view(scan);
  const auto plane = scan.plane(scan.slices() / 2);
  const IntensityRange window = robust_range(std::vector(plane.begin(), plane.end()), clipped_share);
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

std::string render_page(const Maps& maps, const MapDescription& run) {
  const std::string body =
      text(describe(run), embedded::mri_map_page_html, tools::json_element("data", page_data(maps, run)));
  return tools::render({run.name, body, embedded::mri_map_page_css, embedded::mri_map_page_js});
}

}  // namespace mcdrop::mri::tool
