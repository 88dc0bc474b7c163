#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "mcdrop/core/random.hpp"
#include "mcdrop/core/tensor.hpp"

namespace mcdrop::test {

/// Gaussian values that a float holds exactly, so that every scalar type gets the same ones.
template <class T = float>
Tensor<T> noise(const Shape& shape, std::uint64_t seed = 1) {
  Random random(seed);
  Tensor<T> tensor(shape);
  for (T& value : tensor.values()) value = static_cast<float>(random.normal());
  return tensor;
}

template <class T>
std::vector<Tensor<T>> noise_for(const std::vector<Shape>& shapes) {
  std::vector<Tensor<T>> tensors;
  tensors.reserve(shapes.size());
  for (const Shape& shape : shapes) tensors.push_back(noise<T>(shape, tensors.size() + 1));
  return tensors;
}

/// The largest difference, relative to the largest expected value or `floor`. Infinite for NaN or another shape.
template <class T, class U>
double relative_error(const Tensor<T>& actual, const Tensor<U>& expected, double floor = 1e-30) {
  if (actual.shape() != expected.shape()) return INFINITY;
  double error = 0, peak = floor;
  for (Index i = 0; i < actual.size(); ++i) {
    const double difference = std::abs(static_cast<double>(actual[i]) - expected[i]);
    if (std::isnan(difference)) return INFINITY;
    error = std::max(error, difference);
    peak = std::max<double>(peak, std::abs(expected[i]));
  }
  return error / peak;
}

}  // namespace mcdrop::test
