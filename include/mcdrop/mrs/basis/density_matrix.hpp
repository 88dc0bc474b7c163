#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "mcdrop/backend/cpu/dispatch.hpp"
#include "mcdrop/mrs/basis/pulse.hpp"
#include "mcdrop/mrs/basis/spin_systems.hpp"
#include "mcdrop/stats/linear_algebra.hpp"

namespace mcdrop::mrs {

/// One transition: it adds amplitude · exp(2πi hz t) to the signal.
struct Transition {
  double hz;
  Complex amplitude;
};

/// The part of a density matrix that has one coherence order, in the basis of the energy levels. Crusher gradients
/// keep one order between any two pulses, so the other parts are never needed.
struct Coherence {
  int order;  ///< How many more protons are up in a row's state than in a column's.
  Eigen::MatrixXcd rho;
};

/// Coupled protons, and what time and pulses do to their density matrix. Bit i of a product state is set where proton
/// i is up. The energy levels are grouped by how many are up, which makes a `Coherence` one diagonal of blocks.
class CoupledProtons {
 public:
  CoupledProtons(const Eigen::VectorXd& offsets_hz, const std::vector<Coupling>& couplings)
      : offsets_hz_(offsets_hz),
        couplings_(couplings),
        protons_(offsets_hz.size()),
        size_(Index{1} << protons_),
        levels_hz_(size_) {
    for (int up = 0; up <= protons_; ++up) {
      starts_.push_back(std::ssize(states_));
      for (Index state = 0; state < size_; ++state) {
        if (std::popcount(static_cast<unsigned>(state)) == up) states_.push_back(state);
      }
    }
    starts_.push_back(size_);
    const Eigen::MatrixXd h = hamiltonian()(states_, states_);
    for (int up = 0; up <= protons_; ++up) {
      const auto [vectors, values] = eigensystem(h.block(starts_[up], starts_[up], count(up), count(up)));
      vectors_.push_back(vectors);
      levels_hz_.segment(starts_[up], count(up)) = values;
    }
    lowering_ = in_levels(Eigen::MatrixXcd::NullaryExpr(size_, size_, [](Index row, Index column) {
      return row < column && std::has_single_bit(static_cast<unsigned>(row ^ column)) ? 1.0 : 0.0;
    }));
  }

  /// Freshly excited protons, F⁻ = Σ Iᵢ⁻ or F⁺, scaled so that each gives a signal of 1.
  Coherence excited(int order) const {
    const Eigen::MatrixXcd rho = lowering_ * (2.0 / size_);
    return {order, order < 0 ? rho : Eigen::MatrixXcd(rho.transpose())};
  }

  /// Free precession: ρ ← U ρ U†, with U = exp(−2πi H t).
  Coherence evolved(const Coherence& state, double seconds) const {
    const Signal turn =
        levels_hz_.unaryExpr([&](double hz) { return std::polar(1.0, -2 * std::numbers::pi * hz * seconds); });
    Coherence later = state;
    for_each_block(state.order, [&](Index row, Index rows, Index column, Index columns) {
      for (Index j = column; j < column + columns; ++j)
        later.rho.col(j).segment(row, rows).array() *= std::conj(turn[j]) * turn.segment(row, rows).array();
    });
    return later;
  }

  /// The part of U ρ U† that has this order.
  Coherence pulsed(const Coherence& state, const Eigen::MatrixXcd& u, int order) const {
    Eigen::MatrixXcd half = Eigen::MatrixXcd::Zero(size_, size_), rho = half;
    for_each_block(state.order, [&](Index row, Index rows, Index column, Index columns) {
      half.middleCols(column, columns).noalias() =
          u.middleCols(row, rows) * state.rho.block(row, column, rows, columns);
    });
    const Eigen::MatrixXcd adjoint = u.adjoint();
    for_each_block(order, [&](Index row, Index rows, Index column, Index columns) {
      rho.block(row, column, rows, columns).noalias() =
          half.middleRows(row, rows) * adjoint.middleCols(column, columns);
    });
    return {order, rho};
  }

  /// The U of a pulse, where the slice's gradient adds `gradient_hz` to every offset. Each proton turns exactly, and
  /// the couplings, which are slow, act in a few steps between the turns.
  Eigen::MatrixXcd propagator(const Pulse& pulse, double gradient_hz) const {
    Eigen::MatrixXd transposed = Eigen::MatrixXd::Identity(2 * size_, size_);  // Real parts above imaginary ones.
    const auto finished = [&] {
      return in_levels((transposed.topRows(size_) + Complex(0, 1) * transposed.bottomRows(size_)).transpose());
    };
    if (pulse.shape == Pulse::Shape::ideal) {
      for (Index i = 0; i < protons_; ++i) mix(transposed, 0, Index{1} << i, rotation(pulse.degrees / 360, 0, 1));
      return finished();
    }
    const double seconds = pulse.ms / 1000;
    double spread_hz = 0;
    for (const auto& [i, j, hz] : couplings_)
      spread_hz = std::max(spread_hz, std::abs(offsets_hz_[i] - offsets_hz_[j]));
    const Index parts = 6 + std::lround(1.5 * spread_hz * seconds);
    const Index steps = 2 * (2 + std::lround(2 * pulse.bandwidth_hz * seconds / parts));  // In each part.
    const Signal field = pulse.waveform(parts * steps);
    for (Index part = 0; part <= parts; ++part) {
      const Index begin = std::max<Index>(part * steps - steps / 2, 0),
                  end = std::min(part * steps + steps / 2, field.size());
      for (Index i = 0; i < protons_; ++i) {
        Eigen::Matrix2cd turn = Eigen::Matrix2cd::Identity();
        for (Index n = begin; n < end; ++n)
          turn = rotation(field[n], offsets_hz_[i] + gradient_hz, seconds / field.size()) * turn;
        mix(transposed, 0, Index{1} << i, turn);
      }
      if (part == parts) break;
      for (const auto& [i, j, hz] : couplings_) {
        // But for a phase, exp(−2πi J t Iᵢ·Iⱼ) only exchanges the two states in which the protons differ.
        const Eigen::Matrix2cd exchange =
            rotation(hz, 0, seconds / parts) * std::polar(1.0, std::numbers::pi * hz * seconds / parts);
        mix(transposed, Index{1} << i, Index{1} << j, exchange);
      }
    }
    return finished();
  }

