#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "mcdrop/backend/host/loops.hpp"
#include "mcdrop/core/tensor.hpp"

namespace mcdrop {

/// Overlapping windows that cover an image, and the Gaussian weights that blend their results. Both are those of
/// MONAI's `sliding_window_inference`: an image that is smaller than a window lies in its middle, among zeros.
template <class T>
class SlidingWindows {
 public:
  /// A size of -1 is the image's own. Two sizes for a volume give windows in its slices, as MONAI's `SliceInferer`
  /// does. `overlaps` has one number, or one for each size.
  SlidingWindows(const Shape& image, const std::vector<Index>& window, const std::vector<double>& overlaps)
      : image_(image.extent()), rank_(std::ssize(window)), image_rank_(image.spatial_rank()) {
    const auto is_size = [](Index size) { return size > 0 || size == -1; };
    if ((rank_ != image_rank_ && (rank_ != 2 || image_rank_ != 3)) || !std::ranges::all_of(window, is_size)) {
      fail<ArgumentError>("window: expected a positive size, or -1, for each of the ", image_rank_,
                          " spatial axes of shape ", image);
    }
    if (overlaps.size() != 1 && overlaps.size() != window.size()) {
      fail<ArgumentError>("expected one overlap, or one for each of ", rank_, " axes, got ", overlaps.size());
    }
    for (Index axis = 0; axis < 3; ++axis) {
      const Index given = axis - 3 + rank_;
      const double overlap = overlaps[std::clamp<Index>(given, 0, std::ssize(overlaps) - 1)];
      if (!(overlap >= 0 && overlap < 1)) fail<ArgumentError>("expected an overlap in [0, 1), got ", overlap);
      if (given >= 0) size_[axis] = window[given] == -1 ? image_[axis] : window[given];
      const Index room = image_[axis] - size_[axis];
      const Index step = std::max<Index>(static_cast<Index>(static_cast<double>(size_[axis]) * (1 - overlap)), 1);
      for (Index start = 0; start < room; start += step) starts_[axis].push_back(start);
      starts_[axis].push_back(room < 0 ? room / 2 : room);
    }
    weights_.resize(Shape(size_).size());
    host::for_each_position(size_, [&](const Extent& at, Index i) {
      double exponent = 0;
      for (int axis = 0; axis < 3; ++axis)
        exponent += std::pow((at[axis] - (size_[axis] - 1) / 2.0) / (size_[axis] / 8.0), 2);
      weights_[i] = T(std::max(std::exp(-exponent / 2), 1e-3));
    });
  }

  Index count() const { return std::ssize(starts_[0]) * std::ssize(starts_[1]) * std::ssize(starts_[2]); }
  std::span<const T> weights() const { return weights_; }

  /// The shape of so many channels of one window, and of the whole image.
  Shape window_shape(Index channels) const { return shape_of(channels, size_, rank_); }
  Shape image_shape(Index channels) const { return shape_of(channels, image_, image_rank_); }

  /// All the channels of window i.
  Tensor<T> cut(Index i, std::span<const T> image) const {
    Tensor<T> window(window_shape(std::ssize(image) / volume(image_)));
    for_each_row(i, window.shape().channels(),
                 [&](Index from, Index to, Index length) { std::copy_n(&image[from], length, &window[to]); });
    return window;
  }

  /// Adds term(value, position in the window) for each value of window i to its place in the image.
  template <class Term>
  void add(Index i, std::span<const T> values, std::span<T> image, Term term) const {
    for_each_row(i, std::ssize(values) / volume(size_), [&](Index to, Index from, Index length) {
      const Index position = from % volume(size_);
      for (Index x = 0; x < length; ++x) image[to + x] += term(values[from + x], position + x);
    });
  }

  /// For each position of window i, whether it lies in the image, and nearer to this window's centre than to any
  /// other's.
  std::vector<char> owned(Index i) const {
    std::array<std::array<Index, 2>, 3> bounds{};
    for (int axis = 2; axis >= 0; i /= std::ssize(starts_[axis--])) {
      const std::vector<Index>& starts = starts_[axis];
      const Index k = i % std::ssize(starts);
      const auto border = [&](Index next) {
        if (next == 0 || next == std::ssize(starts)) return next == 0 ? 0 : image_[axis];
        return (starts[next - 1] + starts[next] + size_[axis]) / 2;
      };
      bounds[axis] = {border(k) - starts[k], border(k + 1) - starts[k]};
    }
    std::vector<char> inside(volume(size_), 1);
    host::for_each_position(size_, [&](const Extent& at, Index position) {
      for (int axis = 0; axis < 3; ++axis)
        inside[position] &= at[axis] >= bounds[axis][0] && at[axis] < bounds[axis][1];
    });
    return inside;
  }

 private:
  static Shape shape_of(Index channels, const Extent& extent, Index rank) {
    return Shape{1, channels}.with(rank + 1, 1).with_extent(extent);
  }

  /// visit(index in the image, index in the window, length) for each row that window i and the image share.
  template <class Visit>
  void for_each_row(Index i, Index channels, Visit visit) const {
    Extent start{}, skipped{}, shared{};
    for (int axis = 2; axis >= 0; i /= std::ssize(starts_[axis--])) {
      const Index corner = starts_[axis][i % std::ssize(starts_[axis])];
      start[axis] = std::max<Index>(corner, 0);
      skipped[axis] = start[axis] - corner;
      shared[axis] = std::min(size_[axis], image_[axis]);
    }
    host::for_each_position({channels, shared[0], shared[1]}, [&](const Extent& at, Index) {
      const auto index = [&](const Extent& size, const Extent& first) {
        return ((at[0] * size[0] + first[0] + at[1]) * size[1] + first[1] + at[2]) * size[2] + first[2];
      };
      visit(index(image_, start), index(size_, skipped), shared[2]);
    });
  }

  Extent image_, size_{1, 1, 1};
  Index rank_, image_rank_;                   // The spatial axes of a window, and of the image.
  std::array<std::vector<Index>, 3> starts_;  // Where the windows start along each axis, which may be before the image.
  std::vector<T> weights_;
};

}  // namespace mcdrop
