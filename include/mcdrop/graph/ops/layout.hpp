#pragma once

// Ops that rearrange. None of them copies.

#include "mcdrop/graph/graph.hpp"

namespace mcdrop {
namespace ops {

struct Reshape {
  Shape to;

  Shape shape(const Shape& x) const {
    if (x.size() != to.size()) fail<ShapeError>("reshape: cannot make shape ", to, " of shape ", x);
    return to;
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    return Value<T>::plain(to, step.input(0).sources.front().data);
  }

  template <class T, class B>
  static void backward(const Backward<T, B>& step) {
    step.pass_back(0, Value<T>::plain(step.input(0).shape, step.gradient.sources.front().data));
  }
};

struct Concatenate {
  static Traits traits() { return {.view_inputs = 2, .returns_view = true}; }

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
  Index first, count;

  static Traits traits() { return {.view_inputs = 1, .returns_view = true}; }

  Shape shape(const Shape& x) const {
    if (x.rank() < 2 || first < 0 || count < 1 || first + count > x.channels()) {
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
  return record(ops::Reshape{shape}, x);
}

/// (batch, everything else)
template <Variable V>
V flatten(const V& x) {
  return reshape(x, {x.shape().batch(), x.shape().example_size()});
}

/// Along the channels.
template <Variable V>
V concatenate(const V& a, const V& b) {
  return record(ops::Concatenate{}, a, b);
}

template <Variable V>
V channels(const V& x, Index first, Index count) {
  return record(ops::SelectChannels{first, count}, x);
}

}  // namespace mcdrop
