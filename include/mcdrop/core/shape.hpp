#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <limits>
#include <ostream>
#include <span>

#include "mcdrop/core/error.hpp"

namespace mcdrop {

using Index = std::ptrdiff_t;

/// Depth, height and width. Data of lower rank has leading ones.
using Extent = std::array<Index, 3>;

constexpr Index volume(const Extent& extent) { return extent[0] * extent[1] * extent[2]; }
constexpr Index divide_up(Index n, Index divisor) { return (n + divisor - 1) / divisor; }
constexpr Index round_up(Index n, Index multiple) { return divide_up(n, multiple) * multiple; }

/// The dimensions of a row-major tensor. Activations are (batch, channels, spatial axes...), as in PyTorch.
class Shape {
 public:
  static constexpr Index max_rank = 8;

  Shape() = default;
  Shape(std::initializer_list<Index> dims) : Shape(std::span<const Index>(dims.begin(), dims.size())) {}
  explicit Shape(std::span<const Index> dims) : rank_(std::ssize(dims)) {
    if (rank_ > max_rank) fail<ShapeError>("shape: expected at most ", max_rank, " dimensions, got ", rank_);
    Index product = 1;
    for (Index axis = 0; axis < rank_; ++axis) {
      if (dims[axis] < 0) fail<ShapeError>("shape: expected no negative dimension, got ", dims[axis]);
      if (dims[axis] > max_size / product) fail<ShapeError>("shape: more than ", max_size, " elements");
      product *= std::max<Index>(dims[axis], 1);
      dims_[axis] = dims[axis];
    }
  }

  Index rank() const { return rank_; }
  Index size() const { return batch() * example_size(); }
  Index operator[](Index axis) const { return dims_[axis]; }
  std::span<const Index> dims() const { return std::span(dims_).first(rank_); }

  Index batch() const { return dims_[0]; }
  Index channels() const { return dims_[1]; }
  Index spatial_rank() const { return std::max<Index>(rank_ - 2, 0); }
  /// The elements in one channel of one example.
  Index plane_size() const { return size_of(2, rank_); }
  Index example_size() const { return channels() * plane_size(); }

  /// The product of the axes from `first` up to, but without, `end`.
  Index size_of(Index first, Index end) const {
    Index product = 1;
    for (Index axis = first; axis < end; ++axis) product *= dims_[axis];
    return product;
  }

  /// The number of an axis that may count from the end, as -1 for the last does.
  Index axis(Index number) const {
    if (number < -rank_ || number >= rank_) fail<ShapeError>("shape ", *this, " has no axis ", number);
    return number < 0 ? number + rank_ : number;
  }

  Extent extent() const {
    check_spatial_rank();
    Extent result{1, 1, 1};
    std::copy_n(dims_.begin() + 2, spatial_rank(), result.end() - spatial_rank());
    return result;
  }

  Shape with(Index axis, Index dim) const {
    auto dims = dims_;
    dims[axis] = dim;
    return Shape(std::span(dims).first(std::max(rank_, axis + 1)));
  }
  Shape with_batch(Index batch) const { return with(0, batch); }
  Shape with_channels(Index channels) const { return with(1, channels); }
  Shape with_extent(const Extent& extent) const {
    check_spatial_rank();
    auto dims = dims_;
    std::copy_n(extent.end() - spatial_rank(), spatial_rank(), dims.begin() + 2);
    return Shape(std::span(dims).first(rank_));
  }

  auto operator<=>(const Shape&) const = default;

  friend std::ostream& operator<<(std::ostream& out, const Shape& shape) {
    out << '(';
    for (Index axis = 0; axis < shape.rank_; ++axis) out << (axis > 0 ? ", " : "") << shape[axis];
    return out << ')';
  }

 private:
  /// The limit on elements leaves room to count their bytes in an Index.
  static constexpr Index max_size = std::numeric_limits<Index>::max() / 16;

  void check_spatial_rank() const {
    if (rank_ > 5) fail<ShapeError>("expected at most 3 spatial axes, got shape ", *this);
  }

  std::array<Index, max_rank> dims_{1, 1, 1, 1, 1, 1, 1, 1};  // Axes past the rank count as 1.
  Index rank_ = 0;
};

}  // namespace mcdrop
