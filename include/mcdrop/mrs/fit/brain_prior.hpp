#pragma once

#include <string>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/simulate/prior.hpp"
#include "mcdrop/stats/expectation_propagation.hpp"

namespace mcdrop::mrs {

/// How large a brain's signal is beside that of the middles of the healthy ranges, by the lines that are best measured.
/// The fit divides each spectrum by this, so that its priors on artefacts and macromolecules fit any gain.
double signal_size(const std::vector<std::string>& names, const Eigen::VectorXd& amplitudes);

/// A prior on the metabolites' amplitudes: a mixture of kinds of brain, in each of which they are independent. It
/// speaks only of proportions, so water scaling has no say in it.
class BrainPrior {
 public:
  /// The literature's prior, for what the metabolites' T2s leave at this echo time: adults, adults with wider spreads,
  /// infants, tumours, the healthy ranges of Lee and Kim's field, and phantoms.
  BrainPrior(const std::vector<std::string>& names, double mhz, double te_ms);

  /// The amplitudes of a usual brain.
  const Eigen::VectorXd& typical() const { return typical_; }

  /// The posterior of amplitudes that are concentrations times an unknown scale, which lies near 1.
  ///
  /// Much of the likelihood's spread is a factor that all amplitudes share, since broader lines can pass for larger
  /// ones. Proportions say nothing of it, so it is taken out along `typical` amplitudes, and put back afterwards.
  Gaussian posterior(GaussianLikelihood likelihood, const Eigen::VectorXd& typical) const;

 private:
  struct Kind {
    double share;
    std::vector<UniformMixture> densities;
  };

  /// Walks from a scale of 1 in both directions, in steps of 10 %, until the evidence has fallen away.
  Gaussian at_any_scale(const GaussianLikelihood& likelihood) const;

  Eigen::VectorXd typical_;
  std::vector<Kind> kinds_;
};

}  // namespace mcdrop::mrs

#ifndef MCDROP_MRS_COMPILED
#include "mcdrop/mrs/fit/brain_prior_impl.hpp"
#endif
