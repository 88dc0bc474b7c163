#pragma once

#include <span>

#include "mcdrop/backend/cpu/register_tile.hpp"
#include "mcdrop/backend/cpu/winograd/tiles.hpp"

namespace mcdrop::cpu::winograd {

struct ProductSize {
  Index outputs, inputs, tiles;
};

/// At each point, the sum over input channels: m (outputs, tiles) = u (outputs / W, inputs, W) times v (inputs, tiles).
/// Meanwhile it fetches `lines` into the cache. Twice `inputs` more entries must follow them.
inline void multiply(Index points, Matrices u, Matrices v, ProductSize size, Matrices m,
                     std::span<const float* const> lines) {
  vectorised([=]<int W>() MCDROP_INLINE {
    const Index outputs = size.outputs, inputs = size.inputs, tiles = size.tiles;
    Index fetched = 0;
    for (Index point = 0; point < points; ++point) {
      for_each_tile<W>(tiles, [&]<int Vectors>(Index tile) MCDROP_INLINE {
        for (Index k = 0; k < outputs; k += tile_rows<W>) {
          const float* rows = u[point] + k / W * W * inputs + k % W;
          const auto weight = [rows, line = lines.data() + fetched](int row, Index input) MCDROP_INLINE {
            if (row == 0) __builtin_prefetch(line[input], 0, 2);
            return rows[input * W + row];
          };
          with_constant<1, tile_rows<W>>(outputs - k, [&]<int Rows>() MCDROP_INLINE {
            multiply_tile<W, Rows, Vectors>(weight, v[point] + tile, inputs, tiles, m[point] + k * tiles + tile);
          });
          if (fetched < std::ssize(lines)) fetched += inputs;
        }
      });
    }
  });
}

}  // namespace mcdrop::cpu::winograd
