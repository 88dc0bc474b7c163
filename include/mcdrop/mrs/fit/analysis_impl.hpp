#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <numbers>
#include <tuple>
#include <utility>

#include "mcdrop/mrs/fit/analysis.hpp"
#include "mcdrop/mrs/fit/fit.hpp"
#include "mcdrop/mrs/fit/misfit.hpp"
#include "mcdrop/mrs/fit/water_lineshape.hpp"
#include "mcdrop/mrs/signal/quality.hpp"

namespace mcdrop::mrs {

namespace detail {

/// The turn that puts the fitted lines in absorption.
inline Complex turn_of(const Fit& fit) { return std::polar(1.0, -std::arg(fit.state().lineshape[0])); }

inline Quality quality_of(const Fit& fit, const Preprocessed& data, double mhz) {
  const double noise = fit.noise();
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
  const Signal response = Signal::NullaryExpr(grid.fine_points(), [&](Index j) {
    return (state.response[j / 2] + state.response[std::min((j + 1) / 2, grid.window_points - 1)]) / 2.0;
  });
  for (Index k = 0; k < shares.cols(); ++k)
    curves.shares.col(k) = grid.fine_window(factor * shares.col(k)).cwiseProduct(response).real();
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

/// A fit, and the unit that its spectrum was divided by. A rough fit comes first, and sets that unit and with it the
/// scale of the priors.
inline std::pair<std::shared_ptr<const Fit>, double> fit_from(const FitModel& model, const Preprocessed& data,
                                                              SignalModel::Start start) {
  constexpr double usual_scale = 70;  // That of a usual brain's spectrum, as preprocessing finds it.
  const Grid& grid = model.bases.grid;
  const Eigen::VectorXd window = stacked(grid.window(data.fid));
  // A spectrum without noise still needs a weight. The least one gives a usual brain an SNR of about 1,500.
  const auto noise_in = [sd = noise_sd(data.fid, grid, data.recorded)](double unit) {
    return std::max(sd / unit, 0.25);
  };
  const double rough_unit = data.scale / usual_scale;
  const Fit rough(SignalModel(model, start), window / rough_unit, noise_in(rough_unit));
  const Eigen::VectorXd guess = rough.state().x.head(model.bases.size()).cwiseMax(1e-3 * model.amounts.typical());
  const double size = signal_size(model.bases.names, guess), unit = size * rough_unit;
  start.amplitudes = guess / size;
  start.doubt = 0;
  return {std::make_shared<const Fit>(SignalModel(model, start), window / unit, noise_in(unit), &rough, 1 / size),
          unit};
}

}  // namespace detail

MCDROP_DEFINITION Analysis analyse(const std::shared_ptr<const FitModel>& model, const Preprocessed& given,
                                   double mhz) {
  const Grid& grid = model->bases.grid;
  Preprocessed data = given;
  std::shared_ptr<const WaterRemoval> removal;
  if (data.recorded < grid.points) {
    // Resampling blurs the end of a short signal, so its last samples are dropped.
    data.recorded -= 4;
    Signal fid = grid.shifted(data.unaligned, -data.shift_ppm, -data.phase);
    fid.tail(grid.points - data.recorded).setZero();
    removal = std::make_shared<WaterRemoval>(grid, grid.points - data.recorded);
    data.fid = (*removal)(fid);
  }
  const Eigen::MatrixXd& weights = model->reported.weights;
  const Eigen::VectorXd& typical = model->amounts.typical();
  SignalModel::Start start{typical, 3, data.recorded, {}, removal};
  if (given.water_scan.size() > 0) start.water = water_lineshape(given.water_scan, grid);
  std::shared_ptr<const Fit> fit;
  double unit = 0;
  for (constexpr std::size_t most_strays = 3;;) {
    std::tie(fit, unit) = detail::fit_from(*model, data, start);
    const auto stray = start.strays.size() < most_strays ? next_stray(*fit, start.strays) : std::nullopt;
    if (!stray) break;
    start.strays.push_back(*stray);
  }
  const GaussianLikelihood likelihood = fit->likelihood();
  const Gaussian posterior = model->amounts.posterior(likelihood, fit->state().x.head(typical.size()));

  Analysis result{model->reported,
                  typical,
                  unit,
                  posterior.mapped(weights),
                  fit->prior_free().mapped(weights),
                  detail::shrinkage_of(posterior, likelihood, weights),
                  detail::quality_of(*fit, data, mhz),
                  fit->macromolecules(),
                  fit->area_of(Nuisance::lipids),
                  data.water / unit,
                  typical.dot(likelihood.information) / std::sqrt(typical.dot(likelihood.precision * typical))};
  const Eigen::VectorXd gap = likelihood.peak().mean - posterior.mean;
  result.strays = start.strays;
  for (std::size_t k = 0; k < start.strays.size(); ++k)
    result.strays[k].protons = fit->state().x[fit->signal().strays()[k]];
  result.misfit = misfit_of(*fit, result, gap.dot(likelihood.precision * gap));
  // The fit refers to the model, so the function holds both.
  result.curves = [model, fit, measured = Signal(data.fid / unit),
                   scale = unit / data.scale](const Eigen::VectorXd& amplitudes) {
    return detail::curves_of(*fit, measured, amplitudes, scale);
  };
  return result;
}

}  // namespace mcdrop::mrs
