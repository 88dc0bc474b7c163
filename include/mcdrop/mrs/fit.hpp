#pragma once

#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "mcdrop/mrs/minor_singlets.hpp"
#include "mcdrop/mrs/moieties.hpp"
#include "mcdrop/stats/regression.hpp"

namespace mcdrop::mrs {

/// Signals on the grid, whose sum is the fit.
struct Fit {
  Eigen::MatrixXcd shares;  ///< A column per metabolite.
  Signal background;
  Signal
      lineshape;    ///< The decay that all lines share. It starts at 1, turned by the phase that was still in the data.
  double cost = 0;  ///< χ² of the residual, plus that of the priors.

  Signal total() const { return shares.rowwise().sum() + background; }
};

/// Lays given amounts of the metabolites over a measurement. The amounts stay as they are; the lineshape, each
/// moiety's width, shift and phase, and a smooth background are fitted, by Gauss-Newton steps under Gaussian priors.
///
/// Each parameter multiplies one term, which is scaled so that the parameter's prior is the standard normal.
class ShapeFitter {
 public:
  /// `creatine`, the amplitude of total creatine, sets the size that is expected of the background.
  ShapeFitter(const Grid& grid, Moieties moieties, const Eigen::VectorXd& amplitudes, double creatine)
      : grid_(grid), moieties_(std::move(moieties)) {
    using std::numbers::pi;
    const Eigen::ArrayXd seconds = grid.times() * hz_at_3t;
    const Signal phase = Signal::Constant(grid.points, i), shift = 2 * pi * i * seconds, width = pi * seconds;
    shared_ = {phase, 3 * shift, 5 * width, 400 * seconds.square()};
    for (const double centre : {0.04, 0.07, 0.11, 0.16, 0.23}) {
      const Signal bump = 0.1 * (seconds / centre * (1 - seconds / centre).exp()).pow(6);
      shared_.insert(shared_.end(), {bump, i * bump});
    }
    own_.assign(moieties_.signals.cols(), {width, 0.8 * shift, 0.1 * phase});
    for (Index k = 0; k < amplitudes.size(); ++k) moieties_.signals.col(k) *= amplitudes[k];
    for (const Moieties::Rest& rest : moieties_.rests) {
      moieties_.signals.col(rest.column) *= amplitudes[rest.metabolite];
      own_[rest.column].emplace_back(Signal::Constant(grid.points, 0.15));
    }
    add_background(creatine);
  }

  /// `noise` is the SD of the real spectrum's noise.
  Fit operator()(const Signal& fid, double noise) const {
    struct Point {
      Eigen::VectorXd x, residual;
      Fit fit;
    };
    const auto visit = [&](const Eigen::VectorXd& x) {
      Point point{x, {}, at(x)};
      point.residual = stacked(grid_.window(fid - point.fit.total())) / noise;
      point.fit.cost = point.residual.squaredNorm() + x.squaredNorm();
      return point;
    };
    Point best = visit(Eigen::VectorXd::Zero(parameters()));
    for (int iteration = 0; iteration < 30; ++iteration) {
      const Eigen::MatrixXd slopes = jacobian(best.fit) / noise;
      Eigen::VectorXd step = regress(slopes, best.residual + slopes * best.x, 1) - best.x;
      Point next = visit(best.x + step);
      for (int halving = 0; halving < 20 && !(next.fit.cost < best.fit.cost); ++halving)
        next = visit(best.x + (step /= 2));
      if (!(next.fit.cost < best.fit.cost - 0.2)) break;
      best = std::move(next);
    }
    Fit fit = std::move(best.fit);
    for (const Moieties::Rest& rest : moieties_.rests) fit.shares.col(rest.metabolite) += fit.shares.col(rest.column);
    fit.shares.conservativeResize(Eigen::NoChange, fit.shares.cols() - std::ssize(moieties_.rests));
    return fit;
  }

 private:
  static constexpr Complex i{0, 1};

  void add_background(double size) {
    const auto add = [&](const Line& line) { background_.emplace_back(size * grid_.signal(line)); };
    for (int line = 0; line < 40; ++line) add({0.7 + 0.09 * line, 1.5, 0.03, 0.1});
    for (int line = 0; line < 16; ++line) add({0.7 + 0.25 * line, i, 0.05, 0.25});
    for (const MinorSinglet& singlet : minor_singlets) add({singlet.ppm, 0.1});
    for (const Complex phase : {Complex(1), i}) {
      for (int lipid = 0; lipid < 12; ++lipid) add({0.85 + 0.08 * lipid, 4.0 * phase, 0.06, 0.08});
      // The first samples: the spectrum's offset, slope and curvature.
      for (const Index n : {0, 1, 2}) background_.emplace_back(100 * size * phase * Signal::Unit(grid_.points, n));
    }
  }

  Index parameters() const {
    Index count = std::ssize(shared_) + std::ssize(background_);
    for (const auto& terms : own_) count += std::ssize(terms);
    return count;
  }

  /// Its shares are those of the moieties.
  Fit at(const Eigen::VectorXd& x) const {
    Index next = 0;
    const auto mixture = [&](const std::vector<Signal>& terms) {
      Signal sum = Signal::Zero(grid_.points);
      for (const Signal& term : terms) sum += x[next++] * term;
      return sum;
    };
    const Signal usual = grid_.signal({.lorentzian = 3 * hz_at_3t, .gaussian = 5 * hz_at_3t});
    Fit fit{moieties_.signals, {}, usual.array() * mixture(shared_).array().exp()};
    for (Index j = 0; j < fit.shares.cols(); ++j) {
      fit.shares.col(j).array() *= fit.lineshape.array() * mixture(own_[j]).array().exp();
    }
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
    for (Index j = 0; j < fit.shares.cols(); ++j) add(own_[j], fit.shares.col(j));
    add(background_, fit.lineshape);
    return slopes;
  }

  Grid grid_;
  Moieties moieties_;
  std::vector<Signal> shared_;            // Terms of the logarithm of the lineshape.
  std::vector<std::vector<Signal>> own_;  // Terms of the logarithm of each moiety's own factor.
  std::vector<Signal> background_;
};

}  // namespace mcdrop::mrs
