#pragma once

// Toom and Cook's F(4, r) for kernels of r taps: four outputs are A' [ (G g) .* (B' d) ], from n = r + 3 products.
//
// G and A evaluate polynomials at n points, and B' interpolates. The points are spread evenly over the projective line,
// as (cos t, sin t) for t = pi j / n, which keeps the error of 7 taps near 1e-6. The usual small integer points are
// less accurate.

#include <array>
#include <cmath>
#include <numbers>

#include "mcdrop/core/shape.hpp"

namespace mcdrop::cpu::winograd {

inline constexpr Index max_line_taps = 7, max_line_points = max_line_taps + 3;

/// The three matrices of F(4, r), each with a row for each point.
struct LineTransforms {
  using Matrix = std::array<std::array<float, max_line_points>, max_line_points>;

  Matrix input{}, kernel{}, output{};  ///< B', G and A.

  explicit LineTransforms(Index taps) {
    const Index points = taps + 3;
    const auto angle = [&](Index j) { return std::numbers::pi * static_cast<double>(j) / static_cast<double>(points); };
    for (Index j = 0; j < points; ++j) {
      const auto evaluate = [&](auto& row, Index terms) {
        for (Index m = 0; m < terms; ++m) {
          row[m] = static_cast<float>(std::pow(std::cos(angle(j)), terms - 1 - m) * std::pow(std::sin(angle(j)), m));
        }
      };
      evaluate(kernel[j], taps);
      evaluate(output[j], 4);

      // Lagrange's form that is 1 at point j: the product of (x sin t - y cos t) over the other points, scaled.
      std::array<double, max_line_points> form{1};
      for (Index i = 0; i < points; ++i) {
        if (i == j) continue;
        for (Index m = points - 1; m >= 0; --m) {
          const double lower = m > 0 ? form[m - 1] : 0;
          form[m] = (form[m] * std::sin(angle(i)) - lower * std::cos(angle(i))) / std::sin(angle(i) - angle(j));
        }
      }
      for (Index m = 0; m < points; ++m) input[j][m] = static_cast<float>(form[m]);
    }
  }

  static const LineTransforms& of(Index taps) {
    using L = LineTransforms;
    static const std::array<L, max_line_taps> all{L(1), L(2), L(3), L(4), L(5), L(6), L(7)};
    return all.at(taps - 1);
  }
};

}  // namespace mcdrop::cpu::winograd
