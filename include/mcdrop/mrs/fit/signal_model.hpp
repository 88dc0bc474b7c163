#pragma once

#include "mcdrop/mrs/fit/signal_terms.hpp"

namespace mcdrop::mrs {

/// The window of a brain's preprocessed spectrum as a function of its parameters:
///
///     response(ppm) · FT[ lineshape(t) · (Σ amplitude · moiety(t) · own width and shift(t) + macromolecules(t) +
///     singlets(t)) ]
class SignalModel : public SignalTerms {
 public:
  using SignalTerms::SignalTerms;

  /// The model at some parameters.
  struct State {
    Eigen::VectorXd x;
    Eigen::MatrixXcd factors{};      ///< For each moiety: its own width and shift.
    Eigen::MatrixXcd moieties{};     ///< With `factors`, for 1 mM, before the lineshape.
    Signal broad_factor{}, broad{};  ///< The macromolecules' own width and shift, and their signal with those.
    Signal sum{};                    ///< The sum of all signals, before the lineshape.
    Signal voigt{}, lineshape{};     ///< Both hold the phase and the shift that alignment left.
    Signal response{}, flat_window{};
    Eigen::VectorXd window{};  ///< The real parts, then the imaginary parts.
  };

  State at(const Eigen::VectorXd& x) const {
    State state{x, basis_, blended_moieties(x), line(x[broad_ + 1], x[broad_])};
    state.broad = mixed(model_.background.macromolecules, x, metabolites()).cwiseProduct(state.broad_factor);
    state.sum = state.broad + mixed(singlets_, x, broad_ - singlets_.cols());
    for (Index j = 0; j < basis_.cols(); ++j) {
      const Moiety& moiety = moieties_[j];
      double width = 0;
      for (const auto& [p, factor] : moiety.widths) width += factor * x[p];
      state.factors.col(j) = line(x(moiety.shifts).sum(), width);
      state.moieties.col(j).array() *= state.factors.col(j).array();
      state.sum += x[moiety.metabolite] * moiety.gain_at(x) * state.moieties.col(j);
    }
    state.voigt = known_shape_ * mixed(voigt_terms_, x, voigt_).array().exp();
    state.voigt.reshaped(grid_.points, signals_).bottomRows(grid_.points - recorded_).setZero();
    state.lineshape = state.voigt.array() * (1 + mixed(ripples_, x, fine_).array());
    state.response = 1 + mixed(responses_, x, response_).array();
    state.flat_window = unstacked(removal_->windows(state.sum.cwiseProduct(state.lineshape)));
    state.window = stacked(state.flat_window.cwiseProduct(state.response));
    return state;
  }

  /// The derivatives of `window` by the coarse parameters, or by all.
  Eigen::MatrixXd jacobian(const State& state, bool all) const {
    Eigen::MatrixXd slopes = Eigen::MatrixXd::Zero(state.window.size(), all ? size() : fine_);
    const auto fill = [&](Index first, const Eigen::MatrixXcd& terms, const Signal& factor) {
      slopes.middleCols(first, terms.cols()) = windows(terms, factor, state);
    };
    const Signal timed = -pi * seconds_ * state.lineshape.array();  // The derivative by a width.
    fill(metabolites(), model_.background.macromolecules, state.lineshape.cwiseProduct(state.broad_factor));
    fill(broad_ - singlets_.cols(), singlets_, state.lineshape);
    fill(broad_, state.broad, timed);
    slopes.col(broad_ + 1) = by_shift(slopes.col(broad_));
    fill(voigt_, voigt_terms_, state.sum.cwiseProduct(state.lineshape));

    const Eigen::MatrixXd one_mm = windows(state.moieties, state.lineshape, state);
    for (Index j = 0; j < basis_.cols(); ++j)
      slopes.col(moieties_[j].metabolite) += moieties_[j].gain_at(state.x) * one_mm.col(j);
    if (!all) return slopes;

    const Eigen::MatrixXd by_width = windows(state.moieties, timed, state);
    Eigen::MatrixXcd by_blend = Eigen::MatrixXcd::Zero(basis_.rows(), std::ssize(changes_));
    for (Index j = 0; j < basis_.cols(); ++j) {
      const Moiety& moiety = moieties_[j];
      const double amplitude = state.x[moiety.metabolite] * moiety.gain_at(state.x);
      for (const auto& [p, factor] : moiety.widths) slopes.col(p) += factor * amplitude * by_width.col(j);
      for (const Index p : moiety.shifts) slopes.col(p) += amplitude * by_shift(by_width.col(j));
      if (moiety.gain) slopes.col(*moiety.gain) += state.x[moiety.metabolite] * one_mm.col(j);
      for (Index v = 0; v < by_blend.cols(); ++v)
        by_blend.col(v) += amplitude * changes_[v].col(j).cwiseProduct(state.factors.col(j));
    }
    fill(blend_, by_blend, state.lineshape);
    fill(fine_, ripples_, state.sum.cwiseProduct(state.voigt));
    for (Index j = 0; j < responses_.cols(); ++j)
      slopes.col(response_ + j) = stacked(responses_.col(j).cwiseProduct(state.flat_window));
    return slopes;
  }

  /// The stacked windows of `signals` times `factor`, with the state's response. Water removal takes a little of the
  /// brain too. Left out, that would cost broad lines some 2 % of their area.
  Eigen::MatrixXd windows(const Eigen::MatrixXcd& signals, const Signal& factor, const State& state) const {
    Eigen::MatrixXd result = removal_->windows(signals.array().colwise() * factor.array());
    for (auto column : result.colwise()) column = stacked(unstacked(column).cwiseProduct(state.response));
    return result;
  }

  /// The blend of the variants that the state has, a column for each metabolite.
  Eigen::MatrixXcd blended_basis(const State& state) const {
    Eigen::MatrixXcd moieties = blended_moieties(state.x);
    for (const Moieties::Rest& rest : rests_) moieties.col(rest.metabolite) += moieties.col(rest.column);
    return moieties.leftCols(metabolites());
  }

  /// Each metabolite's part of the signal, a column each.
  Eigen::MatrixXcd shares(const State& state) const {
    Eigen::MatrixXcd result = Eigen::MatrixXcd::Zero(basis_.rows(), metabolites());
    for (Index j = 0; j < basis_.cols(); ++j) {
      const Index k = moieties_[j].metabolite;
      result.col(k) += state.x[k] * moieties_[j].gain_at(state.x) * state.moieties.col(j).cwiseProduct(state.lineshape);
    }
    return result;
  }

 private:
  static Eigen::VectorXd by_shift(const Eigen::VectorXd& by_width) { return stacked(-2.0 * i * unstacked(by_width)); }

  Eigen::MatrixXcd blended_moieties(const Eigen::VectorXd& x) const {
    Eigen::MatrixXcd moieties = basis_;
    for (Index v = 0; v < std::ssize(changes_); ++v) {
      if (x[blend_ + v] != 0) moieties += x[blend_ + v] * changes_[v];
    }
    return moieties;
  }

  /// The columns of `terms`, weighted by the parameters from `first` on.
  static Signal mixed(const Eigen::MatrixXcd& terms, const Eigen::VectorXd& x, Index first) {
    return combination(terms, x.segment(first, terms.cols()));
  }
};

}  // namespace mcdrop::mrs
