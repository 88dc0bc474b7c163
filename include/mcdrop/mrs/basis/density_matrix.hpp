#pragma once

#include <bit>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "mcdrop/mrs/basis/spin_systems.hpp"
#include "mcdrop/mrs/signal/fid.hpp"
#include "mcdrop/stats/linear_algebra.hpp"

namespace mcdrop::mrs {

/// One transition: it adds amplitude · exp(2πi hz t) to the signal.
struct Transition {
  double hz;
  Complex amplitude;
};

/// The state ρ of n coupled protons under ideal pulses. Bit i of a basis state's index is set where proton i is up.
class DensityMatrix {
 public:
  /// Starts as F⁻ = Σ Iᵢ⁻, the coherence that a receiver sees, scaled so that each proton gives a signal of 1.
  DensityMatrix(const Eigen::VectorXd& offsets_hz, const std::vector<Coupling>& couplings)
      : protons_(offsets_hz.size()),
        states_(Index{1} << protons_),
        levels_(eigensystem(hamiltonian(offsets_hz, couplings))),
        rho_(lowering().cast<Complex>() * (2.0 / static_cast<double>(states_))) {}

  /// Free precession: ρ ← U ρ U†, with U = exp(−2πi H t).
  void evolve(double seconds) {
    const Eigen::MatrixXd& v = levels_.vectors;
    const Signal turn = (Complex(0, -2 * std::numbers::pi * seconds) * levels_.values).array().exp();
    const Eigen::MatrixXcd turned = turn.asDiagonal() * in_eigenbasis(rho_) * turn.conjugate().asDiagonal();
    rho_ = v * turned * v.transpose();
  }

  /// A 180° pulse about x flips every proton, which reverses the order of the states.
  void refocus() { rho_.reverseInPlace(); }

  /// A 90° pulse about x, and gradients that spoil every coherence order but one.
  void excite(int kept_order) {
    const Eigen::MatrixXcd pulse = Eigen::MatrixXcd::NullaryExpr(states_, states_, [&](Index row, Index column) {
      return std::polar(1 / std::sqrt(states_), -std::numbers::pi / 2 * protons_up(row ^ column));
    });
    rho_ = pulse * rho_ * pulse.adjoint();
    for (Index column = 0; column < states_; ++column) {
      for (Index row = 0; row < states_; ++row) {
        if (protons_up(row) - protons_up(column) != kept_order) rho_(row, column) = 0;
      }
    }
  }

  /// The lines of Tr(F⁺ ρ(t)) as ρ goes on to precess.
  std::vector<Transition> transitions() const {
    constexpr double negligible = 1e-6;
    const Eigen::MatrixXcd amplitudes = in_eigenbasis(rho_).cwiseProduct(in_eigenbasis(lowering().cast<Complex>()));
    const Eigen::VectorXd& hz = levels_.values;
    std::vector<Transition> lines;
    for (Index upper = 0; upper < states_; ++upper) {
      for (Index lower = 0; lower < states_; ++lower) {
        const Complex amplitude = amplitudes(lower, upper);
        if (std::abs(amplitude) > negligible) lines.push_back({hz[upper] - hz[lower], amplitude});
      }
    }
    return lines;
  }

 private:
  static int protons_up(Index state) { return std::popcount(static_cast<unsigned>(state)); }
  static double spin_z(Index state, Index proton) { return (state >> proton & 1) != 0 ? 0.5 : -0.5; }

  /// H = Σ νᵢ Iᵢᶻ + Σ Jᵢⱼ Iᵢ·Iⱼ, in Hz.
  Eigen::MatrixXd hamiltonian(const Eigen::VectorXd& offsets_hz, const std::vector<Coupling>& couplings) const {
    Eigen::MatrixXd h = Eigen::MatrixXd::Zero(states_, states_);
    for (Index state = 0; state < states_; ++state) {
      for (Index i = 0; i < protons_; ++i) h(state, state) += offsets_hz[i] * spin_z(state, i);
      for (const auto& [i, j, hz] : couplings) {
        h(state, state) += hz * spin_z(state, i) * spin_z(state, j);
        if (spin_z(state, i) != spin_z(state, j)) h(state ^ (1 << i) ^ (1 << j), state) += hz / 2;
      }
    }
    return h;
  }

  Eigen::MatrixXd lowering() const {
    return Eigen::MatrixXd::NullaryExpr(states_, states_, [](Index row, Index column) {
      return row < column && protons_up(row ^ column) == 1 ? 1.0 : 0.0;
    });
  }

  Eigen::MatrixXcd in_eigenbasis(const Eigen::MatrixXcd& matrix) const {
    return levels_.vectors.transpose() * matrix * levels_.vectors;
  }

  Index protons_, states_;
  Eigensystem levels_;
  Eigen::MatrixXcd rho_;
};

}  // namespace mcdrop::mrs
