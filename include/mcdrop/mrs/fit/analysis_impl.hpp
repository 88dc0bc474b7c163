#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>

#include "mcdrop/mrs/fit/analysis.hpp"
#include "mcdrop/mrs/fit/fit.hpp"
#include "mcdrop/mrs/fit/misfit.hpp"
#include "mcdrop/mrs/signal/quality.hpp"

namespace mcdrop::mrs {

namespace detail {

/// The turn that puts the fitted lines in absorption.
inline Complex turn_of(const Fit& fit) { return std::polar(1.0, -std::arg(fit.state().lineshape[0])); }

inline Quality quality_of(const Fit& fit, const Preprocessed& data, double mhz, double noise) {
  using std::numbers::pi;
  const Grid& grid = fit.signal().model().bases.grid;
  const SignalModel::State& state = fit.state();
  const Complex turn = turn_of(fit);
  const double values = 2.0 * grid.window_points * data.recorded / grid.points;
  return {.snr = grid.absorption(turn * fit.signal().shares(state).rowwise().sum()).maxCoeff() / noise,
          .linewidth_hz = linewidth_ppm(turn * state.lineshape, grid) * mhz,
          .residual = fit.residual(state).norm() / std::sqrt(values) / noise,
          .shift_ppm = data.shift_ppm - state.x[fit.signal().phase() + 1] * hz_at_3t,
          .phase_degrees = std::remainder(data.phase - std::arg(turn), 2 * pi) * 180 / pi};
}

inline Curves curves_of(const Fit& fit, const Signal& measured, const Eigen::VectorXd& amplitudes, double scale) {
  const Grid& grid = fit.signal().model().bases.grid;
  const SignalModel::State state = fit.given(amplitudes.head(fit.signal().metabolites()));
  const Complex factor = turn_of(fit) * scale;
  const auto curve = [&](const Signal& fid) { return grid.absorption(factor * fid); };
  Signal residual = Signal::Zero(grid.points);
  residual.segment(grid.bin(grid.window_ppm), grid.window_points) = fit.residual(state);

  const Eigen::MatrixXcd shares = fit.signal().shares(state);
  Curves curves{.ppm = grid.fine_ppm(),
                .spectrum = curve(measured),
                .fit = curve(measured - grid.fid(residual)),
                .residual = curve(grid.fid(residual)),
                .shares = Eigen::MatrixXd(grid.fine_points(), shares.cols())};
  for (Index k = 0; k < shares.cols(); ++k) curves.shares.col(k) = curve(shares.col(k));
  curves.background = curves.fit - curves.shares.rowwise().sum();
  return curves;
}

/// Under any prior, the derivative of the posterior's mean by the truth is its covariance times the likelihood's
/// precision.
inline Eigen::VectorXd shrinkage_of(const Gaussian& posterior, const GaussianLikelihood& likelihood,
                                    const Eigen::MatrixXd& weights) {
  const Eigen::MatrixXd changes = weights * posterior.mean.asDiagonal();
  const Eigen::MatrixXd seen = product(product(weights, posterior.covariance), likelihood.precision);
  return (1 - seen.cwiseProduct(changes).rowwise().sum().array() / changes.rowwise().sum().array()).max(0).min(1);
}

}  // namespace detail

MCDROP_DEFINITION Analysis analyse(const FitModel& model, const Preprocessed& data, double mhz,
                                   const Eigen::VectorXd& guess) {
  const Grid& grid = model.bases.grid;
  const Eigen::MatrixXd& weights = model.reported.weights;
  const double unit = guess.sum() / usual_concentrations(model.bases.names).sum();
  const Signal measured = data.fid / unit;
  // A spectrum without noise still needs a weight. This one gives a usual brain an SNR of about 1,500.
  const double noise = std::max(noise_sd(measured, grid, data.recorded), 0.25);
  const auto fit = std::make_shared<const Fit>(SignalModel(model, mhz, guess / unit, data.recorded),
                                               stacked(grid.window(measured)), noise);
  const GaussianLikelihood likelihood = fit->likelihood();
  const Gaussian posterior = model.amounts.posterior(likelihood, fit->state().x.head(guess.size()));

  Analysis result{unit, posterior.mapped(weights), fit->prior_free().mapped(weights),
                  detail::shrinkage_of(posterior, likelihood, weights), detail::quality_of(*fit, data, mhz, noise)};
  const Eigen::VectorXd gap = likelihood.peak().mean - posterior.mean;
  result.misfit = misfit_of(*fit, result, noise, gap.dot(likelihood.precision * gap));
  result.curves = [fit, measured, scale = unit / data.scale](const Eigen::VectorXd& amplitudes) {
    return detail::curves_of(*fit, measured, amplitudes, scale);
  };
  return result;
}

}  // namespace mcdrop::mrs
