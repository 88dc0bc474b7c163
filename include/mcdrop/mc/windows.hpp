#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "mcdrop/backend/host/loops.hpp"

namespace mcdrop {

/// Overlapping windows that cover an image, and the Gaussian weights that blend their outputs. Both are those of
/// MONAI's `sliding_window_inference`: an image that is smaller than a window lies in its middle, among zeros.
template <class T>
class SlidingWindows {
 public:
  SlidingWindows(const Shape& image, const std::vector<Index>& window, double overlap) : image_(image.extent()) {
    if (std::ssize(window) != image.spatial_rank() || std::ranges::min(window) < 1) {
      fail<ArgumentError>("window: expected a positive size for each of the ", image.spatial_rank(),
                          " spatial axes of shape ", image);
    }
    if (!(overlap >= 0 && overlap < 1)) fail<ArgumentError>("expected an overlap in [0, 1), got ", overlap);
    std::ranges::copy_backward(window, size_.end());
    weights_.resize(image.with_extent(size_).plane_size());
    for (int axis = 0; axis < 3; ++axis) {
      const Index room = image_[axis] - size_[axis];
      const Index step = std::max<Index>(static_cast<Index>(static_cast<double>(size_[axis]) * (1 - overlap)), 1);
      for (Index start = 0; start < room; start += step) starts_[axis].push_back(start);
      starts_[axis].push_back(room < 0 ? room / 2 : room);
    }
    host::for_each_position(size_, [&](const Extent& at, Index i) {
      double exponent = 0;
      for (int axis = 0; axis < 3; ++axis)
        exponent += std::pow((at[axis] - (size_[axis] - 1) / 2.0) / (size_[axis] / 8.0), 2);
      weights_[i] = T(std::max(std::exp(-exponent / 2), 1e-3));
    });
    totals_.resize(volume(image_));
    for (Index i = 0; i < count(); ++i) {
      for_each_row(i, 1, [&](Index in_image, Index in_window, Index length) {
        for (Index x = 0; x < length; ++x) totals_[in_image + x] += weights_[in_window + x];
      });
    }
  }

  const Extent& size() const { return size_; }
  Index count() const { return std::ssize(starts_[0]) * std::ssize(starts_[1]) * std::ssize(starts_[2]); }

  /// All the channels of window i.
  std::vector<T> cut(Index i, std::span<const T> image) const {
    const Index channels = std::ssize(image) / volume(image_);
    std::vector<T> window(channels * volume(size_));
    for_each_row(i, channels,
                 [&](Index from, Index to, Index length) { std::copy_n(&image[from], length, &window[to]); });
    return window;
  }

  /// Adds window i's share to `blended`. Once every window has been added to zeros, that is their weighted mean.
  void blend(Index i, std::span<const T> output, std::span<T> blended) const {
    for_each_row(i, std::ssize(output) / volume(size_), [&](Index to, Index from, Index length) {
      const T *weight = &weights_[from % volume(size_)], *total = &totals_[to % volume(image_)];
      for (Index x = 0; x < length; ++x) blended[to + x] += output[from + x] * (weight[x] / total[x]);
    });
  }

 private:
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
  std::array<std::vector<Index>, 3> starts_;  // Where the windows start along each axis, which may be before the image.
  std::vector<T> weights_, totals_;           // One window's weights, and the sum of all windows' over the image.
};

}  // namespace mcdrop
