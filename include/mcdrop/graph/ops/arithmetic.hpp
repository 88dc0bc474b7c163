#pragma once

// Arithmetic between tensors, which broadcast as in NumPy, and with numbers.

#include <algorithm>
#include <vector>

#include "mcdrop/graph/ops/layout.hpp"

namespace mcdrop {

/// The same elements, with leading axes of size 1 up to `rank`.
inline Shape with_rank(const Shape& shape, Index rank) {
  std::vector<Index> dims(shape.dims().begin(), shape.dims().end());
  dims.insert(dims.begin(), std::max<Index>(rank - shape.rank(), 0), 1);
  return Shape(dims);
}

/// The shape that two shapes of one rank broadcast to.
inline Shape broadcast(const Shape& a, const Shape& b) {
  Shape both = a;
  for (Index axis = 0; axis < std::max(a.rank(), b.rank()); ++axis) {
    if (a.rank() != b.rank() || (a[axis] != b[axis] && a[axis] != 1 && b[axis] != 1)) {
      fail<ShapeError>("expected shapes that broadcast together, got ", a, " and ", b);
    }
    both = both.with(axis, std::max(a[axis], b[axis]));
  }
  return both;
}

namespace ops {

/// A plain array of `shape`, repeated along its axes of size 1 to fill `to`.
template <class T, class B>
Value<T> expanded(const Forward<T, B>& step, const std::shared_ptr<T>& array, const Shape& shape, const Shape& to) {
  if (shape == to) return Value<T>::plain(to, array);
  const auto repeating = Strided<T>::broadcasting(array.get(), shape);
  const auto y = step.run.workspace->output(to);
  B::combine({elementwise::Binary::first}, repeating, repeating, y);
  return y.value();
}

/// The transpose of `expanded`: sums over the axes in which `to` has size 1.
template <class T, class B>
Value<T> summed_to(const Forward<T, B>& step, Value<T> x, const Shape& to) {
  for (Index axis = to.rank() - 1; axis >= 0; --axis) {
    if (x.shape[axis] == to[axis]) continue;
    const Shape rows{x.shape.size_of(0, axis), 1, x.shape[axis], x.shape.size_of(axis + 1, to.rank())};
    const auto sums = step.run.workspace->output(rows.with(2, 1));
    B::pool(Value<T>::plain(rows, x.array()), Pooling{Reduction::sum, {.kernel = {1, rows[2], 1}}}, sums);
    x = Value<T>::plain(x.shape.with(axis, 1), sums.buffer);
  }
  return x;
}

/// The sum of inputs of one shape. The planner uses it with a single input to make a view plain.
struct Sum {
  static constexpr auto name = "sum";

  static Traits traits() { return {.view_inputs = 2, .row_inputs = 2}; }
  static Element element(Element x) { return x; }

  static Shape shape(const Shape& first, const auto&... rest) {
    if (((rest != first) || ...)) fail<ShapeError>("add: expected equal shapes, got ", first, " and ", rest...);
    return first;
  }

  template <class T, class B>
  static Value<T> forward(const Forward<T, B>& step) {
    std::vector<Value<T>> terms;
    terms.reserve(step.inputs());
    for (Index i = 0; i < step.inputs(); ++i) terms.push_back(step.input(i));
    const auto y = step.summarised(step.allocate());
    B::sum(std::span<const Value<T>>(terms), y);
    return y.value();
  }

  template <class T, class B>
  static void backward(const Backward<T, B>& step) {
    for (Index i = 0; i < step.inputs(); ++i) step.pass_back(i, step.gradient);
  }
};

/// A function of two tensors of one rank, which broadcast.
struct Combine {
  static constexpr auto name = "combine";
  elementwise::Binary f;

  static Shape shape(const Shape& a, const Shape& b) { return broadcast(a, b); }

  Element element(Element /*a*/, Element /*b*/) const {
    using enum elementwise::Binary::Kind;
    return f.kind == greater || f.kind == at_least || f.kind == equal ? Element::boolean : Element::real;
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    const auto read = [&](Index i) { return Strided<T>::broadcasting(step.data(i), step.input(i).shape); };
    const auto y = step.allocate();
    B::combine(f, read(0), read(1), y);
    return y.value();
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    pass_back(step, {step.input(0).shape, step.input(1).shape});
  }

  /// Passes the gradients back, taking the two inputs to have these shapes.
  template <class T, class B>
  void pass_back(const Backward<T, B>& step, const std::array<Shape, 2>& shapes) const {
    const auto whole = [&](Index i) {
      return expanded(step, step.plain(step.input(i)).array(), shapes[i], step.shape);
    };
    const Value<T> a = whole(0), b = whole(1);
    for (const Index i : {0, 1}) {
      if (!step.needs(i)) continue;
      const auto dx = step.allocate();
      B::apply(dx.shape.size(), elementwise::BinaryChainRule{f, i == 1}, dx.data(), a.data(), b.data(),
               step.gradient.data());
      step.pass_back(i, Value<T>::plain(step.input(i).shape, summed_to(step, dx.value(), shapes[i]).array()));
    }
  }
};

struct Expand {
  static constexpr auto name = "expand";
  Shape to;

