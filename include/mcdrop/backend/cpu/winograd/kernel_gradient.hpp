#pragma once

// The gradient of a 3x3 kernel is G' [ sum over tiles of (A e A') .* (B' d B) ] G, for the output's gradient e.

#include <algorithm>

#include "mcdrop/backend/cpu/winograd/input.hpp"

namespace mcdrop::cpu::winograd {

/// Lane i is the sum of the lanes of x[i].
template <int W, std::size_t N>
MCDROP_INLINE inline Floats<W> lane_sums(const Line<W, N>& x) {
  if constexpr (N == 1) {
    return x[0];
  } else {
    return lane_sums(unrolled<N / 2>([&](Index i) MCDROP_INLINE {
      const auto [even, odd] = unzip(x[2 * i], x[2 * i + 1]);
      return even + odd;
    }));
  }
}

/// The dot products of W / 4 rows of e with 4 rows of d, which are `tiles` long: lane 4k + c for rows k and c.
template <int W>
MCDROP_INLINE inline Floats<W> dot_products(const float* e, const float* d, Index tiles) {
  Line<W, W> sums;
  for (Index tile = 0; tile < tiles; tile += W) {
    const auto outputs = load_line<W, W / 4>(e + tile, tiles);
    const auto inputs = load_line<W, 4>(d + tile, tiles);
    MCDROP_UNROLL
    for (int i = 0; i < W; ++i) sums[i] = mul_add(outputs[i / 4], inputs[i % 4], sums[i]);
  }
  return lane_sums(sums);
}

/// Writes the gradient of a weight (outputs, inputs, 3, 3).
inline void kernel_gradient(const Value<float>& x, const Value<float>& dy, float* weight) {
  const Planes input_planes(x), output_planes(dy);
  const Tiling tiling(x.shape);
  const Index inputs = input_planes.count(), outputs = output_planes.count(), width = vector_width();
  // The sums are kept as `dot_products` gives them: a vector for each W / 4 outputs by 4 inputs.
  const Index rows = divide_up(outputs, width / 4), columns = divide_up(inputs, 4);
  const Matrices sums = scratch_matrices<PerKernel>(rows * columns * width);
  const Matrices d = scratch_matrices<PerInput>(round_up(inputs, 4) * max_block_tiles);
  const Matrices e = scratch_matrices<PerOutput>(round_up(outputs, 4) * max_block_tiles);

  for (Index first = 0; first < tiling.count; first += max_block_tiles) {
    const Block block(tiling, first, max_block_tiles, width);
    const Index tiles = block.tiles;
    run_parts(parts_for(inputs + outputs, points * tiles), inputs + outputs, [&](int, Index begin, Index end) {
      transform_tiles<InputTransform>(input_planes, begin, std::min(end, inputs), tiling, block, d);
      transform_tiles<GradientTransform>(output_planes, std::max<Index>(begin - inputs, 0), end - inputs, tiling, block,
                                         e);
    });
    for_each_plane(points, rows, inputs * tiles, [=]<int W>(Index point, Index row) MCDROP_INLINE {
      for (Index column = 0; column < columns; ++column) {
        float* total = sums[point] + (row * columns + column) * W;
        const auto term = dot_products<W>(e[point] + row * (W / 4) * tiles, d[point] + 4 * column * tiles, tiles);
        (first == 0 ? term : term + Floats<W>::load(total)).store(total);
      }
    });
  }

  for_each_plane(rows, columns, points * width, [=]<int W>(Index row, Index column) MCDROP_INLINE {
    const Index at = (row * columns + column) * W;
    const auto down = unrolled<6>([&](Index i) MCDROP_INLINE {
      return transform_kernel_gradient(load_line<W, 6>(sums[i] + at, 6 * sums.pitch));
    });
    float taps[9 * W];
    MCDROP_UNROLL
    for (Index r = 0; r < 3; ++r) {
      store_line(transform_kernel_gradient(unrolled<6>([&](Index i) MCDROP_INLINE { return down[i][r]; })),
                 taps + 3 * r * W, W);
    }
    for (Index lane = 0; lane < W; ++lane) {
      const Index output = row * (W / 4) + lane / 4, input = 4 * column + lane % 4;
      if (output >= outputs || input >= inputs) continue;
      for (Index tap = 0; tap < 9; ++tap) weight[9 * (output * inputs + input) + tap] = taps[tap * W + lane];
    }
  });
}

}  // namespace mcdrop::cpu::winograd
