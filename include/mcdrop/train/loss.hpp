#pragma once

// A loss is any function of an output and a target that gives a scalar Var. These are means over all elements.

#include "mcdrop/graph/ops/arithmetic.hpp"

namespace mcdrop {

inline constexpr auto l1_loss = []<Variable V>(const V& output, const V& target) { return mean(abs(output - target)); };

inline constexpr auto squared_loss = []<Variable V>(const V& output, const V& target) {
  return mean(square(output - target));
};

/// The negative log-likelihood of a Gaussian with a learned variance, less its constant (Kendall and Gal 2017).
template <Variable V>
V gaussian_loss(const V& output, const V& log_variance, const V& target) {
  return 0.5 * mean(exp(-log_variance) * square(output - target) + log_variance);
}

}  // namespace mcdrop
