#pragma once

// Which input positions an output position reads.

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string_view>
#include <type_traits>

#include "mcdrop/core/error.hpp"
#include "mcdrop/core/memo.hpp"
#include "mcdrop/core/shape.hpp"

namespace mcdrop {

/// One number for every spatial axis, or one for each: `3` or `{3, 5}`.
class PerAxis {
 public:
  PerAxis(Index all) : values_{all, all, all} {}
  PerAxis(Index height, Index width) : values_{0, height, width}, rank_(2) {}
  PerAxis(Index depth, Index height, Index width) : values_{depth, height, width}, rank_(3) {}

  /// From a list of one, two or three numbers.
  static PerAxis of(std::span<const Index> list) {
    if (list.empty() || list.size() > 3) fail<ArgumentError>("expected 1 to 3 numbers, got ", list.size());
    if (list.size() == 1) return list[0];
    return list.size() == 2 ? PerAxis(list[0], list[1]) : PerAxis(list[0], list[1], list[2]);
  }

  /// The numbers for the last `rank` axes of an Extent. The axes before them get `filler`.
  Extent extent(Index rank, Index filler) const {
    if (rank > 3) fail<ShapeError>("expected at most 3 spatial axes, got ", rank);
    if (rank_ && rank_ != rank) fail<ArgumentError>("expected a number for ", rank, " spatial axes, got ", *rank_);
    Extent result = values_;
    std::fill_n(result.begin(), 3 - rank, filler);
    for (const Index value : result) {
      if (value > most || value < -most) fail<ArgumentError>("expected a size of at most ", most, ", got ", value);
    }
    return result;
  }

 private:
  static constexpr Index most = (Index{1} << 31) - 1;  // So that a product of two sizes cannot overflow.

  Extent values_;
  std::optional<Index> rank_;
};

/// The sliding window of a convolution or a pooling. Only convolutions have dilation and groups.
struct Window {
  Extent kernel{1, 1, 1}, stride{1, 1, 1}, padding{0, 0, 0}, dilation{1, 1, 1};
  /// The channels form so many equal groups, and each group of outputs reads only its own group of inputs.
  Index groups = 1;

  auto operator<=>(const Window&) const = default;

  /// Whether there is no dilation and only one group. Kernels that support neither must check this.
  bool is_basic() const { return *this == Window{kernel, stride, padding}; }

  /// The samples from the first tap to the last.
  Index span(int axis) const { return (kernel[axis] - 1) * dilation[axis] + 1; }

  void check(std::string_view op) const {
    for (int axis = 0; axis < 3; ++axis) {
      if (kernel[axis] < 1 || stride[axis] < 1 || dilation[axis] < 1 || padding[axis] < 0) {
        fail<ArgumentError>(op, ": expected a positive kernel, stride and dilation and no negative padding, got ",
                            kernel[axis], ", ", stride[axis], ", ", dilation[axis], " and ", padding[axis]);
      }
    }
  }

  Shape output(std::string_view op, const Shape& x) const {
    check(op);
    Extent extent = x.extent();
    for (int axis = 0; axis < 3; ++axis) {
      const Index room = extent[axis] + 2 * padding[axis] - span(axis);
      if (room < 0) fail<ShapeError>(op, ": a kernel of ", span(axis), " does not fit into shape ", x);
      extent[axis] = room / stride[axis] + 1;
    }
    return x.with_extent(extent);
  }
};

/// A convolution's parameters: weight (outputs, inputs of a group, kernel...), and bias (outputs) or null.
template <class T>
struct Filter {
  Window window;
  T* weight = nullptr;
  T* bias = nullptr;
  /// If this is set, the convolution runs in 8 bits, and the back end caches its rounded weights here.
  Memo* rounded = nullptr;
  /// If this is set too, it receives the input's quantisation step, the largest among the examples.
  std::remove_const_t<T>* input_step = nullptr;
};

/// The average counts padding as zeros; the maximum ignores it.
enum class Reduction { maximum, average, sum };

struct Pooling {
  Reduction reduction = Reduction::maximum;
  Window window;

  bool operator==(const Pooling&) const = default;

  /// What the sum over a window is divided by.
  Index divisor() const { return reduction == Reduction::average ? volume(window.kernel) : 1; }
};

/// `weights` are probabilities, but a row of scores that are all minus infinity gives zeros, as in attention.
enum class SoftmaxForm { probabilities, logarithms, weights };

/// An array read as a tensor of another shape: a step along axis i moves on by strides[i] elements. A stride of 0
/// repeats an element, as in broadcasting.
template <class T>
struct Strided {
  const T* data = nullptr;
  std::array<Index, Shape::max_rank> strides{};

  /// A row-major array of `shape`, in which every axis of size 1 repeats.
  static Strided broadcasting(const T* data, const Shape& shape) {
    Strided result{data};
    for (Index axis = shape.rank() - 1, stride = 1; axis >= 0; stride *= shape[axis--]) {
      result.strides[axis] = shape[axis] == 1 ? 0 : stride;
    }
    return result;
  }
};

/// `count` products of row-major matrices that follow one another in memory: (rows, inner) times (inner, columns).
/// A factor that is `transposed` is stored the other way round.
struct MatrixProducts {
  Index count, rows, inner, columns;
  bool left_transposed = false, right_transposed = false;
};

}  // namespace mcdrop
