#pragma once

// The functions that a back end's `apply` runs on every element. Each is plain data, and writes its first arguments.

#include <cmath>

#include "mcdrop/core/portable.hpp"

// clang-format off
MCDROP_PORTABLE(elementwise, namespace mcdrop::elementwise {

struct Affine {
  double scale = 1, shift = 0;
  double divisor = 1;  ///< Multiplying by its reciprocal would make 41 / 41 less than 1.

  template <class T>
  T operator()(T x) const {
    return T(scale) * x / T(divisor) + T(shift);
  }
  template <class T>
  T derivative(T /*x*/) const {
    return T(scale / divisor);
  }
};

/// y = f(x), for a function that also has a `derivative`.
template <class F>
struct Map {
  F f;

  template <class T>
  void operator()(T& y, T x) const {
    y = f(x);
  }
};

template <class F>
struct ChainRule {
  F f;

  template <class T>
  void operator()(T& dx, T x, T dy) const {
    dx = dy * f.derivative(x);
  }
};

/// Every element becomes a multiple of one scalar in the back end's memory.
template <class T>
struct Broadcast {
  const T* scalar;
  T factor;

  void operator()(T& y) const { y = factor * *scalar; }
};

/// y = keep * y + take * x.
template <class T>
struct Blend {
  T keep, take;

  void operator()(T& y, T x) const { y = keep * y + take * x; }
};

/// Welford's update for the n-th sample. `squares` sums the squared deviations from the mean.
struct Welford {
  double inverse_count;

  template <class T>
  void operator()(double& mean, double& squares, T x) const {
    const double delta = x - mean;
    mean += delta * inverse_count;
    squares += delta * (x - mean);
  }
};

struct Accumulate {
  template <class T>
  void operator()(double& sum, T x) const {
    sum += x;
  }
};

/// Chan's merge (see below) with b samples that all equal their mean, sum / b.
struct MergeMean {
  double inverse_count, share, weight;

  void operator()(double& mean, double& squares, double sum) const {
    const double delta = sum * inverse_count - mean;
    mean += delta * share;
    squares += delta * delta * weight;
  }
};

/// Chan's merge of moments over a and b samples: share = b / (a + b), weight = a * share.
struct Chan {
  double share, weight;

  void operator()(double& mean, double& squares, double other_mean, double other_squares) const {
    const double delta = other_mean - mean;
    mean += delta * share;
    squares += other_squares + delta * delta * weight;
  }
};

/// One step of Adam. `rate` and `epsilon` include the bias corrections; `shrink` is the decoupled weight decay.
template <class T>
struct AdamStep {
  T rate, beta1, beta2, epsilon, shrink;

  void operator()(T& weight, T& first, T& second, T gradient) const {
    // Moments of a unit that has gone quiet decay for ever. Cut them off above the subnormals, which are slow.
    constexpr T tiny = T(1e-30);
    first = std::abs(first) < tiny ? 0 : first;
    second = second < tiny ? 0 : second;
    first = beta1 * first + (1 - beta1) * gradient;
    second = beta2 * second + (1 - beta2) * gradient * gradient;
    // The root of an absolute value sets no errno, so the loop vectorises.
    weight = shrink * weight - rate * first / (std::sqrt(std::abs(second)) + epsilon);
  }
};

})  // namespace mcdrop::elementwise
// clang-format on
