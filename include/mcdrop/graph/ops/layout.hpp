#pragma once

// Ops that rearrange. Only `permute` copies: the others return the same numbers as another shape, or as a view.

#include <algorithm>
#include <numeric>
#include <span>
#include <vector>

#include "mcdrop/graph/graph.hpp"

namespace mcdrop {
namespace ops {

struct Reshape {
  static constexpr auto name = "reshape";
  Shape to;

  static Element element(Element x) { return x; }

  Shape shape(const Shape& x) const {
    if (x.size() != to.size()) fail<ShapeError>("reshape: cannot make shape ", to, " of shape ", x);
    return to;
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    return Value<T>::plain(to, step.array(0));
  }

  template <class T, class B>
  static void backward(const Backward<T, B>& step) {
    step.pass_back(0, Value<T>::plain(step.input(0).shape, step.gradient.array()));
  }
};

/// Axis i of the result is axis order[i] of the input.
struct Permute {
  static constexpr auto name = "permute";
  std::vector<Index> order;

  static Element element(Element x) { return x; }

  Shape shape(const Shape& x) const {
    std::vector<Index> dims(x.rank());
    std::iota(dims.begin(), dims.end(), 0);
    if (order.empty() || !std::ranges::is_permutation(order, dims)) {
      fail<ShapeError>("permute: expected each axis of shape ", x, " once");
    }
    std::ranges::transform(order, dims.begin(), [&](Index axis) { return x[axis]; });
    return Shape(dims);
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    const auto stored = Strided<T>::broadcasting(step.data(0), step.input(0).shape);
    Strided<T> moved{stored.data};
    for (Index axis = 0; axis < std::ssize(order); ++axis) moved.strides[axis] = stored.strides[order[axis]];
    const auto y = step.allocate();
    B::combine({elementwise::Binary::first}, moved, moved, y);
    return y.value();
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    const auto stored = Strided<T>::broadcasting(step.gradient.data(), step.shape);
    Strided<T> moved{stored.data};
    for (Index axis = 0; axis < std::ssize(order); ++axis) moved.strides[order[axis]] = stored.strides[axis];
    const auto dx = step.allocate_gradient(0);
    B::combine({elementwise::Binary::first}, moved, moved, dx);
    step.pass_back(0, dx.value());
  }
};

struct Concatenate {
  static constexpr auto name = "concatenate";

  static Traits traits() { return {.view_inputs = 2, .returns_view = true, .adds = View::joined, .row_inputs = 2}; }
  static Element element(Element a, Element b) { return a == b ? a : Element::real; }

  static Shape shape(const Shape& a, const Shape& b) {
    if (a.rank() < 2 || a.with_channels(b.channels()) != b) {
      fail<ShapeError>("concatenate: expected shapes that differ only in their channels, got ", a, " and ", b);
    }
    return a.with_channels(a.channels() + b.channels());
  }

  template <class T, class B>
  static Value<T> forward(const Forward<T, B>& step) {
    Value<T> both{step.shape, step.input(0).sources};
    for (const auto& source : step.input(1).sources) {
      both.sources.emplace_back(source).offset += step.input(0).shape.channels();
    }
    return both;
  }

  template <class T, class B>
  static void backward(const Backward<T, B>& step) {
    const Index split = step.input(0).shape.channels();
    step.pass_back(0, step.gradient.window(0, split));
    step.pass_back(1, step.gradient.window(split, step.shape.channels() - split));
  }
};

struct SelectChannels {
  static constexpr auto name = "channels";
  Index first, count;

  static Traits traits() { return {.view_inputs = 1, .returns_view = true, .adds = View::selected}; }
  static Element element(Element x) { return x; }

  Shape shape(const Shape& x) const {
    if (x.rank() < 2 || first < 0 || count < 1 || count > x.channels() - first) {
      fail<ShapeError>("channels: cannot take ", count, " from channel ", first, " of shape ", x);
    }
    return x.with_channels(count);
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    return step.input(0).window(first, count);
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    step.pass_back(0, step.gradient.window(-first, step.input(0).shape.channels()));
  }
};

}  // namespace ops

template <Variable V>
V reshape(const V& x, const Shape& shape) {
  return shape == x.shape() ? x : record(ops::Reshape{shape}, x);
}

/// The node behind any chain of reshapes that ends in x.
template <Variable V>
V before_reshaping(V x) {
  while (x.graph()[x.node()].template as<ops::Reshape>()) x = V(x.graph(), x.graph()[x.node()].inputs[0]);
  return x;
}

/// Axis i of the result is axis order[i] of x. Negative axes count from the end.
template <Variable V>
V permute(const V& x, std::vector<Index> order) {
  for (Index& axis : order) axis = x.shape().axis(axis);
  return std::ranges::adjacent_find(order, std::greater_equal()) == order.end() && std::ssize(order) == x.shape().rank()
             ? x
             : record(ops::Permute{order}, x);
}

/// Two axes change places.
template <Variable V>
V transpose(const V& x, Index first, Index second) {
  std::vector<Index> order(x.shape().rank());
  std::iota(order.begin(), order.end(), 0);
  std::swap(order[x.shape().axis(first)], order[x.shape().axis(second)]);
  return permute(x, order);
}

/// x as (all the axes before `first`, the axes from `first` to `last`, all those after), without the third if it is 1.
inline Shape around(const Shape& x, Index first, Index last) {
  const Index outer = x.size_of(0, first), middle = x.size_of(first, last + 1), inner = x.size_of(last + 1, x.rank());
  return inner == 1 ? Shape{outer, middle} : Shape{outer, middle, inner};
}

/// (batch, everything else)
template <Variable V>
V flatten(const V& x) {
  return reshape(x, {x.shape().batch(), x.shape().example_size()});
}

/// Joins two tensors along an axis, by default the channels. Along the channels it copies nothing: the result is a
/// view.
template <Variable V>
V concatenate(const V& a, const V& b, Index axis = 1) {
  if (axis != 1) axis = a.shape().axis(axis);
  if (axis == 1) return record(ops::Concatenate{}, a, b);
  if (a.shape().with(axis, b.shape()[axis]) != b.shape()) {
    fail<ShapeError>("concatenate: expected shapes that differ only along axis ", axis, ", got ", a.shape(), " and ",
                     b.shape());
  }
  const auto as_channels = [&](const V& x) { return reshape(x, around(x.shape(), axis, axis)); };
  return reshape(record(ops::Concatenate{}, as_channels(a), as_channels(b)),
                 a.shape().with(axis, a.shape()[axis] + b.shape()[axis]));
}

/// Joins any number of tensors. It recurses on halves, so that no part is copied more than log2(n) times.
template <Variable V>
V concatenate(std::span<const V> parts, Index axis) {
  if (parts.size() == 1) return parts.front();
  const V first = concatenate(parts.first(parts.size() / 2), axis);
  return concatenate(first, concatenate(parts.subspan(parts.size() / 2), axis), axis);
}

template <Variable V>
V channels(const V& x, Index first, Index count) {
  return record(ops::SelectChannels{first, count}, x);
}

}  // namespace mcdrop
