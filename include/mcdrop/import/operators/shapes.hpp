#pragma once

// Ops that keep every element, and change the axes or repeat along them.

#include <algorithm>
#include <numeric>
#include <vector>

#include "mcdrop/import/operators/reductions.hpp"

namespace mcdrop::imported {

/// The shape with `sizes` in place of its axes from `first` up to, but without, `end`. One size may be -1, for what is
/// left.
inline Shape with_axes(const Shape& shape, Index first, Index end, std::vector<Index> sizes) {
  if (const auto open = std::ranges::find(sizes, -1); open != sizes.end()) {
    *open = 1;
    *open = shape.size_of(first, end) / std::max<Index>(Shape(sizes).size(), 1);
  }
  sizes.insert(sizes.begin(), shape.dims().begin(), shape.dims().begin() + first);
  sizes.insert(sizes.end(), shape.dims().begin() + end, shape.dims().end());
  return Shape(sizes);
}

/// x with a new axis of size 1, which has the number `axis` in the result.
template <Variable V>
V unsqueezed(const V& x, Index axis) {
  axis = with_rank(x.shape(), x.shape().rank() + 1).axis(axis);
  return reshape(x, with_axes(x.shape(), axis, axis, {1}));
}

/// x with its axis `from` as its axis `to`, and the others in their order.
template <Variable V>
V moved_axis(const V& x, Index from, Index to) {
  std::vector<Index> order;
  for (Index axis = 0; axis < x.shape().rank(); ++axis) {
    if (axis != from) order.push_back(axis);
  }
  order.insert(order.begin() + to, from);
  return permute(x, order);
}

/// Repeats an axis as a whole, or each of its elements.
template <Variable V>
V repeated(const V& x, Index axis, Index times, bool each) {
  const Shape shape = x.shape();
  if (times == 1) return x;
  const Index split = each ? axis + 1 : axis;
  const Shape rows{shape.size_of(0, split), 1, shape.size_of(split, shape.rank())};
  return reshape(expand(reshape(x, rows), rows.with(1, times)), shape.with(axis, Shape{shape[axis], times}.size()));
}

/// Moves channels into blocks of `factor` by `factor` pixels, or back.
template <Variable V>
V shuffled_pixels(const V& x, Index factor, bool back) {
  const Shape shape = x.shape();
  if (shape.rank() != 4 || factor < 1) fail<ShapeError>("expected images and a positive factor, got shape ", shape);
  const Index n = shape[0], c = shape[1], h = shape[2], w = shape[3], area = factor * factor;
  if (back) {
    const V blocks = permute(reshape(x, {n, c, h / factor, factor, w / factor, factor}), {0, 1, 3, 5, 2, 4});
    return reshape(blocks, {n, c * area, h / factor, w / factor});
  }
  const V blocks = permute(reshape(x, {n, c / area, factor, factor, h, w}), {0, 1, 4, 2, 5, 3});
  return reshape(blocks, {n, c / area, h * factor, w * factor});
}

template <Variable V>
void add_shape_operators(Table<V>& table) {
  using In = const Call<V>&;
  using Out = Result<V>;

  table.add("view _unsafe_view reshape", "input size shape", [](In call) -> Out {
    const V x = call.input();
    return reshape(x, with_axes(x.shape(), 0, x.shape().rank(), call.integers(call.has("size") ? "size" : "shape")));
  });
  table.add("view_as reshape_as", "input other",
            [](In call) -> Out { return reshape(call.input(), call.tensor("other").shape()); });
  table.add("flatten", "input start_dim end_dim", [](In call) -> Out {
    const Shape shape = with_rank(call.input().shape(), 1);
    const Index first = shape.axis(call.integer("start_dim", 0)), last = shape.axis(call.integer("end_dim", -1));
    return reshape(call.input(), with_axes(shape, first, std::max(first, last) + 1, {-1}));
  });
  table.add("unflatten", "input dim sizes", [](In call) -> Out {
    const V x = call.input();
    const Index axis = x.shape().axis(call.integer("dim"));
    return reshape(x, with_axes(x.shape(), axis, axis + 1, call.integers("sizes")));
  });
  // Unlike PyTorch's, it takes away exactly these axes, so that the rank of the result never depends on sizes.
  table.add("squeeze", "input dim", [](In call) -> Out {
    const V x = call.input();
    std::vector<Index> axes = call.integers("dim");
    for (Index& axis : axes) axis = x.shape().axis(axis);
    return reshape(x, without_axes(x.shape(), axes));
  });
  table.add("unsqueeze", "input dim", [](In call) -> Out { return unsqueezed(call.input(), call.integer("dim")); });

  table.add("permute", "input dims", [](In call) -> Out { return permute(call.input(), call.integers("dims")); });
  table.add("transpose swapdims t mT", "input dim0 dim1", [](In call) -> Out {
    const V x = call.input();
    return x.shape().rank() < 2 ? x : transpose(x, call.integer("dim0", -2), call.integer("dim1", -1));
  });
  table.add("movedim moveaxis", "input source destination", [](In call) -> Out {
    const Shape shape = call.input().shape();
    const std::vector<Index> from = call.integers("source"), to = call.integers("destination");
    std::vector<Index> order(shape.rank(), -1);
    for (std::size_t i = 0; i < std::min(from.size(), to.size()); ++i) order[shape.axis(to[i])] = shape.axis(from[i]);
    for (Index axis = 0; axis < shape.rank(); ++axis) {
      const auto free = std::ranges::find(order, -1);
      if (std::ranges::count(order, axis) == 0 && free != order.end()) *free = axis;
    }
    return permute(call.input(), order);
  });
  table.add("pixel_shuffle", "input upscale_factor",
            [](In call) -> Out { return shuffled_pixels(call.input(), call.integer("upscale_factor"), false); });
  table.add("pixel_unshuffle", "input downscale_factor",
            [](In call) -> Out { return shuffled_pixels(call.input(), call.integer("downscale_factor"), true); });

  table.add("expand broadcast_to", "input size", [](In call) -> Out {
    std::vector<Index> sizes = call.integers("size");
    const Shape own = with_rank(call.input().shape(), std::ssize(sizes));
    for (Index axis = 0; axis < std::ssize(sizes); ++axis) sizes[axis] = sizes[axis] == -1 ? own[axis] : sizes[axis];
    return expand(call.input(), Shape(sizes));
  });
  table.add("expand_as", "input other",
            [](In call) -> Out { return expand(call.input(), call.tensor("other").shape()); });
  table.add("repeat tile", "input repeats dims", [](In call) -> Out {
    V x = call.input();
    const Shape times = with_rank(Shape(call.made_sizes(call.has("dims") ? "dims" : "repeats")), x.shape().rank());
    x = reshape(x, with_rank(x.shape(), times.rank()));
    for (Index axis = 0; axis < times.rank(); ++axis) x = repeated(x, axis, times[axis], false);
    return x;
  });
  table.add("repeat_interleave", "input repeats dim", [](In call) -> Out {
    const V x = call.input();
    return repeated(x, x.shape().axis(call.integer("dim")), call.integer("repeats"), true);
  });
  // `copy` and `fill` give the contents of a tensor after it has been written in place.
  table.add("copy fill", "input src value", [](In call) -> Out {
    return expand(call.tensor(call.has("src") ? "src" : "value"), call.input().shape());
  });
}

}  // namespace mcdrop::imported
