#pragma once

// A convolution, or a linear layer, over few positions. The weights are then the bulk of the data, and it costs more
// to transform or repack them than to use them, so this reads them where they lie. Vectors run along the positions.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "mcdrop/backend/cpu/flat_values.hpp"
#include "mcdrop/backend/cpu/register_tile.hpp"
#include "mcdrop/backend/host/loops.hpp"

namespace mcdrop::cpu {

inline bool is_small(const Window& window, const Shape& x, const Shape& y) {
  const Index positions = x.batch() * x.plane_size();
  return window.is_basic() && x.extent() == y.extent() && window.stride == Window{}.stride && positions <= 128 &&
         (x.spatial_rank() > 0 || positions >= 8);
}

/// A row of `pitch` floats for each live channel and tap: what that tap sees from each position of each example.
inline const float* unfold(const Value<float>& x, const Window& window, Index pitch) {
  const Index examples = x.shape.batch(), size = x.shape.plane_size(), taps = volume(window.kernel);
  const Index live = std::ssize(x.live());
  float* rows = scratch<struct Unfolded>(live * taps * pitch);
  if (flat::applies(x.shape) && live == x.shape.channels()) {
    transpose({flat::rows_of(x, scratch<struct Features>(x.shape.size())).data(), live}, examples, live, {rows, pitch});
    return rows;
  }

  // A tap sees the batch's samples shifted, except where it looks outside its example.
  std::vector<Index> shifts(taps);
  std::vector<std::uint32_t> inside(taps * pitch);
  host::for_each_product(window, x.shape, x.shape, [&](Index out, Index in, Index tap) {
    shifts[tap] = in - out;
    for (Index n = 0; n < examples; ++n) inside[tap * pitch + n * size + out] = ~0U;
  });
  const Planes planes(x);
  float* samples = scratch<struct Samples>((live + 2) * pitch) + pitch;
  vectorised([&]<int W>() MCDROP_INLINE {
    for (Index c = 0; c < live; ++c) {
      for (Index n = 0; n < examples; ++n) generate<W>(samples + c * pitch + n * size, size, Reader<W>(planes(n, c)));
    }
    float* row = rows;
    for (Index c = 0; c < live; ++c) {
      for (Index tap = 0; tap < taps; ++tap, row += pitch) {
        const float* shifted = samples + c * pitch + shifts[tap];
        for (Index i = 0; i < pitch; i += W)
          Floats<W>::load(shifted + i).masked(&inside[tap * pitch + i]).store(row + i);
      }
    }
  });
  return rows;
}

inline void convolve_small(const Value<float>& x, const Filter<const float>& filter, const Output<float>& y) {
  const Index examples = y.shape.batch(), size = y.shape.plane_size(), taps = volume(filter.window.kernel);
  const Index pitch = round_up(examples * size, vector_width()), outputs = y.planes();
  std::vector<Index> columns;  // The weight's column for each row of the unfolded input.
  for (const Index channel : x.live()) {
    for (Index tap = 0; tap < taps; ++tap) columns.push_back(channel * taps + tap);
  }
  const float* data = unfold(x, filter.window, pitch);

  constexpr Index group = tile_rows<max_width>;
  const Index steps = std::ssize(columns), row_length = x.shape.channels() * taps;
  float* result = scratch<struct Folded>(round_up(outputs, group) * pitch);
  for_each_plane(1, divide_up(outputs, group), steps * pitch, [&]<int W>(Index, Index g) MCDROP_INLINE {
    for (Index k = g * group; k < std::min((g + 1) * group, outputs); k += tile_rows<W>) {
      const auto rows = unrolled<tile_rows<W>>([&](Index row) MCDROP_INLINE {
        return filter.weight + y.channels[std::min(k + row, outputs - 1)] * row_length;
      });
      const auto weight = [rows, column = columns.data()](int row, Index step)
                              MCDROP_INLINE { return rows[row][column[step]]; };
      for_each_tile<W>(pitch, [&]<int Vectors>(Index i) MCDROP_INLINE {
        multiply_tile<W, tile_rows<W>, Vectors>(weight, data + i, steps, pitch, result + k * pitch + i);
      });
    }
    for (Index k = g * group; k < std::min((g + 1) * group, outputs); ++k) {
      float* row = result + k * pitch;
      const Floats<W> bias = filter.bias ? filter.bias[y.channels[k]] : 0;
      generate<W>(row, pitch, [&](Index i) MCDROP_INLINE { return Floats<W>::load(row + i) + bias; });
      for (Index n = 0; size > 1 && n < examples; ++n) std::copy_n(row + n * size, size, y.plane(n, k));
    }
  });
  if (size == 1) transpose({result, pitch}, outputs, examples, {y.data(), outputs});
}

}  // namespace mcdrop::cpu
