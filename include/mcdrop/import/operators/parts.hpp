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

/// Joins halves, so that along an axis where joining copies, no part is copied more than a few times.
template <Variable V>
V joined(std::span<const V> parts, Index axis) {
  if (parts.size() == 1) return parts.front();
  const V first = joined(parts.first(parts.size() / 2), axis);
  return concatenate(first, joined(parts.subspan(parts.size() / 2), axis), axis);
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

/// The elements at stored indices along an axis, which becomes the axes of the indices.
template <Variable V>
V picked(const Call<V>& call, Index axis, const Tensor<float>& indices) {
  const V x = call.input();
  axis = call.across(x, axis);
  std::vector<Index> places;
  for (const float index : indices.values()) {
    places.push_back(position(Call<V>::whole(index, "an index", 1 << 24), x.shape()[axis]));
  }
  const auto dims = indices.shape().dims();
  return reshape(gather(x, axis, places), with_axes(x.shape(), axis, axis + 1, {dims.begin(), dims.end()}));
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
    return joined<V>(parts, parts.front().shape().axis(axis));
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
  table.add("index_select", "input dim index", [](In call) -> Out {
    if (!call.has("index")) fail<ArgumentError>("expected indices");
    return picked(call, call.integer("dim"), call.stored(call.items("index").front(), "index"));
  });
}

}  // namespace mcdrop::imported
