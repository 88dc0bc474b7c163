#pragma once

#include "mcdrop/graph/ops/activation.hpp"
#include "mcdrop/graph/ops/pool.hpp"

namespace mcdrop {

/// Along an axis, by default the channels. The maximum is taken off first, so that no exponential overflows.
template <Variable V>
V log_softmax(const V& x, Index axis = 1) {
  const V shifted = x - max(x, axis);
  return shifted - log(sum(exp(shifted), axis));
}

template <Variable V>
V softmax(const V& x, Index axis = 1) {
  const V exponentials = exp(x - max(x, axis));
  return exponentials / sum(exponentials, axis);
}

/// The logarithms of class probabilities. One channel is the log-odds of the second of two classes, as for a sigmoid.
template <Variable V>
V log_probabilities(const V& logits) {
  return log_softmax(logits.shape().channels() == 1 ? concatenate(logits * 0.0, logits) : logits);
}

}  // namespace mcdrop
