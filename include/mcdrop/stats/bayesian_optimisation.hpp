#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <vector>

#include "mcdrop/core/prebuilt.hpp"
#include "mcdrop/stats/gaussian.hpp"
#include "mcdrop/stats/gaussian_process.hpp"

namespace mcdrop {

/// E max(best − f, 0), for a Gaussian belief in f (Jones, Schonlau and Welch 1998).
inline double expected_improvement(const GaussianProcess::Belief& belief, double best) {
  if (belief.sd == 0) return std::max(best - belief.mean, 0.0);
  const double z = (best - belief.mean) / belief.sd;
  return belief.sd * (z * normal_cdf(z) + normal_density(z));
}

struct MinimiseOptions {
  Index trials = 20;
  Index random_trials = 5;  ///< How many of the first lie on a Latin hypercube. The very first is the cube's centre.
  std::uint64_t seed = 0;
};

struct Trial {
  Eigen::VectorXd point;
  double value;
};

/// Bayesian optimisation of a costly function on the unit cube: each trial is where a Gaussian process through those
/// before it expects the greatest improvement. It gives all trials in order. A value that is not finite is a failed
/// trial, and comes back as infinity.
std::vector<Trial> minimise(const std::function<double(const Eigen::VectorXd&)>& objective, Index dimensions,
                            const MinimiseOptions& options = {});

}  // namespace mcdrop

#ifndef MCDROP_COMPILED
#include "mcdrop/stats/bayesian_optimisation_impl.hpp"
#endif
