#pragma once

// Which input positions an output position reads.

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "mcdrop/core/error.hpp"
#include "mcdrop/core/shape.hpp"

namespace mcdrop {

/// One number for every spatial axis, or one for each: `3` or `{3, 5}`.
class PerAxis {
 public:
  PerAxis(Index all) : values_{all, all, all} {}
  PerAxis(Index height, Index width) : values_{0, height, width}, rank_(2) {}
  PerAxis(Index depth, Index height, Index width) : values_{depth, height, width}, rank_(3) {}

  /// The numbers for the last `rank` axes of an Extent. The axes before them get `filler`.
  Extent extent(Index rank, Index filler) const {
    if (rank_ && rank_ != rank) fail<ArgumentError>("expected a number for ", rank, " spatial axes, got ", *rank_);
    Extent result = values_;
    std::fill_n(result.begin(), 3 - rank, filler);
    return result;
  }

 private:
  Extent values_;
  std::optional<Index> rank_;
};

/// The sliding window of a convolution or a pooling.
struct Window {
  Extent kernel{1, 1, 1}, stride{1, 1, 1}, padding{0, 0, 0};

  auto operator<=>(const Window&) const = default;

  Shape output(std::string_view op, const Shape& x) const {
    Extent extent = x.extent();
    for (int axis = 0; axis < 3; ++axis) {
      if (kernel[axis] < 1 || stride[axis] < 1 || padding[axis] < 0) {
        fail<ArgumentError>(op, ": expected a positive kernel and stride and no negative padding, got ", kernel[axis],
                            ", ", stride[axis], " and ", padding[axis]);
      }
      const Index room = extent[axis] + 2 * padding[axis] - kernel[axis];
      if (room < 0) fail<ShapeError>(op, ": a kernel of ", kernel[axis], " does not fit into shape ", x);
      extent[axis] = room / stride[axis] + 1;
    }
    return x.with_extent(extent);
  }
};

/// A convolution's parameters: weight (outputs, inputs, kernel...), and bias (outputs) or null.
template <class T>
struct Filter {
  Window window;
  T* weight = nullptr;
  T* bias = nullptr;
};

/// The average counts padding as zeros; the maximum ignores it.
enum class Reduction { maximum, average };

struct Pooling {
  Reduction reduction = Reduction::maximum;
  Window window;

  bool operator==(const Pooling&) const = default;
};

/// `nearest` and `linear` are PyTorch's `interpolate` with `align_corners=False`. `mirror` leaves each sample where it
/// is, and goes on past the last as PyTorch's `reflect` padding does.
enum class Interpolation { nearest, linear, mirror };

/// An output sample is (1 - weight) * input[low] + weight * input[high].
template <class T>
struct Tap {
  Index low, high;
  T weight;
};

template <class T>
std::vector<Tap<T>> interpolation_taps(Interpolation method, Index from, Index to) {
  std::vector<Tap<T>> taps(to);
  for (Index i = 0; i < to; ++i) {
    if (method == Interpolation::nearest) {
      taps[i] = {i * from / to, i * from / to, 0};
    } else if (method == Interpolation::mirror) {
      const Index period = std::max<Index>(2 * from - 2, 1), source = std::min(i % period, period - i % period);
      taps[i] = {source, source, 0};
    } else {
      const double position = std::max((i + 0.5) * from / to - 0.5, 0.0);
      const auto low = static_cast<Index>(position);
      taps[i] = {low, std::min(low + 1, from - 1), static_cast<T>(position - low)};
    }
  }
  return taps;
}

template <class T>
std::array<std::vector<Tap<T>>, 3> interpolation_taps(Interpolation method, const Extent& from, const Extent& to) {
  std::array<std::vector<Tap<T>>, 3> taps;
  for (int axis = 0; axis < 3; ++axis) taps[axis] = interpolation_taps<T>(method, from[axis], to[axis]);
  return taps;
}

}  // namespace mcdrop
