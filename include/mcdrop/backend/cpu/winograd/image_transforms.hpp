#pragma once

// Winograd's F(4x4, 3x3) at the points 0, 1, -1, 2, -2 and infinity (Lavin and Gray 2016). A 4x4 tile of the output is
//
//   A' [ sum over input channels of (G g G') .* (B' d B) ] A
//
// for the 3x3 kernel g and the 6x6 input tile d: 36 products where the direct sum has 144.
// These are the matrices along one axis. Each lane is a tile, or a kernel, of its own.

#include <array>

#include "mcdrop/backend/cpu/simd.hpp"

namespace mcdrop::cpu::winograd {

/// B' d
struct InputTransform {
  template <int W>
  MCDROP_INLINE static Registers<W, 6> of(const Registers<W, 6>& d) {
    const auto even = mul_add(d[2], -4.0F, d[4]), odd = mul_add(d[1], -4.0F, d[3]);
    const auto even_step = d[4] - d[2], odd_step = d[3] - d[1];
    return {mul_add(d[0] - d[2], 4.0F, even_step),
            even + odd,
            even - odd,
            mul_add(odd_step, 2.0F, even_step),
            mul_add(odd_step, -2.0F, even_step),
            mul_add(odd_step, -4.0F, d[5] - d[3])};
  }
};

/// A e, for the output's gradient e in the middle four of six.
struct GradientTransform {
  template <int W>
  MCDROP_INLINE static Registers<W, 6> of(const Registers<W, 6>& e) {
    const auto near_even = e[1] + e[3], near_odd = e[2] + e[4];
    const auto far_even = mul_add(e[3], 4.0F, e[1]), far_odd = mul_add(e[4], 4.0F, e[2]);
    return {e[1],
            near_even + near_odd,
            near_even - near_odd,
            mul_add(far_odd, 2.0F, far_even),
            mul_add(far_odd, -2.0F, far_even),
            e[4]};
  }
};

/// G g
template <int W>
MCDROP_INLINE inline Registers<W, 6> kernel_transform(const Registers<W, 3>& g) {
  const auto near = (g[0] + g[2]) * (-1.0F / 6), far = mul_add(g[0], 1.0F / 24, g[2] * (1.0F / 6));
  return {g[0] * 0.25F,
          mul_add(g[1], -1.0F / 6, near),
          mul_add(g[1], 1.0F / 6, near),
          mul_add(g[1], 1.0F / 12, far),
          mul_add(g[1], -1.0F / 12, far),
          g[2]};
}

/// G' u
template <int W>
MCDROP_INLINE inline Registers<W, 3> kernel_gradient_transform(const Registers<W, 6>& u) {
  const auto near = (u[1] + u[2]) * (-1.0F / 6), far = u[3] + u[4];
  return {mul_add(u[0], 0.25F, mul_add(far, 1.0F / 24, near)),
          mul_add(u[3] - u[4], 1.0F / 12, (u[2] - u[1]) * (1.0F / 6)), mul_add(far, 1.0F / 6, near) + u[5]};
}

/// A' m
template <int W>
MCDROP_INLINE inline Registers<W, 4> output_transform(const Registers<W, 6>& m) {
  const auto near_sum = m[1] + m[2], near_step = m[1] - m[2], far_sum = m[3] + m[4], far_step = m[3] - m[4];
  return {m[0] + near_sum + far_sum, mul_add(far_step, 2.0F, near_step), mul_add(far_sum, 4.0F, near_sum),
          mul_add(far_step, 8.0F, near_step) + m[5]};
}

}  // namespace mcdrop::cpu::winograd
