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

/// A logit for each class. One channel is the log-odds of the second of two classes, as for a sigmoid.
template <Variable V>
V class_logits(const V& logits) {
  return logits.shape().channels() == 1 ? concatenate(logits * 0.0, logits) : logits;
}

/// The logarithms of the probabilities of those classes.
template <Variable V>
V log_probabilities(const V& logits) {
  return log_softmax(class_logits(logits));
}

}  // namespace mcdrop
