#pragma once

#include <string>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/mrs/simulate/prior.hpp"
#include "mcdrop/stats/expectation_propagation.hpp"

namespace mcdrop::mrs {

/// The simulator's prior on concentrations, as a density: a mixture over the kinds of `Brain`, in each of which the
/// metabolites are independent. It speaks only of proportions, so water scaling has no say in it.
class BrainPrior {
 public:
  BrainPrior(const std::vector<std::string>& names, Prior prior);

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

  std::vector<Kind> kinds_;
};

}  // namespace mcdrop::mrs

#ifndef MCDROP_PREBUILT
#include "mcdrop/mrs/fit/brain_prior_impl.hpp"
#endif
