#pragma once

#include <cmath>
#include <span>
#include <string>
#include <vector>

#include "mcdrop/mri/map/summary.hpp"
#include "mcdrop/stats/outliers.hpp"

namespace mcdrop::mri {

/// With fewer scans than this, no outlier is marked, since the median would mean little.
inline constexpr std::size_t least_scans_for_outliers = 4;

/// For each scan, the names of the figures in which it lies far from the others, separated by spaces.
///
/// A figure is far if the `robust_scores` of its logarithm, with a spread of at least 0.15, lie beyond 3.
inline std::vector<std::string> outlying_figures(std::span<const Summary> scans) {
  std::vector<std::string> names(scans.size());
  if (scans.size() < least_scans_for_outliers) return names;
  // `floor` is a value too small to matter, which also keeps the logarithm finite.
  const auto mark = [&](const char* name, auto Summary::*figure, double floor) {
    std::vector<double> logarithms;
    for (const Summary& scan : scans) logarithms.push_back(std::log(scan.*figure + floor));
    const std::vector<double> scores = robust_scores(logarithms, 0.15);
    for (std::size_t i = 0; i < scans.size(); ++i) {
      if (std::abs(scores[i]) > 3) names[i] += text(names[i].empty() ? "" : " ", name);
    }
  };
  mark("relative_error", &Summary::relative_error, 1e-3);
  mark("background", &Summary::background, 1e-3);
  mark("stripes", &Summary::stripes, 1);
  mark("constant_slices", &Summary::constant_slices, 1);
  return names;
}

}  // namespace mcdrop::mri
