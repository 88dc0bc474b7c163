#pragma once

// Narrow peaks that the basis lacks. One that is left out would pull the lines round it, so it joins the fit.

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <vector>

#include "mcdrop/mrs/basis/optional_compounds.hpp"
#include "mcdrop/mrs/fit/fit.hpp"

namespace mcdrop::mrs {

/// Singlets of abscesses, of ketosis and of a common supplement. They lie so near to metabolites that the fit can hide
/// them from the residual.
inline constexpr auto known_strays = std::to_array<StrayPeak>(
    {{1.904, 0, "acetate"}, {2.22, 0, "acetone"}, {2.394, 0, "succinate"}, {3.15, 0, "methylsulfonylmethane"}});

/// The windows' magnitude after the filter that is matched to the fitted lineshape, in SDs of the filtered noise.
inline Eigen::ArrayXd matched(const Signal& windows, const Fit& fit) {
  const Grid& grid = fit.signal().model().bases.grid;
  const Signal& lineshape = fit.state().lineshape;
  const Eigen::ArrayXd filter = Eigen::ArrayXd::NullaryExpr(grid.window_points, [&](Index n) {
    return std::min(std::abs(lineshape[n * grid.points / grid.window_points]), 1.0);
  });
  const auto filtered = [&](const Signal& window) { return fft(inverse_fft(window).array() * filter); };
  return per_signal(windows, grid.window_points, filtered).array().abs() /
         (fit.noise() * std::sqrt(filter.square().mean()));
}

/// The singlet that the fit lacks most, if it is both significant and large enough to matter. `taken` are in the fit.
inline std::optional<StrayPeak> next_stray(const Fit& fit, const std::vector<StrayPeak>& taken) {
  constexpr double least_z = 5, least_protons = 1.2;  // Creatine's methyl line has about 30.
  const Grid& grid = fit.signal().model().bases.grid;
  const double offset_ppm = fit.state().x[fit.signal().phase() + 1] * hz_at_3t;
  std::vector<StrayPeak> places(known_strays.begin(), known_strays.end());
  std::erase_if(places, [&](const StrayPeak& known) {
    return std::ranges::count(fit.signal().model().bases.names, find_optional(known.compound), find_optional) > 0;
  });
  const Signal residual = fit.residual(fit.state());
  for (const Signal& left : {residual, Signal(residual + fit.explained_by(Nuisance::unfamiliar))}) {
    Index bin = 0;
    matched(left, fit).maxCoeff(&bin);
    for (const double step : {-0.5, 0.0, 0.5})
      places.push_back({grid.ppm(grid.bin(grid.window_ppm) + bin % grid.window_points + step) + offset_ppm});
  }
  std::erase_if(places, [&](const StrayPeak& place) {
    return std::ranges::any_of(taken, [&](const StrayPeak& other) { return std::abs(other.ppm - place.ppm) < 0.03; });
  });
  Eigen::MatrixXcd lines(fit.state().sum.size(), std::ssize(places));
  for (Index j = 0; j < lines.cols(); ++j) lines.col(j) = fit.signal().singlet(places[j].ppm);
  const auto [protons, sd] = fit.as_further_terms(fit.windows(lines));
  std::optional<StrayPeak> best;
  double best_z = least_z;
  for (Index j = 0; j < lines.cols(); ++j) {
    StrayPeak& place = places[j];
    // A hidden peak distorts the whole fit and its residual, so the known places come first.
    if (best && !best->compound.empty() && place.compound.empty()) break;
    const bool beside_metabolite = std::ranges::any_of(
        known_strays, [&](const StrayPeak& known) { return std::abs(place.ppm - known.ppm) < 0.025; });
    place.protons = protons[j];
    if (!(protons[j] / sd[j] > best_z && protons[j] > (beside_metabolite ? 2 : 1) * least_protons)) continue;
    best_z = protons[j] / sd[j];
    best = place;
  }
  return best;
}

}  // namespace mcdrop::mrs
