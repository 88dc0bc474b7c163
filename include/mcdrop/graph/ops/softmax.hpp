#pragma once

#include "mcdrop/graph/ops/arithmetic.hpp"
#include "mcdrop/graph/ops/layout.hpp"
#include "mcdrop/graph/ops/resample.hpp"

namespace mcdrop {

/// Along the channels, at each position. With the channels as the rows of one image, their maximum and their mean are
/// poolings, so a back end needs nothing new.
template <Variable V>
V log_softmax(const V& x) {
  const Shape shape = x.shape();
  if (shape.rank() < 2) fail<ShapeError>("softmax: expected shape (batch, classes, spatial axes...), got ", shape);
  const Shape image{shape.batch(), 1, shape.channels(), shape.plane_size()};
  const auto over_rows = [&](const V& rows, Reduction reduction) {
    return pool(rows, reduction, {shape.channels(), 1});
  };
  const auto on_each_row = [&](const V& row) { return resize(row, image, Interpolation::nearest); };

  const V logits = reshape(x, image), shifted = logits + on_each_row(-over_rows(logits, Reduction::maximum));
  const V total = over_rows(exp(shifted), Reduction::average) * static_cast<double>(shape.channels());
  return reshape(shifted + on_each_row(-log(total)), shape);
}

template <Variable V>
V softmax(const V& x) {
  return exp(log_softmax(x));
}

/// The logarithms of class probabilities. One channel is the log-odds of the second of two classes, as for a sigmoid.
template <Variable V>
V log_probabilities(const V& logits) {
  return log_softmax(logits.shape().channels() == 1 ? concatenate(logits * 0.0, logits) : logits);
}

}  // namespace mcdrop
