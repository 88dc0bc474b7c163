#pragma once

// The built-in functions of one number and of two, each with its derivatives. Which one is meant is a value, not a
// type, so that one op and one kernel serve them all.

#include <cmath>

#include "mcdrop/core/portable.hpp"

// clang-format off
MCDROP_PORTABLE(functions, namespace mcdrop::elementwise {

struct Unary {
  enum Kind {
    abs, square, sqrt, power, exp, log, sin, cos, erf, clamp,
    tanh, sigmoid, softplus, silu, mish, gelu, gelu_tanh, elu, hard_sigmoid, hard_swish,
    log1p, expm1, floor, ceil, trunc, round
  };

  Kind kind;
  double a = 0, b = 0;  ///< The exponent of `power`, the alpha of `elu`, or the two bounds of `clamp`.

  template <class T>
  T operator()(T x) const {
    switch (kind) {
      case abs: return std::abs(x);
      case square: return x * x;
      case sqrt: return std::sqrt(x);
      case power: return std::pow(x, T(a));
      case exp: return std::exp(x);
      case log: return std::log(x);
      case sin: return std::sin(x);
      case cos: return std::cos(x);
      case erf: return std::erf(x);
      case clamp: return between(x, T(a), T(b));
      case tanh: return std::tanh(x);
      case sigmoid: return logistic(x);
      case softplus: return smooth_ramp(x);
      case silu: return x * logistic(x);
      case mish: return x * std::tanh(smooth_ramp(x));
      case gelu: return x * normal_cdf(x);
      case gelu_tanh: return x * logistic(x * (T(cubic_scale) + T(cubic_factor) * x * x));
      case elu: return x > 0 ? x : T(a) * std::expm1(x);
      case hard_sigmoid: return between(x / 6 + T(0.5), T(0), T(1));
      case hard_swish: return x * between(x / 6 + T(0.5), T(0), T(1));
      case log1p: return std::log1p(x);
      case expm1: return std::expm1(x);
      case floor: return std::floor(x);
      case ceil: return std::ceil(x);
      case trunc: return x < 0 ? std::ceil(x) : std::floor(x);
      case round: return std::rint(x);
    }
    return x;
  }

  template <class T>
  T derivative(T x) const {
    switch (kind) {
      case abs: return T(x > 0) - T(x < 0);
      case square: return 2 * x;
      case sqrt: return 1 / (2 * std::sqrt(x));
      case power: return T(a) * std::pow(x, T(a - 1));
      case exp: return std::exp(x);
      case log: return 1 / x;
      case sin: return std::cos(x);
      case cos: return -std::sin(x);
      case erf: return T(1.1283791670955126) * std::exp(-x * x);
      case clamp: return T(x > T(a) && x < T(b));
      case tanh: return tanh_slope(x);
      case sigmoid: return logistic(x) * logistic(-x);
      case softplus: return logistic(x);
      case silu: return logistic(x) * (1 + x * logistic(-x));
      case mish: return std::tanh(smooth_ramp(x)) + x * logistic(x) * tanh_slope(smooth_ramp(x));
      case gelu: return normal_cdf(x) + x * T(0.3989422804014327) * std::exp(-x * x / 2);
      case gelu_tanh: {
        const T u = x * (T(cubic_scale) + T(cubic_factor) * x * x);
        return logistic(u) * (1 + x * logistic(-u) * (T(cubic_scale) + 3 * T(cubic_factor) * x * x));
      }
      case elu: return x > 0 ? 1 : T(a) * std::exp(x);
      case hard_sigmoid: return T(x > -3 && x < 3) / 6;
      case hard_swish: return x <= -3 ? 0 : x >= 3 ? 1 : x / 3 + T(0.5);
      case log1p: return 1 / (1 + x);
      case expm1: return std::exp(x);
      case floor:
      case ceil:
      case trunc:
      case round: return 0;
    }
    return 1;
  }

  /// The tanh form of GELU is x * sigmoid(cubic_scale * x + cubic_factor * x^3) (Hendrycks and Gimpel 2016).
  static constexpr double cubic_scale = 1.5957691216057308, cubic_factor = 0.044715 * cubic_scale;

 private:
  template <class T> static T between(T x, T low, T high) { return x < low ? low : x > high ? high : x; }
  template <class T> static T logistic(T x) { return 1 / (1 + std::exp(-x)); }
  template <class T> static T smooth_ramp(T x) { return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x))); }
  template <class T> static T normal_cdf(T x) { return (1 + std::erf(x * T(0.7071067811865476))) / 2; }
  template <class T> static T tanh_slope(T x) { return 1 - std::tanh(x) * std::tanh(x); }
};

struct Binary {
  /// `first` copies a. The three comparisons give 1 or 0. `masked` is a where b is not 0, and 0 elsewhere.
  /// `leaky` is the leaky ReLU of a with the slope b. `maximum` and `minimum` are NaN if either number is.
  enum Kind {
    first, add, subtract, multiply, divide, maximum, minimum, greater, at_least, equal, masked, leaky,
    power, fmod, atan2, bit_and
  };

  Kind kind;

  template <class T>
  T operator()(T a, T b) const {
    switch (kind) {
      case first: return a;
      case add: return a + b;
      case subtract: return a - b;
      case multiply: return a * b;
      case divide: return a / b;
      case maximum: return a <= b ? b : b < a ? a : a + b;
      case minimum: return a <= b ? a : b < a ? b : a + b;
      case greater: return T(a > b);
      case at_least: return T(a >= b);
      case equal: return T(a == b);
      case masked: return b != 0 ? a : 0;
      case leaky: return a > 0 ? a : a * b;
      case power: return std::pow(a, b);
      case fmod: return std::fmod(a, b);
      case atan2: return std::atan2(a, b);
      case bit_and: return std::abs(a) + std::abs(b) < T(0x1p30) ? T(int(a) & int(b)) : a + b;
    }
    return a;
  }

  /// The derivative by a, or by b if `second` is set.
  template <class T>
  T derivative(T a, T b, bool second) const {
    switch (kind) {
      case first: return T(!second);
      case add: return 1;
      case subtract: return second ? -1 : 1;
      case multiply: return second ? a : b;
      case divide: return second ? -a / (b * b) : 1 / b;
      case maximum: return T((a < b) == second);
      case minimum: return T((b < a) == second);
      case greater:
      case at_least:
      case bit_and:
      case equal: return 0;
      case masked: return T(!second && b != 0);
      case leaky: return second ? (a > 0 ? 0 : a) : (a > 0 ? 1 : b);
      case power: return second ? std::pow(a, b) * std::log(a) : b * std::pow(a, b - 1);
      case fmod: return second ? (std::fmod(a, b) - a) / b : 1;
      case atan2: return (second ? -a : b) / (a * a + b * b);
    }
    return 0;
  }
};

/// The gradient of one of a binary function's two arguments.
struct BinaryChainRule {
  Binary f;
  bool second;

  template <class T>
  void operator()(T& dx, T a, T b, T dy) const {
    dx = dy * f.derivative(a, b, second);
  }
};

})  // namespace mcdrop::elementwise
// clang-format on
