#pragma once

// At each point, the sum over input channels is a matrix product: (outputs, inputs) by (inputs, tiles).

#include <algorithm>

#include "mcdrop/backend/cpu/winograd/tiles.hpp"

namespace mcdrop::cpu::winograd {

/// The register tile is this many rows by three vectors: 24 of AVX-512's 32 registers, or 12 of 16.
template <int W>
inline constexpr int tile_rows = W == 16 ? 8 : 4;

/// u is (inputs, W), of which `Rows` lanes are used. v (inputs, tiles) and m (Rows, tiles) have the row pitch `tiles`.
template <int W, int Rows, int Vectors>
MCDROP_INLINE inline void multiply_tile(const float* u, const float* v, Index inputs, Index tiles, float* m) {
  Floats<W> sums[Rows][Vectors];
  for (Index c = 0; c < inputs; ++c, u += W, v += tiles) {
    Floats<W> data[Vectors];
    MCDROP_UNROLL
    for (int j = 0; j < Vectors; ++j) data[j] = Floats<W>::load(v + j * W);
    MCDROP_UNROLL
    for (int r = 0; r < Rows; ++r) {
      MCDROP_UNROLL
      for (int j = 0; j < Vectors; ++j) sums[r][j] = mul_add(data[j], u[r], sums[r][j]);
    }
  }
  MCDROP_UNROLL
  for (int r = 0; r < Rows; ++r) {
    MCDROP_UNROLL
    for (int j = 0; j < Vectors; ++j) sums[r][j].store(m + r * tiles + j * W);
  }
}

struct ProductSize {
  Index outputs, inputs, tiles;
};

/// At each point, m (outputs, tiles) = u (outputs / W, inputs, W) times v (inputs, tiles).
inline void multiply(Index points, Matrices u, Matrices v, ProductSize size, Matrices m) {
  vectorised([=]<int W>() MCDROP_INLINE {
    const Index outputs = size.outputs, inputs = size.inputs, tiles = size.tiles;
    for (Index point = 0; point < points; ++point) {
      for (Index tile = 0; tile < tiles;) {
        const Index left = (tiles - tile) / W, vectors = left == 4 ? 2 : std::min<Index>(left, 3);
        for (Index k = 0; k < outputs; k += tile_rows<W>) {
          const float* rows = u[point] + k / W * W * inputs + k % W;
          with_constant<1, 3>(vectors, [&]<int Vectors>() MCDROP_INLINE {
            with_constant<1, tile_rows<W>>(outputs - k, [&]<int Rows>() MCDROP_INLINE {
              multiply_tile<W, Rows, Vectors>(rows, v[point] + tile, inputs, tiles, m[point] + k * tiles + tile);
            });
          });
        }
        tile += vectors * W;
      }
    }
  });
}

}  // namespace mcdrop::cpu::winograd
