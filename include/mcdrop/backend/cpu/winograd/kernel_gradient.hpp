#pragma once

// The gradient of an image's kernel is G' [ sum over tiles of (A e A') .* (B' d B) ] G, for the output's gradient e.

#include <algorithm>

#include "mcdrop/backend/cpu/winograd/tiles.hpp"

namespace mcdrop::cpu::winograd {

/// Lane i is the sum of the lanes of x[i].
template <int W, std::size_t N>
MCDROP_INLINE inline Floats<W> lane_sums(const Registers<W, N>& x) {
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
  Registers<W, W> sums;
  for (Index tile = 0; tile < tiles; tile += W) {
    const auto outputs = load_registers<W, W / 4>(e + tile, tiles);
    const auto inputs = load_registers<W, 4>(d + tile, tiles);
    MCDROP_UNROLL
    for (int i = 0; i < W; ++i) sums[i] = mul_add(outputs[i / 4], inputs[i % 4], sums[i]);
  }
  return lane_sums(sums);
}

/// Writes the gradient of a weight (outputs, inputs, taps).
template <class Scheme>
void kernel_gradient(const Scheme& scheme, const Value<float>& x, const Value<float>& dy, float* weight) {
  const Planes input_planes(x), output_planes(dy);
  const Tiling tiling(x.shape);
  const Index points = scheme.points(), taps = scheme.taps();
  const Index inputs = input_planes.count() * scheme.layers(), outputs = output_planes.count(), width = vector_width();
  // The sums are kept as `dot_products` gives them: a vector for each W / 4 outputs by 4 inputs.
  const Index rows = divide_up(outputs, width / 4), columns = divide_up(inputs, 4);
  const Matrices sums = scratch_matrices<PerKernel>(points, rows * columns * width);
  const Matrices d = scratch_matrices<PerInput>(points, round_up(inputs, 4) * max_block_tiles);
  const Matrices e = scratch_matrices<PerOutput>(points, round_up(outputs, 4) * max_block_tiles);

  for (Index first = 0; first < tiling.count; first += max_block_tiles) {
    const Block block(tiling, first, max_block_tiles, width);
    const Index tiles = block.tiles;
    run_parts(parts_for(inputs + outputs, points * tiles), inputs + outputs, [&](int, Index begin, Index end) {
      scheme.transform_inputs({input_planes, begin, std::min(end, inputs), block}, d);
      scheme.transform_gradients({output_planes, std::max<Index>(begin - inputs, 0), end - inputs, block}, e);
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
    float lanes[max_taps * W] = {};
    scheme.template restore_kernel<W>(sums + (row * columns + column) * W, lanes);
    for (Index lane = 0; lane < W; ++lane) {
      const Index output = row * (W / 4) + lane / 4, input = 4 * column + lane % 4;
      if (output >= outputs || input >= inputs) continue;
      for (Index tap = 0; tap < taps; ++tap) weight[(output * inputs + input) * taps + tap] = lanes[tap * W + lane];
    }
  });
}

}  // namespace mcdrop::cpu::winograd
