#pragma once

#include <utility>

#include "mcdrop/backend/host/planes.hpp"

namespace mcdrop::host {

/// The gradients of a norm for one channel. With z = (x - mean) / deviation, and means over the norm's scope,
///
///   dx = weight / deviation * (dy - mean(dy) - z * mean(dy * z))    (Ioffe and Szegedy 2015),
///
/// where the two means drop out if the statistics are not x's own. `Loops` does the work on a plane:
///   sums(x, mean, dy, size) is the pair (sum of dy, sum of dy * (x - mean));
///   combine(x, mean, dy, size, a, b, c, dx) writes dx = a * dy + b * (x - mean) + c.
template <class Loops, class T>
[[gnu::always_inline]] inline void norm_gradient(Index channel, const Value<T>& x, const Norm<T>& norm,
                                                 bool own_statistics, const Value<T>& dy, const Output<T>& dx,
                                                 T* weight_gradient, T* bias_gradient) {
  const Index size = x.shape.plane_size(), examples = x.shape.batch();
  const Index group = examples / norm.statistics.rows(examples);
  const auto at = [&](Index example) { return (example * x.shape.channels() + channel) * size; };
  double all_dy = 0, all_dy_z = 0;
  for (Index first = 0; first < examples; first += group) {
    const Index index = norm.statistics.index(first, channel);
    const T mean = norm.statistics.mean.get()[index];
    const double inverse = inverse_deviation(norm, index);
    double sum_dy = 0, sum_dy_z = 0;
    for (Index n = first; n < first + group; ++n) {
      const auto [plain, centred] = Loops::sums(x.data() + at(n), mean, dy.data() + at(n), size);
      sum_dy += plain;
      sum_dy_z += centred * inverse;
    }
    const double scale = inverse * (norm.weight ? norm.weight.get()[channel] : 1);
    const double share = own_statistics ? -scale / static_cast<double>(group * size) : 0;
    for (Index n = first; n < first + group; ++n) {
      Loops::combine(x.data() + at(n), mean, dy.data() + at(n), size, T(scale), T(share * sum_dy_z * inverse),
                     T(share * sum_dy), dx.data() + at(n));
    }
    all_dy += sum_dy;
    all_dy_z += sum_dy_z;
  }
  if (weight_gradient) weight_gradient[channel] = T(all_dy_z);
  if (bias_gradient) bias_gradient[channel] = T(all_dy);
}

}  // namespace mcdrop::host
