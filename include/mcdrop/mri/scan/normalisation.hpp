#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>
#include <span>

namespace mcdrop::mri {

/// Whether all values are the same. Such a slice has no z-scores, and never reaches the network.
inline bool is_constant(std::span<const float> slice) {
  return std::ranges::adjacent_find(slice, std::not_equal_to{}) == slice.end();
}

/// The map from a slice's units to the clamped z-scores that the network sees, and back.
struct Normalisation {
  static constexpr double epsilon = 1e-11;
  static constexpr double limit = 6;

  double mean = 0;
  double scale = 1;  ///< The slice's SD, with divisor n - 1, plus epsilon.

  float apply(double value) const { return std::clamp((value - mean) / scale, -limit, limit); }
  float undo(double z) const { return mean + scale * z; }
};

inline Normalisation normalisation_of(std::span<const float> slice) {
  const double count = slice.size();
  const double mean = std::accumulate(slice.begin(), slice.end(), 0.0) / count;
  double squares = 0;
  for (const double value : slice) squares += (value - mean) * (value - mean);
  return {mean, std::sqrt(squares / std::max(count - 1, 1.0)) + Normalisation::epsilon};
}

}  // namespace mcdrop::mri
