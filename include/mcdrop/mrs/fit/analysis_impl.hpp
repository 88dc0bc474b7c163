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
  const double values = 1.0 * state.window.size() * data.recorded / grid.points;
  return {
      .snr = grid.absorption(turn * fit.signal().shares(state).topRows(grid.points).rowwise().sum()).maxCoeff() / noise,
      .linewidth_hz = linewidth_ppm(turn * state.lineshape.head(grid.points), grid) * mhz,
      .residual = fit.residual(state).norm() / std::sqrt(values) / noise,
      .shift_ppm = data.shift_ppm - state.x[fit.signal().phase() + 1] * hz_at_3t,
      .phase_degrees = std::remainder(data.phase - std::arg(turn), 2 * pi) * 180 / pi};
}

/// The curves of one of the fit's signals. A further one is laid on the first by its fitted phase and shift.
inline Curves curves_of(const Fit& fit, const SignalModel::State& state, const Signal& measured, double scale,
                        Index signal) {
  const Grid& grid = fit.signal().model().bases.grid;
  const auto own = Eigen::seqN(signal * grid.points, grid.points);
  const Signal factor = Signal::NullaryExpr(grid.points, [&](Index n) {
    return turn_of(fit) *
           std::polar(scale, std::arg(state.voigt[n] * std::conj(state.voigt[signal * grid.points + n])));
  });
  const auto curve = [&](const Signal& fid) { return grid.absorption(factor.cwiseProduct(fid)); };
  Signal residual = Signal::Zero(grid.points);
  residual.segment(grid.bin(grid.window_ppm), grid.window_points) =
      fit.residual(state).segment(signal * grid.window_points, grid.window_points);

  const Eigen::MatrixXcd shares = fit.signal().shares(state)(own, Eigen::indexing::all);
  Curves curves{.ppm = grid.fine_ppm(),
                .spectrum = curve(measured(own)),
                .fit = curve(measured(own) - grid.fid(residual)),
                .residual = curve(grid.fid(residual)),
                .shares = Eigen::MatrixXd(grid.fine_points(), shares.cols())};
  const Signal response = Signal::NullaryExpr(grid.fine_points(), [&](Index j) {
    return (state.response[j / 2] + state.response[std::min((j + 1) / 2, grid.window_points - 1)]) / 2.0;
  });
  for (Index k = 0; k < shares.cols(); ++k)
    curves.shares.col(k) = grid.fine_window(factor.cwiseProduct(shares.col(k))).cwiseProduct(response).real();
  curves.background = curves.fit - curves.shares.rowwise().sum();
  return curves;
}

inline Curves curves_of(const Fit& fit, const Signal& measured, const Eigen::VectorXd& amplitudes, double scale) {
  const BasisSet& bases = fit.signal().model().bases;
  const SignalModel::State state = fit.given(amplitudes.head(bases.size()));
  Curves curves = curves_of(fit, state, measured, scale, 0);
  if (bases.signals() == 1) return curves;
  const Curves on = curves_of(fit, state, measured, scale, 1);
  const Eigen::MatrixXd shares = on.shares - curves.shares;
  const Index coedited = *index_of(bases.names, coedited_name);
  curves.difference = {on.spectrum - curves.spectrum, on.fit - curves.fit, on.background - curves.background,
                       shares.col(*index_of(bases.names, "GABA")) + shares.col(coedited)};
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
  double variance = 0;
  for (Index first = 0; first < data.fid.size(); first += grid.points)
    variance +=
        std::pow(noise_sd(data.fid.segment(first, grid.points), grid, data.recorded), 2) / model.bases.signals();
  const auto noise_in = [&](double unit) { return std::max(std::sqrt(variance) / unit, 0.25); };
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
    if (data.recorded < 1) fail<ArgumentError>("expected a signal that is not zero after its first few samples");
    Signal fid = grid.shifted(data.unaligned, -data.shift_ppm, -data.phase);
    fid.reshaped(grid.points, Eigen::AutoSize).bottomRows(grid.points - data.recorded).setZero();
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
  GaussianLikelihood likelihood = fit->likelihood();
  Gaussian prior_free = fit->prior_free();
  Eigen::VectorXd efficiency = Eigen::VectorXd::Zero(typical.size());
  if (const auto coedited = index_of(model->bases.names, coedited_name)) {
    // Only assumptions about the macromolecules' shape part them from GABA, so 15 % of GABA+ may belong to either.
    const std::array pair{*index_of(model->bases.names, "GABA"), *coedited};
    Eigen::VectorXd exchange = Eigen::VectorXd::Zero(typical.size());
    exchange(pair) = 0.15 * prior_free.mean(pair).sum() * Eigen::Vector2d(1, -1);
    likelihood = likelihood.blurred(exchange);
    prior_free.covariance += product(exchange, exchange.transpose());
    // The pulses and the drift leave the efficiency of the editing open by 7 %, which the spectrum hardly shows.
    efficiency(pair).setConstant(0.07);
  }
  Gaussian posterior = model->amounts.posterior(likelihood, fit->state().x.head(typical.size()));
  const Eigen::VectorXd shrinkage = detail::shrinkage_of(posterior, likelihood, weights);
  for (Gaussian* belief : {&posterior, &prior_free}) {
    const Eigen::VectorXd error = efficiency.cwiseProduct(belief->mean);
    belief->covariance += product(error, error.transpose());
  }

  Analysis result{model->reported,
                  typical,
                  unit,
                  posterior.mapped(weights),
                  prior_free.mapped(weights),
                  shrinkage,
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
