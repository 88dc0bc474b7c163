#pragma once

#include <algorithm>
#include <complex>
#include <numbers>
#include <vector>

#include "mcdrop/mrs/basis/basis_set.hpp"
#include "mcdrop/mrs/basis/moieties.hpp"

namespace mcdrop::mrs {

/// Sums the metabolites as tissue gives them, which is not quite as a basis does: each moiety has a width and a shift
/// of its own.
class Mixer {
 public:
  explicit Mixer(const BasisSet& bases) : grid_(bases.grid) {
    for (const GridBasis& basis : bases.variants) {
      const Moieties moieties(grid_, bases.names, basis.signals);
      rests_ = moieties.rests;
      parts_.emplace_back(moieties.signals.transpose());
    }
  }

  /// `variety`, from 0 to 1, is how far the tissue departs from the basis. At 0 the result is the plain sum.
  Signal operator()(Index variant, const Eigen::VectorXd& concentrations, double variety, Random& random) const {
    const Eigen::MatrixXcd& parts = parts_[variant];
    Signal weights(parts.rows()), hz(parts.rows());  // Extra width, and shift as the imaginary part.
    for (Index k = 0; k < concentrations.size(); ++k) {
      weights[k] = concentrations[k];
      hz[k] = {random.normal(0, 0.6), random.normal(0, 0.5)};
    }
    for (const auto& [methyl, k, rest] : rests_) {
      Random alike = random.fork(methyl.family);
      hz[k] += methyl.width_hz.uniform(alike);
      hz[rest] = hz[k] + methyl.rest_width_hz.uniform(alike);
      weights[rest] = weights[k] * (1 + variety * methyl.rest_gain.uniform(alike));
    }
    const Signal steps = hz.unaryExpr([&](Complex change) {
      const double width = std::max(variety * change.real(), -1.0);  // All lineshapes are over 1 Hz wide.
      return std::exp(std::numbers::pi * Complex(-width, 2 * variety * change.imag()) * hz_at_3t / grid_.span_ppm);
    });

    Signal fid(grid_.points);
    for (Index n = 0; n < fid.size(); ++n) {
      fid[n] = parts.col(n).cwiseProduct(weights).sum();
      weights.array() *= steps.array();
    }
    return fid;
  }

 private:
  Grid grid_;
  std::vector<Moieties::Rest> rests_;
  std::vector<Eigen::MatrixXcd> parts_;  // For each variant, a row per moiety.
};

}  // namespace mcdrop::mrs
