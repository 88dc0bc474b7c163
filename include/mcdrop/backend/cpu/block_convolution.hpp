#pragma once

// A transposed convolution whose stride is its kernel: each input position becomes a block of its own in the output.
// That is one matrix product, with a row for each output channel and tap.

#include <algorithm>
#include <vector>

#include "mcdrop/backend/cpu/kernel.hpp"
#include "mcdrop/backend/cpu/register_tile.hpp"
#include "mcdrop/backend/geometry.hpp"

namespace mcdrop::cpu {

class BlockConvolution {
 public:
  static bool applies(const Window& window, const Shape& x, const Shape& y) {
    return window.kernel == window.stride && window.padding == Extent{} && window.kernel[2] == 2 &&
           y.plane_size() == x.plane_size() * volume(window.kernel);
  }

  BlockConvolution(const Value<float>& x, const Filter<const float>& filter, const Output<float>& y)
      : x_(x), filter_(filter), y_(y) {}

  void run() const {
    const float* weights = pack_weights();
    const Index size = x_.shape().plane_size(), steps = x_.count();
    for_each_plane(y_.shape.batch(), divide_up(size, chunk), chunk * rows_, [&]<int W>(Index n, Index i) MCDROP_INLINE {
      const Index first = i * chunk, count = std::min(chunk, size - first), columns = round_up(count, W);
      float* data = scratch<struct BlockInputs>(steps * chunk);
      float* result = scratch<struct BlockOutputs>(round_up(rows_, group) * chunk);
      for (Index c = 0; c < steps; ++c) {
        const Reader<W> in(x_(n, c));
        for (Index j = 0; j < columns; j += W) in(first + j).store(data + c * chunk + j);
      }
      for_each_tile<W>(columns, [&]<int Vectors>(Index j) MCDROP_INLINE {
        for (Index k = 0; k < rows_; k += tile_rows<W>) {
          const auto weight = [rows = weights + k / group * group * steps + k % group](int row, Index step)
                                  MCDROP_INLINE { return rows[step * group + row]; };
          multiply_tile<W, tile_rows<W>, Vectors>(weight, data + j, steps, chunk, result + k * chunk + j);
        }
      });
      spread<W>(result, n, first, count);
    });
  }

 private:
  static constexpr Index chunk = 96;  // Positions at a time.
  static constexpr Index group = tile_rows<max_width>;

  /// (rows / group, live inputs, group)
  const float* pack_weights() const {
    const Index steps = x_.count(), pitch = y_.shape.channels() * taps_;
    float* packed = scratch<struct BlockWeights>(round_up(rows_, group) * steps);
    float* to = packed;
    for (Index first = 0; first < rows_; first += group) {
      std::array<Index, group> columns{};
      for (Index row = first; row < std::min(first + group, rows_); ++row) {
        columns[row - first] = y_.channels[row / taps_] * taps_ + row % taps_;
      }
      for (const Index input : x_.channels()) {
        for (const Index column : columns) *to++ = filter_.weight[input * pitch + column];
      }
    }
    return packed;
  }

  /// Interleaves the taps of `count` positions from `first` on, one stretch of an input row at a time.
  template <int W>
  MCDROP_INLINE void spread(const float* result, Index n, Index first, Index count) const {
    const Extent from = x_.shape().extent(), to = y_.shape.extent(), kernel = filter_.window.kernel;
    for (Index done = 0; done < count;) {
      const Index column = (first + done) % from[2], line = (first + done) / from[2];
      const Index length = std::min(from[2] - column, count - done);
      const Index corner = (line / from[1] * kernel[0] * to[1] + line % from[1] * kernel[1]) * to[2] + 2 * column;
      const float* even = result + done;
      for (Index k = 0; k < y_.planes(); ++k) {
        const Floats<W> bias = filter_.bias ? filter_.bias[y_.channels[k]] : 0;
        for (Index dz = 0; dz < kernel[0]; ++dz) {
          for (Index dy = 0; dy < kernel[1]; ++dy, even += 2 * chunk) {
            float* out = y_.plane(n, k) + corner + (dz * to[1] + dy) * to[2];
            for (Index i = 0; i < length; i += W) {
              store_pair(zip(Floats<W>::load(even + i) + bias, Floats<W>::load(even + chunk + i) + bias), out + 2 * i,
                         2 * (length - i));
            }
          }
        }
      }
      done += length;
    }
  }

  Planes x_;
  Filter<const float> filter_;
  const Output<float>& y_;
  Index taps_ = volume(filter_.window.kernel), rows_ = y_.planes() * taps_;
};

}  // namespace mcdrop::cpu