  static Element element(Element x) { return x; }

  Shape shape(const Shape& x) const {
    if (broadcast(x, to) != to) fail<ShapeError>("expand: cannot make shape ", to, " of shape ", x);
    return to;
  }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    return expanded(step, step.array(0), step.input(0).shape, to);
  }

  template <class T, class B>
  static void backward(const Backward<T, B>& step) {
    step.pass_back(0, summed_to(step, step.gradient, step.input(0).shape));
  }
};

/// f of every element, where f knows its derivative.
template <class F>
struct Map {
  static constexpr auto name = "map";
  F f{};

  static Shape shape(const Shape& x) { return x; }

  template <class T, class B>
  Value<T> forward(const Forward<T, B>& step) const {
    const auto y = step.allocate();
    B::apply(y.shape.size(), elementwise::Map<F>{f}, y.data(), step.data(0));
    return y.value();
  }

  template <class T, class B>
  void backward(const Backward<T, B>& step) const {
    const auto dx = step.allocate_gradient(0);
    const Value<T> x = step.plain(step.input(0));
    B::apply(dx.shape.size(), elementwise::ChainRule<F>{f}, dx.data(), x.data(), step.gradient.data());
    step.pass_back(0, dx.value());
  }
};

struct Mean {
  static constexpr auto name = "mean";

  static Shape shape(const Shape& /*x*/) { return {}; }

  template <class T, class B>
  static Value<T> forward(const Forward<T, B>& step) {
    const auto y = step.allocate();
    B::average(step.input(0), y.data());
    return y.value();
  }

  template <class T, class B>
  static void backward(const Backward<T, B>& step) {
    const auto dx = step.allocate_gradient(0);
    const Index count = dx.shape.size();
    B::apply(count, elementwise::Broadcast<T>{step.gradient.data(), T(1) / T(count)}, dx.data());
    step.pass_back(0, dx.value());
  }
};

}  // namespace ops

/// Repeats x along its axes of size 1, and along new leading ones.
template <Variable V>
V expand(const V& x, const Shape& shape) {
  return x.shape() == shape ? x : record(ops::Expand{shape}, reshape(x, with_rank(x.shape(), shape.rank())));
}

/// Any of the functions of two tensors in backend/functions.hpp.
template <Variable V>
V combine(elementwise::Binary::Kind kind, const V& a, const V& b) {
  if (kind == elementwise::Binary::add && a.shape() == b.shape()) return record(ops::Sum{}, a, b);
  const Index rank = std::max(a.shape().rank(), b.shape().rank());
  const V first = reshape(a, with_rank(a.shape(), rank)), second = reshape(b, with_rank(b.shape(), rank));
  return record(ops::Combine{{kind}}, first, second);
}

// clang-format off
template <Variable V> V operator*(const V& x, double scale) { return record(ops::Map<elementwise::Affine>{{scale, 0}}, x); }
template <Variable V> V operator+(const V& x, double shift) { return record(ops::Map<elementwise::Affine>{{1, shift}}, x); }
template <Variable V> V operator*(double scale, const V& x) { return x * scale; }
template <Variable V> V operator/(const V& x, double divisor) { return record(ops::Map<elementwise::Affine>{{1, 0, divisor}}, x); }
template <Variable V> V operator-(const V& x) { return x * -1.0; }
template <Variable V> V operator+(double shift, const V& x) { return x + shift; }
template <Variable V> V operator-(const V& x, double shift) { return x + -shift; }
template <Variable V> V operator-(double shift, const V& x) { return -x + shift; }

template <Variable V> V operator+(const V& a, const V& b) { return combine(elementwise::Binary::add, a, b); }
template <Variable V> V operator-(const V& a, const V& b) { return combine(elementwise::Binary::subtract, a, b); }
template <Variable V> V operator*(const V& a, const V& b) { return combine(elementwise::Binary::multiply, a, b); }
template <Variable V> V operator/(const V& a, const V& b) { return combine(elementwise::Binary::divide, a, b); }
template <Variable V> V maximum(const V& a, const V& b) { return combine(elementwise::Binary::maximum, a, b); }
template <Variable V> V minimum(const V& a, const V& b) { return combine(elementwise::Binary::minimum, a, b); }

/// The mean of all elements: a scalar.
template <Variable V> V mean(const V& x) { return record(ops::Mean{}, x); }
// clang-format on

/// a where the condition is 1, and b where it is 0.
template <Variable V>
V where(const V& condition, const V& a, const V& b) {
  return combine(elementwise::Binary::masked, a, condition) + combine(elementwise::Binary::masked, b, 1.0 - condition);
}

}  // namespace mcdrop
