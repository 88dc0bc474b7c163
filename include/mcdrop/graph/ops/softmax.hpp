#pragma once

#include <limits>
#include <span>

#include "mcdrop/graph/ops/activation.hpp"
#include "mcdrop/graph/ops/pool.hpp"

namespace mcdrop {
namespace ops {

/// Softmax along any axis but the first.
struct Softmax {
  Index axis;
  SoftmaxForm form;

  const char* name() const { return form == SoftmaxForm::logarithms ? "log_softmax" : "softmax"; }
  static Shape shape(const Shape& x) { return x; }

  /// The maximum is taken off first, so that no exponential overflows.
  template <Variable V>
  V lower(std::span<const V> inputs) const {
    const V& x = inputs[0];
    // Where every score is minus infinity, bounds on the maximum and on the sum give weights of 0 in place of NaN.
    const auto bounded = [&](const V& y, double least) {
      return form == SoftmaxForm::weights ? clamp(y, least, HUGE_VAL) : y;
    };
    const V shifted = x - bounded(max(x, axis), std::numeric_limits<float>::lowest());
    const V exponentials = exp(shifted), total = bounded(sum(exponentials, axis), 0.5);
    return form == SoftmaxForm::logarithms ? shifted - log(total) : exponentials / total;
  }

  template <RowKernels B>
  bool runs_whole(const Shape& x) const {
    return x.size_of(axis + 1, x.rank()) == 1;
  }

  template <class T, RowKernels B>
  Value<T> forward(const Forward<T, B>& step) const {
    const auto y = step.allocate();
    B::softmax_rows({step.shape.size_of(0, axis), step.shape[axis]}, form, step.data(0), y.data());
    return y.value();
  }
};

}  // namespace ops

/// Softmax along an axis, by default the channels.
template <Variable V>
V softmax(const V& x, Index axis = 1, SoftmaxForm form = SoftmaxForm::probabilities) {
  const Shape shape = x.shape();
  if (shape.axis(axis) > 0) return record(ops::Softmax{shape.axis(axis), form}, x);
  return reshape(record(ops::Softmax{1, form}, reshape(x, around(shape, 0, 0))), shape);
}

template <Variable V>
V log_softmax(const V& x, Index axis = 1) {
  return softmax(x, axis, SoftmaxForm::logarithms);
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