  /// The lines of Tr(F⁺ ρ(t)) as ρ goes on to precess.
  std::vector<Transition> transitions(const Coherence& state) const {
    constexpr double negligible = 1e-6;
    std::vector<Transition> lines;
    for (Index upper = 0; upper < size_; ++upper) {
      for (Index lower = 0; lower < upper; ++lower) {
        const Complex amplitude = state.rho(lower, upper) * lowering_(lower, upper).real();
        if (std::norm(amplitude) > negligible * negligible)
          lines.push_back({levels_hz_[upper] - levels_hz_[lower], amplitude});
      }
    }
    return lines;
  }

 private:
  static double spin_z(Index state, Index proton) { return (state >> proton & 1) != 0 ? 0.5 : -0.5; }
  Index count(int up) const { return starts_[up + 1] - starts_[up]; }

  /// H = Σ νᵢ Iᵢᶻ + Σ Jᵢⱼ Iᵢ·Iⱼ, in Hz.
  Eigen::MatrixXd hamiltonian() const {
    Eigen::MatrixXd h = Eigen::MatrixXd::Zero(size_, size_);
    for (Index state = 0; state < size_; ++state) {
      for (Index i = 0; i < protons_; ++i) h(state, state) += offsets_hz_[i] * spin_z(state, i);
      for (const auto& [i, j, hz] : couplings_) {
        h(state, state) += hz * spin_z(state, i) * spin_z(state, j);
        if (spin_z(state, i) != spin_z(state, j)) h(state ^ (1 << i) ^ (1 << j), state) += hz / 2;
      }
    }
    return h;
  }

  void for_each_block(int order, const auto& visit) const {
    for (int up = std::max(0, -order); up <= protons_ - std::max(0, order); ++up) {
      visit(starts_[up + order], count(up + order), starts_[up], count(up));
    }
  }

  /// Takes an operator from the product states to the energy levels.
  Eigen::MatrixXcd in_levels(const Eigen::MatrixXcd& matrix) const {
    Eigen::MatrixXcd result = matrix(states_, states_);
    for (int side = 0; side < 2; ++side) {
      // The levels are real mixtures, so real and imaginary parts can pass as the rows of one real matrix.
      auto parts = Eigen::MatrixXd::Map(reinterpret_cast<double*>(result.data()), 2 * size_, size_);
      for (int up = 0; up <= protons_; ++up)
        parts.middleCols(starts_[up], count(up)) = product(parts.middleCols(starts_[up], count(up)), vectors_[up]);
      result.transposeInPlace();
    }
    return result;
  }

  /// Applies `turn` to each pair of product states that differ only in having the bit `first` or the bit `second`.
  void mix(Eigen::MatrixXd& transposed, Index first, Index second, const Eigen::Matrix2cd& turn) const {
    const Complex aa = turn(0, 0), ab = turn(0, 1), ba = turn(1, 0), bb = turn(1, 1);
    cpu::vectorised([=, size = size_, data = transposed.data()]<int>() MCDROP_INLINE {
      for (Index rest = 0; rest < size; ++rest) {
        if ((rest & (first | second)) != 0) continue;
        double *a = data + 2 * size * (rest | first), *b = data + 2 * size * (rest | second);
#pragma omp simd
        for (Index n = 0; n < size; ++n) {
          const double ar = a[n], ai = a[size + n], br = b[n], bi = b[size + n];
          a[n] = aa.real() * ar - aa.imag() * ai + ab.real() * br - ab.imag() * bi;
          a[size + n] = aa.real() * ai + aa.imag() * ar + ab.real() * bi + ab.imag() * br;
          b[n] = ba.real() * ar - ba.imag() * ai + bb.real() * br - bb.imag() * bi;
          b[size + n] = ba.real() * ai + ba.imag() * ar + bb.real() * bi + bb.imag() * br;
        }
      }
    });
  }

  Eigen::VectorXd offsets_hz_;
  std::vector<Coupling> couplings_;
  int protons_;
  Index size_;
  std::vector<Index> states_, starts_;    // The product states by group, and where each group starts.
  std::vector<Eigen::MatrixXd> vectors_;  // Each group's levels, as mixtures of its product states.
  Eigen::VectorXd levels_hz_;
  Eigen::MatrixXcd lowering_;
};

}  // namespace mcdrop::mrs
