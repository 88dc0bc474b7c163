#pragma once

// Maxima, averages and sums, over sliding windows and over whole axes.

#include <algorithm>
#include <optional>

#include "mcdrop/graph/ops/resample.hpp"

namespace mcdrop {

struct PoolOptions {
  PerAxis kernel = 2;
  std::optional<PerAxis> stride{};  ///< The stride is the kernel unless it is given.
  PerAxis padding = 0, dilation = 1;
  bool ceil_mode = false;     ///< Rounds the output's size up, so that a partial window counts too.
  bool count_padding = true;  ///< An average counts the padding as zeros.
};

namespace ops {

struct Pool {
  static constexpr auto name = "pool";
  Pooling pooling;

  static Traits traits() { return {.view_inputs = 1, .channelwise = true}; }

  Shape shape(const Shape& x) const {
    if (x.spatial_rank() == 0) fail<ShapeError>("pool: expected spatial axes, got shape ", x);
    return pooling.window.output("pool", x);
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    const auto y = step.bounded(step.allocate(step.input(0).live()));
    B::pool(step.input(0), pooling, y);
    return y.value();
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    const auto dx = step.allocate_gradient(0);
    B::pool_gradient(step.input(0), pooling, step.gradient, dx);
    step.pass_back(0, dx.value());
  }
};

}  // namespace ops

namespace detail {

/// The samples first, first + step, ... of one window along one axis, and what their sum is divided by.
struct PooledSamples {
  Index first, count, step, divisor;
};

/// Pools over irregular windows, which window(axis, output) describes. An average is then a linear map. For a maximum,
/// the windows are first copied side by side, each padded to a common length with its last sample.
template <Variable V, class WindowAt>
V pool_any(const V& x, Reduction reduction, const Extent& outputs, WindowAt window) {
  if (reduction != Reduction::maximum) {
    return resample(x, [&](int axis, Index size) {
      return AxisMap(size, outputs[axis], [&](Index output, auto add) {
        const auto [first, count, step, divisor] = window(axis, output);
        const double weight = reduction == Reduction::sum ? 1 : 1 / static_cast<double>(divisor);
        for (Index i = 0; i < count; ++i) add(first + i * step, weight);
      });
    });
  }
  Extent longest{1, 1, 1};
  const V laid_out = resample(x, [&](int axis, Index size) {
    for (Index i = 0; i < outputs[axis]; ++i) longest[axis] = std::max(longest[axis], window(axis, i).count);
    return AxisMap::picking(size, outputs[axis] * longest[axis], [&](Index i) {
      const PooledSamples samples = window(axis, i / longest[axis]);
      return samples.first + std::min(i % longest[axis], samples.count - 1) * samples.step;
    });
  });
  return record(ops::Pool{{reduction, {longest, longest}}}, laid_out);
}

}  // namespace detail

/// Pooling with all of PyTorch's options.
template <Variable V>
V pool_with(const V& x, Reduction reduction, const PoolOptions& options) {
  const Index rank = x.shape().spatial_rank();
  const Window window{options.kernel.extent(rank, 1), options.stride.value_or(options.kernel).extent(rank, 1),
                      options.padding.extent(rank, 0), options.dilation.extent(rank, 1)};
  window.check("pool");
  const Extent size = x.shape().extent();
  Extent outputs{};
  bool regular = window.is_basic();
  for (int axis = 0; axis < 3; ++axis) {
    const Index stride = window.stride[axis], padding = window.padding[axis];
    if (2 * padding > window.kernel[axis]) {
      fail<ArgumentError>("pool: expected padding of at most half the kernel ", window.kernel[axis], ", got ", padding);
    }
    const Index room = size[axis] + 2 * padding - window.span(axis);
    outputs[axis] = (room + (options.ceil_mode ? stride - 1 : 0) + stride) / stride;
    if (options.ceil_mode && (outputs[axis] - 1) * stride >= size[axis] + padding) --outputs[axis];
    regular &= outputs[axis] == (room + stride) / stride && (options.count_padding || padding == 0);
  }
  if (regular) return record(ops::Pool{{reduction, window}}, x);
  return detail::pool_any(x, reduction, outputs, [&](int axis, Index output) {
    const Index step = window.dilation[axis], start = output * window.stride[axis] - window.padding[axis];
    const auto taps_below = [&](Index end) {
      return std::clamp<Index>(divide_up(end - start, step), 0, window.kernel[axis]);
    };
    const Index skipped = taps_below(0), count = taps_below(size[axis]) - skipped;
    const Index divisor = options.count_padding ? taps_below(size[axis] + window.padding[axis]) : count;
    return detail::PooledSamples{start + skipped * step, count, step, divisor};
  });
}

/// The stride is the kernel unless it is given. A remainder that fills no window is left out.
template <Variable V>
V pool(const V& x, Reduction reduction, const PerAxis& kernel, const std::optional<PerAxis>& stride = {},
       const PerAxis& padding = 0) {
  return pool_with(x, reduction, {kernel, stride, padding});
}

/// The maximum, the average or the sum over the axes from `first` to `last`, which stay with size 1. With those axes as
/// the rows of an image it is a pooling, so a back end needs nothing new.
template <Variable V>
V reduce(const V& x, Reduction reduction, Index first, Index last) {
  Shape shape = x.shape();
  first = shape.axis(first), last = shape.axis(last);
  const Shape parts = around(shape, first, last);
  const Index planes = first == 2 ? shape.channels() : 1, examples = parts[0] / planes;  // Channels stay channels.
  for (Index axis = first; axis <= last; ++axis) shape = shape.with(axis, 1);
  const Shape image =
      parts.rank() == 2 ? Shape{examples, planes, 1, parts[1]} : Shape{examples, planes, parts[1], parts[2]};
  const Extent kernel = parts.rank() == 2 ? Extent{1, 1, parts[1]} : Extent{1, parts[1], 1};
  return reshape(record(ops::Pool{{reduction, {kernel, kernel}}}, reshape(x, image)), shape);
}

// clang-format off
/// These three reduce along one axis, which stays with size 1.
template <Variable V> V mean(const V& x, Index axis) { return reduce(x, Reduction::average, axis, axis); }
template <Variable V> V sum(const V& x, Index axis) { return reduce(x, Reduction::sum, axis, axis); }
template <Variable V> V max(const V& x, Index axis) { return reduce(x, Reduction::maximum, axis, axis); }
// clang-format on

/// Pools to a given spatial size, over windows that cover the input as evenly as they can.
template <Variable V>
V adaptive_pool(const V& x, Reduction reduction, const PerAxis& size) {
  const Extent from = x.shape().extent(), to = size.extent(x.shape().spatial_rank(), 1);
  if (to == from) return x;
  if (to == Extent{1, 1, 1}) return reduce(x, reduction, 2, -1);
  return detail::pool_any(x, reduction, to, [&](int axis, Index output) {
    const Index first = output * from[axis] / to[axis], count = divide_up((output + 1) * from[axis], to[axis]) - first;
    return detail::PooledSamples{first, count, 1, count};
  });
}

}  // namespace mcdrop
