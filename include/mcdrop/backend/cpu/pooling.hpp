#pragma once

// Pooling in two steps: across the rows under a window, with vectors, and then along the row.

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "mcdrop/backend/cpu/masks.hpp"
#include "mcdrop/backend/cpu/summary.hpp"
#include "mcdrop/backend/host/loops.hpp"

namespace mcdrop::cpu {

/// For each row of the output, where the input rows under its window start.
class PooledRows {
 public:
  PooledRows(Window window, const Shape& x, const Shape& y) {
    const Extent from = x.extent(), to = y.extent();
    window.kernel[2] = window.stride[2] = 1;
    window.padding[2] = 0;
    host::for_each_position({to[0], to[1], 1}, [&](const Extent& position, Index) {
      host::for_each_tap(window, from, position, [&](Index start, Index) { starts_.push_back(start); });
      ends_.push_back(starts_.size());
    });
  }

  Index count() const { return std::ssize(ends_) - 1; }
  std::span<const Index> operator[](Index row) const { return {&starts_[ends_[row]], ends_[row + 1] - ends_[row]}; }

 private:
  std::vector<Index> starts_;
  std::vector<std::size_t> ends_{0};
};

/// Whether the windows along a row are `width` wide and lie side by side.
inline bool tiles_rows(const Window& window, Index width) {
  return window.kernel[2] == width && window.stride[2] == width && window.padding[2] == 0;
}

/// The maximum or the sum over rows, from `column` on.
template <int W>
MCDROP_INLINE inline Floats<W> across_rows(const Reader<W>& in, std::span<const Index> starts, Index column,
                                           bool maximum) {
  Floats<W> result = in(starts[0] + column);
  for (const Index start : starts.subspan(1)) {
    result = maximum ? max_or_nan(result, in(start + column)) : result + in(start + column);
  }
  return result;
}

/// The maximum or the sum of `count` floats. Long sums are kept in double, so that they do not drift.
template <int W>
MCDROP_INLINE inline double along_row(const float* x, Index count, bool maximum) {
  constexpr Index together = 4;
  const auto greater = [](const auto& a, const auto& b) MCDROP_INLINE { return max_or_nan(a, b); };
  double result = maximum ? x[0] : 0;
  const auto take = [&](double next) MCDROP_INLINE {
    result = !maximum ? result + next : next > result || std::isnan(next) ? next : result;
  };
  Index i = 0;
  for (; i + together * W <= count; i += together * W) {
    const auto [a, b, c, d] = load_registers<W, together>(x + i, W);
    take(maximum ? greater(greater(a, b), greater(c, d)).fold(greater) : ((a + b) + (c + d)).sum());
  }
  for (; i < count; ++i) take(x[i]);
  return result;
}

inline void pool(const Value<float>& x, const Pooling& pooling, const Output<float>& y) {
  const MaskedPlanes planes(x);
  const Window& window = pooling.window;
  const PooledRows rows(window, x.shape, y.shape);
  const Index size = x.shape.plane_size(), length = x.shape.extent()[2], width = y.shape.extent()[2];
  const bool maximum = pooling.reduction == Reduction::maximum;
  const bool pairs = tiles_rows(window, 2), singles = tiles_rows(window, 1);
  const auto divisor = static_cast<float>(pooling.divisor());

  for_each_plane(planes, [=, &planes, &rows, &y]<int W>(Index n, Index k) MCDROP_INLINE {
    const Reader<W> in(planes(n, k).unmasked(size));
    float* out = y.plane(n, k);
    for (Index row = 0; row < rows.count(); ++row, out += width) {
      const auto reduced = [&, starts = rows[row]](Index i)
                               MCDROP_INLINE { return across_rows(in, starts, i, maximum); };
      if (pairs || singles) {
        generate<W>(out, width, [&](Index i) MCDROP_INLINE {
          if (singles) return reduced(i) / divisor;
          const auto [even, odd] = unzip(reduced(2 * i), reduced(2 * i + W));
          return maximum ? max_or_nan(even, odd) : (even + odd) / divisor;
        });
        continue;
      }
      float* line = scratch<PooledRows>(length);
      generate<W>(line, length, reduced);
      for (Index i = 0; i < width; ++i) {
        const Index first = i * window.stride[2] - window.padding[2], begin = std::max<Index>(first, 0);
        out[i] = static_cast<float>(
                     along_row<W>(line + begin, std::min(first + window.kernel[2], length) - begin, maximum)) /
                 divisor;
      }
    }
    if (y.ranges) summarise_plane(y, n, k);
  });
}

/// Whether the vector kernel for the gradient applies: the windows do not overlap, and are one or two columns wide.
inline bool has_pool_gradient(const Window& window) {
  return window.kernel == window.stride && window.padding == Extent{} && window.kernel[2] <= 2;
}

/// Every channel of x is live. Of equal maxima, the first takes the gradient.
inline void pool_gradient(const Value<float>& x, const Pooling& pooling, const Value<float>& dy,
                          const Output<float>& dx) {
  const Planes planes(x), gradients(dy);
  const PooledRows rows(pooling.window, x.shape, dy.shape);
  const Index width = dy.shape.extent()[2], step = pooling.window.kernel[2], taps = volume(pooling.window.kernel);
  const bool maximum = pooling.reduction == Reduction::maximum;

  for_each_plane(planes, [&]<int W>(Index n, Index k) MCDROP_INLINE {
    using F = Floats<W>;
    const Reader<W> in(planes(n, k));
    float* out = dx.plane(n, k);
    if (x.shape.plane_size() != taps * dy.shape.plane_size()) std::fill_n(out, x.shape.plane_size(), 0.0F);
    const auto taps_at = [&](Index i) MCDROP_INLINE {
      return step == 2 ? unzip(in(i), in(i + W)) : Registers<W, 2>{in(i), in(i)};
    };
    for (Index row = 0; row < rows.count(); ++row) {
      for_each_vector<W>(width, [&](Index column, Index lanes) MCDROP_INLINE {
        F greatest = -std::numeric_limits<float>::infinity();
        for (const Index start : rows[row]) {
          const auto [left, right] = taps_at(start + step * column);
          greatest = max(greatest, max(left, right));
        }
        F rest = F::load(gradients(n, k).data + row * width + column);
        const auto take = [&](const F& input) MCDROP_INLINE {
          if (!maximum) return rest * (1 / static_cast<float>(pooling.divisor()));
          const F taken = if_greater(greatest, input, 0.0F, rest);
          rest = rest - taken;
          return taken;
        };
        for (const Index start : rows[row]) {
          const auto [left, right] = taps_at(start + step * column);
          const F first = take(left);
          step == 2 ? store_pair(zip(first, take(right)), out + start + 2 * column, 2 * lanes)
                    : first.store(out + start + column, lanes);
        }
      });
    }
  });
}

}  // namespace mcdrop::cpu
