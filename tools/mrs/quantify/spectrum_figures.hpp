#pragma once

#include <algorithm>
#include <string>
#include <utility>

#include "common/pages/plot.hpp"
#include "mcdrop/mrs/prepare/measurement.hpp"
#include "mcdrop/mrs/quantify/result.hpp"

namespace mcdrop::mrs::tool {

/// A plot over chemical shift, which runs from right to left. Its traces are stacked, so its heights have no ticks.
inline tools::Plot spectrum_plot(const Eigen::VectorXd& ppm, double low, double high, double height = 420) {
  return {860, height, {ppm.maxCoeff(), ppm.minCoeff(), "ppm"}, {.first = low, .last = high, .ticks = false}};
}

/// The measurement, the fit and its background, under their residual on the same scale.
inline std::string fit_figure(const Curves& curves) {
  const double low = std::min({0.0, curves.spectrum.minCoeff(), curves.background.minCoeff()});
  const double top = std::max(curves.spectrum.maxCoeff(), curves.fit.maxCoeff());
  const double reach = std::max(curves.residual.cwiseAbs().maxCoeff(), 0.04 * (top - low));

  tools::Plot plot = spectrum_plot(curves.ppm, low, top + 2 * reach);
  plot.level(0, "spectrum");
  plot.level(top + reach, "residual");
  plot.curve(curves.ppm, curves.background, "background");
  plot.curve(curves.ppm, curves.spectrum, "measured");
  plot.curve(curves.ppm, curves.fit, "fit");
  plot.curve(curves.ppm, curves.residual.array() + top + reach, "measured");
  return plot.svg("The spectrum, its fit and the residual");
}

/// ON − OFF and its fit, under their residual, with GABA+ filled in. The inverted NAA line runs off the bottom.
inline std::string difference_figure(const Curves& curves) {
  const auto& [spectrum, fit, background, gaba_plus] = curves.difference;
  const Eigen::ArrayXd residual = spectrum - fit;
  const double top = std::max(spectrum.maxCoeff(), fit.maxCoeff()), low = -0.6 * top, reach = residual.abs().maxCoeff();
  tools::Plot plot = spectrum_plot(curves.ppm, low, top + 2 * reach);
  plot.level(0, "ON − OFF");
  plot.level(top + reach, "residual");
  plot.band(curves.ppm, (fit - gaba_plus).cwiseMax(low), fit.cwiseMax(low), "gaba");
  plot.curve(curves.ppm, background.cwiseMax(low), "background");
  plot.curve(curves.ppm, spectrum.cwiseMax(low), "measured");
  plot.curve(curves.ppm, fit.cwiseMax(low), "fit");
  plot.curve(curves.ppm, residual + top + reach, "measured");
  return plot.svg("The difference spectrum, its fit and the residual");
}

/// Each transient's frequency before it was aligned.
inline std::string drift_figure(const std::vector<Drift>& drift) {
  Eigen::VectorXd numbers(drift.size()), hz(drift.size());
  std::vector<Index> on, off;
  for (Index k = 0; k < hz.size(); ++k) {
    numbers[k] = drift[k].number + 1.0;
    hz[k] = drift[k].hz;
    (drift[k].on ? on : off).push_back(k);
  }
  tools::Plot plot(860, 220, tools::Axis::around(numbers, "Transient"), tools::Axis::around(hz, "Hz"));
  plot.dots(numbers(off), hz(off), "dots");
  plot.dots(numbers(on), hz(on), "dots on");
  return plot.svg("The frequency of each transient");
}

/// The predicted spectrum within ±2 SD. The bands are thin beside the peaks, so their half-widths are drawn again
/// below it, magnified.
inline std::string prediction_figure(const Curves& curves) {
  const Eigen::ArrayXd mean = curves.predicted, epistemic = 2 * curves.epistemic_sd;
  const Eigen::ArrayXd total = 2 * (curves.epistemic_sd.cwiseAbs2() + curves.aleatoric_sd.cwiseAbs2()).cwiseSqrt();
  const double low = std::min(0.0, (mean - total).minCoeff()), high = (mean + total).maxCoeff();
  const double floor = low - 0.35 * (high - low), zoom = 0.28 * (high - low) / total.maxCoeff();

  tools::Plot plot = spectrum_plot(curves.ppm, floor, high);
  plot.level(0, "mean");
  plot.level(floor, "2 SD");
  for (const auto& [width, style] : {std::pair{total, "aleatoric"}, {epistemic, "epistemic"}}) {
    plot.band(curves.ppm, mean - width, mean + width, style);
    plot.band(curves.ppm, floor + 0 * width, floor + zoom * width, style);
  }
  plot.curve(curves.ppm, mean, "measured");
  return plot.svg("The predicted metabolite spectrum and its uncertainty");
}

/// Each metabolite's part of the fit, one above another on one scale. The heights are in pixels.
inline std::string shares_figure(const Quantification& result) {
  constexpr double least_row = 22, tallest = 130, gap = 8;
  const Eigen::ArrayXXd shares = result.curves.shares * (tallest / result.curves.shares.cwiseAbs().maxCoeff());
  const Eigen::ArrayXd rows = (shares.colwise().maxCoeff() + gap).max(least_row);

  tools::Plot plot = spectrum_plot(result.curves.ppm, -rows.sum() - gap, 0, rows.sum() + 58);
  for (Index k = 0; k < shares.cols(); ++k) {
    plot.level(-rows.head(k + 1).sum(), result.estimates[k].name);
    plot.curve(result.curves.ppm, shares.col(k) - rows.head(k + 1).sum(), "share");
  }
  return plot.svg("Each metabolite's share of the fit");
}

}  // namespace mcdrop::mrs::tool
