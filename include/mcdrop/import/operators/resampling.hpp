#pragma once

// Pooling, resizing and padding.

#include <cmath>

#include "mcdrop/graph/ops/pool.hpp"
#include "mcdrop/import/operators/elementwise.hpp"
#include "mcdrop/import/operators/layers.hpp"

namespace mcdrop::imported {

/// The number of spatial axes in an op's name, as in "max_pool2d".
inline Index rank_in_name(std::string_view op) { return op[op.find_first_of("123")] - '0'; }

/// pool(x, reduction), where x may lack its axis of channels, as PyTorch allows.
template <Variable V, class Pool>
V pooled(const Call<V>& call, Pool pool) {
  const V x = call.input();
  const Shape shape = x.shape();
  const Index rank = rank_in_name(call.op());
  const Reduction reduction = call.op().find("max") == std::string::npos ? Reduction::average : Reduction::maximum;
  if (shape.rank() == rank + 2) return pool(x, reduction);
  if (shape.rank() != rank + 1) fail<ShapeError>("expected ", rank, " spatial axes, got shape ", shape);
  const V y = pool(reshape(x, with_rank(shape, rank + 2).with_batch(shape[0]).with_channels(1)), reduction);
  return reshape(y, without_axes(y.shape(), {1}));
}

/// PyTorch's max unpooling, for windows that do not overlap: each element of x goes where the first maximum of its
/// window lies in `pooled`, and the rest is zero. `pooled` is split into one coarse grid for each position within a
/// window, so that whole grids can be compared.
template <Variable V>
V unpooled(const V& x, const V& pooled, const Extent& kernel) {
  constexpr Index most_places = 64;
  if (std::ranges::min(kernel) < 1 || std::ranges::max(kernel) > most_places || volume(kernel) > most_places) {
    fail<ArgumentError>("expected windows of 1 to ", most_places, " elements");
  }
  const Extent fine = pooled.shape().extent(), coarse = x.shape().extent();
  const auto grid = [&](Index place, int axis) {
    const Extent at{place / kernel[2] / kernel[1], place / kernel[2] % kernel[1], place % kernel[2]};
    return AxisMap::picking(fine[axis], coarse[axis],
                            [&](Index i) { return std::min(i * kernel[axis] + at[axis], fine[axis] - 1); });
  };
  std::vector<V> grids;
  std::optional<V> peak, result;
  for (Index place = 0; place < volume(kernel); ++place) {
    grids.push_back(resample(pooled, [&](int axis, Index) { return grid(place, axis); }));
    peak = peak ? maximum(*peak, grids.back()) : grids.back();
  }
  V unplaced = x;
  for (Index place = 0; place < volume(kernel); ++place) {
    const V here = combine(elementwise::Binary::masked, unplaced, equal(grids[place], *peak));
    const V spread = resample(here, [&](int axis, Index) { return grid(place, axis).transposed(); });
    unplaced = unplaced - here;
    result = result ? *result + spread : spread;
  }
  return *result;
}

template <Variable V>
V interpolated(const Call<V>& call, Interpolation method) {
  const V x = call.input();
  const Index rank = rank_in_name(call.op());
  const std::vector<Index> sizes = call.made_sizes("output_size");
  const std::vector<double> factors = call.numbers("scale_factors");
  if (x.shape().rank() != rank + 2 || (sizes.empty() ? std::ssize(factors) : std::ssize(sizes)) != rank) {
    fail<ShapeError>("expected a size or a factor for each of ", rank, " spatial axes of shape ", x.shape());
  }
  if (!sizes.empty()) return resize(x, x.shape().with_extent(PerAxis::of(sizes).extent(rank, 1)), method);
  const Extent from = x.shape().extent();
  Extent to = from;
  for (Index axis = 3 - rank; axis < 3; ++axis) {
    const double size = std::floor(static_cast<double>(from[axis]) * factors[axis - 3 + rank]);
    to[axis] = Call<V>::whole(size, "a size", Limits::made_axis);
  }
  // Some of PyTorch's kernels ignore the factor where the size stays the same, and one also where it doubles.
  const bool small_nearest = method == Interpolation::nearest && rank == 2 && to[1] + to[2] <= 128;
  return resample(x, [&](int axis, Index) {
    const bool ignores = to[axis] == from[axis] ? small_nearest || method == Interpolation::linear
                                                : small_nearest && to[axis] == 2 * from[axis];
    return interpolation_map(method, from[axis], to[axis],
                             ignores ? std::nullopt : std::optional(factors[axis - 3 + rank]));
  });
}

/// `amounts` holds what comes before and after the last axis, then the axis before that, and so on.
template <Variable V>
V padded(V x, const std::vector<Index>& amounts, Padding mode) {
  const Index rank = x.shape().rank(), axes = std::ssize(amounts) / 2;
  if (amounts.size() % 2 != 0 || axes > rank)
    fail<ShapeError>("expected two amounts for each padded axis of ", x.shape());
  const Index spatial = rank <= 5 ? x.shape().spatial_rank() : 0;
  std::vector<Index> before(spatial), after(spatial);
  for (Index i = 0; i < axes; ++i) {
    const Index first = amounts[2 * i], last = amounts[2 * i + 1], axis = rank - 1 - i;
    if (i < spatial) {
      before[axis - 2] = first, after[axis - 2] = last;
    } else if (first != 0 || last != 0) {
      x = map_axis(x, axis, padding_map(mode, x.shape()[axis], first, last));
    }
  }
  return spatial == 0 ? x : pad(x, PerAxis::of(before), PerAxis::of(after), mode);
}

template <Variable V>
void add_resampling_operators(Table<V>& table) {
  using In = const Call<V>&;
  using Out = Result<V>;

  table.add("max_pool*d max_pool*d_with_indices avg_pool*d",
            "input kernel_size stride padding dilation ceil_mode count_include_pad", [](In call) -> Out {
              PoolOptions options{.kernel = per_axis(call, "kernel_size", 0),
                                  .padding = per_axis(call, "padding", 0),
                                  .dilation = per_axis(call, "dilation", 1),
                                  .ceil_mode = call.flag("ceil_mode"),
                                  .count_padding = call.number("count_include_pad", 1) != 0};
              if (call.has("stride")) options.stride = per_axis(call, "stride", 0);
              return pooled(call, [&](const V& x, Reduction reduction) { return pool_with(x, reduction, options); });
            });
  table.add("adaptive_avg_pool*d _adaptive_avg_pool*d adaptive_max_pool*d", "input output_size", [](In call) -> Out {
    const PerAxis size = per_axis(call, "output_size", 0);
    return pooled(call, [&](const V& x, Reduction reduction) { return adaptive_pool(x, reduction, size); });
  });

  table.add("max_unpool2d max_unpool3d", "input pooled kernel_size output_size", [](In call) -> Out {
    const V pooled = call.tensor("pooled");
    const Index rank = rank_in_name(call.op());
    if (pooled.shape().spatial_rank() != rank ||
        per_axis(call, "output_size", 0).extent(rank, 1) != pooled.shape().extent()) {
      fail<ShapeError>("expected to restore the shape ", pooled.shape(), " that was pooled");
    }
    return unpooled(call.input(), pooled, per_axis(call, "kernel_size", 0).extent(rank, 1));
  });

  const auto resizing = "input output_size scale_factors align_corners";
  table.add("upsample_nearest*d", resizing, [](In call) -> Out { return interpolated(call, Interpolation::nearest); });
  table.add("_upsample_nearest_exact*d", resizing,
            [](In call) -> Out { return interpolated(call, Interpolation::nearest_exact); });
  table.add("upsample_linear1d upsample_bilinear2d upsample_trilinear3d", resizing, [](In call) -> Out {
    return interpolated(call, call.flag("align_corners") ? Interpolation::linear_aligned : Interpolation::linear);
  });
  table.add("upsample_bicubic2d", resizing, [](In call) -> Out {
    return interpolated(call, call.flag("align_corners") ? Interpolation::cubic_aligned : Interpolation::cubic);
  });

  table.add("pad constant_pad_nd", "input pad mode value", [](In call) -> Out {
    const V x = call.input();
    const std::vector<Index> amounts = call.made_sizes("pad");
    const std::string_view mode = call.word("mode", "constant");
    if (mode == "reflect") return padded(x, amounts, Padding::reflect);
    if (mode == "replicate") return padded(x, amounts, Padding::replicate);
    if (mode == "circular") return padded(x, amounts, Padding::circular);
    if (mode != "constant") fail<ArgumentError>("no padding is called '", mode, "'");
    const V y = padded(x, amounts, Padding::zeros);
    const double value = call.number("value", 0);
    return value == 0 ? y : where(padded(call.filled(1, x.shape()), amounts, Padding::zeros), y, call.filled(value));
  });
}

}  // namespace mcdrop::imported
