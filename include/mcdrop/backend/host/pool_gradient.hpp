#pragma once

#include <algorithm>

#include "mcdrop/backend/host/loops.hpp"
#include "mcdrop/backend/host/planes.hpp"

namespace mcdrop::host {

/// The gradient of any pooling, in plain loops. Every channel of x is live.
template <class T>
void pool_gradient(const Value<T>& x, const Pooling& pooling, const Value<T>& dy, const Output<T>& dx) {
  std::fill_n(dx.data(), dx.shape.size(), T(0));
  const Planes<T> in(x), from(dy);
  for (Index n = 0; n < x.shape.batch(); ++n) {
    for (Index c = 0; c < in.count(); ++c) {
      for_each_pooled<T>(pooling, in(n, c), x.shape, dy.shape,
                         [&](Index o, Index i, T weight) { dx.plane(n, c)[i] += weight * from(n, c)[o]; });
    }
  }
}

}  // namespace mcdrop::host
