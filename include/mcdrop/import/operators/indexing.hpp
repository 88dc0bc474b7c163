#pragma once

// Reading and writing at indices that may depend on the data. Each op here brings its tensor into the form of tables
// of rows, which is what ops::Pick works on.

#include <algorithm>
#include <numeric>
#include <optional>
#include <vector>

#include "mcdrop/graph/ops/indexing.hpp"
#include "mcdrop/import/operators/elementwise.hpp"
#include "mcdrop/import/operators/parts.hpp"

namespace mcdrop::imported {

/// The valid range of indices into an axis of `size` elements.
template <Variable V>
IntegerRange index_range(const Call<V>& call, const V& indices, Index size, bool from_the_end) {
  const Index most = largest_integer<typename V::Scalar>;
  if (size > most) fail<ShapeError>("expected to index at most ", most, " elements, got ", size);
  return {from_the_end ? -size : 0, size - 1, with_origin(call.title() + ", with indices", indices)};
}

/// Tables (groups, rows, width) after values (groups, picks, width) have been written or added at indices
/// (groups, picks). Of several values for one row, the last is written.
template <Variable V>
V written_rows(const Call<V>& call, const V& tables, const V& indices, const V& values, bool adds) {
  const Index rows = tables.shape()[1], picks = indices.shape()[1];
  const IntegerRange range = index_range(call, indices, rows, false);
  if (adds) return tables + record(ops::Pick{range, false, true}, indices, values);
  // Writing is done by picking: each row of the result comes from the concatenation of the new values and the old rows.
  const auto find_sources = [=](std::span<const double> written, std::span<double> sources) {
    std::iota(sources.begin(), sources.end(), static_cast<double>(picks));
    for (Index pick = 0; pick < picks; ++pick) sources[range.checked(written[pick])] = static_cast<double>(pick);
  };
  const V sources = along_lines(indices, 1, {"find_sources", find_sources, rows});
  return record(ops::Pick{index_range(call, indices, picks + rows, false), false}, sources,
                concatenate(values, tables));
}

/// NumPy's advanced indexing of the node's input, by tensors for some axes that broadcast together.
template <Variable V>
class AdvancedIndex {
 public:
  /// `indices` has an entry for each axis up to the last that is indexed.
  AdvancedIndex(const Call<V>& call, const std::vector<std::optional<V>>& indices, bool from_the_end)
      : call_(call), x_(call.input()), rows_(call.filled(0)) {
    std::vector<Index> others;
    Index count = 1;
    if (std::ssize(indices) > x_.shape().rank()) fail<ShapeError>("too many indices for shape ", x_.shape());
    for (Index axis = 0; axis < x_.shape().rank(); ++axis) {
      const bool indexed = axis < std::ssize(indices) && indices[axis];
      (indexed ? order_ : others).push_back(axis);
      if (!indexed) continue;
      const Index size = x_.shape()[axis];
      const V checked =
          record(ops::Retype{Element::integer, index_range(call, *indices[axis], size, from_the_end)}, *indices[axis]);
      rows_ = rows_ * static_cast<double>(size) + remainder(call, checked, call.filled(static_cast<double>(size)));
      count *= size;
    }
    if (order_.empty()) fail<ArgumentError>("expected indices");
    // The axes of the indices take the place of the indexed ones if those are neighbours, and otherwise come first.
    place_ = order_.back() - order_.front() + 1 == std::ssize(order_) ? order_.front() : 0;
    for (const Index axis : others) row_dims_.push_back(x_.shape()[axis]);
    order_.insert(order_.end(), others.begin(), others.end());
    table_ = {count, x_.shape().size() / count};
  }

  V read() const {
    const V picked =
        pick_rows(reshape(permute(x_, order_), table_), rows_, index_range(call_, rows_, table_[0], false));
    return rotated(reshape(picked, picked_shape()), rows_.shape().rank());
  }

