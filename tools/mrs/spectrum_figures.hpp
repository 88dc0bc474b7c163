#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>

#include "common/plot.hpp"
#include "mcdrop/mrs/quantify/result.hpp"

namespace mcdrop::mrs::tool {

using tools::Scale;

/// A plot over chemical shift, which runs from right to left.
class SpectrumPlot {
 public:
  SpectrumPlot(const Eigen::VectorXd& ppm, double height)
      : ppm_(ppm), x_{ppm.maxCoeff(), ppm.minCoeff(), margin, width - 8}, plot_(width, height + 28) {
    for (auto halves = static_cast<int>(std::ceil(2 * x_.last)); halves <= 2 * x_.first; ++halves) {
      plot_.rule(x_(halves / 2.0), 0, x_(halves / 2.0), height + 4, "grid");
      plot_.label(x_(halves / 2.0), height + 20, tools::decimals(halves / 2.0, 1), "middle");
    }
    plot_.label(0, height + 20, "ppm");
  }

  void curve(const Scale& y, const Eigen::VectorXd& values, std::string_view style) {
    plot_.curve(x_, y, ppm_, values, style);
  }

  void band(const Scale& y, const Eigen::VectorXd& lows, const Eigen::VectorXd& highs, std::string_view style) {
    plot_.band(x_, y, ppm_, lows, highs, style);
  }

  /// Draws a trace's zero line, with its name in the margin.
  void name(const Scale& y, std::string_view words) {
    plot_.rule(x_.start, y(0), x_.end, y(0), "grid");
    plot_.label(0, y(0) + 4, words);
  }

  std::string svg(std::string_view description) const { return plot_.svg(description); }

 private:
  static constexpr double width = 860, margin = 64;

  Eigen::VectorXd ppm_;
  Scale x_;
  tools::Plot plot_;
};

/// The measurement, the fit and its background, under their residual on the same scale.
inline std::string fit_figure(const Curves& curves) {
  constexpr double height = 380, gap = 8;
  const double low = std::min({0.0, curves.spectrum.minCoeff(), curves.background.minCoeff()});
  const double top = std::max(curves.spectrum.maxCoeff(), curves.fit.maxCoeff());
  const double reach = std::max(curves.residual.cwiseAbs().maxCoeff(), 0.04 * (top - low));
  const Scale y{low, top + 2 * reach, height - gap, gap};
  const Scale above{y.first - top - reach, reach, y.start, y.end};

  SpectrumPlot plot(curves.ppm, height);
  plot.name(y, "spectrum");
  plot.name(above, "residual");
  plot.curve(y, curves.background, "background");
  plot.curve(y, curves.spectrum, "measured");
  plot.curve(y, curves.fit, "fit");
  plot.curve(above, curves.residual, "measured");
  return plot.svg("The spectrum, its fit and the residual");
}

/// The predicted spectrum within ±2 SD. The bands are thin beside the peaks, so their half-widths are drawn again
/// below.
inline std::string prediction_figure(const Curves& curves) {
  constexpr double height = 380, divide = 280, gap = 8;
  const Eigen::VectorXd epistemic = 2 * curves.epistemic_sd;
  const Eigen::VectorXd total = 2 * (curves.epistemic_sd.cwiseAbs2() + curves.aleatoric_sd.cwiseAbs2()).cwiseSqrt();
  const Eigen::VectorXd& mean = curves.predicted;
  const Scale y{std::min(0.0, (mean - total).minCoeff()), (mean + total).maxCoeff(), divide, gap};
  const Scale below{0, total.maxCoeff(), height - gap, divide + 2 * gap};

  SpectrumPlot plot(curves.ppm, height);
  plot.name(y, "mean");
  plot.name(below, "2 SD");
  for (const auto& [width, style] : {std::pair{total, "aleatoric"}, {epistemic, "epistemic"}}) {
    plot.band(y, mean - width, mean + width, style);
    plot.band(below, 0 * width, width, style);
  }
  plot.curve(y, mean, "measured");
  return plot.svg("The predicted metabolite spectrum and its uncertainty");
}

/// Each metabolite's part of the fit, one above another on one scale.
inline std::string shares_figure(const Quantification& result) {
  constexpr double least_row = 22, tallest = 130, gap = 8;
  const Eigen::MatrixXd& shares = result.curves.shares;
  const double greatest = shares.cwiseAbs().maxCoeff();
  const Eigen::ArrayXd rows = (shares.colwise().maxCoeff().array() * (tallest / greatest) + gap).max(least_row);

  SpectrumPlot plot(result.curves.ppm, rows.sum() + 2 * gap);
  for (Index k = 0; k < shares.cols(); ++k) {
    const double floor = rows.head(k + 1).sum();
    const Scale y{0, greatest, floor, floor - tallest};
    plot.name(y, result.estimates[k].name);
    plot.curve(y, shares.col(k), "share");
  }
  return plot.svg("Each metabolite's share of the fit");
}

}  // namespace mcdrop::mrs::tool
