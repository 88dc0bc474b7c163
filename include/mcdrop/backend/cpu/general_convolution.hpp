#pragma once

// Any convolution: the live channels and their weights are gathered into dense arrays for oneDNN.

#include <algorithm>
#include <functional>

#include "mcdrop/backend/cpu/flat_values.hpp"
#include "mcdrop/backend/cpu/onednn.hpp"
#include "mcdrop/backend/cpu/pointwise.hpp"

namespace mcdrop::cpu {

/// Each count of channels needs a primitive of its own, so counts that vary with the masks are rounded up.
inline Index padded_count(Index live, Index all) { return std::min(round_up(std::max<Index>(live, 1), 16), all); }

/// x as one array of `count` channels: the live ones, then zeros.
inline const float* dense_input(const Value<float>& x, Index count) {
  if (x.is_plain()) return x.data();
  const Index floats = x.shape.with_channels(count).size();
  float* dense = scratch<struct DenseInput>(floats);
  const Index live = std::ssize(x.live());
  if (live == x.shape.channels() && flat::applies(x.shape)) return flat::rows_of(x, dense).data();
  if (live < count) std::fill_n(dense, floats, 0.0F);
  gather(Planes(x), dense, count);
  return dense;
}

/// These rows and columns of a weight of `all` (rows, columns), in the top left corner of zeros.
inline const float* dense_weight(const Filter<const float>& filter, const Channels& rows, const Channels& columns,
                                 const Shape& all, const DenseConvolution& problem) {
  if (std::ssize(rows) == all[0] && std::ssize(columns) == all[1]) return filter.weight;
  const Index taps = volume(filter.window.kernel), pitch = problem.x.channels() * taps;
  float* dense = scratch<struct DenseWeight>(problem.y.channels() * pitch);
  std::fill_n(dense, problem.y.channels() * pitch, 0.0F);
  for (Index k = 0; k < std::ssize(rows); ++k) {
    const float* row = filter.weight + rows[k] * all[1] * taps;
    float* to = dense + k * pitch;
    for (const Index column : columns) to = std::copy_n(row + column * taps, taps, to);
  }
  return dense;
}

/// solve(x's shape, x, y's shape, y), on dense arrays with padded counts of channels. The bias is added after it.
inline void on_dense_arrays(const Value<float>& x, const float* bias, const Output<float>& y,
                            const std::function<void(const Shape&, const float*, const Shape&, float*)>& solve) {
  const Index inputs = padded_count(std::ssize(x.live()), x.shape.channels());
  const Index outputs = padded_count(y.planes(), y.shape.channels()), size = y.shape.plane_size();
  const Shape padded = y.shape.with_channels(outputs);
  float* result = outputs == y.planes() ? y.data() : scratch<struct DenseOutput>(padded.size());
  solve(x.shape.with_channels(inputs), dense_input(x, inputs), padded, result);
  if (result == y.data() && !bias) return;

  if (flat::applies(y.shape) && y.planes() == y.shape.channels()) {
    return for_each_plane(y.shape.batch(), 1, outputs, [&]<int W>(Index n, Index) MCDROP_INLINE {
      float* row = y.plane(n, 0);
      generate<W>(row, outputs,
                  [&](Index i) MCDROP_INLINE { return Floats<W>::load(row + i) + Floats<W>::load(bias + i); });
    });
  }

  for_each_plane(y.shape.batch(), y.planes(), size, [&]<int W>(Index n, Index k) MCDROP_INLINE {
    const float* from = result + (n * outputs + k) * size;
    const Floats<W> added = bias ? bias[y.channels[k]] : 0;
    generate<W>(y.plane(n, k), size, [&](Index i) MCDROP_INLINE { return Floats<W>::load(from + i) + added; });
  });
}

inline void convolve_general(const Value<float>& x, const Filter<const float>& filter, const Output<float>& y) {
  on_dense_arrays(x, filter.bias, y, [&](const Shape& from, const float* input, const Shape& to, float* output) {
    const DenseConvolution problem{Direction::forward, from, to, filter.window};
    const Shape all{y.shape.channels(), x.shape.channels()};
    onednn::solve(problem, {input, dense_weight(filter, y.channels, x.live(), all, problem), output});
  });
}

inline void convolve_transposed_general(const Value<float>& x, const Filter<const float>& filter,
                                        const Output<float>& y) {
  on_dense_arrays(x, filter.bias, y, [&](const Shape& from, const float* input, const Shape& to, float* output) {
    const DenseConvolution problem{Direction::backward_data, to, from, filter.window};
    const Shape all{x.shape.channels(), y.shape.channels()};
    onednn::solve(problem, {output, dense_weight(filter, x.live(), y.channels, all, problem), input});
  });
}

}  // namespace mcdrop::cpu