  V write(const V& values, bool adds) const {
    const V moved = permute(x_, order_),
            all = expand(values, rotated(call_.filled(0, picked_shape()), rows_.shape().rank()).shape());
    const Index picks = rows_.shape().size();
    const V table = written_rows(call_, reshape(moved, with_rank(table_, 3)), reshape(rows_, {1, picks}),
                                 reshape(rotated(all, place_), {1, picks, table_[1]}), adds);
    std::vector<Index> back(order_.size());
    for (std::size_t i = 0; i < order_.size(); ++i) back[order_[i]] = static_cast<Index>(i);
    return permute(reshape(table, moved.shape()), back);
  }

 private:
  /// The axes of the indices, and then those that are not indexed.
  Shape picked_shape() const { return with_axes(rows_.shape(), rows_.shape().rank(), rows_.shape().rank(), row_dims_); }

  /// Swaps the block of index axes with the `place_` axes beside it. `first` is the length of the block that is now in
  /// front.
  V rotated(const V& y, Index first) const {
    std::vector<Index> order(y.shape().rank());
    std::iota(order.begin(), order.end(), 0);
    std::rotate(order.begin(), order.begin() + first, order.begin() + rows_.shape().rank() + place_);
    return permute(y, order);
  }

  const Call<V>& call_;
  V x_, rows_;                // For each pick, its row of the table.
  std::vector<Index> order_;  // The indexed axes, and then the others.
  std::vector<Index> row_dims_;
  Shape table_;
  Index place_ = 0;
};

template <Variable V>
AdvancedIndex<V> index_along(const Call<V>& call, Index axis, const V& indices, bool from_the_end) {
  std::vector<std::optional<V>> all(call.input().shape().axis(axis));
  all.emplace_back(indices);
  return {call, all, from_the_end};
}

/// The elements at stored indices along an axis. They are known while tracing, so this is a linear map.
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

/// x as (lines, length), with its lines along `axis`.
template <Variable V>
V as_lines(const V& x, Index axis) {
  const V moved = transpose(x, axis, -1);
  return reshape(moved, around(moved.shape(), x.shape().rank() - 1, x.shape().rank() - 1));
}

/// The inverse, for a tensor of this shape.
template <Variable V>
V from_lines(const V& lines, Index axis, const Shape& shape) {
  const Index last = shape.rank() - 1;
  return transpose(reshape(lines, shape.with(axis, shape[last]).with(last, shape[axis])), axis, -1);
}

/// The corner of x that has this shape.
template <Variable V>
V corner(V x, const Shape& shape) {
  if (x.shape().rank() != shape.rank()) fail<ShapeError>("expected indices with the axes of shape ", x.shape());
  for (Index axis = 0; axis < shape.rank(); ++axis) x = slice(x, axis, 0, shape[axis]);
  return x;
}

/// PyTorch's `gather`: each line along the axis has indices of its own.
template <Variable V>
V gathered(const Call<V>& call, const V& x, Index axis, const V& indices) {
  const V tables = unsqueezed(as_lines(corner(x, indices.shape().with(axis, x.shape()[axis])), axis), 2);
  const ops::Pick op{index_range(call, indices, x.shape()[axis], false), false};
  return from_lines(record(op, as_lines(indices, axis), tables), axis, indices.shape());
}

/// The indices that sort each line, of which it gives the first `count`. Equal numbers keep their order.
template <Variable V>
V sorting_indices(const V& x, Index axis, Index count, bool descending) {
  if (count > x.shape()[axis])
    fail<ShapeError>("cannot take ", count, " elements along axis ", axis, " of ", x.shape());
  const auto sort = [=](std::span<const double> line, std::span<double> first) {
    std::vector<Index> order(line.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(
        order, [&](Index a, Index b) { return descending ? nan_last(line[b], line[a]) : nan_last(line[a], line[b]); });
    std::copy_n(order.begin(), count, first.begin());
  };
  return along_lines(x, axis, {"argsort", sort, count});
}

/// PyTorch's `embedding_bag`, for the bags of equal length that ids with two axes give.
template <Variable V>
V bags(const Call<V>& call) {
  const V offsets = call.tensor("offsets"), all = call.tensor("indices");
  if (offsets.stage() != Stage::weights) fail<ArgumentError>("expected bags of one length, as ids with two axes");
  const V ids = reshape(all, with_axes(all.shape(), 0, all.shape().rank(), {offsets.shape().size(), -1, 1}));
  const V counted = 1.0 - equal(ids, call.filled(call.number("padding_idx", -1)));
  V rows = embedding(reshape(ids, without_axes(ids.shape(), {2})), call.tensor("weight"), call.title());
  if (call.has("per_sample_weights")) rows = rows * reshape(call.tensor("per_sample_weights"), ids.shape());
  const Index mode = call.integer("mode", 0);  // The sum, the mean or the maximum.
  if (mode == 2) return flatten(where(max(counted, 1), max(rows + log(counted), 1), call.filled(0)));
  const V total = sum(rows * counted, 1);
  return flatten(mode == 0 ? total : total / clamp(sum(counted, 1), 1, HUGE_VAL));
}

template <Variable V>
void add_indexing_operators(Table<V>& table) {
  using In = const Call<V>&;
  using Out = Result<V>;

  table.add("embedding", "weight indices",
            [](In call) -> Out { return embedding(call.tensor("indices"), call.tensor("weight"), call.title()); });
  table.add("embedding_bag", "weight indices offsets mode per_sample_weights padding_idx",
            [](In call) -> Out { return bags(call); });
  table.add("one_hot", "input num_classes", [](In call) -> Out {
    const V x = call.input();
    const Index classes = call.integer("num_classes");
    const V checked = record(ops::Retype{Element::integer, index_range(call, x, classes, false)}, x);
    return equal(unsqueezed(checked, -1), ramp(call, classes));
  });

  table.add("index_select", "input dim index", [](In call) -> Out {
    const V indices = call.tensor("index");
    if (const Item& item = call.items("index").front(); std::holds_alternative<TensorKey>(item)) {
      return picked(call, call.integer("dim"), call.stored(item, "index"));
    }
    return index_along(call, call.integer("dim"), indices, true).read();
  });
  table.add("index index_put", "input indices values accumulate", [](In call) -> Out {
    const AdvancedIndex<V> index(call, call.optional_tensors("indices"), true);
    return call.has("values") ? index.write(call.tensor("values"), call.flag("accumulate")) : index.read();
  });
  table.add("index_add index_copy index_fill", "input dim index source value", [](In call) -> Out {
    return index_along(call, call.integer("dim"), call.tensor("index"), call.op() == "index_fill")
        .write(call.tensor(call.has("source") ? "source" : "value"), call.op() == "index_add");
  });

  table.add("gather", "input dim index", [](In call) -> Out {
    const V x = call.input();
    return gathered(call, x, x.shape().axis(call.integer("dim")), call.tensor("index"));
  });
  table.add("scatter scatter_add", "input dim index src value", [](In call) -> Out {
    const V x = call.input(), indices = call.tensor("index");
    const Index axis = x.shape().axis(call.integer("dim"));
    if (indices.shape() != x.shape().with(axis, indices.shape()[axis])) {
      fail<ShapeError>("expected indices for every line of shape ", x.shape(), ", got shape ", indices.shape());
    }
    const V values =
        call.has("src") ? corner(call.tensor("src"), indices.shape()) : expand(call.tensor("value"), indices.shape());
    const auto tables = [&](const V& y) { return unsqueezed(as_lines(y, axis), 2); };
    const V lines = written_rows(call, tables(x), as_lines(indices, axis), tables(values), call.op() == "scatter_add");
    return from_lines(lines, axis, x.shape());
  });

  table.add("sort argsort topk", "input dim descending stable k largest", [](In call) -> Out {
    const V x = call.input();
    const Index axis = call.across(x, call.integer("dim", -1));
    const V indices =
        sorting_indices(x, axis, call.integer("k", x.shape()[axis]), call.flag("descending") || call.flag("largest"));
    if (call.op() == "argsort") return indices;
    return std::vector{gathered(call, x, axis, indices), indices};
  });
}

}  // namespace mcdrop::imported
