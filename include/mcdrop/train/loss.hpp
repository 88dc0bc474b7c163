#pragma once

// A loss is any function of an output and a target that gives a scalar Var. These are means over all elements.

#include "mcdrop/graph/ops/softmax.hpp"

namespace mcdrop {

/// output - target. Shapes that merely broadcast, such as (n, 1) and (n), are a mistake here.
template <Variable V>
V residuals(const V& output, const V& target) {
  if (output.shape() != target.shape()) {
    fail<ShapeError>("loss: expected targets of the output's shape ", output.shape(), ", got ", target.shape());
  }
  return output - target;
}

inline constexpr auto l1_loss = []<Variable V>(const V& output, const V& target) {
  return mean(abs(residuals(output, target)));
};

inline constexpr auto squared_loss = []<Variable V>(const V& output, const V& target) {
  return mean(square(residuals(output, target)));
};

/// Of logits along the channels and targets that are probabilities, as from `one_hot`. It is a mean over positions.
/// With one channel it is the binary cross-entropy of the logit's sigmoid.
inline constexpr auto cross_entropy_loss = []<Variable V>(const V& logits, const V& target) {
  if (logits.shape() != target.shape()) {
    fail<ShapeError>("cross-entropy: expected targets of the logits' shape ", logits.shape(), ", got ", target.shape(),
                     "; one_hot(labels, classes) makes them from class numbers");
  }
  const V log_p = log_probabilities(logits);
  const V shares = target.shape() == log_p.shape() ? target : concatenate(1.0 - target, target);
  return mean(shares * log_p) * -static_cast<double>(log_p.shape().channels());
};

/// The negative log-likelihood of a Gaussian with a learned variance, less its constant (Kendall and Gal 2017).
template <Variable V>
V gaussian_loss(const V& output, const V& log_variance, const V& target) {
  return 0.5 * mean(exp(-log_variance) * square(residuals(output, target)) + log_variance);
}

}  // namespace mcdrop
