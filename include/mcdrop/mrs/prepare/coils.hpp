#pragma once

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include "mcdrop/mrs/signal/recording.hpp"

namespace mcdrop::mrs {

namespace detail {

/// Σ x xᴴ over the transients, where x is a row of `part(transient)`. A + iB is given as the real matrix [A −B; B A].
Eigen::MatrixXd coil_covariance(const Recording& recording, const auto& part) {
  const Index n = recording.coils;
  Eigen::MatrixXd sum = Eigen::MatrixXd::Zero(2 * n, 2 * n);
  for (Index k = 0; k < recording.transients(); ++k) {
    const Eigen::MatrixXcd x = part(recording.transient(k));
    Eigen::MatrixXd parts(2 * x.rows(), 2 * n);
    parts << x.real(), x.imag(), -x.imag(), x.real();
    sum += parts.transpose() * parts;
  }
  return sum;
}

/// The covariance of the noise, from the last quarter of the signals. Taking differences between samples removes what
/// remains of the water there.
inline Eigen::MatrixXd coil_noise(const Recording& recording) {
  const Index count = recording.points() / 4;
  Eigen::MatrixXd noise = coil_covariance(recording, [count](const auto& x) {
    return Eigen::MatrixXcd(x.bottomRows(count) - x.bottomRows(count + 1).topRows(count));
  });
  if (noise.trace() == 0) noise.setIdentity();
  noise /= noise.diagonal().mean();
  // Raising the diagonal keeps a dead coil, or signal that is taken for noise, from deciding the weights.
  noise.diagonal().array() = 1.05 * noise.diagonal().array() + 1e-3;
  return noise;
}

}  // namespace detail

/// The weights Ψ⁻¹s / (sᴴΨ⁻¹s), which give the highest SNR (Rodgers and Robson 2010). Ψ is the covariance of the noise
/// in `spectrum`, and s, of length 1, the coils' sensitivities: the strongest component early in `reference`.
inline Signal coil_weights(const Recording& spectrum, const Recording& reference) {
  const double bandwidth_hz = required(reference.acquisition, &Acquisition::bandwidth_hz);
  const Index early = std::min<Index>(std::lround(0.03 * bandwidth_hz), reference.points());
  const Eigen::MatrixXd signal =
      detail::coil_covariance(reference, [early](const auto& x) { return x.topRows(early); });
  const Eigen::MatrixXd noise = detail::coil_noise(spectrum);

  // The last eigenvector of signal w = λ noise w is Ψ⁻¹s, up to a factor.
  const Eigen::LLT<Eigen::MatrixXd> factor(noise);
  const Eigen::MatrixXd whiten = factor.matrixL().solve(Eigen::MatrixXd::Identity(noise.rows(), noise.cols()));
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> components(
      Eigen::MatrixXd(whiten * signal * whiten.transpose()));
  Eigen::VectorXd weights = whiten.transpose() * components.eigenvectors().col(noise.cols() - 1);
  weights /= weights.dot((noise * weights).normalized());
  return weights.head(spectrum.coils) + Complex(0, 1) * weights.tail(spectrum.coils);
}

/// The weighted sum of the coils, wᴴx, with a column for each transient.
inline Eigen::MatrixXcd combine_coils(const Recording& recording, const Signal& weights) {
  if (weights.size() != recording.coils) {
    fail<ShapeError>("coil combination: expected ", recording.coils, " weights, got ", weights.size());
  }
  Eigen::MatrixXcd combined = Eigen::MatrixXcd::Zero(recording.points(), recording.transients());
  for (Index j = 0; j < recording.signals.cols(); ++j) {
    combined.col(j / recording.coils) += std::conj(weights[j % recording.coils]) * recording.signals.col(j);
  }
  return combined;
}

}  // namespace mcdrop::mrs
