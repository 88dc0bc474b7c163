#pragma once

// Ops that take parts of a tensor along an axis, or join tensors.

#include <algorithm>
#include <span>
#include <vector>

#include "mcdrop/import/operators/shapes.hpp"

namespace mcdrop::imported {

/// One of a slice's bounds as Python takes it: from the end if it is negative, and never outside the axis.
template <Variable V>
Index slice_bound(const Call<V>& call, std::string_view name, Index size, Index otherwise) {
  if (!call.has(name)) return otherwise;
  const auto length = static_cast<double>(size), given = std::clamp(call.size_number(name), -length, length);
  const Index bound = Call<V>::whole(given, name);
  return bound < 0 ? bound + size : bound;
}

/// An index that may count from the end.
inline Index position(Index index, Index size) {
  if (index < -size || index >= size) fail<ShapeError>("expected an index into ", size, " elements, got ", index);
  return index < 0 ? index + size : index;
}

/// x with `part` in place of its elements from `begin` on along an axis.
template <Variable V>
V replaced(const V& x, Index axis, Index begin, const V& part) {
  const Index end = begin + part.shape()[axis], size = x.shape()[axis];
  if (end > size || part.shape().with(axis, size) != x.shape()) {
    fail<ShapeError>("cannot write shape ", part.shape(), " into shape ", x.shape());
  }
  const V front = begin == 0 ? part : concatenate(slice(x, axis, 0, begin), part, axis);
  return end == size ? front : concatenate(front, slice(x, axis, end, size), axis);
}

/// Parts of these lengths along an axis, over and over until it ends. The last may be shorter.
template <Variable V>
std::vector<V> parts_of(const V& x, Index axis, const std::vector<Index>& lengths) {
  const Index size = x.shape()[axis];
  if (lengths.empty()) fail<ArgumentError>("expected the lengths of the parts");
  std::vector<V> parts;
  for (Index begin = 0; begin < size; begin += parts.back().shape()[axis]) {
    if (std::ssize(parts) == Limits::list_length) fail<ShapeError>("expected at most ", parts.size(), " parts");
    parts.push_back(slice(x, axis, begin, std::min(begin + lengths[parts.size() % lengths.size()], size)));
  }
  return parts;
}

/// Sliding windows along an axis of `size` elements, one window after another.
inline AxisMap windows_along(Index size, Index length, Index step, Index dilation = 1) {
  const Index room = size - (length - 1) * dilation - 1;
  if (length < 1 || step < 1 || dilation < 1 || room < 0) {
    fail<ShapeError>("cannot take windows of ", length, " by steps of ", step, " from ", size, " elements");
  }
  return AxisMap::picking(size, (room / step + 1) * length,
                          [=](Index i) { return i / length * step + i % length * dilation; });
}

/// PyTorch's `unfold` of images into columns of patches, or its `fold`, which adds such patches up again.
template <Variable V>
V patches(const Call<V>& call, bool folds) {
  const V x = call.input();
  if (x.shape().rank() != (folds ? 3 : 4)) fail<ShapeError>("expected a batch, got shape ", x.shape());
  const auto pair = [&](const char* name) { return PerAxis::of(call.made_sizes(name)).extent(2, 1); };
  const Extent kernel = pair("kernel_size"), padding = pair("padding"),
               size = folds ? pair("output_size") : x.shape().extent();
  const auto map = [&](int axis) {
    return windows_along(size[axis] + 2 * padding[axis], kernel[axis], pair("stride")[axis], pair("dilation")[axis]);
  };
  const Index n = x.shape()[0], rows = map(1).outputs() / kernel[1], columns = map(2).outputs() / kernel[2];
  const Index c = folds ? x.shape()[1] / volume(kernel) : x.shape()[1];
  if (!folds) {
    const PerAxis margins(padding[1], padding[2]);
    const V spread = resample(pad(x, margins, margins), [&](int axis, Index) { return map(axis); });
    const V apart = permute(reshape(spread, {n, c, rows, kernel[1], columns, kernel[2]}), {0, 1, 3, 5, 2, 4});
    return reshape(apart, {n, c * volume(kernel), rows * columns});
  }
  const V apart = permute(reshape(x, {n, c, kernel[1], kernel[2], rows, columns}), {0, 1, 4, 2, 5, 3});
  const V spread = reshape(apart, {n, c, rows * kernel[1], columns * kernel[2]});
  const PerAxis crop(-padding[1], -padding[2]);
  return pad(resample(spread, [&](int axis, Index) { return map(axis).transposed(); }), crop, crop);
}

template <Variable V>
void add_part_operators(Table<V>& table) {
  using In = const Call<V>&;
  using Out = Result<V>;

  table.add("slice slice_scatter", "input src dim start end step", [](In call) -> Out {
    const V x = call.input();
    const Index axis = x.shape().axis(call.integer("dim", 0)), size = x.shape()[axis], step = call.integer("step", 1);
    const Index begin = slice_bound(call, "start", size, 0), end = slice_bound(call, "end", size, size);
    if (!call.has("src")) return slice(x, axis, begin, end, step);
    const V part = call.tensor("src");
    if (step == 1) return replaced(x, axis, begin, part);
    if (step < 1 || begin >= end) fail<ShapeError>("cannot write from ", begin, " to ", end, " by ", step);
    const AxisMap spread =
        AxisMap::picking(size, divide_up(end - begin, step), [&](Index i) { return begin + i * step; }).transposed();
    return where(map_axis(call.filled(1, part.shape()), axis, spread), map_axis(part, axis, spread), x);
  });
  table.add("select select_scatter", "input src dim index", [](In call) -> Out {
    const V x = call.input();
    const Index axis = x.shape().axis(call.integer("dim")), at = position(call.integer("index"), x.shape()[axis]);
    if (call.has("src")) return replaced(x, axis, at, unsqueezed(call.tensor("src"), axis));
    return reshape(slice(x, axis, at, at + 1), without_axes(x.shape(), {axis}));
  });
  table.add("narrow", "input dim start length", [](In call) -> Out {
    const V x = call.input();
    const Index axis = x.shape().axis(call.integer("dim")), begin = position(call.integer("start"), x.shape()[axis]);
    return slice(x, axis, begin, begin + call.integer("length"));
  });

  table.add("split split_with_sizes unsafe_split", "input split_size split_sizes dim", [](In call) -> Out {
    const V x = call.input();
    const std::vector<Index> lengths = call.integers(call.has("split_size") ? "split_size" : "split_sizes");
    const Index axis = x.shape().axis(call.integer("dim", 0)), total = std::reduce(lengths.begin(), lengths.end());
    if (lengths.size() > 1 && total != x.shape()[axis]) {
      fail<ShapeError>("expected ", total, " elements along axis ", axis, ", got shape ", x.shape());
    }
    return parts_of(x, axis, lengths);
  });
  table.add("chunk unsafe_chunk", "input chunks dim", [](In call) -> Out {
    const V x = call.input();
    const Index axis = x.shape().axis(call.integer("dim", 0));
    return parts_of(x, axis, {divide_up(x.shape()[axis], std::max<Index>(call.integer("chunks"), 1))});
  });
  table.add("unbind", "input dim", [](In call) -> Out {
    const V x = call.input();
    const Index axis = x.shape().axis(call.integer("dim", 0));
    std::vector<V> parts = parts_of(x, axis, {1});
    for (V& part : parts) part = reshape(part, without_axes(x.shape(), {axis}));
    return parts;
  });
  table.add("glu", "input dim", [](In call) -> Out {
    const V x = call.input();
    const Index axis = call.across(x, call.integer("dim", -1)), size = x.shape()[axis];
    const V values = slice(x, axis, 0, size / 2);
    return values * sigmoid(slice(x, axis, size / 2, size));
  });

  table.add("cat concat concatenate stack", "tensors dim", [](In call) -> Out {
    std::vector<V> parts = call.tensors("tensors");
    const Index axis = call.integer("dim", 0);
    for (V& part : parts) part = call.op() == "stack" ? unsqueezed(part, axis) : part;
    return concatenate<V>(parts, parts.front().shape().axis(axis));
  });

  table.add("flip roll", "input dims shifts", [](In call) -> Out {
    V x = call.input();
    const std::vector<Index> axes = call.integers("dims"), shifts = call.integers("shifts");
    const bool rolls = call.op() == "roll";
    if (rolls && axes.size() != shifts.size()) fail<ArgumentError>("expected an axis for each shift");
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const Index axis = call.across(x, axes[i]), size = x.shape()[axis];
      x = map_axis(x, axis,
                   rolls ? padding_map(Padding::circular, size, shifts[i], -shifts[i])
                         : AxisMap::picking(size, size, [&](Index at) { return size - 1 - at; }));
    }
    return x;
  });
  table.add("fft_fftshift fft_ifftshift", "input dim", [](In call) -> Out {
    V x = call.input();
    for (const Index axis : axes_of(call, x, "dim")) {
      const Index size = x.shape()[axis], shift = call.op() == "fft_fftshift" ? size / 2 : -(size / 2);
      x = map_axis(x, axis, padding_map(Padding::circular, size, shift, -shift));
    }
    return x;
  });
  table.add("diff", "input dim prepend append", [](In call) -> Out {
    V x = call.input();
    const Index axis = call.across(x, call.integer("dim", -1));
    if (call.has("prepend")) x = concatenate(call.tensor("prepend"), x, axis);
    if (call.has("append")) x = concatenate(x, call.tensor("append"), axis);
    return slice(x, axis, 1, x.shape()[axis]) - slice(x, axis, 0, x.shape()[axis] - 1);
  });

  table.add("unfold", "input dimension size step", [](In call) -> Out {
    const V x = call.input();
    const Index axis = call.across(x, call.integer("dimension")), length = call.integer("size");
    const V spread = map_axis(x, axis, windows_along(x.shape()[axis], length, call.integer("step")));
    return moved_axis(reshape(spread, with_axes(spread.shape(), axis, axis + 1, {-1, length})), axis + 1,
                      x.shape().rank());
  });
  table.add("im2col col2im", "input output_size kernel_size dilation padding stride",
            [](In call) -> Out { return patches(call, call.op() == "col2im"); });
}

}  // namespace mcdrop::imported
