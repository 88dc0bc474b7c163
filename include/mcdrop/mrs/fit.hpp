#pragma once

#include <cmath>
#include <numbers>
#include <vector>

#include "mcdrop/mrs/grid.hpp"
#include "mcdrop/mrs/minor_singlets.hpp"
#include "mcdrop/stats/regression.hpp"

namespace mcdrop::mrs {

/// Signals on the grid, whose sum is the fit.
struct Fit {
  Eigen::MatrixXcd shares;  ///< A column per metabolite.
  Signal background;
  Signal
      lineshape;  ///< The decay that all lines share. It starts at 1, turned by the phase that was still in the data.

  Signal total() const { return shares.rowwise().sum() + background; }
};

/// Lays given amounts of the metabolites over a measurement. The amounts stay as they are; lineshape, each
/// metabolite's width and shift, and a smooth background are fitted, by Gauss-Newton steps under Gaussian priors.
class ShapeFitter {
 public:
  /// `metabolites` has a column per metabolite, at its amplitude. `creatine` is the amplitude of total creatine.
  ShapeFitter(const Grid& grid, Eigen::MatrixXcd metabolites, double creatine)
      : grid_(grid), metabolites_(std::move(metabolites)) {
    // Each term is scaled by the prior SD of its parameter.
    using std::numbers::pi;
    const Complex i(0, 1);
    const Eigen::ArrayXd seconds = grid.times() * hz_at_3t;
    own_ = {pi * seconds, 1.6 * pi * i * seconds};
    shared_ = {Signal::Constant(grid.points, i), 6 * pi * i * seconds, 5 * pi * seconds, 400 * seconds.square()};
    for (const double centre : {0.04, 0.07, 0.11, 0.16, 0.23}) {
      const Eigen::ArrayXd bump = 0.1 * (seconds / centre * (1 - seconds / centre).exp()).pow(6);
      shared_.insert(shared_.end(), {bump.cast<Complex>(), i * bump});
    }

    for (int line = 0; line < 40; ++line) add_background({0.7 + 0.09 * line, 1.5 * creatine, 0.03, 0.1});
    for (int line = 0; line < 16; ++line) add_background({0.7 + 0.25 * line, i * creatine, 0.05, 0.25});
    for (int line = 0; line < 12; ++line) {  // Lipids, in any phase.
      for (const Complex phase : {Complex(1), i})
        add_background({0.85 + 0.08 * line, 4 * creatine * phase, 0.06, 0.08});
    }
    for (const MinorSinglet& singlet : minor_singlets) add_background({singlet.ppm, 0.1 * creatine});
    for (const double width : {0.0, 0.04}) add_background({creatine_methylene_ppm, 0.4 * creatine, width});
    for (const Index sample : {0, 1, 2}) {  // The spectrum's offset, slope and curvature.
      for (const Complex phase : {Complex(1), i})
        background_.emplace_back(100 * creatine * phase * Signal::Unit(grid.points, sample));
    }
  }

  /// `noise` is the SD of the real spectrum's noise.
  Fit operator()(const Signal& fid, double noise) const {
    const auto residual = [&](const Eigen::VectorXd& x) -> Eigen::VectorXd {
      return stacked(grid_.window(fid - at(x).total())) / noise;
    };
    const auto cost = [&](const Eigen::VectorXd& x) { return residual(x).squaredNorm() + x.squaredNorm(); };
    Eigen::VectorXd x = Eigen::VectorXd::Zero(parameters());
    for (int iteration = 0; iteration < 30; ++iteration) {
      const Eigen::MatrixXd slopes = jacobian(at(x)) / noise;
      Eigen::VectorXd step = regress(slopes, residual(x) + slopes * x, 1) - x;
      const double before = cost(x);
      for (int halving = 0; halving < 20 && !(cost(x + step) < before); ++halving) step /= 2;
      if (!(cost(x + step) < before - 0.05)) break;
      x += step;
    }
    return at(x);
  }

 private:
  void add_background(const Line& line) { background_.push_back(grid_.signal(line)); }

  Index parameters() const {
    return std::ssize(shared_) + metabolites_.cols() * std::ssize(own_) + std::ssize(background_);
  }

  Fit at(const Eigen::VectorXd& x) const {
    Index next = 0;
    const auto mixture = [&](const std::vector<Signal>& terms) {
      Signal sum = Signal::Zero(grid_.points);
      for (const Signal& term : terms) sum += x[next++] * term;
      return sum;
    };
    const Signal usual = grid_.signal({.lorentzian = 3 * hz_at_3t, .gaussian = 5 * hz_at_3t});
    Fit fit{metabolites_, {}, usual.array() * mixture(shared_).array().exp()};
    for (auto share : fit.shares.colwise()) share.array() *= fit.lineshape.array() * mixture(own_).array().exp();
    fit.background = mixture(background_).cwiseProduct(fit.lineshape);
    return fit;
  }

  /// Of the window, with the parameters in the order in which `at` reads them.
  Eigen::MatrixXd jacobian(const Fit& fit) const {
    Eigen::MatrixXd slopes(2 * grid_.window_points, parameters());
    Index next = 0;
    const auto add = [&](const std::vector<Signal>& terms, const Signal& factor) {
      for (const Signal& term : terms) slopes.col(next++) = stacked(grid_.window(term.cwiseProduct(factor)));
    };
    add(shared_, fit.total());
    for (const auto share : fit.shares.colwise()) add(own_, share);
    add(background_, fit.lineshape);
    return slopes;
  }

  Grid grid_;
  Eigen::MatrixXcd metabolites_;
  std::vector<Signal> shared_, own_;  // Terms of the logarithm of the lineshape, and of each metabolite's own factor.
  std::vector<Signal> background_;
};

}  // namespace mcdrop::mrs
