#pragma once

// Lee and Kim's experiment in vivo: with no truth to hand, a good spectrum stands in for it, and is made worse.

#include <string>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/evaluate/scores.hpp"
#include "mcdrop/mrs/quantify/quantify.hpp"

namespace mcdrop::mrs {

inline constexpr Index degradation_steps = 10;

/// Each step widens the lines by a Lorentzian 1 Hz at 3 T, and the last has four times the noise. Broadening damps the
/// noise that was there, so the added noise grows with time, and their sum is white.
Fid degraded(Fid spectrum, Index step, Random random);

/// The results of a spectrum as it is, and after each step.
using Degraded = std::vector<Quantification>;

/// Quantifies a spectrum as it is, and after each step. It throws if the spectrum is a misfit to start with.
Degraded quantify_degraded(const Model& model, const Fid& spectrum, const QuantifyOptions& options = {});

/// How far each step moved the estimates from the first, and how far it said that they might be off.
struct Changes {
  std::vector<std::string> names;
  /// A column per quantity, and a row for each step of one spectrum after another. The first three are in percent.
  Eigen::MatrixXd size{}, uncertainty{}, half_width{}, held{};
  Agreement by_uncertainty{}, by_interval{};  ///< The bins are the steps.
};

/// The mean over the spectra of column `k` of a matrix of `Changes`.
inline Eigen::VectorXd by_step(const Eigen::MatrixXd& values, Index k) {
  return values.col(k).reshaped(degradation_steps, Eigen::AutoSize).rowwise().mean();
}

Changes changes_in(const std::vector<Degraded>& series);

}  // namespace mcdrop::mrs

#ifndef MCDROP_PREBUILT
#include "mcdrop/mrs/evaluate/degradation_impl.hpp"
#endif
