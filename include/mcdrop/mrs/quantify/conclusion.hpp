#pragma once

// From an analysis to a result.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

#include "mcdrop/mrs/fit/misfit.hpp"

namespace mcdrop::mrs {

/// Above this shrinkage, the posterior's SD is over four fifths of the prior's.
inline constexpr double shrinkage_of_prior_flag = 0.64;

namespace detail {

inline std::vector<Estimate> estimates_of(const Analysis& analysis, Estimator estimator,
                                          std::optional<double> mm_per_unit) {
  const Reported& reported = analysis.model().network.reported();
  struct Column {
    Eigen::ArrayXd value, low, high, free, bound;
  };
  const Opinion opinion = analysis.opinion(estimator);
  const Gaussian free = analysis.prior_free();
  const auto column = [&](bool ratios) {
    const Index k = reported.creatine;
    const double factor = ratios ? 1 : *mm_per_unit * analysis.unit();
    const Eigen::ArrayXd value = opinion.estimates / (ratios ? opinion.estimates[k] : 1);
    const Skewed belief(ratios ? opinion.amplitudes.over(k) : opinion.amplitudes);
    const auto limits = analysis.model().calibration.limits.middleCols(Calibration::column(estimator, ratios), 2);
    const Gaussian fitted = ratios ? free.over(k) : free;
    return Column{factor * value, factor * belief.value(limits.col(0)).min(value),
                  factor * belief.value(limits.col(1)).max(value), factor * fitted.mean, factor * fitted.sd()};
  };
  const Column ratio = column(true), own = mm_per_unit ? column(false) : ratio;
  const Eigen::VectorXd shrinkage = analysis.shrinkage();

  std::vector<Estimate> estimates;
  estimates.reserve(reported.names.size());
  for (Index k = 0; k < shrinkage.size(); ++k) {
    estimates.push_back({.name = reported.names[k],
                         .concentration = own.value[k],
                         .ratio_tcr = ratio.value[k],
                         .uncertainty_percent = analysis.uncertainty_percent()[k],
                         .low95 = own.low[k],
                         .high95 = own.high[k],
                         .ratio_low95 = ratio.low[k],
                         .ratio_high95 = ratio.high[k],
                         .prior_free = own.free[k],
                         .crlb = own.bound[k],
                         .prior_free_ratio_tcr = ratio.free[k],
                         .shrinkage = shrinkage[k],
                         .flag = shrinkage[k] > shrinkage_of_prior_flag ? Flag::prior : Flag::none});
  }
  return estimates;
}

/// The turn that puts the fitted lines in absorption.
inline Complex turn_of(const Fit& fit) { return std::polar(1.0, -std::arg(fit.state().lineshape[0])); }

inline Quality quality_of(const Analysis& analysis) {
  using std::numbers::pi;
  const Preprocessed& data = analysis.data();
  const Fit& fit = analysis.fit();
  const Grid& grid = analysis.model().bases.grid;
  const SignalModel::State& state = fit.state();
  const Complex turn = turn_of(fit);
  const double values = 2.0 * grid.window_points * data.recorded / grid.points;
  return {.snr = grid.absorption(turn * fit.signal().shares(state).rowwise().sum()).maxCoeff() / analysis.noise(),
          .linewidth_hz = linewidth_ppm(turn * state.lineshape, grid) * analysis.mhz(),
          .residual = fit.residual(state).norm() / std::sqrt(values) / analysis.noise(),
          .shift_ppm = data.shift_ppm - state.x[fit.signal().phase() + 1] * hz_at_3t,
          .phase_degrees = std::remainder(data.phase - std::arg(turn), 2 * pi) * 180 / pi};
}

}  // namespace detail

/// The estimates, their flags and the quality. With no `mm_per_unit`, the concentrations are ratios.
inline Quantification conclude(const Analysis& analysis, Estimator estimator, std::optional<double> mm_per_unit) {
  Quantification result{.estimates = detail::estimates_of(analysis, estimator, mm_per_unit),
                        .millimolar = mm_per_unit.has_value(),
                        .quality = detail::quality_of(analysis),
                        .model = analysis.model().hash,
                        .estimator = estimator};
  result.misfit = misfit_of(analysis, result.quality);
  for (Estimate& estimate : result.estimates) estimate.flag = result.misfit.empty() ? estimate.flag : Flag::misfit;
  return result;
}

/// Lays an estimator's amplitudes over the measurement, on the scale of the network's input.
inline Curves curves_of(const Analysis& analysis, Estimator estimator, const Posterior& found) {
  const Fit& fit = analysis.fit();
  const Grid& grid = analysis.model().bases.grid;
  const SignalModel::State state = fit.given(analysis.opinion(estimator).estimates.head(fit.signal().metabolites()));
  const Complex factor = detail::turn_of(fit) * analysis.unit() / analysis.data().scale;
  const auto curve = [&](const Signal& fid) { return grid.absorption(factor * fid); };
  Signal residual = Signal::Zero(grid.points);
  residual.segment(grid.bin(grid.window_ppm), grid.window_points) = fit.residual(state);

  const Eigen::MatrixXcd shares = fit.signal().shares(state);
  Curves curves{.ppm = grid.fine_ppm(),
                .spectrum = curve(analysis.measured()),
                .predicted = found.mean,
                .aleatoric_sd = found.aleatoric_variance.cwiseSqrt(),
                .epistemic_sd = found.epistemic_variance.cwiseSqrt(),
                .fit = curve(analysis.measured() - grid.fid(residual)),
                .background = {},
                .residual = curve(grid.fid(residual)),
                .shares = Eigen::MatrixXd(grid.fine_points(), shares.cols())};
  for (Index k = 0; k < shares.cols(); ++k) curves.shares.col(k) = curve(shares.col(k));
  curves.background = curves.fit - curves.shares.rowwise().sum();
  return curves;
}

}  // namespace mcdrop::mrs
