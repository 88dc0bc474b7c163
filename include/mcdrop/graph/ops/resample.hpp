#pragma once

// Ops that are a linear map along each axis: resizing, padding, and picking elements.

#include <optional>
#include <utility>
#include <vector>

#include "mcdrop/graph/ops/arithmetic.hpp"

namespace mcdrop {
namespace ops {

struct Resample {
  static constexpr auto name = "resample";
  Resampling maps;

  static Traits traits() { return {.view_inputs = 1, .channelwise = true}; }

  Shape shape(const Shape& x) const {
    if (x.spatial_rank() == 0 || x.extent() != Extent{maps[0].inputs(), maps[1].inputs(), maps[2].inputs()}) {
      fail<ShapeError>("resample: expected spatial axes that fit the maps, got shape ", x);
    }
    return x.with_extent({maps[0].outputs(), maps[1].outputs(), maps[2].outputs()});
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    const auto y = step.bounded(step.allocate(step.input(0).live()));
    B::resample(step.input(0), maps, y);
    return y.value();
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    const auto dx = step.allocate_gradient(0);
    B::resample(step.gradient, {maps[0].transposed(), maps[1].transposed(), maps[2].transposed()}, dx);
    step.pass_back(0, dx.value());
  }
};

}  // namespace ops

/// Applies map_for(axis, size) along each spatial axis. The axes are those of an Extent: the last is number 2.
template <Variable V, class MapFor>
V resample(const V& x, MapFor map_for) {
  const Shape shape = x.shape();
  const auto along = [&](int axis) {
    return axis < 3 - shape.spatial_rank() ? AxisMap::identity(1) : AxisMap(map_for(axis, shape.extent()[axis]));
  };
  return record(ops::Resample{{along(0), along(1), along(2)}}, x);
}

/// Applies a map along any one axis.
template <Variable V>
V map_axis(const V& x, Index axis, const AxisMap& map) {
  const Shape shape = x.shape();
  axis = shape.axis(axis);
  const Shape parts = around(shape, axis, axis);
  const bool last = parts.rank() == 2;
  const V planes = reshape(x, last ? Shape{parts[0], 1, parts[1]} : Shape{parts[0], 1, parts[1], parts[2]});
  const V mapped =
      resample(planes, [&](int i, Index size) { return i == (last ? 2 : 1) ? map : AxisMap::identity(size); });
  return reshape(mapped, shape.with(axis, map.outputs()));
}

/// The elements at these indices along an axis.
template <Variable V>
V gather(const V& x, Index axis, const std::vector<Index>& indices) {
  const Index size = x.shape()[x.shape().axis(axis)];
  return map_axis(x, axis, AxisMap::picking(size, std::ssize(indices), [&](Index i) { return indices[i]; }));
}

/// The elements begin, begin + step, ... below `end` along an axis.
template <Variable V>
V slice(const V& x, Index axis, Index begin, Index end, Index step = 1) {
  axis = x.shape().axis(axis);
  const Index size = x.shape()[axis];
  if (begin < 0 || begin >= end || end > size || step < 1) {
    fail<ShapeError>("slice: cannot take ", begin, " to ", end, " by ", step, " along axis ", axis, " of shape ",
                     x.shape());
  }
  if (step == 1 && end - begin == size) return x;
  if (step == 1 && axis == 1) return channels(x, begin, end - begin);
  return map_axis(x, axis,
                  AxisMap::picking(size, (end - begin - 1) / step + 1, [&](Index i) { return begin + i * step; }));
}

/// Resizes x to the spatial size of `like`.
template <Variable V>
V resize(const V& x, const Shape& like, Interpolation method = Interpolation::linear) {
  if (like.rank() != x.shape().rank()) fail<ShapeError>("resize: cannot size shape ", x.shape(), " like ", like);
  if (like.extent() == x.shape().extent()) return x;
  return resample(x, [&](int axis, Index size) { return interpolation_map(method, size, like.extent()[axis]); });
}

/// Adds samples before and after each spatial axis. A negative number crops.
template <Variable V>
V pad(const V& x, const PerAxis& before, const PerAxis& after, Padding mode = Padding::zeros) {
  const Extent first = before.extent(x.shape().spatial_rank(), 0), last = after.extent(x.shape().spatial_rank(), 0);
  if (first == Extent{} && last == Extent{}) return x;
  return resample(x, [&](int axis, Index size) { return padding_map(mode, size, first[axis], last[axis]); });
}

}  // namespace mcdrop
