#include "mrs/grid/grid_page.hpp"

#include <algorithm>
#include <cstdint>
#include <nlohmann/json.hpp>
#include <vector>

#include "common/pages/html.hpp"
#include "common/pages/png.hpp"
#include "embedded/mrs/grid/grid.css.hpp"
#include "embedded/mrs/grid/grid.html.hpp"
#include "embedded/mrs/grid/grid.js.hpp"
#include "embedded/mrs/page.css.hpp"
#include "mcdrop/stats/outliers.hpp"

namespace mcdrop::mrs::tool {

double median_over_fitted(const Maps& maps, const std::string& key) {
  const std::vector<float>&states = maps.values.at("state"), &all = maps.values.at(key);
  std::vector<double> values;
  for (std::size_t number = 0; number < all.size(); ++number) {
    if (states[number] == static_cast<float>(VoxelState::fitted)) values.push_back(all[number]);
  }
  return median_of(values);
}

/// The maps whose values the page holds.
static std::vector<std::string> shown_keys(const Maps& maps) {
  std::vector<std::string> keys{"snr", "linewidth_hz", "residual", "shift_ppm"};
  for (const std::string& name : maps.names) {
    for (const char* column : {"_concentration", "_low95", "_high95", "_ratio_tcr", "_flag"})
      keys.push_back(name + column);
  }
  return keys;
}

/// For each voxel of a slice that has curves: its values as 16-bit floats, then its three curves with a byte for each
/// point. They share one scale, which runs from their lowest point to their highest.
static std::vector<std::uint8_t> packed(const Maps& maps, const std::vector<std::string>& keys, Index first,
                                        Index count) {
  std::vector<std::uint8_t> bytes;
  for (Index number = first; number < first + count; ++number) {
    const Eigen::MatrixXf& curves = maps.curves[number];
    if (curves.size() == 0) continue;
    for (const std::string& key : keys) {
      const auto bits = Eigen::numext::bit_cast<std::uint16_t>(Eigen::half(maps.values.at(key)[number]));
      bytes.insert(bytes.end(), {static_cast<std::uint8_t>(bits & 0xFF), static_cast<std::uint8_t>(bits >> 8)});
    }
    const float low = curves.minCoeff(), range = curves.maxCoeff() - low;
    for (const float height : curves.reshaped())
      bytes.push_back(std::isnormal(range) && std::isfinite(height) ? std::lround(255 * (height - low) / range) : 0);
  }
  return bytes;
}

void write_grid_page(PendingFile& file, std::string_view name, const VoxelGrid& grid, const Maps& maps,
                     std::string_view setting) {
  const std::vector<std::string> keys = shown_keys(maps);
  std::string states, notes;
  for (const float state : maps.values.at("state")) states += text(state);
  for (const std::string& note : maps.notes) notes += text("<p class=\"warning\">", tools::escape(note), "</p>\n");
  std::map<std::string, std::vector<Index>> remarks;
  for (Index number = 0; number < grid.size(); ++number) {
    if (!maps.remarks[number].empty()) remarks[maps.remarks[number]].push_back(number);
  }
  const nlohmann::json data{{"extents", grid.extents},
                            {"spacing", grid.geometry.spacing},
                            {"axes", imaging::axis_codes(grid.geometry).value_or("")},
                            {"names", maps.names},
                            {"keys", keys},
                            {"unit", maps.example.millimolar ? "mM" : "/tCr"},
                            {"ppm", std::vector(maps.ppm.begin(), maps.ppm.end())},
                            {"states", states},
                            {"remarks", remarks}};
  constexpr std::string_view marker = "<!-- voxels -->";
  const std::string body = tools::fill(embedded::mrs_grid_grid_html,
                                       {{"setting", tools::escape(setting)},
                                        {"folder", tools::escape(text(name, ".maps"))},
                                        {"grid", describe(grid.extents)},
                                        {"fitted", text(maps.count(VoxelState::fitted))},
                                        {"misfits", text(maps.count(VoxelState::misfit))},
                                        {"failed", text(maps.count(VoxelState::failed))},
                                        {"snr", tools::decimals(median_over_fitted(maps, "snr"), 0)},
                                        {"linewidth", tools::decimals(median_over_fitted(maps, "linewidth_hz"), 1)},
                                        {"notes", notes},
                                        {"data", tools::json_element("data", data) + std::string(marker)}});
  const std::string page = tools::render(
      {name, body, text(embedded::mrs_page_css, embedded::mrs_grid_grid_css), embedded::mrs_grid_grid_js});

  // The voxels are most of the page, so they are written a slice at a time.
  file.write(std::string_view(page).substr(0, page.find(marker)));
  const Index count = grid.extents[0] * grid.extents[1];
  for (Index first = 0; first < grid.size(); first += count) {
    const std::vector<std::uint8_t> bytes = packed(maps, keys, first, count);
    file.write(
        text("<script type=\"text/plain\" class=\"slice\">", bytes.empty() ? "" : tools::base64(bytes), "</script>\n"));
  }
  file.write(std::string_view(page).substr(page.find(marker) + marker.size()));
}

}  // namespace mcdrop::mrs::tool
